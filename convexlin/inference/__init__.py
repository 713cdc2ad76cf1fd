"""The statistical reading of a fit: its likelihood, its dispersion and its standard errors."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from convexlin.data.span import Span
from convexlin.inference import covariance
from convexlin.inference.conditions import Errors, Weights, implied_weights, obstacle, require_choice
from convexlin.inference.families import Family, family_of, unit_deviances
from convexlin.inference.rank import Design
from convexlin.linalg import Array, by_row, inner, largest
from convexlin.linalg.curvature import Curvature
from convexlin.linalg.threads import own_threads
from convexlin.losses import SmoothLoss
from convexlin.model import Point, Problem, require_problem
from convexlin.validation import printable, refuse
from convexlin.verifier import Certificate

__all__ = ["Errors", "Inference", "StandardErrors", "Weights"]

_ROUNDING = 1e-14


class StandardErrors(NamedTuple):
    """NaN marks a coefficient that dependent columns leave undetermined. ``b`` is 0 without an intercept."""

    w: Array
    b: Any


class Inference:
    """``span`` is the solver's, if it factored ``X``. ``family`` is ``None`` for a loss that is no likelihood."""

    def __init__(self, problem: Problem, point: Point, certificate: Certificate, span: Span | None) -> None:
        self.problem, self.point, self.certificate = problem, point, certificate
        self.family = None if problem.is_open else family_of(problem.loss)
        self._known_span = span

    @cached_property
    def design(self) -> Design:
        return Design(self.problem, self._known_span)

    @cached_property
    def obstacle(self) -> str | None:
        """What the problem has that would make standard errors mislead, if anything."""
        if not self.certificate.ok:
            return "an answer that is not certified"
        return obstacle(self.problem, self.point, self.certificate.tol)

    def _require_plain(self, subject: str) -> None:
        if self.obstacle:
            raise refuse("problem", f"has {self.obstacle}. {subject} is defined only without that")

    def _require_family(self, subject: str) -> Family:
        if self.family is None:
            name = printable(require_problem(self.problem).loss.name)
            raise refuse("problem", f"has the {name} loss, which is no known likelihood, and so has no {subject}")
        return self.family

    def kind_of(self, weights: Weights | None) -> Weights:
        """What the sample weights stand for."""
        require_choice(weights, "weights", Weights)
        if kind := weights or implied_weights(self.problem):
            return kind
        raise refuse(
            "weights",
            "must say what the sample weights are, since they are not whole numbers: 'frequency' (counts of "
            "repeated rows), 'precision' (inverse variances) or 'sampling' (inverse chances of selection). Pass it "
            "to summary, standard_errors, residual_sd_under, log_likelihood_under or degrees_of_freedom",
        )

    def errors_of(self, errors: Errors | None, weights: Weights | None) -> Errors:
        """Classical errors need a likelihood."""
        require_choice(errors, "errors", Errors)
        if self.family is not None and weights != "sampling":
            return errors or "classical"
        if errors == "classical":
            cause = "sampling weights define none" if self.family else f"{self.problem.name} is no known one"
            raise refuse("errors", f"can be 'classical' only for a likelihood, and {printable(cause)}")
        return "sandwich"

    @cached_property
    @own_threads()
    def _scores(self) -> Array:
        return self.problem.risk.with_offset(self.problem.scores(self.point.w, self.point.b))

    @property
    def _slopes(self) -> Array:
        """``ℓ′``, from ``θ``, which is more accurate than the difference of ``y`` and the scores."""
        return -self.point.theta / by_row(self.problem.risk.weight, self.point.theta)

    def _curvature(self, expected: bool) -> Curvature:
        """``ℓ″``. It is affine in ``y`` for a family with a dispersion, and free of ``y`` for the others."""
        loss = self.problem.loss
        assert isinstance(loss, SmoothLoss)
        at_mean = expected and self.family is not None and self.family.dispersed
        return loss.hessian(loss.link.mean(self._scores) if at_mean else self.problem.target, self._scores)

    @property
    def parameters(self) -> int:
        """How many coefficients the data determine."""
        return (self.design.rank + self.problem.intercept) * max(self.problem.scores_per_row - 1, 1)

    def _observations(self, kind: Weights) -> float:
        return float(self.problem.weight.sum() if kind == "frequency" else len(self.problem.weight))

    def degrees_of_freedom(self, weights: Weights | None) -> float:
        self._require_plain("A count of degrees of freedom")
        return self._observations(self.kind_of(weights)) - self.parameters

    def _unbiasing_factor(self, kind: Weights) -> float:
        """``n/(n − p)``, by which squared residuals fall short of the noise."""
        freedom = self.degrees_of_freedom(kind)
        if freedom <= 0:
            raise refuse("X", "has no more observations than coefficients, so the noise cannot be estimated")
        return self._observations(kind) / freedom

    def mean_squared_residual(self) -> float:
        """Of Pearson's residuals, which for least squares are the plain ones."""
        factor = self._require_family("dispersion").deviance_per_loss / 2
        slopes, information = self._slopes, self._curvature(expected=True).diagonal
        standardised = np.divide(slopes, information, out=np.zeros(len(slopes)), where=information > 0)
        return factor * inner(self.problem.risk.weight * slopes, standardised)

    def _plain_dispersion(self, kind: Weights) -> float:
        """Under precision weights, that of a row of weight 1."""
        dispersion = self.mean_squared_residual()
        return dispersion * float(self.problem.weight.mean()) if kind == "precision" else dispersion

    def dispersion(self, weights: Weights | None) -> float:
        """Pearson's ``χ²`` over the degrees of freedom."""
        self._require_plain("An unbiased estimate of the noise")
        kind = self.kind_of(weights)
        return self._unbiasing_factor(kind) * self._plain_dispersion(kind)

    @property
    def fits_exactly(self) -> bool:
        """Whether the residuals of a regression are only rounding."""
        y, means = self.problem.target, self.problem.loss.link.mean(self._scores)
        return largest(means - y) <= _ROUNDING * largest(y)

    def deviance(self) -> float:
        return inner(self.problem.weight, unit_deviances(self.problem.loss, self.problem.target, self._scores))

    def log_likelihood(self, weights: Weights | None) -> float:
        """At the likeliest variance for least squares, and at Pearson's dispersion for the others that have one."""
        family, problem = self._require_family("log-likelihood"), self.problem
        require_choice(weights, "weights", Weights)
        if not family.dispersed:
            return float(family.saturated(problem.loss, problem.target, 1 / problem.weight).sum()) - self.deviance() / 2
        kind = self.kind_of(weights)
        if kind == "sampling":
            raise refuse("weights", "is 'sampling', and such weights define no likelihood")
        dispersion = self._plain_dispersion(kind) if problem.loss.quadratic else self.dispersion(kind)
        if not dispersion:
            return math.inf
        copies = problem.weight if kind == "frequency" else np.ones(len(problem.weight))
        with np.errstate(all="ignore"):
            saturated = family.saturated(problem.loss, problem.target, dispersion * copies / problem.weight)
        if not np.isfinite(saturated).all():
            raise refuse("y", f"has a density under the {problem.loss.name} loss that overflows")
        misfit = self._observations(kind) if problem.loss.quadratic else self.deviance() / dispersion
        return inner(copies, saturated) - misfit / 2

    @own_threads()
    def standard_errors(self, weights: Weights | None, errors: Errors | None, baseline: int | None) -> StandardErrors:
        """Under softmax, of each class's coefficients less the ``baseline``'s, or else less their mean."""
        problem = self.problem
        self._require_plain("A standard error")
        problem.require_factorable(problem.rows.d * problem.scores_per_row, "coefficients", "for standard errors")
        kind = self.kind_of(weights)
        classical = self.errors_of(errors, weights) == "classical"
        curvature = self._curvature(expected=classical).weighted(problem.weight)
        if classical:
            assert self.family is not None
            slopes = None
            scale = 2 * self.dispersion(kind) / self.family.deviance_per_loss if self.family.dispersed else 1.0
        else:
            unbiasing = self._unbiasing_factor(kind)  # which also refuses a fit that has no residuals left
            slopes = self._slopes * by_row(problem.weight ** (0.5 if kind == "frequency" else 1), self._scores)
            scale = unbiasing if problem.loss.quadratic else 1.0

        if problem.loss.quadratic:
            span = self.design.span
        else:
            span = Span(problem.rows, curvature.by_row, problem.intercept, centre=problem.centre)
        contrasts = np.eye(problem.scores_per_row)
        if problem.score_shape:
            contrasts = contrasts - (contrasts.mean(axis=0) if baseline is None else contrasts[baseline])
        deviations = np.sqrt(scale * covariance.variances(problem, span, curvature, slopes, contrasts))
        if problem.score_shape:
            return StandardErrors(deviations[:-1], deviations[-1])
        return StandardErrors(deviations[:-1, 0], float(deviations[-1, 0]))
