"""The laws that a loss must obey, for its solvers to work and its certificates to mean anything."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.losses.base import Loss, SmoothLoss
from convexlin.losses.laws import conjugates, forms, shape
from convexlin.losses.laws.probe import BrokenLawError, Probe
from convexlin.losses.piecewise import PiecewiseLoss
from convexlin.validation import refuse

__all__ = ["BrokenLawError", "check"]

# Each law may rely on those before it.
_LAWS = (
    shape.no_nan,
    shape.convexity,
    shape.bounded_below,
    shape.link,
    shape.derivatives,
    conjugates.boxes,
    shape.slopes,
    shape.strict_convexity,
    conjugates.conjugate,
    conjugates.fenchel_young,
    conjugates.ends,
    shape.units,
    forms.primal_form,
    forms.dual_form,
)
#: The ``value`` of a constraint says nothing of where it is broken, so most laws cannot use it.
_LAWS_OF_A_CONSTRAINT = (conjugates.boxes, forms.primal_form, forms.dual_form)


def check(loss: Loss, y: Any = None) -> None:
    """Test each of a loss's methods against its ``value``. Raise ``BrokenLawError`` at the first law that breaks.

    The points are the same at every call. ``y`` gives the targets to try, instead of a range of ordinary ones.

    >>> import convexlin as cl
    >>> cl.losses.check(cl.losses.Huber(1.35))
    """
    if not isinstance(loss, SmoothLoss | PiecewiseLoss):
        raise refuse("loss", f"must be an instance of a SmoothLoss or a PiecewiseLoss, not {loss!r}")
    with np.errstate(all="ignore"):
        probe = Probe.of(loss, y)
        for law in _LAWS_OF_A_CONSTRAINT if loss.hard else _LAWS:
            law(probe)
