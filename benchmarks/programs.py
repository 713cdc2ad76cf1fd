"""``cl.solve`` and ``cl.verify`` against a plain Clarabel solve of the same CVXPY problem.

``python -m benchmarks.programs`` prints the best of three runs, each on a problem built afresh, so that both sides
pay for one compilation. ``--maros-meszaros FOLDER`` counts verdicts on that set instead.
"""

from __future__ import annotations

import argparse
import contextlib
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import convexlin as cl
from stress import maros_meszaros


def _table(nonzeros: int) -> tuple[sp.csr_array, np.ndarray]:
    """Ten entries in each row, of 100 columns, and a noisy linear target."""
    rng = np.random.default_rng(0)
    X = sp.random_array((nonzeros // 10, 100), density=0.1, format="csr", rng=rng, data_sampler=rng.normal)
    return X, X @ rng.normal(size=100) + rng.normal(size=X.shape[0])


def lasso(X, y) -> cp.Problem:
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) / len(y) + 0.01 * cp.norm1(w)))


def svm(X, y) -> cp.Problem:
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    constraints = [cp.multiply(np.sign(y), X @ w + b) >= 1 - xi, xi >= 0]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), constraints)


def chebyshev(X, y) -> cp.Problem:
    w, t = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(t), [X @ w - y <= t, y - X @ w <= t])


def least_norm_in_a_ball(X, y) -> cp.Problem:
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.norm(X @ w - y)), [cp.norm(w) <= 3])


def logistic(X, y) -> cp.Problem:
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum(cp.logistic(-cp.multiply(np.sign(y), X @ w))) + cp.sum_squares(w)))


PROBLEMS = (lasso, svm, chebyshev, least_norm_in_a_ball, logistic)


def _seconds(work: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def compare_times(sizes: list[int], repeats: int) -> None:
    print("| Problem | Non-zeros | Clarabel, s | cl.solve, s | Ratio | cl.verify, s | Found by |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for build in PROBLEMS:
        for nonzeros in sizes:
            X, y = _table(nonzeros)
            plain, ours, checks = [], [], []
            for _ in range(repeats):
                plain.append(_seconds(build(X, y).solve, solver="CLARABEL", max_threads=1))
                problem = build(X, y)
                ours.append(_seconds(cl.solve, problem))
                checks.append(_seconds(cl.verify, problem))
            times = f"{min(plain):.3f} | {min(ours):.3f} | {min(ours) / min(plain):.2f} | {min(checks):.3f}"
            print(f"| {build.__name__} | {nonzeros:,} | {times} | {problem.solver_stats.solver_name} |", flush=True)


def count_verdicts(folder: Path) -> None:
    tally: Counter[str] = Counter()
    for name, optimum in maros_meszaros.optima(folder).items():
        for solver in ("convexlin", "CLARABEL", "OSQP", "SCS"):
            problem = maros_meszaros.read(folder, name)
            with contextlib.suppress(cl.ConvexlinError, cp.SolverError):
                cl.solve(problem) if solver == "convexlin" else problem.solve(solver=solver)
            if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                tally[f"{solver}: no answer"] += 1
                continue
            error = abs(problem.value / optimum - 1)
            verdict = "accepted" if cl.verify(problem).ok else "rejected"
            accuracy = "within 1e-6" if error <= 1e-6 else "within 1e-4" if error <= 1e-4 else "off by over 1e-4"
            tally[f"{solver}: {accuracy}, {verdict}"] += 1
            if verdict == "accepted" and error > 1e-6:
                print(f"{name}: {solver} is accepted at {problem.value:.9g}; the published value is {optimum}")
    for outcome, count in sorted(tally.items()):
        print(f"{count:4} {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nonzeros", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--maros-meszaros", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.maros_meszaros:
        count_verdicts(arguments.maros_meszaros)
    else:
        compare_times(arguments.nonzeros, arguments.repeats)


if __name__ == "__main__":
    main()
