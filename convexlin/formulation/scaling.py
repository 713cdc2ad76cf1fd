"""The centred, rescaled copy of a problem that solvers are given, and the way back to the user's units.

With ``X̃ = (X − centre)/column_scale`` and scores ``f̃ = (f − level)/score_scale``, the problem is the same, up to
the factor ``objective_scale``. Scales are powers of two, so they cost no rounding, and are 1 for data of
ordinary size. The targets are rescaled only for a loss that says how, by ``Loss.in_units``.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.formulation.page import Bound, Side
from convexlin.formulation.symbols import GENERAL, Which, gram_of, is_centrable, page_for, side_of, symbols_of
from convexlin.linalg import Array
from convexlin.losses import Hinge
from convexlin.model import Point, Problem, SideConstraints

_ORDINARY = 64  # sizes within this factor of 1 are left alone


class Scaled:
    """``page`` names the page for the problem, and ``symbols`` holds whatever it may ask for.

    A ``relaxed`` problem is a well-behaved neighbour, for when solvers return nothing on the real one: a hard
    margin is softened, and extreme costs and penalties are made moderate.
    """

    column_scale: Any
    #: What takes the multipliers of the side constraints to the user's units.
    price_scale: Array

    def __init__(self, problem: Problem, side: Which, relaxed: bool = False) -> None:
        self.problem = problem
        self.relaxed = relaxed
        self.page = page_for(problem, side)
        self.symbols = symbols_of(problem)
        self.level = 0.0
        self.score_scale = 1.0
        self.objective_scale: Any = 1.0
        self.kernel_means: Array | None = None

        if problem.kernel is None:
            self._scale_columns()
        else:
            self._scale_kernel()
        self._scale_targets()
        if problem.free_margin is not None:  # the margin takes up the scale, and so the scores do
            self.score_scale = self.objective_scale = self.column_scale**2
        elif problem.loss.hard or ("C" in problem.options and self.page not in GENERAL):
            self._scale_cost()
        else:
            self._scale_penalty()
        self.symbols["bounds"] = [self._scaled_bound(bound) for bound in self.symbols["bounds"]]
        if problem.centred_constraints is not None:
            self._scale_side(problem.centred_constraints)

    def _power_of_two(self, size: Any) -> Any:
        size = np.where(size > 0, size, 1.0)
        unusual = (size > _ORDINARY) | (size < 1 / _ORDINARY)
        return np.where(self.relaxed | unusual, 2.0 ** np.round(np.log2(size)), 1.0)[()]

    def _scale_columns(self) -> None:
        problem, rows = self.problem, self.problem.rows
        mean = rows.columns.total / rows.n
        # Centring fills in zeros, which solvers exploit, so it is kept for the columns that need it.
        needs_centring = mean**2 > 0.8 * rows.columns.squares / rows.n
        self.centre = np.where(is_centrable(problem) & needs_centring, mean, 0.0)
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
        K, self.kernel_means = gram_of(self.problem, centre=self.relaxed)
        if self.problem.is_feasibility_problem:
            self.column_scale = self._power_of_two(self.problem.radius**2)
            self.symbols["X"] = K / self.column_scale
        else:
            self.column_scale = self._power_of_two(np.abs(K.diagonal()).mean() ** 0.5)
            self.symbols["K"] = K / self.column_scale**2

    def _scale_targets(self) -> None:
        problem, risk = self.problem, self.problem.risk
        y, o = self.symbols["y"], self.symbols["o"]
        unit = float(self._power_of_two(risk.unit if risk.in_units_of_y else np.abs(y).mean()))
        if not (rescaled := problem.loss.in_units(unit)):
            return
        loss, self.objective_scale = rescaled
        if risk.in_units_of_y:
            middle = risk.weight @ risk.target if loss.quadratic else np.median(risk.target)
            self.level = float(middle) if problem.intercept else 0.0
            self.score_scale = unit
            o = o / unit
        else:
            o = o - math.log(unit)
        self.symbols |= {"loss": loss, "y": (y - self.level) / unit, "o": o}
        self.symbols |= {name: getattr(loss, name) for name in problem.options.keys() & {"delta", "epsilon"}}

    def _scale_cost(self) -> None:
        """An SVM keeps its ``½‖w‖²``, so ``C`` takes up the scale."""
        problem, s = self.problem, self.symbols["s"]
        loss_scale = self.objective_scale
        self.objective_scale = self.w_scale**2 if problem.penalty else 1.0
        C = self.symbols["C"] * loss_scale / self.objective_scale
        if self.relaxed:
            C = min(max(C, 1e-2), 1e2)
            s = s / s.mean()
        if self.relaxed and problem.classes is not None:
            self.symbols |= {"slack": "hinge", "loss": Hinge(), "ridge": 1.0}
            if self.page not in (*GENERAL, "kernel_svm"):
                self.page = "soft_margin"
        self.symbols |= {"C": C, "s": s, "p": C * s if math.isfinite(C) else s}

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

    def _scaled_bound(self, bound: Bound) -> Bound:
        level = bound.level / (bound.pick @ self.w_scale if np.ndim(self.w_scale) else self.w_scale)
        shrink = 1 / np.maximum(np.abs(level), 1)  # a distant bound would swamp the other costs of a dual
        by_column = scipy.sparse.diags_array(shrink.reshape(len(level), -1)[:, 0])
        return bound._replace(pick=by_column @ bound.pick, level=level * shrink)

    def _scale_side(self, constraints: SideConstraints) -> None:
        """The side constraints on the page's ``w`` and ``b``, each row at the size of 1."""
        classes = self.problem.scores_per_row
        G, H, h, equal = side_of(constraints.centred(self.centre), classes)
        h = h - self.level * H.sum(axis=1)
        G = G * np.repeat(np.broadcast_to(np.ravel(self.w_scale), len(self.centre)), classes)
        H = H * self.score_scale
        lengths = np.maximum(np.abs(G).max(axis=1), np.abs(H).max(axis=1))
        lengths[lengths == 0] = 1.0
        self.price_scale = self.objective_scale / lengths
        self.symbols["side"] = Side(G / lengths[:, None], H / lengths[:, None], h / lengths, equal)

    def point(self, w: Array, b: Any, dual: Array, rho: Any = None, *, prices: Array | None) -> Point:
        """A page's answer, in the user's units."""
        problem, shape = self.problem, self.problem.score_shape
        dual = np.array(dual * (self.objective_scale / self.score_scale), order="C").reshape(-1, *shape)
        theta = dual if self.page in GENERAL else problem.theta_of(dual)
        w = np.array(w, order="C").reshape(-1, *shape) * self.w_scale
        b = self.score_scale * np.broadcast_to(np.ravel(b), shape or 1).reshape(shape) + self.level
        rho = None if rho is None else float(self.score_scale * rho)
        if problem.kernel is None:
            z = np.concatenate([w, (b - self.centre @ w)[None]])
            point = problem.point(z, theta, None if prices is None else prices * self.price_scale)
            return dataclasses.replace(point, rho=rho)
        if "K" in self.symbols:  # the features in the expansion were scaled too
            w = w / self.column_scale
        if self.kernel_means is not None:
            b = b - self.kernel_means @ w
        return Point(w, b if shape else float(b), theta, rho=rho)
