"""Least squares and logistic regression as statisticians read them."""

import numpy as np
import pytest
import statsmodels.api as sm
from models import ROUTES, data_for
from numpy.testing import assert_allclose

import convexlin as cl


@pytest.mark.parametrize("name", ["LeastSquares-plain", "Logistic-plain"])
def test_weights_count_as_observations(name):
    (X, y), weights = data_for(name), np.arange(60) % 3
    ours, theirs, y = (cl.LeastSquares, sm.OLS, y) if "Least" in name else (cl.Logistic, sm.Logit, 1 * (y > 0))
    fit = cl.solve(ours(X + 100, y, sample_weight=weights))
    reference = theirs(y.repeat(weights), sm.add_constant(X.repeat(weights, axis=0) + 100)).fit(disp=False)
    errors = fit.standard_errors()
    assert_allclose([errors.b, *errors.w], reference.bse, rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(reference.llf)
    if ours is cl.LeastSquares:
        assert fit.noise_variance == pytest.approx(reference.ssr / weights.sum())


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("n", "d"), [(30, 8), (5, 8), (20, 400)])
def test_least_norm_solution(n, d, route):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, d)), rng.standard_normal(n)
    X[:, -1] = 4 * X[:, 0]
    fit = ROUTES[route](cl.LeastSquares(X, y))
    assert_allclose(fit.w, np.linalg.pinv(X - X.mean(axis=0), rcond=1e-12) @ y, atol=1e-10)
    assert fit.rank == min(n - 1, d - 1)
    assert_allclose(fit.singular_values, np.linalg.svdvals(X - X.mean(axis=0)), atol=1e-10)
    assert fit.unique.w is False
    if n > d:
        assert np.flatnonzero(np.isnan(fit.standard_errors().w)).tolist() == [0, d - 1]
    else:
        with pytest.raises(cl.InvalidProblemError, match="no more observations"):
            fit.standard_errors()


def test_no_standard_errors_under_a_penalty():
    with pytest.raises(cl.InvalidProblemError, match="has a penalty"):
        cl.solve(cl.LeastSquares(*data_for("LeastSquares-plain"), l2=1)).standard_errors()


def weighted_data():
    rng = np.random.default_rng(3)
    X = rng.normal([0, 50, 0], size=(80, 3))
    weights = rng.uniform(20, 200, 80) * (np.arange(80) % 9 > 0)
    return X, X[:, 0] + rng.normal(size=80) * (1 + np.abs(X[:, 2])), weights


def stacked(errors):
    return np.append(errors.b, errors.w)


def test_three_kinds_of_weights_in_least_squares():
    X, y, weights = weighted_data()
    fit = cl.solve(cl.LeastSquares(X, y, sample_weight=weights))
    used = weights > 0
    A, y, weights = sm.add_constant(X[used]), y[used], weights[used]
    precise = sm.WLS(y, A, weights).fit()
    counted = sm.GLM(y, A, freq_weights=weights).fit()
    for kind, reference in [("precision", precise), ("frequency", counted)]:
        assert_allclose(stacked(fit.standard_errors(weights=kind)), reference.bse, rtol=1e-8)
        assert fit.residual_sd_under(kind) == pytest.approx(reference.scale**0.5)
        assert fit.degrees_of_freedom(kind) == pytest.approx(reference.df_resid)
        assert fit.log_likelihood_under(kind) == pytest.approx(reference.llf)
    assert_allclose(stacked(fit.standard_errors(weights="sampling")), precise.HC1_se, rtol=1e-8)
    assert fit.residual_sd_under("sampling") == pytest.approx((precise.scale / weights.mean()) ** 0.5)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize(
    ("kind", "keyword", "covariance"),
    [
        ("frequency", "freq_weights", "nonrobust"),
        ("precision", "var_weights", "nonrobust"),
        ("sampling", "var_weights", "HC0"),
    ],
)
def test_three_kinds_of_weights_in_logistic_regression(kind, keyword, covariance):
    X, y, weights = weighted_data()
    fit = cl.solve(cl.Logistic(X, y > 0, sample_weight=weights))
    used = weights > 0
    model = sm.GLM(1.0 * (y[used] > 0), sm.add_constant(X[used]), sm.families.Binomial(), **{keyword: weights[used]})
    reference = model.fit(cov_type=covariance, tol=1e-13)
    assert_allclose(stacked(fit.standard_errors(weights=kind)), reference.bse, rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(reference.llf)


def test_weights_that_are_not_whole_must_be_explained():
    X, y, weights = weighted_data()
    fit = cl.solve(cl.LeastSquares(X, y, sample_weight=weights))
    logistic = cl.solve(cl.Logistic(X, y > 0, sample_weight=weights))
    for ask in (fit.standard_errors, logistic.standard_errors, lambda: fit.residual_sd, lambda: fit.log_likelihood):
        with pytest.raises(cl.InvalidProblemError, match=r"frequency.*precision.*sampling"):
            ask()
    with pytest.raises(cl.InvalidProblemError, match="not 'analytic'"):
        fit.standard_errors(weights="analytic")
    with pytest.raises(cl.InvalidProblemError, match="no likelihood"):
        fit.log_likelihood_under("sampling")


@pytest.mark.parametrize("model", [cl.LeastSquares, cl.Logistic])
@pytest.mark.parametrize("kind", ["frequency", "sampling"])
@pytest.mark.parametrize(
    ("extra", "aliased"),
    [
        (lambda X: 1e9 * X[:, 0], [1, 4]),
        (lambda X: 0.1 * X[:, 1], [2, 4]),
        (lambda X: X[:, 0] - 1e-3 * X[:, 2], [1, 3, 4]),
        (lambda X: X[:, 1] + 1, [0, 2, 4]),
        (lambda X: 0 * X[:, 0] + 7, [0, 4]),
        (lambda X: 0 * X[:, 0], [4]),
    ],
)
def test_only_aliased_coefficients_lack_an_error(model, kind, extra, aliased):
    X, y, _ = weighted_data()
    X[:, 1] += 1e4
    y = 1.0 * (y > 0)
    reduced = (sm.OLS if model is cl.LeastSquares else sm.Logit)(y, sm.add_constant(X))
    robust = "HC1" if model is cl.LeastSquares else "HC0"
    expected = np.append(reduced.fit(disp=False, cov_type=robust if kind == "sampling" else "nonrobust").bse, 0)
    expected[aliased] = np.nan
    errors = cl.solve(model(np.column_stack([X, extra(X)]), y)).standard_errors(weights=kind)
    assert_allclose(stacked(errors), expected, rtol=1e-5)


def test_errors_without_an_intercept():
    X, y, _ = weighted_data()
    errors = cl.solve(cl.LeastSquares(X[:, [0, 1, 1]], y, intercept=False)).standard_errors()
    assert_allclose(stacked(errors), [0, sm.OLS(y, X[:, :2]).fit().bse[0], np.nan, np.nan])
    assert np.isnan(cl.solve(cl.LeastSquares(0 * X, y, intercept=False)).standard_errors().w).all()


@pytest.mark.parametrize("composed", [False, True])
def test_an_offset_enters_the_likelihood_and_the_standard_errors(composed):
    api = pytest.importorskip("statsmodels.api")
    chance = np.random.default_rng(7)
    rows, offset = chance.normal(size=(80, 2)), chance.normal(size=80)
    amounts = rows @ [1, -1] + offset + 2 * chance.normal(size=80)
    design = np.column_stack([rows, np.ones(80)])
    logit = api.Logit(amounts > 0, design, offset=offset).fit(disp=0, tol=1e-12)
    for preset, y, theirs in [
        (cl.LeastSquares, amounts, api.OLS(amounts - offset, design).fit()),
        (cl.Logistic, amounts > 0, logit),
    ]:
        problem = cl.Model(rows, y, loss=preset.loss, offset=offset) if composed else preset(rows, y, offset=offset)
        fit = cl.solve(problem)
        np.testing.assert_allclose(np.append(*fit.standard_errors()), theirs.bse, rtol=1e-7)
        assert fit.log_likelihood == pytest.approx(theirs.llf)


@pytest.mark.parametrize("options", [{"bounds": (0, None)}, {"l2": [0, 1]}, {"l2": 1, "kernel": cl.kernels.RBF()}])
def test_bounds_and_any_penalty_leave_no_standard_errors(options):
    chance = np.random.default_rng(8)
    fit = cl.solve(cl.LeastSquares(chance.normal(size=(20, 2)), chance.normal(size=20), **options))
    for figure in (fit.standard_errors, fit.degrees_of_freedom, lambda: fit.residual_sd):
        with pytest.raises(cl.InvalidProblemError, match="defined only without"):
            figure()
