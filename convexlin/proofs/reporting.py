"""The checker's findings as a ``Proof``: in ``Fraction``s, and over all of the problem's rows and columns."""

from __future__ import annotations

import numbers
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from convexlin.linalg import Array
from convexlin.proofs.checker.arithmetic import Matrix, Rational, Vector, above, below, rationals
from convexlin.proofs.checker.data import Bounds, Data, Optimum, RegressionData
from convexlin.proofs.result import Exact, Proof


@numbers.Rational.register
class _LowestTerms(NamedTuple):
    """``Fraction`` takes a ``Rational`` as it is, where it would spend far longer than FLINT reducing two integers."""

    numerator: int
    denominator: int


def _fraction(value: Rational) -> Fraction:
    reduced: Any = _LowestTerms(int(value.p), int(value.q))
    return Fraction(reduced)


def _spread(values: Vector, places: Array, length: int) -> Array:
    full = np.full(length, Fraction(0), dtype=object)
    full[places] = [_fraction(value) for value in values]
    return full


def exact_proof(data: Data, optimum: Optimum, own_objective: Rational | None) -> Proof:
    """``own_objective`` is the value at the solution's own floats, if they are feasible."""
    given, problem = data.given, data.given.problem
    alpha, absent = _spread(optimum.alpha, given.rows, problem.n_samples), np.flatnonzero(problem.sample_weight == 0)
    if isinstance(data, RegressionData) and len(absent):  # a row of weight 0 still has a residual
        residuals = rationals(given.y[absent]) - Matrix.of(given.X[absent]).times(optimum.w) - optimum.b
        alpha[absent] = [_fraction(residual) for residual in residuals]
    ends, objective = optimum.b_interval, _fraction(optimum.objective)
    exact = Exact(
        w=None if optimum.w is None else tuple(_spread(optimum.w, given.columns, problem.n_features)),
        b=_fraction(optimum.b),
        alpha=tuple(alpha),
        objective=objective,
        b_interval=None if ends is None else (_fraction(ends[0]), _fraction(ends[1])),
    )
    gap = _gap(own_objective, optimum.objective)
    return Proof(model=problem.title, lower=objective, upper=objective, exact=exact, solution_gap=gap)


def inexact_proof(data: Data, bounds: Bounds, own_objective: Rational | None, reason: str) -> Proof:
    """The bounds are shortened, outward. No objective here is negative."""
    lower, upper = _fraction(below(arb(max(bounds.lower, 0)))), _fraction(above(arb(bounds.upper)))
    gap = _gap(own_objective, bounds.lower)
    return Proof(model=data.given.problem.title, lower=lower, upper=upper, reason=reason, solution_gap=gap)


def _gap(own_objective: Rational | None, lower: Rational) -> Fraction | None:
    return None if own_objective is None else _fraction(own_objective - lower)
