"""The parts of a saved model: how they are put together, and checked as they are read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from convexlin.linalg import Array

Arrays = dict[str, Array]
Fields = dict[str, Any]
#: What is saved of a result: values for JSON, and arrays by name.
Record = tuple[Fields, Arrays]


def merged(*records: Record) -> Record:
    fields: Fields = {}
    arrays: Arrays = {}
    for more_fields, more_arrays in records:
        fields |= more_fields
        arrays |= more_arrays
    return fields, arrays


def nested(kind: str, parts: Iterable[Record]) -> Record:
    """The record of a result that is made of solutions. The arrays of part k have names that start with ``k/``."""
    described = []
    arrays: Arrays = {}
    for number, (fields, own) in enumerate(parts):
        described.append(fields)
        arrays |= {f"{number}/{name}": array for name, array in own.items()}
    return {"kind": kind, "parts": described}, arrays


def parts_of(fields: Fields, arrays: Arrays) -> list[Record]:
    """The inverse of ``nested``."""
    folders: dict[str, Arrays] = defaultdict(dict)
    for path, array in arrays.items():
        folder, _, name = path.rpartition("/")
        folders[folder][name] = array
    return [(part, folders[str(number)]) for number, part in enumerate(fields["parts"])]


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
