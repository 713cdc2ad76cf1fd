"""Wide classes are all but always separated. Only the span of the rows matters, and a search there is far cheaper."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.linalg

from convexlin import watch
from convexlin.data.rows import Rows
from convexlin.errors import SeparationError
from convexlin.model import Model, Point
from convexlin.solvers.witnesses.separation import refute_existence
from convexlin.verifier.witnesses import raise_if_separating

_WIDE = 200  # columns


def refute_if_wide(problem: Model, descend: Callable[[Model], Point]) -> None:
    """Raise ``SeparationError`` if that applies. ``descend`` says where a solver gets to on a narrow problem."""
    if problem.rows.d <= max(1.5 * problem.rows.n, _WIDE):
        return
    units = problem.column_units[:-1, None]
    basis = scipy.linalg.orth(problem.rows.dense().T / units, rcond=1e-10) / units
    if not basis.size:
        return
    narrow = problem.on_rows(Rows(np.ascontiguousarray(problem.rows.matrix @ basis)))
    point = descend(narrow)
    try:
        refute_existence(narrow, np.nan_to_num(narrow.coefficients(point.w, point.b)))
    except SeparationError as error:
        w, b = error.witness
    else:
        if watch.current().expired:  # even judging a point would mean factoring all the columns
            raise watch.Stopped
        return
    raise_if_separating(problem, np.concatenate([basis @ w, [b]]))
