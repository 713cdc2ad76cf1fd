"""What a data frame knows beyond its values: the names of its columns and, in pandas, the index of its rows."""

from __future__ import annotations

import bisect
import functools
import numbers
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.validation import as_numbers, column_labels, refuse


class Header(NamedTuple):
    """A frame's column names as text, so that 2020 in pandas is "2020" in Polars or in a file.

    A frame that was given no names has none, but is ``numbered``: pandas labels its columns 0, 1, 2 and so on.
    """

    names: tuple[str, ...] | None = None
    numbered: bool = False


def header_of(X: Any) -> Header:
    labels = column_labels(X)
    if labels is None:
        return Header()
    labels = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    if all(type(label) is int and label == place for place, label in enumerate(labels)):
        return Header(numbered=True)
    names = tuple(map(str, labels))
    if len(set(names)) < len(set(labels)):  # such as 1 beside "1"
        counts = Counter(names)
        names = tuple(
            name if counts[name] == 1 else f"{name} ({type(label).__name__})"
            for name, label in zip(names, labels, strict=True)
        )
    return Header(names)


def in_fitted_order(X: Any, fitted: Header, width: int) -> Any:
    """The ``width`` columns of a frame on which a model was fitted, so that another order cannot go unnoticed."""
    if fitted == Header() or (given := header_of(X)) in (fitted, Header()):
        return X
    wanted = fitted.names or tuple(map(str, range(width)))
    places = defaultdict(list)
    for place, name in enumerate(given.names or map(str, range(X.shape[1]))):
        places[name].append(place)
    if (fitted.numbered or given.numbered) and places.keys().isdisjoint(wanted):
        return X  # one side has no names, so this is as with an array
    for name, count in Counter(wanted).items():
        if name not in places:
            raise refuse("X", f"lacks the column {name!r}, on which the model was fitted")
        if count > 1:
            raise refuse(
                "X", f"must have exactly the columns of the fit, in their order, as several were named {name!r}"
            )
        if len(places[name]) > 1:
            raise refuse(
                "X", f"has {len(places[name])} columns named {name!r}; keep the one that the model was fitted on"
            )
    return X.iloc[:, [places[name][0] for name in wanted]] if _is_pandas(X) else X.select(list(wanted))


def _is_pandas(values: Any) -> bool:
    return hasattr(type(values), "iloc")


def indexes_of(**arguments: Any) -> dict[str, Any]:
    """The index of each argument that has one."""
    return {name: values.index for name, values in arguments.items() if _is_pandas(values)}


def require_same_index(indexes: dict[str, Any]) -> None:
    """Rows are paired by position, so refuse indexes that would pair them otherwise. Lengths are checked elsewhere."""
    if len(indexes) < 2:
        return
    (first, reference), *others = indexes.items()
    for name, index in others:
        if len(index) == len(reference) and not index.equals(reference):
            row = _first_difference(index, reference)
            raise InvalidProblemError(
                f"{name} and {first} have different indexes: row {row} is {index[row]} in {name} and {reference[row]} "
                f"in {first}. Pass {name}.loc[{first}.index] to pair the rows by label, or {name}.to_numpy() to pair "
                "them by position.",
                argument=name,
                row=row,
            )


def _first_difference(index: Any, other: Any) -> int:
    return bisect.bisect_left(range(len(index)), True, key=lambda row: not index[: row + 1].equals(other[: row + 1]))


class ColumnIndex(NamedTuple):
    """Finds the columns that a user lists, by number or by name. ``per_class`` says that ``w`` is a matrix."""

    width: int
    names: tuple[str, ...] | None = None
    per_class: bool = False

    def place(self, key: Any, argument: str) -> int:
        """A whole number is a position, unless the frame has whole numbers for names."""
        names = self.names or ()
        if isinstance(key, int | numbers.Integral) and not isinstance(key, bool) and not _has_numerals(names):
            if not 0 <= int(key) < self.width:
                raise refuse(argument, f"lists the column {key}, but X has the columns 0 to {self.width - 1}")
            return int(key)
        if names.count(str(key)) != 1:
            found = (
                "several columns of that name" if str(key) in names else "none of that name" if names else "no names"
            )
            raise refuse(argument, f"lists the column {key!r}, but X has {found}")
        return names.index(str(key))

    def shaped(self, values: Array) -> Array:
        """One value for each column, shaped to broadcast against ``w``."""
        return values[:, None] if self.per_class else values

    def spread(self, values: Any, argument: str, absent: float) -> Array:
        """One number for each column, from one for all, a sequence, or a dictionary. ``None`` stands for ``absent``."""
        if isinstance(values, Mapping) or (_is_pandas(values) and values.ndim == 1 and self._is_labelled(values)):
            listed = [absent] * self.width
            for key, value in values.items():
                listed[self.place(key, argument)] = value
            values = listed
        if isinstance(values, list | tuple):
            values = [absent if value is None else value for value in values]
        array = as_numbers(absent if values is None else values, argument).astype(np.float64)
        if array.shape not in ((), (self.width,)):
            raise refuse(argument, f"must have one value for each of {self.width} columns, not the shape {array.shape}")
        if np.isnan(array).any():
            raise refuse(argument, f"has NaN for column {np.isnan(array).argmax()}")
        return self.shaped(np.full(self.width, array))

    def _is_labelled(self, series: Any) -> bool:
        return list(series.index) != list(range(self.width)) or _has_numerals(self.names or ())

    def strengths(self, values: Any, argument: str) -> Array | float:
        """A penalty's strength for each column, or the one that they share."""
        if isinstance(values, float):
            return values
        array = self.spread(values, argument, absent=0.0)
        for column in np.flatnonzero((array < 0) | np.isinf(array))[:1]:
            raise refuse(argument, f"must be finite and at least 0, but is {array.flat[column]:g} for column {column}")
        return float(array.flat[0]) if array.min() == array.max() else array


@functools.lru_cache(1)
def _has_numerals(names: tuple[str, ...]) -> bool:
    return any(name.isdigit() for name in names)
