"""How long ``cl.dualize`` takes beside CVXPY's compilation of the same problem, from small data to large."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from convexlin.duality import dualize

_PER_ROW = 20  # non-zeros


def _rows(size: int, *, dense: bool = False) -> tuple[Any, Any]:
    """A matrix with ``size`` non-zeros, and labels."""
    rng, n = np.random.default_rng(0), size // _PER_ROW
    d = max(n // 10, _PER_ROW)
    X = (
        rng.normal(size=(n, _PER_ROW))
        if dense
        else sp.random_array((n, d), density=_PER_ROW / d, format="csr", rng=rng)
    )
    return X, rng.choice([-1.0, 1.0], size=n)


def svm(size: int) -> cp.Problem:
    X, y = _rows(size)
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), [margin, xi >= 0])


def lasso(size: int) -> cp.Problem:
    X, y = _rows(size, dense=True)
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) / 2 + 0.1 * cp.norm1(w)))


def linear_program(size: int) -> cp.Problem:
    A, b = _rows(size)
    x = cp.Variable(A.shape[1], nonneg=True)
    return cp.Problem(cp.Maximize(cp.sum(x)), [A @ x <= b + 2])


def maximum_entropy(size: int) -> cp.Problem:
    A, _ = _rows(size)
    x = cp.Variable(A.shape[0])
    return cp.Problem(cp.Maximize(cp.sum(cp.entr(x))), [A.T @ x <= 1, cp.sum(x) == 1])


def portfolio(size: int) -> cp.Problem:
    rng, n = np.random.default_rng(0), round(size**0.5)
    x, covariance = cp.Variable(n), np.cov(rng.normal(size=(n, 2 * n)))
    risk = cp.quad_form(x, covariance, assume_PSD=True)
    return cp.Problem(cp.Maximize(rng.normal(size=n) @ x - risk), [cp.sum(x) == 1, x >= 0])


def max_cut(size: int) -> cp.Problem:
    n = round(size**0.5)
    X, weights = cp.Variable((n, n), PSD=True), np.random.default_rng(0).normal(size=(n, n))
    return cp.Problem(cp.Maximize(cp.trace((weights + weights.T) @ X)), [cp.diag(X) == 1])


def ball_in_a_loop(size: int) -> cp.Problem:
    points = np.random.default_rng(0).normal(size=(max(size // 1000, 3), min(size // 3, 1000)))
    centre, radius = cp.Variable(points.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(radius), [cp.norm(centre - point) <= radius for point in points])


def outside_the_table(size: int) -> cp.Problem:
    X, y = _rows(size)
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum(cp.kl_div(X @ w, X @ cp.cumsum(w) + y + 2)) + cp.quad_over_lin(w, w[0])))


PROBLEMS = [svm, lasso, linear_program, maximum_entropy, portfolio, max_cut, ball_in_a_loop, outside_the_table]


def _seconds(task: Callable[[cp.Problem], Any], build: Callable[[int], cp.Problem], size: int, repeats: int) -> float:
    """The least of several runs, each on a new problem, since CVXPY remembers what it has worked out."""
    times = []
    for _ in range(repeats):
        problem = build(size)
        start = time.perf_counter()
        task(problem)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dualize", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000, 1_000_000], help="non-zeros")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print("| Problem | Non-zeros | `dualize`, ms | Compilation for Clarabel, ms | Ratio |\n|---|---:|---:|---:|---:|")
    for build in PROBLEMS:
        for size in options.sizes:
            ours = _seconds(lambda problem: dualize(problem).multipliers, build, size, options.repeats)
            theirs = _seconds(lambda problem: problem.get_problem_data(cp.CLARABEL), build, size, options.repeats)
            name = build.__name__.replace("_", " ")
            print(f"| {name} | {size:,} | {1e3 * ours:.1f} | {1e3 * theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
