"""Formulas are written once, in the Unicode of the pages, and turned into LaTeX or plain text here.

The only markup is ``{a}/{b}`` for a fraction, and ``$...$`` around a formula within prose.
"""

from __future__ import annotations

import re
import unicodedata
from fractions import Fraction

_SUBSCRIPTS, _SUPERSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗ", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ⁺"
_ON_THE_LINE = str.maketrans(_SUBSCRIPTS + _SUPERSCRIPTS, "0123456789ijkl0123456789−⊤+")
_FRACTION = re.compile(r"\{([^{}]*)\}/\{([^{}]*)\}")
_COMMANDS = {
    **{letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεθμνξρσφ"},
    "λ": r"\lambda",
    "ℓ": r"\ell",
    "∈": r"\in",
    "Σ": r"\sum",
    "≥": r"\geq",
    "≤": r"\leq",
    "≠": r"\neq",
    "≈": r"\approx",
    "±": r"\pm",
    "·": r"\cdot",
    "∘": r"\circ",
    "‖": r"\Vert",
    "⊤": r"\top",
    "∂": r"\partial",
    "∇": r"\nabla",
    "−": "-",
    "*": "^{*}",
    "½": r"\tfrac{1}{2}",
}


def to_latex(formula: str) -> str:
    r"""
    >>> print(to_latex("Σᵢ {αᵢ²}/{4C}"))
    \sum_{i} \frac{\alpha_{i}^{2}}{4C}
    """
    formula = _FRACTION.sub(r"\\frac{\1}{\2}", formula)
    formula = re.sub(r"\\frac(?=\{\d+\}\{\d+\})", r"\\tfrac", formula)
    formula = re.sub(r"(log|exp|max|tanh)", r"\\\1", formula).replace("sign", r"\operatorname{sign}")
    for mark, letters in (("_", _SUBSCRIPTS), ("^", _SUPERSCRIPTS)):
        formula = re.sub(f"[{letters}]+", rf"{mark}{{\g<0>}}", formula)
    formula = re.sub("[^\0-\x7f](?=[a-zA-Z])", r"\g<0> ", formula.translate(_ON_THE_LINE))
    formula = formula.translate(str.maketrans(_COMMANDS)).replace(", ", r",\ ")
    return re.sub("^-", "{-}", _with_tall_brackets(formula))


def _with_tall_brackets(latex: str) -> str:
    """Brackets grow to fit a sum or a fraction."""
    levels = [""]
    for character in latex:
        if character == "(":
            levels.append("")
        elif character == ")" and len(levels) > 1:
            inside = levels.pop()
            levels[-1] += rf"\left({inside}\right)" if re.search(r"\\(sum|frac)", inside) else f"({inside})"
        else:
            levels[-1] += character
    return "(".join(levels)


def to_plain(formula: str) -> str:
    """
    >>> to_plain("{1}/{2}w − {α²}/{4C}")
    '(1/2)w − α²/(4C)'
    """

    def fraction(match: re.Match[str]) -> str:
        top, bottom = match.groups()
        top = f"({top})" if " " in re.sub(r"\(.*\)", "", top) else top
        text = f"{top}/" + (bottom if re.fullmatch(rf"\d+|\D[{_SUBSCRIPTS}]*", bottom) else f"({bottom})")
        is_factor = re.match(r" ?[\w(‖|]", match.string[match.end() :])
        return f"({text})" if is_factor else text

    return _FRACTION.sub(fraction, formula).replace("$", "")


def subscript(*indices: int) -> str:
    """Positions counted from 0, as subscripts counted from 1."""
    return "".join(_SUBSCRIPTS[int(digit)] for index in indices for digit in str(index + 1))


def superscript(power: int) -> str:
    return "".join(_SUPERSCRIPTS["0123456789-".index(digit)] for digit in str(power))


def simplest(value: float, error: float = 4e-15) -> Fraction | float:
    """The short fraction that a float stands for, to a relative ``error``; or the float, if there is none."""
    fraction = Fraction(value).limit_denominator(10_000)
    return fraction if abs(fraction - value) <= error * abs(value) and abs(value) < 1e7 else float(value)


def number(value: Fraction | float) -> str:
    """A fraction exactly; a float to four digits, and always with a decimal point."""
    if not isinstance(value, float):
        size = abs(Fraction(value))
        return "−" * (value < 0) + (f"{{{size.numerator}}}/{{{size.denominator}}}" if size % 1 else str(size))
    digits, _, power = f"{abs(value):#.4g}".partition("e")
    return "−" * (value < 0) + digits + (f"·10{superscript(int(power))}" if power else "") if value else "0"


def latex_text(text: str) -> str:
    """Anyone's text, for a typewriter font. A letter that the font lacks is shown by its code point."""

    def letter(character: str) -> str:
        if not character.isascii():
            return rf"\letter{{{character}}}{{{ord(character):04X}}}"
        return character if character.isalnum() else rf"\symbol{{{ord(character)}}}{{}}" if character != " " else "\\ "

    runs = ("".join(map(letter, text[start : start + 40])) for start in range(0, len(text), 40))
    return r"\texttt{" + r"\allowbreak{}".join(runs) + "}"


def markdown_text(text: str) -> str:
    """Anyone's text, as a code span that it cannot close."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"
