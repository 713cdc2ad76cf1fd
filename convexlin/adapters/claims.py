"""What an adapter hands to the audit: the problems that a tool solved, and its answers to them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from convexlin.adapters.tasks import Task
from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.validation import refuse

#: How far two ways of computing a score may differ, as a share of the sizes of its terms.
DOUBLE, EIGHT_DIGITS, SINGLE = 1e-9, 1e-6, 1e-4

AGAINST_THE_REST = "Each class is fitted against the rest, where the textbook has one softmax model."


@dataclass(frozen=True, eq=False)
class Claim:
    """A tool's answer to one task, in the problem's own terms. ``alpha`` may be unknown."""

    task: Task
    w: Array
    b: Any
    alpha: Array | None = None

    @classmethod
    def linear(cls, task: Task, w: Any, b: Any) -> Claim:
        """From coefficients with the tool's sign."""
        w, b = (task.sign * np.array(part, dtype=np.float64, order="C") for part in (w, b))
        return cls(task, w, b if b.ndim else float(b))

    @cached_property
    def scores(self) -> Array:
        """``f`` on the problem's rows of positive weight."""
        with own_threads():
            return self.task.problem.scores(self.w, self.b)

    @property
    def score_sizes(self) -> Array:
        """The sum of the magnitudes of each score's terms, which sets its rounding."""
        problem = self.task.problem
        if problem.gram is not None:
            return np.asarray(problem.gram.term_sizes(self.w) + abs(self.b))
        magnitudes, w = abs(problem.X)[problem.kept], np.abs(self.w)
        if self.alpha is not None:  # the tool may sum over support vectors, whose terms cancel to give w
            w = w + 1e-4 * (np.abs(self.alpha) @ magnitudes)
        return np.asarray(magnitudes @ w + np.abs(self.b))


@dataclass(frozen=True, eq=False)
class Circumstances:
    """What the tool says of its own run, from which the cause of an error is guessed.

    ``tolerance`` names its option for stopping, if it iterates, and ``limit`` a limit that it ran into. ``rank``
    is the rank that it found in the centred ``X``. ``unrecorded`` names what the user supplied from memory.
    ``centres_residuals`` says that it sets the intercept last, so that the residuals average 0, converged or not.
    """

    tolerance: str = ""
    limit: str = ""
    rank: int | None = None
    single_precision: bool = False
    centres_residuals: bool = False
    unrecorded: str = "X, y and sample_weight"


#: All that a LIBSVM or LIBLINEAR model file tells of its run.
FROM_FILE = Circumstances(tolerance="-e", unrecorded="C, the class weights and the data")


@dataclass(frozen=True, eq=False)
class Fit:
    """A tool's fitted model, read against the data.

    ``X`` is the matrix as the problems see it. ``scores`` are the tool's decision values on it, one column
    per claim or, for softmax, per class. ``decide`` turns such columns into class numbers; a regression has none.
    ``departures`` say how the problems differ from the textbook's.
    """

    tool: str
    claims: tuple[Claim, ...]
    X: Any
    scores: Array
    decide: Callable[[Array], Array] | None = None
    departures: tuple[str, ...] = ()
    circumstances: Circumstances = field(default_factory=Circumstances)

    def named(self, names: Sequence[str]) -> Fit:
        """The fit with names for the columns of ``X``, in each problem that has them. LIBLINEAR adds one more."""

        def renamed(claim: Claim) -> Claim:
            problem = claim.task.problem
            if not len(names) or problem.n_features < len(names):
                return claim
            all_names = [*names, "the constant column"][: problem.n_features]
            return replace(claim, task=replace(claim.task, problem=problem.named(all_names)))

        return replace(self, claims=tuple(map(renamed, self.claims)))

    def reproduced(self, precision: float, hint: str = "") -> Fit:
        """The fit itself, once the claims are seen to give the tool's own decision values."""
        columns = self.scores.reshape(len(self.scores), len(self.claims), -1)
        for number, claim in enumerate(self.claims):
            theirs = claim.task.sign * columns[claim.task.kept, number].reshape(claim.scores.shape)
            with np.errstate(invalid="ignore"):
                broken = ~(np.abs(claim.scores - theirs) <= precision * claim.score_sizes)
            if broken.any():
                place = tuple(np.argwhere(broken)[0])
                raise refuse(
                    "fitted",
                    f"cannot be audited, as its coefficients do not reproduce its own decision values{hint}: "
                    f"they give {claim.scores[place]:.10g} where it gives {theirs[place]:.10g}",
                    (claim.task.kept[place[0]],),
                )
        return self


def highest_score(scores: Array) -> Array:
    """The class with the highest score; of two classes with one score, the second where that is positive."""
    return np.asarray(scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).view(np.uint8))


def require_classes(labels: Array, weights: Array, classes: Array) -> None:
    """Refuse labels that cannot be those on which a model with these classes was fitted."""
    known, found = classes.tolist(), np.unique(labels).tolist()
    for label in found:
        if label not in known:
            row = np.argmax(labels == label)
            raise refuse("y", f"has a label that is not among the model's classes {known}: {label!r},", (row,))
    present = np.unique(labels[weights > 0]).tolist()
    for label in known:
        if label not in present:
            lacking = "no row of positive weight" if label in found else "no row"
            raise refuse("y", f"has {lacking} for the model's class {label!r}")


def unsupported(fitted: Any) -> InvalidProblemError:
    """The error for an object that no adapter reads."""
    return refuse(
        "fitted",
        f"is of type {type(fitted).__name__}, which cannot be audited. These can: scikit-learn's SVC, LinearSVC, "
        "LogisticRegression, LinearRegression, Ridge, Lasso and ElasticNet, and a Pipeline or fitted search that ends "
        "in one; the results of statsmodels' OLS, WLS and Logit; and a model from convexlin.adapters.load_model_file",
    )
