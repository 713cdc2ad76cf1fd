"""A model's rows and weights, validated once, and the coordinates in which they are solved."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse

from convexlin import frames, validation
from convexlin.kernels import Kernel, Precomputed
from convexlin.kernels.gram import Gram, precision_of
from convexlin.linalg import Array, largest, read_only
from convexlin.validation import refuse

if TYPE_CHECKING:
    from convexlin.data.rows import Rows


@dataclass(frozen=True, eq=False)
class Point:
    """A primal-dual pair in the user's units, over the rows of positive weight.

    Under a kernel, ``w`` holds the coefficients ``β`` of the expansion ``w = Σ βᵢ φ(xᵢ)``. ``theta`` is the dual
    variable, for which ``Xᵀθ ∈ ∂R(w)``. ``prices`` are the multipliers of the side constraints. Those of the bounds
    follow from the rest, unless ``bound_prices`` gives them. ``rho`` is the margin, where that is a variable.
    """

    w: Array
    b: Any
    theta: Array
    prices: Array | None = None
    bound_prices: Array | None = None
    rho: float | None = None


class TrainingSet:
    """One private, immutable copy of ``X``, and the weights.

    Solvers and the verifier see it as ``rows``: the rows ``kept`` (those of positive weight), less a ``centre`` that
    was subtracted without rounding. Their coefficients ``z`` are ``w`` with ``b + centreᵀw`` appended.
    """

    intercept: bool
    n_samples: int
    n_features: int
    header: frames.Header
    kernel: Kernel | None
    gram: Gram | None

    rows: Rows
    kept: Array
    weight: Array
    centre: Array
    #: The columns whose centre is not 0.
    centred: Array
    #: The weighted root mean square of each column of ``rows``, and 1 for the intercept.
    column_sizes: Array
    #: The rows of weight 0, if there are any.
    left_out: Rows | None = None
    #: The columns that are constant but for rounding, and the last bits by which they vary. ``rows`` has 0 there.
    flattened: tuple[Array, Any] | None = None
    _weights: Array
    _indexes: dict[str, Any]
    _with_all_columns: Rows | None = None

    def __init__(self, X: Any, sample_weight: Any, intercept: Any, kernel: Kernel | None) -> None:
        self._set(intercept=validation.as_flag(intercept, "intercept"), kernel=kernel)
        matrix = validation.as_matrix(X, "X")
        n, d = matrix.shape
        weights = validation.as_weights(sample_weight, n)
        kept = np.arange(n) if sample_weight is None else np.flatnonzero(weights)
        self._set(n_samples=n, n_features=d, header=frames.header_of(X), kept=kept, _weights=weights)
        self._set(weight=self.of_kept(weights), _indexes=frames.indexes_of(X=X, sample_weight=sample_weight))

        rows = validation.as_rows(matrix, "X", chosen=kept if len(kept) < n else None)
        if len(kept) < n:
            self._set(left_out=validation.as_rows(matrix, "X", chosen=np.flatnonzero(weights == 0)))
        if isinstance(kernel, Precomputed):
            if n != d:
                raise refuse("X", f"must be a square Gram matrix under Precomputed(), not {n}×{d}")
            self._set(_with_all_columns=rows)
            rows = rows.take_columns(kept)
        self._set(rows=rows)
        self._centre_columns()
        self._set(gram=None if kernel is None else Gram(kernel, rows, precision_of(X)))

    def _centre_columns(self) -> None:
        from convexlin.data.columns import constant_but_for_rounding

        rows = self.rows
        movable = self.intercept if self.kernel is None else self.kernel.radial
        centre = rows.centre_exactly() if movable else np.zeros(rows.d)
        self._set(centre=centre, centred=np.flatnonzero(centre != 0))
        if self.kernel is None:
            if len(self.centred) and len(flat := constant_but_for_rounding(rows.columns, centre)):
                self._set(flattened=(flat, rows.matrix[:, flat]))
                rows.clear_columns(flat)
            validation.require_visible_columns(rows)
        if self.weight.min() == self.weight.max():
            squares = np.append(rows.columns.squares / rows.n, 1.0)
        else:
            squares = rows.column_squares(self.weight) / self.weight.sum()
        self._set(column_sizes=np.sqrt(squares))

    def _set(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A problem is immutable. To change {name}, use replace() or build another.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def variant(self, **attributes: Any) -> Self:
        """A copy with some parts exchanged, unchecked."""
        twin = copy.copy(self)
        twin._set(**attributes)
        return twin

    def named(self, names: Iterable[str]) -> Self:
        """The same problem with these column names, as if ``X`` had been a data frame."""
        listed = tuple(map(str, names))
        if len(listed) != self.n_features:
            raise refuse("names", f"has {len(listed)} entries, but X has {self.n_features} columns")
        return self.variant(header=frames.Header(listed))

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.header.names

    def column_name(self, column: int) -> str:
        return self.feature_names[column] if self.feature_names else f"column {column}"

    @property
    def X(self) -> Any:
        """The data as given, in float64."""
        rows = self._with_all_columns or self.rows.shifted(-self.centre)
        matrix = rows.matrix
        if self.flattened is not None:
            columns, bits = self.flattened
            matrix = matrix + bits @ scipy.sparse.eye_array(self.n_features, format="csr")[columns]
        if self.left_out is not None:
            places = np.argsort(np.argsort(self._weights == 0, kind="stable"))
            matrix = type(self.rows)(matrix).stacked(self.left_out.matrix).matrix[places]
        return matrix.copy() if scipy.sparse.issparse(matrix) else read_only(matrix)

    @property
    def sample_weight(self) -> Array:
        return read_only(self._weights)

    @property
    def column_units(self) -> Array:
        """``column_sizes`` to divide by: 1 for a column of zeros."""
        return np.where(self.column_sizes > 0, self.column_sizes, 1.0)

    @property
    def radius(self) -> float:
        """The root mean square length of the rows, in the kernel's space; 1 if they all vanish."""
        squares = self.rows.columns.squares.sum() if self.gram is None else np.abs(self.gram.diagonal).sum()
        return float(squares / self.rows.n) ** 0.5 or 1.0

    def _at_centre(self, w: Array) -> Any:
        return 0.0 if self.gram else self.centre[self.centred] @ w[self.centred]

    def centre_size(self, w: Array) -> float:
        """How much larger than its centred form the user's intercept is, which coarsens every score."""
        if self.gram or not len(self.centred):
            return 0.0
        return largest(np.abs(self.centre[self.centred]) @ np.abs(w[self.centred]))

    def coefficients(self, w: Array, b: Any) -> Array:
        """``z`` for the user's ``w`` and ``b``."""
        z = np.empty((len(w) + 1, *w.shape[1:]))
        z[:-1] = w
        z[-1] = b + self._at_centre(w)
        return z

    def point(self, z: Array, theta: Array, prices: Array | None = None) -> Point:
        """The pair in the user's units, for coefficients ``z``."""
        b = z[-1] - self._at_centre(z[:-1])
        return Point(z[:-1], b if z.ndim == 2 else float(b), theta, prices)

    def scores(self, w: Array, b: Any) -> Array:
        """``Xw + b`` on the rows kept, without the offset."""
        return self.rows.scores(self.coefficients(w, b)) if self.gram is None else self.gram.times(w) + b

    def of_kept(self, values: Array) -> Array:
        """One value per kept row from one per row of the input."""
        return values if len(self.kept) == len(values) else values[self.kept]

    def scatter(self, values: Array) -> Array:
        """One value per row of the input from one per kept row, with zeros between."""
        if len(values) == self.n_samples:
            return values
        full = np.zeros((self.n_samples, *values.shape[1:]))
        full[self.kept] = values
        return full
