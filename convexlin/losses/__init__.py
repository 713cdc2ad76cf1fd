"""The losses ``ℓ(y, f)``, one to a file. A loss sees a target and a score, and never ``X`` or the weights."""

from typing import TYPE_CHECKING

from convexlin import lazy
from convexlin.losses.base import Loss, SmoothLoss
from convexlin.losses.binomial import Binomial
from convexlin.losses.epsilon_insensitive import EpsilonInsensitive
from convexlin.losses.gamma import Gamma
from convexlin.losses.hinge import HardMargin, Hinge, SquaredHinge
from convexlin.losses.huber import Huber
from convexlin.losses.links import IDENTITY, LOG, LOGIT, Link
from convexlin.losses.logistic import Logistic
from convexlin.losses.piecewise import Box, PiecewiseLoss
from convexlin.losses.poisson import Poisson
from convexlin.losses.quantile import Quantile
from convexlin.losses.softmax import Softmax
from convexlin.losses.squared import Squared
from convexlin.losses.tweedie import Tweedie

if TYPE_CHECKING:
    from convexlin.losses.laws import BrokenLawError, check

__all__ = [
    "IDENTITY",
    "LOG",
    "LOGIT",
    "Binomial",
    "Box",
    "BrokenLawError",
    "EpsilonInsensitive",
    "Gamma",
    "HardMargin",
    "Hinge",
    "Huber",
    "Link",
    "Logistic",
    "Loss",
    "PiecewiseLoss",
    "Poisson",
    "Quantile",
    "SmoothLoss",
    "Softmax",
    "Squared",
    "SquaredHinge",
    "Tweedie",
    "check",
]

__getattr__ = lazy.loader(__name__, {"BrokenLawError": "laws", "check": "laws"})
