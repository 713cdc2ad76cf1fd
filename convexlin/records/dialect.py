"""How a data file is written. A model keeps that of its training file, to read new files alike."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Dialect:
    """How a file is written. What is ``None`` is recognised, or taken from the model's training file.

    ``missing`` replaces the usual marks of a missing cell. ``first_index`` is 0 or 1, for a LIBSVM file.
    """

    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    decimal_comma: bool | None = None
    encoding: str | None = None
    missing: tuple[str, ...] | None = None
    first_index: int | None = None

    @cached_property
    def missing_numbers(self) -> list[float]:
        """The marks of a missing cell that read as numbers, such as -999."""
        numbers = []
        for mark in self.missing or ():
            with contextlib.suppress(ValueError):
                numbers.append(float(mark.replace(",", ".")))
        return [number for number in numbers if not math.isnan(number)]
