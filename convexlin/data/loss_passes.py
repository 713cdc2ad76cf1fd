"""Passes that evaluate a smooth loss, compiled from its own per-sample functions.

The loops below are templates. Each loss gets a copy in which ``per_sample`` is one of its methods, and ``self`` a
record of its parameters. A method that Numba cannot compile has no copy, and is left to NumPy.
"""

from __future__ import annotations

import functools
import hashlib
import numbers
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from convexlin import costs
from convexlin.data import lanes
from convexlin.data.rows import Rows
from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, exponential, row_add, row_dot
from convexlin.linalg.probabilities import fill_misses, fill_softmax
from convexlin.linalg.threads import in_parts

_BLOCK = 64  # rows, which are still in the cache when their multipliers are known

per_sample: Any = None
weighted_block: Any = None


def _weighted_block(parameters: Any, y: Array, f: Array, weight: Array, sign: float, out: Array) -> None:
    loss = parameters[0]
    for i in range(len(out)):
        out[i] = sign * weight[i] * per_sample(loss, y[i], f[i])


@compiled
def _square(theta: Array, weight: Array) -> float:
    total = 0.0
    for i in range(len(theta)):
        total += theta[i] * theta[i] / weight[i]
    return total


def _gradient_pass(
    X: Any, start: int, stop: int, z: Array, parameters: Any, y: Array, weight: Array, offset: Array,
    scores: Array, theta: Array, correlations: Array,
) -> float:  # fmt: skip
    shifted = np.empty(_BLOCK)
    total, square = 0.0, 0.0
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        for i in range(first, last):
            scores[i] = row_dot(X, i, z) + z[-1]
        f = scores[first:last]
        if len(offset):
            for i in range(first, last):
                shifted[i - first] = scores[i] + offset[i]
            f = shifted
        weighted_block(parameters, y[first:last], f, weight[first:last], -1.0, theta[first:last])
        for i in range(first, last):
            row_add(X, i, theta[i], correlations)
            total += theta[i]
        square += _square(theta[first:last], weight[first:last])
    correlations[-1] = total
    return square


@compiled
def _softmax_pass(
    X: Any, start: int, stop: int, z: Array, y: Array, weight: Array, scores: Array, theta: Array, correlations: Array
) -> float:
    square = 0.0
    probabilities = np.empty((_BLOCK, theta.shape[1]))
    for first in range(start, stop, _BLOCK):
        last = min(first + _BLOCK, stop)
        block = probabilities[: last - first]
        lanes.scores(X, first, last, z, scores)
        fill_softmax(scores[first:last], block)
        square += fill_misses(block, y[first:last], weight[first:last], theta[first:last])
        lanes.adjoint(X, first, last, theta[first:last], correlations)
    return square


def _with_globals(function: Any, **names: Any) -> Any:
    return types.FunctionType(function.__code__, function.__globals__ | names, closure=function.__closure__)


@functools.cache
def _loops(function: Any, fields: np.dtype[Any]) -> tuple[Any, Any] | None:
    vectorising = types.ModuleType("vectorising_numpy")
    vars(vectorising).update(vars(np), __name__=vectorising.__name__, exp=exponential)
    swapped = {name: vectorising for name, value in function.__globals__.items() if value is np}
    sample = numba.njit(error_model="numpy", forceinline=True)(_with_globals(function, **swapped))
    try:
        sample(np.ones(1, fields)[0], 1.0, 0.0)
    except Exception:  # Numba refuses code in many ways of its own
        return None
    code = function.__code__
    version = hashlib.sha256(repr((code.co_code, code.co_consts, code.co_names)).encode()).hexdigest()[:16]

    def specialised(template: Any, **names: Any) -> Any:
        loop = _with_globals(template, **names)
        loop.__qualname__ += f"_{version}"
        if function.__module__.startswith("convexlin."):
            return compiled(loop)
        # What a user's function reads could change unseen, so its machine code is not kept.
        return numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(loop)

    block = specialised(_weighted_block, per_sample=sample)
    return block, specialised(_gradient_pass, weighted_block=block)


class Evaluation(NamedTuple):
    """The scores ``f = X̃z``, the multipliers ``θ = −∇L(f)``, ``X̃ᵀθ``, and ``Σ θ²/weight``."""

    scores: Array
    theta: Array
    correlations: Array
    square: float


def _added(left: tuple[Array, float], right: tuple[Array, float]) -> tuple[Array, float]:
    return left[0] + right[0], left[1] + right[1]


class CompiledMethod(NamedTuple):
    """A loss's derivative or curvature, inside loops."""

    parameters: Array
    block: Any
    fused: Any

    @classmethod
    def of(cls, method: Callable[[Array, Array], Any]) -> CompiledMethod | None:
        if not isinstance(method, types.MethodType) or not isinstance(method.__func__, types.FunctionType):
            return None
        read = {name: getattr(method.__self__, name, None) for name in method.__func__.__code__.co_names}
        values = {"_": 0.0} | {name: value for name, value in read.items() if isinstance(value, numbers.Real)}
        parameters = np.array([tuple(values.values())], [(name, np.float64) for name in values])
        loops = _loops(method.__func__, parameters.dtype)
        return None if loops is None else cls(parameters, *loops)

    def weighted(self, y: Array, f: Array, weight: Array, sign: float) -> Array:
        out = np.empty(len(f))

        def task(start: int, stop: int) -> None:
            part = slice(start, stop)
            self.block(self.parameters, y[part], f[part], weight[part], sign, out[part])

        in_parts(task, len(f), costs.EXPONENTIAL * len(f))
        return out

    def evaluate(self, rows: Rows, z: Array, y: Array, weight: Array, offset: Array | None) -> Evaluation:
        """From the derivative, in one reading of the rows."""
        scores, theta = np.empty((2, rows.n))
        samples = self.parameters, y, weight, np.empty(0) if offset is None else offset

        def task(start: int, stop: int) -> tuple[Array, float]:
            correlations = np.zeros(len(z))
            return correlations, self.fused(rows.data, start, stop, z, *samples, scores, theta, correlations)

        return Evaluation(scores, theta, *rows.reduce(task, _added, work=2 * rows.work + costs.EXPONENTIAL * rows.n))


def evaluate_softmax(rows: Rows, z: Array, y: Array, weight: Array) -> Evaluation:
    """The same for one score per class."""
    classes = z.shape[1]
    scores, theta = np.empty((2, rows.n, classes))
    padded = lanes.padded(z)

    def task(start: int, stop: int) -> tuple[Array, float]:
        correlations = lanes.zeros(*z.shape)
        return correlations, _softmax_pass(rows.data, start, stop, padded, y, weight, scores, theta, correlations)

    correlations, square = rows.reduce(task, _added, work=(2 * rows.work + costs.EXPONENTIAL * rows.n) * classes)
    return Evaluation(scores, theta, correlations[:, :classes].copy(), square)
