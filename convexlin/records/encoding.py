"""How the columns of a data file become the columns of ``X``: indicators for categories, and scaling."""

from __future__ import annotations

import dataclasses
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin.frames import Header, header_of
from convexlin.linalg import Array
from convexlin.prediction import Scorer
from convexlin.records.dialect import Dialect
from convexlin.validation import as_matrix, as_numbers, refuse

_MOST_DENSE_INDICATORS = 300
_PLAIN_NUMBER = re.compile(r"[-+]?(?!0\d|\d{16})(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", re.ASCII)


def tidy(text: str) -> str:
    """Text without the differences that cannot be seen: spaces around it, and how its accents are stored."""
    return unicodedata.normalize("NFC", text.strip())


def is_plain_number(text: str) -> bool:
    """Whether nothing is lost by reading this as a number, as the zeros of ``007`` or a long id's digits would be."""
    return _PLAIN_NUMBER.fullmatch(text) is not None


def level_name(value: Any) -> str:
    """The one spelling of a category.

    >>> [level_name(value) for value in (" red", 2.0, "+2", "2e0", "0.50", "007")]
    ['red', '2', '2', '2', '0.5', '007']
    """
    text = tidy(str(value))
    return repr(float(text) + 0.0).removesuffix(".0") if is_plain_number(text) else text


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Where ``name`` is among ``names``: exactly, or else apart from letter case, spaces and underscores."""

    def loose(text: str) -> str:
        return re.sub(r"[\s_]+", "", tidy(text).removeprefix("# ")).casefold()

    if name in names:
        return [place for place, other in enumerate(names) if other == name]
    return [place for place, other in enumerate(names) if loose(other) == loose(name)]


def factorize(values: Array) -> tuple[list[str], Array]:
    """The distinct levels, in order of appearance, and each value's number among them."""
    cells = values.tolist()
    levels: dict[str, int] = {}
    numbers = {cell: levels.setdefault(level_name(cell), len(levels)) for cell in dict.fromkeys(cells)}
    return list(levels), np.fromiter(map(numbers.__getitem__, cells), np.intp, len(cells))


class Categories(NamedTuple):
    """The levels of a categorical column. With ``baseline``, the first has no indicator."""

    levels: tuple[str, ...]
    baseline: bool

    @property
    def indicated(self) -> tuple[str, ...]:
        """The levels that have an indicator."""
        return self.levels[self.baseline :]

    def numbers_of(self, values: Array) -> Array:
        """Each value's place among the levels, or −1."""
        known = {level: number for number, level in enumerate(self.levels)}
        found, numbers = factorize(values)
        return np.array([known.get(level, -1) for level in found])[numbers]


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoding:
    """``X = (columns, with indicators in place of categories − centre) / scale``.

    ``columns`` are matched by name, unless the file had no header, when ``layout`` names all its columns in
    order, or was in LIBSVM's format, whose indices began at ``first_index``, or the model was fitted
    ``from_array``. For a ``precomputed`` kernel in LIBSVM's format, they are the training rows' serial numbers.
    ``dialect`` is how the file was read. The column ``offset``, and the logarithm of ``exposure``, were added to the
    scores.
    """

    columns: tuple[str, ...]
    categories: Mapping[str, Categories] = field(default_factory=dict)
    centre: Array | None = None
    scale: Array | None = None
    target: str | None = None
    offset: str | None = None
    exposure: str | None = None
    layout: tuple[str, ...] | None = None
    first_index: int | None = None
    from_array: bool = False
    precomputed: bool = False
    dialect: Dialect = field(default_factory=Dialect)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns of ``X``."""
        names: list[str] = []
        for name in self.columns:
            categories = self.categories.get(name)
            names += [f"{name}={level}" for level in categories.indicated] if categories else [name]
        return tuple(names)

    @property
    def by_name(self) -> bool:
        """Whether the columns have names of their own."""
        return self.layout is None and self.first_index is None and not self.from_array

    def assembled(self, columns: Sequence[Array]) -> Any:
        """The unscaled matrix, from the numbers of each numeric column and the level numbers of the others."""
        sparse = sum(len(categories.indicated) for categories in self.categories.values()) > _MOST_DENSE_INDICATORS
        blocks = []
        for name, values in zip(self.columns, columns, strict=True):
            if (categories := self.categories.get(name)) is None:
                blocks.append(scipy.sparse.csr_array(values[:, None]) if sparse else values[None])
            elif sparse:
                blocks.append(scipy.sparse.eye_array(len(categories.levels)).tocsr()[values][:, categories.baseline :])
            else:
                blocks.append(np.arange(int(categories.baseline), len(categories.levels))[:, None] == values)
        return scipy.sparse.hstack(blocks, format="csr") if sparse else np.concatenate(blocks, dtype=np.float64).T

    def scaled(self, X: Any) -> Any:
        """The matrix in the units in which the model was fitted."""
        if self.scale is None:
            return X
        centre = np.zeros(len(self.scale)) if self.centre is None else self.centre
        if not scipy.sparse.issparse(X):
            return (X - centre) / self.scale
        X = scipy.sparse.csr_array(X, dtype=np.float64, copy=True)
        if centre.any():
            X = X - scipy.sparse.csr_array(np.ones((X.shape[0], 1))) @ scipy.sparse.csr_array(centre[None])
        X.data /= self.scale[X.indices]
        return X

    def in_original_units(self, w: Array, b: Any) -> tuple[Array, Any]:
        """The coefficients that give the same scores on unscaled columns."""
        w = w if self.scale is None else (w.T / self.scale).T
        return w, b if self.centre is None else b - self.centre @ w

    def __call__(self, X: Any) -> Any:
        """Encode a data frame, or an array that has ``columns`` in their order."""
        columns = self._named_columns(X) if self.by_name else None
        if columns is None and not self.categories:
            matrix = as_matrix(X, "X", len(self.columns))
            self._require_no_mark(matrix.data if scipy.sparse.issparse(matrix) else matrix)
            return self.scaled(matrix)
        if columns is None:
            cells = np.asarray(X, dtype=object)
            if cells.ndim != 2 or cells.shape[1] != len(self.columns):
                raise refuse("X", f"must have the columns {', '.join(self.columns)}, with categories not yet encoded")
            columns = list(cells.T)
        if not len(columns[0]):
            raise refuse("X", "has no rows")
        return self.scaled(self.assembled(list(map(self._values, self.columns, columns))))

    def _named_columns(self, X: Any) -> list[Array] | None:
        """The model's columns in a data frame, whose names may be of any type. ``None`` if there are no names."""
        header = header_of(X)
        if header == Header():
            return None
        names = header.names or tuple(map(str, range(X.shape[1])))
        if len(set(names)) < len(names):
            raise refuse("X", "has two columns of the same name")
        places = {name: [place] for place, name in enumerate(names)}
        found = {name: places.get(name) or matches(name, names) for name in self.columns}
        if header.numbered and not all(found.values()):
            return None
        for name, candidates in found.items():
            if len(candidates) != 1 or (names[candidates[0]] != name and names[candidates[0]] in found):
                raise refuse("X", f"must have one column named {name!r}, on which the model was fitted")
        import narwhals as nw

        frame = nw.from_native(X, eager_only=True)
        return [frame[:, found[name][0]].to_numpy() for name in self.columns]

    def _require_no_mark(self, numbers: Array) -> None:
        for mark in self.dialect.missing_numbers:
            if (numbers == mark).any():
                raise refuse("X", f"has {level_name(mark)}, which marked a missing cell in the model's training file")

    def _values(self, name: str, cells: Array) -> Array:
        if name not in self.categories:
            values = as_numbers(cells, f"Column {name!r}").astype(np.float64)
            self._require_no_mark(values)
            return values
        numbers = self.categories[name].numbers_of(cells)
        if numbers.min() < 0:
            row = numbers.argmin()
            raise refuse("X", f"has {str(cells[row])!r}, a level of {name!r} that the model was not fitted on,", (row,))
        return numbers


@dataclass(frozen=True, eq=False)
class EncodedScorer(Scorer):
    """A scorer that takes the columns as they were in the data file."""

    encoding: Encoding = field(kw_only=True)

    @classmethod
    def around(cls, scorer: Scorer, encoding: Encoding) -> EncodedScorer:
        """``scorer``, which was fitted on the encoded columns, behind their encoding."""
        return cls(**_fields(scorer), encoding=encoding)

    @property
    def bare(self) -> Scorer:
        """The scorer of columns that are already encoded."""
        return Scorer(**_fields(self))

    def __call__(self, X: Any) -> Array:
        """The scores of rows that are not yet encoded."""
        return self.bare(self.encoding(X))


def _fields(scorer: Scorer) -> dict[str, Any]:
    return {entry.name: getattr(scorer, entry.name) for entry in dataclasses.fields(Scorer)}
