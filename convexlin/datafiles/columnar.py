"""CSV and Parquet, read by DuckDB in one pass.

Left to itself, DuckDB skips rows that it takes for a preamble or a comment. Here it only finds the separator,
and every row that it cannot place is refused.
"""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from convexlin.datafiles.header import named, starts_with_header
from convexlin.datafiles.table import Column, Dialect, Table, file_error, quoted
from convexlin.linalg import Array
from convexlin.saving.encoding import tidy
from convexlin.validation import LARGEST_VALUE

MOST_COLUMNS = 20_000

_CSV = """header = false, quote = '"', escape = '"', comment = ''"""
_MOST_REJECTS = 10_000
_OPEN_QUOTE = "Look for a quotation mark that is not closed"
_SKIP_TITLE = "If the file begins with a title or notes, skip them with --skip-rows"


@contextlib.contextmanager
def _database(copy: Path, path: str, advice: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that can reach nothing but the folder of ``copy``."""
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": str(copy.parent / "spill"),
    }
    try:
        with duckdb.connect(config=settings) as database:
            database.execute("SET allowed_directories = ?", [[str(copy.parent)]])
            database.execute("SET enable_external_access = false; SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        said = str(error).replace(str(copy), path).partition("\n")[0].rstrip(".")
        raise file_error(path, f"{advice} ({said})") from error
    except RuntimeError as error:  # how DuckDB passes on Ctrl-C
        raise (KeyboardInterrupt if "interrupted" in str(error) else error) from None


def read_csv(
    copy: Path, path: str, dialect: Dialect, skipped: int, locate: Callable[[str, Sequence[int]], list[int]]
) -> Table:
    """The table in UTF-8 text that lacks the first ``skipped`` rows of the user's file."""
    separator, columns, rejects = _split(copy, path, dialect)
    filled = np.zeros(len(columns[0].codes), dtype=bool)
    for column in columns:
        filled |= ~column.is_missing
    columns = columns if filled.all() else [column.take(filled) for column in columns]
    first = [column.cell(0) for column in columns] if filled.any() else []
    _require_every_row(path, rejects, skipped, first, separator)
    if not first:
        raise file_error(path, "every cell is empty")
    if dialect.separator is None:
        _require_clear_separator(path, separator, columns)

    header = starts_with_header(path, columns, dialect) if dialect.header is None else dialect.header
    columns = [column.take(slice(int(header), None)) for column in columns]
    table = Table(path, columns, header, lambda rows: locate(separator, [row + header for row in rows]))
    return _finished(table, first if header else None, dialect)


def _split(copy: Path, path: str, dialect: Dialect) -> tuple[str, list[Column], list[Any]]:
    """The separator, the columns with any header still in them, and the rows that DuckDB rejected."""
    given = {} if dialect.separator is None else {"separator": dialect.separator}
    with _database(copy, path, f"this cannot be read as a table. {_OPEN_QUOTE}") as db:
        separator, found = db.execute(
            f"SELECT Delimiter, Columns FROM sniff_csv($file, {_CSV}, all_varchar = true, ignore_errors = true, "
            f"sample_size = 2048{', delim = $separator' * bool(given)})",
            {"file": str(copy), **given},
        ).fetchall()[0]
        source = (
            f"read_csv($file, {_CSV}, auto_detect = false, delim = $separator, columns = $columns, "
            f"store_rejects = true, rejects_limit = {_MOST_REJECTS})"
        )
        types = {f"c{j}": "VARCHAR" for j in range(len(found))}
        values = {"file": str(copy), "separator": separator, "columns": types}
        columns = _scan(db, path, source, values, list(types.values()), dialect.decimal_comma)
        rejects = db.execute("SELECT line, error_type, csv_line FROM reject_errors ORDER BY line").fetchall()
    return separator, columns, rejects


def _require_clear_separator(path: str, separator: str, columns: Sequence[Column]) -> None:
    """Refuse a separator that DuckDB chose if it leaves another one inside the cells."""
    first, last = ("".join(column.cell(row) for column in columns) for row in (0, -1))
    if len(columns) == 1 and any(mark in first for mark in ",;\t"):
        raise file_error(path, f"the rows cannot be split into cells. {_OPEN_QUOTE}, or give the --separator")
    if separator == "," and all(";" in row or "\t" in row for row in (first, last)):
        raise file_error(path, "the rows have commas and also semicolons or tabs. Give the --separator")


def read_parquet(copy: Path, path: str, dialect: Dialect) -> Table:
    """The table in a Parquet file."""
    with _database(copy, path, "this Parquet file is truncated or damaged") as db:
        source, values = "read_parquet($file, hive_partitioning = false)", {"file": str(copy)}
        names, types, *_ = zip(*db.execute(f"DESCRIBE FROM {source}", values).fetchall(), strict=True)
        columns = _scan(db, path, source, values, types, dialect.decimal_comma)
    table = Table(path, columns, True, lambda rows: [row + 1 for row in rows])
    return _finished(table, [tidy(name) for name in names], dialect)


def _finished(table: Table, header: list[str] | None, dialect: Dialect) -> Table:
    if not len(table.columns[0].codes):
        raise file_error(table.path, "there are no rows of data below the header")
    table = named(table, header)
    return dataclasses.replace(table, columns=[column.without_missing(dialect) for column in table.columns])


def _scan(
    db: duckdb.DuckDBPyConnection, path: str, source: str, values: Any, types: Sequence[str], decimal_comma: bool
) -> list[Column]:
    """Every cell as a number, and also as text where it is no usable number or is spelt like a code (007)."""
    if len(types) > MOST_COLUMNS:
        raise file_error(path, f"{len(types):,} columns are past the limit of {MOST_COLUMNS:,}; use LIBSVM's format")
    inner, outer = [], []
    for j, kind in enumerate(types):
        text = f"c{j}::VARCHAR"
        # Beside a decimal comma, a point may part thousands, so a cell that has one is no number.
        spelt = f"translate({text}, ',.', '.!')" if decimal_comma else text
        stored_as_number = (
            kind in ("DOUBLE", "FLOAT") or kind.startswith("DECIMAL") or kind.endswith(("INT", "INTEGER"))
        )
        code = "false" if stored_as_number else f"({text} < '09~' AND ltrim({text}) BETWEEN '00' AND '09~')"
        inner.append(f"c{j}, TRY_CAST({f'c{j}' if stored_as_number else spelt} AS DOUBLE) AS n{j}")
        outer.append(f"n{j}, CASE WHEN abs(n{j}) < 1e15 AND NOT {code} THEN NULL ELSE {text} END AS t{j}")
    aliases = ", ".join(f"c{j}" for j in range(len(types)))
    query = f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM {source} AS cells({aliases}))"
    found = db.execute(query, values).fetchnumpy()
    return [_column(found.pop(f"n{j}"), found.pop(f"t{j}")) for j in range(len(types))]


def _column(numbers: Any, texts: Any) -> Column:
    values: Array = np.ma.filled(numbers, np.nan)
    spelt = ~np.ma.getmaskarray(texts)
    if not spelt.any():
        return Column("", values, np.broadcast_to(np.int32(-1), len(values)))
    cells = np.ma.getdata(texts)[spelt].tolist()
    words = {"": -1}
    code_of = {cell: words.setdefault(tidy(cell), len(words) - 1) for cell in dict.fromkeys(cells)}
    codes = np.full(len(values), -1, dtype=np.int32)
    codes[spelt] = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return Column("", np.where(np.abs(values) <= LARGEST_VALUE, values, np.nan), codes, list(words)[1:])


def _require_every_row(path: str, rejects: list[Any], skipped: int, first: list[str], separator: str) -> None:
    for count, (line, kind, text) in enumerate(rejects, 1):
        if not text.replace(separator, "").strip() and count < _MOST_REJECTS:
            continue
        row = f"row {line + skipped} ({quoted(text.strip())})"
        if kind not in ("MISSING COLUMNS", "TOO MANY COLUMNS"):
            fault = "is too long" if kind.startswith("LINE SIZE") else "has a quotation mark out of place"
            raise file_error(path, f"{row} {fault}")
        relation = "fewer" if kind == "MISSING COLUMNS" else "more"
        complaint = (
            f"{row} has {relation} cells than the {len(first)} of the first row ({quoted(separator.join(first))})"
        )
        if line < 30 and relation == "more":
            complaint += f". {_SKIP_TITLE}; if a cell holds the separator {separator!r}, it needs quotation marks"
        raise file_error(path, complaint)
