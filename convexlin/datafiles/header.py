"""Whether the first row names the columns, and what the columns are then called."""

from __future__ import annotations

import dataclasses
import math
import re
from collections import Counter
from collections.abc import Sequence

from convexlin.datafiles.table import Column, Table, file_error, quoted

_ROW_NAMES = re.compile(r"row\.?names|Unnamed: 0|__index_level_\d+__")  # what R and pandas call them


def starts_with_header(path: str, columns: Sequence[Column], expected: bool | None) -> bool:
    """A header holds names and no numbers; a row of data looks like the rows below.

    Anything else is as ``expected`` from a model's training file, or is refused. A model that finds its columns
    by name expects a header in any case.
    """
    if expected:
        return True
    numbers = [column.cell(0) for column in columns if not math.isnan(column.numbers[0])]
    texts = [column for column in columns if math.isnan(column.numbers[0]) and column.codes[0] >= 0]
    if not numbers:
        if any(column.is_number.any() for column in texts):
            return True
        recurring = sum(bool((column.codes[1:] == column.codes[0]).any()) for column in texts)
        return expected is None and 2 * recurring <= len(texts)
    counting = len(numbers) > 2 and numbers == [str(place) for place in range(len(numbers))]  # as pandas names them
    if expected is not None:
        return counting and any((column.numbers % 1 > 0).any() for column in columns)
    odd = [column.cell(0) for column in texts if _is_out_of_place(column)]
    if counting == bool(odd):
        return counting
    doubt = (
        "counts 0, 1, 2, ... like the names that pandas gives"
        if counting
        else f"has numbers such as {numbers[0]}, but also {quoted(odd[0])}, which is unlike the cells below it"
    )
    raise file_error(path, f"the first row {doubt}. Say what it is with --header or --no-header")


def _is_out_of_place(column: Column) -> bool:
    """Whether the text in the first row stands above numbers, or above a few categories that it is not among."""
    below = column.take(slice(1, None))
    if below.is_number.any():
        return bool(below.is_number.sum() > below.is_text.sum())
    few_levels = 0 < 2 * (len(column.words) - 1) <= len(below.codes)
    return few_levels and not (below.codes == column.codes[0]).any()


def named(table: Table, header: list[str] | None) -> Table:
    """The table with its columns named, less those that have neither a name nor a value."""
    if len(table.columns[0].codes) == len(table.empty_rows):
        raise file_error(table.path, "there are no rows of data below the header")
    columns: list[Column] = []
    row_names = list(table.row_names)
    for place, column in enumerate(table.columns):
        name = header[place] if header else ""
        if not name and column.is_missing.all():
            continue
        if header and not name and columns:
            raise file_error(
                table.path,
                f"column {place + 1} has no name in the first row, which begins {quoted(columns[0].name)}. "
                "Name it or, if that row is a title, skip it with --skip-rows",
            )
        columns.append(Column(name or f"column{len(columns) + 1}", column.numbers, column.codes, column.words, place))
        if header and name not in row_names and (not name or _ROW_NAMES.fullmatch(name)):
            row_names.append(columns[-1].name)
    if not columns:
        raise file_error(table.path, "every cell is missing")
    name, count = Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        advice = "Rename them or, if that row is not the header, skip it with --skip-rows"
        raise file_error(table.path, f"{count} columns are named {quoted(name)} in the first row. {advice}")
    return dataclasses.replace(table, columns=columns, row_names=tuple(row_names))
