"""What all problems share: validated, immutable data, and the shape of a candidate answer."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import scipy.sparse

from convexlin import frames, validation
from convexlin.kernels import Kernel, Precomputed
from convexlin.linalg import Array
from convexlin.problems.constraints import SideConstraints
from convexlin.problems.labels import numbered
from convexlin.problems.losses import Loss
from convexlin.problems.penalty import Penalty
from convexlin.validation import refuse

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows
    from convexlin.linalg.span import Span

LARGEST_FACTORED = 10_000  # the side of a matrix; the work grows with its cube


@dataclass(frozen=True, eq=False)
class Point:
    """A primal-dual pair in the user's units, over the rows of positive weight.

    Under a kernel, ``w`` holds the coefficients ``β`` of the expansion ``w = Σ βᵢ φ(xᵢ)``.
    ``prices`` are the multipliers of the side constraints.
    """

    w: Array
    b: Any
    alpha: Array
    prices: Array | None = None


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class Problem(ABC):
    """A model together with its data, validated once and immutable.

    A problem keeps one private copy of ``X``. Solvers and the verifier see it as ``rows``: the rows ``kept``
    (those of positive weight), less an ``offset`` that was subtracted without rounding. ``target`` and
    ``weight`` belong to those rows, and their coefficients ``z`` are ``w`` with ``b + offsetᵀw`` appended.
    """

    #: The model's name in messages.
    title: ClassVar[str]

    intercept: bool
    n_samples: int
    n_features: int
    header: frames.Header
    classes: Array | None = None
    kernel: Kernel | None = None
    constraints: SideConstraints | None = None

    rows: Rows
    kept: Array
    offset: Array
    target: Array
    weight: Array
    #: What solvers have computed from the rows and weights alone, common to all variants of this problem.
    shared: dict[str, Any]
    _y: Array
    _weights: Array
    _indexes: dict[str, Any]
    #: The rows of weight 0, if there are any.
    left_out: Rows | None = None
    _with_all_columns: Rows | None = None

    def __init__(self, X: Any, y: Any, sample_weight: Any, intercept: Any) -> None:
        intercept, matrix = validation.as_flag(intercept, "intercept"), validation.as_matrix(X, "X")
        n, d = matrix.shape
        weights = validation.as_weights(sample_weight, n)
        kept = np.arange(n) if sample_weight is None else np.flatnonzero(weights)
        rows = validation.as_rows(matrix, "X", chosen=kept if len(kept) < n else None)
        if len(kept) < n:
            self._set(left_out=validation.as_rows(matrix, "X", chosen=np.flatnonzero(weights == 0)))
        self._set(intercept=intercept, n_samples=n, n_features=d, header=frames.header_of(X), shared={})
        self._set(_indexes=frames.indexes_of(X=X, sample_weight=sample_weight))
        frames.require_same_index(self._indexes | frames.indexes_of(y=y))
        self._set(kept=kept, weight=weights if len(kept) == n else weights[kept], _weights=weights)
        self._read_targets(y)

        if isinstance(self.kernel, Precomputed):
            if n != d:
                raise refuse("X", f"must be a square Gram matrix under Precomputed(), not {n}×{d}")
            self._set(_with_all_columns=rows)
            rows = rows.take_columns(kept)
        movable = intercept if self.kernel is None else self.kernel.radial
        self._set(rows=rows, offset=rows.centre_exactly() if movable else np.zeros(rows.d))
        if self.kernel is None:
            validation.require_visible_columns(rows)

    @abstractmethod
    def _read_targets(self, y: Any) -> None:
        """Validate ``y``, and set ``_y``, ``target`` and, for a classifier, ``classes``."""

    @abstractmethod
    def _read_options(self, **options: Any) -> None:
        """Validate and set the options that ``replace`` may change."""

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The model's own options, such as ``C`` or ``l2``."""

    @property
    @abstractmethod
    def page(self) -> str:
        """The name of the model's module and function in ``primal/`` and ``dual/``."""

    @property
    @abstractmethod
    def terms(self) -> Loss:
        """The loss, as a function of the scores."""

    @property
    @abstractmethod
    def penalty(self) -> Penalty:
        """The penalty on ``w``."""

    def _set(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A problem is immutable. To change {name}, use replace() or build another.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        shown = {**self.options, "kernel": self.kernel, "intercept": None if self.intercept else False}
        options = "".join(f", {name}={value!r}" for name, value in shown.items() if value is not None)
        sides = f" under {len(self.constraints.h)} side constraints" if self.constraints else ""
        return f"{type(self).__name__}({self.n_samples}×{self.n_features}{options}){sides}"

    def _variant(self) -> Self:
        twin = copy.copy(self)
        for name in ("terms", "limits"):
            twin.__dict__.pop(name, None)
        return twin

    def replace(self, *, y: Any = None, **options: Any) -> Self:
        """The same problem with other targets or options (``C``, ``loss``, ``l1``, ``l2``). ``X`` is shared."""
        for name in options.keys() - self.options.keys():
            raise refuse(name, f"is not an option that {type(self).__name__} can replace")
        twin = self._variant()
        twin._read_options(**{**self.options, **options})
        if y is not None:
            frames.require_same_index(self._indexes | frames.indexes_of(y=y))
            twin._read_targets(y)
        return twin

    def constrained(self, constraints: SideConstraints) -> Self:
        """The same problem under further side constraints."""
        self.require_narrow("under side constraints")
        twin = self._variant()
        twin._set(constraints=self.constraints.joined(constraints) if self.constraints else constraints)
        return twin

    def named(self, names: Iterable[str]) -> Self:
        """The same problem with these column names, as if ``X`` had been a data frame."""
        listed = tuple(map(str, names))
        if len(listed) != self.n_features:
            raise refuse("names", f"has {len(listed)} entries, but X has {self.n_features} columns")
        twin = self._variant()
        twin._set(header=frames.Header(listed))
        return twin

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self.header.names

    @property
    def X(self) -> Any:
        """The data as given, in float64."""
        matrix = (self._with_all_columns or self.rows.shifted(-self.offset)).matrix
        if self.left_out is not None:
            stack = scipy.sparse.vstack if self.left_out.sparse else np.vstack
            places = np.argsort(np.argsort(self._weights == 0, kind="stable"))
            matrix = stack([matrix, self.left_out.matrix])[places]
        return matrix.copy() if scipy.sparse.issparse(matrix) else read_only(matrix)

    @property
    def y(self) -> Array:
        """The targets or labels as given."""
        return read_only(self._y)

    @property
    def sample_weight(self) -> Array:
        return read_only(self._weights)

    @property
    def score_shape(self) -> tuple[int, ...]:
        """The shape of one sample's score, and so of ``b``."""
        return ()

    @cached_property
    def limits(self) -> SideConstraints | None:
        """The side constraints on ``z``."""
        return self.constraints.centred(self.offset) if self.constraints else None

    @cached_property
    def column_sizes(self) -> Array:
        """The weighted root mean square of each column of ``rows``, and 1 for the intercept."""
        if self.weight.min() == self.weight.max():
            return np.asarray(np.sqrt(np.append(self.rows.columns.squares / self.rows.n, 1.0)))
        sizes: Array = np.sqrt(self.rows.column_squares(self.weight) / self.weight.sum())
        return sizes

    @property
    def column_units(self) -> Array:
        """``column_sizes`` to divide by: 1 for a column of zeros."""
        return np.where(self.column_sizes > 0, self.column_sizes, 1.0)

    @property
    def moments(self) -> Array:
        """``X̃ᵀ diag(weight) X̃``."""
        if "moments" not in self.shared:
            self.shared["moments"] = self.rows.gram(self.weight)
        return np.asarray(self.shared["moments"])

    @property
    def span(self) -> Span:
        """The span of the weighted columns, which decides the rank."""
        from convexlin.linalg.span import Span

        self.require_narrow()
        if "span" not in self.shared:
            self.shared["span"] = Span(self.rows, self.weight, self.intercept, offset=self.offset, gram=self.moments)
        return cast(Span, self.shared["span"])

    def require_certifiable(self) -> None:  # noqa: B027  (most models have no such limit)
        """Refuse, before any work, a problem whose certificate would be past a limit."""

    def require_narrow(self, case: str = "without a penalty; set l2 > 0") -> None:
        """Refuse a problem whose Hessian must be factored and is too large for that."""
        count = self.rows.d * math.prod(self.score_shape)
        if count > LARGEST_FACTORED:
            raise refuse(
                "X",
                f"gives {count:,} coefficients, past the limit of {LARGEST_FACTORED:,} {case}",
            )

    @cached_property
    def shifted(self) -> Array:
        """The columns that have an offset."""
        return np.flatnonzero(self.offset != 0)

    def _shift(self, w: Array) -> Any:
        return self.offset[self.shifted] @ w[self.shifted]

    def coefficients(self, w: Array, b: Any) -> Array:
        """``z`` for the user's ``w`` and ``b``."""
        z = np.empty((len(w) + 1, *w.shape[1:]))
        z[:-1], z[-1] = w, b + self._shift(w)
        return z

    def point(self, z: Array, alpha: Array, prices: Array | None = None) -> Point:
        """The pair in the user's units, for coefficients ``z``."""
        b = z[-1] - self._shift(z[:-1])
        return Point(z[:-1], b if z.ndim == 2 else float(b), alpha, prices)

    def scatter(self, values: Array) -> Array:
        """One value per row of the input from one per kept row, with zeros between."""
        if len(values) == self.n_samples:
            return values
        full = np.zeros((self.n_samples, *values.shape[1:]))
        full[self.kept] = values
        return full

    def column_name(self, column: int) -> str:
        return self.feature_names[column] if self.feature_names else f"column {column}"

    def _read_classes(self, y: Any, most: float = math.inf) -> Array:
        """Set ``_y`` and ``classes``, and return the class number of each kept row."""
        labels = validation.as_labels(y, self.n_samples)
        classes, numbers = numbered(labels, self.kept, most, type(self).__name__)
        self._set(_y=labels, classes=read_only(classes))
        return numbers


def require_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        raise refuse("problem", f"must be a model such as SoftMarginSVM(X, y), not {type(problem).__name__}")
    return problem
