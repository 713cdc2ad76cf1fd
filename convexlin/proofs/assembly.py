"""From a hint to a proof: the search proposes points, and only what the checker returns is reported."""

from __future__ import annotations

import threading
import time
from contextlib import suppress

from flint import ctx, fmpq

from convexlin.proofs.checker import margins, regression
from convexlin.proofs.checker.arithmetic import ONE, Rational, Vector, rational, rationals
from convexlin.proofs.checker.data import Bounds, MarginData, RegressionData
from convexlin.proofs.checker.features import Function, Radial, RationalFeatures, features_of, linear_function
from convexlin.proofs.limits import Size
from convexlin.proofs.reporting import exact_proof, inexact_proof
from convexlin.proofs.result import NoProofError, Proof
from convexlin.proofs.search import margins as margin_search
from convexlin.proofs.search import regression as regression_search
from convexlin.proofs.search.pivots import SearchFailed

_PRECISION = 192  # bits of a ball's centre
_PRECISION_LOCK = threading.Lock()  # python-flint keeps one precision for all threads
_NARROW = fmpq(1, 10**7)  # the relative width at which bounds need no refinement
_NEWTON_STEPS = 8


def proof_from(size: Size, time_limit: float) -> Proof:
    """The proof for a problem that is within the limits."""
    problem, hint = size.problem, size.hint
    method = {"least_squares": _squares, "logistic": _logistic}.get(problem.page, _svm)
    with _PRECISION_LOCK, ctx.workprec(_PRECISION):
        deadline = time.monotonic() + time_limit
        return method(size, rationals(hint.w), rational(hint.b), rationals(hint.start), deadline)


def _may_refine(bounds: Bounds, size: Size, extra_bits: int, deadline: float) -> bool:
    wide = bounds.upper - bounds.lower > _NARROW * bounds.lower
    return wide and time.monotonic() < deadline and size.can_refine(extra_bits)


def _both(first: Bounds, second: Bounds) -> Bounds:
    return Bounds(max(first.lower, second.lower), min(first.upper, second.upper))


def _squares(size: Size, w: Vector, b: Rational, start: Vector, deadline: float) -> Proof:
    data = RegressionData(size.given)
    try:
        optimum = regression.squares_optimum(data, *regression_search.exact_coefficients(data, start, deadline))
    except SearchFailed as failure:
        raise NoProofError(f"No proof: {failure}.") from None
    return exact_proof(data, optimum, regression.squares_upper_bound(data, w, b))


def _logistic(size: Size, w: Vector, b: Rational, start: Vector, deadline: float) -> Proof:
    data = RegressionData(size.given)

    def bounds_at(w: Vector, b: Rational, alpha: Vector) -> Bounds:
        lower = regression.logistic_lower_bound(data, regression_search.feasible_probabilities(data, alpha))
        return Bounds(lower, regression.logistic_upper_bound(data, w, b))

    bounds = own = bounds_at(w, b, start)
    for _ in range(_NEWTON_STEPS):
        if not _may_refine(bounds, size, regression_search.WEIGHT_BITS, deadline):
            break
        w, b = regression_search.newton_step(data, w, b)
        bounds = _both(bounds, bounds_at(w, b, regression_search.probabilities(data, w, b)))
    return inexact_proof(data, bounds, own.upper, "the logistic loss is not a rational function")


def _svm(size: Size, w: Vector, b: Rational, start: Vector, deadline: float) -> Proof:
    data = MarginData(size.given)
    features, alpha = features_of(data), margin_search.feasible_multipliers(data, start)

    def functions(*thetas: Vector) -> list[Function]:
        """The solution's own function, and then the expansions asked for."""
        if size.problem.kernel is None:
            return [linear_function(data.X, w), *features.expansions(*thetas)]
        return features.expansions(w, *thetas)

    reason = "the kernel is not a rational function"
    if isinstance(features, RationalFeatures):
        try:
            optimum = margins.optimum(data, features, margin_search.exact_multipliers(data, features, alpha, deadline))
        except SearchFailed as failure:
            reason = str(failure)
        else:
            return exact_proof(data, optimum, _objective(data, functions()[0], b))

    own, expansion = functions(data.y * alpha)
    bounds = _svm_bounds(data, own, b, alpha, expansion)
    if isinstance(features, Radial) and _may_refine(bounds, size, margin_search.ROUNDED_BITS, deadline):
        with suppress(SearchFailed, NoProofError):  # the bounds in hand remain true
            nearby = margin_search.rounded_optimum(data, features, alpha, deadline)
            (expansion,) = features.expansions(data.y * nearby.alpha)
            bounds = _both(bounds, _svm_bounds(data, expansion, nearby.b, nearby.alpha, expansion))
    return inexact_proof(data, bounds, _objective(data, own, b), reason)


def _objective(data: MarginData, function: Function, b: Rational) -> Rational | None:
    """``None`` if no stretch of the point meets a hard margin."""
    with suppress(NoProofError):
        return margins.upper_bound(data, function, b)
    return None


def _svm_bounds(data: MarginData, function: Function, b: Rational, alpha: Vector, expansion: Function) -> Bounds:
    """A large ``C`` charges dearly for margins that rounding leaves just short of 1; a stretch may cost less."""
    least = min(margins.least_margins(data, function, b)[alpha != data.cap], default=ONE)
    stretches = {ONE, 1 / least} if least > 0 else {ONE}
    upper = min(margins.upper_bound(data, function, b, stretch) for stretch in stretches)
    return Bounds(margins.lower_bound(data, alpha, expansion), upper)
