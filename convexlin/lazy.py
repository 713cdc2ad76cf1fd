"""Names that a package imports only when they are first used."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any


def loader(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """A ``__getattr__`` for ``package``. ``homes`` gives each name's submodule, which may be the name itself."""

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(f"{package}.{homes[name]}")
        return module if homes[name] == name else getattr(module, name)

    return load
