"""Whether an optimum is the only one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.linalg

from convexlin.linalg import TINY, Array, largest
from convexlin.linalg.factor import gram_factor
from convexlin.model import Model, Point
from convexlin.model.model import LARGEST_FACTORED
from convexlin.verifier.constraints import Constraints
from convexlin.verifier.examination import examine
from convexlin.verifier.pair import Pair
from convexlin.verifier.samples import PiecewiseSamples
from convexlin.verifier.witnesses import row_identities

_LARGEST_ACTIVE_SET = 2000


@dataclass(frozen=True, eq=False)
class Uniqueness(Mapping[str, bool | None]):
    """``True``, ``False`` or ``None`` (unknown) for each part of the optimum, by attribute or by key."""

    w: bool | None = None
    b: bool | None = None
    alpha: bool | None = None
    #: It is one of the keys only if the problem is ``constrained``.
    prices: bool | None = None
    constrained: bool = field(default=False, repr=False)

    def __getitem__(self, name: str) -> bool | None:
        if name not in list(self):
            raise KeyError(name)
        answer: bool | None = vars(self)[name]
        return answer

    def __iter__(self) -> Iterator[str]:
        return iter(("w", "b", "alpha", "prices")[: len(self)])

    def __len__(self) -> int:
        return 4 if self.constrained else 3


def uniqueness(problem: Model, point: Point, tol: float) -> Uniqueness:
    """For a certified ``point``."""
    if problem.is_feasibility_problem:
        if problem.constraints is not None:
            return Uniqueness(b=None if problem.intercept else True, constrained=True)
        return Uniqueness(False, not problem.intercept, True)
    if problem.loss.strictly_convex:
        w, b = _coefficients_unique(problem, point)
        if problem.is_constrained:  # constraints may remove the alternatives, but add none
            w, b = w or None, b or None
        found = Uniqueness(w, b, True)
    else:
        found = _piecewise_uniqueness(problem, point, tol)
    found = found if problem.intercept else replace(found, b=True)
    if problem.constraints is None:
        return found
    prices = _prices_unique(problem, point, tol)
    return replace(found, prices=prices and (found.alpha or None), constrained=True)


def _piecewise_uniqueness(problem: Model, point: Point, tol: float) -> Uniqueness:
    findings = examine(problem, point, tol)
    samples = findings.samples
    assert isinstance(samples, PiecewiseSamples)
    if findings.b_interval is None:
        return Uniqueness(bool(np.all(problem.penalty.ridge)) or None, None, samples.risk.has_ridge or None)
    spread = problem.n_samples * problem.radius**2 * largest(point.theta) / problem.penalty.plain_ridge
    slack = max(1e-9 * min(samples.risk.unit, spread), samples.floor * samples.risk.unit)
    low, high = findings.b_interval
    return Uniqueness(True, high - low <= slack, _multipliers_unique(problem, samples, slack))


def _coefficients_unique(problem: Model, point: Point) -> tuple[bool | None, bool | None]:
    """The scores are unique, so the question is whether different coefficients can give them."""
    from convexlin.data.span import Span

    rows, penalty, softmax = problem.rows, problem.penalty, point.w.ndim == 2
    if np.all(penalty.ridge):
        return True, not softmax
    if softmax:
        return (None if penalty else False), False
    if not penalty and rows.d > max(rows.n, 300):
        return False, None
    # Only columns without a ridge, whose correlation reaches the dual ball's surface, can differ between solutions.
    v = rows.adjoint(point.theta)[:-1]
    reaches = problem.is_constrained | (penalty.block_norms(v) >= penalty.radii * (1 - 1e-7))
    columns = np.flatnonzero(reaches & (penalty.ridge == 0))
    if len(columns) > LARGEST_FACTORED:
        return None, None
    if not len(columns):
        return True, True
    centre = problem.centre[columns]
    null = Span(rows.take_columns(columns), problem.weight, problem.intercept, centre=centre).null
    if not null.size:
        return True, True
    if penalty.has_norm and (problem.is_constrained or not penalty.separable):
        return None, None
    if penalty.has_norm and not _can_move(null[:-1], (np.sign(v) * (point.w == 0) * (penalty.radii > 0))[columns]):
        return True, True
    in_b = np.abs(null[-1] - centre @ null[:-1])
    b_fixed = bool((in_b <= 1e-9 * ((problem.column_sizes[columns] + np.abs(centre)) @ np.abs(null[:-1]))).all())
    return False, b_fixed or (None if penalty.has_norm else False)


def _multipliers_unique(problem: Model, samples: PiecewiseSamples, slack: float) -> bool | None:
    """Only samples at a kink have a choice, and they must leave ``Σ θᵢφ(xᵢ)`` and ``Σ θᵢ`` as they are."""
    if samples.risk.has_ridge:
        return True
    pieces = np.flatnonzero(np.abs(samples.gradient) <= slack)
    chosen = pieces % problem.rows.n
    too_large = len(chosen) > _LARGEST_ACTIVE_SET or (problem.gram is None and len(chosen) * problem.rows.d > 2e7)
    if problem.constraints is not None or too_large or len(np.unique(chosen)) < len(chosen):
        return None
    if not len(chosen):
        return True
    if problem.gram is None:
        points = problem.rows.take(chosen).dense()
    elif problem.gram.kernel.radial:
        identities = row_identities(problem, chosen)
        points = np.equal.outer(identities, np.arange(identities.max() + 1)) * 1.0
    else:
        points = gram_factor(problem.gram.block(chosen))
    box, parts = samples.risk.box.take(pieces), samples.parts[pieces]
    sides = 1.0 * (parts == box.lower) - (parts == box.upper)
    return not _can_cancel(np.column_stack([points, np.full(len(chosen), float(problem.intercept))]), sides)


def _prices_unique(problem: Model, point: Point, tol: float) -> bool | None:
    """For given ``θ``, the prices of the constraints that bind must leave ``Gᵀμ`` as it is."""
    assert problem.constraints is not None
    pair, equal = Pair.of(problem, point, tol), problem.constraints.equal
    measured = Constraints(pair, 0.0)
    binding = np.flatnonzero(equal | (measured.slack <= tol * measured.sizes))
    if len(binding) > _LARGEST_ACTIVE_SET:
        return None
    used = np.ones(pair.z.shape, bool)
    used[-1] = problem.intercept
    normals = problem.constraints.G[binding]
    sides = 1.0 * (~equal & (pair.prices == 0))[binding]
    if len(binding) and _can_cancel(normals[:, used.ravel()], sides):
        return False
    # A kink of the penalty or a bound may take up some of a price.
    at_kink = (problem.penalty.block_norms(pair.w) == 0) & (problem.penalty.radii > 0)
    used[:-1] = ~at_kink
    if problem.bounds is not None:
        used[:-1] &= (problem.bounds.lower < pair.w) & (pair.w < problem.bounds.upper)
    return None if len(binding) and _can_cancel(normals[:, used.ravel()], sides) else True


def _can_cancel(vectors: Array, sides: Array) -> bool:
    """Whether some non-zero combination of the ``vectors`` is 0, with the sign of ``sides`` wherever that is not 0."""
    vectors = vectors[:, vectors.any(axis=0)]
    if not vectors.size:
        return True
    vectors = vectors / np.linalg.norm(vectors, axis=0)
    vectors = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)
    null = scipy.linalg.null_space(np.linalg.qr(vectors.T, mode="r"), rcond=1e-12)
    return bool(null.size) and _can_move(null, sides)


def _can_move(directions: Array, sides: Array) -> bool:
    """Whether some non-zero combination of ``directions`` has the sign of ``sides`` wherever that is not 0."""
    from scipy.optimize import linprog

    bounded = (directions / np.linalg.norm(directions, axis=0) * sides[:, None])[sides != 0]
    if not len(bounded) or np.linalg.matrix_rank(bounded, tol=1e-9) < directions.shape[1]:
        return True
    total = bounded.sum(axis=0)
    best = linprog(
        -total, A_ub=np.vstack([-bounded, total]), b_ub=np.append(np.zeros(len(bounded)), 1), bounds=(None, None)
    )
    return bool(best.status == 0 and best.fun < -0.5)
