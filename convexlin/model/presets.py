"""The named models: a loss and a penalty in their textbook scaling, with their own ``alpha`` and their own pages.

Throughout, ``f = Xw + b``, ``s`` are the sample weights, ``S = Σs``, and ``R(w) = l1·‖w‖₁ + (l2/2)·‖w‖²``. Of two
classes, the one that sorts last has ``y = +1``.
"""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np

from convexlin import losses
from convexlin.linalg import Array
from convexlin.model.model import Model
from convexlin.penalties import ElasticNet
from convexlin.validation import as_number, refuse


class _MeanLoss(Model):
    """A mean loss plus ``R(w)``. ``l1``, ``l2`` and the other options are as for ``ElasticNet`` and ``Model``."""

    has_alpha_without_weight = True
    _own_page: ClassVar[str]
    _kernel_page: ClassVar[str] = "model"
    _page_has_offset: ClassVar[bool] = False
    l1: Any
    l2: Any

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        l1: Any = 0.0,
        l2: Any = 0.0,
        sample_weight: Any = None,
        intercept: bool = True,
        offset: Any = None,
        bounds: Any = None,
        kernel: Any = None,
    ) -> None:
        self._build(X, y, {"l1": l1, "l2": l2}, kernel, intercept, sample_weight, offset, bounds)

    def _read_options(self, **options: Any) -> None:
        penalty = ElasticNet(**options)
        options = {"l1": penalty.l1, "l2": penalty.l2}
        self._set(penalty=penalty, options=options, **options)

    @property
    def page(self) -> str:
        by_column = not (isinstance(self.l1, float) and isinstance(self.l2, float))
        if by_column or self.bounds or (self.offset is not None and not self._page_has_offset):
            return "model"
        return self._own_page if self.kernel is None else self._kernel_page


class LeastSquares(_MeanLoss):
    """Minimise ``(1/S) Σ sᵢ (yᵢ − fᵢ)² + R(w)``. ``alpha`` holds the residuals."""

    title = "least squares"
    loss = losses.Squared()
    _own_page = "least_squares"
    _kernel_page = "kernel_ridge"

    def alpha_of(self, theta: Array) -> Array:
        return np.asarray(theta / self.risk.weight / 2)

    def theta_of(self, alpha: Array) -> Array:
        return np.asarray(2 * self.risk.weight * alpha)

    def alpha_without_weight(self, y: Array, f: Array) -> Array:
        return np.asarray(y - f)


class Logistic(_MeanLoss):
    """Minimise ``(1/S) Σ sᵢ log(1 + exp(−yᵢfᵢ)) + R(w)``. ``alpha`` is the probability of the wrong class."""

    title = "logistic regression"
    loss = losses.Logistic()
    _own_page = "logistic"
    _kernel_page = "kernel_logistic"

    def alpha_of(self, theta: Array) -> Array:
        return np.asarray(self.target * theta / self.risk.weight + 0.0)

    def theta_of(self, alpha: Array) -> Array:
        return np.asarray(self.risk.weight * self.target * alpha)

    def alpha_without_weight(self, y: Array, f: Array) -> Array:
        assert self.classes is not None
        return self.loss.link.mean(np.where(y == self.classes[-1], -f, f))


class Softmax(_MeanLoss):
    """Minimise the weighted mean cross-entropy plus ``R(w)``. ``w`` is d×K; ``alpha`` holds the probabilities."""

    title = "softmax regression"
    loss = losses.Softmax()
    _own_page = "softmax"

    def alpha_of(self, theta: Array) -> Array:
        alpha: Array = theta / -self.risk.weight[:, None]
        alpha[np.arange(len(alpha)), self.target] += 1
        return alpha

    def theta_of(self, alpha: Array) -> Array:
        """The own class's entry is summed from the others', which is more accurate, if that agrees to rounding."""
        from convexlin.linalg.probabilities import misses

        theta = misses(alpha, self.target, self.risk.weight)
        surplus = alpha.sum(axis=1) - 1
        surplus[np.abs(surplus) < 1e-14] = 0
        theta[np.arange(len(alpha)), self.target] -= self.risk.weight * surplus
        return theta

    def alpha_without_weight(self, y: Array, f: Array) -> Array:
        from convexlin.linalg.probabilities import softmax

        return softmax(f)


class Poisson(_MeanLoss):
    """Minimise ``(1/S) Σ sᵢ (exp(fᵢ) − yᵢfᵢ + yᵢ log yᵢ − yᵢ) + R(w)``. ``alpha`` holds the fitted means."""

    title = "Poisson regression"
    loss = losses.Poisson()
    _own_page = "poisson"
    _page_has_offset = True

    def alpha_of(self, theta: Array) -> Array:
        return np.asarray(self.target - theta / self.risk.weight)

    def theta_of(self, alpha: Array) -> Array:
        return np.asarray(self.risk.weight * (self.target - alpha))

    def alpha_without_weight(self, y: Array, f: Array) -> Array:
        return self.loss.link.mean(f)


class Quantile(_MeanLoss):
    """Minimise ``(1/S) Σ sᵢ max(q·rᵢ, (q − 1)·rᵢ) + R(w)``, where ``r = y − f``.

    ``alpha`` is the loss's slope in ``r``: ``q`` above the fit, ``q − 1`` below it, and between those on it.
    """

    title = "quantile regression"
    has_alpha_without_weight = False
    _own_page = "quantile"
    q: float

    def __init__(
        self, X: Any, y: Any, *, q: float = 0.5, l1: Any = 0.0, l2: Any = 0.0, sample_weight: Any = None,
        intercept: bool = True, offset: Any = None, bounds: Any = None, kernel: Any = None,
    ) -> None:  # fmt: skip
        self._build(X, y, {"q": q, "l1": l1, "l2": l2}, kernel, intercept, sample_weight, offset, bounds)

    def _read_options(self, **options: Any) -> None:
        loss = losses.Quantile(options.pop("q"))
        super()._read_options(**options)
        self._set(loss=loss, q=loss.q, options={"q": loss.q} | self.options)

    def alpha_of(self, theta: Array) -> Array:
        return np.asarray(theta / self.risk.weight)

    def theta_of(self, alpha: Array) -> Array:
        return np.asarray(self.risk.weight * alpha)


class Huber(_MeanLoss):
    """Minimise ``(1/S) Σ sᵢ h(yᵢ − fᵢ) + R(w)``, where ``h(r)`` is ``r²`` up to ``δ``, and ``2δ|r| − δ²`` beyond.

    ``alpha`` holds the residuals, clipped to ``±δ``.
    """

    title = "Huber regression"
    _own_page = "huber"
    delta: float

    def __init__(
        self, X: Any, y: Any, *, delta: float = 1.0, l1: Any = 0.0, l2: Any = 0.0, sample_weight: Any = None,
        intercept: bool = True, offset: Any = None, bounds: Any = None, kernel: Any = None,
    ) -> None:  # fmt: skip
        self._build(X, y, {"delta": delta, "l1": l1, "l2": l2}, kernel, intercept, sample_weight, offset, bounds)

    def _read_options(self, **options: Any) -> None:
        loss = losses.Huber(options.pop("delta"))
        super()._read_options(**options)
        self._set(loss=loss, delta=loss.delta, options={"delta": loss.delta} | self.options)

    alpha_of, theta_of = LeastSquares.alpha_of, LeastSquares.theta_of

    def alpha_without_weight(self, y: Array, f: Array) -> Array:
        return np.asarray((y - f).clip(-self.delta, self.delta))


class SVR(Model):
    """Minimise ``½‖w‖² + C Σ sᵢ max(|yᵢ − fᵢ| − ε, 0)``.

    ``alpha`` is signed: the multiplier of the tube's upper side less that of its lower, so ``|alphaᵢ| ≤ C·sᵢ``.
    """

    title = "support vector regression"
    C: float
    epsilon: float

    def __init__(
        self, X: Any, y: Any, *, C: float = 1.0, epsilon: float = 0.1, kernel: Any = None,
        sample_weight: Any = None, intercept: bool = True, offset: Any = None, bounds: Any = None,
    ) -> None:  # fmt: skip
        self._build(X, y, {"C": C, "epsilon": epsilon}, kernel, intercept, sample_weight, offset, bounds)

    def _read_options(self, **options: Any) -> None:
        loss = losses.EpsilonInsensitive(options["epsilon"])
        options = {"C": as_number(options["C"], "C", above=0), "epsilon": loss.epsilon}
        self._set(options=options, loss=loss, penalty=ElasticNet(l2=1), **options)

    def _loss_weights(self) -> Array:
        return np.asarray(self.C * self.weight)

    @property
    def page(self) -> str:
        return "model" if self.bounds or self.offset is not None else "svr"


class _Margins(Model):
    """A classifier that asks for ``yᵢfᵢ ≥ 1``, whose ``alpha`` is ``y·θ``."""

    def _loss_weights(self) -> Array:
        return self.weight

    def alpha_of(self, theta: Array) -> Array:
        return np.asarray(self.target * theta + 0.0)

    def theta_of(self, alpha: Array) -> Array:
        return np.asarray(self.target * alpha)


class HardMarginSVM(_Margins):
    """Minimise ``½‖w‖²`` subject to ``yᵢfᵢ ≥ 1``. ``alpha ≥ 0`` prices those constraints."""

    title = "hard-margin SVM"

    def __init__(self, X: Any, y: Any, *, kernel: Any = None, intercept: bool = True) -> None:
        self._build(X, y, {}, kernel, intercept)

    def _read_options(self, **options: Any) -> None:
        self._set(options={}, loss=losses.HardMargin(), penalty=ElasticNet(l2=1))

    @property
    def page(self) -> str:
        return "hard_margin" if self.kernel is None else "kernel_svm"


class SoftMarginSVM(_Margins):
    """Minimise ``½‖w‖² + C Σ sᵢ ξᵢ`` with ``ξᵢ = max(0, 1 − yᵢfᵢ)``, or ``ξᵢ²`` for ``"squared_hinge"``.

    ``0 ≤ alphaᵢ ≤ C·sᵢ``, with no upper bound for the squared hinge.
    """

    title = "soft-margin SVM"
    C: float

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        kernel: Any = None,
        loss: Literal["hinge", "squared_hinge"] = "hinge",
        sample_weight: Any = None,
        intercept: bool = True,
    ) -> None:
        self._build(X, y, {"C": C, "loss": loss}, kernel, intercept, sample_weight)

    def _read_options(self, **options: Any) -> None:
        C, name = options["C"], options["loss"]
        if not isinstance(name, str) or name not in ("hinge", "squared_hinge"):
            raise refuse("loss", f"must be 'hinge' or 'squared_hinge', not {name!r}")
        if isinstance(C, float) and np.isposinf(C):
            raise refuse("C", "must be finite; for a hard margin, use HardMarginSVM")
        C = as_number(C, "C", above=0)
        loss = losses.Hinge() if name == "hinge" else losses.SquaredHinge()
        self._set(options={"C": C, "loss": name}, C=C, loss=loss, penalty=ElasticNet(l2=1))

    def _loss_weights(self) -> Array:
        return np.asarray(self.C * self.weight)

    @property
    def page(self) -> str:
        if self.kernel is not None:
            return "kernel_svm"
        return "soft_margin" if self.options["loss"] == "hinge" else "squared_hinge"


class Perceptron(_Margins):
    """Find any ``w`` and ``b`` with ``yᵢfᵢ ≥ 1``. When they exist, the dual's optimum is ``alpha = 0``."""

    title = "perceptron"
    page = "perceptron"

    def __init__(self, X: Any, y: Any, *, kernel: Any = None, intercept: bool = True) -> None:
        self._build(X, y, {}, kernel, intercept)

    def _read_options(self, **options: Any) -> None:
        self._set(options={}, loss=losses.HardMargin(), penalty=ElasticNet())
