"""A derivation, and its forms: plain text, Markdown and LaTeX."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from convexlin.teaching.derivation.notation import latex_text, markdown_text, to_latex, to_plain

_WIDTH = 72  # of a formula, in characters
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,amsmath,amssymb}
\usepackage[margin=2.2cm]{geometry}
\newcommand{\letter}[2]{\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi}
\setlength{\parindent}{0pt}
\begin{document}
\raggedright"""


def _width(formula: str) -> int:
    return len(re.sub(r"\{\d+\}/\{(\d+)\}", r" \1", formula))


def _terms(formula: str, depth: int = 0) -> Iterator[str]:
    """The parts between which a line may break. A bracket is opened only if it is too wide to keep whole."""
    cuts = [
        match.start()
        for match in re.finditer(r" [+−] (?![^{]*\})|(?<=,) ", formula)
        if formula.count("(", 0, match.start()) - formula.count(")", 0, match.start()) <= depth
    ]
    for start, stop in pairwise([0, *cuts, len(formula)]):
        term = formula[start:stop]
        yield from _terms(term, depth + 1) if _width(term) > _WIDTH and depth < 2 else [term]


class Line(NamedTuple):
    """A displayed formula, with words to its left and right."""

    label: str
    formula: str
    note: str = ""

    def wrapped(self) -> list[Line]:
        """The same in pieces that fit a page, broken before a sign or after a comma."""
        pieces = [""]
        for term in _terms(self.formula):
            if pieces[-1] and _width(pieces[-1] + term) > _WIDTH:
                pieces.append("")
            pieces[-1] += term
        last = len(pieces) - 1
        return [Line(self.label * (k == 0), piece, self.note * (k == last)) for k, piece in enumerate(pieces)]

    def plain(self) -> list[str]:
        return [to_plain(part) for part in self]

    def typeset(self) -> list[str]:
        """The label, the formula and the note as LaTeX maths."""

        def words(text: str) -> str:
            parts = enumerate(text.split("$"))
            return "".join(to_latex(part) if k % 2 else rf"\text{{{part}}}" for k, part in parts if part)

        return [
            words(self.label),
            r"\qquad{}" * self.formula.startswith(" ") + to_latex(self.formula),
            words(self.note),
        ]


class WrittenLine(NamedTuple):
    """A line that is already written both ways, as it must be to hold a user's names.

    Its note, and each piece of its formula, is a pair of plain text and LaTeX.
    """

    label: str
    pieces: tuple[tuple[str, str], ...]
    note: tuple[str, str] = ("", "")

    def wrapped(self) -> list[WrittenLine]:
        rows: list[list[tuple[str, str]]] = [[]]
        for piece in self.pieces:
            if rows[-1] and sum(len(text) for text, _ in [*rows[-1], piece]) > _WIDTH:
                rows.append([])
            rows[-1].append(piece)
        lines = [WrittenLine("" if k else self.label, tuple(row)) for k, row in enumerate(rows)]
        return [*lines[:-1], lines[-1]._replace(note=self.note)]

    def plain(self) -> list[str]:
        return [self.label, "".join(text for text, _ in self.pieces), self.note[0]]

    def typeset(self) -> list[str]:
        formula = "".join(latex for _, latex in self.pieces)
        indent = r"\qquad{}" if formula.startswith(" ") else ""
        return [self.label and rf"\text{{{self.label}}}", indent + formula, self.note[1]]


def program(goal: str, objective: str, constraints: Iterable[Line | None]) -> list[Line]:
    """An objective above those of its constraints that apply."""
    lines = enumerate(filter(None, constraints))
    return [Line(goal, objective), *(line._replace(label=line.label or "subject to" * (k == 0)) for k, line in lines)]


@dataclass(frozen=True, repr=False)
class Section:
    """One step of a derivation: ``prose``, and then ``formulas``.

    ``names`` pairs symbols with the user's column names and labels, which never enter a formula.
    """

    title: str
    text: str
    lines: tuple[Line | WrittenLine, ...] = ()
    names: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, title: str, text: str, *lines: Line | None) -> Section:
        """A section of the lines that apply: those that are not ``None``."""
        return cls(title, text, tuple(filter(None, lines)))

    @property
    def prose(self) -> str:
        """The words, as plain text."""
        return self._prose(to_plain, "“{}”".format)

    @property
    def formulas(self) -> tuple[str, ...]:
        """One line of LaTeX maths each, without delimiters."""
        return tuple(r" \quad ".join(filter(None, line.typeset())) for line in self._wrapped)

    @property
    def _wrapped(self) -> list[Line | WrittenLine]:
        return [piece for line in self.lines for piece in line.wrapped()]

    def _prose(self, maths: Callable[[str], str], quote: Callable[[str], str]) -> str:
        def convert(text: str) -> str:
            return re.sub(r"\$(.*?)\$", lambda match: maths(match[1]), text)

        legend = "; ".join(f"{convert(symbol)} stands for {quote(name)}" for symbol, name in self.names)
        return convert(self.text) + f" Here {legend}." * bool(legend)

    def _typeset(self, quote: Callable[[str], str], display: str) -> str:
        rows = " \\\\\n".join("& {} && {} && {}".format(*line.typeset()) for line in self._wrapped)
        return self._prose(lambda formula: f"${to_latex(formula)}$", quote) + (display % rows if rows else "")

    def __repr__(self) -> str:
        rows = [line.plain() for line in self._wrapped]
        left = max((len(label) for label, _, _ in rows), default=0)
        middle = max((len(formula) for _, formula, note in rows if note), default=0)
        table = [f"    {label:<{left}}  {formula:<{middle}}    {note}".rstrip() for label, formula, note in rows]
        return "\n".join([self.title, "-" * len(self.title), textwrap.fill(self.prose, 100), "", *table]).rstrip()


@dataclass(frozen=True, repr=False)
class Derivation:
    """Prints as plain text, and is typeset in a notebook."""

    title: str
    sections: tuple[Section, ...]

    def _heading(self, quote: Callable[[str], str]) -> str:
        """The title may hold the name of a user's loss."""
        if self.title.startswith("ν-SVM"):
            return self.title.replace("ν", r"$\nu$")
        return self.title if re.fullmatch("[A-Za-z0-9 -]*", self.title) else quote(self.title)

    def markdown(self, level: int = 2) -> str:
        """Markdown with maths in dollar signs. ``level`` is that of the title's heading."""
        display = "\n\n$$\n\\begin{aligned}\n%s\n\\end{aligned}\n$$"
        parts = [f"{'#' * (level + 1)} {s.title}\n\n{s._typeset(markdown_text, display)}" for s in self.sections]
        return "\n\n".join([f"{'#' * level} {self._heading(markdown_text)}", *parts]) + "\n"

    def latex(self) -> str:
        """A whole document for pdflatex, to be saved as UTF-8."""
        display = "\n\\begin{alignat*}{3}\n%s\n\\end{alignat*}"
        parts = [f"\\subsection*{{{s.title}}}\n{s._typeset(latex_text, display)}" for s in self.sections]
        body = "\n\n".join(parts).replace(" && ", " &\\quad& ")
        return f"{_PREAMBLE}\n\\section*{{{self._heading(latex_text)}}}\n\n{body}\n\\end{{document}}\n"

    def __repr__(self) -> str:
        return "\n\n".join([f"{self.title}\n{'=' * len(self.title)}", *map(repr, self.sections)])

    def _repr_markdown_(self) -> str:
        return self.markdown()
