"""The result of solving a problem: the same from every route."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from convexlin import frames, losses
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
from convexlin.validation import as_flag, as_number, as_offset, refuse
from convexlin.verifier import Certificate, Findings
from convexlin.verifier.uniqueness import Uniqueness, uniqueness

if TYPE_CHECKING:
    from convexlin.data.span import Span
    from convexlin.inference import Inference, StandardErrors, Weights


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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class LikelihoodSolution(Solution):
    """A fit that is also a statistical model.

    ``weights`` says what the sample weights stand for: ``"frequency"`` (counts of repeated rows), ``"precision"``
    (inverse variances) or ``"sampling"`` (inverse chances of selection). It may be left out for whole numbers,
    which are then counts.
    """

    #: The span of the columns, or of the rows of a wide ``X``, if the solver factored them.
    _span: Span | None = None

    @property
    def rank(self) -> int:
        """The rank of ``X``, centred if there is an intercept, decided on equilibrated columns."""
        return self._inference.rank()

    @property
    def log_likelihood(self) -> float:
        """The weighted sum of the labels' log-probabilities."""
        return self._inference.label_log_likelihood()

    def degrees_of_freedom(self, weights: Weights | None = None) -> float:
        """The number of observations less the rank of the model's columns, the intercept's included."""
        return self._inference.degrees_of_freedom(weights)

    def standard_errors(self, weights: Weights | None = None) -> StandardErrors:
        """Of ``w`` and ``b``, for unpenalised least squares and logistic regression."""
        return self._inference.standard_errors(weights)

    @cached_property
    def _inference(self) -> Inference:
        from convexlin.inference import Inference

        problem = self.problem
        assert self.point is not None
        return Inference(problem, self.point, self._span)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class LeastSquaresSolution(LikelihoodSolution):
    _kind = "least-squares"

    @property
    def singular_values(self) -> Array:
        """Of ``X``, centred if there is an intercept and weighted, from the largest down."""
        return self._inference.singular_values()

    @property
    def noise_variance(self) -> float:
        """The weighted mean of the squared residuals. Under frequency weights, the likeliest variance of the noise."""
        return self._inference.mean_squared_residual()

    @property
    def residual_sd(self) -> float:
        """The root of the unbiased estimate of the noise's variance. Any sample weights must be counts."""
        return self.residual_sd_under(None)

    def residual_sd_under(self, weights: Weights | None) -> float:
        """``residual_sd`` for this kind of weights. Under precision weights, it is that of a row of weight 1."""
        return self._inference.residual_sd(weights)

    @property
    def log_likelihood(self) -> float:
        """Under Gaussian noise of the likeliest variance. Any sample weights must be counts."""
        return self.log_likelihood_under(None)

    def log_likelihood_under(self, weights: Weights | None) -> float:
        """``log_likelihood`` for frequency or precision weights. Sampling weights define none."""
        return self._inference.gaussian_log_likelihood(weights)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class SoftmaxSolution(LikelihoodSolution):
    _kind = "softmax"

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """One probability per class, in the order of ``classes``."""
        from convexlin.linalg.probabilities import softmax

        return softmax(self.decision_function(X, offset=offset))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class LogisticSolution(LikelihoodSolution):
    _kind = "logistic"

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """The probabilities of the two classes, in the order of ``classes``."""
        from convexlin.linalg.probabilities import both_classes

        return both_classes(self.decision_function(X, offset=offset))

    def predict(self, X: Any, threshold: float = 0.5, *, offset: Any = None) -> Array:
        """The last class where its probability is at least ``threshold``."""
        assert self.classes is not None
        scores = self.decision_function(X, offset=offset)
        return self.classes.take((scores >= score_threshold(threshold)).view(np.uint8))


def score_threshold(probability: float) -> float:
    """The score at which a logistic model gives this probability."""
    from scipy.special import logit

    if as_number(probability, "threshold", at_least=0) > 1:
        raise refuse("threshold", f"must be a probability between 0 and 1, not {probability!r}")
    return float(logit(probability))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class SVMSolution(Solution):
    """A piecewise loss under a ridge penalty.

    ``b_interval`` holds every optimal intercept, and ``margin`` is the width ``2/‖w‖``. Where the margin is a
    variable, ``rho`` is the score at it, and the width is ``2ρ/‖w‖``.
    """

    _kind = "svm"

    b_interval: tuple[float, float]
    margin: float
    rho: float | None = None

    @property
    def support(self) -> Array:
        """The rows where ``alpha`` is not 0; it is exactly 0 elsewhere."""
        return np.flatnonzero(self.alpha)

    def _record_without_scorer(self, duals: bool) -> Record:
        fields, arrays = super()._record_without_scorer(duals)
        arrays["b_interval"] = np.array(self.b_interval, dtype=np.float64)
        arrays["margin"] = np.array(self.margin)
        if self.rho is not None:
            arrays["rho"] = np.array(self.rho)
        return fields, arrays


_LIKELIHOODS: dict[type[losses.Loss], type[LikelihoodSolution]] = {
    losses.Squared: LeastSquaresSolution,
    losses.Logistic: LogisticSolution,
    losses.Softmax: SoftmaxSolution,
}


def solution_of(findings: Findings, solver: str, trace: tuple[Attempt, ...] = (), span: Span | None = None) -> Solution:
    """The result for an examined pair, whether or not its certificate holds."""
    problem, point = findings.problem, findings.point
    scorer = Scorer.of(problem, point)
    shared: dict[str, Any] = {
        "scorer": scorer,
        "classes": problem.classes,
        "duals": read_only(_alpha_of_every_row(problem, point, scorer)),
        "certificate": findings.certificate,
        "solver": solver,
        "options": problem.options,
        "prices": ()
        if problem.constraints is None or point.prices is None
        else problem.constraints.split(point.prices),
        "training": problem,
        "point": point,
        "link": problem.loss.link,
        "had_offset": problem.offset is not None,
        "trace": trace,
    }
    if findings.b_interval is not None:
        rho = 1.0 if point.rho is None else point.rho
        margin = 2 * rho / findings.w_norm if findings.w_norm else rho and math.inf
        return SVMSolution(**shared, b_interval=findings.b_interval, margin=margin, rho=point.rho)
    kind = _LIKELIHOODS.get(type(problem.loss))
    return Solution(**shared) if kind is None else kind(**shared, _span=span)


def _alpha_of_every_row(problem: Problem, point: Point, scorer: Scorer) -> Array:
    """A row of weight 0 has no multiplier. In a named regression it still has a residual or a probability."""
    with np.errstate(all="ignore"):
        alpha = problem.scatter(problem.alpha_of(point.theta))
        if problem.has_alpha_without_weight and problem.left_out is not None:
            absent = np.flatnonzero(problem.sample_weight == 0)
            scores = scorer(problem.left_out.matrix) + (0.0 if problem.offset is None else problem.offset[absent])
            alpha[absent] = problem.alpha_without_weight(problem.y[absent], scores)
    return alpha
