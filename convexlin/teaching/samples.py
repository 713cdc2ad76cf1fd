"""What each sample does in a solution."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from convexlin.linalg import Array, largest
from convexlin.model import Problem
from convexlin.solution import Solution, SVMSolution
from convexlin.teaching.inputs import (
    alpha_is_probability,
    is_margin_model,
    leads,
    meaning_of_alpha,
    meaning_of_prices,
    require_solution,
)
from convexlin.validation import as_number, printable

OUTSIDE, ON, INSIDE, MISCLASSIFIED = "outside the margin", "on the margin", "inside the margin", "misclassified"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SampleTable:
    """One entry per sample, in the input's order. A column that the model lacks is ``None``.

    ``score`` includes any offset, and ``residual`` is ``y`` less its prediction.
    ``margin`` is ``y·f``; for softmax, the true class's lead over the best other. ``slackness`` is
    ``α(y·f − 1 + ξ)`` and ``cap_slackness`` is ``(C·s − α)ξ``; both vanish at an optimum. ``on_margin`` says
    ``y·f = 1`` and ``support`` says ``α > 0``: neither implies the other. ``notes`` point out where they
    differ, and what is not unique.
    """

    y: Array
    score: Array
    alpha: Array
    residual: Array | None = None
    margin: Array | None = None
    slack: Array | None = None
    slackness: Array | None = None
    cap_slackness: Array | None = None
    on_margin: Array | None = None
    support: Array | None = None
    role: Array | None = None
    weight: Array | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.y)

    @property
    def columns(self) -> dict[str, Array]:
        """The printed columns by heading, as ``pandas.DataFrame`` takes them."""
        alpha = {"α": self.alpha} if self.alpha.ndim == 1 else {f"α{k}": p for k, p in enumerate(self.alpha.T)}
        columns = {
            "row": np.arange(len(self)),
            "y": self.y,
            "weight": self.weight,
            "f": self.score if self.margin is None else None,
            "y·f" if self.score.ndim == 1 else "lead": self.margin,
            **alpha,
            "ξ": self.slack,
            "α(y·f−1+ξ)": self.slackness,
            "(C−α)ξ" if self.weight is None else "(Cs−α)ξ": self.cap_slackness,
            "α>0": self.support,
            "role": self.role,
        }
        return {heading: column for heading, column in columns.items() if column is not None}

    def _cells(self, max_rows: int | None) -> tuple[list[list[str]], tuple[str, ...]]:
        """The headings and rows to show, and the notes. An abridged table keeps the rows that shape the fit."""
        rows, notes, columns = np.arange(len(self)), self.notes, self.columns
        if max_rows is not None and len(self) > as_number(max_rows, "max_rows", at_least=1):
            if self.on_margin is not None and self.margin is not None:
                kind, remoteness = "nearest the margin", np.abs(self.margin - 1)
            else:
                kind = "fitted worst"
                remoteness = self.margin if self.residual is None else -np.abs(self.residual)
            assert remoteness is not None
            rows = np.sort(np.argsort(remoteness, kind="stable")[: int(max_rows)])
            notes = (f"Shown: the {len(rows)} of {len(self):,} samples {kind}.", *notes)
        values = zip(*(column[rows] for column in columns.values()), strict=True)
        return [list(columns), *([_cell(value) for value in row] for row in values)], notes

    def text(self, max_rows: int | None = 40) -> str:
        """The table as plain text; ``max_rows=None`` shows every sample."""
        cells, notes = self._cells(max_rows)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join([*("  ".join(map(str.rjust, row, widths)) for row in cells), *notes])

    def html(self, max_rows: int | None = 40) -> str:
        """The table as an HTML fragment; ``max_rows=None`` shows every sample."""
        (headings, *rows), notes = self._cells(max_rows)

        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in rows)
        remarks = "".join(f"<p>{escape(note)}</p>" for note in notes)
        return (  # the classes keep a notebook from reading a label's dollar signs as maths
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>{remarks}</div>"
        )

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()


def _cell(value: Any) -> str:
    return f"{value + 0.0:.5g}" if isinstance(value, float) else printable(value)


def sample_table(solution: Solution) -> SampleTable:
    """Each sample's margin, multiplier, slack and role.

    >>> import convexlin as cl
    >>> table = sample_table(cl.solve(cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])))
    >>> table.role.tolist()
    ['on the margin', 'outside the margin', 'on the margin']
    """
    problem = require_solution(solution).problem
    X = problem.X
    f = solution.decision_function(X, offset=problem.offset)
    weight = problem.sample_weight
    columns: dict[str, Any] = {"y": problem.y, "score": f, "alpha": solution.alpha}
    columns["weight"] = None if (weight == 1).all() else weight
    if problem.classes is None:
        columns["residual"] = problem.y - solution.link.mean(f)
        return SampleTable(**columns, notes=(_meaning_of_alpha(problem), *_doubts(solution)))

    margin, wrong = leads(problem, f), solution.predict(X, offset=problem.offset) != problem.y
    if not is_margin_model(problem):
        columns |= {"margin": margin, "role": np.where(wrong, MISCLASSIFIED, "classified correctly")}
        if problem.free_margin is not None:
            columns |= _free_margin_columns(solution, margin, wrong)
        return SampleTable(**columns, notes=(_meaning_of_alpha(problem), *_doubts(solution)))

    columns |= _margin_columns(solution, margin, wrong)
    notes = (*_differences(columns["on_margin"] & (weight > 0), columns["support"]), *_doubts(solution))
    return SampleTable(**columns, notes=notes)


def _meaning_of_alpha(problem: Problem) -> str:
    if problem.classes is None or not problem.score_shape:
        return f"α is {meaning_of_alpha(problem).replace('$', '')}."
    meaning = "the probability" if alpha_is_probability(problem) else "the multiplier θ"
    return "; ".join(f"α{k} is {meaning} of {printable(label)}" for k, label in enumerate(problem.classes)) + "."


def _margin_columns(solution: Solution, margin: Array, wrong: Array) -> dict[str, Array]:
    problem, alpha = solution.problem, solution.alpha
    on_margin = np.abs(margin - 1) <= solution.certificate.checks["complementary_slackness"].tolerance
    margin = np.where(on_margin, 1.0, margin)
    margin[np.abs(margin) < 1e-12 * largest(margin)] = 0
    slack = np.zeros(len(margin)) if problem.loss.hard else np.maximum(1 - margin, 0)
    columns = {
        "margin": margin,
        "slack": slack,
        "slackness": alpha * (margin - 1 + slack),
        "on_margin": on_margin,
        "support": alpha > 0,
        "role": np.select([on_margin, margin > 1, wrong], [ON, OUTSIDE, MISCLASSIFIED], INSIDE),
    }
    if problem.options.get("loss") == "hinge":
        columns["cap_slackness"] = (problem.options["C"] * problem.sample_weight - alpha) * slack
    return columns


def _free_margin_columns(solution: Solution, margin: Array, wrong: Array) -> dict[str, Array]:
    """The ν-SVM asks for ``y·f ≥ ρ``. One class asks for ``f ≥ 0``, and its intercept is ``−ρ``."""
    assert isinstance(solution, SVMSolution)
    rho, one_class = solution.rho or 0.0, solution.problem.page == "one_class"
    excess = margin if one_class else margin - rho
    on_margin = np.abs(excess) <= solution.certificate.checks["complementary_slackness"].tolerance * abs(rho)
    if one_class:
        role = np.select([on_margin, excess > 0], ["on the boundary", "ordinary"], "outlier")
    else:
        role = np.select([on_margin, excess > 0, wrong], [ON, OUTSIDE, MISCLASSIFIED], INSIDE)
    return {"slack": np.where(on_margin, 0.0, np.maximum(-excess, 0)), "support": solution.alpha > 0, "role": role}


def _differences(on_margin: Array, support: Array) -> list[str]:
    kinds = {
        "On the margin, yet α = 0, so not support vectors": on_margin & ~support,
        "Support vectors (α > 0) that are not on the margin": support & ~on_margin,
    }
    notes = []
    for kind, chosen in kinds.items():
        if len(rows := np.flatnonzero(chosen)):
            more = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
            notes.append(f"{kind}: row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}{more}.")
    return notes


def _doubts(solution: Solution) -> list[str]:
    """What a reader must not take for the only answer."""
    if not solution.certificate.ok:
        return ["This solution is NOT certified, so the roles may be wrong."]
    notes = []
    for name, unique in solution.unique.items():
        symbol = "α" if name == "alpha" else name
        if name == "prices":
            notes.append(meaning_of_prices(solution))
        elif unique is None:
            notes.append(f"Whether {symbol} is unique is not known.")
        elif not unique and name == "b" and isinstance(solution, SVMSolution):
            notes.append("b is not unique: every b in [{:.6g}, {:.6g}] is optimal.".format(*solution.b_interval))
        elif not unique:
            others = "multipliers, perhaps with other support vectors," if name == "alpha" else "values"
            notes.append(f"{symbol} is not unique: other {others} are as good.")
    return notes
