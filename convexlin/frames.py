"""What a data frame knows beyond its values: the names of its columns and, in pandas, the index of its rows."""

from __future__ import annotations

import bisect
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from convexlin.errors import InvalidProblemError
from convexlin.validation import column_labels, refuse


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
