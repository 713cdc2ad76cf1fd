"""The models. Throughout, ``f = Xw + b``, ``s`` are the sample weights, ``S = Σs``, and
``R(w) = l1·‖w‖₁ + (l2/2)·‖w‖²``. Of two classes, the one that sorts last has ``y = +1``.
"""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import scipy.linalg

from convexlin.kernels import as_kernel
from convexlin.linalg import Array, largest
from convexlin.problems.base import LARGEST_FACTORED, Problem
from convexlin.problems.gram import Gram, precision_of
from convexlin.problems.likelihoods import CrossEntropy, LogLoss
from convexlin.problems.losses import SmoothLoss, SquaredError
from convexlin.problems.margin_loss import MarginLoss
from convexlin.problems.penalty import Penalty
from convexlin.validation import as_number, as_vector, refuse

if TYPE_CHECKING:
    from convexlin.linalg.span import Span


class Regression(Problem):
    """A smooth mean loss plus ``R(w)``."""

    l1: float
    l2: float

    def __init__(
        self, X: Any, y: Any, *, l1: float = 0.0, l2: float = 0.0, sample_weight: Any = None, intercept: bool = True
    ) -> None:
        self._read_options(l1=l1, l2=l2)
        super().__init__(X, y, sample_weight, intercept)

    def _read_options(self, **options: Any) -> None:
        self._set(**{name: as_number(value, name, at_least=0) for name, value in options.items()})

    @property
    def options(self) -> dict[str, Any]:
        return {"l1": self.l1, "l2": self.l2}

    @property
    def penalty(self) -> Penalty:
        return Penalty(self.l1, self.l2)

    @property
    @abstractmethod
    def terms(self) -> SmoothLoss: ...

    @property
    def is_wide(self) -> bool:
        """Whether the certificate factors ``X`` from the side of its rows."""
        return False

    def require_certifiable(self) -> None:
        if not self.penalty and not self.is_wide:
            self.require_narrow()

    def sample(self, chosen: Array) -> Self:
        """The same problem on some of its ``rows``, for a solver to start from."""
        twin = self._variant()
        twin._set(shared={}, column_sizes=self.column_sizes, rows=self.rows.take(chosen))
        twin._set(target=self.target[chosen], weight=self.weight[chosen])
        return twin


class LeastSquares(Regression):
    """Minimise ``(1/S) Σ sᵢ (yᵢ − fᵢ)² + R(w)``. ``alpha`` holds the residuals."""

    title = "least squares"
    page = "least_squares"

    def _read_targets(self, y: Any) -> None:
        values = as_vector(y, "y", self.n_samples)
        self._set(_y=values, target=values if len(self.kept) == len(values) else values[self.kept])

    @cached_property
    def terms(self) -> SquaredError:
        return SquaredError(self.target, self.weight / self.weight.sum(), self.intercept)

    def hessian(self) -> Array:
        """The loss's, with respect to ``z``, as a new array."""
        return np.asarray(self.moments * (2 / self.moments[-1, -1]))

    @property
    def target_moments(self) -> Array:
        """``X̃ᵀ diag(weight) y``."""
        target, moments = self.shared.get("target", (None, None))
        if target is not self.target:
            self.shared["target"] = self.target, (moments := self.rows.pull(self.weight * self.target))
        return np.asarray(moments)

    @property
    def is_wide(self) -> bool:
        """Whether ``X`` is better factored from the side of its rows."""
        return self.rows.d > max(self.rows.n, 300) and self.rows.n <= LARGEST_FACTORED

    @cached_property
    def row_span(self) -> Span:
        """The span of the rows. Its null space holds the ``θ`` with ``Xᵀθ = 0``."""
        from convexlin.linalg.span import Span

        return Span(self.rows.transposed, np.ones(self.rows.d), False)

    def unexplained(self, values: Array) -> Array:
        """The residuals of ``values`` after their weighted regression on a wide ``X̃``."""
        null = self.row_span.null[:-1]
        if self.intercept and largest(null.sum(axis=0)) > 1e-9 * largest(null):
            null = null @ scipy.linalg.null_space(null.sum(axis=0)[None])
        root = np.sqrt(self.weight)
        basis = np.linalg.qr(null / root[:, None])[0]
        return np.asarray(basis @ (basis.T @ (root * values)) / root)


class Logistic(Regression):
    """Minimise ``(1/S) Σ sᵢ log(1 + exp(−yᵢfᵢ)) + R(w)``. ``alpha`` is the probability of the wrong class."""

    title = "logistic regression"
    page = "logistic"

    def _read_targets(self, y: Any) -> None:
        self._set(target=2.0 * self._read_classes(y, most=2) - 1)

    @cached_property
    def terms(self) -> LogLoss:
        return LogLoss(self.target, self.weight / self.weight.sum())


class Softmax(Regression):
    """Minimise the weighted mean cross-entropy plus ``R(w)``. ``w`` is d×K; ``alpha`` holds the probabilities."""

    title = "softmax regression"
    page = "softmax"

    def _read_targets(self, y: Any) -> None:
        self._set(target=self._read_classes(y))
        if len(self.target) > 20 and self.score_shape[0] > len(self.target) / 2 and self._y.dtype.kind == "f":
            raise refuse("y", f"looks continuous, with {self.score_shape[0]} distinct values; Softmax takes classes")

    @property
    def score_shape(self) -> tuple[int, ...]:
        assert self.classes is not None
        return (len(self.classes),)

    @cached_property
    def terms(self) -> CrossEntropy:
        return CrossEntropy(self.target, self.weight / self.weight.sum(), self.score_shape[0])


class MarginProblem(Problem):
    """A classifier that asks for ``yᵢfᵢ ≥ 1``. Under a kernel, ``gram`` is its Gram matrix."""

    gram: Gram | None

    def __init__(self, X: Any, y: Any, kernel: Any, sample_weight: Any, intercept: bool) -> None:
        self._set(kernel=as_kernel(kernel))
        super().__init__(X, y, sample_weight, intercept)
        self._set(gram=None if self.kernel is None else Gram(self.kernel, self.rows, precision_of(X)))

    def _read_targets(self, y: Any) -> None:
        self._set(target=2.0 * self._read_classes(y, most=2) - 1)

    def _read_options(self, **options: Any) -> None:
        pass

    @property
    def options(self) -> dict[str, Any]:
        return {}

    @property
    def penalty(self) -> Penalty:
        return Penalty(l2=1.0)

    @cached_property
    def terms(self) -> MarginLoss:
        return MarginLoss(self.target, self.weight, "hard")

    @cached_property
    def radius(self) -> float:
        """The root mean square length of the rows, in the kernel's space; 1 if they all vanish."""
        squares = self.rows.columns.squares.sum() if self.gram is None else np.abs(self.gram.diagonal).sum()
        return float(squares / self.rows.n) ** 0.5 or 1.0


class HardMarginSVM(MarginProblem):
    """Minimise ``½‖w‖²`` subject to ``yᵢfᵢ ≥ 1``. ``alpha ≥ 0`` prices those constraints."""

    title = "hard-margin SVM"

    def __init__(self, X: Any, y: Any, *, kernel: Any = None, intercept: bool = True) -> None:
        super().__init__(X, y, kernel, None, intercept)

    @property
    def page(self) -> str:
        return "hard_margin" if self.kernel is None else "kernel_svm"


class SoftMarginSVM(MarginProblem):
    """Minimise ``½‖w‖² + C Σ sᵢ ξᵢ`` with ``ξᵢ = max(0, 1 − yᵢfᵢ)``, or ``ξᵢ²`` for ``"squared_hinge"``.

    ``0 ≤ alphaᵢ ≤ C·sᵢ``, with no upper bound for the squared hinge.
    """

    title = "soft-margin SVM"
    C: float
    loss: Literal["hinge", "squared_hinge"]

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
        self._read_options(C=C, loss=loss)
        super().__init__(X, y, kernel, sample_weight, intercept)

    def _read_options(self, **options: Any) -> None:
        C, loss = options["C"], options["loss"]
        if not isinstance(loss, str) or loss not in ("hinge", "squared_hinge"):
            raise refuse("loss", f"must be 'hinge' or 'squared_hinge', not {loss!r}")
        if isinstance(C, float) and np.isposinf(C):
            raise refuse("C", "must be finite; for a hard margin, use HardMarginSVM")
        self._set(C=as_number(C, "C", above=0), loss=loss)

    @property
    def options(self) -> dict[str, Any]:
        return {"C": self.C, "loss": self.loss}

    @property
    def page(self) -> str:
        return "kernel_svm" if self.kernel is not None else "soft_margin" if self.loss == "hinge" else "squared_hinge"

    @cached_property
    def terms(self) -> MarginLoss:
        return MarginLoss(self.target, self.C * self.weight, self.loss)


class Perceptron(MarginProblem):
    """Find any ``w`` and ``b`` with ``yᵢfᵢ ≥ 1``. When they exist, the dual's optimum is ``alpha = 0``."""

    title = "perceptron"
    page = "perceptron"

    def __init__(self, X: Any, y: Any, *, kernel: Any = None, intercept: bool = True) -> None:
        super().__init__(X, y, kernel, None, intercept)

    @property
    def penalty(self) -> Penalty:
        return Penalty()
