"""The points at which the laws are tried, and how a broken one is reported."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from convexlin.errors import ConvexlinError
from convexlin.linalg import Array, by_row
from convexlin.losses.base import Loss, SmoothLoss
from convexlin.validation import as_numbers, refuse

_TARGETS = (1.0, 0.0, 0.3, 2.0, -1.0, 0.05, 0.9, -2.5, 7.0, -30.0, 120.0)
#: From the score that predicts the target, on either side.
_DISTANCES = (0.9, 0.02, 0.15, 0.5, 1.3, 2.0, 3.0, 5.0)
_CLASSES = 3


class BrokenLawError(ConvexlinError, AssertionError):
    """A loss breaks the ``law`` at the target ``y`` and the score ``f``."""

    def __init__(self, message: str, *, law: str, y: Any, f: Any) -> None:
        super().__init__(message)
        self.law = law
        self.y = y
        self.f = f


@dataclass(frozen=True)
class Probe:
    """Samples ``(y, f)``, each with a line through it. With a score for each class, the line moves one of them."""

    loss: Loss
    y: Array
    f: Array
    direction: Array

    @classmethod
    def of(cls, loss: Loss, given: Any) -> Probe:
        rng = np.random.default_rng(0)
        distances = np.outer(_DISTANCES, [1, -1]).ravel()
        if loss.most_classes > 2:
            y = np.arange(_CLASSES).repeat(len(distances))
            directions = np.eye(_CLASSES)[rng.integers(_CLASSES, size=len(y))]
            return cls(loss, y, rng.uniform(-1.5, 1.5, directions.shape), directions)
        targets = np.array([1.0, -1.0]) if loss.most_classes else _targets(loss, given)
        y = targets.repeat(len(distances))
        moves = np.tile(distances, len(targets)) * rng.uniform(0.8, 1.2, len(y))
        if loss.hard:
            return cls(loss, y, y * (1 + np.abs(moves)), np.ones(len(y)))
        centre = 0.0 if loss.most_classes else np.nan_to_num(loss.link.score(y), posinf=0.0, neginf=0.0)
        return cls(loss, y, centre + moves, np.ones(len(y)))

    def moved(self, step: Any) -> Array:
        """The scores after a step along each line."""
        return self.f + by_row(np.broadcast_to(step, len(self.y)), self.f) * self.direction

    def value(self, step: Any = 0.0) -> Array:
        return self.loss.value(self.y, self.moved(step))

    def along(self, values: Array) -> Array:
        """From a value for each score, that of the score which moves."""
        return values if self.f.ndim == 1 else values[self.direction > 0]

    def slope(self, step: float) -> Array:
        """The derivative after a step; without one, the slope of a chord that starts there."""
        if isinstance(self.loss, SmoothLoss):
            return self.along(self.loss.derivative(self.y, self.moved(step)))
        length = max(abs(step), 0.5)
        return (self.value(step + length / 2) - self.value(step)) / (length / 2)

    def attained_slopes(self) -> Array:
        """A slope that the loss has within 1 of each score."""
        if isinstance(self.loss, SmoothLoss):
            return self.loss.derivative(self.y, self.f)
        return self.loss.clip(self.y, -self.f if self.loss.hard else self.slope(0.0))

    def require(self, holds: Any, law: str, complaint: str, *numbers: Any, f: Array | None = None) -> None:
        """Raise at the first sample where the law fails. Its entries of ``numbers`` fill in the ``complaint``."""
        holds = np.broadcast_to(holds, len(self.y)) if np.ndim(holds) < 2 else holds.all(axis=1)
        if holds.all():
            return
        i = int(holds.argmin())
        y = self.y[i]
        score = (self.f if f is None else f)[i]
        said = complaint.format(*(_shown(part[i] if np.ndim(part) else part) for part in numbers))
        message = f"The {self.loss.name} loss breaks the law '{law}' at y = {_shown(y)}, f = {_shown(score)}: {said}."
        raise BrokenLawError(message, law=law, y=y, f=score)

    def require_close(self, found: Any, expected: Array, room: Any, law: str, complaint: str, *numbers: Any) -> None:
        """``found`` and ``expected`` are the first two numbers of the ``complaint``."""
        self.require(
            np.shape(found) == expected.shape, law, f"it has the shape {np.shape(found)}, not {expected.shape}"
        )
        self.require(np.abs(found - expected) <= room, law, complaint, found, expected, *numbers)


def _targets(loss: Loss, given: Any) -> Array:
    targets = np.array(_TARGETS) if given is None else as_numbers(given, "y").astype(float).ravel()
    targets = targets[np.isfinite(targets) & loss.accepts(targets)]
    if not len(targets):
        raise refuse("y", f"must give some targets that the {loss.name} loss accepts")
    return np.asarray(targets)


def _shown(values: Any) -> str:
    return f"{values:.10g}" if np.ndim(values) == 0 else f"[{', '.join(map(_shown, values))}]"
