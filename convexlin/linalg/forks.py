"""A forked child has one thread, so a lock that any other thread held at the fork would stay held for ever."""

from __future__ import annotations

import functools
import importlib._bootstrap
import inspect
import os
import sys
import threading
import time
from contextlib import AbstractContextManager, ExitStack
from typing import Any, TypeVar

Lock = TypeVar("Lock", bound=AbstractContextManager[Any])

_locks: list[AbstractContextManager[Any]] = []
_forking = threading.local()


def free_at_forks(lock: Lock) -> Lock:
    """Make a fork wait for this re-entrant lock. Its holder must not wait for a lock that is listed later."""
    _locks.append(lock)
    return lock


def _another_thread_is_importing() -> bool:
    """Most of the package is imported by the first solve that needs it, under a lock for each module."""
    module_locks = getattr(importlib._bootstrap, "_module_locks", {}).copy()
    owners = {getattr(lock(), "owner", None) for name, lock in module_locks.items() if name.startswith("convexlin")}
    return bool(owners - {None, threading.get_ident()})


def _take_locks() -> None:
    while True:
        with ExitStack() as held:
            locks = _locks.copy()
            for lock in reversed(locks):
                held.enter_context(lock)
            if locks == _locks and not _another_thread_is_importing():
                _forking.held = held.pop_all()
                return
        time.sleep(0.01)  # the import may need one of the locks


def _release_locks() -> None:
    _forking.held.close()


def _renew_property_locks() -> None:
    """In Python 3.11, all instances of a class compute a cached property under one lock."""
    modules = [module for name, module in sys.modules.items() if name.startswith("convexlin.")]
    classes = {value for module in modules for value in vars(module).values() if inspect.isclass(value)}
    for attribute in (attribute for owner in classes for attribute in vars(owner).values()):
        if isinstance(attribute, functools.cached_property):
            vars(attribute)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_locks, after_in_parent=_release_locks, after_in_child=_release_locks)
    if sys.version_info < (3, 12):
        os.register_at_fork(after_in_child=_renew_property_locks)
