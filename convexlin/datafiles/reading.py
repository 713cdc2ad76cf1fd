"""Opening a file, and handing it to the library that reads its format."""

from __future__ import annotations

import bz2
import codecs
import contextlib
import csv
import dataclasses
import errno
import gzip
import io
import itertools
import lzma
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from convexlin.datafiles.arff import arff_layout, is_arff
from convexlin.datafiles.layout import Layout, recognise
from convexlin.datafiles.libsvm import is_libsvm, read_libsvm
from convexlin.datafiles.table import SparseTable, Table, file_error
from convexlin.records.dialect import Dialect
from convexlin.records.encoding import Encoding

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x28\xb5\x2f\xfd")  # ZIP, old Excel, Zstandard
_PARQUET_START = b"PAR1\x15"  # with the first byte of a page, since a CSV's first name may begin with PAR1
_SAMPLE = 50_000  # characters
_FEWEST_SAMPLED = 4  # lines


def read(
    path: str | Path,
    dialect: Dialect = Dialect(),  # noqa: B008
    *,
    like: Encoding | None = None,
    keep: Sequence[str] = (),
) -> Table | SparseTable:
    """The cells of a CSV, TSV, ARFF, Parquet or LIBSVM file, which may be compressed.

    New rows for a model are read ``like`` its training file, in whatever ``dialect`` and the file leave open.
    The columns in ``keep`` are also given as they are written, in the table's ``verbatim``.
    """
    path = Path(path)
    if path.suffix.lower() in _WORKBOOKS:
        raise file_error(path, "this is a workbook. Save the sheet as CSV, and give that file")
    if like is not None:
        dialect = dataclasses.replace(
            dialect, encoding=dialect.encoding or like.dialect.encoding, missing=dialect.missing or like.dialect.missing
        )
    try:
        # The libraries get a private copy under a plain name, so they never take a path for a pattern or an address.
        with _opened(path) as stream, tempfile.TemporaryDirectory(prefix="convexlin-") as folder:
            copy = Path(folder, "data")
            start = stream.peek(len(_PARQUET_START))
            if start.startswith(_ARCHIVE_STARTS):
                raise file_error(path, "this is a workbook or an archive. Save it as CSV, or unpack it")
            if not start.startswith(_PARQUET_START):
                return _read_text(_decoded(stream, path, dialect), copy, path, dialect, like, keep)
            from convexlin.datafiles.parquet import read_parquet

            with copy.open("wb") as target:
                shutil.copyfileobj(stream, target)
            return read_parquet(copy, str(path), dialect, keep)
    except UnicodeError as error:
        advice = "Save it as CSV UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        raise file_error(path, f"this is not {(dialect.encoding or 'utf-8').upper()} text. {advice}") from error
    except csv.Error as error:
        raise file_error(path, f"this cannot be read as a table ({error}). Look for a stray quotation mark") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        reason = str(getattr(error, "strerror", None) or error)
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            reason += ". The temporary folder needs room for a copy; TMPDIR chooses another"
        raise file_error(path, f"cannot be read: {reason}") from error


def _read_text(
    text: IO[str], copy: Path, path: Path, dialect: Dialect, like: Encoding | None, keep: Sequence[str]
) -> Table | SparseTable:
    skip = dialect.skip_rows or 0
    head = list(itertools.islice(text, skip + _FEWEST_SAMPLED)) + text.readlines(_SAMPLE)
    if not any(line.strip() for line in head[skip:]):
        raise file_error(path, "the file is empty below the skipped rows" if skip else "the file is empty")
    if dialect.skip_rows is None and like is not None and like.first_index is not None:
        usual = like.dialect.skip_rows or 0
        skip = 0 if any(is_libsvm([line]) for line in head[:usual]) or not is_libsvm(head[usual:]) else usual
    if dialect.separator is None and is_libsvm(head[skip:]):
        if keep:
            raise file_error(path, "--keep chooses among a table's columns, and this is a LIBSVM file")
        _write(copy, head[skip:], text)
        return dataclasses.replace(read_libsvm(copy, str(path), dialect), skips_data=is_libsvm(head[:skip][-1:]))
    from convexlin.datafiles.delimited import read_delimited, sniffed_separator

    if is_arff(head):
        head += text.readlines()
        layout = arff_layout(str(path), head)
        like = None
    else:
        layout = recognise(str(path), head, dialect, like, partial(sniffed_separator, copy, str(path)))
    if layout.rewritten is None:
        _write(copy, head[layout.top :], text)
    else:
        _write(copy, map(layout.rewritten, itertools.chain(head[layout.top :], text)), text)
    dialect = dataclasses.replace(dialect, separator=layout.separator, decimal_comma=layout.decimal_comma)
    return read_delimited(copy, str(path), layout, dialect, like, keep, partial(_rows_in_file, path, dialect, layout))


def _opened(path: Path) -> Any:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


def _decoded(stream: Any, path: Path, dialect: Dialect) -> IO[str]:
    encoding = dialect.encoding or "utf-8"
    try:
        return io.TextIOWrapper(stream, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError as error:
        raise file_error(path, f"--encoding {encoding} is not a text encoding") from error


def _write(copy: Path, lines: Iterable[str], rest: IO[str]) -> None:
    with copy.open("w", encoding="utf-8", newline="") as target:
        target.writelines(lines)
        shutil.copyfileobj(rest, target, 2**20)


def _rows_in_file(path: Path, dialect: Dialect, layout: Layout, records: Sequence[int]) -> list[int]:
    """Where some records are, counting the blank lines that DuckDB leaves out. Only messages need this."""
    numbers: list[int] = []
    if path.is_file():  # a pipe cannot be read again
        with _opened(path) as stream, contextlib.suppress(csv.Error):  # a huge cell; the count below is near enough
            lines = map(layout.rewritten or str, itertools.islice(_decoded(stream, path, dialect), layout.top, None))
            rows = enumerate(csv.reader(lines, delimiter=layout.separator), layout.top + 1)
            placed = (number for number, cells in rows if max(len(cells), 1) >= layout.width)
            numbers = list(itertools.islice(placed, max(records) + 1))
    return [numbers[record] if record < len(numbers) else layout.top + record + 1 for record in records]
