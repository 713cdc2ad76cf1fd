"""What a saved model holds of its training rows, and what can be done without them."""

import dataclasses
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import convexlin as cl
from convexlin.kernels import RBF, Polynomial, Precomputed

N = 157  # a prime, and so the length of nothing but the rows
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 2))
X[:, 0] += 0.3 * np.sign(X[:, 0])
CLEAN = X[:, 0] > 0
NOISY = X[:, 0] + rng.normal(size=N) > 0
THREE = np.array(["a", "b", "c"])[np.digitize(X[:, 1] + rng.normal(size=N) / 3, [-0.5, 0.5])]
GRAM = (X @ X.T + 1) ** 2
TWICE = np.vstack([X[:100], X[:57]])
WEIGHTS = np.arange(N) % 3

PROBLEMS = {
    "least squares": cl.LeastSquares(X, X[:, 0] + NOISY, sample_weight=WEIGHTS),
    "lasso": cl.LeastSquares(X, X[:, 0] + NOISY, l1=0.1),
    "logistic": cl.Logistic(X + 100, NOISY),
    "softmax": cl.Softmax(X, THREE),
    "hard margin": cl.HardMarginSVM(X, CLEAN),
    "soft margin": cl.SoftMarginSVM(X, NOISY),
    "perceptron": cl.Perceptron(X, CLEAN),
    "rbf": cl.SoftMarginSVM(X + 100, NOISY, kernel=RBF(), sample_weight=WEIGHTS),
    "repeated rows": cl.SoftMarginSVM(TWICE, NOISY, kernel=RBF()),
    "sparse": cl.SoftMarginSVM(scipy.sparse.csr_array(X.clip(0)), NOISY, kernel=Polynomial(2)),
    "precomputed": cl.SoftMarginSVM(GRAM, NOISY, kernel=Precomputed(), sample_weight=WEIGHTS),
    "kernel perceptron": cl.Perceptron(X, CLEAN, kernel=RBF()),
}
SEVERAL = {
    "one against the rest": lambda: cl.one_vs_rest(cl.SoftMarginSVM, X, THREE),
    "rbf against the rest": lambda: cl.one_vs_rest(cl.SoftMarginSVM, X, THREE, kernel=RBF()),
    "precomputed against the rest": lambda: cl.one_vs_rest(cl.SoftMarginSVM, GRAM, THREE, kernel=Precomputed()),
    "logistic against the rest": lambda: cl.one_vs_rest(cl.Logistic, X, THREE),
    "one label": lambda: cl.multilabel(X, NOISY[:, None]),
    "labels": lambda: cl.multilabel(X, pd.DataFrame({("p", 1): NOISY, ("p", 2): CLEAN}), l2=0.1),
    "calibrated": lambda: cl.calibrate(PROBLEMS["soft margin"]),
    "path": lambda: cl.path(PROBLEMS["lasso"], l1=[0.1, 1, 0.01]),
    "rosenblatt": lambda: cl.rosenblatt(PROBLEMS["perceptron"]),
    "kernel rosenblatt": lambda: cl.rosenblatt(PROBLEMS["kernel perceptron"]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.cvl"


def reloaded(fit, path, **options):
    fit.save(path, **options)
    return cl.load(path)


def arrays_per_row(path):
    with np.load(path) as archive:
        shapes = {name: archive[name].shape for name in archive if name != "model.json"}
    return [name for name, shape in shapes.items() if {N, 2 * N} & set(shape)]


def solutions_in(result):
    if isinstance(result, list):
        return result
    return [getattr(result, name) for name in ("solution", "sigmoid") if hasattr(result, name)] or result.solutions


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_model_without_duals_predicts_verifies_and_starts(name, path):
    problem = PROBLEMS[name]
    fit = cl.solve(problem)
    model = reloaded(fit, path)
    assert arrays_per_row(path) == []
    assert_array_equal(model.decision_function(problem.X), fit.decision_function(problem.X))
    assert cl.verify(problem, primal=model).ok
    assert cl.solve(problem, start=model).objective == pytest.approx(fit.objective, rel=1e-7)
    flipped = dataclasses.replace(model.scorer, coefficients=-model.scorer.coefficients)
    assert not cl.verify(problem, primal=dataclasses.replace(model, scorer=flipped)).ok


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_model_with_duals_is_a_whole_pair(name, path):
    model = reloaded(cl.solve(PROBLEMS[name]), path, duals=True)
    assert arrays_per_row(path) == ["alpha"]
    assert cl.verify(PROBLEMS[name], primal=model, dual=model).ok
    model.save(path)
    assert arrays_per_row(path) == []


def test_what_needs_the_duals_names_the_cure(path):
    model = reloaded(cl.solve(PROBLEMS["soft margin"]), path)
    run = reloaded(SEVERAL["rosenblatt"](), path)
    for use in (
        lambda: model.alpha,
        lambda: model.support,
        lambda: run.counts,
        lambda: model.save(path, duals=True),
        lambda: cl.verify(PROBLEMS["soft margin"], dual=model),
    ):
        with pytest.raises(cl.ConvexlinError, match="duals=True"):
            use()
    with pytest.raises(cl.InvalidProblemError, match="True or False"):
        model.save(path, duals="no")


def test_support_vectors_are_found_in_any_order_but_not_in_other_data(path):
    model = reloaded(cl.solve(cl.SoftMarginSVM(X, NOISY, kernel=RBF())), path)
    assert cl.verify(cl.SoftMarginSVM(X[::-1], NOISY[::-1], kernel=RBF()), primal=model).ok
    with pytest.raises(cl.InvalidProblemError, match="not a row"):
        cl.verify(cl.SoftMarginSVM(X + 1, NOISY, kernel=RBF()), primal=model)


def test_prices_of_a_constraint_on_every_row_count_as_duals(path):
    page = cl.primal.formulate(cl.LeastSquares(X, 3 * X[:, 0]))
    w = page.variables["w"]
    fit = page.subject_to(X @ w <= 1, w >= 0).solve()
    model = reloaded(fit, path)
    assert arrays_per_row(path) == []
    assert np.isnan(model.prices[0])
    assert_array_equal(model.prices[1], fit.prices[1])
    assert cl.verify(fit.problem, primal=model).ok
    assert cl.solve(fit.problem, start=model).objective == pytest.approx(fit.objective)
    assert_array_equal(reloaded(fit, path, duals=True).prices[0], fit.prices[0])


def test_a_failed_certificate_names_no_row(path):
    fit = cl.solve(PROBLEMS["hard margin"])
    failed = dataclasses.replace(fit, certificate=cl.verify(fit.problem, w=fit.w / 2, b=fit.b))
    check = failed.certificate.checks["primal_feasibility"]
    assert check.worst
    assert not reloaded(failed, path).certificate.ok
    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("model.json"))["certificate"]["checks"]["primal_feasibility"]
    assert saved["worst"] == []
    assert not any(map(str.isdigit, saved["message"]))
    assert reloaded(failed, path, duals=True).certificate.checks["primal_feasibility"] == check


@pytest.mark.parametrize("duals", [False, True])
@pytest.mark.parametrize("name", SEVERAL)
def test_every_fitted_result_comes_back(name, duals, path):
    fit = SEVERAL[name]()
    model = reloaded(fit, path, duals=duals)
    assert type(model) is type(fit)
    assert bool(arrays_per_row(path)) == duals
    new = GRAM if "precomputed" in name else X
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(fit, method):
            assert_array_equal(getattr(model, method)(new), getattr(fit, method)(new), strict=True)
    for attribute in ("classes", "w", "b", "updates", "bound", *(["counts"] if duals else [])):
        assert_array_equal(getattr(model, attribute, None), getattr(fit, attribute, None), strict=True)
    for loaded, original in zip(solutions_in(model), solutions_in(fit), strict=True):
        rows = original.problem.X
        assert_allclose(loaded.decision_function(rows), original.decision_function(rows), atol=1e-12)
        assert (loaded.objective, loaded.options) == (original.objective, original.problem.options)
    first = path.read_bytes()
    model.save(path, duals=duals)
    assert path.read_bytes() == first
