"""An MkDocs hook that typesets the maths as MathML, so that the manual needs no script and no network."""

import html
import re
from typing import Any

from convexlin.teaching.reporting.maths import mathml

_MATHS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
_ALIGNED = re.compile(r"\s*\\begin{aligned}(.*)\\end{aligned}\s*", re.DOTALL)


def typeset(found: re.Match[str]) -> str:
    latex = html.unescape(found[2])
    if found[1] == "span":
        return mathml(latex)
    if not (aligned := _ALIGNED.fullmatch(latex)):
        return f'<div class="formulas">{mathml(latex)}</div>'
    # The converter does not know this environment, so a derivation's three columns become a grid.
    cells = [cell.strip("& \n") for line in aligned[1].split("\\\\\n") for cell in line.split("&&")]
    return f'<div class="formulas">{"".join(f"<div>{cell and mathml(cell)}</div>" for cell in cells)}</div>'


def on_page_content(content: str, **_: Any) -> str:
    return _MATHS.sub(typeset, content)
