"""How far another tool's fit is from the optimum of the problem that the tool set itself."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from convexlin.adapters.claims import Claim, Fit
from convexlin.adapters.reading import readings
from convexlin.auditing.diagnosis import diagnose
from convexlin.auditing.measures import Comparison
from convexlin.auditing.predictions import are_many, changed_classes
from convexlin.auditing.report import VERDICTS, Audit, Verdict
from convexlin.kernels import Precomputed
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.multiclass import said_of, side_by_side
from convexlin.solvers.workspace import Workspace

__all__ = ["Audit", "audit"]

_VOID = "At this nu the optimum is w = 0, so that any fit's predictions are rounding errors. Try a larger nu."


def audit(
    fitted: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    offset: Any = None,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
) -> Audit:
    """Compare a fitted model, or anyone's numbers, with the certified optimum of the problem that they answer.

    ``fitted`` is an estimator, pipeline or search of scikit-learn, glum or skglm, statsmodels results, a LIBSVM model,
    or one from ``convexlin.adapters.load_model_file``. ``X``, ``y``, ``sample_weight`` and ``offset`` are what it was
    fitted on; statsmodels results hold their own. Or it is a problem, and ``w`` and ``b`` are the answer to judge;
    under a kernel, ``alpha`` and ``b``. If the problem has no optimum, its error is raised with the witness.

    >>> import convexlin as cl
    >>> from sklearn.linear_model import Ridge
    >>> X, y = [[0, 1], [1, 3], [2, 2], [3, 5]], [1, 2, 2, 4]
    >>> cl.audit(Ridge().fit(X, y), X, y).verdict
    'optimal'
    >>> cl.audit(cl.Poisson(X, y), w=[0.5, 0.5], b=0).verdict
    'wrong'
    """
    data = {"X": X, "y": y, "sample_weight": sample_weight, "offset": offset}
    reports: list[Audit] = []
    for fit in readings(fitted, data, {"w": w, "b": b, "alpha": alpha}):
        reports.append(_audit(fit))
        if reports[-1].verdict == "optimal":
            break
    return min(reports, key=lambda report: VERDICTS.index(report.verdict))


def _audit(fit: Fit) -> Audit:
    eps = float(np.finfo(np.float32 if fit.circumstances.single_precision else np.float64).eps)
    first = fit.claims[0].task.problem
    shared = Workspace(first)
    comparisons = side_by_side([partial(_compared, claim, eps, shared) for claim in fit.claims], first, None)
    with own_threads(), np.errstate(all="ignore"):
        parts = tuple(_report(fit, comparison, comparison.verdict) for comparison in comparisons)
        if len(parts) == 1:
            return parts[0]
        changed = _changed_overall(fit, comparisons)
        worst = max(comparisons, key=lambda part: (VERDICTS.index(part.verdict), part.suboptimality))
        whole = _report(fit, worst, "wrong" if are_many(changed) else worst.verdict)
    return dataclasses.replace(whole, changed_predictions=int(changed.sum()), n_predictions=len(changed), parts=parts)


def _compared(claim: Claim, eps: float, shared: Workspace) -> Comparison:
    # A diverged fit must get a verdict, not a warning.
    with said_of(claim.task.name), own_threads(), np.errstate(all="ignore"):
        return Comparison(claim, eps, shared if shared.serves(claim.task.problem) else None)


def _changed_overall(fit: Fit, comparisons: Sequence[Comparison]) -> Array:
    """Whether the optima together predict otherwise, for each row that is in some problem."""
    if fit.decide is None:
        return np.asarray(np.any([comparison.changed for comparison in comparisons], axis=0))
    rows = np.unique(np.concatenate([claim.task.kept for claim in fit.claims]))
    best = np.column_stack([_optimal_scores(fit, *pair) for pair in zip(comparisons, fit.scores.T, strict=True)])
    return changed_classes(fit.decide, fit.scores[rows], best[rows])


def _optimal_scores(fit: Fit, comparison: Comparison, theirs: Array) -> Array:
    """The decision values that the tool would give on all rows, had it found the optimum.

    Where only their signs count, the tool's own stand for those that are too far from 0 to change theirs.
    """
    task, optimum, best = comparison.claim.task, comparison.optimum, comparison.best
    factor, kernel = task.sign * comparison.claim.scale, task.problem.kernel
    if kernel is None:
        return np.asarray(factor * (fit.X @ best.w + best.b))
    reach = abs(factor) * comparison.largest_score_error if fit.by_signs else np.inf
    rows, scores = np.flatnonzero(~(np.abs(theirs) > reach)), theirs.copy()
    if len(rows):
        X = fit.X[np.ix_(rows, task.rows)] if isinstance(kernel, Precomputed) else fit.X[rows]
        scores[rows] = factor * (optimum.decision_function(X) + (best.b - optimum.b))
    return scores


def _report(fit: Fit, comparison: Comparison, verdict: Verdict) -> Audit:
    claim = comparison.claim
    changed = comparison.changed
    cause, cure = diagnose(comparison, verdict, fit.circumstances)
    return Audit(
        tool=fit.tool,
        name=claim.task.name,
        verdict=verdict,
        problem=claim.task.problem,
        objective=comparison.objective,
        infeasibility=comparison.infeasibility,
        certificate=comparison.certificate,
        optimum=comparison.optimum,
        suboptimality=comparison.suboptimality,
        coefficient_error=comparison.coefficient_error,
        worst_column=None if verdict == "optimal" else comparison.worst_column,
        score_error=comparison.score_error,
        changed_predictions=int(changed.sum()),
        n_predictions=len(changed),
        cause=cause,
        cure=cure,
        departures=(*fit.departures, _VOID) if comparison.scales.is_void else fit.departures,
    )
