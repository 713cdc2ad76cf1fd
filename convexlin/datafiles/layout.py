"""Where a table begins in its text, and how its cells are parted, judged from the first lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from convexlin.datafiles.table import COMMA_NUMBER, GROUPED_NUMBER, MISSING, file_error
from convexlin.records.dialect import Dialect
from convexlin.records.encoding import Encoding, is_plain_number, matches

Sniffer = Callable[[Sequence[str]], str | None]

_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)  # Excel's first line
_WORD = re.compile(r'(?:"[^"]*"|\S)+')
_MOST_TITLE_LINES = 20
_OPEN_CELL = re.compile(r'(^|[,;|\s])"([^"]|"")*$')
_LONE_COMMA = re.compile(r"(?<!\d),|,(?!\d)")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The table follows the first ``top`` lines. ``names`` is a header that is not written as its first row.

    ``rewritten`` turns a line into plain CSV. ``skips_data`` says that --skip-rows took a row of the table.
    """

    separator: str
    width: int
    top: int
    names: Sequence[str] | None = None
    decimal_comma: bool = False
    rewritten: Callable[[str], str] | None = None
    categorical: tuple[str, ...] = ()
    skips_data: bool = False
    notes: tuple[str, ...] = ()


def recognise(path: str, head: list[str], given: Dialect, like: Encoding | None, sniff: Sniffer) -> Layout:
    """The layout of a file that begins with the lines ``head``. What it leaves open is as in ``like``'s file."""
    usual = Dialect() if like is None else like.dialect
    records = _records(head, given.skip_rows or 0)
    numbers = list(records)
    if declared := _DECLARED_SEPARATOR.fullmatch(records[numbers[0]]):
        del numbers[0]
    if not numbers:
        raise file_error(path, "there are no rows of data")
    lines = [records[number] for number in numbers]
    separator = given.separator or (declared[1] if declared else _separator(path, lines, given, usual, sniff))
    # Under --separator ' ', two spaces may also hold an empty cell.
    aligned = separator == " " and (given.separator is None or _is_aligned(lines))
    rows = _cells(map(_single_spaced, lines) if aligned else lines, separator)
    width = _usual_width(rows)

    before_gap = {place for place, other in enumerate(numbers[1:]) if not head[other - 1].strip()}
    top, names = _beginning(lines, rows, before_gap, width, given, like)
    if names is None:
        width = len(rows[top])
    notes = [f"Row {numbers[top] + 1} is the first of the table; the text above it is left out."] if top else []
    decimal_comma = given.decimal_comma
    if decimal_comma is None:
        expected = bool(usual.decimal_comma) and (separator != "," or usual.separator == ",")
        decimal_comma = expected if separator == "," else _has_decimal_commas(rows[top:], expected)
        notes += ["Commas are read as decimal marks."] if decimal_comma else []
    skipped = _cells([_single_spaced(line) if aligned else line for line in head[: given.skip_rows or 0]], separator)
    return Layout(
        separator=separator,
        width=width,
        top=numbers[top] + (names is not None),
        names=names,
        decimal_comma=decimal_comma,
        rewritten=_single_spaced if aligned else None,
        skips_data=any(len(row) == width and all(row[1:]) for row in skipped),
        notes=tuple(notes),
    )


def _records(head: list[str], start: int) -> dict[int, str]:
    """The rows that are not blank, by their first line. A quoted cell may run over several."""
    records: dict[int, str] = {}
    unclosed = None
    for number, line in enumerate(head[start:], start):
        odd = line.count('"') % 2
        if unclosed is not None:
            records[unclosed] += line
            unclosed = None if odd else unclosed
        elif line.strip():
            records[number] = line
            unclosed = number if odd and _OPEN_CELL.search(line) else None
    if unclosed is not None and len(records) > 1:  # the sample ends inside it
        del records[unclosed]
    return records


def _cells(lines: Iterable[str], separator: str) -> list[list[str]]:
    """Each row on its own, so that a quotation mark in a title cannot swallow the table."""
    return [[cell.strip() for cell in next(csv.reader([line], delimiter=separator))] for line in lines]


def _single_spaced(line: str) -> str:
    return " ".join(_WORD.findall(line) if '"' in line else line.split()) + "\n"


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _is_number(cell: str) -> bool:
    return is_plain_number(cell.replace(",", "."))


def _is_comment(line: str) -> bool:
    return line.startswith("# ") and not line.startswith("# of ")  # "# of rooms" is a name


def _lower_half(lines: list[str]) -> list[str]:
    return [line for line in lines[len(lines) // 2 :] if not _is_comment(line)]


def _is_aligned(lines: list[str]) -> bool:
    """Whether runs of blanks part the rows into equally many cells."""
    counts = {len(_WORD.findall(line)) for line in _lower_half(lines)}
    return len(counts) == 1 and counts != {1}


def _separator(path: str, lines: list[str], given: Dialect, usual: Dialect, sniff: Sniffer) -> str:
    """The sniffer knows commas, semicolons, tabs and bars, but neither spaces nor decimal commas."""
    data = [line for line in lines if not _is_comment(line)] or lines
    lower = _lower_half(data) or data
    commas_expected = usual.decimal_comma if given.decimal_comma is None else given.decimal_comma
    if commas_expected and all(COMMA_NUMBER.fullmatch(line.strip()) for line in data if "," in line):
        found = sniff([line.replace(",", ".") for line in data]) or (";" if "," in "".join(data) else None)
    else:
        found = sniff(data)
    if found is None and usual.separator not in (None, " ") and all(str(usual.separator) in line for line in data):
        return str(usual.separator)
    if found == ",":
        with_commas = [line for line in data[:1] + lower if "," in line]
        for mark in ";\t":
            if with_commas and all(mark in line for line in with_commas):
                if any(map(_LONE_COMMA.search, lower)):
                    raise file_error(path, "the rows have commas and also semicolons or tabs. Give the --separator")
                return mark
    if found is None:
        words = _WORD.findall(lower[-1])
        is_row = usual.separator == " " or any(_is_number(word) or word[0] == '"' for word in words)
        return " " if is_row and len(words) > 1 else ","
    if found == "\t" and _is_aligned(data):
        padded = len({line.count("\t") for line in data if "\t" in line}) > 1 and "\t\t" in "".join(
            map(str.strip, data)
        )
        groups = [cell.split() for cell in lower[-1].split("\t")]
        if padded or any(len(group) > 2 and all(map(_is_number, group)) for group in groups):
            return " "
    return found


def _beginning(
    lines: list[str], rows: list[list[str]], before_gap: set[int], width: int, given: Dialect, like: Encoding | None
) -> tuple[int, list[str] | None]:
    """The table's first line, and its names if they need mending. Nothing that could be data is passed over.

    ``before_gap`` holds the lines that a blank one follows.
    """
    usual_skip = (like.dialect.skip_rows or 0) if like is not None and given.skip_rows is None else 0
    if like is not None and like.by_name and usual_skip:
        for top, row in enumerate(rows[: usual_skip + 1]):
            if len(row) == width and all(matches(name, row) for name in like.columns[:10]):
                return top, None

    def is_header(top: int) -> bool:
        numbers_below = (_is_number(cell) for row in rows[top + 1 :] for cell in row)
        return not any(_is_number(cell) or (cell and cell in MISSING) for cell in rows[top]) and any(numbers_below)

    def is_note(top: int) -> bool:
        row = rows[top]
        padded = width > 1 and bool(row[0]) and not any(row[1:]) and any(any(other[1:]) for other in rows[top:])
        set_off = top in before_gap and top < _MOST_TITLE_LINES and width > 1 and is_header(top + 1)
        return _is_comment(lines[top]) or len(row) != width or padded or set_off or not any(row)

    top = next((top for top in range(len(rows)) if not is_note(top)), 0)
    if not top:
        return 0, None
    above = rows[top - 1]
    if is_header(top) and given.header is not False:
        return top, None
    names = None
    if _is_comment(lines[top - 1]):  # as numpy.savetxt writes a header
        comment = lines[top - 1].removeprefix("# ").strip()
        splits = (re.split(pattern, comment) for pattern in (r"\s*[,;\t]\s*", r"\s+"))
        names = next((split for split in splits if len(split) == width and not all(map(_is_number, split))), None)
    elif len(above) == width - 1 and top - 1 not in before_gap and not any(map(_is_number, above)):
        names = ["", *above] if _are_row_names(rows[top:]) else None  # as R's write.table writes one
    if names is not None and given.header is not False:
        top -= 1
    else:
        names = None
    for line, row in zip(lines[usual_skip:top], rows[usual_skip:top], strict=True):
        is_title = (len(row) == 1 or row == line.split()) and not any(map(_is_number, row))
        if not (is_title or _is_comment(line) or not any(row) or names):
            return 0, None
    return top, names


def _are_row_names(rows: list[list[str]]) -> bool:
    firsts = [row[0] for row in rows]
    fractions = any(_is_number(cell) and not cell.isdecimal() for cell in firsts)
    return len(set(firsts)) == len(firsts) and not fractions and any(row[-1] for row in rows)


def _has_decimal_commas(rows: list[list[str]], expected: bool) -> bool:
    """A cell such as 1,234 or 1.234 proves nothing, since its mark may part thousands."""
    telling = [cell for row in rows for cell in row if not GROUPED_NUMBER.fullmatch(cell)]
    if any("." in cell and is_plain_number(cell) for cell in telling):
        return False
    return expected or any(map(COMMA_NUMBER.fullmatch, telling))
