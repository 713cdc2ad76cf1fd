"""What the algorithms share: the shape of a step, and the rule for giving up."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np

from convexlin.api import solve
from convexlin.errors import NotCertifiedError
from convexlin.linalg import Array
from convexlin.model import Problem, require_problem
from convexlin.teaching.inputs import is_margin_model, is_textbook
from convexlin.validation import as_number, refuse

MOST_ROWS = 5_000
MOST_STEPS = 50_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Step:
    """The state after one update, counted from 1.

    ``rows`` are the samples that the update used. ``w`` is ``None`` under a kernel, and a value is ``None``
    where the algorithm has none. ``done`` marks the step that finishes the job.
    """

    number: int
    rows: tuple[int, ...]
    w: Array | None
    b: float
    alpha: Array
    primal_value: float | None = None
    dual_value: float | None = None
    done: bool

    def __post_init__(self) -> None:
        for array in (self.w, self.alpha):
            if array is not None:
                array.flags.writeable = False

    @property
    def gap(self) -> float | None:
        """The primal value less the dual value."""
        return None if self.primal_value is None or self.dual_value is None else self.primal_value - self.dual_value

    def _describe(self, update: str) -> str:
        w = "" if self.w is None or len(self.w) > 4 else f"w = ({', '.join(f'{v + 0:.4g}' for v in self.w)}), "
        gap = "" if self.gap is None else f"; gap {self.gap:.3g}"
        return f"step {self.number}: {update}; {w}b = {self.b + 0:.4g}{gap}{'; done' * self.done}"


AnyStep = TypeVar("AnyStep", bound=Step)


def require_model(problem: Problem, *models: type[Problem]) -> None:
    """Refuse a problem that is none of ``models``, has more than they state, or is too large to watch."""
    if not isinstance(require_problem(problem), models):
        names = " or ".join(model.__name__ for model in models)
        raise refuse("problem", f"must be a {names} for this algorithm, not a {type(problem).__name__}")
    extras = {
        "side constraints": problem.constraints is not None,
        "an offset": problem.offset is not None,
        "bounds": problem.bounds is not None,
        "a kernel": problem.kernel is not None and not is_margin_model(problem),
        "strengths by column": not is_textbook(problem),
    }
    for extra, present in extras.items():
        if present:
            raise refuse("problem", f"has {extra}, which this step-by-step algorithm does not take")
    if problem.n_samples > MOST_ROWS:
        raise refuse("X", f"has {problem.n_samples:,} rows, past the limit of {MOST_ROWS:,} for going step by step")


def gram_matrix(problem: Problem) -> Array:
    """The inner products of the rows of positive weight."""
    if problem.gram is not None:
        return problem.gram.whole()
    X = problem.X[problem.kept]
    return np.asarray((X @ X.T).toarray() if problem.rows.sparse else X @ X.T)


def limited(steps: Iterator[AnyStep], problem: Problem, max_steps: int | None) -> Iterator[AnyStep]:
    """The first ``max_steps`` steps; or, with no limit given, all of them or an error."""
    if max_steps is not None:
        return islice(steps, int(as_number(max_steps, "max_steps", at_least=0)))
    solve(problem)  # where there is nothing to reach, this raises the error with its witness
    return _to_the_end(steps)


def _to_the_end(steps: Iterator[AnyStep]) -> Iterator[AnyStep]:
    for step in islice(steps, MOST_STEPS):
        yield step
        if step.done:
            return
    raise NotCertifiedError(
        f"The algorithm stalled, or did not finish in {MOST_STEPS:,} steps. Standardise X, raise tol, "
        "or pass max_steps to see only the first steps."
    )
