"""Every loss, with every kind of penalty and option, on eight samples."""

from dataclasses import dataclass

import numpy as np

import convexlin as cl
from convexlin import losses
from convexlin.kernels import Polynomial
from convexlin.penalties import ElasticNet, GroupLasso

X = np.array([[0, 1], [1, 0.5], [2, 2], [-1, 1], [1, 1], [3, -1], [1, -2], [0.5, 0]])
AMOUNTS = np.array([1, 3, 6, 0.5, 2, 5, 1.5, 4])
COUNTS = np.array([1, 3, 6, 0, 2, 5, 0, 4])
LABELS = np.array([1, -1, 1, -1, -1, 1, -1, 1])
CLASSES = np.array([0, 1, 1, 2, 2, 0, 0, 2])
WEIGHTS = np.array([1, 2, 0.5, 1, 3, 1, 1, 2])
OFFSET = np.array([0.5, -1, 0, 0.25, 2, -0.5, 1, -2])


@dataclass(frozen=True)
class Twice_Squared(losses.Squared):  # a name may hold what LaTeX reserves
    quadratic = False

    def value(self, y, f):
        return 2 * (y - f) ** 2

    def derivative(self, y, f):
        return 4 * (f - y)

    def curvature(self, y, f):
        return 0 * f + 4

    def conjugate(self, y, g):
        return g * (y + g / 8)


TARGETS = {
    losses.Squared(): AMOUNTS,
    losses.Huber(0.7): AMOUNTS,
    losses.Quantile(0.3): AMOUNTS,
    losses.EpsilonInsensitive(0.4): AMOUNTS,
    losses.Poisson(): COUNTS,
    losses.Gamma(): AMOUNTS,
    losses.Tweedie(1.3): COUNTS,
    losses.Binomial(): COUNTS / 6,
    losses.Logistic(): LABELS,
    losses.Hinge(): LABELS,
    losses.SquaredHinge(): LABELS,
    losses.Softmax(): CLASSES,
    Twice_Squared(): AMOUNTS,
}
PRESETS = {cl.LeastSquares: AMOUNTS, cl.Logistic: LABELS, cl.Softmax: CLASSES}


def offset_for(y):
    return np.outer(OFFSET, [1, 0, -0.5]) if y is CLASSES else OFFSET


def models():
    for loss, y in TARGETS.items():
        options = {
            "plain": {},
            "lasso": {"penalty": ElasticNet(l1=0.05), "intercept": False},
            "ridge, offset": {"penalty": ElasticNet(l2=0.5), "offset": offset_for(y), "sample_weight": WEIGHTS},
            "by column": {"penalty": ElasticNet(l1=[0.05, 0.02], l2=[0, 0.5])},
            "free column": {"penalty": ElasticNet(l2={1: 0.5})},
            "group": {"penalty": GroupLasso([[0, 1]], 0.05)},
            "ungrouped column": {"penalty": GroupLasso([[1]], 0.1)},
            "bounds": {"penalty": ElasticNet(l1=0.01, l2=0.1), "bounds": ([-0.1, 0.3], [0.1, 2])},
            "kernel": {"penalty": ElasticNet(l2=0.5), "kernel": Polynomial(2), "offset": offset_for(y)},
        }
        for name, given in options.items():
            yield f"{loss.name}, {name}", cl.Model(X, y, loss=loss, **given)
        ridge = cl.Model(X, y, loss=loss, penalty=ElasticNet(l2=0.5))
        yield f"{loss.name}, side", ridge.subject_to(lambda w, b: [w[0] + b / 4 <= -0.25, w[0] + w[1] >= 0.5])
    for model, y in PRESETS.items():
        options = {
            "an offset": {"offset": offset_for(y)},
            "bounds": {"bounds": (-0.1, 0.1)},
            "a kernel": {"kernel": Polynomial(2)},
            "by column": {"l2": [0.1, 0.5]},
        }
        for name, given in options.items():
            yield f"preset {model.__name__}, {name}", model(X, y, **{"l2": 0.5} | given)


MODELS = dict(models())
