"""What an adapter hands to the audit: the problems that a tool solved, and its answers to them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from convexlin.adapters.tasks import Task
from convexlin.errors import InvalidProblemError
from convexlin.linalg import TINY, Array
from convexlin.linalg.threads import own_threads
from convexlin.losses import IDENTITY, Link
from convexlin.validation import refuse

#: How far two ways of computing a score may differ, as a share of the sizes of its terms.
DOUBLE, EIGHT_DIGITS, SINGLE = 1e-9, 1e-6, 1e-4

AGAINST_THE_REST = "Each class is fitted against the rest, where the textbook has one softmax model."


@dataclass(frozen=True, eq=False)
class Claim:
    """A tool's answer to one task, in the problem's own terms.

    The dual variable ``theta`` may be unknown. ``derived`` names the parts that the tool did not give itself.
    The tool's scores are ``scale`` times the problem's, apart from the task's sign.
    """

    task: Task
    w: Array
    b: Any
    theta: Array | None = None
    derived: tuple[str, ...] = ("alpha",)
    scale: float = 1.0

    @classmethod
    def linear(cls, task: Task, w: Any, b: Any) -> Claim:
        """From coefficients with the tool's sign."""
        w, b = (task.sign * np.array(part, dtype=np.float64, order="C") for part in (w, b))
        return cls(task, w, b if b.ndim else float(b))

    @cached_property
    def products(self) -> Array:
        """The scores without the intercept."""
        with own_threads():
            return self.task.problem.scores(self.w, 0 * self.b)

    @cached_property
    def scores(self) -> Array:
        """``f`` on the problem's rows of positive weight, without any offset."""
        if self.task.problem.gram is not None:
            return np.asarray(self.products + self.b)
        with own_threads():  # from centred columns, where the two parts would cancel
            return self.task.problem.scores(self.w, self.b)

    @cached_property
    def score_sizes(self) -> Array:
        """The sum of the magnitudes of each score's terms, which sets its rounding."""
        problem = self.task.problem
        if problem.gram is not None:
            return np.asarray(np.add.outer(problem.gram.term_sizes(self.w), np.abs(self.b)))
        magnitudes, w = abs(problem.X)[problem.kept], np.abs(self.w)
        if self.theta is not None and "w" in self.derived:  # the terms of a sum over support vectors cancel
            w = w + 1e-4 * (magnitudes.T @ np.abs(self.theta)) / problem.penalty.plain_ridge
        return np.asarray(magnitudes @ w + np.abs(self.b))


@dataclass(frozen=True, eq=False)
class Circumstances:
    """What the tool says of its own run, from which the cause of an error is guessed.

    ``tolerance`` names its option for stopping, if it iterates, and ``limit`` a limit that it ran into. ``rank``
    is the rank that it found in the centred ``X``. ``unrecorded`` names what the user supplied from memory.
    ``centres_residuals`` says that it sets the intercept last, so that the residuals average 0, converged or not.
    ``single_cache`` says that it keeps kernel values in single precision, as LIBSVM does.
    """

    tolerance: str = ""
    limit: str = ""
    rank: int | None = None
    single_precision: bool = False
    centres_residuals: bool = False
    single_cache: bool = False
    unrecorded: str = "X, y and sample_weight"


#: All that a LIBSVM or LIBLINEAR model file tells of its run.
FROM_FILE = Circumstances(tolerance="-e", unrecorded="the options given with the file, and the data,")


@dataclass(frozen=True, eq=False)
class Fit:
    """A tool's fitted model, read against the data.

    ``tool`` is empty for bare numbers. ``X`` is the matrix as the problems see it. ``scores`` are the tool's decision
    values on it without any offset, one column per claim or, for softmax, per class; a tool that gives means instead
    has a ``link``. ``decide`` turns the columns of several claims into class numbers, and ``by_signs`` says that it
    reads only their signs. ``departures`` say how the problems differ from the textbook's.
    """

    tool: str
    claims: tuple[Claim, ...]
    X: Any
    scores: Array
    decide: Callable[[Array], Array] | None = None
    departures: tuple[str, ...] = ()
    circumstances: Circumstances = field(default_factory=Circumstances)
    link: Link = IDENTITY
    by_signs: bool = False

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
            theirs = columns[claim.task.kept, number].reshape(claim.scores.shape)
            with np.errstate(all="ignore"):
                scores, leeway = (
                    claim.task.sign * claim.scale * claim.scores,
                    precision * abs(claim.scale) * claim.score_sizes,
                )
                low, ours, high = (self.link.mean(scores + side * leeway) for side in (-1, 0, 1))
                broken = ~np.isclose(theirs.clip(low, high), theirs, rtol=precision / 100, atol=TINY)
            if broken.any():
                place = tuple(np.argwhere(broken)[0])
                raise refuse(
                    "fitted",
                    f"cannot be audited, as its coefficients do not reproduce its own decision values{hint}: "
                    f"they give {ours[place]:.10g} where it gives {theirs[place]:.10g}",
                    (claim.task.kept[place[0]],),
                )
        return self


def highest_score(scores: Array) -> Array:
    """The class with the highest score; of two classes with one score, the second where that is positive."""
    return np.asarray(scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).view(np.uint8))


def require_targets(y: Any) -> Any:
    """``y``, which only one class and a formula can do without."""
    if y is None:
        raise refuse("y", "is needed: pass the data that the model was fitted on")
    return y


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
        f"is of type {type(fitted).__name__}, which cannot be audited. These can: scikit-learn's linear and support "
        "vector models that the manual lists, and a Pipeline or fitted search that ends in one; glum's and skglm's "
        "estimators; the results of statsmodels' OLS, WLS, GLM, Logit, MNLogit, Poisson and QuantReg; a LIBSVM model, "
        "or one from convexlin.adapters.load_model_file; and a problem, with w= and b=",
    )
