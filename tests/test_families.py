"""What is built from several solves: one-vs-rest, multi-label, calibration, paths, and Rosenblatt's algorithm."""

import numpy as np
import pytest
from models import build, data_for
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

import convexlin as cl

X, y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[y]


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize(
    ("model", "options"),
    [(cl.Logistic, {"l2": 0.01}), (cl.SoftMarginSVM, {"C": 3}), (cl.HardMarginSVM, {"kernel": cl.kernels.RBF(1)})],
)
def test_one_vs_rest(model, options, n_jobs):
    fit = cl.one_vs_rest(model, X, NAMES, n_jobs=n_jobs, **options)
    alone = np.column_stack([cl.solve(model(X, y == k, **options)).decision_function(X) for k in range(3)])
    assert_allclose(fit.decision_function(X), alone, atol=1e-7)
    assert (fit.predict(X) == fit.classes[alone.argmax(axis=1)]).all()
    assert [certificate.ok for certificate in fit.certificates] == [True] * 3
    assert hasattr(fit, "predict_proba") == (model is cl.Logistic)
    if model is cl.Logistic:
        own = 1 / (1 + np.exp(-alone))
        assert_allclose(fit.predict_proba(X), own / own.sum(axis=1, keepdims=True), atol=1e-7)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_one_vs_rest_names_the_class_without_a_solution(n_jobs):
    with pytest.raises(cl.SeparationError, match="Class 'setosa' against the rest") as caught:
        cl.one_vs_rest(cl.Logistic, X, NAMES, n_jobs=n_jobs)
    assert caught.value.kind == "complete"


def test_multilabel():
    Y = np.column_stack([y > 0, y == 1, X[:, 0] > 6])
    fit = cl.multilabel(X, Y, l2=0.1)
    alone = np.column_stack([cl.solve(cl.Logistic(X, column, l2=0.1)).predict_proba(X)[:, 1] for column in Y.T])
    assert_allclose(fit.predict_proba(X), alone, atol=1e-9)
    assert (fit.predict(X, threshold=0.3) == (alone >= 0.3)).all()
    with pytest.raises(cl.InvalidProblemError, match="same value in every row for label 1"):
        cl.multilabel(X, Y * [1, 0, 1], l2=0.1)
    with pytest.raises(cl.InvalidProblemError, match=r"must hold 0 or 1 .* at row 100, column 0"):
        cl.multilabel(X, y[:, None])


def test_threshold():
    fit = cl.solve(cl.Logistic(X, y == 1))
    for threshold in (0, 0.2, 0.5, 0.9):
        assert (fit.predict(X, threshold=threshold) == (fit.predict_proba(X)[:, 1] >= threshold)).all()


def test_calibration_recovers_the_true_probabilities():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((3000, 2))
    truth = 1 / (1 + np.exp(-points @ [2, -1] - 0.5))
    fit = cl.calibrate(cl.SoftMarginSVM(points, rng.random(3000) < truth))
    assert not hasattr(fit.solution, "predict_proba")
    assert np.abs(fit.predict_proba(points)[:, 1] - truth).mean() < 0.015
    assert (fit.predict(points) == (fit.predict_proba(points)[:, 1] >= 0.5)).all()


def test_calibration_uses_held_out_scores():
    rng = np.random.default_rng(0)
    points, labels = rng.standard_normal((200, 5)), rng.random(200) < 0.5
    K = cl.kernels.RBF(2)(points, points)
    memorised = cl.calibrate(cl.HardMarginSVM(K, labels, kernel=cl.kernels.Precomputed()))
    assert (memorised.solution.predict(K) == labels).all()
    assert (memorised.predict_proba(K)[np.arange(200), 1 * labels]).mean() < 0.7


def test_calibration_of_separable_classes_stays_finite():
    fit = cl.calibrate(cl.HardMarginSVM(X, NAMES == "setosa"))
    assert 1e-7 < fit.predict_proba(X).min() < 0.02


@pytest.mark.parametrize(
    ("name", "option"),
    [("soft", "C"), ("squared", "C"), ("soft-rbf", "C"), ("LeastSquares-plain", "l1"), ("LeastSquares-plain", "l2"),
     ("Logistic-ridge", "l1"), ("Logistic-plain", "l2"), ("Softmax-plain", "l1")],
)  # fmt: skip
def test_path(name, option):
    grid = np.random.default_rng(0).permutation(np.geomspace(1e-3, 1e2, 8))
    for value, fit in zip(grid, cl.path(build(name), **{option: grid}), strict=True):
        assert fit.certificate.ok
        assert fit.objective == pytest.approx(cl.solve(build(name, **{option: value})).objective, rel=1e-8)


def test_path_refuses_an_option_of_another_model():
    with pytest.raises(cl.InvalidProblemError, match="C is not an option that Logistic can replace"):
        cl.path(build("Logistic-plain"), C=[1, 2])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", ["perceptron", "perceptron-rbf"])
def test_rosenblatt_keeps_within_novikoffs_bound(name, intercept):
    points, labels = data_for(name)
    run = cl.rosenblatt(build(name, intercept=intercept))
    assert 0 < run.updates <= run.bound
    assert run.b == intercept * run.counts @ labels
    assert run.solution.certificate.ok
    assert (run.solution.predict(points) == labels).all()
    if run.w is not None:
        assert_allclose(run.w, (run.counts * labels) @ points)


def test_rosenblatt_on_a_textbook_example():
    problem = cl.Perceptron([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert cl.rosenblatt(problem, max_updates=7).counts.tolist() == [2, 0, 5]
    with pytest.raises(cl.NotCertifiedError, match="6 updates were not enough; Novikoff's bound is 117"):
        cl.rosenblatt(problem, max_updates=6)


def test_rosenblatt_on_xor():
    corners, labels = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1]
    with pytest.raises(cl.NotSeparableError):
        cl.rosenblatt(cl.Perceptron(corners, labels))
    run = cl.rosenblatt(cl.Perceptron(corners, labels, kernel=cl.kernels.Polynomial(2)))
    assert run.solution.predict(corners).tolist() == labels
