"""The words of the pages in ``primal/`` and ``dual/``, so that what a model means is written once.

A page opens with a title, an introduction and the problem; what follows the problem comments on it.
"""

from __future__ import annotations

import ast
import re
from importlib.resources import files

from convexlin.teaching.derivation.document import Section

_OF_THE_STEPS = ("Stationarity", "The way back")  # paragraphs that the steps state for each variant


def _paragraphs(side: str, page: str) -> list[str]:
    """Read from the source, since importing a page would load CVXPY."""
    source = files("convexlin").joinpath(side, f"{page}.py").read_text(encoding="utf-8")
    return (ast.get_docstring(ast.parse(source)) or "").split("\n\n")


def _as_prose(paragraphs: list[str]) -> str:
    """With formulas in dollar signs, and without the words that point to a file or name a symbol of the setting."""
    text = re.sub(r"; ``\w+\.py``[^.]*", "", " ".join(" ".join(paragraphs).split()))
    sentences = re.split(r"(?<=\.) ", text)
    text = " ".join(sentence for sentence in sentences if ".py``" not in sentence and not sentence.startswith("Here "))
    return re.sub(r"``(.*?)``", r"$\1$", text).replace("l2", "l₂")


def introduction(page: str) -> str:
    """What leads up to the primal problem."""
    paragraphs = _paragraphs("primal", page)
    problem = next(place for place, paragraph in enumerate(paragraphs) if paragraph.startswith(" "))
    return _as_prose(paragraphs[1:problem]).rstrip(":.") + "."


def readings(page: str) -> list[Section]:
    """What each side's page says of its problem, which has an intercept and no side constraints."""
    sections = []
    for side in ("primal", "dual"):
        paragraphs = _paragraphs(side, page)
        problem = next(place for place, text in enumerate(paragraphs) if re.match(" +(min|max)imise", text))
        comments = [
            text
            for text in paragraphs[problem + 1 :]
            if text.endswith(".") and not text.startswith((" ", *_OF_THE_STEPS))
        ]
        if prose := _as_prose(comments):
            sections.append(Section(f"Reading the {side}", prose))
    return sections
