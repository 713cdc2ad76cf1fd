"""A derivation as HTML. Its formulas become MathML, which browsers typeset without a script."""

from __future__ import annotations

import html
import itertools
from xml.etree import ElementTree

from convexlin.teaching.derivation import Derivation
from convexlin.teaching.extras import require

_BEFORE_A_SIGN = frozenset("=≈≤≥<>(,\N{NO-BREAK SPACE}")  # after these, a minus is no subtraction


def mathml(latex: str) -> str:
    """A LaTeX formula as a ``<math>`` element."""
    # The library's own serialiser unescapes its whole output, and would let a "<" through as markup.
    root = require("latex2mathml.converter").convert_to_element(latex, display="block")
    root.attrib.clear()
    for element in root.iter():
        element.text = element.text and html.unescape(element.text)
        if element.tag == "mo" and element.text in ("(", ")", "|", "‖"):
            element.set("stretchy", "false")  # as in TeX, where only \left and \right grow
    for row in root.iter("mrow"):
        for before, element in itertools.pairwise(row):
            if element.text in ("−", "±") and before.text in _BEFORE_A_SIGN:
                element.set("form", "prefix")
    return ElementTree.tostring(root, encoding="unicode", short_empty_elements=False)


def derivation_html(derivation: Derivation) -> str:
    """Each section's title, prose and formulas."""
    parts = []
    for section in derivation.sections:
        cells = [cell for line in section.lines for piece in line.wrapped() for cell in piece.typeset()]
        grid = "".join(f"<div>{cell and mathml(cell)}</div>" for cell in cells)
        parts.append(f"<h3>{html.escape(section.title)}</h3><p>{html.escape(section.prose)}</p>")
        parts += [f'<div class="wide formulas">{grid}</div>'] * bool(cells)
    return "\n".join(parts)
