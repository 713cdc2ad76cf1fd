"""How well a model's predictions match the targets in a file."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.cli.terminal import Fields, counted
from convexlin.datafiles import Dataset
from convexlin.linalg import Array
from convexlin.saving.encoding import level_name

_TRUTH_VALUES = {"TRUE": "True", "true": "True", "FALSE": "False", "false": "False"}  # as Python spells them


def score(predictions: Array, data: Dataset, classes: Array | None) -> Fields:
    """The mean squared error, or the accuracy."""
    assert data.y is not None
    if classes is None:
        return {"rows": len(data.y), "mse": float(np.average((predictions - data.y) ** 2, weights=data.weights))}
    # A file spells labels as text or as numbers, whatever type the model has for them.
    found, numbers = np.unique(data.y, return_inverse=True)
    known = {_spelling(label): number for number, label in enumerate(classes)}
    truth = np.array([known.get(_spelling(label), -1) for label in found])[numbers]
    correct = (truth >= 0) & (classes[truth] == predictions)
    accuracy = float(np.average(correct, weights=data.weights))
    return {
        "rows": len(truth),
        "correct": int(correct.sum()),
        "accuracy": accuracy,
        "unknown_labels": int((truth < 0).sum()),
    }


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
