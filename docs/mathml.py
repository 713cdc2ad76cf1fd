"""An MkDocs hook that typesets the maths as MathML, so that the manual needs no script and no network."""

import html
import re
from typing import Any

from latex2mathml.converter import convert

_MATHS = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_page_content(content: str, **_: Any) -> str:
    return _MATHS.sub(
        lambda found: convert(html.unescape(found[2]), display="block" if found[1] == "div" else "inline"), content
    )
