"""Opening a file, and handing it to the library that reads its format."""

from __future__ import annotations

import bz2
import codecs
import contextlib
import csv
import gzip
import io
import itertools
import lzma
import re
import shutil
import tempfile
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from convexlin.datafiles.table import Dialect, SparseTable, Table, file_error
from convexlin.validation import LARGEST_VALUE

LARGEST_INDEX = 10_000_000

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x28\xb5\x2f\xfd")  # ZIP, old Excel, Zstandard
_PARQUET_START = b"PAR1\x15"  # with the first byte of a page, since a CSV's first name may begin with PAR1
_LIBSVM_LINE = re.compile(r"^[ \t]*[-+\w.]+(,\d+)*[ \t]+(qid:\d+[ \t]+)?\d+:[^\s,;:]+([ \t]+\d+:|[ \t]*(#|$))", re.M)


def read(path: str | Path, dialect: Dialect = Dialect()) -> Table | SparseTable:  # noqa: B008
    """The cells of a CSV, TSV, Parquet or LIBSVM file, which may be compressed."""
    path = Path(path)
    if path.suffix.lower() in _WORKBOOKS:
        raise file_error(path, "this is a workbook. Save the sheet as CSV, and give that file")
    # The libraries get a private copy under a plain name, so they never take a path for a pattern or an address.
    with tempfile.TemporaryDirectory(prefix="convexlin-") as folder:
        copy = Path(folder, "data")
        try:
            with _opened(path) as stream:
                start = stream.peek(len(_PARQUET_START))
                if start.startswith(_ARCHIVE_STARTS):
                    raise file_error(path, "this is a workbook or an archive. Save it as CSV, or unpack it")
                if parquet := start.startswith(_PARQUET_START):
                    with copy.open("wb") as target:
                        shutil.copyfileobj(stream, target)
                else:
                    skipped, head = _copy_text(_decoded(stream, path, dialect), copy, dialect.skip_rows)
        except UnicodeError as error:
            advice = "Save it as CSV UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
            raise file_error(path, f"this is not {dialect.encoding.upper()} text. {advice}") from error
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise file_error(path, f"cannot be read: {getattr(error, 'strerror', None) or error}") from error

        if not parquet and not head:
            raise file_error(path, "the file is empty" + " below the skipped rows" * bool(dialect.skip_rows))
        if not parquet and dialect.separator is None and _LIBSVM_LINE.search(head):
            return _read_libsvm(copy, str(path))
        from convexlin.datafiles import columnar

        if parquet:
            return columnar.read_parquet(copy, str(path), dialect)
        return columnar.read_csv(copy, str(path), dialect, skipped, partial(_rows_in_file, path, dialect))


def _opened(path: Path) -> Any:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def _decoded(stream: Any, path: Path, dialect: Dialect) -> IO[str]:
    try:
        utf8 = codecs.lookup(dialect.encoding).name == "utf-8"
        return io.TextIOWrapper(stream, "utf-8-sig" if utf8 else dialect.encoding)
    except LookupError as error:
        raise file_error(path, f"--encoding {dialect.encoding} is not a text encoding") from error


def _copy_text(text: IO[str], copy: Path, skip_rows: int) -> tuple[int, str]:
    """Copy from the first row that counts. Returns the number of rows before it, and the start of the copy."""
    rows = ((number, line) for number, line in enumerate(text) if number >= skip_rows and line.strip())
    skipped, first = next(rows, (0, ""))
    head = first + text.read(10_000) + text.readline()
    with copy.open("w", encoding="utf-8", newline="") as target:
        target.write(head)
        shutil.copyfileobj(text, target, 2**20)
    return skipped, head


def _rows_in_file(path: Path, dialect: Dialect, separator: str, records: Sequence[int]) -> list[int]:
    """Where some records are, counting the blank rows that DuckDB leaves out. Only messages need this."""
    numbers: list[int] = []
    if path.is_file():  # a pipe cannot be read again
        with _opened(path) as stream, contextlib.suppress(csv.Error):  # a huge cell; the count below is near enough
            lines = itertools.islice(_decoded(stream, path, dialect), dialect.skip_rows, None)
            rows = enumerate(csv.reader(lines, delimiter=separator), dialect.skip_rows + 1)
            filled = (number for number, cells in rows if "".join(cells).strip())
            numbers = list(itertools.islice(filled, max(records) + 1))
    return [numbers[record] if record < len(numbers) else dialect.skip_rows + record + 1 for record in records]


def _read_libsvm(copy: Path, path: str) -> SparseTable:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(str(copy), zero_based=True)
    except (ValueError, OverflowError) as error:
        form = "each line must read 'label index:value index:value ...', with one numeric label and rising indices"
        raise file_error(path, f"this is not valid LIBSVM text ({str(error).rstrip('.')[:200]}): {form}") from error
    if X.shape[1] > LARGEST_INDEX + 1:
        raise file_error(path, f"the index {X.shape[1] - 1:,} is past the limit of {LARGEST_INDEX:,}")
    if not len(y):
        raise file_error(path, "there are no rows of data")
    if not (usable := np.abs(y) <= LARGEST_VALUE).all():
        raise file_error(path, f"row {usable.argmin() + 1} has the label {y[usable.argmin()]}")
    if not (usable := np.abs(X.data) <= LARGEST_VALUE).all():
        entry = usable.argmin()
        row = np.searchsorted(X.indptr, entry, side="right")
        raise file_error(path, f"row {row} has the value {X.data[entry]} at index {X.indices[entry]}")
    return SparseTable(path, X, y)
