"""Printing. Whatever comes from a user's file stays text: it is never markup, and never a control sequence."""

from __future__ import annotations

import json
import math
import os
import sys
from typing import Any

import numpy as np
from rich.console import Console
from rich.text import Text

from convexlin.validation import printable

Fields = dict[str, Any]  # a JSON object, before its arrays become lists

_STYLES = {
    r"^Certified\b|(?<=  )ok(?=  )": "green",
    r"^NOT certified|(?<=  )FAIL(?= )|^(Error|No solution|Not certified):": "bold red",
}


def counted(count: int, noun: str) -> str:
    """A number of things, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def show(*lines: object, stderr: bool = False, style: str = "") -> None:
    """Print lines unwrapped, so that they can be copied and searched."""
    console = Console(stderr=stderr, soft_wrap=True)
    for line in "\n".join(map(str, lines)).split("\n"):
        text = Text(printable(line), style)
        for pattern, colour in _STYLES.items():
            text.highlight_regex(pattern, colour)
        console.print(text)


def show_json(fields: Fields) -> None:
    """Print one strict JSON object, with a line per entry."""
    entries = (f"  {json.dumps(name)}: {json.dumps(_plain(value), default=str)}" for name, value in fields.items())
    print("{", ",\n".join(entries), "}", sep="\n", flush=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind != "f" or np.isfinite(value).all():
            return value.tolist()
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def leave_now(status: int) -> None:
    """Exit without waiting for a solver that is still running."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
