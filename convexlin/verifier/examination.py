"""The conditions of optimality, put together as a certificate."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from convexlin.errors import WeakDualityError
from convexlin.linalg import TINY, Array, inner, largest
from convexlin.model import Model, Point
from convexlin.model.margin import Levels
from convexlin.model.risk import PiecewiseRisk
from convexlin.verifier.certificate import Certificate, Check, Checks
from convexlin.verifier.coefficients import Coefficients, Duality
from convexlin.verifier.constraints import Constraints
from convexlin.verifier.convexity import require_convex
from convexlin.verifier.expansion import Expansion
from convexlin.verifier.judge import NOISE, worst_of
from convexlin.verifier.pair import Bound, Pair
from convexlin.verifier.samples import PiecewiseSamples, Samples, samples_of
from convexlin.verifier.witnesses import overlaps

_SAME_MASS = 1e-13  # what rounding may leave of the dual's equality for a free margin


class Findings(NamedTuple):
    """A certificate, and what else was learnt on the way to it."""

    problem: Model
    point: Point
    certificate: Certificate
    samples: Samples
    #: Whether the problem was shown to have an optimum.
    exists: bool = True
    bound_prices: Array | None = None
    #: Where the support vectors rebuild ``w``: its length, and the interval of the best ``b`` for it.
    w_norm: float | None = None
    b_interval: tuple[float, float] | None = None
    #: Under a free margin, the best ``b`` and ``ρ`` for ``w``.
    levels: Levels | None = None
    duality: Duality | None = None


def certify(problem: Model, point: Point, tol: float, derived: tuple[str, ...] = ()) -> Certificate:
    """Check a pair. ``derived`` names its parts that were computed from the others rather than given."""
    return examine(problem, point, tol, derived).certificate


def examine(problem: Model, point: Point, tol: float, derived: tuple[str, ...] = ()) -> Findings:
    require_convex(problem)
    with np.errstate(all="ignore"):  # NaN and overflow in the given numbers must fail checks, not warn
        if problem.free_margin is not None:
            return _of_free_margin(problem, point, tol, derived)
        pair = Pair.of(problem, point, tol)
        samples = samples_of(pair)
        if problem.is_feasibility_problem:
            return _of_separator(pair, samples, derived)
        return _of_optimum(pair, samples, derived)


def _of_optimum(pair: Pair, samples: Samples, derived: tuple[str, ...]) -> Findings:
    from convexlin.verifier.columns import Columns

    problem = pair.problem
    coefficients: Coefficients
    supported = isinstance(samples, PiecewiseSamples) and problem.penalty.plain_ridge and problem.bounds is None
    if problem.kernel is not None or supported:
        coefficients = Expansion(pair, samples)
        constraints = Constraints(pair, samples.value + coefficients.value)
    else:
        constraints = Constraints(pair, samples.value + problem.penalty.value(pair.w) if problem.is_constrained else 0)
        coefficients = Columns(pair, samples, constraints)

    constraint_checks = constraints.feasibility()
    signs, idle = constraints.price_checks(coefficients.scale)
    complaint = "the signed multipliers do not sum to 0, as the intercept requires"
    balance = pair.judge(pair.imbalance / largest(coefficients.scale[-1]), complaint)
    stationarity = coefficients.stationarity()
    duality = _reconciled(pair, coefficients.duality(stationarity.ok))
    if not worst_of(*constraint_checks).ok and not math.isnan(duality.primal):  # its value bounds nothing
        duality = duality._replace(primal=math.inf, bound=duality.bound._replace(gap=math.inf))
    checks = {
        "primal_feasibility": worst_of(*constraint_checks, *samples.feasibility()),
        "dual_feasibility": worst_of(samples.domain(coefficients.theta_scale), balance, *coefficients.domain(), *signs),
        "stationarity": worst_of(stationarity, balance),
        "complementary_slackness": worst_of(samples.slackness(coefficients.theta_scale, coefficients.crowding), *idle),
        "strong_duality": _strong_duality(pair, duality),
        **coefficients.recovery(),
    }
    certificate = _certificate(pair, duality, checks, derived)
    findings = Findings(problem, pair.point, certificate, samples, duality.exists, coefficients.bound_prices)
    findings = findings._replace(duality=duality)
    if not supported:
        return findings
    assert isinstance(coefficients, Expansion)
    low, high = (float(pair.point.b + end) for end in coefficients.b_interval)
    return findings._replace(w_norm=coefficients.w_norm, b_interval=(low, high))


def _of_free_margin(problem: Model, point: Point, tol: float, derived: tuple[str, ...]) -> Findings:
    """The conditions with the margin fixed at the point's ``ρ``, and then those for ``ρ``."""
    margin, risk = problem.free_margin, problem.risk
    assert margin is not None
    assert isinstance(risk, PiecewiseRisk)
    if (rho := margin.rho_of(point)) is None:
        rho, derived = margin.best_rho(risk, problem.scores(point.w, point.b)), (*derived, "rho")
    # If the multipliers cancel, the optimum is 0 throughout, and only the data have a size.
    scale = margin.reward * problem.radius**2
    is_null = abs(rho) <= tol * scale and overlaps(problem.at_margin(0.0, scale), risk.y * point.theta)
    fixed = problem.at_margin(rho, scale if is_null or not abs(rho) > 0 else abs(rho))

    def with_theta(theta: Array) -> Findings:
        pair = Pair.of(fixed, dataclasses.replace(margin.fixed_point(point), theta=theta), tol)
        return _of_optimum(pair, samples_of(pair), derived)

    findings = with_theta(point.theta)
    pair, checks = findings.samples.pair, dict(findings.certificate.checks)
    assert isinstance(findings.samples, PiecewiseSamples)
    miss = abs(float((risk.y * pair.theta).sum()) / margin.reward - 1)
    mass = pair.judge(miss, f"alpha does not sum to {margin.reward:g}")
    checks |= {name: worst_of(checks[name], mass) for name in ("dual_feasibility", "stationarity")}

    feasible = findings if miss <= _SAME_MASS else with_theta(margin.balanced(risk, fixed.intercept, pair.theta))
    duality = feasible.duality
    assert duality is not None
    earned = margin.reward * rho
    primal, (dual, gap, noise) = duality.primal - earned, duality.bound
    bound = Bound(dual - earned, gap, noise + (4 * NOISE + min(miss, _SAME_MASS)) * abs(earned))
    size = margin.reward * scale if is_null else abs(primal) + TINY
    duality = duality._replace(primal=primal, bound=bound, size=size)
    checks["strong_duality"] = _strong_duality(pair, duality)

    levels = margin.best_levels(risk, problem.intercept, pair.scores - pair.point.b)
    low, high = levels.rho_interval
    complaint = f"ρ is {rho:.8g}, but for this w it must lie in [{low:.8g}, {high:.8g}]"
    distance = max(low - rho, rho - high, 0.0) / fixed.risk.unit
    checks["b_recovery" if margin.is_intercept else "rho_recovery"] = pair.judge(
        distance, complaint, floor=findings.samples.floor
    )
    certificate = _certificate(pair, duality, checks, derived)
    findings = findings._replace(problem=problem, point=dataclasses.replace(point, rho=rho), certificate=certificate)
    return findings._replace(b_interval=levels.b_interval, levels=levels, duality=duality)


def _of_separator(pair: Pair, samples: Samples, derived: tuple[str, ...]) -> Findings:
    """A separator makes the optimum 0, and then only ``θ = 0`` is dual feasible."""
    assert isinstance(samples, PiecewiseSamples)
    feasible = worst_of(*Constraints(pair, 0.0).feasibility(), *samples.feasibility())
    sizes = np.abs(pair.point.theta)
    vanishing = pair.judge(sizes, "alpha is not 0, as it must be for separable data", of="sample")
    slackness = pair.judge(sizes * np.abs(samples.residual), "a sample beyond the margin has alpha > 0", of="sample")
    value = 0.0 if feasible.ok else math.inf
    duality = Duality(value, Bound(0.0, value, 0.0), 1.0)
    checks = {
        "primal_feasibility": feasible,
        "dual_feasibility": vanishing,
        "stationarity": vanishing,
        "complementary_slackness": slackness,
        "strong_duality": _strong_duality(pair, duality),
    }
    return Findings(pair.problem, pair.point, _certificate(pair, duality, checks, derived), samples)


def _reconciled(pair: Pair, duality: Duality) -> Duality:
    """The gap was summed term by term, and the two values apart. They must agree, which tests the conjugate."""
    primal, (dual, gap, noise) = duality.primal, duality.bound
    noise += pair.priced_noise
    if not math.isfinite(primal + dual + gap + noise):
        return duality
    theta_sizes = np.abs(pair.theta) if pair.theta.ndim == 1 else np.abs(pair.theta) @ np.ones(pair.theta.shape[1])
    terms = inner(theta_sizes, pair.score_sizes) + abs(primal) + abs(dual) + gap
    rounding = noise + 8 * NOISE * terms * len(pair.scores) ** 0.5
    if not pair.problem.intercept:  # a stray b moves the value, and is another check's to find
        rounding += largest(pair.z[-1]) * float(theta_sizes.sum())
    if dual - primal > gap + rounding + 1e-10 * duality.size:
        raise WeakDualityError(
            f"The dual value {dual:.12g} lies above the primal value {primal:.12g}, which weak duality forbids. The "
            f"conjugate of the {pair.problem.loss.name} loss or of the penalty is wrong (convexlin.losses.check tests "
            "a loss), or a kernel that was assumed to be positive semidefinite is not."
        )
    # What is left of an excess is rounding, or the price of a constraint that is broken within the tolerance.
    return duality._replace(bound=Bound(min(dual, primal), max(gap, primal - dual - rounding), noise))


def _relative_gap(duality: Duality) -> float:
    gap = duality.bound.gap
    return float(gap / duality.size if math.isfinite(duality.primal) and gap else gap)


def _strong_duality(pair: Pair, duality: Duality) -> Check:
    floor = duality.bound.noise / duality.size if math.isfinite(duality.primal) else 0.0
    complaint = f"the primal value lies {duality.bound.gap:.3g} above the dual bound"
    check = pair.judge(_relative_gap(duality), complaint, floor=floor)
    if duality.exists:
        return check
    complaint = "no strictly feasible dual point was found, so an optimum may not exist"
    return Check(False, check.residual, check.tolerance, floor, (), complaint)


def _certificate(pair: Pair, duality: Duality, checks: dict[str, Check], derived: tuple[str, ...]) -> Certificate:
    problem, bound = pair.problem, duality.bound
    model = f"{problem.title}, {problem.n_samples} samples"
    if problem.kernel is not None:
        model += f", {type(problem.kernel).__name__} kernel"
    elif duality.rank is not None:
        model += f", columns of rank {duality.rank} to rounding"
    elif problem.flattened is not None:
        model += f", {problem.column_name(problem.flattened[0][0])} constant to rounding"
    return Certificate(
        model=model,
        tol=pair.judge.tol,
        primal_value=float(duality.primal),
        dual_value=float(bound.dual),
        gap=float(bound.gap),
        relative_gap=_relative_gap(duality),
        w_error_bound=math.sqrt(2 * abs(bound.gap + bound.noise) / duality.convexity) if duality.convexity else None,
        checks=Checks(checks),
        derived=derived,
    )
