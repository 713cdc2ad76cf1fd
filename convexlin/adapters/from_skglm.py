"""skglm's estimators, each of which is a *datafit* and a penalty.

A datafit is a mean over the rows. ``Quadratic`` and ``Huber`` are half of our losses, so their penalties double.
"""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin import losses
from convexlin.adapters.case import Case, dense, is_single, limit_reached
from convexlin.adapters.claims import AGAINST_THE_REST, Circumstances, Claim, Fit, highest_score, unsupported
from convexlin.adapters.tasks import Task, one_vs_rest
from convexlin.linalg import Array
from convexlin.model import Model, Problem, SoftMarginSVM
from convexlin.penalties import ElasticNet, GroupLasso, Penalty
from convexlin.validation import refuse

#: The datafit and the penalty of each named estimator, which has their options itself.
_NAMED = {
    "Lasso": ("Quadratic", "L1"),
    "WeightedLasso": ("Quadratic", "WeightedL1"),
    "ElasticNet": ("Quadratic", "L1_plus_L2"),
    "GroupLasso": ("Quadratic", "WeightedGroupL2"),
    "SparseLogisticRegression": ("Logistic", "L1_plus_L2"),
    "LinearSVC": ("QuadraticSVC", "IndicatorBox"),
    "MCPRegression": ("Quadratic", "MCPenalty"),
}
_LOSSES = {
    "Quadratic": losses.Squared(),
    "Logistic": losses.Logistic(),
    "Poisson": losses.Poisson(),
    "Gamma": losses.Gamma(),
}
_L1_SHARES = {"L1": 1.0, "WeightedL1": 1.0, "L2": 0.0, "PositiveConstraint": 0.0}
_SCALED_GROUPS = "Each group's columns are divided by its weight, so that all groups have the same strength."


class _Part(NamedTuple):
    """A datafit or a penalty by its name in skglm, and the object that has its options."""

    name: str
    options: Any

    def get(self, option: str, default: Any = None) -> Any:
        value = getattr(self.options, option, None)
        return default if value is None else value


def read_skglm(case: Case) -> Fit:
    estimator, X = case.estimator, case.matrix()
    datafit, penalty, solver = _parts(estimator)
    if (case.weights != 1).any() and not np.array_equal(case.weights, datafit.get("sample_weights")):
        raise refuse("sample_weight", "was no part of this fit: skglm takes weights only in WeightedQuadratic")
    weights, (w, b) = datafit.get("sample_weights", case.weights), case.coefficients()
    scales = _group_scales(penalty, X.shape[1])
    if (scales != 1).any():
        X, w = X @ scipy.sparse.diags_array(1 / scales), w * scales

    def build(y: Any, weights: Array) -> Problem:
        if (datafit.name, penalty.name) == ("QuadraticSVC", "IndicatorBox"):
            return SoftMarginSVM(X, y, C=penalty.get("C", penalty.get("alpha")), intercept=False)
        loss, factor = _loss(datafit)
        bounds = (0, None) if penalty.get("positive") or penalty.name == "PositiveConstraint" else None
        options = {"intercept": solver.fit_intercept, "sample_weight": weights, "bounds": bounds}
        return Model(X, y, loss=loss, penalty=_penalty(penalty, factor, X.shape[1]), **options)

    y = case.labelled()[0] if hasattr(estimator, "classes_") else case.y
    if len(w) > 1:
        tasks = list(one_vs_rest(build, y, estimator.classes_, lambda *_: weights))
    else:
        tasks = [Task.on_all_rows(build(y, weights))]
    remarks = {
        _SCALED_GROUPS: (scales != 1).any(),
        AGAINST_THE_REST: len(w) > 1 and datafit.name != "QuadraticSVC",
        "There is no intercept.": datafit.name == "QuadraticSVC",
    }
    run = Circumstances("tol", limit_reached(estimator, solver.max_iter), single_precision=is_single(estimator.coef_))
    scores = case.scores(getattr(estimator, "decision_function", None) or estimator._decision_function)
    fit = Fit(case.tool, tuple(map(Claim.linear, tasks, w, b)), X, scores, highest_score if len(w) > 1 else None)
    return dataclasses.replace(fit, departures=tuple(filter(remarks.get, remarks)), circumstances=run)


def _parts(estimator: Any) -> tuple[_Part, _Part, Any]:
    """The datafit, the penalty, and what has the solver's options."""
    name = type(estimator).fit.__qualname__.partition(".")[0]
    if name == "GeneralizedLinearEstimator":
        datafit, penalty = (_Part(type(part).__name__, part) for part in (estimator.datafit, estimator.penalty))
        return datafit, penalty, estimator.solver
    if name not in _NAMED:
        raise unsupported(estimator)
    return _Part(_NAMED[name][0], estimator), _Part(_NAMED[name][1], estimator), estimator


def _loss(datafit: _Part) -> tuple[losses.Loss, float]:
    """Ours, and its ratio to the datafit."""
    name = datafit.name.removeprefix("Weighted").removesuffix("Group")
    if name == "Huber":
        return losses.Huber(datafit.get("delta")), 2.0
    if name not in _LOSSES:
        raise refuse("fitted", f"has the datafit {datafit.name}, which the audit does not read")
    return _LOSSES[name], 2.0 if name == "Quadratic" else 1.0


def _penalty(penalty: _Part, factor: float, width: int) -> Penalty:
    strength, weights = factor * penalty.get("alpha", 0.0), penalty.get("weights", 1.0)
    if penalty.name == "WeightedGroupL2":
        return GroupLasso([group.tolist() for group, weight in _groups(penalty, width) if weight], strength)
    share = penalty.get("l1_ratio") if penalty.name == "L1_plus_L2" else _L1_SHARES.get(penalty.name)
    if share is None:
        raise refuse("fitted", f"has the penalty {penalty.name}, which is not convex or not one of convexlin's")
    return ElasticNet(strength * share * weights, strength * (1 - share))


def _groups(penalty: _Part, width: int) -> list[tuple[Array, float]]:
    """Each group's columns and its weight."""
    from skglm.utils.data import grp_converter  # type: ignore[import-untyped]

    if penalty.get("groups") is None:
        columns, starts = penalty.get("grp_indices"), penalty.get("grp_ptr")
    else:
        columns, starts = grp_converter(penalty.get("groups"), width)
    weights = np.broadcast_to(dense(penalty.get("weights", 1.0)), len(starts) - 1)
    return list(zip(np.split(columns, starts[1:-1]), weights, strict=True))


def _group_scales(penalty: _Part, width: int) -> Array:
    scales = np.ones(width)
    for group, weight in _groups(penalty, width) if penalty.name == "WeightedGroupL2" else ():
        scales[group] = weight or 1.0
    return scales
