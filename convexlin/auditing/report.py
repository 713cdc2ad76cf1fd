"""An audit's findings, and how they read."""

from __future__ import annotations

import html
import math
import textwrap
from dataclasses import dataclass
from typing import Any, Literal, get_args

from convexlin.auditing.predictions import what_counts
from convexlin.errors import CertificateError
from convexlin.model import Problem
from convexlin.solution import Solution
from convexlin.verifier import Certificate

Verdict = Literal["optimal", "harmless", "wrong"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

_MEANINGS = {
    "optimal": "is at the optimum",
    "harmless": "is near enough to the optimum",
    "wrong": "is far from the optimum",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit:
    """Another tool's fit beside the ``optimum`` of the ``problem`` that the tool really solves.

    ``suboptimality`` is how far its objective lies above the optimal one, ``coefficient_error`` how far ``w``
    lies from the optimal one (``None`` if that is not unique), and ``score_error`` how far its training scores
    do; all are relative, and columns count as if standardised. ``verdict`` follows from them and from
    ``changed_predictions``, and an audit whose verdict is ``"wrong"`` is false. ``worst_column`` is the number of the
    column most at fault. The ``certificate`` is far stricter, and fails for most harmless fits. ``departures`` say
    how the problem differs from the textbook's. ``objective`` is the problem's at the fit. ``infeasibility`` names a
    constraint that the fit breaks, which makes it wrong. Of several optima, the fit is compared with a near one.

    A fit that consists of several problems has an audit of each in ``parts``. The fields here are then those
    of the worst, which ``name`` names, except that the predictions counted are the whole model's, which
    is wrong if many of them change.
    """

    tool: str
    verdict: Verdict
    problem: Problem
    objective: float
    infeasibility: str
    certificate: Certificate
    optimum: Solution
    suboptimality: float
    coefficient_error: float | None
    worst_column: int | None
    score_error: float
    changed_predictions: int
    n_predictions: int
    cause: str
    cure: str
    departures: tuple[str, ...] = ()
    name: str = ""
    parts: tuple[Audit, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether the fit is optimal or harmless."""
        return self.verdict != "wrong"

    def __bool__(self) -> bool:
        return self.ok

    def require(self) -> Audit:
        """Return the audit unless the fit is wrong; then raise it as ``CertificateError``, an ``AssertionError``."""
        if not self.ok:
            raise CertificateError(str(self))
        return self

    @property
    def worst_column_name(self) -> str | None:
        """The name of ``worst_column``, or words such as ``"column 3"`` if it has none."""
        return None if self.worst_column is None else self.problem.column_name(self.worst_column)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that are valid JSON; a number that is not finite becomes ``None``."""
        fields = {
            **vars(self),
            "ok": self.ok,
            "worst_column_name": self.worst_column_name,
            "problem": repr(self.problem),
            "certificate": self.certificate.to_dict(),
            "optimum": self.optimum.objective,
            "departures": list(self.departures),
            "parts": [part.to_dict() for part in self.parts],
        }
        return {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in fields.items()
        }

    def _headline(self) -> str:
        subject = f"the fit of {self.tool}" if self.tool else "the given point"
        meaning = "is infeasible" if self.infeasibility else _MEANINGS[self.verdict]
        return f"{self.verdict.capitalize()}: {subject} {meaning}"

    def _rows(self) -> list[tuple[str, str]]:
        rows = []
        if self.parts:
            counts = ((sum(part.verdict == verdict for part in self.parts), verdict) for verdict in VERDICTS)
            tally = ", ".join(f"{count} {verdict}" for count, verdict in counts if count)
            rows += [("problems", f"{len(self.parts)}: {tally}"), ("the worst", self.name)]
        error = self.coefficient_error
        changed = f"{self.changed_predictions:,} of {self.n_predictions:,}"
        failed = [name.replace("_", " ") for name, check in self.certificate.checks.items() if not check.ok]
        outcome = f"fails {', '.join(failed)}" if failed else "holds"
        rows += [
            ("problem", repr(self.problem)),
            ("objective", f"{self.objective:.10g}, where the optimum is {self.optimum.objective:.10g}"),
            ("suboptimality", _share(self.suboptimality)),
            (
                "coefficients",
                "not compared, as the optimal ones may not be unique" if error is None else f"{_share(error)} off",
            ),
        ]
        if self.worst_column_name is not None:
            rows.append(("worst column", self.worst_column_name))
        rows += [
            ("scores", f"{_share(self.score_error)} off"),
            ("predictions", f"{changed} differ from the optimum's{what_counts(self.problem)}"),
            ("certificate", f"at {self.certificate.tol:g}, {outcome}"),
        ]
        if self.cause:
            rows += [("likely cause", self.cause), ("cure", self.cure)]
        return rows + [("not the textbook", departure) for departure in self.departures]

    def __str__(self) -> str:
        lines = (
            textwrap.fill(text, 100, initial_indent=f"  {name:<18}", subsequent_indent=" " * 20)
            for name, text in self._rows()
        )
        return "\n".join([self._headline(), *lines])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th style="text-align:left">{name}</th><td style="text-align:left">{html.escape(text)}</td></tr>'
            for name, text in self._rows()
        )
        return f"<div><strong>{html.escape(self._headline())}</strong><table>{rows}</table></div>"


def _share(value: float) -> str:
    if not value:
        return "0"
    return f"{100 * value:.3g}%" if 1e-3 <= value < 9.99 else f"{value:.1e}"
