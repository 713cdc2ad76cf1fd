"""Columns are matched by name and rows by position, and neither goes wrong unnoticed."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import convexlin as cl
from convexlin import estimators

pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")

X = np.random.default_rng(0).normal(size=(12, 3))
Y = X @ [1, 10, 100]
LABELS = np.arange(12) % 2
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table, "batch": pa.record_batch}
NAMES = {
    "years": [2020, 2021, 2022],
    "mixed": ["a", 1.5, None],
    "default": None,
    "flags": [False, True, 2],
    "shuffled numbers": [2, 0, 1],
    "alike as text": [1, "1", "b"],
    "dates": pd.date_range("2020", periods=3),
    "levels": pd.MultiIndex.from_product([["a"], [1, 2, 3]]),
    "attributes": ["column_names", "columns", "iloc"],
}


def table(library, names):
    return LIBRARIES[library]({name: X[:, "abc".find(name)] for name in names})


@pytest.mark.parametrize("name", NAMES)
def test_names_of_any_type_match_also_once_saved(name, tmp_path):
    frame = pd.DataFrame(X, columns=NAMES[name])
    fit = cl.solve(cl.LeastSquares(frame, Y))
    fit.save(tmp_path / "model")
    for model in (fit, cl.load(tmp_path / "model")):
        for given in (frame, frame.iloc[:, [1, 2, 0]], X):
            assert_allclose(model.predict(given), Y)
        with pytest.raises(cl.InvalidProblemError, match="lacks the column"):
            model.predict(frame.iloc[:, [1, 1, 2]])


@pytest.mark.parametrize("fitted", LIBRARIES)
@pytest.mark.parametrize("given", LIBRARIES)
def test_frames_of_any_library_match(fitted, given):
    fit = cl.solve(cl.LeastSquares(table(fitted, "abc"), Y))
    assert_allclose(fit.predict(table(given, "czab")), Y)
    with pytest.raises(cl.InvalidProblemError, match="lacks the column 'b'"):
        fit.predict(table(given, "azc"))


def test_a_lazy_frame_is_refused():
    with pytest.raises(cl.InvalidProblemError, match="collect it"):
        cl.LeastSquares(table("polars", "abc").lazy(), Y)


def test_a_number_matches_its_text():
    frame = pd.DataFrame(X, columns=NAMES["years"])
    assert_allclose(cl.solve(cl.LeastSquares(frame, Y)).predict(pa.table(frame.iloc[:, ::-1])), Y)


def test_a_frame_without_names_is_like_an_array_beside_one_with_names():
    named, plain = table("pandas", "abc"), pd.DataFrame(X)
    assert_allclose(cl.solve(cl.LeastSquares(named, Y)).predict(plain), Y)
    assert_allclose(cl.solve(cl.LeastSquares(plain, Y)).predict(named), Y)
    assert_allclose(cl.solve(cl.LeastSquares(plain[[2, 0, 1]], Y)).predict(plain), Y)
    with pytest.raises(cl.InvalidProblemError, match="lacks the column 'a'"):
        cl.solve(cl.LeastSquares(named, Y)).predict(pd.DataFrame(X, columns=[4, 5, 6]))


def test_repeated_names_are_never_guessed():
    frame = pd.DataFrame(X, columns=["a", "a", "b"])
    fit = cl.solve(cl.LeastSquares(frame, Y))
    assert_allclose(fit.predict(frame), Y)
    with pytest.raises(cl.InvalidProblemError, match="several were named 'a'"):
        fit.predict(frame[["b", "a"]])
    with pytest.raises(cl.InvalidProblemError, match="2 columns named 'a'"):
        cl.solve(cl.LeastSquares(frame.iloc[:, 1:], Y)).predict(frame)


@pytest.mark.parametrize("library", LIBRARIES)
def test_several_fits_know_the_names(library):
    tags = cl.multilabel(table(library, "abc"), LIBRARIES[library]({"odd": LABELS, "even": 1 - LABELS}), l2=1)
    assert tags.classes.tolist() == ["odd", "even"]
    each = cl.one_vs_rest(cl.SoftMarginSVM, table(library, "abc"), LABELS, kernel=cl.kernels.RBF())
    for fit in (tags, each, cl.calibrate(cl.SoftMarginSVM(table(library, "abc"), LABELS))):
        assert_allclose(fit.decision_function(table(library, "cab")), fit.decision_function(X))


FRAME, SERIES = pd.DataFrame(X), pd.Series(LABELS)
SWAPPED = SERIES.iloc[[0, 1, 2, 4, 3, *range(5, 12)]]


@pytest.mark.parametrize(
    ("argument", "build"),
    [
        ("y", lambda other: cl.LeastSquares(FRAME, other)),
        ("y", lambda other: cl.HardMarginSVM(FRAME, other.to_frame())),
        ("y", lambda other: cl.Logistic(X, other, sample_weight=SERIES + 1)),
        ("sample_weight", lambda other: cl.SoftMarginSVM(FRAME, LABELS, sample_weight=other + 1)),
        ("y", lambda other: cl.Softmax(FRAME, LABELS).replace(l2=1).replace(y=other)),
        ("y", lambda other: cl.one_vs_rest(cl.SoftMarginSVM, FRAME, other)),
        ("Y", lambda other: cl.multilabel(FRAME, other.to_frame(), l2=1)),
    ],
)
def test_an_index_that_disagrees_is_refused(argument, build):
    build(SWAPPED.sort_index())
    with pytest.raises(cl.InvalidProblemError, match="different indexes") as caught:
        build(SWAPPED)
    assert (caught.value.argument, caught.value.row) == (argument, 3)


def test_estimators_pair_rows_by_position():
    backwards = np.arange(12)[::-1]
    weights = pd.Series(np.ones(12), index=backwards + 1)
    assert_allclose(estimators.LinearRegression().fit(FRAME, pd.Series(Y, backwards), weights).coef_, [1, 10, 100])
    for kind in (estimators.SVC, estimators.LogisticRegression):
        indexed = kind().fit(FRAME, pd.Series(LABELS, backwards), weights)
        assert_allclose(indexed.decision_function(X), kind().fit(X, LABELS).decision_function(X))


def test_estimators_notice_another_order_of_columns():
    frame = pd.DataFrame(X, columns=NAMES["years"])
    assert_allclose(estimators.LinearRegression().fit(frame, Y).predict(frame.iloc[:, ::-1]), Y)
    for library in ("pandas", "polars", "arrow"):
        fitted = estimators.LinearRegression().fit(table(library, "abc"), Y)
        assert_allclose(fitted.predict(table(library, "abc")), Y)
        with pytest.raises(cl.InvalidProblemError, match="same order"):
            fitted.predict(table(library, "cab"))


def masked(values):
    hidden = np.ma.array(values, mask=False)
    hidden[(4,) + (0,) * (hidden.ndim - 1)] = np.ma.masked
    return hidden


@pytest.mark.parametrize(
    "estimator",
    [
        estimators.Ridge(),
        estimators.LogisticRegression(),
        estimators.SVC(),
        estimators.SVC(kernel=lambda A, B: np.asarray(A) @ np.asarray(B).T),
    ],
)
def test_estimators_refuse_masked_entries(estimator):
    for arguments in [
        (masked(X), LABELS),
        (list(masked(X)), LABELS),
        (X, masked(LABELS)),
        (X, masked(LABELS[:, None])),
        (X, LABELS, masked(np.ones(12))),
    ]:
        with pytest.raises(cl.InvalidProblemError, match="masked value at row 4"):
            estimator.fit(*arguments)
    estimator.fit(np.ma.array(X, mask=False), LABELS)
    with pytest.raises(cl.InvalidProblemError, match="masked value at row 4"):
        estimator.predict(masked(X))
