"""Several fits of composed models, and the workers that solve them."""

import os
import threading
import time

import joblib
import numpy as np
import pytest
from sklearn.linear_model import ElasticNet as TheirElasticNet
from sklearn.linear_model import LogisticRegression

import convexlin as cl
from convexlin import calibration, losses, multiclass, perceptron_rule, results, watch
from convexlin.penalties import ElasticNet, GroupLasso

rng = np.random.default_rng(5)
X = rng.normal(size=(60, 3))
AMOUNT = X @ [1, -2, 0] + rng.normal(size=60)
THREE = np.digitize(AMOUNT, [-1, 1])


def test_one_against_the_rest_under_a_composed_model():
    fit = cl.one_vs_rest(cl.Model, X, THREE, loss=losses.Logistic(), penalty=ElasticNet(l2=1 / 60))
    for label, solution in enumerate(fit.solutions):
        theirs = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, label == THREE)
        np.testing.assert_allclose(solution.w, theirs.coef_[0], atol=1e-7)
    np.testing.assert_allclose(fit.predict_proba(X).sum(axis=1), 1)


def test_what_several_fits_cannot_honour_is_refused():
    hinge = cl.Model(X, THREE > 0, loss=losses.Hinge(), penalty=ElasticNet(l2=1))
    by_column = cl.LeastSquares(X, AMOUNT, l1=[0, 1, 1])
    for attempt, complaint in [
        (lambda: cl.one_vs_rest(cl.Logistic, X, THREE, offset=AMOUNT), "offset"),
        (lambda: cl.multilabel(X, X > 0, l2=1, offset=AMOUNT), "offset"),
        (lambda: cl.one_vs_rest(cl.Model, X, THREE, loss=losses.Softmax()), "two classes"),
        (lambda: cl.one_vs_rest(cl.Model, X, THREE, loss=losses.Binomial()), "two classes"),
        (lambda: cl.calibrate(hinge), "SoftMarginSVM"),
        (lambda: cl.rosenblatt(hinge), "Perceptron"),
        (lambda: cl.path(hinge, C=[1, 2]), "C is not an option"),
        (lambda: cl.path(hinge, strength=[1, 2]), "strength is not an option"),
        (lambda: cl.path(by_column, l1=[1, 2]), "differs by column"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=complaint):
            attempt()


def test_a_path_keeps_the_offset_and_the_bounds():
    offset = X[:, 2]
    problem = cl.Model(X, AMOUNT, loss=losses.Squared(), offset=offset, bounds=(0, None))
    values = [0.01, 1, 0.1]
    for value, fit in zip(values, cl.path(problem, l1=values, l2=values), strict=True):
        theirs = TheirElasticNet(value, l1_ratio=0.5, positive=True, tol=1e-14).fit(X, AMOUNT - offset)
        np.testing.assert_allclose(fit.w, theirs.coef_, atol=1e-7)


def test_paths_by_group_and_by_column_shrink_as_on_orthonormal_columns():
    columns, y = np.eye(3) * 3**0.5, np.array([3.0, 4, 2]) * 3**0.5
    grouped = cl.Model(columns, y, loss=losses.Squared(), penalty=GroupLasso([[0, 1]], 1), intercept=False)
    fits = cl.path(grouped, strength=[5, 20])
    np.testing.assert_allclose([fit.w for fit in fits], [[1.5, 2, 2], [0, 0, 2]], atol=1e-8)
    fits = cl.path(cl.LeastSquares(columns, y, l1=[1, 1, 0], intercept=False), l1=np.outer([2, 7], [1, 1, 0]))
    np.testing.assert_allclose([fit.w for fit in fits], [[2, 3, 2], [0, 0.5, 2]], atol=1e-8)


def test_joblib_may_choose_processes(tmp_path):
    class Traced(losses.Logistic):
        def value(self, y, f):
            (tmp_path / str(os.getpid())).touch()
            return super().value(y, f)

    with joblib.parallel_config(backend="loky"):
        apart = cl.one_vs_rest(cl.Model, X, THREE, loss=Traced(), penalty=ElasticNet(l2=0.1), n_jobs=2)
        with pytest.raises(cl.NotSeparableError, match="against the rest"):
            cl.one_vs_rest(cl.HardMarginSVM, X, THREE, n_jobs=2)
    assert {file.name for file in tmp_path.iterdir()} - {str(os.getpid())}
    together = cl.one_vs_rest(cl.Logistic, X, THREE, l2=0.1, n_jobs=2)
    np.testing.assert_allclose(apart.decision_function(X), together.decision_function(X), atol=1e-6)


def test_an_error_in_one_thread_stops_the_others(monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def solve_or_fail(problem, *_):
        if problem.y[THREE == 0].all():
            started.wait(60)
            raise cl.NotCertifiedError("No luck.")
        started.set()
        try:
            for _ in range(6000):
                watch.current().check()
                time.sleep(0.01)
        except watch.Stopped:
            stopped.set()

    monkeypatch.setattr("convexlin.multiclass.certified", solve_or_fail)
    with pytest.raises(cl.NotCertifiedError, match="Class 0"):
        cl.one_vs_rest(cl.Logistic, X, THREE, n_jobs=2)
    assert stopped.wait(60)


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (multiclass, ["BinaryFits", "OneVsRest", "LogisticOneVsRest", "MultiLabel"]),
        (calibration, ["Calibrated"]),
        (perceptron_rule, ["PerceptronRun"]),
    ],
)
def test_a_result_is_found_beside_the_function_that_returns_it(module, names):
    assert [getattr(module, name) for name in names] == [getattr(results, name) for name in names]
