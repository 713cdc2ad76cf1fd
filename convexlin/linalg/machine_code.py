"""Compiled loops on disk, used again only while everything that went into them is unchanged.

Numba's own cache looks at a loop's file alone, though the loops that it calls and the constants that it reads are
compiled into it. It also trusts whatever it finds there.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import numbers
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler_lock, serialize

from convexlin.linalg.forks import free_at_forks

free_at_forks(compiler_lock.global_compiler_lock)  # held while a loop is compiled or loaded

_DIGEST_BYTES = hashlib.sha256().digest_size


@functools.cache
def _source(module: str) -> bytes:
    loaded: Any = sys.modules[module]
    return bytes(loaded.__loader__.get_data(loaded.__file__))


def _holds_compiled_code(module: str) -> bool:
    return b"numba" in _source(module) or b"linalg.compiled" in _source(module)


@functools.cache
def _ingredients(module: str) -> dict[str, bytes]:
    """The source of a module, and of those of ours from which it can take compiled code, however indirectly."""
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        sources[name] = _source(name)
        for value in list(vars(sys.modules[name]).values()):
            is_module = isinstance(value, ModuleType)
            origin = str(getattr(value, "__name__" if is_module else "__module__", ""))
            is_new = origin.startswith("convexlin.") and origin not in sources
            if is_new and (is_module or _holds_compiled_code(origin)):
                pending.append(origin)
    return sources


def _frozen(value: Any) -> Any:
    """What Numba would copy into a loop that reads this global, or ``None``."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, tuple):
        return [_frozen(entry) for entry in value]
    return value if isinstance(value, numbers.Number | str) else None


def _fingerprint(sources: dict[str, bytes]) -> bytes:
    digest = hashlib.sha256(f"{numba.__version__} {np.__version__}".encode())
    for module, source in sorted(sources.items()):
        digest.update(source)
        for name, value in list(vars(sys.modules[module]).items()):
            if not name.startswith("__") and _frozen(value) is not None:
                digest.update(f"{name} = {_frozen(value)!r}".encode())
    return digest.digest()


class _SealedFiles:
    """One file for each signature of a loop, opening with a digest of its contents and of their ingredients."""

    def __init__(self, stem: Path, sources: dict[str, bytes]) -> None:
        self._stem = stem
        self._sources = sources

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _seal(self, key: Any, code: bytes) -> bytes:
        return hashlib.sha256(_fingerprint(self._sources) + repr(key).encode() + code).digest()

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        code = stored[_DIGEST_BYTES:]
        return pickle.loads(code) if stored[:_DIGEST_BYTES] == self._seal(key, code) else None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        draft = self._stem.with_name(uuid.uuid4().hex)
        try:
            draft.write_bytes(self._seal(key, code) + code)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)


class LoopCache(caching.FunctionCache):  # type: ignore[misc]
    """A file that is stale, damaged or missing, or that cannot be written, costs only a compilation."""

    def __init__(self, loop: Callable[..., Any]) -> None:
        super().__init__(loop)
        # The source is read now, as it is imported: an upgrade may replace it before the loop first runs.
        sources = _ingredients(loop.__module__)
        self._cache_file = _SealedFiles(Path(self.cache_path, self._impl.filename_base), sources)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)
