"""A cone program as matrices: minimise ``½xᵀPx + cᵀx`` subject to ``s = b − Ax ∈ K``.

Its dual is to maximise ``−½xᵀPx − bᵀz`` subject to ``Px + c + Aᵀz = 0`` and ``z ∈ K*``.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin.linalg import Array
from convexlin.programs import cones

_ROOT_OF_HALF = 0.5**0.5


class Pair(NamedTuple):
    """A primal and a dual point of a cone program."""

    x: Array
    z: Array


@dataclass(frozen=True)
class Product:
    """The cone ``K``. Its factors come in this order, under CVXPY's names for them.

    ``rotated`` says of each second-order cone whether it is kept in the form ``‖x‖² ≤ 2pq``.
    """

    zero: int
    nonneg: int
    soc: list[int]
    psd: list[int]
    exp: int
    p3d: list[float]
    pnd: list[list[float]]
    rotated: list[bool]

    @cached_property
    def lengths(self) -> Array:
        """The number of rows of each factor."""
        parts: list[Any] = [
            np.ones(self.zero + self.nonneg),
            self.soc,
            [order * (order + 1) // 2 for order in self.psd],
            np.full(self.exp + len(self.p3d), 3),
            [len(alpha) + 1 for alpha in self.pnd],
        ]
        return np.concatenate(parts).astype(np.intp)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def flat_rows(self) -> int:
        """The number of rows before the first curved cone."""
        return self.zero + self.nonneg

    @property
    def is_polyhedral(self) -> bool:
        return len(self.lengths) == self.flat_rows

    @cached_property
    def groups(self) -> list[tuple[cones.Cone, Array]]:
        """Factors of one kind and length, with the rows of each."""
        zero, nonneg, soc, psd, exp, p3d, pnd = self._by_kind(np.arange(len(self.lengths)))
        found: list[tuple[cones.Cone, Array]] = [(cones.Zero(), zero), (cones.Nonnegative(), nonneg)]
        for length, is_rotated in sorted(set(zip(self.soc, self.rotated, strict=True))):
            alike = np.equal(self.soc, length) & np.equal(self.rotated, is_rotated)
            found.append((cones.Rotated() if is_rotated else cones.SecondOrder(), soc[alike]))
        found += [(cones.Semidefinite(order), psd[np.equal(self.psd, order)]) for order in set(self.psd)]
        found += [(cones.Exponential(), exp), (cones.Power(np.array([[a, 1 - a] for a in self.p3d])), p3d)]
        for length in set(map(len, self.pnd)):
            alphas = [alpha for alpha in self.pnd if len(alpha) == length]
            found.append((cones.Power(np.array(alphas)), pnd[self.lengths[pnd] == length + 1]))
        return [(cone, self.starts[k, None] + np.arange(self.lengths[k[0]])) for cone, k in found if len(k)]

    def _by_kind(self, values: Array) -> list[Array]:
        return np.split(
            values, np.cumsum([self.zero, self.nonneg, len(self.soc), len(self.psd), self.exp, len(self.p3d)])
        )

    @cached_property
    def turn(self) -> Any:
        """The reflection that takes the rotated cones to plain ones, and back."""
        first = self.starts[self.flat_rows + np.flatnonzero(self.rotated)]
        diagonal = np.ones(self.lengths.sum())
        diagonal[first], diagonal[first + 1] = _ROOT_OF_HALF, -_ROOT_OF_HALF
        entries = np.concatenate([diagonal, np.full(2 * len(first), _ROOT_OF_HALF)])
        own = np.arange(len(diagonal))
        places = np.concatenate([own, first, first + 1]), np.concatenate([own, first + 1, first])
        return scipy.sparse.csc_array((entries, places))

    def implied_sizes(self, sizes: Array) -> Array:
        sizes = sizes.copy()
        for cone, rows in self.groups:
            if cone.is_curved:
                sizes[rows] = cone.implied_sizes(sizes[rows])
        return sizes

    def repaired(self, values: Array, sizes: Array, *, dual: bool = False) -> tuple[Array, Array]:
        """A nearby point of the cone or of its dual, and for each row the breach of its factor."""
        moved, breaches = np.empty_like(values), np.empty_like(values)
        for cone, rows in self.groups:
            moved[rows], shares = (cone.repaired_dual if dual else cone.repaired)(values[rows], sizes[rows])
            breaches[rows] = shares[:, None]
        return moved, breaches

    def spread(self, reduction: np.ufunc, values: Array) -> Array:
        """For each row, the reduction of the values over its factor."""
        if self.is_polyhedral:
            return values
        return np.repeat(reduction.reduceat(values, self.starts), self.lengths)

    def restricted(self, kept: Array) -> Product:
        """The factors whose rows are kept."""
        zero, nonneg, soc, psd, exp, p3d, pnd = self._by_kind(kept[self.starts])

        def among(factors: list[Any], flags: Array) -> list[Any]:
            return [factor for factor, is_kept in zip(factors, flags, strict=True) if is_kept]

        return Product(
            zero=int(zero.sum()),
            nonneg=int(nonneg.sum()),
            soc=among(self.soc, soc),
            psd=among(self.psd, psd),
            exp=int(exp.sum()),
            p3d=among(self.p3d, p3d),
            pnd=among(self.pnd, pnd),
            rotated=among(self.rotated, soc),
        )


@dataclass(frozen=True)
class ConeProgram:
    """``P`` and ``A`` are sparse, by columns."""

    P: Any
    c: Array
    A: Any
    b: Array
    K: Product

    @cached_property
    def abs_A(self) -> Any:
        return _magnitudes(self.A)

    @cached_property
    def abs_P(self) -> Any:
        return _magnitudes(self.P)

    @property
    def has_objective(self) -> bool:
        return bool(self.c.any() or self.P.data.any())

    def balancing(self, units: Array) -> Array:
        """For each row, the factor that its cone gives it, when the columns are as large as their units."""
        sizes = self.K.implied_sizes(self.abs_A @ units + np.abs(self.b))
        widest = self.K.spread(np.maximum, sizes)
        sizes = np.where(sizes > 0, sizes, np.where(widest > 0, widest, 1.0))
        factors = np.empty(len(sizes))
        for cone, rows in self.K.groups:
            factors[rows] = cone.balancing(sizes[rows])
        return factors

    def turned(self, K: Product) -> ConeProgram:
        """The same program over a cone that differs in being rotated; one of the two has no rotated factor."""
        turn = (K if any(K.rotated) else self.K).turn
        A = turn @ self.A
        A.sort_indices()
        return ConeProgram(self.P, self.c, A, turn @ self.b, K)

    def restricted(self, kept: Array) -> ConeProgram:
        """The program without the other rows."""
        if kept.all():
            return self
        return ConeProgram(self.P, self.c, self.A[kept], self.b[kept], self.K.restricted(kept))


def _magnitudes(matrix: Any) -> Any:
    return type(matrix)((np.abs(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
