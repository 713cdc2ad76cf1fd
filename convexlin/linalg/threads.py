"""One pool of threads for the passes over rows, and a truce with BLAS's own threads."""

from __future__ import annotations

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")

WORTH_A_THREAD = 1_200_000  # multiply-adds; handing work over costs about as much as half of them

_local = threading.local()


class _Shared:
    lock = threading.Lock()
    solves = 0
    blas_threads: tuple[int, ...] = ()


@functools.cache
def thread_count() -> int:
    """The cores of this process, or ``OMP_NUM_THREADS`` if that is set, as joblib's workers do."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdigit() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count() - 1, "convexlin")


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _after_fork() -> None:
    _pool.cache_clear()
    _Shared.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread. Its idle threads spin, and would take the cores from ours."""
    with _Shared.lock:
        if _Shared.solves == 0:
            _Shared.blas_threads = tuple(library.num_threads for library in _blas_libraries())
            for library in _blas_libraries():
                library.set_num_threads(1)
        _Shared.solves += 1
    try:
        yield
    finally:
        with _Shared.lock:
            _Shared.solves -= 1
            if _Shared.solves == 0:
                for library, count in zip(_blas_libraries(), _Shared.blas_threads, strict=True):
                    library.set_num_threads(count)


@contextmanager
def this_thread_only() -> Iterator[None]:
    """Run every pass inside on the calling thread, for callers that are already parallel."""
    before = getattr(_local, "serial", False)
    _local.serial = True
    try:
        yield
    finally:
        _local.serial = before


def in_parts(task: Callable[[int, int], Result], count: int, work: float) -> list[Result]:
    """``task(start, stop)`` over consecutive parts of ``range(count)``, in parallel if ``work`` repays it."""
    if work < WORTH_A_THREAD or getattr(_local, "serial", False):
        return [task(0, count)]
    parts = max(1, min(thread_count(), count, int(2 * work / WORTH_A_THREAD)))
    first, *rest = itertools.pairwise(count * part // parts for part in range(parts + 1))

    def run(start: int, stop: int) -> Result:
        with this_thread_only():
            return task(start, stop)

    pending = [_pool().submit(run, *bounds) for bounds in rest]
    return [run(*first), *(future.result() for future in pending)]
