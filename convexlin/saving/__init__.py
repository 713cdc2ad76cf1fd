"""Loading a saved model: a ZIP archive of one JSON description and NumPy arrays, with no pickle in it."""

from __future__ import annotations

import os
from typing import Any

from convexlin.records.archive import read
from convexlin.saving.contents import rebuild

__all__ = ["load"]


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted result that was written by its ``save`` method, or by ``convexlin solve --save``.

    It has the original's class and predicts as that did, but has no ``problem``. A model saved by the command line
    takes the columns of its data file as they were, and encodes and scales them itself. Loading runs no code.
    """
    return read(path, rebuild)
