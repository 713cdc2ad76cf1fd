"""An ordinary problem for each way through the solvers."""

import functools
from typing import NamedTuple

import numpy as np
import scipy.sparse

import convexlin as cl
from convexlin.kernels import RBF, Precomputed
from convexlin.losses import Huber, Poisson, Quantile
from convexlin.penalties import ElasticNet, GroupLasso


def sample(kind, n, d, density=None):
    rng = np.random.default_rng(0)
    if density is None:
        X = rng.standard_normal((n, d))
    else:
        X = scipy.sparse.random_array((n, d), density=density, rng=rng, format="csr")
    scores = X @ rng.standard_normal(d)
    scores /= scores.std()
    noisy = scores + rng.standard_normal(n)
    targets = {
        "numbers": noisy,
        "labels": noisy > 0,
        "classes": np.digitize(noisy, [-0.6, 0.6]),
        "counts": rng.poisson(np.exp(scores / 2)),
    }
    return X, targets[kind]


def _precomputed_svm():
    X, y = sample("labels", 400, 5)
    return cl.SoftMarginSVM(RBF(0.2)(X, X), y, kernel=Precomputed())


def _ordered_logistic():
    return cl.Logistic(*sample("labels", 1000, 6)).subject_to(lambda w, b: [w[:-1] <= w[1:]])


def _repeated_logistic():
    X, y = sample("labels", 8000, 3)
    return cl.Logistic(X.round(), y)


def _grouped_poisson():
    return cl.Model(*sample("counts", 1000, 6), loss=Poisson(), penalty=GroupLasso([[0, 1, 2], [3, 4]], 0.05))


class Route(NamedTuple):
    """``passes`` is about twice the number that the method takes."""

    method: str
    passes: float
    build: object


ROUTES = {
    "direct": Route("direct", 8, lambda: cl.LeastSquares(*sample("numbers", 6000, 20))),
    "direct ridge": Route("direct", 8, lambda: cl.LeastSquares(*sample("numbers", 6000, 20), l2=0.1)),
    "direct wide": Route("direct", 30, lambda: cl.LeastSquares(*sample("numbers", 60, 500))),
    "gram lasso": Route(
        "coordinate descent on the Gram matrix", 8, lambda: cl.LeastSquares(*sample("numbers", 6000, 20), l1=0.05)
    ),
    "wide lasso": Route("proximal Newton", 18, lambda: cl.LeastSquares(*sample("numbers", 200, 1000), l1=0.3)),
    "text lasso": Route("proximal Newton", 22, lambda: cl.Logistic(*sample("labels", 1000, 5000, 0.01), l1=0.002)),
    "bounded": Route("proximal Newton", 34, lambda: cl.Logistic(*sample("labels", 1000, 8), bounds=(0, None))),
    "logistic": Route("Newton", 18, lambda: cl.Logistic(*sample("labels", 20_000, 40))),
    "tall logistic": Route("Newton", 18, lambda: cl.Logistic(*sample("labels", 30_000, 120))),
    "softmax": Route("Newton", 34, lambda: cl.Softmax(*sample("classes", 8000, 12), l2=0.01)),
    "poisson": Route("Newton", 22, lambda: cl.Model(*sample("counts", 8000, 12), loss=Poisson())),
    "text ridge": Route("Newton", 56, lambda: cl.LeastSquares(*sample("numbers", 1000, 5000, 0.01), l2=0.01)),
    "text logistic": Route(
        "dual coordinate ascent", 4, lambda: cl.Logistic(*sample("labels", 2000, 5000, 0.01), l2=0.01)
    ),
    "constrained": Route("Newton with multipliers", 56, _ordered_logistic),
    "groups": Route("Newton on groups", 34, _grouped_poisson),
    "svm": Route("augmented Lagrangian", 56, lambda: cl.SoftMarginSVM(*sample("labels", 6000, 10))),
    "nu": Route("augmented Lagrangian, with a search for ρ", 400, lambda: cl.NuSVM(*sample("labels", 600, 10), nu=0.8)),
    "one class": Route(
        "SMO and Newton", 20, lambda: cl.OneClassSVM(sample("labels", 1500, 5)[0], nu=0.2, kernel=cl.kernels.RBF(0.2))
    ),
    "repeats": Route("Newton, on merged rows", 12, _repeated_logistic),
    "huber ridge": Route(
        "augmented Lagrangian",
        20,
        lambda: cl.Model(*sample("numbers", 2000, 10), loss=Huber(1.0), penalty=ElasticNet(l2=0.1)),
    ),
    "text svm": Route(
        "dual coordinate ascent", 2, lambda: cl.SoftMarginSVM(*sample("labels", 2000, 5000, 0.01), C=0.1)
    ),
    "wide svm": Route("SMO and Newton", 10, lambda: cl.SoftMarginSVM(*sample("labels", 100, 1500))),
    "kernel svm": Route("SMO and Newton", 22, lambda: cl.SoftMarginSVM(*sample("labels", 1500, 120), kernel=RBF(0.01))),
    "precomputed svm": Route("SMO and Newton", 8, _precomputed_svm),
    "kernel logistic": Route(
        "Newton on a factor of the kernel", 48, lambda: cl.Logistic(*sample("labels", 200, 4), l2=0.01, kernel=RBF(0.3))
    ),
    "quantile lasso": Route(
        "method of multipliers",
        170,
        lambda: cl.Model(*sample("numbers", 1000, 10), loss=Quantile(0.3), penalty=ElasticNet(l1=0.02)),
    ),
}


@functools.cache
def solved(route):
    return cl.solve(ROUTES[route].build())
