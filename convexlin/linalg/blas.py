"""Holding BLAS to one thread while any solve runs, and giving it back its threads afterwards."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from convexlin.linalg.forks import free_at_forks

_lock = free_at_forks(threading.RLock())
_solving: set[int] = set()  # the threads inside ``own_threads``
_owed_by_process: dict[Any, int] = {}  # the number of threads to give back to each library


@functools.cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set_threads(library: Any, count: int) -> None:
    # threadpoolctl 3.8 gives OpenBLAS to the first thread that calls the public method, and ignores all others.
    # But the last solve to end need not be on the thread of the first to begin.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


@functools.cache
def _limit_is_process_wide(library: Any) -> bool:
    """Try it on a library that has several threads now. MKL and OpenMP may keep a limit for each caller."""
    other = threading.Thread(target=_set_threads, args=(library, 1))
    other.start()
    other.join()
    return bool(library.num_threads == 1)


def _give_back(owed: dict[Any, int]) -> None:
    for library, count in owed.items():
        _set_threads(library, count)
    owed.clear()


def _after_fork() -> None:
    """The solves of the parent's other threads will never end here."""
    _solving.intersection_update({threading.get_ident()})
    if not _solving:
        _give_back(_owed_by_process)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread.

    Its idle threads spin, and would take the cores from ours. And OpenBLAS ends its threads at a fork, which
    leaves a product that was using them waiting for ever.
    """
    thread = threading.get_ident()
    if thread in _solving:
        yield
        return
    owed_by_thread: dict[Any, int] = {}
    try:
        with _lock:
            _solving.add(thread)
            for library in _libraries():
                if (count := library.num_threads) > 1:
                    owed = _owed_by_process if _limit_is_process_wide(library) else owed_by_thread
                    owed[library] = count
                    _set_threads(library, 1)
        yield
    finally:
        with _lock:
            _solving.discard(thread)
            _give_back(owed_by_thread)
            if not _solving:
                _give_back(_owed_by_process)
