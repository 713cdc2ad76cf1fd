"""One pool of threads for the passes over rows."""

from __future__ import annotations

import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from convexlin.linalg.blas import own_threads as own_threads

Result = TypeVar("Result")

WORTH_A_THREAD = 1_200_000  # multiply-adds; handing work over costs about as much as half of them

_local = threading.local()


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


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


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
