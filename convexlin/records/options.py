"""A problem's options as plain values, and the way back. What JSON cannot tell apart is a ``[type, contents]`` pair."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from convexlin import losses, penalties
from convexlin.records.fields import Fields

#: The package's own losses and penalties, by their public names. Loading builds no other class.
_PARTS: dict[str, Any] = {
    name: part
    for module in (losses, penalties)
    for name, part in vars(module).items()
    if isinstance(part, type) and dataclasses.is_dataclass(part)
}
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "array": np.array, "dict": dict}


def describe_options(options: Mapping[str, Any]) -> Fields:
    return {name: _describe(value) for name, value in options.items()}


def _describe(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, numbers.Number):
        return float(value)  # type: ignore[arg-type]
    if isinstance(value, losses.Loss | penalties.Penalty):
        return _describe_part(value)
    if hasattr(value, "items"):
        return ["dict", [_describe(pair) for pair in value.items()]]
    if isinstance(value, list | tuple):
        return ["tuple" if isinstance(value, tuple) else "list", [_describe(entry) for entry in value]]
    if np.ndim(value):
        return ["array", [_describe(entry) for entry in np.asarray(value)]]
    # What is left is an array of no dimensions, or a column's label such as a date, which is matched as text.
    return _describe(value.item()) if isinstance(value, np.ndarray) else str(value)


def _describe_part(part: Any) -> Any:
    """A user's own class is code, and may hold data, so only its name is kept."""
    name = type(part).__name__
    if _PARTS.get(name) is not type(part):
        return name
    arguments = {field.name: getattr(part, field.name) for field in dataclasses.fields(part) if field.compare}
    return [name, describe_options(arguments)]


def rebuild_options(fields: Fields) -> dict[str, Any]:
    return {name: _rebuild(value) for name, value in dict(fields).items()}


def _rebuild(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, contents = value
    if kind in _PARTS:
        return _PARTS[kind](**rebuild_options(contents))
    return _CONTAINERS[kind]([_rebuild(entry) for entry in contents])
