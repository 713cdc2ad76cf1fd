"""Where the augmented Lagrangian's Newton steps are taken: among coefficients, or among kernel expansions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from convexlin.data.moments import add_gram
from convexlin.data.rows import Rows
from convexlin.linalg import EPS, TINY, Array, inner, largest, norm
from convexlin.linalg.factor import Cholesky, conjugate_gradients
from convexlin.linalg.gather import gather_symmetric
from convexlin.losses import Box

_LENT_CURVATURE = 1e-11  # of one row's, to a coefficient with no penalty, which has none while no row is free
_CG_ACCURACY, _MOST_PRODUCTS = 1e-2, 1000


class Space(ABC):
    """Holds the primal point."""

    #: By how much σ rises after a round of one step, of two, and so on. The last serves for all longer rounds.
    growths: tuple[float, ...] = (100.0, 12.0, 4.0)

    def begin(self, box: Box, theta: Array, slope: Array) -> None:
        """Start a round. ``theta`` then changes in place, and ``slope`` is its derivative in the residual."""
        self.box, self.theta, self.slope = box, theta, slope
        self.free = box.is_free(theta)

    @abstractmethod
    def direction(self) -> tuple[Array, float, float]:
        """Find the Newton step. Returns its change of the scores, the rate of descent, and its ``‖Δw‖²``."""

    @abstractmethod
    def advance(self, t: float, change: Array, switched: Array) -> None:
        """Take ``t`` times the step, which moved ``θ`` by ``change`` and the rows ``switched`` across a bound."""

    @abstractmethod
    def noise(self) -> float:
        """The rounding of a score."""

    def is_stationary(self, goal: float, exact: bool) -> bool:
        """Whether the round is solved. ``exact`` says that its last step changed no row's side."""
        return exact

    def growth(self, steps: int) -> float:
        return self.growths[min(steps, len(self.growths)) - 1]


class Coefficients(Space):
    """``z`` itself, under the penalty ``½ Σ penaltyⱼ·zⱼ²``. The Hessian is kept up to date, and factored.

    ``outside`` is ``X̃ᵀθ`` over rows that are not here, and ``sizes`` the typical size of each column.
    ``rhs``, the right-hand side of the Newton system, is minus the gradient.
    """

    def __init__(
        self,
        rows: Rows,
        z: Array,
        penalty: Array,
        intercept: bool,
        sizes: Array,
        outside: Array | None = None,
        exact: bool = False,
    ) -> None:
        self.rows, self.z, self.penalty, self.intercept, self.sizes = rows, z, penalty, intercept, sizes
        self.outside = np.zeros(len(z)) if outside is None else outside
        self.exact = exact

    def begin(self, box: Box, theta: Array, slope: Array) -> None:
        super().begin(box, theta, slope)
        self.rhs = self.rows.adjoint(theta, exact=self.exact) + self.outside - self.penalty * self.z
        self._hessian: Array | None = None

    def _solve(self) -> Array:
        if self._hessian is None:
            self._hessian = np.diag(self.penalty)
            chosen = self.free.nonzero()[0]
            add_gram(self.rows, self._hessian, chosen, self.slope[chosen])
            unpenalised = (self.penalty == 0).nonzero()[0]
            self._hessian[unpenalised, unpenalised] += _LENT_CURVATURE * self.slope[0] * self.sizes[unpenalised] ** 2
            self._damping = 0.0
        factor = Cholesky(self._hessian if self.intercept else self._hessian[:-1, :-1], self._damping)
        self._damping = factor.damping
        return factor.solve(self.rhs) if self.intercept else np.append(factor.solve(self.rhs[:-1]), 0.0)

    def direction(self) -> tuple[Array, float, float]:
        self._step = step = self._solve()
        self._penalised_step = self.penalty * step
        return self.rows.scores(step), float(self.rhs @ step), float(self._penalised_step @ step)

    def advance(self, t: float, change: Array, switched: Array) -> None:
        self.z += t * self._step
        self.rhs += self.rows.adjoint(change) - t * self._penalised_step
        if len(switched):
            theta = self.theta[switched]
            now = (self.box.lower[switched] < theta) & (theta < self.box.upper[switched])
            weights = self.slope[switched] * (now.view(np.int8) - self.free[switched].view(np.int8))
            self.free[switched] = now
            if self._hessian is not None and len(switched) < np.count_nonzero(self.free):
                add_gram(self.rows, self._hessian, switched, weights)
            else:
                self._hessian = None

    def noise(self) -> float:
        return EPS * float(self.sizes @ np.abs(self.z))

    def is_stationary(self, goal: float, exact: bool) -> bool:
        allowed = goal * max(norm(self.z[:-1]), min(1 / (norm(self.sizes[:-1]) + TINY), largest(self.theta)))
        imbalance = abs(self.rhs[-1]) * self.intercept * norm(self.sizes[:-1])
        return exact or max(norm(self.rhs[:-1]), imbalance) <= allowed

    def restricted(self, near: Array, theta: Array) -> Self:
        """The space of the rows ``near``, with the others' multipliers fixed. It moves the same ``z``."""
        far = theta.copy()
        far[near] = 0
        outside = self.outside + self.rows.adjoint(far, exact=self.exact)
        return type(self)(self.rows.take(near), self.z, self.penalty, self.intercept, self.sizes, outside, self.exact)


class WideCoefficients(Coefficients):
    """For too many columns to factor the Hessian: steps by conjugate gradients on the free rows."""

    growths = (4.0, 4.0, 4.0, 2.0)

    def _solve(self) -> Array:
        chosen = self.free.nonzero()[0]
        rows, weights = self.rows.take(chosen), self.slope[chosen]
        diagonal = self.penalty.copy()
        diagonal[-1] = _LENT_CURVATURE * self.slope[0]
        # The penalty's identity is kept as the preconditioner: it clusters the eigenvalues off the free rows' span.
        inverse = np.ones(len(diagonal))
        if len(chosen):
            inverse[-1] = rows.squares.mean() / len(chosen) + 1 / weights.sum()
        else:
            inverse[-1] = 1 / diagonal[-1]
        inverse[-1] *= self.intercept
        self.rhs[-1] *= self.intercept

        def times(p: Array) -> Array:
            return rows.gram_times(weights, p) + diagonal * p

        return conjugate_gradients(times, self.rhs, inverse.__mul__, _CG_ACCURACY, _MOST_PRODUCTS)[0]

    def is_stationary(self, goal: float, exact: bool) -> bool:
        return super().is_stationary(goal, False)


class Expansion(Space):
    """``w = Σ βᵢφ(xᵢ)`` with the Gram matrix ``K`` held. ``outside`` is ``Σθ`` over rows that are not here."""

    growths = (1000.0, 30.0, 30.0, 5.0)

    def __init__(self, K: Array, beta: Array, intercept: bool, outside: float = 0.0) -> None:
        self.K, self.beta, self.intercept, self.outside = K, beta.copy(), intercept, outside
        self._factored = np.empty(0)

    def _factor(self, chosen: Array) -> None:
        key = np.append(chosen, self.slope[chosen])
        if not np.array_equal(key, self._factored):
            matrix = gather_symmetric(self.K, chosen, chosen, self.K)
            matrix.flat[:: len(chosen) + 1] += 1 / self.slope[chosen]
            self._cholesky = Cholesky(matrix)
            self._factored = key
            self._response = self._cholesky.solve(np.ones(len(chosen)))

    def _times(self, v: Array) -> Array:
        support = v.nonzero()[0]
        return v[support] @ self.K[support] if 3 * len(support) < len(v) else self.K @ v

    def direction(self) -> tuple[Array, float, float]:
        chosen = self.free.nonzero()[0]
        lag = self.theta - self.beta
        total = (float(self.theta.sum()) + self.outside) * self.intercept
        step, step_b = lag.copy(), total / self.slope[0]
        if len(chosen):
            self._factor(chosen)
            step[chosen] = 0
            step[chosen] = self._cholesky.solve(lag[chosen] / self.slope[chosen] - self._times(step)[chosen])
            step_b = self.intercept * (step.sum() + self.beta.sum() + self.outside) / self._response.sum()
            step[chosen] -= step_b * self._response
        self._step = step
        product = self._times(step)
        return product + step_b, inner(lag, product) + step_b * total, max(inner(step, product), TINY)

    def advance(self, t: float, change: Array, switched: Array) -> None:
        self.beta += t * self._step
        if t == 1:  # rounding must not leave a lag on rows that are at their bounds
            self.beta[~self.free] = (self.theta - change)[~self.free]
        self.free = self.box.is_free(self.theta)

    def noise(self) -> float:
        lengths = np.sqrt(np.abs(self.K.diagonal()))
        return EPS * float(lengths.mean() * (lengths @ np.abs(self.beta))) / 8
