"""Users' arguments become arrays here, or an error that names the argument and the place."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array

if TYPE_CHECKING:
    from convexlin.data.rows import Rows

LARGEST_VALUE = 1e100  # squares and their sums must not overflow
SMALLEST_COLUMN = 1e-100  # nor underflow


def refuse(argument: str, complaint: str, place: tuple[Any, ...] = ()) -> InvalidProblemError:
    """An error that reads "<argument> <complaint> at row r, column c"."""
    located = dict(zip(("row", "column"), map(int, place), strict=False))
    where = ", ".join(f"{axis} {index}" for axis, index in located.items())
    message = f"{argument} {complaint} at {where}." if where else f"{argument} {complaint.rstrip(',')}."
    return InvalidProblemError(message, argument=argument, **located)


def printable(value: Any) -> str:
    """Someone's text on one line, with control characters spelt out.

    >>> print(printable("a\\x1b[2Jb"))
    a\\x1b[2Jb
    """
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def is_scalar(value: Any) -> bool:
    """Whether this stands for one value rather than several."""
    return isinstance(value, str) or not isinstance(value, Iterable)


def as_number(
    value: Any, argument: str, *, above: float = -math.inf, at_least: float = -math.inf, below: float = math.inf
) -> float:
    """A finite real number within its bounds."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise refuse(argument, f"must be a finite number, not {value!r}")
    if not float(value) > above:
        raise refuse(argument, f"must be greater than {above:g}, not {value!r}")
    if not float(value) >= at_least:
        raise refuse(argument, f"must be at least {at_least:g}, not {value!r}")
    if not float(value) < below:
        raise refuse(argument, f"must be less than {below:g}, not {value!r}")
    return float(value)


def as_flag(value: Any, argument: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(argument, f"must be True or False, not {value!r}")
    return bool(value)


def require_unmasked(values: Any, argument: str) -> None:
    """Refuse a masked entry, whose hidden value any conversion to an array would take for data."""
    if isinstance(values, list | tuple):
        if any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, values))):
            for row, entry in enumerate(values):
                if np.ma.is_masked(entry):
                    raise refuse(argument, "has a masked value", (row, *np.argwhere(entry.mask)[0]))
    elif isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise refuse(argument, "has a masked value", tuple(np.argwhere(values.mask)[0]))


def column_labels(values: Any) -> Any:
    """The labels of a data frame's columns, and ``None`` for anything else."""
    if hasattr(type(values), "column_names"):  # in PyArrow, ``columns`` are the data
        return values.column_names
    return getattr(values, "columns", None)


def _as_array(values: Any, argument: str) -> Array:
    require_unmasked(values, argument)
    if hasattr(type(values), "columns") and not hasattr(values, "__array__"):
        raise refuse(argument, f"is a {type(values).__name__}, which holds no values yet; collect it into a data frame")
    try:
        return np.asarray(values)
    except ValueError as error:
        lengths = [np.size(row) for row in values]
        ragged = tuple(row for row, length in enumerate(lengths) if length != lengths[0])
        raise refuse(argument, "has rows of different lengths, first", ragged[:1]) from error


def as_numbers(values: Any, argument: str) -> Array:
    """An array of real numbers, of any numeric type. It may share memory with ``values``."""
    array = _as_array(values, argument)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind not in "OUST":
        raise refuse(argument, f"must hold real numbers, not {array.dtype}")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        for place, value in np.ndenumerate(array.astype(object)):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError):
                labels = column_labels(values) if array.ndim == 2 else None
                advice = "" if labels is None else f" (encode its column {labels[place[1]]!r} as numbers)"
                raise refuse(argument, f"has {value!r}, which is not a number{advice},", place) from error
        raise refuse(argument, "must hold real numbers") from error


def require_finite(values: Any, argument: str) -> None:
    """Refuse the first entry that is NaN, infinite or too large to square."""
    entries = values.tocoo(copy=False) if scipy.sparse.issparse(values) else None
    stored = values if entries is None else entries.data
    if not -LARGEST_VALUE <= float(stored.min(initial=0)) <= float(stored.max(initial=0)) <= LARGEST_VALUE:
        place = tuple(np.argwhere(~(np.abs(stored) <= np.float64(LARGEST_VALUE)))[0])
        value = stored[place]
        too_large = f"{value:g}, beyond the limit of {LARGEST_VALUE:g},"
        found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else too_large
        raise refuse(argument, f"has {found}", place if entries is None else (entries.row[place], entries.col[place]))


def as_matrix(values: Any, argument: str, width: int | None = None) -> Any:
    """A non-empty 2-D array or sparse matrix of real numbers, not yet checked for NaN."""
    matrix: Any = values if scipy.sparse.issparse(values) else as_numbers(values, argument)
    if matrix.dtype.kind == "c":
        raise refuse(argument, f"must hold real numbers, not {matrix.dtype}")
    if 0 in matrix.shape:
        raise refuse(argument, f"is empty: its shape is {matrix.shape}")
    if matrix.ndim != 2:
        hint = "; pass one feature as x.reshape(-1, 1), and one row as x.reshape(1, -1)" * (matrix.ndim == 1)
        raise refuse(argument, f"must have two dimensions (rows, columns), but its shape is {matrix.shape}{hint}")
    if width is not None and matrix.shape[1] != width:
        raise refuse(argument, f"has {matrix.shape[1]} columns where {width} are expected")
    if scipy.sparse.issparse(matrix) and max(matrix.nnz, *matrix.shape) >= 2**31:
        raise refuse(argument, "is past the limit of 2³¹ rows, columns or stored entries for sparse data")
    return matrix


def as_rows(values: Any, argument: str, width: int | None = None, chosen: Array | None = None) -> Rows:
    """A checked private copy of a matrix, or of its rows ``chosen``."""
    from convexlin.data.rows import Rows

    rows = Rows.copy_of(matrix := as_matrix(values, argument, width), chosen)
    if not rows.columns.squares.max() <= LARGEST_VALUE**2:
        require_finite((rows if chosen is None else Rows.copy_of(matrix)).matrix, argument)
    return rows


def require_visible_columns(rows: Rows) -> None:
    """Refuse a column so small that its squares would vanish, and the column with them."""
    low, high, _, squares = rows.columns
    faint = np.flatnonzero(squares < SMALLEST_COLUMN**2)
    faint = faint[(low[faint] < 0) | (high[faint] > 0)]
    if len(faint):
        message = f"Column {faint[0]} of X is below the limit of {SMALLEST_COLUMN:g} throughout; rescale it."
        raise InvalidProblemError(message, argument="X", column=int(faint[0]))


def _one_per_row(array: Array, argument: str, n: int) -> Array:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise refuse(argument, f"must have one value per row, but its shape is {array.shape}")
    if len(array) != n:
        raise refuse(argument, f"has {len(array)} values, but X has {n} rows")
    return array


def as_vector(values: Any, argument: str, n: int) -> Array:
    """A private copy of ``n`` finite numbers."""
    vector = _one_per_row(as_numbers(values, argument), argument, n).astype(np.float64)
    require_finite(vector, argument)
    return vector


def as_offset(values: Any, n: int, score_shape: tuple[int, ...]) -> Array:
    """A private copy of one finite number for each score of ``n`` rows."""
    if not score_shape:
        return as_vector(np.full(n, values) if isinstance(values, numbers.Real) else values, "offset", n)
    offset = np.array(as_numbers(values, "offset"), dtype=np.float64, order="C")
    if offset.shape != (n, *score_shape):
        raise refuse("offset", f"must have the shape {(n, *score_shape)}, one per row and class, not {offset.shape}")
    require_finite(offset, "offset")
    return offset


def as_weights(values: Any, n: int) -> Array:
    if values is None:
        return np.ones(n)
    weights = as_vector(values, "sample_weight", n)
    if weights.min() < 0:
        row = np.argmax(weights < 0)
        raise refuse("sample_weight", f"has the negative value {weights[row]:g}", (row,))
    if not weights.any():
        raise refuse("sample_weight", "is zero for every row")
    return weights


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA has no truth value
        return True


def as_labels(values: Any, n: int) -> Array:
    """A private copy of ``n`` sortable labels, none of them missing."""
    labels = _one_per_row(_as_array(values, "y"), "y", n).copy()
    if labels.dtype.kind == "f":
        require_finite(labels, "y")
    elif labels.dtype.kind in "OMm" or (labels.dtype.kind == "U" and not isinstance(values, np.ndarray)):
        # NumPy turns a NaN or a number among strings into a string, so look at what was given.
        given = np.asarray(values, dtype=object).ravel()
        try:
            distinct = set(given)
            if not any(map(_is_missing, distinct)):
                sorted(distinct)
                return labels
        except TypeError as error:
            if not any(map(_is_missing, given)):
                raise refuse("y", f"has labels that cannot be sorted ({error})") from error
        raise refuse("y", "has a missing label", (next(i for i, label in enumerate(given) if _is_missing(label)),))
    return labels


def as_tolerance(tol: Any) -> float:
    if as_number(tol, "tol", above=0) >= 1:
        raise refuse("tol", f"is a relative error and must be below 1, not {tol!r}")
    return float(tol)
