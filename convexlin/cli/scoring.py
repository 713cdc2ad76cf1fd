"""How well a model's predictions match the targets in a file."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin import losses
from convexlin.cli.terminal import Fields, counted
from convexlin.datafiles import Dataset
from convexlin.datafiles.table import file_error, listed, quoted
from convexlin.linalg import Array
from convexlin.records.encoding import level_name
from convexlin.solution import Solution

_TRUTH_VALUES = {"TRUE": "True", "true": "True", "FALSE": "False", "false": "False"}  # as Python spells them
_MEANS = {
    "mean_deviance": "mean deviance {:.6g}",
    "pinball_loss": "pinball loss {:.6g}",
    "below": "{:.2%} of targets at or below the prediction",
    "mae": "mean absolute error {:.6g}",
    "mse": "mean squared error {:.6g}",
    "outliers": "{:.2%} outliers",
}


def score(model: Any, predictions: Array, data: Dataset) -> Fields:
    """The accuracy, or the means that suit a regression's loss, or with no targets the share of outliers."""
    classes = model.classes
    if data.y is None or classes is None:
        terms = {"outliers": predictions < 0} if data.y is None else _errors(model, predictions, data)
        means = {name: float(np.average(values, weights=data.weights)) for name, values in terms.items()}
        return {"rows": len(predictions), **means}
    truth = class_numbers(data.y, classes)
    correct = (truth >= 0) & (classes[truth] == predictions)
    accuracy = float(np.average(correct, weights=data.weights))
    return {
        "rows": len(truth),
        "correct": int(correct.sum()),
        "accuracy": accuracy,
        "unknown_labels": int((truth < 0).sum()),
    }


def _errors(model: Solution, predictions: Array, data: Dataset) -> dict[str, Array]:
    from convexlin.inference.families import family_of, unit_deviances

    assert data.y is not None
    y, loss = data.y, _loss_of(model)
    errors = {"mse": (predictions - y) ** 2}
    if isinstance(loss, losses.Quantile):
        rounding = 1e-9 * np.abs(y).max()  # the fit passes through some of its training rows
        return errors | {"pinball_loss": loss.value(y, predictions), "below": y <= predictions + rounding}
    if isinstance(loss, losses.PiecewiseLoss):
        return errors | {"mae": np.abs(predictions - y)}
    if family_of(loss) and not loss.quadratic and loss.accepts(y).all():
        errors["mean_deviance"] = unit_deviances(loss, y, model.decision_function(data.X, offset=data.offset))
    return errors


def _loss_of(model: Solution) -> losses.Loss:
    """From what a saved model holds. A user's own loss is not there, and is scored as least squares."""
    if "loss" in model.options:
        loss = model.options["loss"]
        return loss if isinstance(loss, losses.Loss) else losses.Squared()
    for name, kind in (("q", losses.Quantile), ("delta", losses.Huber), ("epsilon", losses.EpsilonInsensitive)):
        if name in model.options:
            return kind(model.options[name])
    return losses.Poisson() if model.link is losses.LOG else losses.Squared()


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
    if means := [words.format(fields[name]) for name, words in _MEANS.items() if name in fields]:
        return f"{title}: {', '.join(means)} on {counted(fields['rows'], 'row')}."
    line = f"{title}: accuracy {fields['accuracy']:.2%}"
    if weighted:
        return f"{line}."
    line += f" ({fields['correct']:,} of {fields['rows']:,})."
    if fields["unknown_labels"]:
        line += f" The model does not know the label of {fields['unknown_labels']:,} of them."
    return line
