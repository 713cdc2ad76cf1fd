"""The centred, rescaled problem that a page is applied to, and the way back to the user's units.

With ``X̃ = (X − centre)/column_scale`` and scores ``f̃ = (f − level)/score_scale``, the problem is the same, up to
the factor ``objective_scale``. Scales are powers of two, so they cost no rounding, and are 1 for data of
ordinary size.
"""

from __future__ import annotations

import math
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse

from convexlin.linalg import Array
from convexlin.linalg.factor import Cholesky, double_centred
from convexlin.model import Point, Problem

_ORDINARY = 64  # sizes within this factor of 1 are left alone


def _power_of_two(size: Any, always: bool) -> Any:
    size = np.where(size > 0, size, 1.0)
    return np.where(always | (size > _ORDINARY) | (size < 1 / _ORDINARY), 2.0 ** np.round(np.log2(size)), 1.0)[()]


class Scaled:
    """``page`` names the page for the problem, and ``symbols`` holds whatever it may ask for.

    A ``relaxed`` problem is a well-behaved neighbour, for when solvers return nothing on the real one: a hard
    margin is softened, and extreme costs and penalties are made moderate.
    """

    def __init__(self, problem: Problem, relaxed: bool = False) -> None:
        self.problem, self.page = problem, problem.page
        self.level, self.score_scale, self.kernel_means = 0.0, 1.0, None
        self.symbols: dict[str, Any] = {"y": problem.target, "s": problem.weight, "intercept": problem.intercept}
        if problem.kernel is None:
            self._scale_columns(relaxed)
        else:
            self._scale_kernel(relaxed)
        if problem.loss.strictly_convex:
            self._scale_regression(problem, relaxed)
            return
        self.objective_scale = self.alpha_scale = 1 / self.column_scale**2 if problem.penalty else 1.0
        self.symbols |= {
            "C": problem.options.get("C", math.inf) / self.alpha_scale,
            "loss": problem.options.get("loss", "hard"),
        }
        if relaxed:
            self.symbols |= {
                "C": min(max(self.symbols["C"], 1e-2), 1e2),
                "s": problem.weight / problem.weight.mean(),
                "loss": "hinge",
            }
            self.page = "kernel_svm" if self.page == "kernel_svm" else "soft_margin"

    def _scale_columns(self, relaxed: bool) -> None:
        problem, rows = self.problem, self.problem.rows
        mean, squares = rows.columns.total / rows.n, rows.columns.squares / rows.n
        # Centring fills in zeros, which solvers exploit, so it is kept for the columns that need it.
        self.centre = np.where(problem.intercept & (mean**2 > 0.8 * squares), mean, 0.0)
        rows = rows.shifted(self.centre)
        sizes: Any = np.sqrt(rows.columns.squares / rows.n)
        if problem.penalty:  # a penalty ties the columns' scales together
            sizes = np.exp(np.log(sizes[sizes > 0]).mean()) if sizes.any() else 1.0
        self.column_scale = _power_of_two(sizes, relaxed)
        self.symbols["X"] = (
            rows.matrix / self.column_scale
            if not rows.sparse
            else rows.matrix @ scipy.sparse.diags_array(np.ones(rows.d) / self.column_scale)
        )

    def _scale_kernel(self, relaxed: bool) -> None:
        problem = self.problem
        assert problem.gram is not None
        K, self.centre = problem.gram.whole(), np.zeros(problem.rows.n)
        if problem.is_feasibility_problem:
            self.column_scale = _power_of_two(problem.radius**2, relaxed)
            self.symbols["X"] = K / self.column_scale
            return
        if problem.intercept and (
            relaxed or (not problem.gram.kernel.known_psd and Cholesky(K, 1e-10).damping > 1e-10)
        ):
            self.kernel_means, K = K.mean(axis=0), double_centred(K)  # only this need be semidefinite
        self.column_scale = _power_of_two(np.abs(K.diagonal()).mean() ** 0.5, relaxed)
        self.symbols["K"] = K / self.column_scale**2

    def _scale_regression(self, problem: Problem, relaxed: bool) -> None:
        self.symbols["p"] = problem.risk.weight
        if problem.loss.quadratic:
            self.level = float(problem.risk.weight @ problem.target) * problem.intercept
            self.score_scale = float(_power_of_two(problem.risk.unit, relaxed))
            self.symbols["y"] = (problem.target - self.level) / self.score_scale
        elif problem.score_shape:
            self.symbols["Y"] = np.eye(problem.score_shape[0])[problem.target]
        self.objective_scale, self.alpha_scale = self.score_scale**2, self.score_scale
        l1 = problem.options["l1"] and problem.options["l1"] / (self.score_scale * self.column_scale)
        l2 = problem.options["l2"] and problem.options["l2"] / self.column_scale**2
        self.symbols |= {"l1": min(l1, 1e2), "l2": min(max(l2, 1e-3), 1e3)} if relaxed else {"l1": l1, "l2": l2}

    @property
    def w_scale(self) -> Any:
        scale = self.score_scale / self.column_scale
        return scale[:, None] if np.ndim(scale) and self.problem.score_shape else scale

    def point(self, w: Array, b: Any, alpha: Array, prices: Array | None) -> Point:
        """A page's answer, in the user's units."""
        problem, shape = self.problem, self.problem.score_shape
        theta = problem.theta_of(np.array(alpha * self.alpha_scale, order="C").reshape(-1, *shape))
        b = self.score_scale * np.broadcast_to(np.ravel(b), shape or 1).reshape(shape) + self.level
        if self.page == "kernel_svm":
            w = np.ravel(w) * self.alpha_scale
            return Point(w, float(b - (0 if self.kernel_means is None else self.kernel_means @ w)), theta)
        w = np.reshape(w, (-1, *shape)) * self.w_scale
        if problem.kernel is not None:
            return Point(w, float(b), theta)
        return problem.point(np.concatenate([w, (b - self.centre @ w)[None]]), theta, prices)

    def centred_coefficients(self, variables: dict[str, cp.Expression]) -> cp.Expression:
        """The problem's ``z.ravel()``, from a primal page's variables."""
        w = _times(self.w_scale, variables["w"])
        b = cp.vec(self.score_scale * variables["b"] + self.level, order="C") - self.centre @ w
        return cp.hstack([cp.vec(w, order="C"), b])

    def in_user_units(self, variables: dict[str, cp.Expression]) -> dict[str, cp.Expression]:
        problem, shown = self.problem, dict(variables)
        if "w" in shown:
            shown["w"] = _times(self.w_scale, shown["w"])
        if "b" in shown and problem.intercept:
            b = _times(self.score_scale, shown["b"])
            b = cp.vec(b, order="C") if problem.score_shape else b
            shift = self.centre + problem.centre if problem.kernel is None else self.centre
            b = b - shift @ shown["w"] if shift.any() else b
            # Wrapped, so that it can be recognised inside a user's constraint.
            shown["b"] = (
                b if isinstance(b, cp.Variable) and not self.level else cp.reshape(b + self.level, b.shape, order="C")
            )
        if self.kernel_means is not None:
            shown.pop("b", None)  # an intercept of the centred kernel is not the user's
        for name, scale in (("alpha", self.alpha_scale), ("r", self.score_scale), ("xi", 1.0), ("margin", 1.0)):
            if name in shown:
                shown[name] = _times(scale, shown[name])
                if len(problem.kept) < problem.n_samples:
                    shown[name] = scipy.sparse.eye_array(problem.n_samples, format="csc")[:, problem.kept] @ shown[name]
        return shown


def _times(scale: Any, expression: cp.Expression) -> cp.Expression:
    return expression if np.all(scale == 1) else cp.multiply(scale, expression)
