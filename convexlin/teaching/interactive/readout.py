"""The playground's dual side: a stem for each multiplier, and the certificate or the witness in words."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from convexlin.errors import NotSeparableError, SeparationError
from convexlin.linalg import Array
from convexlin.solution import LeastSquaresSolution, LogisticSolution, Solution, SVMSolution
from convexlin.teaching.interactive.board import Board, Outcome
from convexlin.teaching.plots import style
from convexlin.teaching.plots.data import shared_bound
from convexlin.teaching.plots.style import number
from convexlin.teaching.plots.summaries import segments

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH, _ROWS = 40, 7  # of the text


class Readout:
    """The panel beside the plane."""

    def __init__(self, stems: Axes, words: Axes) -> None:
        stems.set(xlim=(-0.03, 1.03), ylim=(-0.07, 1.08), xticks=[], xlabel="samples, by class")
        stems.set_yticks([0, 1], ["0", "max"])
        stems.spines[["top", "right"]].set_visible(False)
        words.set_axis_off()
        self.stems = stems.plot([], [], color=style.GREY, linewidth=0.8)[0]
        self.heads = [stems.plot([], [], **style.mark(k, 4.5))[0] for k in range(2)]
        self.held = stems.plot([], [], markersize=11, **style.RING)[0]
        self.scale = stems.text(0, 1.04, "", transform=stems.transAxes)
        self.verdict = words.text(0, 1, "", va="top", fontweight="bold", fontsize="large")
        self.cells = [words.text(x, 0.8 - 0.1 * row, "") for row in range(_ROWS) for x in (0, 0.42)]
        self.artists = [self.stems, *self.heads, self.held, self.scale, self.verdict, *self.cells]

    def say(self, verdict: str, detail: str, colour: str = style.INK) -> None:
        """Write a heading and a paragraph in place of the certificate."""
        self._write(verdict, colour, [(line, "") for line in textwrap.wrap(detail, _WIDTH, max_lines=_ROWS)])

    def _write(self, verdict: str, colour: str, rows: Iterable[tuple[str, str]]) -> None:
        self.verdict.set(text=verdict, color=colour)
        for cell, text in itertools.zip_longest(self.cells, itertools.chain(*rows)):
            cell.set_text(text or "")

    def show(self, board: Board, outcome: Outcome, held: int | None) -> None:
        """Show an outcome, with a ring on the stem of the sample that the mouse holds."""
        solution, error = outcome.solution, outcome.error
        heights, meaning = np.full(len(board.y), np.nan), "No multipliers"
        if solution is not None:
            heights, meaning = np.abs(solution.alpha), _meaning_of_alpha(solution)
            self._show_certificate(solution)
        elif isinstance(error, NotSeparableError):
            heights, meaning = error.witness, f"Witness λ, max {number(error.witness.max())}"
            place = "the starred point" if board.route[1] == "linear" else "the same point of the kernel's space"
            detail = f"Weighted by λ, the ringed samples of each class average to {place}. No boundary can have it "
            self.say("Not separable", f"{detail}on both sides.", style.RED)
        elif isinstance(error, SeparationError):
            how = "separates the classes" if error.kind == "complete" else "has no sample on its wrong side"
            detail = f"This line {how}, so the loss falls for ever as w grows along the arrow. "
            self.say("No estimate exists", f"{detail}A penalty gives a finite answer.", style.RED)
        elif error is not None:
            self.say("No answer", str(error).splitlines()[0], style.RED)
        else:
            self.say("Two classes are needed", "Click in the plane to add a sample of each class.")
        self.scale.set_text(meaning)
        self._show_stems(board.y, heights, held)

    def _show_certificate(self, solution: Solution) -> None:
        certificate = solution.certificate
        passed = sum(check.ok for check in certificate.checks.values())
        rows = {
            "primal value": number(certificate.primal_value, 9),
            "dual value": number(certificate.dual_value, 9),
            "gap": number(certificate.gap, 2),
            "w": "in the kernel's space" if solution.w is None else f"({', '.join(map(number, solution.w))})",
            "b": number(solution.b),
        }
        if isinstance(solution, SVMSolution):
            rows |= {"margin 2/‖w‖": number(solution.margin), "support vectors": str(len(solution.support))}
        verdict = f"{'Certified' if certificate.ok else 'NOT certified'}: {passed} of {len(certificate.checks)} checks"
        self._write(verdict, style.BLUE if certificate.ok else style.RED, rows.items())

    def _show_stems(self, y: Array, heights: Array, held: int | None) -> None:
        places = (np.argsort(np.argsort(y, kind="stable")) + 1) / (len(y) + 1)
        tops = np.column_stack([places, heights / (heights.max(initial=0) or 1)])
        self.stems.set_data(segments(tops * [1, 0], tops))
        for heads, sign in zip(self.heads, (-1, 1), strict=True):
            heads.set_data(tops[y == sign].T)
        self.held.set_data(tops[[] if held is None else [held]].T)


def _meaning_of_alpha(solution: Solution) -> str:
    top = np.abs(solution.alpha).max()
    if isinstance(solution, LeastSquaresSolution):
        return f"Residuals |α|, max {number(top)}"
    if isinstance(solution, LogisticSolution):
        return f"α = P(wrong class), max {number(top)}"
    bound = shared_bound(solution.problem)
    return f"Multipliers α, max {number(top)}{' = C' * bool(bound and np.isclose(top, bound, rtol=1e-9, atol=0))}"
