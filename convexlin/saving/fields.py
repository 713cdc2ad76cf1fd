"""The parts of a saved model, each checked as it is read."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import Array

Arrays = dict[str, Array]
Fields = dict[str, Any]


def require(holds: bool, part: str) -> None:
    if not holds:
        raise ValueError(f"its {part} and the rest do not fit together")


def floats(arrays: Arrays, name: str, shape: tuple[int, ...] | None = None, *, finite: bool = True) -> Array:
    array = arrays[name]
    require(array.dtype.kind == "f" and shape in (None, array.shape), name)
    require(not finite or bool(np.isfinite(array).all()), name)
    return array.astype(np.float64, copy=False)


def texts(values: Any, part: str) -> tuple[str, ...]:
    require(isinstance(values, list) and all(isinstance(value, str) for value in values), part)
    return tuple(values)
