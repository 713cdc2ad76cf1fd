"""Small random DCP problems, strictly feasible and bounded by construction.

Each variable starts at a point inside its attributes. Every argument of an atom is shifted so that it is inside the
atom's domain there, and every inequality has room to spare. Each variable is then confined, or costs quadratically.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp


class _Draw:
    """The variables of one problem, and random affine functions of them."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.variables = [self._variable(name) for name in "xzW"[: self.rng.integers(1, 4)]]

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def normal(self, *shape: int) -> Any:
        return self.rng.normal(size=shape).round(2)

    def positive(self, *shape: int) -> Any:
        return self.rng.uniform(0.5, 1.5, size=shape).round(2)

    def definite(self, n: int) -> Any:
        root = self.normal(n, n)
        return root @ root.T / n + np.eye(n)

    def weight(self) -> Any:
        value = self.positive()
        return cp.Parameter(nonneg=True, value=value) if self.rng.random() < 0.2 else float(value)

    def _variable(self, name: str) -> cp.Variable:
        n = int(self.rng.integers(2, 4))
        shape = self.pick((), (n,), (n,), (n + 1,), (n, 1), (n, 2), (2, 1, 2))
        start, matrix = self.positive(*shape), self.definite(n)
        shape, attributes, start = self.pick(
            *[(shape, {}, self.normal(*shape))] * 8,
            (shape, {"nonneg": True}, start),
            (shape, {"nonpos": True}, -start),
            (shape, {"pos": True}, start),
            (shape, {"bounds": [start - 1, start + 0.5]}, start),
            (shape, {"bounds": [None, 2]}, start),
            ((n,), {"bounds": [np.where(np.arange(n) == 0, -np.inf, 0.0), 2]}, self.positive(n)),
            ((n, n), {"symmetric": True}, matrix - 2),
            ((n, n), {"PSD": True}, matrix),
            ((n, n), {"NSD": True}, -matrix),
            ((n, n), {"diag": True}, np.diag(self.normal(n))),
            ((n, n), {"sparsity": ([0, 1, 1], [0, 0, 1])}, np.zeros((n, n))),
        )
        variable = cp.Variable(shape, name=name, **attributes)
        variable.save_value(np.asarray(start))
        return variable

    def _rearranged(self, x: cp.Expression) -> cp.Expression:
        """One of CVXPY's affine atoms, applied to a variable."""
        v = cp.vec(x, order=self.pick("C", "F"))
        maps: list[Callable[[], Any]] = [
            *[lambda: x] * 6,
            lambda: cp.multiply(self.normal(*x.shape), x),
            lambda: x / self.positive(*x.shape),
            lambda: -x * self.weight(),
            lambda: cp.sum(x),
            lambda: cp.cumsum(v),
            lambda: v[::-1],
            lambda: v[self.rng.integers(v.size, size=3)],
            lambda: cp.hstack([v, 1, v[0]]),
            lambda: cp.vstack([v, 2 * v]),
            lambda: cp.concatenate([v, -v]),
            lambda: cp.convolve(self.normal(2), v),
            lambda: cp.diag(v),
            lambda: cp.outer(self.normal(2), v),
            lambda: v + self.normal(2, v.size),
        ]
        if x.ndim == 2 and not x.attributes["diag"]:  # CVXPY cannot index the value of a diagonal variable
            maps += [
                lambda: x.T,
                lambda: x[0],
                lambda: x @ self.normal(x.shape[1]),
                lambda: self.normal(2, x.shape[0]) @ x @ self.normal(x.shape[1], 2),
                lambda: cp.sum(x, axis=self.pick(0, 1), keepdims=self.pick(False, True)),
                lambda: cp.kron(self.normal(2, 1), x),
            ]
        if x.ndim == 2 and x.shape[0] == x.shape[1]:
            maps += [lambda: cp.trace(x), lambda: cp.diag(x), lambda: cp.upper_tri(x), lambda: x + x.T]
        if x.ndim == 3:
            maps += [lambda: cp.sum(x, axis=(0, 1)), lambda: cp.transpose(x, (2, 0, 1)), lambda: x[1]]
        return self.pick(*maps)()

    def _linear(self, shape: tuple[int, ...]) -> cp.Expression:
        x = self._rearranged(self.pick(*self.variables))
        if x.shape == shape and self.rng.random() < 0.7:
            return x
        matrix = self.normal(int(np.prod(shape)), x.size) / np.sqrt(x.size)
        sparse = sp.csr_array(matrix * (self.rng.random(matrix.shape) < 0.7))
        stored = self.pick(matrix, matrix, matrix, sparse, cp.Parameter(matrix.shape, value=matrix))
        product = stored @ (x if x.ndim == 1 else cp.vec(x, order="F"))
        return product if product.shape == shape else cp.reshape(product, shape, order="F")

    def through(self, target: Any) -> cp.Expression:
        """An affine expression that equals ``target`` at the start."""
        linear = self._linear(np.shape(target))
        if self.rng.random() < 0.3:
            linear = linear - self._linear(np.shape(target))
        return linear + (target - _value(linear))

    def free(self, *shape: int) -> cp.Expression:
        return self.through(self.normal(*shape))

    def inside(self, *shape: int) -> cp.Expression:
        return self.through(self.positive(*shape))

    def symmetric(self, n: int) -> cp.Expression:
        """Positive definite at the start."""
        half = self.through(self.definite(n) / 2)
        return half + half.T

    def axis(self) -> dict[str, Any]:
        return {"axis": self.pick(0, 1), "keepdims": self.pick(False, True)}


def _value(expression: cp.Expression) -> Any:
    value = expression.value
    return value.toarray() if sp.issparse(value) else np.asarray(value)


# Each gives a convex expression, of any shape.
ATOMS: dict[str, Callable[[_Draw], cp.Expression]] = {
    "abs": lambda d: cp.abs(d.free(*d.pick((), (3,), (2, 2)))),
    "cummax": lambda d: cp.cummax(d.free(3)),
    "cvar": lambda d: cp.cvar(d.free(4), 0.4),
    "dotsort": lambda d: cp.dotsort(d.free(3), d.normal(2)),
    "entr": lambda d: -cp.entr(d.inside(*d.pick((), (3,)))),
    "exp": lambda d: cp.exp(d.free(*d.pick((), (3,), (2, 2))) / 2),
    "geo_mean": lambda d: -cp.geo_mean(d.inside(3), d.pick(None, [1, 2, 1]), approx=d.pick(True, False)),
    "harmonic_mean": lambda d: -cp.harmonic_mean(d.inside(3)),
    "huber": lambda d: cp.huber(d.free(3), d.weight()),
    "inv_pos": lambda d: cp.inv_pos(d.inside(2)),
    "inv_prod": lambda d: cp.inv_prod(d.inside(2)),
    "kl_div": lambda d: cp.kl_div(*d.pick((d.inside(2), d.inside(2)), (d.inside(2), d.positive(2)))),
    "lambda_max": lambda d: cp.lambda_max(d.symmetric(3)),
    "lambda_min": lambda d: -cp.lambda_min(d.symmetric(2)),
    "lambda_sum_largest": lambda d: cp.lambda_sum_largest(d.symmetric(3), 2),
    "lambda_sum_smallest": lambda d: -cp.lambda_sum_smallest(d.symmetric(3), 2),
    "log": lambda d: -cp.log(d.inside(*d.pick((), (3,)))),
    "log1p": lambda d: -cp.log1p(d.inside(2) - 1),
    "log_det": lambda d: -cp.log_det(d.symmetric(d.pick(2, 3))),
    "log_sum_exp": lambda d: cp.log_sum_exp(d.free(2, 3), **d.pick({}, d.axis())),
    "logistic": lambda d: cp.logistic(d.free(3)),
    "matrix_frac": lambda d: cp.matrix_frac(d.free(2), d.pick(d.symmetric(2), d.definite(2))),
    "max": lambda d: cp.max(d.free(2, 3), **d.pick({}, d.axis())),
    "maximum": lambda d: cp.maximum(d.free(3), *d.pick([d.free(3)], [d.free(), 0.5], [d.normal(3)])),
    "min": lambda d: -cp.min(d.free(2, 3), **d.pick({}, d.axis())),
    "minimum": lambda d: -cp.minimum(d.free(2), d.pick(d.free(2), 1.0)),
    "mixed_norm": lambda d: cp.mixed_norm(d.free(2, 3), 2, 1),
    "neg": lambda d: cp.neg(d.free(3)),
    "norm": lambda d: cp.norm(d.free(3), d.pick(1, 2, "inf")),
    "norm along an axis": lambda d: cp.norm(d.free(2, 3), d.pick(1, 2, "inf"), **d.axis()),
    "norm of a matrix": lambda d: cp.norm(d.free(2, 3), d.pick(1, 2, "inf", "fro", "nuc")),
    "perspective": lambda d: _perspective(d),
    "pnorm": lambda d: cp.pnorm(d.free(3), d.pick(1.5, 3, 4), approx=d.pick(True, False)),
    "pnorm below 1": lambda d: -cp.pnorm(d.inside(3), d.pick(0.5, -1)),
    "pos": lambda d: cp.pos(d.free(*d.pick((), (3,), (2, 2)))),
    "power": lambda d: cp.power(d.inside(2), d.pick(1.5, 3, 4, -0.5, -2), approx=d.pick(True, False)),
    "power below 1": lambda d: -cp.power(d.inside(2), d.pick(0.25, 0.75)),
    "ptp": lambda d: cp.ptp(d.free(3)),
    "quad_form": lambda d: cp.quad_form(d.free(3), d.pick(d.definite(3), np.ones((3, 3)), sp.eye_array(3).tocsc())),
    "quad_over_lin": lambda d: cp.quad_over_lin(d.free(3), d.pick(d.inside(), 2.0)),
    "rel_entr": lambda d: cp.rel_entr(*d.pick((d.inside(2), d.inside(2)), (d.inside(2), d.positive(2)))),
    "scalene": lambda d: cp.scalene(d.free(3), 0.3, 0.7),
    "sqrt": lambda d: -cp.sqrt(d.inside(2)),
    "square": lambda d: cp.square(d.free(*d.pick((), (3,), (2, 2)))),
    "std": lambda d: cp.std(d.free(3)),
    "sum_largest": lambda d: cp.sum_largest(d.free(4), d.pick(2, 1.5)),
    "sum_smallest": lambda d: -cp.sum_smallest(d.free(4), 2),
    "sum_squares": lambda d: cp.sum_squares(d.free(2, 3), **d.pick({}, {}, d.axis())),
    "tr_inv": lambda d: cp.tr_inv(d.symmetric(2)),
    "tv": lambda d: cp.tv(d.free(*d.pick((4,), (2, 3)))),
    "var": lambda d: cp.var(d.free(3)),
    "von_neumann_entr": lambda d: -cp.von_neumann_entr(cp.symmetric_wrap(d.symmetric(2))),
    "xexp": lambda d: cp.xexp(cp.pos(d.inside(2) / 2)),
}


def _perspective(d: _Draw) -> cp.Expression:
    x, s = cp.Variable(2, value=d.normal(2)), cp.Variable(nonneg=True, value=d.positive())
    d.variables += [x, s]
    return cp.perspective(cp.norm(x - d.normal(2)), s, f_recession=cp.norm(x))


def _convex(d: _Draw) -> cp.Expression:
    inner = d.pick(*ATOMS.values())(d)
    outer = d.pick(
        *[lambda: inner] * 12,
        lambda: cp.multiply(d.positive(*inner.shape), inner),
        lambda: inner + d.free(*inner.shape),
        lambda: cp.square(cp.pos(inner)) / 10,
        lambda: cp.max(inner),
        lambda: cp.maximum(inner, cp.abs(d.free())),
        lambda: cp.log_sum_exp(inner),
        lambda: cp.norm(cp.pos(inner) if inner.ndim < 2 else cp.vec(cp.pos(inner), order="F")),
        lambda: -cp.sqrt(_value(inner) + 1 - inner),
    )
    return outer()


def _below(d: _Draw, left: cp.Expression) -> cp.Constraint:
    level = _value(left) + d.positive()
    right = d.pick(level, level, np.max(level), d.through(level), d.through(np.max(level)))
    return d.pick(lambda: left <= right, lambda: right >= left, lambda: cp.NonNeg(right - left))()


def _equality(d: _Draw) -> cp.Constraint:
    target = d.normal(*d.pick((), (1,), (2,)))
    return d.pick(lambda e: e == target, lambda e: cp.Zero(e - target))(d.through(target))


def _small(d: _Draw, *shape: int) -> cp.Expression:
    return d.through(d.positive(*shape) / 10)


CONSTRAINTS: dict[str, Callable[[_Draw], cp.Constraint]] = {
    "equality": _equality,
    "linear": lambda d: _below(d, d.free(*d.pick((), (3,), (2, 2)))),
    "convex": lambda d: _below(d, _convex(d)),
    "convex again": lambda d: _below(d, _convex(d)),
    "semidefinite": lambda d: d.pick(d.symmetric(2) >> 0, -d.symmetric(3) << 0, d.through(d.definite(2)) >> 0),
    "cone": lambda d: d.pick(
        lambda: cp.SOC(d.inside(), _small(d, 3)),
        lambda: cp.SOC(d.inside(2), _small(d, 3, 2)),
        lambda: cp.SOC(d.inside(2), _small(d, 2, 3), axis=1),
        lambda: cp.ExpCone(_small(d, 2) - 2, d.inside(2), d.inside(2) + 1),
        lambda: cp.PowCone3D(d.inside(2), d.inside(2), _small(d, 2), d.pick(0.3, [0.25, 0.5])),
        lambda: cp.PowConeND(d.inside(3), _small(d), np.array([0.2, 0.3, 0.5])),
        lambda: cp.constraints.RSOC(d.inside(), d.inside(), _small(d, 3)),
    )(),
}


def draw_program(seed: int) -> cp.Problem:
    """A problem with a finite optimum and a strictly feasible point. Its variables hold no values."""
    d = _Draw(seed)
    terms = [d.weight() * cp.sum(_convex(d)) for _ in range(d.rng.integers(3))]
    terms += [d.free()] * int(not terms or d.rng.random() < 0.5)
    constraints = [d.pick(*CONSTRAINTS.values())(d) for _ in range(d.rng.integers(4))]
    for x in d.variables:
        start, way = _value(x), d.rng.integers(4)
        if way == 0:
            constraints += [x >= start - 1, x <= start + 2]
        elif way == 1:
            constraints.append(cp.norm(cp.vec(x - start, order="F"), d.pick(1, 2, "inf")) <= 2)
        else:
            terms.append(d.weight() * cp.sum_squares(d.pick(x, x - d.normal(*x.shape))))
    for x in d.variables:
        x.save_value(None)
    total = sum(terms[1:], terms[0])
    return cp.Problem(d.pick(cp.Minimize(total), cp.Minimize(total), cp.Maximize(-total)), constraints)
