"""The text that LIBSVM's and LIBLINEAR's model files share: lines of named values, a marker, and a body.

Nothing is allocated from a count that the file declares until the body is seen to be that large.
"""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.validation import LARGEST_VALUE, refuse

LARGEST_COUNT = 2**31 - 2
_MARKERS = {"svm_type": "SV", "solver_type": "w"}


class ModelText:
    """A model file, split up. ``kind`` is its first word; ``body`` pairs each later line's number with its text."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise refuse("path", f"must be the path of a model file, not {type(path).__name__}")
        self.name = os.fspath(path)
        try:
            with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
                start = file.read(256)
                self.kind = next(iter(start.split()), "")
                text = start + file.read() if self.kind in _MARKERS else ""
        except (OSError, ValueError) as error:
            raise self.fault(f"cannot be read ({getattr(error, 'strerror', error)})") from error
        if not text:
            raise self.fault("is not LIBSVM's or LIBLINEAR's, whose text starts with svm_type or solver_type")
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        marker = next((at for at, (_, line) in enumerate(lines) if line.strip() == _MARKERS[self.kind]), None)
        if marker is None:
            raise self.fault(f"has no line {_MARKERS[self.kind]!r}, so it is cut short or damaged")
        if not text[-1].isspace():  # both tools end each number with a space, so this one may have lost digits
            raise self.fault("is cut short: it does not end with a line break", lines[-1][0])
        self.body = lines[marker + 1 :]
        self._header: dict[str, tuple[int, list[str]]] = {}
        for number, line in lines[:marker]:
            key, *values = line.split()
            if key in self._header:
                raise self.fault(f"repeats {quoted(key)}", number)
            self._header[key] = number, values

    def fault(self, complaint: str, line: int | None = None) -> InvalidProblemError:
        """An error that reads "The model file <name> <complaint> (line n)"."""
        where = "" if line is None else f" (line {line})"
        return InvalidProblemError(f"The model file {self.name!r} {complaint}{where}.", argument="path")

    def _field(self, key: str, count: int) -> tuple[int, list[str]]:
        if key not in self._header:
            raise self.fault(f"lacks the line {key!r}")
        line, values = self._header[key]
        if len(values) != count:
            raise self.fault(f"has {len(values)} values of {key} where {count} are expected", line)
        return line, values

    def word(self, key: str) -> str:
        """The one word that the header gives for ``key``."""
        _, (word,) = self._field(key, 1)
        return word

    def numbers(self, key: str, count: int = 1) -> Array:
        """The ``count`` numbers that the header gives for ``key``."""
        line, values = self._field(key, count)
        return self.parse(values, line)

    def integers(self, key: str, count: int = 1, *, least: int = 0, most: int = LARGEST_COUNT) -> Array:
        """The ``count`` whole numbers that the header gives for ``key``."""
        values = self.numbers(key, count)
        if len(bad := values[(values % 1 != 0) | (values < least) | (values > most)]):
            raise self.fault(f"has {key} {bad[0]:g}, not a whole number from {least} to {most}", self._header[key][0])
        return values.astype(np.int64)

    def parse(self, words: list[str], line: int) -> Array:
        """Finite numbers."""
        return np.array([self.number(word, line) for word in words])

    def number(self, word: str, line: int) -> float:
        """A finite number."""
        try:
            if abs(value := float(word)) <= LARGEST_VALUE:
                return value
        except ValueError:
            pass
        raise self.fault(f"has {quoted(word)} where a finite number is expected", line)

    def require_body(self, count: int, what: str) -> None:
        """Refuse a body that has not the ``count`` lines that the header declares."""
        if len(self.body) != count:
            raise self.fault(f"declares {count:,} {what} but holds {len(self.body):,}, so it is cut short or damaged")


def quoted(word: str) -> str:
    """A word from the file, short and safe to print."""
    return ascii(word[:40]) + "..." * (len(word) > 40)
