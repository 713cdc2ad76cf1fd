"""How far another tool's fit is from the optimum of the problem that the tool set itself."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from convexlin.adapters.claims import Fit
from convexlin.adapters.reading import readings
from convexlin.auditing.diagnosis import diagnose
from convexlin.auditing.measures import Comparison
from convexlin.auditing.predictions import are_many, changed_classes
from convexlin.auditing.report import VERDICTS, Audit, Verdict
from convexlin.kernels import Precomputed
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.multiclass import solve_each

__all__ = ["Audit", "audit"]


def audit(fitted: Any, X: Any = None, y: Any = None, sample_weight: Any = None) -> Audit:
    """Compare a fitted model with the certified optimum of the problem that its tool solves.

    ``fitted`` is a scikit-learn estimator, pipeline or search, statsmodels results, or a model from
    ``convexlin.adapters.load_model_file``. ``X``, ``y`` and ``sample_weight`` are what it was fitted on;
    statsmodels results hold their own. If the problem has no optimum, its error is raised with the witness.

    >>> import convexlin as cl
    >>> from sklearn.linear_model import Ridge
    >>> X, y = [[0, 1], [1, 3], [2, 2], [3, 5]], [1, 2, 2, 4]
    >>> cl.audit(Ridge().fit(X, y), X, y).verdict
    'optimal'
    """
    reports: list[Audit] = []
    for fit in readings(fitted, X, y, sample_weight):
        reports.append(_audit(fit))
        if reports[-1].verdict == "optimal":
            break
    return min(reports, key=lambda report: VERDICTS.index(report.verdict))


def _audit(fit: Fit) -> Audit:
    tasks = [claim.task for claim in fit.claims]
    optima = solve_each([task.problem for task in tasks], [task.name for task in tasks])
    eps = float(np.finfo(np.float32 if fit.circumstances.single_precision else np.float64).eps)
    with own_threads(), np.errstate(all="ignore"):  # a diverged fit must get a verdict, not a warning
        comparisons = [Comparison(claim, optimum, eps) for claim, optimum in zip(fit.claims, optima, strict=True)]
        parts = tuple(_report(fit, comparison, comparison.verdict) for comparison in comparisons)
        if len(parts) == 1:
            return parts[0]
        changed = _changed_overall(fit, comparisons)
        worst = max(comparisons, key=lambda part: (VERDICTS.index(part.verdict), part.suboptimality))
        whole = _report(fit, worst, "wrong" if are_many(changed) else worst.verdict)
    return dataclasses.replace(whole, changed_predictions=int(changed.sum()), n_predictions=len(changed), parts=parts)


def _changed_overall(fit: Fit, comparisons: list[Comparison]) -> Array:
    """Whether the optima together predict otherwise, for each row that is in some problem."""
    if fit.decide is None:
        return np.asarray(np.any([comparison.changed for comparison in comparisons], axis=0))
    rows = np.unique(np.concatenate([claim.task.kept for claim in fit.claims]))
    best = np.column_stack([_optimal_scores(fit, comparison) for comparison in comparisons])
    return changed_classes(fit.decide, fit.scores[rows], best[rows])


def _optimal_scores(fit: Fit, comparison: Comparison) -> Array:
    """The decision values that the tool would give on all rows, had it found the optimum."""
    task, optimum = comparison.claim.task, comparison.optimum
    X = fit.X[:, task.rows] if isinstance(task.problem.kernel, Precomputed) else fit.X
    return np.asarray(task.sign * (optimum.decision_function(X) + comparison.b_shift))


def _report(fit: Fit, comparison: Comparison, verdict: Verdict) -> Audit:
    claim = comparison.claim
    changed = comparison.changed
    cause, cure = diagnose(comparison, verdict, fit.circumstances)
    return Audit(
        tool=fit.tool,
        name=claim.task.name,
        verdict=verdict,
        problem=claim.task.problem,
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
        departures=fit.departures,
    )
