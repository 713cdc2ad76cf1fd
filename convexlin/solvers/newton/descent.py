"""Newton's method for a smooth loss with any penalty: where it starts, and when it stops."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from convexlin import watch
from convexlin.linalg import EPS, Array, inner, largest, spread_sample
from convexlin.losses import Logistic
from convexlin.model import Model, Point
from convexlin.model.risk import SmoothRisk
from convexlin.solvers.direct import CHEAP_TO_REFINE
from convexlin.solvers.newton.iterates import Iterate, Objective, line_search
from convexlin.solvers.newton.smooth_steps import SmoothSteps, hessian_passes
from convexlin.solvers.newton.steps import Steps
from convexlin.solvers.workspace import Candidate, Candidates, Workspace
from convexlin.verifier.columns import stationarity_scale

_MOST_STEPS = 300
_PATIENCE = 25  # steps
_FEW = 150  # coefficients, whose steps cost next to nothing
_CHEAP_TO_OVERSOLVE = 20_000  # entries of X
_SAMPLED_SHARE, _SAMPLED_PER_COEFFICIENT, _LEAST_SAMPLE = 1 / 12, 15, 500
_FIRST_STAGE, _STAGE_RATIO = 30, 4  # by which a weak penalty is approached, from the one that zeroes w
_SWEEPS_PER_HESSIAN = 30  # a Hessian must cost this many passes for dual ascent to be worth trying
_UPHILL = 1e-3  # of the objective's scale; such a step is no rounding, and must not be taken
_RUN_OFF = 1e-10  # the size of θ at which to ask whether a classifier has an optimum at all
_LINEAR = 1e-3  # of a score's unit; the linear model of θ holds no further
_ROUNDING = 1e-15  # of the objective's scale


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    """An answer for the tolerance, and then one that is as good as rounding allows."""
    kind = _kind_of_steps(problem)
    if problem.loss.most_classes and not (problem.penalty or problem.is_constrained):
        from convexlin.solvers.witnesses.wide import refute_if_wide

        refute_if_wide(problem, lambda narrow: next(candidates(narrow, None, tol, Workspace(narrow))).point)
    if start is None and _suits_the_dual(problem):
        from convexlin.solvers.newton.logistic_dual import ascend

        start, converged = ascend(problem, tol)
        if converged:
            yield Candidate("dual coordinate ascent", start)
        start = _unless_worse(problem, start)
    if problem.loss.quadratic and problem.rows.stored > CHEAP_TO_REFINE:
        from convexlin.solvers.newton.sparse_steps import SparseSteps

        if kind is SparseSteps and (steps := SparseSteps(problem, tol, workspace)).all_at_once:
            start = steps.solve_quadratic(start)
            yield Candidate("coordinate descent on the Gram matrix", start)
    goal = min(tol / 2, 1e-12) if problem.rows.stored < _CHEAP_TO_OVERSOLVE else tol / 2
    point = _descend(problem, start or _rough_start(problem, workspace), goal, tol, workspace)
    yield Candidate(kind.name, point)
    point = _descend(problem, point, 0.0, tol, workspace)
    yield Candidate(kind.name, point)
    if problem.loss.most_classes and problem.penalty.free(problem.rows.d).any():
        yield Candidate(
            f"{kind.name}, with interior multipliers", _with_interior_multipliers(problem, point, tol, workspace)
        )


def _with_interior_multipliers(problem: Model, point: Point, tol: float, workspace: Workspace) -> Point:
    """Probabilities lost in rounding cannot show that an optimum exists, even if they alone hold a direction.

    An offset changes neither the dual's equalities nor its domain, so take ``θ`` from the fit under one that raises
    those probabilities as far as the gap allows.
    """
    risk, scores = problem.risk, problem.scores(point.w, point.b)
    f = risk.with_offset(scores)
    furthest = np.log(10 * (1 + float(np.abs(f).mean())) / (tol * risk.value(scores)))
    lifted = f.clip(-furthest, furthest) if f.ndim == 1 else np.maximum(f, f.max(axis=1, keepdims=True) - furthest)
    raised = SmoothRisk(risk.loss, risk.y, risk.weight, lifted - scores, problem.intercept)  # type: ignore[arg-type]
    return replace(point, theta=_descend(problem.variant(risk=raised), point, 0.0, tol, workspace).theta)


def _kind_of_steps(problem: Model) -> type[Steps]:
    penalty = problem.penalty
    if penalty.has_norm and penalty.labels is not None and not np.any(penalty.ridge) and not problem.is_constrained:
        from convexlin.solvers.newton.group_steps import GroupSteps

        return GroupSteps
    if problem.constraints is not None or (penalty.has_norm and not penalty.separable):
        from convexlin.solvers.newton.multiplier_steps import MultiplierSteps

        return MultiplierSteps
    if penalty.has_norm or problem.bounds is not None:
        from convexlin.solvers.newton.sparse_steps import SparseSteps

        return SparseSteps
    return SmoothSteps


def _suits_the_dual(problem: Model) -> bool:
    plain = problem.penalty.plain_ridge and not problem.is_constrained and problem.offset is None
    wide = problem.rows.d > max(problem.rows.n / 4, _LEAST_SAMPLE)
    return bool(type(problem.loss) is Logistic and plain and wide and hessian_passes(problem) > _SWEEPS_PER_HESSIAN)


def _constant_model(problem: Model) -> Point:
    assert isinstance(problem.risk, SmoothRisk)
    z = np.zeros((problem.rows.d + 1, *problem.score_shape))
    if problem.bounds is not None:
        z[:-1] = problem.bounds.clip(z[:-1])
    if problem.intercept:
        z[-1] = problem.risk.constant_score()
    return problem.point(z, np.empty(0))


def _unless_worse(problem: Model, point: Point) -> Point:
    """The point, or the constant model if that fits better."""
    constant = _constant_model(problem)
    found, plain = (problem.risk.value(problem.scores(one.w, one.b)) for one in (point, constant))
    return point if found < plain else constant


def _rough_start(problem: Model, workspace: Workspace) -> Point:
    """The fit to a sample of the rows, as far as its noise warrants; for few rows, the best constant."""
    point, n = _constant_model(problem), problem.rows.n
    if problem.constraints is not None:
        return point
    if problem.penalty.has_norm and not np.any(problem.penalty.ridge) and point.w.size > max(n, _FEW):
        return _follow_path(problem, point, workspace)
    size = max(int(n * _SAMPLED_SHARE), _SAMPLED_PER_COEFFICIENT * point.w.size, _LEAST_SAMPLE)
    if size > n / 4 or problem.loss.quadratic:
        return point
    sample = problem.sample(spread_sample(n, size))
    point = _descend(sample, point, 0.3 / size**0.5, np.inf, Workspace(sample))
    # A classifier's loss grows only linearly on the rows that the sample missed; others may overflow.
    return point if problem.loss.most_classes else _unless_worse(problem, point)


def _follow_path(problem: Model, point: Point, workspace: Workspace) -> Point:
    """A weak penalty lets in far more coefficients than samples, which are slow to drop. So weaken it by stages."""
    correlations = Objective(problem, False).at(problem.coefficients(point.w, point.b)).correlations
    factor = 1 / problem.penalty.dual_scale(correlations[:-1]) / _FIRST_STAGE
    while factor > _STAGE_RATIO - 1 and not watch.current().expired:
        stronger = problem.variant(penalty=problem.penalty.with_norm_times(factor))
        point = _descend(stronger, point, 1e-3, 0.5, workspace)
        factor /= _STAGE_RATIO
    return point


def _descend(problem: Model, start: Point, goal: float, tol: float, workspace: Workspace) -> Point:
    """Step until the relative gradient is below ``goal``; for a goal of 0, until only rounding is left."""
    penalty, careful = problem.penalty, not goal
    objective = Objective(problem, exact=careful)
    steps = _kind_of_steps(problem)(problem, goal, workspace)
    steps.prices = steps.prices if start.prices is None or problem.constraints is None else start.prices
    w = start.w if problem.bounds is None else problem.bounds.clip(start.w)
    here = objective.at(problem.coefficients(w, start.b))
    has_free_columns = penalty.free(problem.rows.d).any()
    errors: list[float] = []
    descent, stalls = np.inf, 0
    for _ in range(_MOST_STEPS):
        z, size = here.z, here.theta_size * problem.risk.unit
        residual = _stationarity_residual(problem, z, here.correlations - steps.normal())
        error = largest(residual / stationarity_scale(problem, z[:-1], here.theta_size))
        stationary = error <= goal and (descent <= tol * size or not has_free_columns) and problem.constraints is None
        if stationary and _gap_is_small(problem, here, residual[:-1], tol):
            break
        errors.append(error)
        has_run_off = has_free_columns and not careful and here.theta_size < _RUN_OFF and problem.loss.most_classes
        if has_run_off or _has_separated(objective, here) or ((z.size > _FEW or steps.is_costly) and _is_idle(errors)):
            break
        if not watch.current().allows_more(min(error, 1.0) ** 2):
            break

        rhs = _less_ridge(problem, here.correlations, z)
        step = steps.step(z, rhs, here.scores, error)
        previous, descent = descent, inner(rhs, step) - penalty.norm_change(z[:-1], step[:-1])
        if not np.isfinite(descent) or (descent < -_UPHILL * size and problem.constraints is None):
            break
        # A nearly exact fit costs little but its penalty, and a saturated sample's loss falls by only e per step.
        faint = min(_ROUNDING * size, (careful and 1e-10 * penalty.value(z[:-1])) or np.inf)
        if abs(descent) <= faint and problem.constraints is None and not problem.loss.quadratic:
            # No line search can judge such a step, which along a flat direction may be huge.
            step /= max(1.0, largest(step.T * problem.column_sizes) / problem.risk.unit)
        stalls = stalls + 1 if abs(previous) / (2 if careful else 3) <= abs(descent) <= faint else 0
        if stalls > 1 or abs(descent) <= EPS**2 / 4 * size:
            here = _last_steps(objective, here, steps, step, error)
            break
        here = line_search(objective, here, step, descent, steps.longest)
    point = problem.point(steps.tidy(here.z), here.theta, steps.prices)
    return replace(point, b=point.b - point.b.mean()) if here.z.ndim == 2 and problem.constraints is None else point


def _less_ridge(problem: Model, correlations: Array, z: Array) -> Array:
    rhs = correlations.copy()
    rhs[:-1] -= problem.penalty.ridge * z[:-1]
    return rhs


def _stationarity_residual(problem: Model, z: Array, correlations: Array) -> Array:
    """What the bounds and the penalty's subgradient leave of the ``correlations``, which it overwrites."""
    w, v = z[:-1], correlations[:-1]
    if problem.bounds is not None:
        excess = v - problem.penalty.nearest_subgradient(w, 0 * v)
        v -= problem.bounds.holding(w, excess, 4 * EPS * np.abs(w))
    v -= problem.penalty.nearest_subgradient(w, v)
    return correlations


def _is_idle(errors: list[float]) -> bool:
    """Whether a gradient that is already small has long ceased to fall."""
    return len(errors) > _PATIENCE and min(errors[:-_PATIENCE]) / 2 < min(errors[-_PATIENCE:]) < 1e-4


def _has_separated(objective: Objective, here: Iterate) -> bool:
    """Whether every sample's own class is the likelier, in a problem that then has no optimum."""
    problem = objective.problem
    if problem.penalty or problem.is_constrained or not problem.loss.most_classes or here.theta_size >= 0.5:
        return False
    return objective.risk.offset is None and largest(objective.risk.slopes_of(here.theta)) < 0.5


def _last_steps(objective: Objective, here: Iterate, steps: Steps, step: Array, error: float) -> Iterate:
    """Scores are rounded, so ``θ(scores)`` is noisier than the linear model that a step solves. Follow the model."""
    problem, curvature = objective.problem, objective.risk.curvature(here.scores)
    z, theta = here.z, here.theta
    for count in range(3 if steps.careful else 1):
        if count:
            step = steps.step(z, _less_ridge(problem, objective.correlations(theta, exact=True), z), here.scores, error)
        change = problem.rows.scores(step)
        if count and not problem.loss.quadratic and largest(change) > _LINEAR * problem.risk.unit:
            break
        z = z + step
        theta = theta - curvature.times(change)
    return here._replace(z=z, theta=objective.risk.clip(theta))


def _gap_is_small(problem: Model, here: Iterate, residual: Array, tol: float) -> bool:
    """A weak penalty turns a small gradient into a large gap."""
    penalty, w = problem.penalty, here.z[:-1]
    if not penalty:
        return True
    gap = penalty.over_ridge(residual) / 2
    if penalty.has_norm:
        gap += 2 * largest(residual * (penalty.radii > 0)) * float(np.abs(w * (penalty.radii > 0)).sum())
    cost = penalty.value(w)
    return gap <= tol / 4 * cost or gap <= tol / 4 * (cost + abs(problem.risk.value(here.scores)))
