"""The ν-SVM and the one-class SVM, against their definitions and against LIBSVM."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
import sklearn.svm
from models import failed
from numpy.testing import assert_allclose

import convexlin as cl
from convexlin.kernels import RBF, Polynomial

rng = np.random.default_rng(4)
X = rng.standard_normal((60, 3)) + np.array([2, 30, 0])
y = np.where(X[:, 0] - X[:, 2] + 0.6 * rng.standard_normal(60) > 2, 1, -1)
WEIGHTS = rng.integers(0, 4, 60)


def stated(problem):
    """The optimum of the objective as the manual writes it."""
    w, b, rho = cp.Variable(3), cp.Variable(), cp.Variable()
    f, shares = X @ w + b * problem.intercept, problem.sample_weight / problem.sample_weight.sum()
    if isinstance(problem, cl.NuSVM):
        rest = shares @ cp.pos(rho - cp.multiply(y, f)) - problem.nu * rho
    else:
        rest = b + shares @ cp.pos(-f) / problem.nu
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + rest)).solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)


def both(data=X, **options):
    return [cl.NuSVM(data, y, **options), cl.OneClassSVM(data, **options)]


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("nu", [0.35, 0.5, 0.7])
def test_the_optimum_is_the_stated_one(nu, weights, storage):
    options = {"nu": nu, "sample_weight": weights}
    for problem in [*both(storage(X), **options), cl.NuSVM(X, y, intercept=False, **options)]:
        fit = cl.solve(problem)
        assert fit.objective == pytest.approx(stated(problem), rel=1e-7, abs=1e-11)
        assert fit.alpha.sum() == pytest.approx(nu if isinstance(problem, cl.NuSVM) else 1)


@pytest.mark.parametrize("nu", [0.1, 0.5])
def test_scores_are_libsvms_up_to_its_scaling(nu):
    options = {"nu": nu, "gamma": 0.5, "tol": 1e-9}
    classifier, detector = (cl.solve(problem) for problem in both(nu=nu, kernel=RBF(0.5)))
    theirs = sklearn.svm.NuSVC(**options).fit(X, y)
    assert_allclose(classifier.decision_function(X) / classifier.rho, theirs.decision_function(X), atol=1e-3)
    theirs = sklearn.svm.OneClassSVM(**options).fit(X)
    assert_allclose(detector.decision_function(X) * nu * 60, theirs.decision_function(X), atol=1e-5)
    assert detector.predict([[2, 30, 0], [9, 9, 9]]).tolist() == [1, -1]
    assert np.mean(detector.decision_function(X) < -1e-9) <= nu <= len(detector.support) / 60


@pytest.mark.parametrize("problem", both(nu=0.5), ids=repr)
def test_wrong_answers_fail(problem):
    fit = cl.solve(problem)
    assert cl.verify(problem, w=fit.w).ok
    assert cl.verify(problem, w=fit.w, b=fit.b, alpha=fit.alpha).ok
    assert "strong_duality" in failed(cl.verify(problem, w=1.01 * fit.w, b=1.01 * fit.b))
    assert not cl.verify(problem, w=fit.w, b=fit.b + 0.2 * fit.rho).ok
    assert not cl.verify(problem, w=0 * fit.w, b=0).ok
    for factor in (0.999, 1.001):
        certificate = cl.verify(problem, w=fit.w, b=fit.b, alpha=factor * fit.alpha)
        assert "dual_feasibility" in failed(certificate)
        assert certificate.dual_value <= fit.objective + 1e-12 * abs(fit.objective)


def test_the_answer_for_another_nu_fails():
    fit = cl.solve(cl.NuSVM(X, y, nu=0.5))
    other = fit.problem.replace(nu=0.6)
    assert not cl.verify(other, primal=fit, dual=fit).ok
    assert cl.solve(other, start=fit).objective == pytest.approx(stated(other), rel=1e-7)


@pytest.mark.parametrize("kernel", [None, Polynomial(2), RBF(1)], ids=str)
def test_classes_that_overlap_more_than_nu_allows_give_zero(kernel):
    fit = cl.solve(cl.NuSVM([[0], [0], [1], [1], [1], [2]], [1, -1, 1, 1, -1, -1], nu=0.2, kernel=kernel))
    assert (fit.objective, fit.rho, fit.margin, fit.decision_function([[1]])[0]) == (0, 0, 0, 0)


def test_a_faint_column_that_separates_is_not_taken_for_overlap():
    data = [[-1e4, -1e-2], [1e4, -1e-2], [-1e4, 1e-2], [1e4, 1e-2]]
    problem = cl.NuSVM(data, [-1, -1, 1, 1], nu=0.5)
    assert not cl.verify(problem, w=[0, 0], b=0, alpha=np.full(4, 1 / 8)).ok
    assert_allclose(cl.solve(problem).w, [0, 5e-3], atol=1e-12)


def test_the_largest_nu_and_beyond():
    fit = cl.solve(cl.NuSVM([[0], [1], [2], [4]], [0, 0, 0, 1], nu=0.5))
    assert_allclose([*fit.w, fit.alpha[-1]], [0.5, 0.25])
    with pytest.raises(cl.InvalidProblemError, match=r"nu must be at most 0\.5, twice the smaller"):
        fit.problem.replace(nu=0.6)
    with pytest.raises(cl.InvalidProblemError, match="at most 1"):
        cl.OneClassSVM(X, nu=1.5)


@pytest.mark.parametrize("problem", both(kernel=RBF(0.5)) + both(), ids=repr)
def test_saving(problem, tmp_path):
    fit = cl.solve(problem)
    fit.save(tmp_path / "model.cvl")
    loaded = cl.load(tmp_path / "model.cvl")
    assert (loaded.rho, loaded.options) == (fit.rho, {"nu": 0.5})
    assert loaded.predict(X).tolist() == fit.predict(X).tolist()
    assert cl.verify(problem, primal=loaded).ok
