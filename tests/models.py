"""One list of small problems that every law is run on. A new model added here inherits all the tests."""

import numpy as np

import convexlin as cl
from convexlin.kernels import RBF, Laplacian, Polynomial

ROUTES = {
    "solve": cl.solve,
    "primal": lambda problem: cl.primal.formulate(problem).solve(),
    "dual": lambda problem: cl.dual.formulate(problem).solve(),
}

PENALTIES = {"plain": {}, "ridge": {"l2": 0.1}, "lasso": {"l1": 0.03}, "elastic": {"l1": 0.03, "l2": 0.1}}

#: name -> (model, options)
MODELS = {
    **{
        f"{model.__name__}-{name}": (model, penalty)
        for model in (cl.LeastSquares, cl.Logistic, cl.Softmax)
        for name, penalty in PENALTIES.items()
    },
    "hard": (cl.HardMarginSVM, {}),
    "hard-rbf": (cl.HardMarginSVM, {"kernel": RBF(0.5)}),
    "soft": (cl.SoftMarginSVM, {"C": 2.0}),
    "squared": (cl.SoftMarginSVM, {"C": 2.0, "loss": "squared_hinge"}),
    "soft-rbf": (cl.SoftMarginSVM, {"C": 2.0, "kernel": RBF(0.5)}),
    "soft-polynomial": (cl.SoftMarginSVM, {"C": 2.0, "kernel": Polynomial(2, 0.5, 1)}),
    "squared-laplacian": (cl.SoftMarginSVM, {"C": 2.0, "kernel": Laplacian(0.5), "loss": "squared_hinge"}),
    "perceptron": (cl.Perceptron, {}),
    "perceptron-rbf": (cl.Perceptron, {"kernel": RBF(0.5)}),
}
OPTIMISING = [name for name, (model, _) in MODELS.items() if model is not cl.Perceptron]
LINEAR = [name for name in OPTIMISING if "kernel" not in MODELS[name][1]]
WEIGHTED = [name for name in OPTIMISING if MODELS[name][0] is not cl.HardMarginSVM]


def data_for(name, seed=0, n=60, d=3):
    """Unbalanced classes, separable through the origin for the models that need it and overlapping for the others."""
    model, rng = MODELS[name][0], np.random.default_rng(seed)
    X = rng.standard_normal((n, d)) + 0.3
    scores = X @ np.linspace(1, -0.5, d)
    if model is cl.LeastSquares:
        return X, scores + 2 + rng.standard_normal(n)
    if model is cl.Softmax:
        return X, np.digitize(scores + 1.5 * rng.standard_normal(n), [-0.5, 1.0])
    noise = 0 if model in (cl.HardMarginSVM, cl.Perceptron) else rng.standard_normal(n) + 0.5
    return X, np.where(scores + noise > 0, 1, -1)


def build(name, X=None, y=None, **changes):
    model, options = MODELS[name]
    default_X, default_y = data_for(name)
    return model(default_X if X is None else X, default_y if y is None else y, **options | changes)


def failed(certificate):
    return {name for name, check in certificate.checks.items() if not check.ok}
