"""A cone program as matrices: minimise ``½xᵀPx + cᵀx`` subject to ``s = b − Ax ∈ K``.

Its dual is to maximise ``−½xᵀPx − bᵀz`` subject to ``Px + c + Aᵀz = 0`` and ``z ∈ K*``.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from convexlin.linalg import Array
from convexlin.programs import cones


class Pair(NamedTuple):
    """A primal and a dual point of a cone program."""

    x: Array
    z: Array


@dataclass(frozen=True)
class Product:
    """The cone ``K``. Its factors come in this order, under CVXPY's names for them."""

    zero: int
    nonneg: int
    soc: list[int]
    psd: list[int]
    exp: int
    p3d: list[float]
    pnd: list[list[float]]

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
        ends = np.cumsum([self.zero, self.nonneg, len(self.soc), len(self.psd), self.exp, len(self.p3d)])
        zero, nonneg, soc, psd, exp, p3d, pnd = np.split(np.arange(len(self.lengths)), ends)
        found: list[tuple[cones.Cone, Array]] = [(cones.Zero(), zero), (cones.Nonnegative(), nonneg)]
        found += [(cones.SecondOrder(), soc[np.equal(self.soc, length)]) for length in set(self.soc)]
        found += [(cones.Semidefinite(order), psd[np.equal(self.psd, order)]) for order in set(self.psd)]
        found += [(cones.Exponential(), exp), (cones.Power(np.array([[a, 1 - a] for a in self.p3d])), p3d)]
        for length in set(map(len, self.pnd)):
            alphas = [alpha for alpha in self.pnd if len(alpha) == length]
            found.append((cones.Power(np.array(alphas)), pnd[self.lengths[pnd] == length + 1]))
        return [(cone, self.starts[k, None] + np.arange(self.lengths[k[0]])) for cone, k in found if len(k)]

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
        ends = np.cumsum([self.zero, self.nonneg, len(self.soc), len(self.psd), self.exp, len(self.p3d)])
        zero, nonneg, soc, psd, exp, p3d, pnd = np.split(kept[self.starts], ends)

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

    def restricted(self, kept: Array) -> ConeProgram:
        """The program without the other rows."""
        if kept.all():
            return self
        return ConeProgram(self.P, self.c, self.A[kept], self.b[kept], self.K.restricted(kept))


def _magnitudes(matrix: Any) -> Any:
    return type(matrix)((np.abs(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)
