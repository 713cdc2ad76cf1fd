"""The likely cause of a fit's error, and its cure. The first rule that applies decides."""

from __future__ import annotations

import numpy as np

from convexlin.adapters.claims import Circumstances
from convexlin.auditing.coefficients import level
from convexlin.auditing.measures import Comparison
from convexlin.auditing.report import Verdict
from convexlin.kernels import Precomputed
from convexlin.linalg import by_row, inner, norm
from convexlin.model import Problem
from convexlin.model.risk import SmoothRisk
from convexlin.solution import LeastSquaresSolution

_BADLY_SCALED = 1e3
_MEAN_ROUNDING = 1e-8  # of the sizes of a residual's terms; far more than float64 loses in a mean
_MATCH = 1e-2  # relative misfit, below which a claim is taken to answer another problem
_OURS = "or fit it with convexlin"


def diagnose(comparison: Comparison, verdict: Verdict, run: Circumstances) -> tuple[str, str]:
    """The cause and the cure, in a sentence or two each; both are empty for an optimal fit."""
    if verdict == "optimal":
        return "", ""
    check = f"Check that {run.unrecorded} are those of the fit"
    if breach := comparison.infeasibility:
        cause, cure = _wrong(comparison, run, check) if run.limit else ("", f"{check}, the constraints above all.")
        return f"It is infeasible: {breach}. {cause}".rstrip(), cure
    if not np.isfinite(comparison.claim.scores).all():
        return "Its scores are not all finite, so the solver diverged.", f"Standardise the columns, {_OURS}."
    other_problem = _other_C(comparison) or _other_data(comparison, run)
    if not other_problem and verdict == "wrong" and not run.limit:
        other_problem = _other_sign(comparison) or _other_strength(comparison)
    if other_problem:
        return other_problem, f"{check}."
    return _harmless(comparison, run) if verdict == "harmless" else _wrong(comparison, run, check)


def _wrong(comparison: Comparison, run: Circumstances, check: str) -> tuple[str, str]:
    scaling = _scaling(comparison.problem)
    optimum = comparison.optimum
    if run.rank is not None and isinstance(optimum, LeastSquaresSolution) and run.rank < optimum.rank:
        return (
            f"It took X to have rank {run.rank} where the rank is {optimum.rank}, and dropped the directions whose "
            f"singular values are small beside the largest.{scaling}",
            f"Centre and standardise the columns, {_OURS}.",
        )
    standardise = "standardise the columns, " if scaling else ""
    if run.limit:
        return f"It ran into its limit, {run.limit}, before converging.{scaling}", f"Raise it, {standardise}{_OURS}."
    if run.single_precision:
        return f"It worked in float32, as X is.{scaling}", f"Pass X as float64, {standardise}{_OURS}."
    if run.single_cache and _cache_rounding(comparison) > 1e-2 * comparison.scales.unit:
        return (
            f"LIBSVM keeps kernel values in single precision, and at this scale their rounding moves the margins; a "
            f"smaller tolerance cannot mend that.{scaling}",
            f"{'Standardise the columns' if scaling else 'Lower C'}, {_OURS}.",
        )
    if run.tolerance:
        return (
            f"Its stopping rule was met far from the optimum, unless it was fitted on something else.{scaling}",
            f"{check}. If they are, lower {run.tolerance}, {standardise}{_OURS}.",
        )
    return (
        f"It has no tolerance to blame, so it was probably fitted on other data, or changed since.{scaling}",
        f"{check}. If they are, {standardise}{_OURS}." if scaling else f"{check}.",
    )


def _harmless(comparison: Comparison, run: Circumstances) -> tuple[str, str]:
    if run.limit:
        return f"It ran into its limit, {run.limit}, near the optimum.", "None is needed. For more digits, raise it."
    if run.single_precision:
        return "It worked in float32, as X is.", "None is needed. For more digits, pass X as float64."
    if not run.tolerance:
        return f"Rounding, or a small difference in {run.unrecorded}.", "None is needed."
    cause = "It stopped at its own tolerance."
    if run.single_cache:
        cause += " LIBSVM's single-precision kernel values limit how close any tolerance gets."
    return cause, f"None is needed. For more digits, lower {run.tolerance}."


def _other_C(comparison: Comparison) -> str:
    """An SVM's multipliers show their own bound: none exceeds it, and those well inside the margin sit on it."""
    problem, claim = comparison.problem, comparison.claim
    C = problem.options.get("C")
    if claim.theta is None or C is None or np.isinf(problem.loss.slopes(problem.target)).any():
        return ""
    used = np.abs(claim.theta) / (C * problem.weight)
    top = float(used.max())
    losses = problem.loss.value(problem.target, problem.risk.with_offset(claim.scores))
    piled = np.count_nonzero(used >= top * (1 - 1e-9)) > 2 and losses[used == top].max() > 0.1 * comparison.scales.unit
    if top > 1 + 1e-6 or (0 < top < 1 - 1e-6 and piled):
        return (
            f"Its multipliers reach {top:.6g} times their bound, as if it were trained with C = {top * C:.6g} "
            "or with other weights."
        )
    return ""


def _other_sign(comparison: Comparison) -> str:
    theirs, best = level(comparison.claim.scores), level(comparison.best.scores)
    if not norm(theirs + best) < _MATCH * norm(best):
        return ""
    return "Its scores are the optimum's with the sign reversed, as if the classes or y were coded the other way round."


def _other_strength(comparison: Comparison) -> str:
    """Tools scale their penalties differently. If the loss's gradient is a multiple of the penalty's, that is why."""
    problem, claim = comparison.problem, comparison.claim
    if not isinstance(problem.risk, SmoothRisk) or problem.gram is not None or problem.is_constrained:
        return ""
    correlations = problem.rows.adjoint(problem.risk.theta_at(claim.scores))[:-1]
    gradient = problem.penalty.nearest_subgradient(claim.w, correlations)
    factor = np.divide(inner(correlations, claim.w), inner(gradient, claim.w))
    if not 0 < factor < np.inf or np.count_nonzero(claim.w) < 2:  # one coefficient always suits some strength
        return ""
    units = by_row(problem.column_units[:-1], claim.w)
    misfit = correlations / factor - problem.penalty.nearest_subgradient(claim.w, correlations / factor)
    if not norm(misfit / units) < _MATCH * min(abs(1 - 1 / factor), 1) * norm(gradient / units):
        return ""
    return f"Its coefficients suit a penalty {factor:.3g} times as strong. Tools scale the loss in different ways."


def _other_data(comparison: Comparison, run: Circumstances) -> str:
    """Where the intercept is set last, the mean residual is a trace of the training data."""
    if not run.centres_residuals:
        return ""
    problem, claim = comparison.problem, comparison.claim
    share = problem.weight / problem.weight.sum()
    mean = share @ (problem.target - claim.scores)
    if not abs(mean) > _MEAN_ROUNDING * (share @ (claim.score_sizes + np.abs(problem.target))):
        return ""
    return (
        f"Its residuals average {mean:.3g} on these data. On its own they average 0, converged or not, so it was "
        "fitted on other data, or changed since."
    )


def _cache_rounding(comparison: Comparison) -> float:
    """How far float32 kernel values can move a score, for a tool that works on the dual."""
    problem, theta = comparison.problem, comparison.claim.theta
    assert theta is not None
    typical = problem.radius**2 + (norm(problem.centre) ** 2 if problem.kernel is None else 0.0)
    return float(np.finfo(np.float32).eps) * typical * norm(theta)


def _scaling(problem: Problem) -> str:
    """A sentence on the columns' scales, if they are far apart or far from 1."""
    if problem.kernel is not None and (problem.kernel.radial or isinstance(problem.kernel, Precomputed)):
        return ""
    sizes = problem.column_sizes[:-1] + np.abs(problem.centre)
    used = np.flatnonzero(sizes)
    if not len(used):
        return ""
    low, high = used[sizes[used].argmin()], used[sizes[used].argmax()]
    usual = 1.0 if problem.rows.sparse else min(sizes[low], 1.0)  # a sparse column is small just for being rare
    if sizes[high] < _BADLY_SCALED * usual:
        return ""
    beside = f", and {problem.column_name(low)} about {sizes[low]:.2g}" if low != high else ""
    return f" The data are badly scaled: {problem.column_name(high)} has values of about {sizes[high]:.2g}{beside}."
