"""Rows of separated cells. DuckDB skips no row here: each one that it cannot place is refused."""

from __future__ import annotations

import contextlib
import csv
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

from convexlin.datafiles import database
from convexlin.datafiles.database import Database, literal
from convexlin.datafiles.header import named, starts_with_header
from convexlin.datafiles.layout import Layout
from convexlin.datafiles.table import MISSING, Column, Table, file_error, quoted
from convexlin.linalg import Array
from convexlin.records.dialect import Dialect
from convexlin.records.encoding import Encoding, tidy

_CSV = """header = false, quote = '"', escape = '"', comment = ''"""
_MOST_REJECTS = 10_000
_UNREADABLE = "this cannot be read as a table. Look for a quotation mark that is not closed"
_SKIP_TITLE = "If the file begins with a title or notes, skip them with --skip-rows"


class _Reject(NamedTuple):
    line: int
    fault: str
    text: str


def sniffed_separator(copy: Path, path: str, lines: Sequence[str]) -> str | None:
    """The separator that parts these lines best, or ``None`` if none does."""
    copy.write_text("".join(lines), encoding="utf-8", newline="")
    with database.connected(copy, path, _UNREADABLE) as db:
        # The strict reading sees past a title, and the lenient one past a ragged row.
        for leniency in ("strict_mode = false", "ignore_errors = true"):
            sniffed = f"sniff_csv({literal(copy)}, {_CSV}, all_varchar = true, {leniency})"
            with contextlib.suppress(duckdb.InvalidInputException):  # no separator suits the quotation marks
                separator, width = db.execute(f"SELECT Delimiter, len(Columns) FROM {sniffed}").fetchall()[0]
                if width > 1 and any(separator in line for line in lines[len(lines) // 2 :]):
                    return str(separator)
    return None


def read_delimited(
    copy: Path,
    path: str,
    layout: Layout,
    dialect: Dialect,
    like: Encoding | None,
    keep: Sequence[str],
    locate: Callable[[Sequence[int]], list[int]],
) -> Table:
    """The table in plain CSV that lacks the lines above ``layout.top``. ``locate`` finds its rows in the file."""
    database.require_few_columns(path, layout.width)
    with database.connected(copy, path, _UNREADABLE) as db:
        columns, rejects, written = _split(db, copy, layout)
        _require_every_row(path, rejects, layout, columns)
        filled = np.zeros(len(columns[0].codes), dtype=bool)
        for column in columns:
            filled |= ~column.is_missing
            if filled.all():
                break
        if not filled.any():
            raise file_error(path, "there are no rows of data")

        # A mark that was a level in training, as NA can be in Parquet, is one here too.
        levels = {level for known in like.categories.values() for level in known.levels} if like else set()
        marks = dialect.missing or [mark for mark in MISSING if mark not in levels]
        cleared = [column.without(marks, dialect.missing_numbers) for column in columns]
        names = layout.names
        header = dialect.header
        if header is None and names is None:
            rows = cleared if filled.all() else [column.take(filled) for column in cleared]
            header = starts_with_header(path, rows, None if like is None else like.by_name)
        start = 0
        if header and names is None:
            start = int(filled.argmax()) + 1
            names = [column.cell(start - 1) for column in columns]

        table = Table(
            path=path,
            columns=[column.take(slice(start, None)) for column in cleared],
            dialect=dataclasses.replace(dialect, header=names is not None),
            rows_in_file=lambda rows: locate([row + start for row in rows]),
            empty_rows=np.flatnonzero(~filled[start:]),
            categorical=layout.categorical,
            skips_data=layout.skips_data and names is None,
            notes=layout.notes,
        )
        table = named(table, None if names is None else [tidy(name) for name in names])
        return table.keeping(keep, lambda j: written(j)[start:])


def _split(db: Database, copy: Path, layout: Layout) -> tuple[list[Column], list[_Reject], Callable[[int], Array]]:
    """The columns with any header still in them, the rows that fit none, and a way to a column's own text."""
    width = layout.width
    conversion = database.from_text(layout.decimal_comma)
    if width > database.WIDE:
        stacked = copy.with_name("stacked")
        rejects = _stack(copy, stacked, layout)
        source = _source(stacked, ",", 1)
        columns = database.read_columns(db, source, ["c0"], conversion, width)
        return columns, rejects, lambda j: database.verbatim(db, f"FROM {source}")[j::width]
    source = _source(copy, layout.separator, width)
    columns = database.read_columns(db, source, [f"c{j}" for j in range(width)], conversion)
    rejected = db.execute("SELECT line, error_type, csv_line FROM reject_errors ORDER BY line").fetchall()
    # Reading every column makes DuckDB reject the same rows again.
    return columns, [_Reject(*row) for row in rejected], lambda j: database.verbatim(db, _one_of(source, j, width))


def _one_of(source: str, j: int, width: int) -> str:
    return f"SELECT [{', '.join(f'c{k}' for k in range(width))}][{j + 1}] FROM {source}"


def _source(file: Path, separator: str, width: int) -> str:
    types = ", ".join(f"c{j}: 'VARCHAR'" for j in range(width))
    return (
        f"read_csv({literal(file)}, {_CSV}, auto_detect = false, delim = {literal(separator)}, columns = {{{types}}}, "
        f"store_rejects = true, rejects_limit = {_MOST_REJECTS})"
    )


def _stack(copy: Path, stacked: Path, layout: Layout) -> list[_Reject]:
    """Write a wide table again with one cell to a line."""
    rejects = []
    with copy.open(encoding="utf-8", newline="") as text, stacked.open("w", encoding="utf-8", newline="") as target:
        writer = csv.writer(target, lineterminator="\n")
        for line, row in enumerate(csv.reader(text, delimiter=layout.separator, strict=True), 1):
            if len(row) == layout.width:
                writer.writerows(zip(row))
            else:
                fault = "MISSING COLUMNS" if len(row) < layout.width else "TOO MANY COLUMNS"
                rejects.append(_Reject(line, fault, layout.separator.join(row)))
    return rejects


def _require_every_row(path: str, rejects: list[_Reject], layout: Layout, columns: list[Column]) -> None:
    for count, (line, fault, text) in enumerate(rejects, 1):
        no_data = not text.replace(layout.separator, "").strip() or text.lstrip().startswith("# ")
        if no_data and count < _MOST_REJECTS:
            continue
        row = f"row {line + layout.top} ({quoted(text.strip())})"
        if fault not in ("MISSING COLUMNS", "TOO MANY COLUMNS"):
            complaint = "is too long" if fault.startswith("LINE SIZE") else "has a quotation mark out of place"
            raise file_error(path, f"{row} {complaint}")
        relation = "fewer" if fault == "MISSING COLUMNS" else "more"
        first = quoted(
            layout.separator.join(layout.names or [column.cell(0) for column in columns if len(column.codes)])
        )
        complaint = f"{row} has {relation} cells than the {layout.width} of the first row ({first})"
        if line < 30 and relation == "more":
            complaint += (
                f". {_SKIP_TITLE}; if a cell holds the separator {layout.separator!r}, it needs quotation marks"
            )
        raise file_error(path, complaint)
