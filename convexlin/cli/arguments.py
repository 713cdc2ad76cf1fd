"""The options that have a syntax of their own: strengths, bounds, and lists of features."""

import math
from collections.abc import Sequence

import numpy as np

from convexlin.datafiles.table import SparseTable, Table, file_error, listed, quoted
from convexlin.linalg import Array
from convexlin.records.encoding import Encoding
from convexlin.validation import as_number, refuse


def as_strength(text: str, name: str) -> float | list[float] | str:
    """One number, several, or ``"auto"``.

    >>> [as_strength(text, "l1") for text in ("0.5", "1,0.1", "auto")]
    [0.5, [1.0, 0.1], 'auto']
    """
    if text == "auto":
        return text
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError as error:
        raise refuse(f"--{name}", f"must be a number, a list such as 1,0.1,0.01, or auto, not {text!r}") from error
    return [as_number(value, name, at_least=0) for value in values] if len(values) > 1 else values[0]


def as_bounds(table: Table | SparseTable, encoding: Encoding, entries: Sequence[str]) -> tuple[Array, Array]:
    """Each entry is ``NAMES=LOW:HIGH``, in the file's units. Where entries overlap, all of them hold."""
    lower, upper = np.full((2, len(encoding.names)), [[-math.inf], [math.inf]])
    for entry in entries:
        names, _, limits = entry.rpartition("=")
        try:
            low, high = limits.split(":")
            least, most = float(low or "-inf"), float(high or "inf")
        except ValueError as error:
            raise refuse("--bounds", f"takes NAME=LOW:HIGH, such as debt=0: or age=-1:1, not {entry!r}") from error
        chosen = _features(table, encoding, names, "--bounds") if names else np.ones(len(lower), bool)
        lower[chosen], upper[chosen] = np.maximum(lower[chosen], least), np.minimum(upper[chosen], most)
    for place in np.flatnonzero(~(lower <= upper))[:1]:
        raise refuse("--bounds", f"leave no value for {quoted(encoding.names[place])}")
    scale = 1.0 if encoding.scale is None else encoding.scale
    return lower * scale, upper * scale


def penalised_features(table: Table | SparseTable, encoding: Encoding, unpenalised: Sequence[str]) -> Array:
    """1 for each feature that the penalty reaches, and 0 for the others."""
    spared = np.any([_features(table, encoding, names, "--unpenalised") for names in unpenalised], axis=0)
    if spared.all():
        raise refuse("--unpenalised", "leaves no column to penalise")
    return 1.0 * ~spared


def _features(table: Table | SparseTable, encoding: Encoding, names: str, flag: str) -> Array:
    """Which features a comma-separated list means. A categorical column stands for all its indicators."""
    places = {name: [place] for place, name in enumerate(encoding.names)}
    for column, categories in encoding.categories.items():
        places[column] = [places[f"{column}={level}"][0] for level in categories.indicated]
    chosen = np.zeros(len(encoding.names), bool)
    for name in [names] if names in places else names.split(","):
        if name not in places and isinstance(table, Table) and "=" not in name:
            name = table.choose(name, flag).name
        if name not in places:
            known = listed([quoted(one) for one in encoding.names])
            raise file_error(table.path, f"{flag} names {quoted(name)}, which is no feature. The features are {known}")
        chosen[places[name]] = True
    return chosen
