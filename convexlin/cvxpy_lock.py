"""Keeping threads apart inside CVXPY."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from convexlin.linalg.forks import free_at_forks

_lock = free_at_forks(threading.RLock())


@contextmanager
def alone_and_quiet() -> Iterator[None]:
    """Threads share the warning filters, and CVXPY's variables, in which it leaves its answers."""
    with _lock, warnings.catch_warnings(action="ignore"):  # doubts about accuracy are the verifier's to settle
        yield
