"""A tiny problem's data and optimum as fractions.

The data are read as they were typed, so 0.1 is 1/10. The optimum is guessed from the certified floats, and is
called exact only if it satisfies the KKT conditions in rational arithmetic.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from convexlin.api import solve
from convexlin.errors import NotCertifiedError, NotConvexError, NotSeparableError, SeparationError
from convexlin.kernels import RBF, Laplacian, Sigmoid
from convexlin.linalg import Array, largest
from convexlin.model import HardMarginSVM, Problem
from convexlin.solution import Solution, SVMSolution
from convexlin.teaching.derivation.document import Line, Section
from convexlin.teaching.derivation.notation import number, simplest
from convexlin.teaching.inputs import coordinates, is_textbook, meaning_of_prices

_TITLE = "Its optimum"
_SYMBOLS = {"w": "$w$", "b": "$b$", "alpha": "$α$", "prices": "$ν$"}


def _fractions(values: Any) -> Array:
    return np.array([simplest(value) for value in np.ravel(values).tolist()], object).reshape(np.shape(values))


def _denoised(values: Any, scale: float = 0.0) -> Array:
    return np.where(np.abs(values) < 1e-12 * max(largest(values), scale), 0.0, values)


def _guess(values: Any, scale: float = 0.0) -> Array:
    return np.array([simplest(value, 1e-6) for value in np.ravel(_denoised(values, scale)).tolist()], object)


class Data:
    """The rows of positive weight. An entry is a ``Fraction`` where a short one fits, and a float elsewhere."""

    def __init__(self, problem: Problem) -> None:
        gram, side = problem.gram, problem.constraints
        self.X = _fractions(coordinates(problem) if gram is None else np.empty((len(problem.kept), 0)))
        self.K = None if gram is None else _fractions(gram.whole())
        self.y, self.intercept, s = _fractions(problem.target), problem.intercept, _fractions(problem.weight)
        self.l1, self.l2, C = (simplest(problem.options.get(name, 0)) for name in ("l1", "l2", "C"))
        self.squared = problem.options.get("loss") == "squared_hinge"
        given = (simplest(problem.options.get(name, 0)) for name in ("q", "delta", "epsilon", "nu"))
        self.q, self.delta, self.epsilon, self.nu = given
        self.offset = _fractions(np.zeros(len(s)) if problem.offset is None else problem.of_kept(problem.offset))
        self.p = s / s.sum()
        self.cap = C * s if C else self.p / (self.nu if problem.page == "one_class" else 1)
        width = (problem.n_features + 1) * max(problem.score_shape, default=1)
        self.G, self.h = _fractions(side.G if side else np.empty((0, width))), _fractions(side.h if side else [])
        self.equal = side.equal if side else np.empty(0, bool)
        if not problem.intercept:
            self.G[:, width // (problem.n_features + 1) * problem.n_features :] = 0


def optimum(problem: Problem, data: Data) -> Section:
    """The instance's optimum, or the witness that it has none."""
    try:
        solution = solve(_tidiest(problem))
    except NotSeparableError as error:
        weights = _guess(error.witness[problem.kept])
        signed = weights * data.y
        remainder = [*(signed @ (data.X if data.K is None else data.K)), signed.sum() * data.intercept]
        exact = _is_rational(*remainder) and not any(remainder)
        line = _line("α", weights if exact else error.witness[problem.kept], exact)
        return Section.of(_TITLE, "There is none: the primal is infeasible, and these weights are the witness.", line)
    except SeparationError as error:
        lines = _line("w", error.witness.w, False), _line("b", error.witness.b, False)
        return Section.of(_TITLE, "There is none: the loss falls for ever along this direction.", *lines)
    except NotConvexError:
        return Section(_TITLE, "The kernel matrix is indefinite, so no features have it, and the derivation fails.")
    except NotCertifiedError:
        return Section(_TITLE, "No optimum could be certified.")

    transcendental = isinstance(problem.kernel, RBF | Laplacian | Sigmoid)
    prove = _proven if is_textbook(problem) else _with_no_gap
    proven = None if problem.constraints or transcendental else prove(solution, data)
    w, b, alpha, value = proven or (solution.w, solution.b, solution.alpha[problem.kept], solution.objective)
    rho = getattr(solution, "rho", None) if problem.page == "nu_svm" else None
    text = "These fractions satisfy the KKT conditions exactly." if proven else "These are certified, and rounded."
    interval = None
    if solution.problem is not problem:
        w, alpha, value = data.y * alpha if w is None else w, 0 * data.y, 0
        text += " Any separator will do; this one has the widest margin."
    elif others := [_SYMBOLS[name] for name, unique in solution.unique.items() if unique is False]:
        text += f" Other values of {' and '.join(others)} are optimal too."
        if "$b$" in others and isinstance(solution, SVMSolution) and np.isfinite(solution.b_interval).all():
            ends = map(number, _denoised(solution.b_interval).tolist())
            interval = Line("", "{} ≤ b ≤ {}".format(*ends), "all optimal")
    prices = None
    if solution.prices:
        text += f" {meaning_of_prices(solution)}"
        prices = _line("ν", np.concatenate([np.ravel(price) for price in solution.prices]), exact=False)
    exact = proven is not None
    return Section.of(
        _TITLE,
        text,
        None if w is None else _line("w" if data.K is None else "β", w, exact),
        _line("b", b, exact) if problem.intercept else None,
        interval,
        None if rho is None else _line("ρ", _guess(rho)[0] if exact else rho, exact),
        _line("α", alpha, exact),
        prices,
        Line("value", number(value)),
    )


def _tidiest(problem: Problem) -> Problem:
    """Of a perceptron's many answers, the widest has the shortest fractions."""
    if problem.is_feasibility_problem and problem.constraints is None:
        return HardMarginSVM(problem.X, problem.y, kernel=problem.kernel, intercept=problem.intercept)
    return problem


def _line(symbol: str, values: Any, exact: bool) -> Line:
    def written(entry: Any) -> str:
        return f"({', '.join(map(written, entry))})" if isinstance(entry, list) else number(entry)

    sign, shown = ("=", np.asarray(values)) if exact else ("≈", _denoised(values))
    return Line("", f"{symbol} {sign} {written(shown.tolist())}")


def _is_rational(*values: Any) -> bool:
    """A float among the operands makes the result of any arithmetic a float."""
    return not any(isinstance(value, float) for value in values)


def _proven(solution: Solution, data: Data) -> tuple[Any, Any, Any, Any] | None:
    """``w``, ``b``, ``α`` and the value, if fractions near the solution are exactly optimal."""
    problem, y, b = solution.problem, data.y, _guess(solution.b, 1.0)[0]
    w: Any
    if problem.loss.quadratic:
        w = _guess(solution.w)
        alpha = y - data.X @ w - b
        theta = 2 * data.p * alpha
        v = theta @ data.X - data.l2 * w
        value = data.p @ alpha**2 + data.l1 * abs(w).sum() + data.l2 / 2 * (w @ w)
        holds = np.where(w == 0, abs(v) <= data.l1, v == data.l1 * np.sign(w)).all()
    elif isinstance(solution, SVMSolution):
        alpha = _guess(solution.alpha[problem.kept])
        theta = y * alpha
        w = theta @ data.X if data.K is None else None
        f = data.X @ w if data.K is None else data.K @ theta
        xi, squared = np.maximum(1 - y * (f + b), 0), data.squared
        value = theta @ f / 2 + data.cap @ xi ** (1 + squared)
        dual = alpha.sum() - theta @ f / 2 - ((alpha**2 / (4 * data.cap)).sum() if squared else 0)
        holds = value == dual and (not xi.any() if problem.loss.hard else squared or (alpha <= data.cap).all())
    else:
        return None
    balanced = not (data.intercept and theta.sum())
    return (w, b, alpha, value) if holds and balanced and _is_rational(value, b, *alpha) else None


def _with_no_gap(solution: Solution, data: Data) -> tuple[Any, Any, Any, Any] | None:
    """The same for the other named models: ``α`` must be feasible, and the two objectives equal."""
    problem, y, p, cap, page = solution.problem, data.y, data.p, data.cap, solution.problem.page
    if page in ("poisson", "kernel_logistic"):
        return None
    alpha, b = _guess(solution.alpha[problem.kept]), _guess(solution.b, 1.0)[0]
    theta = alpha * {"svr": 1, "one_class": 1, "nu_svm": y, "quantile": p}.get(page, 2 * p)
    l1, l2 = data.l1, data.l2 if "l2" in problem.options else Fraction(1)
    if data.K is None:
        w, excess = _guess(solution.w), np.maximum(abs(theta @ data.X) - l1, 0)
        if not l2 and excess.any():
            return None
        f, penalty = data.X @ w + b, l1 * abs(w).sum() + l2 * (w @ w) / 2
        conjugate = excess @ excess / (2 * l2) if l2 else 0
    else:
        w, f = None, data.K @ theta / l2 + b
        penalty = conjugate = theta @ data.K @ theta / (2 * l2)

    r, total = y - f, 0
    if page == "quantile":
        loss, gain = p @ np.maximum(data.q * r, (data.q - 1) * r), theta @ y
        within = (data.q - 1 <= alpha) & (alpha <= data.q)
    elif page == "svr":
        loss, gain = cap @ np.maximum(abs(r) - data.epsilon, 0), theta @ y - data.epsilon * abs(alpha).sum()
        within = abs(alpha) <= cap
    elif page == "nu_svm":
        assert isinstance(solution, SVMSolution)
        rho = _guess(solution.rho)[0]
        loss, gain = cap @ np.maximum(rho - y * f, 0) - data.nu * rho, 0
        within = (alpha >= 0) & (alpha <= cap) & (alpha.sum() == data.nu)
    elif page == "one_class":
        loss, gain, total = cap @ np.maximum(-f, 0) + b, 0, 1
        within = (alpha >= 0) & (alpha <= cap)
    else:
        delta: Any = data.delta if page == "huber" else np.inf
        noise = np.clip(r, -delta, delta)
        loss, gain = p @ (noise * (2 * r - noise)), theta @ y - p @ alpha**2
        within = abs(alpha) <= delta
    value, balanced = loss + penalty, not data.intercept or theta.sum() == total
    holds = within.all() and balanced and value == gain - conjugate
    return (w, b, alpha, value) if holds and _is_rational(value, gain - conjugate, b, *alpha) else None
