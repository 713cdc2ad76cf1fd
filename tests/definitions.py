"""Each loss and penalty as its definition reads, written without convexlin, and data for it."""

import numpy as np
import scipy.special

import convexlin as cl


def _huber(y, f):
    r = np.abs(y - f)
    return np.where(r <= 0.7, r**2, 1.4 * r - 0.49)


def _tweedie(y, f, power=1.4):
    mean = np.exp(f)
    of_y = y ** (2 - power) / ((1 - power) * (2 - power))
    return of_y - y * mean ** (1 - power) / (1 - power) + mean ** (2 - power) / (2 - power)


#: name -> (the loss, its definition)
LOSSES = {
    "squared": (cl.losses.Squared(), lambda y, f: (y - f) ** 2),
    "logistic": (cl.losses.Logistic(), lambda y, f: np.logaddexp(0, -y * f)),
    "softmax": (cl.losses.Softmax(), lambda y, f: scipy.special.logsumexp(f, axis=1) - f[np.arange(len(y)), y]),
    "hinge": (cl.losses.Hinge(), lambda y, f: np.maximum(1 - y * f, 0)),
    "squared_hinge": (cl.losses.SquaredHinge(), lambda y, f: np.maximum(1 - y * f, 0) ** 2),
    "huber": (cl.losses.Huber(0.7), _huber),
    "quantile": (cl.losses.Quantile(0.3), lambda y, f: np.maximum(0.3 * (y - f), -0.7 * (y - f))),
    "tube": (cl.losses.EpsilonInsensitive(0.2), lambda y, f: np.maximum(np.abs(y - f) - 0.2, 0)),
    "poisson": (cl.losses.Poisson(), lambda y, f: np.exp(f) - y * f + scipy.special.xlogy(y, y) - y),
    "gamma": (cl.losses.Gamma(), lambda y, f: y * np.exp(-f) + f - np.log(y) - 1),
    "tweedie": (cl.losses.Tweedie(1.4), _tweedie),
    "binomial": (cl.losses.Binomial(), lambda y, f: np.logaddexp(0, f) - y * f),
}

_L1 = np.array([0.05, 0, 0.02, 0])
_L2 = np.array([0, 0, 0.3, 0.1])


def _by_column(w):
    w = w.reshape(4, -1)
    return _L1 @ np.abs(w).sum(axis=1) + _L2 @ (w**2).sum(axis=1) / 2


#: name -> (the penalty on four columns, its definition)
PENALTIES = {
    "none": (cl.penalties.ElasticNet(), lambda w: 0.0),
    "ridge": (cl.penalties.ElasticNet(l2=0.1), lambda w: 0.05 * (w**2).sum()),
    "lasso": (cl.penalties.ElasticNet(l1=0.03), lambda w: 0.03 * np.abs(w).sum()),
    "elastic": (cl.penalties.ElasticNet(0.03, 0.1), lambda w: 0.03 * np.abs(w).sum() + 0.05 * (w**2).sum()),
    "by_column": (cl.penalties.ElasticNet(_L1, _L2), _by_column),
    "groups": (
        cl.penalties.GroupLasso([[0, 2], [3]], 0.06),
        lambda w: 0.06 * (np.linalg.norm(w[[0, 2]]) + np.linalg.norm(w[3])),
    ),
}


def data_for_loss(name, n=40, seed=0):
    """Four columns, and noisy targets that the loss accepts."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 4)) + np.array([0.3, 0, -0.5, 0])
    f = X @ [0.8, -0.5, 0.3, 0] + 0.4
    noisy = f + 1.5 * rng.standard_normal(n)
    counts = rng.poisson(np.exp(f)).astype(float)
    amounts = rng.gamma(2, np.exp(f) / 2)
    targets = {
        "softmax": np.digitize(noisy, [-0.4, 1.2]),
        "poisson": counts,
        "gamma": amounts,
        "tweedie": amounts * (counts > 0),
        "binomial": rng.binomial(4, scipy.special.expit(f)) / 4,
    }
    labels = np.where(noisy > 0, 1, -1)
    return X, targets.get(name, labels if name == "logistic" or "hinge" in name else noisy)
