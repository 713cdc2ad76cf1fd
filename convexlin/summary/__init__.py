"""The table of a fit's coefficients, with their tests wherever those mean something."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, stdtr, stdtrit

from convexlin.errors import InvalidProblemError
from convexlin.inference import Errors, Inference, Weights
from convexlin.inference.conditions import implied_weights, require_choice
from convexlin.inference.covariance import aliased
from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.model.model import LARGEST_FACTORED
from convexlin.summary import figures
from convexlin.summary.table import INTERCEPT, Summary
from convexlin.validation import as_number, refuse

__all__ = ["Summary", "class_number", "summarise"]

_MOST_NAMED = 20  # aliased columns, in a note
_OVERDISPERSED, _SURELY = 1.5, 1e-3  # the least dispersion that is remarked on, and the largest p-value of its test


def class_number(problem: Problem, baseline: Any) -> int | None:
    """The place of a label among the classes of a softmax model."""
    if baseline is None:
        return None
    if not problem.score_shape:
        raise refuse("baseline", "is a class to compare the others with, which only softmax has")
    classes = np.asarray(problem.classes).tolist()
    if np.ndim(baseline) or baseline not in classes:
        raise refuse("baseline", f"must be one of the classes, such as {classes[0]!r}, not {baseline!r}")
    return classes.index(baseline)


def summarise(
    inference: Inference,
    weights: Weights | None,
    errors: Errors | None,
    level: float,
    baseline: Any,
    most_tested: int = LARGEST_FACTORED,
) -> Summary:
    """Bad arguments raise. A fit that allows no tests, or has more coefficients than ``most_tested``, says why."""
    problem, point = inference.problem, inference.point
    require_choice(weights, "weights", Weights)
    require_choice(errors, "errors", Errors)
    reference = class_number(problem, baseline) or 0
    untested = Summary(
        title=f"Summary: {inference.certificate.model}",
        columns=_estimates(problem, point.w, point.b),
        figures=figures.of_any_fit(inference),
        level=as_number(level, "level", above=0, below=1),
    )
    if math.isnan(untested.figures.get("r_squared", 0)):
        untested = replace(untested, notes=("R-squared is undefined, since the target is constant.",))
    if inference.obstacle:
        return replace(untested, reason=f"There are no standard errors: the model has {inference.obstacle}.")
    if problem.n_features * problem.scores_per_row > most_tested:
        return replace(untested, reason=f"There are no standard errors for more than {most_tested:,} coefficients.")

    errors = inference.errors_of(errors, weights)
    untested = _with_rank(untested, inference)
    kind = weights or implied_weights(problem)
    if weights is not None or (problem.weight != 1).any():
        untested = replace(untested, figures=untested.figures | {"weight_kind": kind})
    if kind is None:
        advice = "weights='frequency', 'precision' or 'sampling'"
        return replace(untested, reason=f"For standard errors, say what the weights are: {advice}.")
    try:
        return _with_tests(untested, inference, kind, errors, reference)
    except InvalidProblemError as error:
        return replace(untested, reason=f"There are no standard errors: {error}")


def _names(problem: Problem) -> Array:
    return np.array([INTERCEPT, *(problem.feature_names or (f"x{j}" for j in range(problem.n_features)))], object)


def _listed(problem: Problem, w: Array, b: Any, without: int | None = None) -> Array:
    """Class by class, with any intercept first. Under a kernel there is only that."""
    rows = np.concatenate([np.asarray(b)[None], w]).reshape(len(w) + 1, -1)
    rows = rows[not problem.intercept : None if problem.kernel is None else 1]
    return (rows if without is None else np.delete(rows, without, axis=1)).T.ravel()


def _estimates(problem: Problem, w: Array, b: Any, without: int | None = None) -> dict[str, Array]:
    names = _names(problem)[not problem.intercept : None if problem.kernel is None else 1]
    estimates = _listed(problem, w, b, without)
    if not problem.score_shape:
        return {"name": names, "estimate": estimates}
    classes = np.delete(np.asarray(problem.classes), [] if without is None else without)
    return {"name": np.tile(names, len(classes)), "class": classes.repeat(len(names)), "estimate": estimates}


def _with_rank(summary: Summary, inference: Inference) -> Summary:
    problem, rank = inference.problem, inference.design.rank
    summary = replace(summary, figures=summary.figures | {"rank": rank})
    if rank == problem.n_features:
        return summary
    note = f"The features have rank {rank}, so w is not unique."
    if problem.is_wide:
        return replace(summary, notes=(*summary.notes, note))
    names = tuple(_names(problem)[np.roll(aliased(problem, inference.design.span), 1)])
    note += f" These are aliased: {', '.join(names[:_MOST_NAMED])}" + (", ..." if len(names) > _MOST_NAMED else ".")
    return replace(summary, aliased=names, notes=(*summary.notes, note))


def _with_tests(summary: Summary, inference: Inference, kind: Weights, errors: Errors, reference: int) -> Summary:
    problem, w, b = inference.problem, inference.point.w, inference.point.b
    baseline = reference if problem.score_shape else None
    deviations = _listed(problem, *inference.standard_errors(kind, errors, baseline), baseline)
    from_residuals = errors == "sandwich" or (inference.family is not None and inference.family.dispersed)
    if from_residuals and problem.classes is None and inference.fits_exactly:
        raise refuse("y", "is fitted exactly, so the residuals are only rounding")
    notes = list(summary.notes)
    if baseline is not None:
        w, b = w - w[:, [baseline]], b - b[baseline]
        notes.append(f"Each class is compared with {np.asarray(problem.classes)[baseline]}.")
    columns = _estimates(problem, w, b, baseline)

    whole = figures.of_plain_fit(inference, kind)
    freedom = whole["degrees_of_freedom"] if problem.loss.quadratic else None
    columns |= _tests(columns["estimate"], deviations, freedom, summary.level)
    whole |= {"errors": errors, "statistic": "z" if freedom is None else "t"}
    if "weight_kind" in summary.figures:
        notes.append(f"The standard errors are those of {kind} weights.")
    if errors == "sandwich":
        notes.append(f"These are sandwich errors ({'HC1' if problem.loss.quadratic else 'HC0'}).")
    elif warning := _overdispersion(inference, kind):
        notes.append(warning)
    return replace(summary, columns=columns, figures=summary.figures | whole, notes=tuple(notes))


def _tests(estimates: Array, deviations: Array, freedom: float | None, level: float) -> dict[str, Array]:
    """Wald's, against Student's distribution if it has degrees of ``freedom``, and otherwise the normal."""
    with np.errstate(all="ignore"):
        ratios = estimates / deviations
    tail = (1 - level) / 2
    reach = -deviations * (ndtri(tail) if freedom is None else stdtrit(freedom, tail))
    return {
        "std_error": deviations,
        "statistic": ratios,
        "p_value": 2 * (ndtr(-np.abs(ratios)) if freedom is None else stdtr(freedom, -np.abs(ratios))),
        "lower": estimates - reach,
        "upper": estimates + reach,
    }


def _overdispersion(inference: Inference, kind: Weights) -> str | None:
    """Counts often vary more than their family allows, and classical errors are then too small."""
    assert inference.family is not None
    freedom = inference.degrees_of_freedom(kind)
    if inference.family.dispersed or inference.problem.classes is not None or freedom <= 0:
        return None
    dispersion = inference.dispersion(kind)
    if dispersion < _OVERDISPERSED or chdtrc(freedom, dispersion * freedom) > _SURELY:
        return None
    excess = f"The variance is {dispersion:.3g} times what the model allows"
    return f"{excess}, so these errors are too small. Use errors='sandwich'."
