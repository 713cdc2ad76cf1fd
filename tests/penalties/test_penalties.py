"""Each method of each penalty against the penalty's definition, for a vector ``w`` and for softmax's matrix."""

import cvxpy as cp
import mpmath
import numpy as np
import pytest
from definitions import PENALTIES
from numpy.testing import assert_allclose

import convexlin as cl
from convexlin.frames import ColumnIndex

#: name -> (the blocks of columns that have a norm, their radii, and each column's ridge). ``None`` is every entry.
PARTS = {
    "none": (None, [0] * 4, [0] * 4),
    "ridge": (None, [0] * 4, [0.1] * 4),
    "lasso": (None, [0.03] * 4, [0] * 4),
    "elastic": (None, [0.03] * 4, [0.1] * 4),
    "by_column": (None, [0.05, 0, 0.02, 0], [0, 0, 0.3, 0.1]),
    "groups": ([[0, 2], [3]], [0.06, 0.06], [0] * 4),
}


class Case:
    def __init__(self, name, shape, seed):
        self.penalty = PENALTIES[name][0].on(ColumnIndex(4, per_class=len(shape) == 2))
        self.definition = PENALTIES[name][1]
        self.shape = shape
        self.rng = np.random.default_rng(seed)
        groups, radii, ridges = PARTS[name]
        places = np.arange(np.prod(shape)).reshape(4, -1)
        if groups is None:
            self.blocks = [([place], radius) for row, radius in zip(places, radii, strict=True) for place in row]
        else:
            self.blocks = [(places[group].ravel(), radius) for group, radius in zip(groups, radii, strict=True)]
        self.blocks = [(block, radius) for block, radius in self.blocks if radius]
        self.ridge = np.repeat(ridges, places.shape[1]).reshape(shape)
        self.has_norm = np.isin(places, [place for block, _ in self.blocks for place in block]).reshape(shape)
        self.free = ~self.has_norm & (self.ridge == 0)

    def random(self, size=1.0):
        return size * self.rng.standard_normal(self.shape)

    def sparse(self):
        w = self.random()
        w[[[0, 2], [3], []][self.rng.integers(3)]] = 0
        return w

    def norm(self, w):
        return sum(radius * cp.norm(cp.vec(w, order="C")[block]) for block, radius in self.blocks) + cp.Constant(0)

    def ball(self, u):
        flat = cp.vec(u, order="C")
        return [cp.multiply(~self.has_norm, u) == 0, *(cp.norm(flat[block]) <= radius for block, radius in self.blocks)]

    def in_domain(self):
        v = self.random(0.05) * ~self.free
        return 0.99 * self.penalty.dual_scale(v) * v


@pytest.fixture(
    params=[(name, shape, seed) for name in PENALTIES for shape in [(4,), (4, 3)] for seed in range(2)], ids=str
)
def case(request):
    return Case(*request.param)


def least(objective, constraints=()):
    return cp.Problem(cp.Minimize(objective), list(constraints)).solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11)


def test_value_and_parts(case):
    w = case.random()
    assert case.penalty.value(w) == pytest.approx(case.definition(w), rel=1e-14)
    assert case.penalty.norm(w) == pytest.approx(case.norm(w).value, rel=1e-14)
    assert case.penalty.with_norm_times(3.0).value(w) == pytest.approx(case.definition(w) + 2 * case.norm(w).value)
    assert case.penalty.free(4).tolist() == case.free.reshape(4, -1)[:, 0].tolist()
    assert bool(case.penalty) == (not case.free.all())
    columns = np.array([2, 0])
    others = np.array([1, 3])
    halves = case.penalty.take(columns).value(w[columns]) + case.penalty.take(others).value(w[others])
    assert halves == pytest.approx(case.definition(w), rel=1e-14)


def test_the_conjugate_is_the_supremum(case):
    v = case.in_domain()
    w = cp.Variable(case.shape)
    squares = cp.sum(cp.multiply(case.ridge, cp.square(w))) / 2
    supremum = -least(case.norm(w) + squares - cp.sum(cp.multiply(v, w)))
    assert case.penalty.conjugate(v) == pytest.approx(supremum, abs=1e-8)


def test_the_gap_is_fenchel_youngs_and_vanishes_at_a_subgradient(case):
    w = case.sparse()
    v = case.in_domain()
    expected = case.definition(w) + case.penalty.conjugate(v) - (w * v).sum()
    assert case.penalty.gap(w, v) == pytest.approx(expected, abs=1e-14)
    assert expected >= 0
    assert case.penalty.gap(w, case.penalty.nearest_subgradient(w, v)) == pytest.approx(0, abs=1e-15)


def test_projection(case):
    v = case.random(0.05)
    u = cp.Variable(case.shape)
    least(cp.sum_squares(u - v), case.ball(u))
    assert_allclose(case.penalty.project(v), u.value, atol=1e-5)
    assert_allclose(case.penalty.excess(v), v - u.value, atol=1e-5)


@pytest.mark.parametrize("size", [0.0, 0.03, 1.0])
def test_the_projections_jacobian(case, size):
    v = case.random(size)
    step = case.random(1e-7)
    difference = (case.penalty.project(v + step) - case.penalty.project(v - step)) / 2
    assert_allclose(case.penalty.projection_jacobian(v) @ step.ravel(), difference.ravel(), atol=1e-14)


def test_the_nearest_subgradient(case):
    """The norm's subgradients at ``w`` are the points ``u`` of the dual ball with ``uᵀw = N(w)``, block by block."""
    w = case.sparse()
    v = case.random(0.05)
    expected = (case.ridge * w).ravel()
    for block, radius in case.blocks:
        used = w.ravel()[block]
        wanted = v.ravel()[block]
        if used.any():
            expected[block] += radius * used / np.linalg.norm(used)
        else:
            expected[block] = wanted * min(1, radius / np.linalg.norm(wanted))
    found = case.penalty.nearest_subgradient(w, v)
    assert_allclose(found.ravel(), expected, atol=1e-15)
    for size in (1e-3, 1.0):
        step = case.random(size)
        assert case.definition(w + step) >= case.definition(w) + (found * step).sum() - 1e-15


@pytest.mark.parametrize("size", [1e-4, 1.0])
def test_the_dual_scale_is_the_largest_that_fits(case, size):
    v = case.random(size)
    bare = [(block, radius) for block, radius in case.blocks if not case.ridge.ravel()[block].any()]
    expected = min([1.0] + [radius / np.linalg.norm(v.ravel()[block]) for block, radius in bare])
    assert case.penalty.dual_scale(v) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("size", [0.0, 1e-17, 1e-8, 3.0])
def test_a_change_of_the_norm_does_not_cancel(case, size):
    w = case.sparse()
    step = case.random(size)
    step[1 if case.rng.random() < 0.5 else 2] = 0
    with mpmath.workdps(60):
        before = np.array([mpmath.mpf(entry) for entry in w.ravel()])
        after = before + step.ravel()
        exact = sum(radius * (mpmath.norm(after[block]) - mpmath.norm(before[block])) for block, radius in case.blocks)
    assert case.penalty.norm_change(w, step) == pytest.approx(float(exact), abs=1e-15 * size)


def test_the_forms(case):
    """The dual form is the ball whose support function is the norm."""
    w = case.random()
    expected = case.norm(w).value
    assert case.penalty.primal_form(cp.Variable(case.shape)).is_convex()
    assert case.penalty.primal_form(cp.Constant(w)).value == pytest.approx(expected, rel=1e-14)
    u = cp.Variable(case.shape)
    assert -least(-cp.sum(cp.multiply(w, u)), case.penalty.dual_form(u)) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cl.penalties.ElasticNet(l1=-1), "l1 must"),
        (lambda: cl.penalties.ElasticNet(l2=[1, 2]), "one value for each of 4 columns"),
        (lambda: cl.penalties.ElasticNet(l1=[1, -2, 0, 0]), "is -2 for column 1"),
        (lambda: cl.penalties.GroupLasso([0, 1], 1), "must be lists of columns"),
        (lambda: cl.penalties.GroupLasso([[0, 1], [1]], 1), "column 1 is listed twice"),
        (lambda: cl.penalties.GroupLasso([[4]], 1), "lists the column 4"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(cl.InvalidProblemError, match=message):
        make().on(ColumnIndex(4))
