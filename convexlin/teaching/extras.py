"""The packages that only the ``teaching`` extra installs."""

from __future__ import annotations

import importlib
from typing import Any

from convexlin.errors import ConvexlinError


def require(module: str) -> Any:
    """Import a module of the extra, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ConvexlinError(
            f"This needs {module.partition('.')[0]}, which comes with convexlin's teaching extra: "
            'in the project\'s folder, run pip install ".[teaching]".'
        ) from error
