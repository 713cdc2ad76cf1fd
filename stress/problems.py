"""Problems drawn to be awkward. A seed always gives the same one."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

import convexlin as cl
from convexlin.linalg import Array
from convexlin.model import SideConstraints

MODELS = (cl.LeastSquares, cl.Logistic, cl.Softmax, cl.HardMarginSVM, cl.SoftMarginSVM, cl.SoftMarginSVM, cl.Perceptron)
_LOSS_COUNT = 12

#: Shapes that reach the methods for samples of rows, working sets, wide data and conjugate gradients.
_LARGE = ((20_000, 6), (5000, 30), (2000, 12), (2000, 130), (400, 300), (100, 1200), (300, 2400))


def draw(seed: int, large: bool = False) -> cl.Problem:
    rng = np.random.default_rng(seed)
    model: Any = MODELS[seed % len(MODELS)]
    n, d = int(rng.choice([3, 6, 12, 30, 80, 200])), int(rng.choice([1, 2, 3, 6, 12, 40]))
    n, d = _LARGE[rng.integers(len(_LARGE))] if large else (n, d)
    X = _features(rng, n, d)
    y = _targets(rng, model, X)
    X = _in_awkward_units(rng, X)
    options: dict[str, Any] = {"intercept": bool(rng.random() < 0.8)}
    if model in (cl.LeastSquares, cl.Logistic, cl.Softmax):
        options |= {name: 10 ** rng.uniform(-6, 2) for name in ("l1", "l2") if rng.random() < 0.4}
    elif rng.random() < 0.4 and n <= 2000:
        options["kernel"], X = _kernel(rng, X)
    if model is cl.SoftMarginSVM:
        C = 10 ** rng.uniform(*((-8, 8) if rng.random() < 0.5 else (-2, 2)))
        options |= {"C": C, "loss": "hinge" if rng.random() < 0.7 else "squared_hinge"}
    if model not in (cl.HardMarginSVM, cl.Perceptron) and rng.random() < 0.3:
        options["sample_weight"] = _weights(rng, n)
    problem: cl.Problem = model(scipy.sparse.csr_array(X) if rng.random() < 0.2 else X, y, **options)
    if problem.kernel is None and rng.random() < 0.1 and d <= 130:
        return problem.constrained(_constraints(rng, problem))
    return problem


def draw_composed(seed: int, large: bool = False) -> cl.Problem:
    """Any loss with any penalty, on the same kinds of data, with offsets, bounds and side constraints."""
    rng = np.random.default_rng([seed, 1])
    loss = _loss(rng, seed % _LOSS_COUNT)
    n, d = int(rng.choice([3, 6, 12, 30, 80, 200])), int(rng.choice([1, 2, 3, 6, 12, 40]))
    n, d = _LARGE[rng.integers(len(_LARGE))] if large else (n, d)
    X = _features(rng, n, d)
    y = _targets_for(rng, loss, X)
    X = _in_awkward_units(rng, X)
    options: dict[str, Any] = {"loss": loss, "intercept": bool(rng.random() < 0.8)}
    if rng.random() < 0.12 and n <= 2000:
        options["kernel"], X = _kernel(rng, X)
        options["penalty"] = cl.penalties.ElasticNet(l2=10 ** rng.uniform(-5, 1))
    else:
        options["penalty"] = _penalty(rng, d)
        options["bounds"] = _bounds(rng, X) if rng.random() < 0.25 else None
    if rng.random() < 0.3:
        options["sample_weight"] = _weights(rng, n)
    if rng.random() < 0.2 and loss != cl.losses.Softmax():
        options["offset"] = rng.standard_normal(n)
    problem = cl.Model(scipy.sparse.csr_array(X) if rng.random() < 0.2 else X, y, **options)
    if problem.kernel is None and problem.bounds is None and rng.random() < 0.12 and d <= 130:
        return problem.constrained(_constraints(rng, problem))
    return problem


def _loss(rng: np.random.Generator, number: int) -> cl.losses.Loss:
    losses = cl.losses
    plain = losses.Squared, losses.Logistic, losses.Softmax, losses.Hinge, losses.SquaredHinge
    plain += losses.Poisson, losses.Gamma, losses.Binomial
    width, share = 10 ** rng.uniform(-2, 1), rng.choice([0.5, rng.uniform(0.02, 0.98)])
    tuned = (
        losses.Huber(width),
        losses.EpsilonInsensitive(width / 10),
        losses.Quantile(share),
        losses.Tweedie(1 + share),
    )
    return [*(loss() for loss in plain), *tuned][number]


def _targets_for(rng: np.random.Generator, loss: cl.losses.Loss, X: Array) -> Array:
    if loss.most_classes:
        return _targets(rng, cl.Logistic if loss.most_classes == 2 else cl.Softmax, X)
    if loss.link is cl.losses.IDENTITY:
        return _targets(rng, cl.LeastSquares, X)
    scores = X @ rng.standard_normal(X.shape[1]) / X.shape[1] ** 0.5
    if loss.link is cl.losses.LOGIT:
        trials = rng.choice([1, 3, 100])
        return np.asarray(rng.binomial(trials, loss.link.mean(2 * scores)) / trials)
    counts = rng.poisson(np.exp(scores) * 10 ** rng.uniform(-1, rng.choice([1, 6])))
    if loss == cl.losses.Poisson():
        return np.asarray(1.0 * counts)
    return np.asarray(rng.gamma(counts + (loss == cl.losses.Gamma())) * 10 ** rng.uniform(-3, 3))


def _penalty(rng: np.random.Generator, d: int) -> cl.penalties.Penalty:
    def strength() -> Any:
        by_column = 10 ** rng.uniform(-1, 1, d) * (rng.random(d) < 0.7) if rng.random() < 0.3 else 1.0
        return 10 ** rng.uniform(-6, 1) * by_column

    if rng.random() < 0.25:
        labels = rng.integers(0 if rng.random() < 0.3 else 1, d // 3 + 2, d)
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels[labels > 0])]
        return cl.penalties.GroupLasso(groups, 10 ** rng.uniform(-5, 1))
    return cl.penalties.ElasticNet(**{name: strength() for name in ("l1", "l2") if rng.random() < 0.45})


def _bounds(rng: np.random.Generator, X: Array) -> tuple[Any, Any]:
    """Signs, a box around 0, or a mixture in which 0 need not be allowed."""
    d, kind = X.shape[1], rng.integers(3)
    natural = 10 ** rng.uniform(-2, 0.5) / d**0.5 / np.where(X.any(axis=0), np.abs(X).max(axis=0), 1.0)
    if kind < 2:
        return (0, None) if kind == 0 else (-natural, natural)
    lower, upper = np.sort(rng.standard_normal((2, d)), axis=0) * natural
    return np.where(rng.random(d) < 0.5, lower, -np.inf), np.where(rng.random(d) < 0.5, upper, np.inf)


def _weights(rng: np.random.Generator, n: int) -> Array:
    weights = rng.integers(0, 4, n) * 1.0 if rng.random() < 0.6 else 10 ** rng.uniform(-3, 3, n)
    weights[:3] += weights[:3] == 0
    return weights


def _features(rng: np.random.Generator, n: int, d: int) -> Array:
    X = rng.integers(-2, 3, (n, d)) * 1.0 if rng.random() < 0.25 else rng.standard_normal((n, d))
    if rng.random() < 0.2:
        X *= rng.random((n, d)) < (0.3 if d <= 40 else 0.03)
    if rng.random() < 0.2:
        X[rng.integers(n, size=n // 2)] = X[rng.integers(n, size=n // 2)]
    if d > 1 and rng.random() < 0.25:
        X[:, -1] = [2 * X[:, 0], X[:, 0] + X[:, d // 2], np.ones(n), np.zeros(n)][rng.integers(4)]
    return X


def _targets(rng: np.random.Generator, model: type, X: Array) -> Array:
    """From noiseless, and so separable, through nearly separable, to pure noise."""
    noise, n = rng.choice([0, 0.01, 0.3, 3]), len(X)
    if model is cl.Softmax:
        classes = int(rng.integers(3, 5))
        y = (X @ rng.standard_normal((X.shape[1], classes)) + noise * rng.standard_normal((n, classes))).argmax(axis=1)
    else:
        scores = X @ rng.standard_normal(X.shape[1]) + noise * rng.standard_normal(n)
        if model is cl.LeastSquares:
            return np.asarray(scores * 10 ** rng.uniform(-3, 3) + rng.choice([0, 1, 1e4]))
        y = 1 * (scores > np.quantile(scores, rng.uniform(0.2, 0.8)))
    if len(set(y[:3])) == 1:  # the first rows never lose their weight, and must hold two classes
        y[0] = y[0] == 0
    return np.asarray(y)


def _in_awkward_units(rng: np.random.Generator, X: Array) -> Array:
    d, kind = X.shape[1], rng.integers(5)
    scales = [1.0, 1.0, 10 ** rng.uniform(-6, 6), 10 ** rng.uniform(-2, 2, d), 10 ** rng.uniform(-6, 6, d)][kind]
    offsets = 10 ** rng.uniform(0, 6, d) * (rng.random(d) < 0.5) * (rng.random() < 0.15)
    return np.asarray((X + offsets) * scales)


def _kernel(rng: np.random.Generator, X: Array) -> tuple[Any, Array]:
    gamma = 10 ** rng.uniform(*((-4, 4) if rng.random() < 0.3 else (-1, 1))) / (X.var(axis=0).sum() or 1)
    kind = rng.integers(5)
    if kind < 2:
        return cl.kernels.RBF(gamma), X
    if kind == 2:
        return cl.kernels.Laplacian(gamma**0.5), X
    if kind == 3:
        gamma = 10 ** rng.uniform(-1, 1) / ((X**2).mean(axis=0).sum() or 1)
        return cl.kernels.Polynomial(int(rng.integers(2, 4)), gamma, float(rng.integers(2))), X
    return cl.kernels.Precomputed(), X @ X.T if rng.random() < 0.5 else cl.kernels.RBF(gamma)(X, X)


def _constraints(rng: np.random.Generator, problem: cl.Problem) -> SideConstraints:
    """Signs, a box, or general rows, all met by one point so that they are feasible."""
    classes = int(np.prod(problem.score_shape))
    sizes = np.repeat(np.where(problem.column_sizes > 0, problem.column_sizes, 1.0), classes)
    count, kind = problem.n_features * classes, rng.integers(3)
    on_w = np.eye(count, len(sizes))
    if kind == 0:
        G, h = -on_w, np.zeros(count)
    elif kind == 1:
        G, h = np.vstack([on_w, -on_w]), np.tile(10 ** rng.uniform(-1, 1) / sizes[:count], 2)
    else:
        G = rng.standard_normal((min(2, count), count)) @ on_w * sizes
        h = G @ (rng.standard_normal(len(sizes)) / sizes)
    equal = (np.arange(len(h)) == 0) & (kind == 2)
    return SideConstraints(G, h, equal, tuple(() for _ in h))
