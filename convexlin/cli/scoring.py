"""How well a model's predictions match the targets in a file."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.cli.terminal import Fields, counted
from convexlin.datafiles import Dataset
from convexlin.datafiles.table import file_error, listed, quoted
from convexlin.linalg import Array
from convexlin.records.encoding import level_name

_TRUTH_VALUES = {"TRUE": "True", "true": "True", "FALSE": "False", "false": "False"}  # as Python spells them


def score(predictions: Array, data: Dataset, classes: Array | None) -> Fields:
    """The mean squared error, or the accuracy."""
    assert data.y is not None
    if classes is None:
        return {"rows": len(data.y), "mse": float(np.average((predictions - data.y) ** 2, weights=data.weights))}
    truth = class_numbers(data.y, classes)
    correct = (truth >= 0) & (classes[truth] == predictions)
    accuracy = float(np.average(correct, weights=data.weights))
    return {
        "rows": len(truth),
        "correct": int(correct.sum()),
        "accuracy": accuracy,
        "unknown_labels": int((truth < 0).sum()),
    }


def foreign_labels(data: Dataset, classes: Array | None) -> str | None:
    """Why there can be no accuracy, if the model knows none of the file's labels."""
    if data.y is None or classes is None or class_numbers(data.y, classes).max() >= 0:
        return None
    found, known = (listed([quoted(label) for label in labels], 4) for labels in (np.unique(data.y), classes))
    return f"the labels are {found}, but the model knows only {known}"


def require_known_labels(path: str, data: Dataset, classes: Array | None) -> None:
    """Refuse a test file on which no prediction could be right."""
    if complaint := foreign_labels(data, classes):
        raise file_error(path, f"{complaint}. Spell them as in the training file")


def class_numbers(labels: Array, classes: Array) -> Array:
    """Each label's place among the classes, or −1. A file spells them as text or numbers, whatever their type."""
    found, numbers = np.unique(labels, return_inverse=True)
    known = {_spelling(label): number for number, label in enumerate(classes)}
    return np.array([known.get(_spelling(label), -1) for label in found])[numbers]


def _spelling(label: Any) -> str:
    name = level_name(label)
    return _TRUTH_VALUES.get(name, name)


def score_line(title: str, fields: Fields, weighted: bool = False) -> str:
    """A result of ``score``, in words."""
    title += ", weighted" * weighted
    if "mse" in fields:
        return f"{title}: mean squared error {fields['mse']:.6g} on {counted(fields['rows'], 'row')}."
    line = f"{title}: accuracy {fields['accuracy']:.2%}"
    if weighted:
        return f"{line}."
    line += f" ({fields['correct']:,} of {fields['rows']:,})."
    if fields["unknown_labels"]:
        line += f" The model does not know the label of {fields['unknown_labels']:,} of them."
    return line
