"""DuckDB, which turns the cells of a private copy into columns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from convexlin.datafiles.table import Column, file_error
from convexlin.linalg import Array
from convexlin.records.encoding import tidy
from convexlin.validation import LARGEST_VALUE

MOST_COLUMNS = 20_000
WIDE = 1_000  # DuckDB is slow to prepare each column, so more than these are converted as one

Database = duckdb.DuckDBPyConnection


class Conversion(NamedTuple):
    """SQL for a cell's number, and for its text where it is no usable number or is spelt like a code (007)."""

    number: str
    text: str


FROM_FLOATS = Conversion("{cell}", "CASE WHEN abs({cell}) >= 1e15 AND NOT isnan({cell}) THEN {cell}::VARCHAR END")
FROM_INTEGERS = Conversion("{cell}::DOUBLE", "CASE WHEN abs({number}) >= 1e15 THEN {cell}::VARCHAR END")


def from_text(decimal_comma: bool) -> Conversion:
    """Beside a decimal comma, a point may part thousands, so a cell that has one is no number."""
    spelt = "translate({cell}, ',.', '.!')" if decimal_comma else "{cell}"
    code = "({cell} < '09~' AND ltrim({cell}) BETWEEN '00' AND '09~' OR contains({cell}, '_'))"
    return Conversion(
        f"TRY_CAST({spelt} AS DOUBLE)",
        f"CASE WHEN abs({{number}}) < 1e15 AND NOT {code} THEN NULL ELSE {{cell}} END",
    )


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


def read_columns(
    database: Database, source: str, cells: Sequence[str], conversion: Conversion, stacked: int = 1
) -> list[Column]:
    """The columns that the expressions ``cells`` give. Each holds ``stacked`` of them, row after row."""
    if len(cells) > WIDE:
        source = f"(SELECT unnest([{', '.join(cells)}]) AS cell FROM {source})"
        return read_columns(database, source, ["cell"], conversion, len(cells))
    numbers = ", ".join(
        f"{cell} AS s{j}, {conversion.number.format(cell=cell)} AS n{j}" for j, cell in enumerate(cells)
    )
    both = ", ".join(f"n{j}, {conversion.text.format(cell=f's{j}', number=f'n{j}')} AS t{j}" for j in range(len(cells)))
    found: Any = database.execute(f"SELECT {both} FROM (SELECT {numbers} FROM {source})").fetchnumpy()
    return [column for j in range(len(cells)) for column in _unstacked(found.pop(f"n{j}"), found.pop(f"t{j}"), stacked)]


def verbatim(database: Database, query: str) -> Array:
    """A query's one column of text, as it is written."""
    (texts,) = database.execute(query).fetchnumpy().values()
    return np.where(np.ma.getmaskarray(texts), "", np.ma.getdata(texts))


def _unstacked(numbers: Any, texts: Any, width: int) -> Iterator[Column]:
    values = np.ascontiguousarray(np.ma.filled(numbers, np.nan).reshape(-1, width).T)
    spelt = ~np.ma.getmaskarray(texts).reshape(-1, width).T
    cells = np.ma.getdata(texts).reshape(-1, width).T
    no_codes = np.broadcast_to(np.int32(-1), values.shape[1])
    for j, has_words in enumerate(np.any(spelt, axis=1).tolist()):
        yield (
            _column(values[j], spelt[j], cells[j][spelt[j]].tolist()) if has_words else Column("", values[j], no_codes)
        )


def _column(numbers: Array, spelt: Array, cells: list[str]) -> Column:
    words = {"": -1}
    code_of = {cell: words.setdefault(tidy(cell), len(words) - 1) for cell in dict.fromkeys(cells)}
    codes = np.full(len(numbers), -1, dtype=np.int32)
    codes[spelt] = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    underscored = np.array(["_" in word for word in list(words)[1:]] + [False])  # DuckDB reads 1_2 as 12
    numbers[(np.abs(numbers) > LARGEST_VALUE) | underscored[codes]] = np.nan
    return Column("", numbers, codes, list(words)[1:])
