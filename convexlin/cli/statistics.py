"""The figures of R's summaries of ``lm`` and ``glm``."""

from __future__ import annotations

import contextlib
import math
from enum import StrEnum
from typing import Any

import numpy as np

from convexlin.cli.terminal import Fields
from convexlin.datafiles.scaling import ROUNDING
from convexlin.errors import InvalidProblemError
from convexlin.solution import LeastSquaresSolution, LikelihoodSolution, LogisticSolution

_WIDEST_INFERENCE = 2_000  # columns; the work grows with their cube


class WeightKind(StrEnum):
    """What the weights stand for."""

    frequency = "frequency"
    precision = "precision"
    sampling = "sampling"


def statistics(fit: LikelihoodSolution, weight_kind: WeightKind | None) -> Fields:
    """Those that are defined. Weights of no stated kind are counts if they are whole, and otherwise allow no tests."""
    problem = fit.problem
    fields = _explained(fit) if isinstance(fit, LeastSquaresSolution) else _deviances(fit)
    if problem.penalty or problem.n_features > _WIDEST_INFERENCE:
        return fields
    fields["rank"] = fit.rank
    if not isinstance(fit, LeastSquaresSolution | LogisticSolution):
        return fields
    kind: Any = weight_kind or (None if (problem.weight % 1).any() else WeightKind.frequency)
    if weight_kind is not None or (problem.weight != 1).any():
        fields["weight_kind"] = kind
    if kind is None:
        return fields
    if isinstance(fit, LogisticSolution) and kind != WeightKind.sampling:
        fields["aic"] = fields["deviance"] + 2 * (fit.rank + problem.intercept)
    with contextlib.suppress(InvalidProblemError):  # no degree of freedom is left
        if isinstance(fit, LeastSquaresSolution):
            fields |= {"residual_sd": fit.residual_sd_under(kind), "degrees_of_freedom": fit.degrees_of_freedom(kind)}
        fields["standard_errors"] = fit.standard_errors(kind)._asdict()
    return fields


def _explained(fit: LeastSquaresSolution) -> Fields:
    """Without an intercept, R² is measured from 0. A constant target has nothing to explain."""
    target, weights = fit.problem.target, fit.problem.weight
    r_squared = math.nan
    if np.ptp(target) > ROUNDING * np.abs(target).max():
        centre = np.average(target, weights=weights) if fit.problem.intercept else 0.0
        r_squared = 1 - fit.noise_variance / float(np.average((target - centre) ** 2, weights=weights))
    return {"r_squared": r_squared, "r_squared_centred": fit.problem.intercept}


def _deviances(fit: LikelihoodSolution) -> Fields:
    counts = np.bincount(np.unique(fit.problem.target, return_inverse=True)[1], fit.problem.weight)
    total = counts.sum()
    null = counts @ np.log(counts / total) if fit.problem.intercept else -total * math.log(len(counts))
    return {"deviance": -2 * fit.log_likelihood, "null_deviance": -2 * float(null)}
