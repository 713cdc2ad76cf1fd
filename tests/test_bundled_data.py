"""The primal and the dual, solved separately on scikit-learn's real data, agree."""

import functools

import numpy as np
import pytest
from models import ROUTES
from numpy.testing import assert_allclose
from sklearn import datasets

import convexlin as cl

PAIRS = {"iris": (1, 2), "wine": (0, 1), "breast_cancer": (0, 1), "digits": (3, 8)}


@functools.cache
def pair(name, standardised):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, y = X[np.isin(y, PAIRS[name])], y[np.isin(y, PAIRS[name])]
    return ((X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1) if standardised else X), y


@pytest.mark.parametrize("C", [1e-3, 1e-2, 1e-1, 1, 1e1, 1e2, 1e3])
@pytest.mark.parametrize("standardised", [False, True])
@pytest.mark.parametrize("name", PAIRS)
def test_soft_margin(name, standardised, C):
    svm = cl.SoftMarginSVM(*pair(name, standardised), C=C)
    primal, dual, tuned = (ROUTES[route](svm) for route in ("primal", "dual", "solve"))
    cl.verify(svm, primal=primal, dual=dual, tol=1e-8).require()
    for other in (dual, tuned):
        assert other.certificate.relative_gap <= 1e-8
        assert np.linalg.norm(other.w - primal.w) <= 1e-8 * np.linalg.norm(primal.w)
        assert other.b == pytest.approx(primal.b, rel=1e-8, abs=1e-8)
        assert other.objective == pytest.approx(primal.objective, rel=1e-8)
        if primal.unique.alpha:
            assert other.support.tolist() == primal.support.tolist()


@pytest.mark.parametrize("C", [1e-3, 1, 1e3])
@pytest.mark.parametrize("standardised", [False, True])
@pytest.mark.parametrize("name", ["iris", "wine"])
def test_kernel(name, standardised, C):
    X, y = pair(name, standardised)
    svm = cl.SoftMarginSVM(X, y, C=C, kernel=cl.kernels.RBF(1 / X.var(axis=0).sum()))
    primal, dual, tuned = (ROUTES[route](svm) for route in ("primal", "dual", "solve"))
    cl.verify(svm, primal=primal, dual=dual, tol=1e-8).require()
    for other in (dual, tuned):
        assert_allclose(other.decision_function(X), primal.decision_function(X), atol=1e-7)


@pytest.mark.parametrize("route", ROUTES)
def test_raw_breast_cancer_is_separable(route):
    fit = ROUTES[route](cl.HardMarginSVM(*pair("breast_cancer", False)))
    assert fit.objective == pytest.approx(292126013.5, abs=0.5)
    assert len(fit.support) == 31
