"""The figures of a fit as a whole, as in R's summaries of ``lm`` and ``glm``."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy as np
import scipy.optimize

from convexlin.errors import InvalidProblemError
from convexlin.inference import Inference, Weights
from convexlin.inference.families import unit_deviances
from convexlin.linalg import Array, inner
from convexlin.model import Problem
from convexlin.model.risk import SmoothRisk

_CONSTANT = 1e-14  # a target that varies by less, beside its size, is constant but for rounding


def of_any_fit(inference: Inference) -> dict[str, Any]:
    """Those that a likelihood has under any penalty."""
    if inference.family is None:
        return {}
    if inference.problem.loss.quadratic:
        return {"r_squared": _r_squared(inference), "r_squared_centred": inference.problem.intercept}
    return {"deviance": inference.deviance(), "null_deviance": _null_deviance(inference.problem)}


def of_plain_fit(inference: Inference, kind: Weights) -> dict[str, Any]:
    """Those that count the coefficients, and so need a fit that nothing holds back."""
    problem, family = inference.problem, inference.family
    figures = {"degrees_of_freedom": inference.degrees_of_freedom(kind)}
    if family is None:
        return figures
    if kind != "sampling":
        with contextlib.suppress(InvalidProblemError):  # Tweedie's density may overflow, which spoils no test
            log_likelihood = inference.log_likelihood(kind)
            figures |= {"log_likelihood": log_likelihood, "aic": 2 * (inference.parameters - log_likelihood)}
    if problem.loss.quadratic:
        figures["residual_sd"] = math.sqrt(inference.dispersion(kind))
    elif family.dispersed:
        figures["dispersion"] = inference.dispersion(kind)
    return figures


def _r_squared(inference: Inference) -> float:
    """Without an intercept, it is measured from 0. A constant target has nothing to explain."""
    problem = inference.problem
    target = problem.risk.target
    if np.ptp(target) <= _CONSTANT * np.abs(target).max():
        return math.nan
    centre = np.average(target, weights=problem.weight) if problem.intercept else 0.0
    return 1 - inference.mean_squared_residual() / float(np.average((target - centre) ** 2, weights=problem.weight))


def _null_deviance(problem: Problem) -> float:
    """Of the model with no features. It keeps the intercept and the offset."""
    risk = problem.risk
    assert isinstance(risk, SmoothRisk)
    zeros = np.zeros((len(risk.y), *problem.score_shape))

    def deviance(b: Array) -> float:
        return inner(problem.weight, unit_deviances(problem.loss, risk.y, risk.with_offset(zeros + b)))

    if not problem.intercept:
        return deviance(zeros[0])
    with np.errstate(all="ignore"):
        start = np.atleast_1d(risk.constant_score())
        if risk.offset is None or not (at_start := deviance(start)) > 0:
            return deviance(start)
        # The logarithm makes the search indifferent to the units of y, and to a start that is far off.
        best = scipy.optimize.minimize(lambda b: np.log(deviance(b) / at_start), start, jac="3-point", tol=1e-7)
        return deviance(best.x)
