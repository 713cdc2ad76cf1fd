"""The losses that are negative log-likelihoods.

With the dispersion ``φ``, and the unit deviance ``d = 2(ℓ − min ℓ)``, or ``d = ℓ`` for the squared error,

    log p(y) = −d(y, f)/(2φ) + saturated(y, φ)

where the last term is the log-density of ``y`` when the mean is ``y`` itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, log_wright_bessel, xlogy

from convexlin import losses
from convexlin.linalg import Array


class Family(NamedTuple):
    """``saturated`` takes the loss, ``y`` and ``φ``. ``φ`` is estimated if ``dispersed``, and otherwise 1."""

    saturated: Callable[[Any, Array, Array], Array]
    dispersed: bool = False
    #: The unit deviance, as a multiple of the loss.
    deviance_per_loss: float = 2.0


def _gaussian(_: losses.Squared, y: Array, dispersion: Array) -> Array:
    return -np.log(2 * np.pi * dispersion) / 2


def _label(_: losses.Loss, y: Array, dispersion: Array) -> Array:
    return np.zeros(len(y))


def _stirling_remainder(count: Array) -> Array:
    """``k·log k − k − log k!``: the log-probability of the count ``k`` under a Poisson mean of ``k``."""
    return xlogy(count, count) - count - gammaln(count + 1)


def _poisson(_: losses.Poisson, y: Array, dispersion: Array) -> Array:
    """A weight multiplies a row's log-probability, as in R and statsmodels."""
    return _stirling_remainder(y) / dispersion


def _binomial(_: losses.Binomial, y: Array, dispersion: Array) -> Array:
    trials = 1 / dispersion
    return _stirling_remainder(trials * y) + _stirling_remainder(trials * (1 - y)) - _stirling_remainder(trials)


def _gamma(_: losses.Gamma, y: Array, dispersion: Array) -> Array:
    shape = 1 / dispersion
    return _stirling_remainder(shape) + np.log(shape / y)


def _tweedie(loss: losses.Tweedie, y: Array, dispersion: Array) -> Array:
    """A Poisson number of gamma amounts. The series over that number is Wright's generalised Bessel function."""
    a, c = 2 - loss.power, loss.power - 1
    amount = np.where(y > 0, y, 1)
    series = log_wright_bessel(a / c, 0, (amount / (c * dispersion)) ** (a / c) / (a * dispersion))
    return np.where(y > 0, series - np.log(amount) - amount**a / (a * c * dispersion), 0.0)


_FAMILIES: dict[type[losses.Loss], Family] = {
    losses.Squared: Family(_gaussian, dispersed=True, deviance_per_loss=1.0),
    losses.Logistic: Family(_label),
    losses.Softmax: Family(_label),
    losses.Binomial: Family(_binomial),
    losses.Poisson: Family(_poisson),
    losses.Gamma: Family(_gamma, dispersed=True),
    losses.Tweedie: Family(_tweedie, dispersed=True),
}


def family_of(loss: losses.Loss) -> Family | None:
    """A subclass may change the function, so it does not inherit the family."""
    return _FAMILIES.get(type(loss))


def unit_deviances(loss: losses.Loss, y: Array, scores: Array) -> Array:
    """``d(y, f)``. The least value of a loss is ``−ℓ*(0)``."""
    excess = loss.value(y, scores) + loss.conjugate(y, np.zeros(scores.shape))
    return _FAMILIES[type(loss)].deviance_per_loss * excess
