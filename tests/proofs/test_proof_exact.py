"""Exact optima, judged by known answers and by a plain restatement of each problem in ``Fraction``s."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from reference_data import data_file, published
from sklearn.datasets import load_breast_cancer

import convexlin as cl
from convexlin.kernels import Polynomial
from convexlin.proofs import NoProofError

HARD_CASES = json.loads((Path(__file__).parents[1] / "hard_cases.json").read_text())
fractions = np.vectorize(Fraction, otypes=[object])


def exact(problem):
    return cl.prove(cl.solve(problem)).exact


def restate(problem, optimum):
    """The primal and dual values of a claimed optimum, whose feasibility is asserted."""
    X = fractions(problem.X.toarray() if scipy.sparse.issparse(problem.X) else problem.X)
    s, alpha, b = fractions(problem.sample_weight), np.array(optimum.alpha), optimum.b
    assert problem.intercept or b == 0
    if isinstance(problem, cl.LeastSquares):
        y, w, l1, l2 = fractions(problem.y), np.array(optimum.w), Fraction(problem.l1), Fraction(problem.l2)
        assert (alpha == y - X @ w - b).all()
        theta, loss = 2 * s * alpha / s.sum(), s @ alpha**2 / s.sum()
        excess = sum(max(abs(v) - l1, 0) ** 2 for v in theta @ X)
        assert l2 or not excess
        primal, dual = loss + l1 * abs(w).sum() + l2 * (w @ w) / 2, theta @ y - loss - (l2 and excess / (2 * l2))
    else:
        y, kernel, K = np.where(problem.y == problem.classes[-1], 1, -1).astype(object), problem.kernel, X @ X.T
        theta = y * alpha
        if kernel is None:
            assert optimum.w == tuple(theta @ X)
        else:
            K = (Fraction(kernel.gamma) * K + Fraction(kernel.coef0)) ** kernel.degree
        slack, half_square = np.maximum(1 - y * (K @ theta + b), 0), theta @ K @ theta / 2
        assert min(alpha) >= 0
        assert not alpha[s == 0].any()
        primal, dual = half_square, alpha.sum() - half_square
        if isinstance(problem, cl.HardMarginSVM):
            assert not slack.any()
        elif problem.options["loss"] == "hinge":
            assert (alpha <= Fraction(problem.C) * s).all()
            primal += Fraction(problem.C) * s @ slack
        else:
            primal += Fraction(problem.C) * s @ slack**2
            dual -= (alpha[s > 0] ** 2 / s[s > 0]).sum() / (4 * Fraction(problem.C))
    assert not problem.intercept or theta.sum() == 0
    return primal, dual


def awkward_problem(seed):
    """Small, with ties, duplicates, dependent columns, zero weights and mixed scales."""
    rng = np.random.default_rng(seed)
    n, d = rng.choice([4, 7, 14]), rng.choice([1, 2, 4, 9])
    X = rng.integers(-3, 4, (n, d)) / rng.choice([1, 10])
    X[-1], X[:, -1] = X[rng.integers(n)], 2 * X[:, rng.integers(d)]
    scores = X @ rng.normal(size=d)
    X *= 10.0 ** rng.integers(-3, 4, d if seed % 2 else 1)
    X = scipy.sparse.csr_array(X) if rng.random() < 0.3 else X
    weights = np.append([1, 0.3], rng.integers(0, 3, n - 2)) if rng.random() < 0.5 else None
    options = {"intercept": bool(rng.random() < 0.7), "sample_weight": weights}
    kind = seed % 7
    if kind < 4:
        l1, l2 = 10.0 ** rng.integers(-4, 1, 2) * [kind % 2, kind // 2]
        return cl.LeastSquares(X, scores + rng.normal(size=n), l1=l1, l2=l2, **options)
    kernel = Polynomial(2, 1 / (1 + abs(X).max() ** 2), 0.3) if rng.random() < 0.7 and seed % 2 == 0 else None
    if kind == 4:
        X = scipy.sparse.vstack([X, -X]) if scipy.sparse.issparse(X) else np.vstack([X, -X])
        clear = np.flatnonzero(np.tile(abs(scores) > 1e-9, 2))
        return cl.HardMarginSVM(X[clear], np.append(scores, -scores)[clear] > 0, kernel=kernel)
    y = np.append([True, False], scores[2:] + rng.normal(size=n - 2) > 0)
    loss = "hinge" if kind == 5 else "squared_hinge"
    return cl.SoftMarginSVM(X, y, C=10.0 ** rng.integers(-4, 5), kernel=kernel, loss=loss, **options)


def test_three_points():
    proof = cl.prove(cl.solve(cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])))
    quarter, half = Fraction(1, 4), Fraction(1, 2)
    assert (proof.exact.alpha, proof.exact.w, proof.exact.b) == ((quarter, 0, quarter), (half, half), -2)
    assert proof.lower == proof.upper == proof.exact.objective == quarter
    assert {type(value) for value in (*proof.exact.alpha, *proof.exact.w, proof.exact.b, proof.lower)} == {Fraction}
    for line in ("α = (1/4, 0, 1/4)", "w = (1/2, 1/2)", "b = −2"):
        assert line in str(proof)


@pytest.mark.parametrize(
    "case",
    [case for case in HARD_CASES if "raises" not in case["expected"] and case["problem"] != "Softmax"],
    ids=lambda case: case["id"],
)
def test_hard_cases(case):
    options, expected = dict(case["options"]), case["expected"]
    if "kernel" in options:
        options["kernel"] = Polynomial(**{key: value for key, value in options["kernel"].items() if key != "name"})
    problem = getattr(cl, case["problem"])(case["X"], case["y"], **options)
    proof = cl.prove(cl.solve(problem))
    assert float(proof.upper) == pytest.approx(expected["objective"], rel=1e-12, abs=0)
    if case["problem"] == "Logistic":
        assert proof.relative_width <= 1e-7
        return
    assert restate(problem, proof.exact) == (proof.lower, proof.upper)
    for name in {"w", "b", "b_interval", *["alpha"] * expected.get("alpha_unique", True)} & expected.keys():
        assert_allclose(np.array(getattr(proof.exact, name), dtype=float), expected[name], rtol=1e-14)


@pytest.mark.parametrize("seed", range(140))
def test_awkward_problems_from_good_and_bad_hints(seed):
    problem = awkward_problem(seed)
    fit = cl.solve(problem)
    proof = cl.prove(fit)
    assert restate(problem, proof.exact) == (proof.lower, proof.upper) == (proof.exact.objective,) * 2
    assert 0 <= proof.solution_gap <= 1e-6 * proof.upper + 1e-15

    rng = np.random.default_rng(seed)
    alpha = rng.random(problem.n_samples) * (problem.sample_weight > 0) * (seed % 3)
    scorer = replace(fit.scorer, coefficients=rng.normal(size=fit.scorer.coefficients.shape), b=np.nan)
    with pytest.raises(NoProofError) as refusal:
        cl.prove(replace(fit, alpha=alpha, scorer=scorer))
    repaired = refusal.value.proof.exact
    assert restate(problem, repaired) == (proof.lower, proof.upper)
    if not getattr(problem, "l1", 0):  # the lasso alone has no convention for ties
        assert (repaired.w, repaired.b) == (proof.exact.w, proof.exact.b)


def test_b_is_the_midpoint_when_no_vector_is_free():
    optimum = exact(cl.SoftMarginSVM([[-1], [2], [5]], [-1, 1, 1], C=0.125))
    assert (optimum.b_interval, optimum.b) == ((Fraction(-5, 8), Fraction(1, 4)), Fraction(-3, 16))
    assert "b = −3/16, the midpoint of [−5/8, 1/4]" in str(optimum)


def test_floats_are_taken_as_they_are():
    assert exact(cl.LeastSquares([[0.1]], [1], intercept=False)).w == (1 / Fraction(0.1),)
    problem = cl.SoftMarginSVM([[-1], [1]], [0, 1], C=0.1, sample_weight=[0.3, 0.3])
    assert exact(problem).alpha[0] == Fraction(0.1) * Fraction(0.3) != Fraction(0.1 * 0.3)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("n", "rank", "d"), [(9, 2, 5), (4, 4, 11), (6, 2, 11), (1, 1, 3)])
def test_least_norm(n, rank, d, intercept):
    rng = np.random.default_rng(0)
    X, y = rng.integers(-3, 4, (n, rank)) @ rng.integers(-3, 4, (rank, d)), rng.normal(size=n)
    shortest = np.linalg.pinv(X - intercept * X.mean(axis=0), rtol=1e-10) @ y
    assert_allclose(np.array(exact(cl.LeastSquares(X, y, intercept=intercept)).w, dtype=float), shortest, atol=1e-12)


def test_a_column_that_is_collinear_only_to_rounding_counts():
    x = np.arange(1.0, 9.0)
    fit = cl.solve(cl.LeastSquares(np.column_stack([x, 0.1 * x]), x**2))
    proof = cl.prove(fit)
    assert restate(fit.problem, proof.exact) == (proof.lower, proof.upper)
    assert abs(proof.exact.w[1]) > 1e12
    assert float(proof.solution_gap) == pytest.approx(fit.objective - proof.upper)


@pytest.mark.parametrize("intercept", [True, False])
def test_all_columns_empty(intercept):
    X, y = np.zeros((3, 2)), [0, 1, 1]
    for problem in (
        *(cl.LeastSquares(X, y, l1=l1, l2=l2, intercept=intercept) for l1 in (0, 1) for l2 in (0, 1)),
        *(cl.SoftMarginSVM(X, y, loss=loss, intercept=intercept) for loss in ("hinge", "squared_hinge")),
    ):
        optimum = exact(problem)
        assert optimum.w == (0, 0)
        assert restate(problem, optimum) == (optimum.objective,) * 2


def test_raw_breast_cancer_under_a_hard_margin():
    X, y = load_breast_cancer(return_X_y=True)
    optimum = exact(cl.HardMarginSVM(X, y))
    assert float(optimum.objective) == pytest.approx(292126013.5, rel=1e-9)
    assert np.count_nonzero(optimum.alpha) == 31
    assert min((2 * y - 1) * (fractions(X) @ np.array(optimum.w) + optimum.b)) == 1


def test_a_cvxpy_solution_is_proved():
    problem = awkward_problem(5)
    assert cl.prove(cl.dual.formulate(problem).solve()).upper == exact(problem).objective


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", None])
def test_variables_left_just_off_their_bounds_need_no_pivots(loss):
    """As an interior-point solver leaves them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8))
    y = X[:, 0] + rng.normal(size=60) / 2
    fit = cl.solve(cl.SoftMarginSVM(X, y > 0, loss=loss) if loss else cl.LeastSquares(X, y, l1=0.3))
    interior = replace(
        fit, alpha=fit.alpha * (1 - 2e-11) + 1e-11, scorer=replace(fit.scorer, coefficients=fit.w + 1e-11)
    )
    assert cl.prove(interior, time_limit=0).exact == cl.prove(fit).exact


def test_long_fractions_print():
    rng = np.random.default_rng(0)
    X = np.where(np.eye(14, 12), 1e-300, rng.normal(size=(14, 12)))
    proof = cl.prove(cl.solve(cl.LeastSquares(X, rng.normal(size=14))))
    assert proof.exact.b.denominator > 10**4300  # past what ``str`` converts
    assert "and 6 more" in str(proof)
    assert len(str(proof)) < 700


def test_longley_matches_the_certified_values():
    y, *columns = np.loadtxt(data_file("nist/Longley.dat"), skiprows=60, unpack=True)
    optimum = exact(cl.LeastSquares(np.column_stack(columns), y))
    certified = list(published("nist_Longley")["published"]["coef"].values())
    assert_allclose(np.array([optimum.b, *optimum.w], dtype=float), certified, rtol=1e-14)
