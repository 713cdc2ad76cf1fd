"""An MkDocs hook that puts derivations into the model pages, so that they are the ones that ``derive`` shows.

A line such as ``<!-- derive Logistic(l2=1) -->`` becomes the general derivation of that variant.
"""

import re

import convexlin as cl
from convexlin.teaching import derive

MARKER = re.compile(r"^<!-- derive (\w+)\((.*)\) -->$", re.MULTILINE)


def derivation(marker: re.Match[str]) -> str:
    options = eval(f"dict({marker[2]})", dict(vars(cl.kernels)))
    data = [[[0], [1]]] if marker[1] == "OneClassSVM" else [[[0], [1]], [0, 1]]
    problem = getattr(cl, marker[1])(*data, **options)
    _title, _, sections = derive(problem, numbers=False).markdown(level=2).partition("\n\n")
    return sections


def on_page_markdown(markdown: str, **_: object) -> str:
    return MARKER.sub(derivation, markdown)
