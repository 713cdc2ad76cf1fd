"""DuckDB, which turns the cells of a private copy into columns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from convexlin.datafiles.table import Column, file_error
from convexlin.linalg import Array
from convexlin.saving.encoding import tidy
from convexlin.validation import LARGEST_VALUE

MOST_COLUMNS = 20_000

Database = duckdb.DuckDBPyConnection


@contextlib.contextmanager
def connected(copy: Path, path: str, advice: str) -> Iterator[Database]:
    """A connection that can reach nothing but the folder of ``copy``."""
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": str(copy.parent / "spill"),
    }
    try:
        with duckdb.connect(config=settings) as database:
            database.execute(f"SET allowed_directories = [{literal(copy.parent)}]")
            database.execute("SET enable_external_access = false; SET enable_progress_bar = false")
            yield database
    except duckdb.Error as error:
        said = str(error).replace(str(copy), path).partition("\n")[0].rstrip(".")
        raise file_error(path, f"{advice} ({said})") from error
    except RuntimeError as error:  # how DuckDB passes on Ctrl-C
        raise (KeyboardInterrupt if "interrupted" in str(error) else error) from None


def literal(text: object) -> str:
    """A string in SQL. A bound parameter would make DuckDB import pandas, which takes longer than most files."""
    return "'" + str(text).replace("'", "''") + "'"


def require_few_columns(path: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise file_error(path, f"{count:,} columns are past the limit of {MOST_COLUMNS:,}; use LIBSVM's format")


def cells_of(source: str, columns: Sequence[str]) -> str:
    """A query for the cells of some columns, row after row, so that one expression can convert them all."""
    return f"SELECT unnest([{', '.join(columns)}]) AS cell FROM {source}"


def text_columns(database: Database, cells: str, width: int, decimal_comma: bool) -> list[Column]:
    """Every cell as a number, and also as text where it is no usable number or is spelt like a code (007)."""
    # Beside a decimal comma, a point may part thousands, so a cell that has one is no number.
    spelt = "translate(cell, ',.', '.!')" if decimal_comma else "cell"
    number = f"CASE WHEN NOT contains(cell, '_') THEN TRY_CAST({spelt} AS DOUBLE) END"  # DuckDB reads 1_2 as 12
    code = "(cell < '09~' AND ltrim(cell) BETWEEN '00' AND '09~')"
    text = f"CASE WHEN abs(number) < 1e15 AND NOT {code} THEN NULL ELSE cell END"
    return _columns(
        database, f"SELECT number, {text} AS text FROM (SELECT cell, {number} AS number FROM ({cells}))", width
    )


def float_columns(database: Database, cells: str, width: int) -> list[Column]:
    """Cells that are stored as floating-point numbers. NaN is a missing one."""
    text = "CASE WHEN abs(cell) >= 1e15 AND NOT isnan(cell) THEN cell::VARCHAR END"
    return _columns(database, f"SELECT cell AS number, {text} AS text FROM ({cells})", width)


def verbatim(database: Database, query: str) -> Array:
    """A query's one column of text, as it is written."""
    (texts,) = database.execute(query).fetchnumpy().values()
    return np.where(np.ma.getmaskarray(texts), "", np.ma.getdata(texts))


def _columns(database: Database, query: str, width: int) -> list[Column]:
    found: Any = database.execute(query).fetchnumpy()
    numbers = np.ma.getdata(found["number"])
    numbers[np.ma.getmaskarray(found["number"])] = np.nan
    spelt = ~np.ma.getmaskarray(found["text"]).reshape(-1, width)
    texts = np.ma.getdata(found.pop("text")).reshape(-1, width)
    words = {j: texts[spelt[:, j], j].tolist() for j in np.flatnonzero(spelt.any(axis=0)).tolist()}
    del texts
    numbers = np.ascontiguousarray(numbers.reshape(-1, width).T)
    no_codes = np.broadcast_to(np.int32(-1), numbers.shape[1])
    return [
        _column(numbers[j], spelt[:, j], words[j]) if j in words else Column("", numbers[j], no_codes)
        for j in range(width)
    ]


def _column(numbers: Array, spelt: Array, cells: list[str]) -> Column:
    words = {"": -1}
    code_of = {cell: words.setdefault(tidy(cell), len(words) - 1) for cell in dict.fromkeys(cells)}
    codes = np.full(len(numbers), -1, dtype=np.int32)
    codes[spelt] = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    numbers[np.abs(numbers) > LARGEST_VALUE] = np.nan
    return Column("", numbers, codes, list(words)[1:])
