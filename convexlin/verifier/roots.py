"""Roots ``T`` with ``TTᵀ = H⁻¹`` for the projection, where ``H = X̃ᵀCX̃`` over the samples that can move."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
import scipy.sparse

from convexlin.data.hessian import NewtonSystem
from convexlin.data.rows import Rows
from convexlin.data.span import Span
from convexlin.linalg import Array
from convexlin.linalg.curvature import Curvature
from convexlin.model import Model

_RESOLVED = 1e-13  # a pivot that still has three digits, well within the margin of the safe shift
_LARGEST_DESIGN = 1e8  # stored entries


class Root(NamedTuple):
    """``rank`` is given if the columns are dependent. ``whole`` is the root for all samples, if they span more."""

    matrix: Array
    rank: int | None = None
    whole: Array | None = None

    @property
    def spans(self) -> bool:
        return self.whole is None


def plain_root(problem: Model, columns: Array, rows: Rows, mobility: Curvature, persist: bool) -> Root | None:
    """To ``persist`` is to cope with dependent columns."""
    intercept, centre = problem.intercept, problem.centre[columns]
    if problem.score_shape and not (system := NewtonSystem(rows, mobility, intercept)).singular:
        return Root(system.inverse_root())
    if problem.score_shape and not persist:
        return None
    span = Span(rows, mobility.by_row, intercept, centre=centre)
    root = span.basis
    if problem.score_shape:
        system = NewtonSystem(rows, mobility, intercept, span=span)
        if system.least_pivot < _RESOLVED:
            return None
        root = system.inverse_root()
    if span.rank == len(columns) + intercept:
        return Root(root)
    if not persist:
        return None
    if problem.loss.quadratic:  # every sample can move
        return Root(root, span.rank - intercept)
    whole = Span(problem.rows.take_columns(columns), problem.risk.weight, intercept, centre=centre)
    return Root(root, span.rank - intercept, whole.basis if whole.rank > span.rank else None)


def constrained_root(
    problem: Model, columns: Array, rows: Rows, mobility: Curvature, normals: Array, stiffness: Array
) -> Root | None:
    """With ``normalsᵀ diag(stiffness) normals`` added to ``H``.

    A direction that changes no probability can still relax a constraint, so none may be left out: each constraint is
    one more row beside the samples', over all entries of ``z``.
    """
    classes = problem.scores_per_row
    if (rows.stored + rows.n) * classes**2 > _LARGEST_DESIGN:
        return None
    movable = np.repeat(np.append(np.ones(len(columns)), problem.intercept), classes)
    centre = np.repeat(np.append(problem.centre[columns], 0.0), classes)

    def span_of(samples: Rows, curvature: Curvature) -> Span:
        design, weights = _design(samples.with_column(float(problem.intercept)), curvature)
        return Span(design.stacked(normals * movable), np.append(weights, stiffness), False, centre=centre)

    span = span_of(rows, mobility)
    if span.rank == movable.sum() or problem.loss.quadratic:
        return Root(span.basis[:-1])
    shares = problem.risk.weight
    even = Curvature(shares, np.outer(np.sqrt(shares), np.ones(classes)) if classes > 1 else None)
    whole = span_of(problem.rows.take_columns(columns), even)
    return Root(span.basis[:-1], whole=whole.basis[:-1] if whole.rank > span.rank else None)


def _design(rows: Rows, curvature: Curvature) -> tuple[Rows, Array]:
    """Rows and weights whose Gram matrix is the Hessian. Under softmax there is one for each pair of classes."""
    if curvature.coupling is None:
        return rows, curvature.diagonal
    first, second = np.array(list(itertools.combinations(range(curvature.classes), 2))).T
    identity = np.eye(curvature.classes)
    design = scipy.sparse.kron(scipy.sparse.csr_array(rows.matrix), identity[first] - identity[second], "csr")
    design.eliminate_zeros()
    return Rows(design.sorted_indices()), (curvature.coupling[:, first] * curvature.coupling[:, second]).ravel()
