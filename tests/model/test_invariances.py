"""What must not change an answer."""

import numpy as np
import pytest
import scipy.sparse
from models import LINEAR, MODELS, OPTIMISING, ROUTES, WEIGHTED, build, data_for
from numpy.testing import assert_allclose

import convexlin as cl
from stress.judge import judge
from stress.problems import draw


def scores(fit, X):
    """Only the differences between softmax's scores have a meaning."""
    values = fit.decision_function(X)
    return np.diff(values) if values.ndim == 2 else values


def assert_same_function(left, right, X):
    assert left.objective == pytest.approx(right.objective, rel=1e-9)
    assert_allclose(left.decision_function(X), right.decision_function(X), atol=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", OPTIMISING)
def test_routes_agree(name, intercept):
    weights = {"sample_weight": np.arange(60) % 4} if name in WEIGHTED else {}
    tuned, *pages = (route(build(name, intercept=intercept, **weights)) for route in ROUTES.values())
    for fit in pages:
        assert_same_function(fit, tuned, data_for(name)[0])
        assert_allclose(fit.alpha, tuned.alpha, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("name", OPTIMISING)
def test_unpolished_page_agrees_with_numpy(name, side):
    problem = build(name)
    formulation, optimum = getattr(cl, side).formulate(problem), cl.solve(problem)
    raw = formulation.solve("CLARABEL", polish=False)
    assert_allclose(raw.alpha, optimum.alpha, rtol=1e-3, atol=2e-3)
    assert_allclose(scores(raw, problem.X), scores(optimum, problem.X), rtol=1e-3, atol=2e-3)
    assert formulation.cvxpy.objective.value == pytest.approx(optimum.objective, rel=1e-6)


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize("name", ["perceptron", "perceptron-rbf"])
def test_unpolished_perceptron_separates(name, side):
    X, y = data_for(name)
    raw = getattr(cl, side).formulate(build(name)).solve("CLARABEL", polish=False)
    assert (y * raw.decision_function(X)).min() >= 1 - 1e-6


@pytest.mark.parametrize("name", OPTIMISING)
def test_row_order(name):
    (X, y), order = data_for(name), np.random.default_rng(0).permutation(60)
    fit, shuffled = cl.solve(build(name)), cl.solve(build(name, X[order], y[order]))
    assert_same_function(fit, shuffled, X)
    assert_allclose(shuffled.alpha, fit.alpha[order], rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", [name for name in MODELS if "LeastSquares" not in name])
def test_label_coding(name):
    X, y = data_for(name)
    words = np.array(["c", "b", "a"])[np.unique(y, return_inverse=True)[1]]
    fit, renamed = cl.solve(build(name)), cl.solve(build(name, y=words))
    assert renamed.objective == pytest.approx(fit.objective, rel=1e-9)
    assert ((renamed.predict(X) == words) == (fit.predict(X) == y)).all()


@pytest.mark.parametrize("name", [name for name in OPTIMISING if "polynomial" not in name])
def test_shift_of_the_features(name):
    X, shift = np.round(data_for(name)[0] * 1024) / 1024, np.array([2.0**20, -7, 0])
    fit, shifted = cl.solve(build(name, X)), cl.solve(build(name, X + shift))
    assert shifted.objective == pytest.approx(fit.objective, rel=1e-7)
    assert_allclose(scores(shifted, X + shift), scores(fit, X), atol=1e-6)
    if "Softmax" in name:
        assert shifted.b.sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("name", WEIGHTED)
def test_weight_equals_copies(name):
    (X, y), weights = data_for(name), np.arange(60) % 4
    copies = build(name, X.repeat(weights, axis=0), y.repeat(weights))
    assert_same_function(cl.solve(build(name, sample_weight=weights)), cl.solve(copies), X)


@pytest.mark.parametrize("route", ["solve", "dual"])
@pytest.mark.parametrize("name", OPTIMISING)
def test_sparse_equals_dense(name, route):
    X = data_for(name)[0]
    X = np.column_stack([X, X[::-1] * (X[::-1] > 1)])
    sparse = ROUTES[route](build(name, scipy.sparse.csc_matrix(X)))
    assert scipy.sparse.issparse(sparse.problem.X)
    assert_same_function(sparse, cl.solve(build(name, X)), X)
    assert_allclose(sparse.decision_function(scipy.sparse.coo_array(X)), sparse.decision_function(X), atol=1e-12)


@pytest.mark.parametrize("name", LINEAR)
def test_inputs_are_neither_changed_nor_shared(name):
    X, y = data_for(name)
    X += 100
    before, problem = X.copy(), build(name, X, y)
    fit = cl.solve(problem)
    assert (before == X).all()
    X[:], y[:] = 0, 0
    assert (before == problem.X).all()
    assert cl.solve(problem).objective == fit.objective


def test_three_ways_to_give_a_kernel():
    (X, y), rbf = data_for("soft-rbf"), cl.kernels.RBF(0.5)

    def by_hand(A, B):
        return np.exp(-0.5 * ((A[:, None] - B) ** 2).sum(axis=2))

    expected, unseen = cl.solve(cl.SoftMarginSVM(X, y, kernel=rbf)), X[:7] + 0.1
    assert_same_function(cl.solve(cl.SoftMarginSVM(X, y, kernel=by_hand)), expected, unseen)
    precomputed = cl.solve(cl.SoftMarginSVM(by_hand(X, X), y, kernel=cl.kernels.Precomputed()))
    assert_allclose(precomputed.decision_function(by_hand(unseen, X)), expected.decision_function(unseen), atol=1e-7)


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_awkward_problems(first):
    for seed in range(first, first + 100):
        assert "missed" not in judge(draw(seed), list(ROUTES) if seed % 10 == 0 else ["solve"]).values(), seed


#: Seeds of the stress campaign that once went wrong, one for each kind of failure.
MENDED = {
    "a free shift of softmax's classes under l1": 9,
    "the lasso's step below the rounding of w": 21,
    "multipliers of 1e8 with an intercept": 549,
    "rounding in the sum of huge multipliers": 3406,
    "a separator lost in rounding": 447,
    "a price on a column of zeros": 1106,
    "collinear columns under side constraints": 5901,
    "a tiny coefficient near a bound that does not hold it": 11256,
    "columns that differ only by their rounding": 2929,
    "a lasso with more coefficients in play than rows": 13916,
    "a first step that saturates a softmax": 17803,
    "a penalty far below the scale of y": 16590,
    "a step pushed off its constraints by large prices": 11221,
    "saturated samples inside a box": 2318,
}


@pytest.mark.parametrize("kind", MENDED)
def test_mended_kind(kind):
    assert judge(draw(MENDED[kind]), ["solve"], prove=True)["solve"] in ("certified", "witness")


MENDED_LARGE = {
    "a lasso that interpolates, in far-apart units": 609,
    "terms that a score rounds away beside b": 711,
    "wide rows whose inner products lose the penalty": 267,
}


@pytest.mark.parametrize("kind", MENDED_LARGE)
def test_mended_kind_of_large_problem(kind):
    assert judge(draw(MENDED_LARGE[kind], large=True), ["solve"]) == {"solve": "certified"}


def test_singular_gram_matrix_ends_at_its_rounding_floor():
    assert judge(draw(2390), ["solve"], prove=True) == {"solve": "out of reach"}


@pytest.mark.parametrize("name", [name for name in LINEAR if "LeastSquares" in name])
def test_constant_target(name):
    fit = cl.solve(build(name, y=np.full(60, 0.1)))
    assert_allclose([*fit.w, fit.b], [0, 0, 0, 0.1], atol=1e-14)
