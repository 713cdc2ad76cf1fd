"""An error names the argument and the place."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from models import MODELS, build, data_for

import convexlin as cl

X = np.array([[0.0, 1], [1, 0], [2, 2], [3, 1]])
y = np.array([0, 0, 1, 1])


def with_entry(array, place, value):
    changed = np.array(array, dtype=object if isinstance(value, str | None) else float)
    changed[place] = value
    return changed


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-1e200, "beyond the limit")])
@pytest.mark.parametrize("name", MODELS)
def test_value_in_X(name, value, word, storage):
    with pytest.raises(cl.InvalidProblemError, match=f"X has .*{word}.* at row 41, column 2") as caught:
        build(name, storage(with_entry(data_for(name)[0], (41, 2), value)))
    assert (caught.value.argument, caught.value.row, caught.value.column) == ("X", 41, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cl.Logistic(with_entry(X, (1, 0), "?"), y), r"X has '\?', which is not a number, at row 1, column 0"),
        (lambda: cl.Logistic(X[:, 0], y), "X must have two dimensions"),
        (lambda: cl.Logistic([[1, 2], [3]], [0, 1]), "X has rows of different lengths, first at row 1"),
        (lambda: cl.Logistic(X[:0], y[:0]), "X is empty"),
        (lambda: cl.Logistic(X + 1j, y), "X must hold real numbers"),
        (lambda: cl.Logistic(X, y[:3]), "y has 3 values, but X has 4 rows"),
        (lambda: cl.LeastSquares(X, with_entry(y, 2, np.nan)), "y has NaN at row 2"),
        (lambda: cl.Logistic(X, ["a", None, "b", "b"]), "y has a missing label at row 1"),
        (lambda: cl.Logistic(X, ["a", 1, "b", "b"]), "y has labels that cannot be sorted"),
        (lambda: cl.SoftMarginSVM(X, [1, 1, 1, 1]), "y has only one class, 1"),
        (lambda: cl.SoftMarginSVM(X, y, sample_weight=[0, 0, 1, 1]), "only one class, 1 among the rows of positive"),
        (lambda: cl.SoftMarginSVM(X, [0, 1, 1, 2]), "y has 3 classes, .* a third, 2, appears at row 3"),
        (lambda: cl.SoftMarginSVM(X, y, C=0), "C must be greater than 0"),
        (lambda: cl.SoftMarginSVM(X, y, C=np.inf), "use HardMarginSVM"),
        (lambda: cl.SoftMarginSVM(X, y, loss="l2"), "loss must be 'hinge' or 'squared_hinge'"),
        (lambda: cl.SoftMarginSVM(X, y, kernel="rbf"), "kernel must be one from convexlin.kernels"),
        (lambda: cl.SoftMarginSVM(X, y, kernel=cl.kernels.Precomputed()), "X must be a square Gram matrix"),
        (lambda: cl.SoftMarginSVM(X, y, kernel=lambda A, B: A), "kernel returned shape"),
        (lambda: cl.kernels.RBF(-1), "gamma must be greater than 0"),
        (lambda: cl.Logistic(X, y, l2=-1), "l2 must be at least 0"),
        (lambda: cl.Logistic(X, y, sample_weight=[1, 1, -2, 1]), "sample_weight has the negative value -2 at row 2"),
        (lambda: cl.solve(cl.LeastSquares(X, y), tol=0), "tol must be greater than 0"),
        (lambda: cl.solve(X), "problem must be a model"),
        (lambda: cl.verify(cl.SoftMarginSVM(X, y)), "needs something to check"),
        (lambda: cl.verify(cl.SoftMarginSVM(X, y), alpha=[1, 1]), "alpha has shape .* one value per sample"),
        (lambda: cl.solve(cl.SoftMarginSVM(X, y)).predict([[1, 2, 3]]), "X has 3 columns where 2 are expected"),
        (lambda: cl.solve(cl.SoftMarginSVM(X, y)).predict([[1, np.nan]]), "X has NaN at row 0, column 1"),
    ],
)
def test_message(call, message):
    with pytest.raises(cl.InvalidProblemError, match=message) as caught:
        call()
    assert isinstance(caught.value, ValueError)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.argument) == (str(caught.value), caught.value.argument)


def test_problems_and_solutions_are_immutable():
    svm = cl.SoftMarginSVM(X, y)
    fit = cl.solve(svm)
    with pytest.raises(AttributeError):
        svm.C = 2
    for array in (svm.X, svm.y, fit.w, fit.alpha):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5


def test_columns_of_a_frame_are_matched_by_name():
    frame = pd.DataFrame(X, columns=["a", "b"])
    fit = cl.solve(cl.LeastSquares(frame, y))
    assert (fit.predict(frame[["b", "a"]]) == fit.predict(frame)).all()
    with pytest.raises(cl.InvalidProblemError, match="lacks the column 'b'"):
        fit.predict(frame.rename(columns={"b": "c"}))


def test_infinity_in_single_precision():
    with pytest.raises(cl.InvalidProblemError, match="X has infinity at row 0, column 1"):
        cl.solve(cl.LeastSquares(X, y)).predict(np.float32([[1, np.inf]]))


@pytest.mark.parametrize("route", [cl.solve, cl.primal.formulate])
@pytest.mark.parametrize("model", [cl.LeastSquares, cl.Logistic])
def test_too_many_coefficients_without_a_penalty(model, route):
    with pytest.raises(cl.InvalidProblemError, match="past the limit of 10,000 without a penalty; set l2 > 0"):
        route(model(scipy.sparse.eye_array(10_001), np.arange(10_001) % 2))
