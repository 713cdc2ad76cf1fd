"""Timing one workload. Each tool runs in a process of its own, so that a slow one can be stopped."""

from __future__ import annotations

import contextlib
import functools
import math
import multiprocessing
import statistics
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import convexlin as cl
from benchmarks.other_peers import peers_of
from benchmarks.peers import by_hand
from benchmarks.workloads import Workload

ACCURATE = 1e-6
TOLERANCES = [10.0**-digits for digits in range(-1, 13)]


class Timing(NamedTuple):
    """``stopped`` means that the tool had not reached the accuracy after ``seconds``."""

    seconds: float
    suboptimality: float
    stopped: bool = False


def median_time(call: Callable[[], object], budget: float = 1.0) -> float:
    """Of 3 to 25 runs, as the budget allows. The caller has made a first run."""
    times: list[float] = []
    while len(times) < 3 or (len(times) < 25 and sum(times) < budget):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def time_ours(workload: Workload, **changes: Any) -> tuple[float, cl.Solution]:
    X, y, options = workload.arguments()

    def run() -> cl.Solution:
        return cl.solve(workload.problem(X, y, options | changes))

    fit = run()
    return median_time(run), fit


def _in_worker(tool: str, workload: Workload, tol: float | None, repeat: bool) -> tuple[float, Any]:
    """With no ``tol``, only load the data and warm the tool up on a few rows."""
    warnings.simplefilter("ignore")
    X, y, options = workload.arguments()
    if tol is None:
        few = np.random.default_rng(0).permutation(len(y))[: 100 if tool == "CVXPY" else 400]
        X, y = X[few][:, :60], y[few]
        options |= {"C": 1e-6} if "C" in options else {}
    run = functools.partial(by_hand, workload.model, X, y, options)
    if tool != "CVXPY":
        run = functools.partial(peers_of(workload.family)[tool], workload.model, X, y, options, tol or 0.1)
    if repeat:
        return median_time(run), None
    started = time.perf_counter()
    try:
        answer = run()
    except Exception as error:  # a peer's failure is a result
        answer = error.__class__.__name__
    return time.perf_counter() - started, answer


def _serve(connection: Any) -> None:
    with contextlib.suppress(EOFError):
        while True:
            connection.send(_in_worker(*connection.recv()))


class Peers:
    """A worker for each tool, kept between workloads. A ``Pool`` would hang if it were stopped while answering."""

    def __init__(self) -> None:
        self._workers: dict[str, tuple[Any, Any]] = {}

    def _call(self, tool: str, *arguments: Any, limit: float | None = None) -> tuple[float, Any]:
        if tool not in self._workers:
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(["benchmarks.timing", "cvxpy", "sklearn.linear_model", "sklearn.svm"])
            ours, theirs = context.Pipe()
            self._workers[tool] = context.Process(target=_serve, args=(theirs,), daemon=True), ours
            self._workers[tool][0].start()
            theirs.close()
        worker, connection = self._workers[tool]
        connection.send((tool, *arguments))
        if not connection.poll(limit):
            worker.kill()
            del self._workers[tool]
            raise multiprocessing.TimeoutError
        answer: tuple[float, Any] = connection.recv()
        return answer

    def time(self, tool: str, workload: Workload, optimum: cl.Solution, limit: float) -> Timing | None:
        """At the loosest tolerance that is accurate, or else at the most accurate; ``None`` if it cannot take part."""
        self._call(tool, workload, None, False)
        best, unchanged = (math.inf, 0.0, 0.0), 0
        for tol in [1.0] if tool == "CVXPY" else TOLERANCES:
            try:
                seconds, answer = self._call(tool, workload, tol, False, limit=limit)
            except multiprocessing.TimeoutError:
                return Timing(limit, best[0], stopped=True)
            if answer is None:
                return None
            error = math.inf if isinstance(answer, str) else suboptimality(optimum, *answer)
            unchanged = unchanged + 1 if error == best[0] and tol < 1e-5 else 0
            best = (error, seconds, tol) if error < best[0] or not best[2] else best
            if error <= ACCURATE or unchanged > 2:
                break
        error, seconds, tol = best
        if seconds < 3 and error < math.inf:
            seconds = self._call(tool, workload, tol, True)[0]
        return Timing(seconds, error)


def suboptimality(optimum: cl.Solution, first: Any, b: Any) -> float:
    """How far a tool's model lies above the optimal objective, relatively."""
    if first is None or not np.isfinite(first).all():
        return math.inf
    problem = optimum.problem
    b = np.broadcast_to(b, np.shape(optimum.b))
    given = {"alpha": first} if problem.kernel else {"w": first, "alpha": optimum.alpha}
    return (cl.verify(problem, b=b, **given).primal_value - optimum.objective) / abs(optimum.objective)
