"""Units for variables and multipliers, read from the data, so that an entry that should be 0 has a measure.

A residual is judged against the terms that it is the sum of. That fails for ``x ≥ 0`` at ``x = −1e-12``, whose only
term is the residual. So a variable takes a unit from the sums that have a constant: the value at which it would
matter in them. Sums without a constant pass those units on.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from convexlin.linalg import Array

_SWEEPS = 12


def units_from(
    matrix: Any,
    magnitudes: Array,
    anchors: Array,
    *,
    among_rows: Callable[[Array], Array] = np.asarray,
    among_columns: Callable[[Array], Array] = np.asarray,
) -> Array:
    """A unit for each column of a non-negative matrix; infinite where no anchor reaches.

    ``magnitudes`` are the columns' values, and ``anchors`` the sizes of the rows that have a constant, or else 0.
    Cones tie rows together, or columns. The two functions fill in the zeros that such ties give a size to.
    """
    transposed = matrix.T
    pattern = type(transposed)((np.sign(matrix.data), matrix.indices, matrix.indptr), shape=transposed.shape)
    units = np.zeros(len(magnitudes))
    sizes = anchors
    for sweep in range(_SWEEPS):
        is_sized = sizes > 0
        weights = transposed @ np.where(is_sized, 1 / sizes, 0.0)
        reached = (weights > 0) & (units == 0)
        # The harmonic mean, over the rows, of the value at which the column would equal the row's size.
        units[reached] = (pattern @ is_sized.astype(float))[reached] / weights[reached]
        units = among_columns(units)
        if units.all() or (sweep and not reached.any()):
            break
        passed_on = matrix @ units
        sizes = among_rows(np.where(passed_on > 0, passed_on + matrix @ magnitudes, 0.0))
    return np.where(units > 0, np.maximum(units, magnitudes), np.inf)
