"""A formula as plain text and as LaTeX at once. A user's name enters only by ``symbol``, which escapes it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from math import isclose
from typing import NamedTuple

from convexlin.validation import printable

#: How tightly a formula holds together.
SUM, QUOTIENT, PRODUCT, POWER, ATOM = range(5)
#: Marks where a line may break. It is unprintable, so no name holds it.
_BREAK = "\x1f"

GREEK = {unicodedata.name(c).split()[-1].lower().replace("lamda", "lambda"): c for c in "αβγδεζηθικλμνξπρστυφχψω"}
GREEK |= {name.title(): letter.upper() for name, letter in GREEK.items() if letter in "γδθλξπσφψω"}
_COMMANDS = {letter: f"\\{name} " for name, letter in GREEK.items()}
_DIGITS = "0123456789"
_BELOW, _ABOVE = "₀₁₂₃₄₅₆₇₈₉", "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SIGNS = _COMMANDS | {
    "−": "-",
    "≤": r"\leq ",
    "≥": r"\geq ",
    "⪰": r"\succeq ",
    "∈": r"\in ",
    "∂": r"\partial ",
    "∞": r"\infty ",
    "≈": r"\approx ",
    "∘": r"\circ ",
    "·": r"\,",
    "⊗": r"\otimes ",
    "‖": r"\Vert ",
    "⟨": r"\langle ",
    "⟩": r"\rangle ",
    "ᵀ": r"^{\top}",
    "𝟏": r"\mathbf{1}",
    "ℝ": r"\mathbb{R}",
    "𝕊": r"\mathbb{S}",
    "⁻": "-",
    "ˣ": r"\times ",
    **dict(zip(_BELOW + _ABOVE, _DIGITS * 2, strict=True)),
}


class Formula(NamedTuple):
    """With ``is_negative``, it stands for minus what is written, so that a sum can choose its signs."""

    marked_text: str
    marked_latex: str
    level: int = ATOM
    is_negative: bool = False

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)

    @property
    def latex(self) -> str:
        return "".join(latex for _, latex in self.pieces)

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """The text and the LaTeX of the parts between which a line may break."""
        whole = self.signed()
        return list(zip(whole.marked_text.split(_BREAK), whole.marked_latex.split(_BREAK), strict=True))

    def negated(self, really: bool = True) -> Formula:
        return self._replace(is_negative=self.is_negative != really)

    def unsigned(self) -> Formula:
        return self._replace(is_negative=False)

    def signed(self) -> Formula:
        """With its sign written."""
        return written("−#", self.unsigned().tight(QUOTIENT), level=SUM) if self.is_negative else self

    def unbroken(self) -> Formula:
        """For the inside of LaTeX's braces, where no line may end."""
        return Formula(self.text, self.latex, self.signed().level)

    def tight(self, level: int) -> Formula:
        """In brackets, unless it holds together that well."""
        return self if self.signed().level >= level else written("(#)", self)


@cache
def _as_latex(template: str) -> str:
    latex = re.sub(r"‖(F|\*|∞)", r"‖_{\1}", template)
    latex = re.sub(
        r"[A-Za-z][A-Za-z0-9_]+", lambda word: rf"\operatorname{{{_escaped(word[0])}}}", latex.replace("‖_", "‖\0")
    )
    latex = re.sub(f"[{_BELOW}]+", r"_{\g<0>}", latex.replace("\0", "_"))
    latex = re.sub(f"[{_ABOVE}⁻ˣ]+", r"^{\g<0>}", latex)
    return latex.translate(str.maketrans(_SIGNS)).replace(", ", r",\ ")


def written(template: str, *parts: Formula, level: int = ATOM, latex: str | None = None) -> Formula:
    """One of our own templates, with a part at each ``#``."""
    parts = tuple(part.signed() for part in parts)

    def filled(pattern: str, values: Iterable[str]) -> str:
        return "".join(literal + value for literal, value in zip(pattern.split("#"), [*values, ""], strict=True))

    text = filled(template, (part.marked_text for part in parts))
    return Formula(text, filled(latex or _as_latex(template), (part.marked_latex for part in parts)), level)


def words(text: str, *parts: Formula) -> Formula:
    """Our own words, with a formula at each ``#``."""
    return written(text, *parts, latex="#".join(run and rf"\text{{{run}}}" for run in text.split("#")))


def _escaped(text: str) -> str:
    def letter(character: str) -> str:
        if character.isascii() and (character.isalnum() or character in "[]()+-.,'"):
            return character
        return {"_": r"\_", " ": r"\ "}.get(character) or _COMMANDS.get(character) or f"[U{{+}}{ord(character):04X}]"

    return "".join(map(letter, text))


def symbol(name: str) -> Formula:
    r"""
    >>> [symbol(name).latex for name in ("gamma", "x1", "risk_aversion", "$")]
    ['\\gamma ', 'x_{1}', '\\mathrm{risk\\_aversion}', '\\mathrm{[U{+}0024]}']
    """
    text = printable(name)
    stem, index = re.split(r"_?(\d*)$", text.translate(str.maketrans(_BELOW, _DIGITS)), maxsplit=1, flags=re.ASCII)[:2]
    stem = GREEK.get(stem, stem)
    latex = (
        _escaped(stem) if len(stem) == 1 and (stem in _COMMANDS or stem.isalpha()) else rf"\mathrm{{{_escaped(stem)}}}"
    )
    is_word = re.fullmatch(rf"[^\W\d][\w{_BELOW}]*(\[\d+\])?", text)
    return Formula(text if is_word else f"“{text}”", latex + f"_{{{index}}}" * bool(index))


def subscripted(letter: str, index: int) -> str:
    return letter + str(index).translate(str.maketrans(_DIGITS, _BELOW))


def raised(text: str) -> str:
    return text.translate(str.maketrans(_DIGITS + "-x", _ABOVE + "⁻ˣ"))


def number(value: float) -> Formula:
    """To six digits, or as the simple fraction that it is."""
    size = abs(float(value))
    digits, _, power = f"{size:.6g}".partition("e")
    if size == float("inf"):
        return written("∞").negated(value < 0)
    fraction = Fraction(size).limit_denominator(10_000 if size < 0.1 else 12)
    is_simple = fraction.denominator > 1 and (fraction.numerator == 1 or 0.1 < size < 100) and isclose(fraction, size)
    if size in (0.5, 0.25) or (is_simple and not isclose(float(f"{size:.6g}"), size)):
        text = {0.5: "½", 0.25: "¼"}.get(size, str(fraction))
        latex = rf"\tfrac{{{fraction.numerator}}}{{{fraction.denominator}}}"
        return Formula(text, latex, QUOTIENT if "/" in text else POWER, value < 0)
    if power:
        return Formula(f"{digits}e{int(power)}", rf"{digits}\cdot 10^{{{int(power)}}}", QUOTIENT, value < 0)
    return Formula(digits, digits, ATOM, value < 0)


def listed(parts: Iterable[Formula], separator: str = ", ") -> Formula:
    parts = list(parts)
    return written(f"{separator}{_BREAK}".join("#" * len(parts)), *parts)


def total(parts: Iterable[Formula]) -> Formula:
    parts = [part for part in parts if part.marked_text != "0"]
    if len(parts) < 2:
        return parts[0] if parts else number(0)
    signs = "".join(f"{_BREAK} {'−' if _is_subtracted(part) else '+'} #" for part in parts[1:])
    return written("#" + signs, parts[0], *map(_after_its_sign, parts[1:]), level=SUM)


def _is_subtracted(part: Formula) -> bool:
    return part.is_negative or part.marked_text.startswith("−")


def _after_its_sign(part: Formula) -> Formula:
    if part.is_negative:
        return part.unsigned().tight(QUOTIENT)
    return Formula(part.marked_text.removeprefix("−"), part.marked_latex.removeprefix("-"))


def _divisor(factor: Formula) -> Formula | None:
    """The ``n`` of a fraction ``1/n``."""
    match = re.fullmatch(r"1/([0-9]+)", factor.marked_text)
    return match and number(int(match[1]))


def times(left: Formula, right: Formula, sign: str = "") -> Formula:
    """Side by side, with a dot only where letters or digits would run together."""
    is_negative = left.is_negative != right.is_negative
    left, right = left.unsigned(), right.unsigned()
    if "1" in (left.marked_text, right.marked_text):
        return (right if left.marked_text == "1" else left).negated(is_negative)
    if divisor := _divisor(left):
        return over(right, divisor).negated(is_negative)
    left, right = left.tight(PRODUCT), right.tight(PRODUCT)
    if not sign:
        ends_a_word = re.search(r"[A-Za-z_][A-Za-z0-9_]+$|[\]”]$", left.marked_text)
        starts_a_word = re.match(r"[A-Za-z_][A-Za-z0-9_]|[0-9½¼“]|\(−?[0-9½¼][^ ]*, ", right.marked_text)
        sign = "·" if (ends_a_word or starts_a_word) and not left.marked_text.endswith("ᵀ") else ""
    joint = r"\cdot " if right.marked_text[0] in "0123456789½¼" and sign == "·" else _as_latex(sign) or " "
    level = QUOTIENT if sign in ("∘", "⊗") else PRODUCT
    return written(f"#{sign}#", left, right, level=level, latex=f"#{joint}#").negated(is_negative)


def over(top: Formula, bottom: Formula) -> Formula:
    is_negative = top.is_negative != bottom.is_negative
    top, bottom = top.unsigned(), bottom.unsigned()
    if bottom.marked_text == "1":
        return top.negated(is_negative)
    if divisor := _divisor(bottom):
        return times(divisor, top).negated(is_negative)
    text = f"{top.tight(PRODUCT).text}/{bottom.tight(POWER).text}"
    return Formula(text, rf"\frac{{{top.latex}}}{{{bottom.latex}}}", QUOTIENT, is_negative)


def transposed(matrix: Formula) -> Formula:
    plain = matrix.unsigned()
    if plain.level == POWER and plain.marked_text.endswith("ᵀ"):
        return Formula(plain.marked_text[:-1], plain.marked_latex.removesuffix(_SIGNS["ᵀ"]), ATOM, matrix.is_negative)
    return written("#ᵀ", plain.tight(ATOM), level=POWER).negated(matrix.is_negative)


class Row(NamedTuple):
    """A displayed formula, with words to its left and right."""

    label: str
    formula: Formula
    note: Formula = Formula("", "")


def labelled(label: str, rows: Iterable[Row]) -> list[Row]:
    """With the label on the first."""
    return [row._replace(label="" if k else label) for k, row in enumerate(rows)]
