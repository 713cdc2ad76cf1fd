"""The centred, rescaled problem that a page is applied to, and the way back to the user's units.

With ``X̃ = (X − centre)/column_scale`` and scores ``f̃ = (f − level)/score_scale``, the problem is the same, up to
the factor ``objective_scale``. Scales are powers of two, so they cost no rounding, and are 1 for data of
ordinary size. The targets are rescaled only for a loss that says how, by ``Loss.in_units``.
"""

from __future__ import annotations

import math
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.formulation.page import Side
from convexlin.linalg import Array
from convexlin.linalg.factor import Cholesky, double_centred
from convexlin.losses import Hinge
from convexlin.model import Point, Problem
from convexlin.model.bounds import Bounds
from convexlin.model.constraints import SideConstraints

_ORDINARY = 64  # sizes within this factor of 1 are left alone


class Scaled:
    """``page`` names the page for the problem, and ``symbols`` holds whatever it may ask for.

    A ``relaxed`` problem is a well-behaved neighbour, for when solvers return nothing on the real one: a hard
    margin is softened, and extreme costs and penalties are made moderate.
    """

    column_scale: Any

    def __init__(self, problem: Problem, side: str, relaxed: bool = False) -> None:
        self.problem = problem
        self.relaxed = relaxed
        has_prices = side == "dual" and problem.constraints is not None  # which no named dual has room for
        #: Whether the page is a general one, whose dual variable is ``θ`` and not a named model's ``alpha``.
        self.in_theta = has_prices or problem.page == "model"
        general = "model" if problem.kernel is None else "kernel_model"
        self.page = general if self.in_theta else problem.page
        self.level = 0.0
        self.score_scale = 1.0
        self.objective_scale: Any = 1.0
        self.kernel_means: Array | None = None
        self.symbols: dict[str, Any] = {"intercept": problem.intercept}

        if problem.kernel is None:
            self._scale_columns()
        else:
            self._scale_kernel()
        self._scale_targets()
        if problem.loss.hard or ("C" in problem.options and not self.in_theta):
            self._scale_cost()
        else:
            self._scale_penalty()
        self.symbols["bounds"] = problem.bounds and Bounds(*(end / self.w_scale for end in problem.bounds))
        self.symbols["side"] = None
        if side == "dual" and problem.centred_constraints is not None:
            self.symbols["side"] = self.side(problem.centred_constraints)

    def _power_of_two(self, size: Any) -> Any:
        size = np.where(size > 0, size, 1.0)
        unusual = (size > _ORDINARY) | (size < 1 / _ORDINARY)
        return np.where(self.relaxed | unusual, 2.0 ** np.round(np.log2(size)), 1.0)[()]

    def _scale_columns(self) -> None:
        problem, rows = self.problem, self.problem.rows
        mean = rows.columns.total / rows.n
        # Centring fills in zeros, which solvers exploit, so it is kept for the columns that need it.
        self.centre = np.where(problem.intercept & (mean**2 > 0.8 * rows.columns.squares / rows.n), mean, 0.0)
        rows = rows.shifted(self.centre)
        sizes: Any = np.sqrt(rows.columns.squares / rows.n)
        if problem.penalty:  # a penalty ties the columns' scales together
            sizes = np.exp(np.log(sizes[sizes > 0]).mean()) if sizes.any() else 1.0
        self.column_scale = self._power_of_two(sizes)
        if rows.sparse:
            self.symbols["X"] = rows.matrix @ scipy.sparse.diags_array(np.ones(rows.d) / self.column_scale)
        else:
            self.symbols["X"] = rows.matrix / self.column_scale

    def _scale_kernel(self) -> None:
        problem = self.problem
        assert problem.gram is not None
        K = problem.gram.whole()
        if problem.is_feasibility_problem:
            self.column_scale = self._power_of_two(problem.radius**2)
            self.symbols["X"] = K / self.column_scale
            return
        known = problem.gram.kernel.known_psd
        if problem.intercept and (self.relaxed or (not known and Cholesky(K, 1e-10).damping > 1e-10)):
            self.kernel_means = K.mean(axis=0)
            K = double_centred(K)  # only this need be semidefinite
        self.column_scale = self._power_of_two(np.abs(K.diagonal()).mean() ** 0.5)
        self.symbols["K"] = K / self.column_scale**2

    def _scale_targets(self) -> None:
        problem, risk = self.problem, self.problem.risk
        loss, y = problem.loss, problem.target
        o = np.zeros((len(y), *problem.score_shape)) if risk.offset is None else risk.offset
        unit = float(self._power_of_two(risk.unit if risk.in_units_of_y else np.abs(y).mean()))
        if rescaled := loss.in_units(unit):
            loss, self.objective_scale = rescaled
            if risk.in_units_of_y:
                middle = risk.weight @ risk.target if loss.quadratic else np.median(risk.target)
                self.level = float(middle) if problem.intercept else 0.0
                self.score_scale = unit
                o = o / unit
            else:
                o = o - math.log(unit)
            y = (y - self.level) / unit
        self.symbols |= {"loss": loss, "y": y, "o": o}
        if problem.score_shape:
            self.symbols["Y"] = np.eye(problem.score_shape[0])[y]

    def _scale_cost(self) -> None:
        """An SVM keeps its ``½‖w‖²``, so ``C`` takes up the scale."""
        problem = self.problem
        ridge = problem.penalty.plain_ridge
        self.objective_scale = self.w_scale**2 if ridge else 1.0
        C = problem.options.get("C", math.inf) / self.objective_scale
        s = problem.weight
        slack = problem.options.get("loss", "hard")
        if self.relaxed:
            C = min(max(C, 1e-2), 1e2)
            s = s / s.mean()
            slack = "hinge"
            ridge = 1.0
            self.symbols["loss"] = Hinge()
            if not self.in_theta and self.page != "kernel_svm":
                self.page = "soft_margin"
        p = C * s if math.isfinite(C) else s
        self.symbols |= {"C": C, "s": s, "slack": slack, "p": p, "N": problem.penalty, "ridge": ridge}

    def _scale_penalty(self) -> None:
        """The loss is made a mean, if it is far from one, and the penalty takes up the scale."""
        penalty, risk = self.problem.penalty, self.problem.risk
        total = self._power_of_two(risk.total_weight)
        self.objective_scale *= total
        w_scale = self.w_scale if penalty else 1.0
        factor = w_scale / self.objective_scale
        ridge = penalty.ridge * factor * w_scale
        if self.relaxed:
            factor /= max(factor * np.max(penalty.radii) / 1e2, 1.0)
            ridge = np.clip(ridge, 1e-3, 1e3)
        N = penalty.with_norm_times(float(factor))
        self.symbols |= {"p": risk.weight / total, "N": N, "ridge": ridge, "l1": N.radii, "l2": ridge}

    @property
    def w_scale(self) -> Any:
        scale = self.score_scale / self.column_scale
        return scale[:, None] if np.ndim(scale) and self.problem.score_shape else scale

    @property
    def dual_scale(self) -> Any:
        """Of ``θ``, and so of ``alpha``: where that is a probability, this is 1."""
        return self.objective_scale / self.score_scale

    def side(self, constraints: SideConstraints) -> Side:
        """A problem's ``centred_constraints`` on the page's ``w`` and ``b``, each row at the size of 1."""
        classes = self.problem.scores_per_row
        G, H = np.hsplit(constraints.centred(self.centre).G, [-classes])
        h = constraints.h - self.level * H.sum(axis=1)
        G = G * np.repeat(np.broadcast_to(np.ravel(self.w_scale), len(self.centre)), classes)
        H = H * self.score_scale
        lengths = np.maximum(np.abs(G).max(axis=1), np.abs(H).max(axis=1))
        lengths[lengths == 0] = 1.0
        price_scale = self.objective_scale / lengths
        return Side(G / lengths[:, None], H / lengths[:, None], h / lengths, constraints.equal, price_scale)

    def point(self, w: Array, b: Any, dual: Array, prices: Array | None) -> Point:
        """A page's answer, in the user's units. The ``prices`` already are."""
        problem, shape = self.problem, self.problem.score_shape
        dual = np.array(dual * self.dual_scale, order="C").reshape(-1, *shape)
        theta = dual if self.in_theta else problem.theta_of(dual)
        w = np.array(w, order="C").reshape(-1, *shape) * self.w_scale
        b = self.score_scale * np.broadcast_to(np.ravel(b), shape or 1).reshape(shape) + self.level
        if problem.kernel is None:
            return problem.point(np.concatenate([w, (b - self.centre @ w)[None]]), theta, prices)
        if "K" in self.symbols:  # the features in the expansion were scaled too
            w = w / self.column_scale
        if self.kernel_means is not None:
            b = b - self.kernel_means @ w
        return Point(w, b if shape else float(b), theta)

    def in_user_units(self, variables: dict[str, cp.Expression]) -> dict[str, cp.Expression]:
        problem, shown = self.problem, dict(variables)
        scales = {"w": self.w_scale, "alpha": self.dual_scale, "theta": self.dual_scale, "r": self.score_scale}
        if "mu" in shown:
            scales["mu"] = self.symbols["side"].price_scale
        for name in shown.keys() & scales.keys():
            shown[name] = _times(scales[name], shown[name])
        if "theta" in shown:
            shown["alpha"] = self._alpha(shown["theta"])
        if self.kernel_means is not None:
            shown.pop("b", None)  # an intercept of the centred kernel is not the user's
        if "b" in shown and problem.intercept:
            shown["b"] = self._intercept(shown["w"], shown["b"])
        if len(problem.kept) < problem.n_samples:
            scatter = scipy.sparse.eye_array(problem.n_samples, format="csc")[:, problem.kept]
            for name in shown.keys() & {"alpha", "theta", "r", "xi", "margin"}:
                shown[name] = scatter @ shown[name]
        return shown

    def _alpha(self, theta: cp.Expression) -> cp.Expression:
        """Each entry of a model's own ``alpha`` is an affine function of that of ``θ``."""
        at_zero = self.problem.alpha_of(np.zeros(theta.shape))
        slope = self.problem.alpha_of(np.ones(theta.shape)) - at_zero
        return _times(slope, theta) + at_zero

    def _intercept(self, w: cp.Expression, page_b: cp.Expression) -> cp.Expression:
        """From the user's ``w`` and the page's ``b``."""
        problem = self.problem
        b = _times(self.score_scale, page_b)
        if problem.score_shape:
            b = cp.vec(b, order="C")
        if problem.kernel is None and (shift := self.centre + problem.centre).any():
            b = b - shift @ w
        if isinstance(b, cp.Variable) and not self.level:
            return b
        return cp.reshape(b + self.level, b.shape, order="C")  # wrapped, to be recognised inside a user's constraint


def _times(scale: Any, expression: cp.Expression) -> cp.Expression:
    return expression if np.all(scale == 1) else cp.multiply(scale, expression)
