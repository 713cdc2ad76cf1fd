"""What a column holds: numbers, categories or labels. Whatever is doubtful is refused, with its place."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from convexlin.datafiles.table import COMMA_NUMBER, GROUPED_NUMBER, Column, Table, file_error, listed, quoted
from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.records.encoding import Categories, is_plain_number
from convexlin.validation import LARGEST_VALUE

MOST_UNASKED_LEVELS = 1_000

_TRUTH = {"true": 1.0, "True": 1.0, "TRUE": 1.0, "T": 1.0, "false": 0.0, "False": 0.0, "FALSE": 0.0, "F": 0.0}
_MONTH = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d"
_DATE = re.compile(rf"\d[-/.]\w+[-/.]\d|\d:\d\d|{_MONTH}", re.IGNORECASE)
_QUANTITY = re.compile(r"^\W*\d|\d[-.,/]\d|\d{3}|[$€£¥]|^[A-Z]{3} \d")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|mean|average", re.IGNORECASE)


class Cells:
    """The rows of a table that are complete in the columns ``used``.

    A row with no cell at all is passed over. With ``every_row``, that holds only below the last row of data,
    where it can shift no other.
    """

    def __init__(self, table: Table, used: Sequence[Column], drop_missing: bool, *, every_row: bool = False) -> None:
        self.table = table
        incomplete = np.zeros(len(used[0].codes), dtype=bool)
        for column in used:
            if not column.is_number.all():
                incomplete |= column.is_missing
        self.kept = np.flatnonzero(~incomplete)
        empty = table.empty_rows
        self.trailing = empty[empty == np.arange(len(incomplete) - len(empty), len(incomplete))]
        incomplete[self.trailing if every_row else empty] = False
        self.dropped = int(incomplete.sum())
        if self.dropped and not (drop_missing and len(self.kept)):
            raise self._missing(used, incomplete)

    def _missing(self, used: Sequence[Column], incomplete: Array) -> InvalidProblemError:
        gaps = {column.name: rows for column in used if len(rows := np.flatnonzero(column.is_missing & incomplete))}
        shown = sorted({int(row) for rows in gaps.values() for row in rows[:5]})
        in_file = dict(zip(shown, self.table.rows_in_file(shown), strict=True))
        places = [
            f"\n  column {quoted(name)}: row{'s' * (len(rows) > 1)} "
            + ", ".join(str(in_file[row]) for row in rows[:5])
            + f" and {len(rows) - 5:,} more" * (len(rows) > 5)
            for name, rows in gaps.items()
        ]
        shown_places = "".join(places[:12]) + f"\n  and {len(places) - 12:,} more columns" * (len(places) > 12)
        count = sum(map(len, gaps.values()))
        advice = (
            f"--drop-missing leaves out the incomplete rows ({self.dropped:,} of {self.dropped + len(self.kept):,}); "
            "--drop leaves out a column"
            if len(self.kept)
            else "No row is complete; leave out the empty columns with --drop"
        )
        cells = "1 cell is" if count == 1 else f"{count:,} cells are"
        return file_error(
            self.table.path, f"{cells} missing (empty, or a mark such as ? or NA):{shown_places}\n{advice}"
        )

    def of(self, column: Column) -> Column:
        """A column at the complete rows."""
        return column.take(self.kept) if len(self.kept) < len(column.codes) else column

    def refusal(self, column: Column, row: int | np.integer, complaint: str) -> InvalidProblemError:
        """An error about one cell of a column from ``of``."""
        (in_file,) = self.table.rows_in_file([int(self.kept[row])])
        cell = f"column {quoted(column.name)} has {quoted(column.cell(int(row)))} at row {in_file}"
        return file_error(self.table.path, f"{cell}, {complaint}")

    def numbers(self, column: Column, otherwise: str = "") -> Array:
        """A column that must be numeric. True and false are 1 and 0."""
        if column.is_number.all():
            return column.numbers
        if not column.is_number.any() and set(column.levels[0]) <= _TRUTH.keys():
            levels, codes = column.levels
            return np.asarray(np.array([_TRUTH[level] for level in levels])[codes])
        row = int(column.is_text.argmax())
        cell, advice = column.cell(row), otherwise
        if GROUPED_NUMBER.fullmatch(cell):
            advice = ". Save the numbers without thousands separators"
            advice += ", or pass --decimal-comma if this is one" * bool(COMMA_NUMBER.fullmatch(cell))
        elif COMMA_NUMBER.fullmatch(cell):
            advice = ". If that is a decimal comma, pass --decimal-comma"
        elif is_plain_number(cell) and abs(float(cell)) <= LARGEST_VALUE:
            advice = " beside decimal commas. If the file has none, pass --no-decimal-comma"
        elif re.fullmatch(r"[-+]?(inf(inity)?|[\d.]+e\+?\d+)", cell, re.IGNORECASE):
            advice = f" within the limit of {LARGEST_VALUE:g}"
        elif row < 5 and all(other.is_text[self.kept[row]] for other in self.table.columns if other.is_number.any()):
            advice = ". Remove a row of units; skip rows above the header with --skip-rows" + otherwise
        raise self.refusal(column, row, f"which is not a number{advice}")

    def holds_numbers(self, column: Column) -> bool:
        """Whether a column is meant as numbers, though some cells may spoil it."""
        if column.is_number.any():
            return True
        levels = column.levels[0]
        spelt_as_numbers = sum(bool(COMMA_NUMBER.fullmatch(one) or GROUPED_NUMBER.fullmatch(one)) for one in levels)
        return (set(levels) <= _TRUTH.keys() and levels != ["F"]) or 2 * spelt_as_numbers > len(levels)

    def require_plain_categories(self, column: Column, *, labels: bool = False) -> None:
        """Refuse text that would silently make nonsense as categories. ``--categorical`` skips this."""
        levels, codes = column.levels
        insist = "name the column in --categorical if each value is a category of its own"
        if not labels:
            for pattern, kind in ((_DATE, "a date or a time"), (_QUANTITY, "a quantity or a code, but is no number")):
                like = [j for j, level in enumerate(levels) if pattern.search(level)]
                if 2 * len(like) > len(levels):
                    advice = f"Turn the column into plain numbers, leave it out with --drop, or {insist}"
                    raise self.refusal(column, (codes == like[0]).argmax(), f"which looks like {kind}. {advice}")
        too_many = len(levels) > min(MOST_UNASKED_LEVELS, max(len(codes) / 2, 5))
        all_different = len(levels) == len(codes) > 2
        if too_many or (all_different and not labels):
            what = "Choose another --target or --model" if labels else "Leave out an identifier with --drop"
            complaint = f"and {len(levels):,} different values in {len(codes):,} rows. {what}, or {insist}"
            raise self.refusal(column, 0, complaint)
        counts = np.bincount(codes)
        if counts[codes[-1]] == 1 and _SUMMARY.fullmatch(levels[codes[-1]]):
            raise self.refusal(
                column, len(codes) - 1, f"which looks like a summary of the rows. Remove it, or {insist}"
            )
        spellings: dict[str, str] = {}
        for number in np.argsort(-counts, kind="stable"):
            level = levels[number]
            visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", level)))
            if (usual := spellings.setdefault(" ".join(visible.casefold().rstrip(".").split()), level)) != level:
                complaint = f"but {quoted(usual)} elsewhere. Spell them alike, or {insist}"
                raise self.refusal(column, (codes == number).argmax(), complaint)

    def level_numbers(self, column: Column, categories: Categories) -> Array:
        """Each row's place among known levels."""
        levels, codes = column.levels
        numbers: Array = categories.numbers_of(np.array(levels, dtype=object))[codes]
        if numbers.min() < 0:
            known = listed([quoted(level) for level in categories.levels])
            raise self.refusal(column, numbers.argmin(), f"which the model was not fitted on. It knows {known}")
        return numbers


def sorted_levels(column: Column) -> tuple[str, ...]:
    """Numbers by value and then words by the alphabet, whatever their case, as R orders a factor."""
    numbers = [level for level in column.levels[0] if is_plain_number(level)]
    words = [level for level in column.levels[0] if not is_plain_number(level)]
    return (*sorted(numbers, key=float), *sorted(words, key=lambda word: (word.casefold(), word)))


def as_labels(column: Column) -> Array:
    """Whole numbers, other numbers, or text, as the column allows."""
    if (column.codes < 0).all():
        return whole_if_possible(column.numbers)
    levels, codes = column.levels
    return np.asarray(np.array(levels)[codes])


def whole_if_possible(labels: Array) -> Array:
    """Numeric labels as integers, if they all are."""
    return labels.astype(np.int64) if ((labels % 1 == 0) & (np.abs(labels) < 2**53)).all() else labels
