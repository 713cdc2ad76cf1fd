"""A file's cells, before any column is given a meaning."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.records.dialect import Dialect
from convexlin.records.encoding import factorize, level_name, matches

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([,.'’\s]\d{3})+([.,]\d+)?")


def file_error(path: object, complaint: str) -> InvalidProblemError:
    """An error that reads "<path>: <complaint>."."""
    return InvalidProblemError(f"{path}: {complaint}.", argument="file")


def quoted(text: Any) -> str:
    """A cell or a name, short enough for a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Sequence[str], most: int = 12) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


@dataclass(frozen=True, eq=False)
class Column:
    """Each cell is a finite number, text, or missing.

    ``numbers`` is NaN where a cell is no number. ``codes`` points into ``words`` where the cell's spelling
    matters, and is −1 elsewhere: a cell such as ``007`` has both a number and a word. ``place`` counts the
    file's columns from 0.
    """

    name: str
    numbers: Array
    codes: Array
    words: Sequence[str] = ()
    place: int = 0

    def take(self, rows: Array | slice) -> Column:
        """The same column, at some of its rows."""
        return Column(self.name, self.numbers[rows], self.codes[rows], self.words, self.place)

    @cached_property
    def is_number(self) -> Array:
        """Which cells are numbers."""
        return np.asarray(~np.isnan(self.numbers))

    @property
    def is_text(self) -> Array:
        """Which cells hold something other than a number."""
        return np.asarray(~self.is_number & (self.codes >= 0))

    @property
    def is_missing(self) -> Array:
        """Which cells hold nothing."""
        return np.asarray(~self.is_number & (self.codes < 0))

    @property
    def cells(self) -> Array:
        """Every cell as its word, or else as its number."""
        return np.where(self.codes < 0, self.numbers.astype(object), np.array([*self.words, ""], object)[self.codes])

    def cell(self, row: int) -> str:
        """One cell as text; empty if it is missing."""
        if self.codes[row] >= 0:
            return self.words[int(self.codes[row])]
        return "" if np.isnan(self.numbers[row]) else level_name(self.numbers[row])

    @cached_property
    def levels(self) -> tuple[list[str], Array]:
        """The distinct cells, and each row's number among them. No cell may be missing."""
        if self.codes.min() < 0:
            return factorize(self.cells)
        used = np.bincount(self.codes) > 0
        levels, numbers = factorize(np.array(self.words[: len(used)], dtype=object)[used])
        return levels, numbers[used.cumsum() - 1][self.codes]

    def without(self, marks: Collection[str], numbers: Sequence[float]) -> Column:
        """The column with these words and numbers taken as missing cells."""
        marked = [word in marks for word in self.words]
        if not numbers and not any(marked):
            return self
        gone = np.isin(self.numbers, numbers) | np.array([*marked, False])[self.codes]
        return replace(self, numbers=np.where(gone, np.nan, self.numbers), codes=np.where(gone, -1, self.codes))


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Columns of equal length. ``rows_in_file`` gives the numbers that a spreadsheet shows beside some rows.

    ``dialect`` is how the file was read. ``row_names`` holds the columns that R or pandas wrote to label the
    rows, and ``categorical`` those that the file declares to be categories. ``empty_rows`` have nothing but
    separators. ``verbatim`` has some columns as they are written. ``skips_data`` is as in ``Layout``.
    """

    path: str
    columns: Sequence[Column]
    dialect: Dialect
    rows_in_file: Callable[[Sequence[int]], list[int]]
    row_names: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    empty_rows: Array = field(default_factory=lambda: np.empty(0, np.intp))
    verbatim: Mapping[str, Array] = field(default_factory=dict)
    skips_data: bool = False
    notes: tuple[str, ...] = ()

    @property
    def has_header(self) -> bool:
        """Whether the file names its columns."""
        return bool(self.dialect.header)

    def keeping(self, entries: Sequence[str], written: Callable[[int], Array]) -> Table:
        """The table with some columns in ``verbatim``. ``written`` gives the text at a place in the file."""
        names = self.choose_all(entries, "--keep")
        return replace(self, verbatim={name: written(self._by_name[name].place) for name in names})

    @cached_property
    def names(self) -> list[str]:
        """The columns' names; ``column1``, ``column2``, ... in a file without a header."""
        return [column.name for column in self.columns]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def find(self, name: str) -> Column | None:
        """The column of this name, apart from letter case, spaces and underscores."""
        if name in self._by_name:
            return self._by_name[name]
        found = matches(name, self.names)
        if len(found) > 1:
            raise file_error(
                self.path, f"{quoted(name)} could mean {' or '.join(quoted(self.names[j]) for j in found)}"
            )
        return self.columns[found[0]] if found else None

    def choose(self, wanted: str, option: str) -> Column:
        """The column that the user means by a name, or by a position counted from 1 (from −1 backwards)."""
        if (column := self.find(wanted)) is not None:
            return column
        count, wanted = len(self.columns), wanted.strip()
        if wanted.removeprefix("-").isdecimal() and len(wanted) < 10:
            if not 0 < abs(position := int(wanted)) <= count:
                raise file_error(self.path, f"{option} {wanted} is no position: the columns are numbered 1 to {count}")
            return self.columns[position - (position > 0)]
        raise file_error(self.path, f"{option} names {quoted(wanted)}, which is not a column. {self.overview}")

    def choose_all(self, entries: Sequence[str], option: str) -> list[str]:
        """The names of the columns in some comma-separated lists."""
        entries = [entries] if isinstance(entries, str) else entries
        parts = (part for entry in entries for part in ([entry] if self.find(entry) else entry.split(",")))
        return list(dict.fromkeys(self.choose(part, option).name for part in parts))

    @property
    def overview(self) -> str:
        """A sentence that says which columns there are."""
        if not self.has_header:
            return f"No header was found, so the columns are numbered 1 to {len(self.columns)} (or pass --header)"
        return (
            f"The columns are {listed([quoted(name) for name in self.names], 25)} "
            "(if that row is not the header, skip it with --skip-rows)"
        )


@dataclass(frozen=True, eq=False)
class SparseTable:
    """A LIBSVM file. Column ``j`` of ``X`` is the feature of index ``j``, so column 0 is usually empty."""

    path: str
    X: Any
    y: Array
    dialect: Dialect = field(default_factory=Dialect)
    skips_data: bool = False

    @property
    def first_index(self) -> int | None:
        """Where the indices begin, if the user has said so or the file shows it."""
        if not (self.X.indices == 0).any():
            return self.dialect.first_index
        if self.dialect.first_index == 1:
            raise file_error(self.path, "the file has the index 0, which --first-index 1 rules out")
        return 0

    @property
    def serial_numbers(self) -> Array | None:
        """What a precomputed kernel has at index 0: the index at which each training row meets itself."""
        serials = self.X[:, [0]].toarray()[:, 0]
        is_index = np.isin(serials, np.arange(1, self.X.shape[1]))
        return serials.astype(np.intp) if is_index.all() and len(np.unique(serials)) == len(serials) else None
