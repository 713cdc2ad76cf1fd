"""What a data file comes to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from convexlin.linalg import Array
from convexlin.saving.encoding import Encoding


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """``X`` is encoded and scaled. ``kept`` numbers its rows among the file's rows of data, from 0.

    ``notes`` are sentences that tell the user what was done to the file.
    """

    X: Any
    y: Array | None
    encoding: Encoding
    kept: Array
    dropped: int = 0
    weights: Array | None = None
    notes: tuple[str, ...] = ()
