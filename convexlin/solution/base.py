"""What every solution has."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from convexlin import frames
from convexlin.errors import ConvexlinError
from convexlin.linalg import Array, read_only
from convexlin.linalg.threads import own_threads
from convexlin.losses import IDENTITY, Link
from convexlin.model import Point, Problem
from convexlin.prediction import Scorer
from convexlin.records.archive import write
from convexlin.records.fields import Record, merged
from convexlin.records.labels import describe_classes
from convexlin.records.options import describe_options
from convexlin.records.scorers import describe_scorer
from convexlin.records.solutions import describe_link, describe_prices, prices_without_rows, without_rows
from convexlin.validation import as_flag, as_offset
from convexlin.verifier import Certificate
from convexlin.verifier.uniqueness import Uniqueness, uniqueness

if TYPE_CHECKING:
    from convexlin.data.span import Span
    from convexlin.inference import Errors, Inference, StandardErrors, Weights
    from convexlin.summary import Summary


class Attempt(NamedTuple):
    """One answer that was put to the verifier, with its worst residual, and the passes and seconds spent so far."""

    method: str
    certified: bool
    residual: float
    passes: float
    seconds: float


class NotSavedError(ConvexlinError, AttributeError):
    """A loaded model was asked for values per training row, which its file does not hold."""


def require_saved(values: Array | None, name: str) -> Array:
    if values is None:
        raise NotSavedError(
            f"This model was saved without {name}, which has an entry per training row. To keep it, save the "
            "original fit with save(path, duals=True)."
        )
    return values


class Saveable:
    """A fitted result, which states its own record. ``convexlin.saving`` has the way back."""

    #: The result's name in a file, which must outlive any renaming of its class.
    _kind: ClassVar[str]

    def save(self, path: str | os.PathLike[str], *, duals: bool = False) -> None:
        """Write the model to a file that ``convexlin.load`` reads.

        Of the training rows, it holds only a kernel's support vectors. ``duals=True`` adds ``alpha`` and all else
        that has an entry per row, from which the training data can be worked out.
        """
        write(self._record(as_flag(duals, "duals")), path)

    def _record(self, duals: bool) -> Record:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class Solution(Saveable):
    """An optimum with its certificate.

    ``prices`` has one entry per side constraint, in its shape: where ``unique["prices"]``, the rate at which the
    objective falls as the constraint is relaxed. ``options`` are the problem's, such as ``C`` or ``l2``, and
    ``had_offset`` says whether it had an offset. ``link`` turns a score into a prediction. ``trace`` lists what was
    tried. ``duals`` is ``alpha``, or ``None`` in a model saved without it. ``point`` is the same answer in the form
    that solvers and the verifier take, and ``training`` the problem it answers.
    """

    _kind = "general"

    scorer: Scorer
    classes: Array | None
    certificate: Certificate
    solver: str
    options: Mapping[str, Any]
    duals: Array | None = None
    prices: tuple[float | Array, ...] = ()
    training: Problem | None = None
    point: Point | None = None
    link: Link = IDENTITY
    had_offset: bool = False
    trace: tuple[Attempt, ...] = ()
    #: The span of the columns, or of the rows of a wide ``X``, if the solver factored them.
    _span: Span | None = None

    def __init__(self, **fields: Any) -> None:
        # dataclasses.replace reads every field, so alpha, which may raise, cannot be one; yet it can be replaced.
        if "alpha" in fields:
            fields["duals"] = fields.pop("alpha")
        if unknown := fields.keys() - self.__dataclass_fields__.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r}")
        self.__dict__.update(fields)

    @property
    def alpha(self) -> Array:
        """The dual variable, with one row per sample in the input's order."""
        return require_saved(self.duals, "alpha")

    @property
    def w(self) -> Array | None:
        """The coefficients; ``None`` under a non-linear kernel."""
        return read_only(self.scorer.coefficients) if self.scorer.kernel is None else None

    @property
    def b(self) -> Any:
        """The intercept: a number, or one per class for softmax."""
        return read_only(self.scorer.b) if np.ndim(self.scorer.b) else self.scorer.b

    @property
    def objective(self) -> float:
        return self.certificate.primal_value

    @property
    def problem(self) -> Problem:
        """The problem that was solved, side constraints included."""
        if self.training is None:
            raise ConvexlinError("This needs the training data, which a saved model does not hold.")
        return self.training

    @cached_property
    def unique(self) -> Uniqueness:
        """Whether ``w``, ``b``, ``alpha`` and any ``prices`` are the only optimal ones; ``None`` where unknown."""
        if self.point is None or not self.certificate.ok:
            return Uniqueness()
        with own_threads(), np.errstate(all="ignore"):
            return uniqueness(self.problem, self.point, self.certificate.tol)

    def decision_function(self, X: Any, *, offset: Any = None) -> Array:
        """The scores ``f`` of new rows. Without an ``offset`` they have none, whatever the training rows had."""
        scores = self.scorer(X)
        if offset is None:
            return scores
        frames.require_same_index(frames.indexes_of(X=X, offset=offset))
        return np.asarray(scores + as_offset(offset, len(scores), scores.shape[1:]))

    def predict(self, X: Any, *, offset: Any = None) -> Array:
        """Fitted means or quantiles, or labels. A score of exactly 0 predicts the last class."""
        scores = self.decision_function(X, offset=offset)
        if self.classes is None:
            return self.link.mean(scores)
        return self.classes.take(scores.argmax(axis=1) if scores.ndim == 2 else (scores >= 0).view(np.uint8))

    def summary(
        self, weights: Weights | None = None, *, errors: Errors | None = None, level: float = 0.95, baseline: Any = None
    ) -> Summary:
        """The estimates by name, with standard errors, p-values and intervals; or with the reason why there are none.

        ``weights`` says what the sample weights stand for: ``"frequency"`` (counts of repeated rows), ``"precision"``
        (inverse variances) or ``"sampling"`` (inverse chances of selection). Whole numbers are counts by default.
        ``errors`` is ``"classical"``, the default for a likelihood, or ``"sandwich"``. Softmax compares each class
        with the ``baseline``, which is the first by default.
        """
        from convexlin.summary import summarise

        return summarise(self._inference, weights, errors, level, baseline)

    def standard_errors(
        self, weights: Weights | None = None, *, errors: Errors | None = None, baseline: Any = None
    ) -> StandardErrors:
        """Of ``w`` and ``b``, as in ``summary``. With a ``baseline``, of each class's difference from that one."""
        from convexlin.summary import class_number

        return self._inference.standard_errors(weights, errors, class_number(self.problem, baseline))

    @property
    def rank(self) -> int:
        """The rank of ``X``, centred if there is an intercept, decided on equilibrated columns."""
        return self._inference.design.rank

    def degrees_of_freedom(self, weights: Weights | None = None) -> float:
        """The number of observations less that of the coefficients which the data determine."""
        return self._inference.degrees_of_freedom(weights)

    @property
    def log_likelihood(self) -> float:
        """Of the training rows. Where the family has a dispersion, any sample weights must be counts."""
        return self.log_likelihood_under(None)

    def log_likelihood_under(self, weights: Weights | None) -> float:
        """``log_likelihood`` for frequency or precision weights."""
        return self._inference.log_likelihood(weights)

    @cached_property
    def _inference(self) -> Inference:
        from convexlin.inference import Inference

        point = self.point or Point(self.scorer.coefficients, self.b, np.empty(0))  # an open problem has no θ here
        return Inference(self.problem, point, self.certificate, self._span)

    def _record(self, duals: bool) -> Record:
        return merged(self._record_without_scorer(duals), describe_scorer(self.scorer))

    def _record_without_scorer(self, duals: bool) -> Record:
        """Without ``duals``, nothing here has an entry per training row or names one."""
        fields = {
            "kind": self._kind,
            "predicts": "numbers" if self.classes is None else "labels",
            "link": describe_link(self.link),
            "had_offset": self.had_offset,
            "solver": self.solver,
            "options": describe_options(self.options),
            "certificate": (self.certificate if duals else without_rows(self.certificate)).to_dict(),
            "prices": len(self.prices),
        }
        if duals:
            arrays = describe_prices(self.prices) | {"alpha": self.alpha}
        else:
            coefficients = self.scorer.coefficients.size + np.size(self.b)
            rows = None if self.duals is None else len(self.duals)
            arrays = describe_prices(prices_without_rows(self.prices, coefficients, rows))
        return merged(describe_classes(self.classes), (fields, arrays))

    def __repr__(self) -> str:
        state = "certified" if self.certificate.ok else "NOT certified"
        summary = f"{self.certificate.model}; objective {self.objective:.10g}, {state}, by {self.solver}"
        return f"<{type(self).__name__}: {summary}>"
