"""Weka's ARFF. SciPy reads the attributes, and the rows are then read as CSV.

SciPy's own reader of rows drops surplus cells, and takes neither strings nor any text but ASCII.
"""

from __future__ import annotations

import io
import re

from convexlin.datafiles.layout import Layout
from convexlin.datafiles.table import file_error

_QUOTED = re.compile(r"""(?<![^,])\s*(['"])((?:\\.|(?!\1).)*)\1[ \t]*""")
_TEXT_TYPE = re.compile(r"""(?<=\s)(string|date(\s+(["'].*["']|y\S+))?)\s*$""", re.IGNORECASE)


def is_arff(head: list[str]) -> bool:
    first = next((line for line in map(str.strip, head) if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation ", "@relation\t"))


def arff_layout(path: str, head: list[str]) -> Layout:
    """The layout of a file whose lines ``head`` reach past ``@data``."""
    from scipy.io import arff

    lines = [line.strip() for line in head]
    top = next((number for number, line in enumerate(lines, 1) if line.lower().startswith("@data")), None)
    if top is None:
        raise file_error(path, "this ARFF file has no @data line")
    if any(line.startswith("{") for line in lines[top:]):
        raise file_error(path, "this is sparse ARFF. Save it as dense ARFF, or in LIBSVM's format")
    try:
        _, attributes = arff.loadarff(io.StringIO("".join(f"{_TEXT_TYPE.sub('real', line)}\n" for line in lines[:top])))
    except (arff.ArffError, ValueError, NotImplementedError, StopIteration) as error:
        raise file_error(path, f"the attributes of this ARFF file cannot be read ({str(error)[:200]})") from error
    names, types = [name.strip("'\"") for name in attributes.names()], attributes.types()
    if not names or "relational" in types:
        raise file_error(path, "this ARFF file must have attributes, and none may be relational")
    nominal = tuple(name for name, kind in zip(names, types, strict=True) if kind == "nominal")
    return Layout(separator=",", width=len(names), top=top, names=names, rewritten=_as_csv, categorical=nominal)


def _as_csv(line: str) -> str:
    if line.lstrip().startswith("%"):
        return "\n"
    return _QUOTED.sub(_requoted, line) if "'" in line or '"' in line else line


def _requoted(cell: re.Match[str]) -> str:
    text = re.sub(r"\\(['\"\\%])", r"\1", cell[2])
    return '"' + text.replace('"', '""') + '"'
