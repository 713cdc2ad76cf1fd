"""A student's numbers, as code, a form or a spreadsheet holds them."""

from __future__ import annotations

import math
import re
import unicodedata
from typing import Any

import numpy as np

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.teaching.inputs import is_margin_model
from convexlin.validation import as_numbers, refuse, require_finite

_LABEL = re.compile(r"^(w|b|alpha|α)?\*?\s*=|^(np\.)?array")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
_BRACKETS = re.compile(r"[][(){}$\"']")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read(problem: Problem, name: str, value: Any) -> Array:
    """The part ``name`` in its proper shape. Anything else raises an error that is fit to show the student."""
    if value is None or value is ...:
        raise refuse(name, "is blank")
    shape = {"w": (problem.n_features,), "b": (), "alpha": (problem.n_samples,)}[name] + problem.score_shape
    try:
        array = np.array(as_numbers(_evaluated(value, name, shape), name), dtype=np.float64)
    except InvalidProblemError:
        raise
    except Exception as error:  # a student's object may fail to convert in any way at all
        raise refuse(name, f"must hold numbers, but is a {type(value).__name__}") from error
    if array.shape != shape and (len(shape) == 2 or array.squeeze().shape != np.empty(shape).squeeze().shape):
        has_support = name == "alpha" and is_margin_model(problem)
        hint = ": one entry per sample, with 0 off the support" if has_support else ""
        raise refuse(name, f"has the shape {array.shape}, and needs {shape or 'a single number'}{hint}")
    require_finite(array.reshape(shape or 1), name)
    return array.reshape(shape)


def _evaluated(value: Any, name: str, shape: tuple[int, ...]) -> Any:
    """``value`` with numbers in place of its text. A single cell may hold the whole part."""
    cells = np.asarray(value, dtype=object)
    if not any(isinstance(cell, str) for cell in cells.flat):
        return value
    if cells.size > 1:
        numbers = [_number(_plain(cell), name) if isinstance(cell, str) else cell for cell in cells.flat]
        return np.array(numbers, dtype=object).reshape(cells.shape)
    count = math.prod(shape)
    numbers = [_number(entry, name) for entry in _entries(_plain(cells.item()), count)]
    return np.reshape(numbers, shape) if len(numbers) == count else numbers


def _plain(text: str) -> str:
    """Without a label or brackets, and with one spelling of a minus sign and of a fraction."""
    text = _LABEL.sub("", text.strip())
    text = _LATEX_FRACTION.sub(r"\1/\2", text)
    text = " ".join(_BRACKETS.sub(" ", text).split())
    text = re.sub(r"[−–]", "-", text)
    text = re.sub(r"(^|[,;] ?)- ", r"\1-", text)
    return re.sub(r" ?[/⁄] ?", "/", text)


def _entries(text: str, count: int) -> list[str]:
    """A comma between digits is a decimal mark if that gives the right number of entries, and else a separator."""
    with_decimal_commas = re.findall(r"(?:[^,; ]|(?<=\d),(?=\d))+", text)
    return with_decimal_commas if len(with_decimal_commas) == count else re.findall(r"[^,; ]+", text) or [text]


def _number(text: str, name: str) -> float:
    if not text:
        raise refuse(name, "is blank, or has a blank entry")
    if _THOUSANDS.fullmatch(text):
        raise refuse(name, f"has {text!r}, whose comma could mark decimals or thousands; use a point, or nothing")
    numerator, slash, denominator = text.replace(",", ".").partition("/")
    unsigned = text.removeprefix("-")
    try:
        if len(unsigned) == 1:  # such as ½
            return unicodedata.numeric(unsigned) * (1 if unsigned == text else -1)
        return float(numerator) / float(denominator) if slash else float(numerator)
    except (ValueError, ZeroDivisionError) as error:
        raise refuse(name, f"has {text[:40]!r}, which is not a number") from error
