"""LIBSVM text, read by scikit-learn."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from convexlin.datafiles.table import SparseTable, file_error
from convexlin.records.dialect import Dialect
from convexlin.validation import LARGEST_VALUE

LARGEST_INDEX = 10_000_000

_ROW = re.compile(r"[-+\w.]+(,\d+)*(\s+qid:\d+)?(\s+(0|[1-9]\d*):[^\s,;:]+)+")


def is_libsvm(head: list[str]) -> bool:
    """Whether the first line that has more than a label is, all of it, ``label index:value ...``."""
    rows = (line.partition("#")[0].strip() for line in head)
    return bool(_ROW.fullmatch(next((row for row in rows if not re.fullmatch(r"[-+\d.eE]*(\s+qid:\d+)?", row)), "")))


def read_libsvm(copy: Path, path: str, dialect: Dialect) -> SparseTable:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(str(copy), zero_based=True)
    except (ValueError, OverflowError) as error:
        form = "each line must read 'label index:value index:value ...', with one numeric label and rising indices"
        raise file_error(path, f"this is not valid LIBSVM text ({str(error).rstrip('.')[:200]}): {form}") from error
    if X.shape[1] > LARGEST_INDEX + 1:
        raise file_error(path, f"the index {X.shape[1] - 1:,} is past the limit of {LARGEST_INDEX:,}")
    if not (usable := np.abs(y) <= LARGEST_VALUE).all():
        raise file_error(path, f"row {usable.argmin() + 1} has the label {y[usable.argmin()]}")
    if not (usable := np.abs(X.data) <= LARGEST_VALUE).all():
        entry = usable.argmin()
        row = np.searchsorted(X.indptr, entry, side="right")
        raise file_error(path, f"row {row} has the value {X.data[entry]} at index {X.indices[entry]}")
    return SparseTable(path, X, y, dialect)
