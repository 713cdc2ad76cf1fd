"""The plots that suit a solution, as pictures inside the page."""

from __future__ import annotations

import base64
import html
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from convexlin.solution import LogisticSolution, Solution
from convexlin.teaching import plots
from convexlin.teaching.extras import require
from convexlin.teaching.inputs import alpha_is_residual, is_margin_model
from convexlin.teaching.plots.plane import is_flat
from convexlin.teaching.plots.style import MARKERS

Plot = Callable[..., Any]

_SIZE = (5.8, 4.4)
# The browser sets the text, in fonts that cover any script. A fixed salt makes equal reports equal.
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "convexlin"}


def _suitable(solution: Solution) -> Iterator[tuple[Plot, str]]:
    problem = solution.problem
    markable = problem.classes is None or len(problem.classes) <= len(MARKERS)
    if problem.classes is None:
        dual = ", and so a dual variable" if alpha_is_residual(problem) else ""
        yield plots.fit, f"The fit. Each vertical line is a residual{dual}."
    else:
        if is_flat(problem) and markable and problem.offset is None:
            yield plots.boundary, "The samples, and the region that the model gives to each class."
        yield plots.margins, "How far each sample lies on its own side of the boundary."
        if isinstance(solution, LogisticSolution):
            yield plots.sigmoid, "The probability that each score stands for."
        if not problem.is_feasibility_problem:
            name = "multiplier" if is_margin_model(problem) else "dual variable"
            yield plots.multipliers, f"Each sample's {name} against its margin."
    if solution.w is not None and problem.n_features > 2 and markable:
        yield plots.coefficients, "The coefficients, each in the units of its own column."


def _picture(plot: Plot, solution: Solution) -> str:
    with require("matplotlib.style").context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure, svg = require("matplotlib.figure").Figure(_SIZE, layout="constrained"), io.BytesIO()
        plot(solution, ax=figure.add_subplot())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def figures_html(solution: Solution) -> str:
    """Every plot that suits the solution, with its caption."""
    figures = (
        f'<figure><img src="{_picture(plot, solution)}" alt="Plot: {plot.__name__}">'
        f"<figcaption>{html.escape(caption)}</figcaption></figure>"
        for plot, caption in _suitable(solution)
    )
    return f'<div class="figures">{"".join(figures)}</div>'
