"""How far an SVM's ``w`` lies from ``Σ θᵢφ(xᵢ)``, where the plain difference would be mostly rounding."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.linalg

from convexlin.linalg import Array, inner, norm
from convexlin.verifier.pair import NOISE

if TYPE_CHECKING:
    from convexlin.problems.gram import Gram
    from convexlin.verifier.margins import MarginPair

_LARGEST_ABSORPTION = 2e7  # entries of the support vectors' matrix


class Mismatch(NamedTuple):
    """For ``r = w − Σ θᵢφ(xᵢ)``: its length, ``wᵀr``, and the length's rounding."""

    length: float = 0.0
    along_w: float = 0.0
    noise: float = 0.0


def kernel_mismatch(gram: Gram, difference: Array, products: Array) -> Mismatch:
    """For ``r = Σ differenceᵢ·φ(xᵢ)``. ``products`` holds each ``wᵀφ(xᵢ)``."""
    differing = np.flatnonzero(difference)
    if not len(differing):
        return Mismatch()
    square = inner(difference[differing], gram.times(difference, at=differing))
    noise = 2 * NOISE * inner(np.abs(difference), gram.term_sizes(difference))
    return Mismatch(abs(square) ** 0.5, inner(difference, products), noise**0.5)


def beyond_rounding(pair: MarginPair) -> Mismatch:
    """Where ``Σ θᵢxᵢ`` cancels badly, rounding the multipliers is enough to move it far from ``w``.

    The sum is taken exactly, and multipliers strictly inside their bounds may each change by the tolerance,
    which stands for the digits that a float cannot hold. What is left is a real mismatch. With an intercept,
    ``Σθ`` is one more entry, so that those changes cannot break it.
    """
    problem, loss, alpha = pair.problem, pair.problem.terms, pair.clipped
    used = slice(0, problem.rows.d + problem.intercept)
    units = np.append(np.ones(problem.rows.d), problem.radius)[used]
    high, low = problem.rows.exact_pull(loss.theta(alpha))
    gradient = ((np.append(pair.w, 0.0) + pair.force - high) - low)[used] * units

    free = np.flatnonzero((alpha > 0) & (alpha < loss.upper))
    if len(free) * problem.rows.d > _LARGEST_ABSORPTION or norm(gradient) <= pair.tol * pair.w_scale / 10:
        free = free[:0]
    digits, room = min(pair.tol, 1e-8), np.minimum(alpha[free], loss.upper[free] - alpha[free])
    normals, allowance = problem.rows.take(free).with_ones(), np.minimum(digits * alpha[free].max(initial=0), room)
    if problem.limits is not None:
        normals, allowance = np.vstack([normals, problem.limits.G]), np.append(allowance, digits * np.abs(pair.prices))

    moves = (normals[:, used] * units).T * allowance
    shares = _shares(moves, gradient)
    left = gradient - moves @ shares
    noise = 8 * NOISE * (norm(np.abs(moves) @ np.abs(shares)) + norm(pair.force_sizes[:-1]) + pair.w_norm)
    return Mismatch(norm(left), inner(pair.w, left[: problem.rows.d]), noise)


def _shares(moves: Array, wanted: Array) -> Array:
    """How much of each column of ``moves``, from −1 to 1, brings their sum near ``wanted`` in every entry."""
    if not moves.size:
        return np.zeros(moves.shape[1])
    lengths = np.linalg.norm(moves, axis=1)
    lengths[lengths == 0] = 1
    return np.asarray(scipy.linalg.lstsq(moves / lengths[:, None], wanted / lengths, cond=1e-13)[0].clip(-1, 1))
