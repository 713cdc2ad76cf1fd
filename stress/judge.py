"""Solves one problem by several routes, and checks what they say without the verifier."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

import convexlin as cl
from convexlin.linalg import EPS, Array
from stress import definitions, existence

ROUTES: dict[str, Callable[[cl.Problem], cl.Solution]] = {
    "solve": cl.solve,
    "primal": lambda problem: cl.primal.formulate(problem).solve(),
    "dual": lambda problem: cl.dual.formulate(problem).solve(),
}
WITNESSES = (cl.NotSeparableError, cl.SeparationError, cl.NotConvexError)
TOL = 1e-8


def judge(problem: cl.Problem, routes: Sequence[str], *, prove: bool = False) -> dict[str, str]:
    """Each route's outcome: ``certified``, ``witness``, ``out of reach`` or ``missed``. A wrong one fails an assertion.

    A problem is out of float64's reach if the best point's rounding floor says so, no route certifies it, and its
    exact optimum, where one is proved, fails the certificate once it is rounded.
    """
    results: dict[str, Any] = {}
    for route in routes:
        try:
            results[route] = ROUTES[route](problem)
        except cl.WeakDualityError:
            raise
        except (*WITNESSES, cl.NotCertifiedError) as error:
            results[route] = error
    fits = [result for result in results.values() if isinstance(result, cl.Solution)]
    witnesses = [result for result in results.values() if isinstance(result, WITNESSES)]
    assert not (fits and witnesses), "one route has an answer and another a witness"
    for error in witnesses:
        _check_witness(problem, error)
    for fit in fits:
        _check_objective(problem, fit)
    if fits and problem.kernel is None and problem.rows.n * problem.rows.d <= 10_000:
        assert not existence.can_run_off(problem), "a direction of descent is unbounded"
    bounds = [_enclosure(problem, fit) for fit in fits]
    within_reach = bool(fits)
    for proof in _proofs(results, fits) if prove else ():
        bounds.append((float(proof.lower), float(proof.upper)))
        within_reach = within_reach or _is_certified_once_rounded(problem, proof)
    assert not bounds or max(low for low, _ in bounds) <= min(high for _, high in bounds), f"bounds differ: {bounds}"

    def outcome(result: Any) -> str:
        if not isinstance(result, cl.NotCertifiedError):
            return "certified" if isinstance(result, cl.Solution) else "witness"
        explained = result.solution is not None and result.solution.certificate.floor > 1e-4
        return "out of reach" if explained and not within_reach and not witnesses else "missed"

    return {route: outcome(result) for route, result in results.items()}


def _proofs(results: dict[str, Any], fits: list[cl.Solution]) -> Iterator[Any]:
    hints = fits or [result.solution for result in results.values() if getattr(result, "solution", None)]
    for hint in hints[:1]:
        if "to rounding" in hint.certificate.model:  # exact arithmetic would take the rounding for a real column
            continue
        try:
            yield cl.prove(hint)
        except cl.NoProofError as error:
            yield from [error.proof] * (error.proof is not None)
        except cl.InvalidProblemError:  # too large to prove
            continue


def _is_certified_once_rounded(problem: cl.Problem, proof: Any) -> bool:
    if proof.exact is None:
        return False
    w = None if problem.kernel else np.array(proof.exact.w, dtype=float)
    return cl.verify(problem, w=w, b=float(proof.exact.b), alpha=np.array(proof.exact.alpha, dtype=float), tol=TOL).ok


def _dense(matrix: Any) -> Array:
    return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix, dtype=np.longdouble)


def _signs(problem: cl.Problem) -> Array:
    assert problem.classes is not None
    return np.where(problem.y == problem.classes[-1], 1.0, -1.0)


def _targets(problem: cl.Problem) -> Array:
    if problem.score_shape:
        return np.asarray(problem.y[:, None] == problem.classes)
    return np.asarray(problem.y if problem.classes is None else _signs(problem), dtype=np.longdouble)


def _gram(problem: cl.Problem) -> Array:
    assert problem.kernel is not None
    X = problem.X
    return _dense(X if isinstance(problem.kernel, cl.kernels.Precomputed) else problem.kernel(X, X))


def _allowance(problem: cl.Problem, fit: cl.Solution) -> float:
    """What the certificate itself allows the objective to be off by."""
    certificate, scale = fit.certificate, abs(fit.objective)
    typical = problem.risk.typical_value  # an exact fit is judged against the scale of y
    if problem.classes is None and problem.loss.strictly_convex:
        scale += TOL * typical
    elif problem.page == "model" and not problem.loss.strictly_convex and scale <= TOL * typical:
        scale = typical
    if problem.loss.quadratic:
        scale += EPS * float((problem.target**2).max())
    return 4 * max(TOL, certificate.floor) * scale


def _enclosure(problem: cl.Problem, fit: cl.Solution) -> tuple[float, float]:
    return fit.objective - _allowance(problem, fit), fit.objective + _allowance(problem, fit)


def _check_objective(problem: Any, fit: cl.Solution) -> None:
    """Evaluate the model's definition in extended precision."""
    s, slack = problem.sample_weight, 4 * max(TOL, fit.certificate.floor)
    if fit.w is None:
        beta = np.asarray(problem.scatter(fit.point.w), dtype=np.longdouble)
        f = _gram(problem) @ beta
        value = problem.penalty.ridge * (beta * f).sum() / 2
    else:
        f = _dense(problem.X) @ fit.w
        value = definitions.penalty(problem, fit.w.astype(np.longdouble))
    f = f + fit.b + (0 if problem.offset is None else problem.offset)
    if problem.loss.hard:
        assert (_signs(problem) * f).min() >= 1 - slack, "a margin is below 1"
    if problem.bounds is not None:
        assert (problem.bounds.clip(fit.w) == fit.w).all(), "a bound is broken"
    shares = problem.C * s if isinstance(problem, cl.SoftMarginSVM) else s / s.sum()
    value += shares[s > 0] @ definitions.losses(problem.loss, _targets(problem)[s > 0], f[s > 0])
    assert abs(value - fit.objective) <= _allowance(problem, fit), f"the objective is {value}, not {fit.objective}"


def _check_witness(problem: cl.Problem, error: Any) -> None:
    X, present = _dense(problem.X), problem.sample_weight > 0
    if isinstance(error, cl.NotConvexError):
        assert error.witness @ _gram(problem) @ error.witness < 0, "the kernel is not negative along the witness"
    elif isinstance(error, cl.NotSeparableError):
        theta = error.witness * _signs(problem)
        assert error.witness.min() >= 0, "a weight is negative"
        assert abs(error.witness.sum() - 1) < 1e-12, "the weights do not sum to 1"
        points = np.column_stack([_gram(problem) if problem.kernel else X, np.full(len(X), problem.intercept)])
        total, sizes = theta @ points, np.abs(points).max(axis=0)
        if problem.constraints is not None:
            G = problem.constraints.G * np.append(np.ones(X.shape[1]), problem.intercept)
            total, sizes = total - error.prices @ G, sizes + np.abs(error.prices) @ np.abs(G)
        assert (np.abs(total) <= 1e-13 * sizes).all(), "the classes do not cancel"
    else:
        w, b = error.witness
        X = _gram(problem) if problem.kernel else X
        w = problem.scatter(w) if problem.kernel else w
        f, size = X[present] @ w + b, (np.abs(X[present]) @ np.abs(w) + np.abs(b)).max()
        if f.ndim == 2:
            lead = (f * (problem.y[present, None] == problem.classes)).sum(axis=1, keepdims=True) - f
        else:  # only a target at an end of its range can gain, and any other loses either way
            y = _targets(problem)[present]
            at_top = (y == 1) & (problem.loss.link is cl.losses.LOGIT)
            lead = np.where(at_top, f, np.where(y <= 0, -f, -np.abs(f)))
        if problem.kernel is None:
            assert definitions.penalty(problem, w) == 0, "the direction is penalised"
        if problem.bounds is not None:
            assert np.isinf(problem.bounds.priced(w)[w != 0]).all(), "the direction leaves the bounds"
        assert lead.min() >= -1e-12 * size, "the direction harms a sample"
        assert lead.max() > 0, "the direction helps no sample"
