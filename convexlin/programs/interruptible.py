"""Running Clarabel so that Ctrl-C takes effect at once. ECOS, OSQP and SCS watch for it themselves."""

from __future__ import annotations

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import clarabel  # type: ignore[import-untyped]
import scipy.sparse
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL, dims_to_solver_cones

from convexlin import watch


def run_clarabel(data: dict[str, Any], verbose: bool, options: dict[str, Any]) -> Any:
    """Clarabel's own result for CVXPY's ``data``.

    Python sees a signal only between calls, so another thread makes this one. If it is abandoned, or time is up, it
    ends with its current iteration.
    """
    settings = CLARABEL.parse_solver_opts(verbose, options)
    size = len(data["c"])
    P = scipy.sparse.triu(data.get("P", scipy.sparse.csc_array((size, size))), format="csc")
    cones = dims_to_solver_cones(data["dims"])
    abandoned = threading.Event()
    clock = watch.current()

    def solve() -> Any:
        solver = clarabel.DefaultSolver(P, data["c"], data["A"], data["b"], cones, settings)
        solver.set_termination_callback(lambda progress: abandoned.is_set() or clock.seconds > clock.limit)
        return solver.solve()

    worker = ThreadPoolExecutor(1, "convexlin-clarabel")
    try:
        outcome = worker.submit(solve)
        while not outcome.done():
            wait([outcome], timeout=0.1)  # on Windows, a wait without an end is deaf to Ctrl-C
            clock.check()
        return outcome.result()
    finally:
        abandoned.set()
        worker.shutdown(wait=False)
