"""``python -m benchmarks.costs`` measures each constant of ``convexlin.costs``, and prints it beside the stored value.

Everything runs on one thread, and the shortest processor time of a few runs counts. A cost that comes with another,
such as that of starting on a row, is found as a difference, and is the less exact for it.
"""

from __future__ import annotations

import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

import convexlin as cl
from convexlin import costs
from convexlin.data import loops
from convexlin.data.columns import survey
from convexlin.data.rows import Rows
from convexlin.kernels.tiles import expansion_scores
from convexlin.linalg import probabilities
from convexlin.linalg.factor import Cholesky, conjugate_gradients, double_centred
from convexlin.linalg.gather import gather_symmetric
from convexlin.linalg.threads import this_thread_only
from convexlin.solvers.boxes import smo
from convexlin.solvers.boxes.coordinates import shuffle
from convexlin.solvers.newton.iterates import Objective, line_search
from convexlin.solvers.newton.smooth_steps import SmoothSteps
from convexlin.solvers.workspace import Workspace

#: The name of a constant, and the seconds that it stands for.
Timings = Iterator[tuple[str, float]]

_RANDOM = np.random.default_rng(0)
_TALL = 40_000, 100
_SIDE = 1000


def _seconds(function: Callable[..., object], *arguments: Any, **options: Any) -> float:
    """The first run compiles, and so is never the shortest."""
    return min(timeit.repeat(lambda: function(*arguments, **options), timer=time.process_time, repeat=7, number=1))


def _dense(n: int, d: int) -> Rows:
    return Rows(_RANDOM.standard_normal((n, d)))


def _sparse(n: int, d: int, per_row: int) -> Rows:
    return Rows(scipy.sparse.random_array((n, d), density=per_row / d, format="csr", rng=_RANDOM))


def _plain_pass(rows: Rows) -> float:
    return _seconds(rows.scores, np.ones(rows.d + 1))


def _passes() -> Timings:
    rows, sparse, thin = _dense(*_TALL), _sparse(_TALL[0], 20_000, 50), _dense(1_000_000, 1)
    yield "SPARSE_ENTRY", _plain_pass(sparse) / sparse.stored
    yield "ROW", _plain_pass(thin) / thin.n
    yield "EXACT", _seconds(rows.exact_adjoint, np.ones(rows.n)) / rows.stored
    yield "SURVEY", _seconds(survey, rows) / rows.stored
    yield "TRANSPOSED_ENTRY", _seconds(rows.transposed) / rows.stored
    few, many = (_seconds(rows.scores, np.ones((rows.d + 1, classes))) for classes in (8, 24))
    yield "CLASS", (many - few) / (24 - 8) / rows.stored

    short = _dense(400_000, 8)
    order, ones, out = np.arange(short.n), np.ones(short.n), np.empty((short.n, short.d + 1))
    in_order = _seconds(loops.gather, short.data, order, ones, out)
    shuffle(order)
    yield "RANDOM_ROW", (_seconds(loops.gather, short.data, order, ones, out) - in_order) / short.n


def _scores() -> Timings:
    f = _RANDOM.standard_normal((50_000, 8))
    p = probabilities.softmax(f)
    yield "EXPONENTIAL", _seconds(probabilities.both_classes, f.ravel()) / f.size
    yield "PROBABILITY", _seconds(probabilities.variances, p) / f.size
    yield "COUPLED_SCORE", _seconds(probabilities.coupled_product, p, p, f) / f.size
    first, second = p.T.copy()[:2]
    yield "PAIR_WEIGHT", _seconds(lambda: np.flatnonzero(np.sqrt(first * second))) / len(p)

    objective = Objective(cl.Logistic(f, f[:, 0] > 0), exact=False)
    here = objective.at(np.ones(f.shape[1] + 1))
    yield "SCORE_UPDATE", _seconds(lambda: here.theta @ objective.risk.theta_at(here.scores + 0.5 * first)) / len(f)


def _matrices() -> Timings:
    rows, sparse = _dense(_SIDE, _SIDE), _sparse(2 * _SIDE, 5000, 50)
    K = rows.products(rows) + np.eye(_SIDE)
    yield "DENSE_PRODUCT", _seconds(rows.products, _dense(_SIDE, _SIDE)) / _SIDE**3
    yield "SPARSE_PRODUCT", _seconds(sparse.products, sparse) / (sparse.n * sparse.stored)
    yield "CHOLESKY", _seconds(Cholesky, K) / _SIDE**3
    yield "MATRIX_ENTRY", _seconds(double_centred, K) / K.size
    yield "HELD_ENTRY", _seconds(Rows(K).adjoint, np.ones(_SIDE)) / K.size
    half = np.sort(_RANDOM.permutation(_SIDE)[: _SIDE // 2])
    yield "CACHED_ENTRY", _seconds(gather_symmetric, K, half, half, K) / len(half) ** 2
    scattered = _sparse(20_000, 500, 20)
    yield "SCATTERED_PRODUCT", _seconds(scattered.gram, np.ones(scattered.n)) / (scattered.n * 20**2)


def _kernels() -> Timings:
    def per_value(d: int) -> float:
        rows = _dense(2 * _SIDE, d)
        return _seconds(expansion_scores, cl.kernels.RBF(1 / d), rows, rows, np.ones(rows.n)) / rows.n**2

    narrow, wide = per_value(2), per_value(62)
    yield "KERNEL_VALUE", narrow
    yield "KERNEL_PRODUCT", (wide - narrow) / (62 - 2)


def _iterations() -> Timings:
    n = 500
    X = _RANDOM.standard_normal((n, 5))
    K, y = cl.kernels.RBF(0.2)(X, X), _RANDOM.choice([-1.0, 1.0], n)

    def run_smo() -> int:
        box = np.minimum(100 * y, 0), np.maximum(100 * y, 0), np.zeros(n)
        return smo.optimise_pairs(K, *box, np.zeros(n), y.copy(), 1e-9, 5000)

    yield "SMO_ROW", _seconds(run_smo) / (run_smo() * n)

    diagonal = _RANDOM.uniform(1e-3, 1, 100_000)
    system = diagonal.__mul__, np.ones(len(diagonal)), np.copy, 0.0, 20
    yield "COEFFICIENT", _seconds(conjugate_gradients, *system) / (conjugate_gradients(*system)[1] * len(diagonal))

    tiny = cl.Logistic(X[:20], y[:20], l2=1.0)
    objective = Objective(tiny, exact=False)
    here = objective.at(np.zeros(tiny.rows.d + 1))

    def newton_step() -> None:
        step = SmoothSteps(tiny, 1e-8, Workspace(tiny)).step(here.z, here.correlations, here.scores, 1.0)
        line_search(objective, here, step, float(here.correlations @ step), 1.0)

    yield "INTERPRETER", _seconds(newton_step)


def measured() -> dict[str, float]:
    """Every constant, in multiply-adds of a plain pass."""
    rows = _dense(*_TALL)
    unit = _plain_pass(rows) / rows.stored
    groups = _passes, _scores, _matrices, _kernels, _iterations
    found = {name: seconds / unit for group in groups for name, seconds in group()}
    weights = np.ones(rows.n)
    found["SINGLE_PRECISION"] = _seconds(rows.gram, weights, rough=True) / _seconds(rows.gram, weights)
    return found


def main() -> None:
    with threadpool_limits(1), this_thread_only():
        found = measured()
    print(f"{'constant':20}{'stored':>10}{'measured':>10}{'ratio':>8}")
    for name, stored in vars(costs).items():
        if name.isupper():
            print(f"{name:20}{stored:10.3g}{found[name]:10.3g}{found[name] / stored:8.2f}")


if __name__ == "__main__":
    main()
