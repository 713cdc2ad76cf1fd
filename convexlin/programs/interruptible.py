"""Running Clarabel so that Ctrl-C and the time limit take effect at once. ECOS, OSQP and SCS watch for themselves."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace
from typing import Any, TypeVar

import scipy.sparse
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL

from convexlin import watch
from convexlin.programs import clarabel_call, ordering

Result = TypeVar("Result")

#: Clarabel's setup stops every Python thread. One that would take more seconds than this runs in another process.
_LONGEST_SETUP = 1.0
_KINDS = ("zero", "nonneg", "soc", "psd", "exp", "p3d", "pnd")


def run_clarabel(data: dict[str, Any], verbose: bool, options: dict[str, Any]) -> Any:
    """Clarabel's result for CVXPY's ``data``. When time is up, or it is abandoned, it ends with its iteration."""
    settings = CLARABEL.parse_solver_opts(verbose, options)
    options = {name: value for name, value in options.items() if hasattr(settings, name)} | {"verbose": verbose}
    size = len(data["c"])
    P = scipy.sparse.triu(data.get("P", scipy.sparse.csc_array((size, size))), format="csc")
    A = ordering.padded(data["A"].tocsc())
    arguments = (P, data["c"], A, data["b"]), SimpleNamespace(**{kind: getattr(data["dims"], kind) for kind in _KINDS})
    clock = watch.current()
    if not verbose and ordering.setup_seconds(A, data["dims"].psd) > _LONGEST_SETUP:
        time_limit = min(settings.time_limit, max(clock.limit - clock.seconds, 0.0))
        with contextlib.suppress(OSError):  # where no process can start, a thread is the next best
            return _in_a_process((*arguments, options | {"time_limit": time_limit}))
    clock.check()
    abandoned = threading.Event()

    def must_stop() -> bool:
        try:
            return abandoned.is_set() or clock.expired
        except watch.Stopped:
            return True

    call = functools.partial(clarabel_call.call, *arguments, options, must_stop)
    return _awaited(call, abandoned.set) if threading.current_thread() is threading.main_thread() else call()


def _in_a_process(arguments: tuple[Any, ...]) -> Any:
    command = [sys.executable, "-P", clarabel_call.__file__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
    answer, complaint = _awaited(lambda: process.communicate(pickle.dumps(arguments)), process.kill)
    if process.returncode:
        raise ChildProcessError(complaint.decode(errors="replace"))
    return pickle.loads(answer)


def _awaited(work: Callable[[], Result], abandon: Callable[[], object]) -> Result:
    """Python sees a signal only between calls, so another thread makes this one."""
    worker = ThreadPoolExecutor(1, "convexlin-clarabel")
    try:
        outcome = worker.submit(work)
        while not outcome.done():
            wait([outcome], timeout=0.1)  # on Windows, a wait without an end is deaf to Ctrl-C
            watch.current().check()
        return outcome.result()
    finally:
        abandon()
        worker.shutdown(wait=False)
