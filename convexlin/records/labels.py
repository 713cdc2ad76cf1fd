"""Class labels as an array or as plain values, and the way back."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Callable
from typing import Any

import numpy as np

from convexlin.linalg import Array, read_only
from convexlin.records.fields import Arrays, Fields, require
from convexlin.validation import refuse

_LABELS: dict[str, Callable[[Any], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda text: text == "True",
    "Decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "tuple": lambda parts: tuple(_LABELS[kind](text) for kind, text in parts),
}
_ARRAY_LABELS = "biufUSMm"  # the kinds of dtype that NPY holds without pickle


def describe_classes(classes: Array | None) -> tuple[Fields, Arrays]:
    if classes is None:
        return {"labels": None}, {}
    if classes.dtype.kind in _ARRAY_LABELS:
        return {"labels": None}, {"classes": classes}
    return {"labels": [_describe_label(label) for label in classes]}, {}


def _describe_label(label: Any) -> tuple[str, Any]:
    label = label.item() if isinstance(label, np.generic) else label
    kind = type(label).__name__
    if kind not in _LABELS:
        raise refuse("y", f"has labels of type {kind}, which a saved model cannot hold; use numbers or strings")
    return kind, list(map(_describe_label, label)) if kind == "tuple" else str(label)


def rebuild_classes(fields: Fields, arrays: Arrays) -> Array:
    if fields["labels"] is None:
        classes = arrays["classes"]
    else:
        classes = np.fromiter((_LABELS[kind](text) for kind, text in fields["labels"]), object)
    require(classes.ndim == 1 and len(classes) > 0 and classes.dtype.kind in _ARRAY_LABELS + "O", "classes")
    return read_only(classes)
