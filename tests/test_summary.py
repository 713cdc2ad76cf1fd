"""The table of coefficients, against statsmodels."""

import html
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
from numpy.testing import assert_allclose

import convexlin as cl
from convexlin import losses

pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")

rng = np.random.default_rng(0)
N = 120
X = rng.normal([0, 20, 0], size=(N, 3))
A = sm.add_constant(X)
OFFSET = rng.uniform(-1, 1, N)
SCORES = 0.6 * X[:, 0] - 0.3 * X[:, 2] + OFFSET
COUNTS = rng.poisson(np.exp(SCORES))
CLASSES = (X[:, [0, 2, 0]] * [1, 1, -1] + rng.gumbel(size=(N, 3))).argmax(axis=1)
COPIES, PRECISIONS = rng.integers(1, 4, N), rng.uniform(0.5, 3, N)
FAMILIES = {
    "squared": (losses.Squared(), sm.families.Gaussian(), SCORES + rng.normal(size=N)),
    "logistic": (losses.Logistic(), sm.families.Binomial(), 1 * (SCORES + rng.logistic(size=N) > 0)),
    "poisson": (losses.Poisson(), sm.families.Poisson(), COUNTS),
    "gamma": (losses.Gamma(), sm.families.Gamma(sm.families.links.Log()), rng.gamma(3, np.exp(SCORES))),
    "tweedie": (losses.Tweedie(1.4), sm.families.Tweedie(var_power=1.4), rng.gamma(2 * COUNTS, 1.5)),
}
AMOUNTS = FAMILIES["squared"][2]


def assert_same_table(ours, theirs, level=0.95):
    assert ours.reason is None
    expected = theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, *theirs.conf_int(1 - level).T
    for name, values in zip(("estimate", "std_error", "statistic", "p_value", "lower", "upper"), expected, strict=True):
        assert_allclose(ours[name], values, rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("kind", [None, "frequency", "precision"])
def test_each_family_with_an_offset_and_weights(name, kind):
    loss, family, y = FAMILIES[name]
    weights = {None: None, "frequency": COPIES, "precision": PRECISIONS}[kind]
    fit = cl.solve(cl.Model(X, y, loss=loss, offset=OFFSET, sample_weight=weights))
    rows = np.arange(N).repeat(COPIES if kind == "frequency" else 1)
    precisions = PRECISIONS if kind == "precision" else np.ones(len(rows))
    if loss.quadratic:
        model, robust = sm.WLS((y - OFFSET)[rows], A[rows], precisions), {"cov_type": "HC1", "use_t": True}
        theirs = model.fit()
    else:
        model = sm.GLM(y[rows], A[rows], family, offset=OFFSET[rows], var_weights=precisions)
        theirs, robust = model.fit(tol=1e-14), {"cov_type": "HC0", "tol": 1e-14}
    ours = fit.summary(kind, level=0.9)
    assert_same_table(ours, theirs, level=0.9)
    assert_same_table(fit.summary(kind, errors="sandwich"), model.fit(**robust))
    if kind == "precision":
        assert_same_table(fit.summary("sampling"), model.fit(**robust))
    errors = fit.standard_errors(kind)
    assert_allclose([errors.b, *errors.w], theirs.bse, rtol=1e-6)
    assert fit.log_likelihood_under(kind) == pytest.approx(theirs.llf)

    expected = {"log_likelihood": theirs.llf, "aic": theirs.aic, "degrees_of_freedom": theirs.df_resid}
    if loss.quadratic:
        expected |= {"r_squared": theirs.rsquared, "residual_sd": theirs.scale**0.5}
    else:
        expected |= {"deviance": theirs.deviance, "null_deviance": theirs.null_deviance}
        assert ours.figures.get("dispersion", 1) == pytest.approx(theirs.scale)
    assert {name: ours.figures[name] for name in expected} == pytest.approx(expected)


def test_presets_and_sparse_rows():
    labels = FAMILIES["logistic"][2]
    sparse = scipy.sparse.csr_array(X)
    assert_same_table(cl.solve(cl.LeastSquares(X, AMOUNTS, intercept=False)).summary(), sm.OLS(AMOUNTS, X).fit())
    assert_same_table(cl.solve(cl.Logistic(sparse, labels)).summary(), sm.Logit(labels, A).fit(disp=0))
    assert_same_table(cl.solve(cl.Poisson(sparse, COUNTS)).summary(), sm.Poisson(COUNTS, A).fit(disp=0))


@pytest.mark.parametrize("errors", ["classical", "sandwich"])
def test_the_trials_of_a_share_are_not_copies_of_its_row(errors):
    trials = rng.integers(1, 30, N)
    successes = np.random.default_rng(1).binomial(trials, 1 / (1 + np.exp(-SCORES)))
    ours = cl.solve(cl.Model(X, successes / trials, loss=losses.Binomial(), sample_weight=trials))
    theirs = sm.GLM(np.column_stack([successes, trials - successes]), A, sm.families.Binomial()).fit(tol=1e-14)
    summary = ours.summary(errors=errors)
    if errors == "classical":
        assert_same_table(summary, theirs)
    else:
        gradients = A * (successes - trials * theirs.fittedvalues)[:, None]
        assert_allclose(summary["std_error"], np.linalg.norm(gradients @ theirs.cov_params(), axis=0), rtol=1e-6)
    assert (ours.log_likelihood, summary.figures["deviance"]) == pytest.approx((theirs.llf, theirs.deviance))


@pytest.mark.parametrize(("errors", "covariance"), [("classical", "nonrobust"), ("sandwich", "HC0")])
@pytest.mark.parametrize("baseline", [None, "c"])
def test_softmax_compares_each_class_with_a_baseline(errors, covariance, baseline):
    fit = cl.solve(cl.Softmax(X, np.array(["a", "b", "c"])[CLASSES], sample_weight=COPIES))
    order = (CLASSES + 1) % 3 if baseline else CLASSES
    theirs = sm.MNLogit(order.repeat(COPIES), A.repeat(COPIES, axis=0)).fit(disp=0, cov_type=covariance)
    ours = fit.summary(errors=errors, baseline=baseline)
    assert ours["class"].tolist() == list("aaaabbbb" if baseline else "bbbbcccc")
    for name, values in {"estimate": theirs.params, "std_error": theirs.bse, "p_value": theirs.pvalues}.items():
        assert_allclose(ours[name], values.T.ravel(), rtol=1e-5)
    assert_allclose(ours["upper"], theirs.conf_int()[..., 1].ravel(), rtol=1e-5)
    figures = [ours.figures[name] for name in ("log_likelihood", "aic", "degrees_of_freedom")]
    assert figures == pytest.approx([theirs.llf, theirs.aic, theirs.df_resid])

    # w itself sums to 0 over the classes, so the baseline's is minus a third of the two differences.
    assert_allclose(fit.w.sum(axis=1), 0, atol=1e-12)
    thirds = np.tile(np.eye(4), 2) / 3
    expected = np.diag(thirds @ np.asarray(theirs.cov_params()) @ thirds.T) ** 0.5
    assert_allclose(fit.standard_errors(errors=errors).w[:, 2 if baseline else 0], expected[1:], rtol=1e-5)


@dataclass(frozen=True)
class Tripled(losses.Poisson):
    """No family is known for it, and its sandwich does not depend on its scale."""

    def value(self, y, f):
        return 3 * super().value(y, f)

    def derivative(self, y, f):
        return 3 * super().derivative(y, f)

    def curvature(self, y, f):
        return 3 * super().curvature(y, f)

    def slopes(self, y):
        return -3 * y, np.inf

    def conjugate(self, y, g):
        return 3 * super().conjugate(y, g / 3)


def test_a_users_smooth_loss_gets_sandwich_errors():
    fit = cl.solve(cl.Model(X, COUNTS, loss=Tripled()))
    assert_same_table(fit.summary(), sm.Poisson(COUNTS, A).fit(disp=0, cov_type="HC0"))
    assert "sandwich" in str(fit.summary())
    for ask in (lambda: fit.log_likelihood, lambda: fit.summary(errors="classical")):
        with pytest.raises(cl.InvalidProblemError, match="no known"):
            ask()


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (lambda: cl.Poisson(X, COUNTS, l2=[0, 0, 1]), "a penalty"),
        (lambda: cl.Softmax(X, CLASSES, l1=0.01), "a penalty"),
        (lambda: cl.Poisson(X, COUNTS, bounds=([0, None, 0], None)), "active bound, on column 2"),
        (lambda: cl.Softmax(X, CLASSES, bounds=(-0.1, 0.1)), "active bound"),
        (lambda: cl.Poisson(X, COUNTS).subject_to(lambda w, b: [w[0] <= w[2]]), "active side constraint"),
        (lambda: cl.Poisson(X, COUNTS).subject_to(lambda w, b: [b == 0]), "active side constraint"),
        (lambda: cl.LeastSquares(X, AMOUNTS, l2=1, kernel=cl.kernels.RBF()), "a kernel"),
        (lambda: cl.LeastSquares(X, AMOUNTS, l2=1, kernel=cl.kernels.RBF(), intercept=False), "a kernel"),
        (lambda: cl.LeastSquares(X, AMOUNTS).subject_to(lambda w, b: [cp.norm(w) <= 0.1]), "in CVXPY"),
        (lambda: cl.Model(X, AMOUNTS, loss=lambda y, f: cp.abs(y - f)), "in CVXPY"),
        (lambda: cl.Quantile(X, AMOUNTS), "neither a likelihood"),
        (lambda: cl.SoftMarginSVM(X, AMOUNTS > 0), "neither a likelihood"),
        (lambda: cl.LeastSquares(X, AMOUNTS, sample_weight=PRECISIONS), "say what the weights are"),
        (lambda: cl.LeastSquares(X[:4], AMOUNTS[:4]), "no more observations"),
        (lambda: cl.LeastSquares(X, X @ [1, 0, 2]), "fitted exactly"),
        (lambda: cl.Model(X, np.exp(X[:, 0]), loss=losses.Gamma()), "fitted exactly"),
    ],
)
def test_a_table_that_would_mislead_says_why(problem, reason):
    summary = cl.solve(problem()).summary()
    assert reason in summary.reason
    assert summary.reason in str(summary)
    assert html.escape(summary.reason) in summary._repr_html_()
    assert set(pd.DataFrame(summary.columns)) <= {"name", "class", "estimate"}


@pytest.mark.parametrize("solve", [cl.solve, lambda problem: cl.primal.formulate(problem).solve()])
def test_only_active_constraints_withhold_the_tests(solve):
    loose = cl.LeastSquares(X, AMOUNTS, bounds=(-5, 5)).subject_to(lambda w, b: [w[0] >= w[2]])
    assert_same_table(solve(loose).summary(), sm.OLS(AMOUNTS, A).fit())
    assert "active" in solve(cl.LeastSquares(X, AMOUNTS, bounds=(0, None))).summary().reason


@pytest.mark.parametrize(("model", "y"), [(cl.LeastSquares, AMOUNTS), (cl.Poisson, COUNTS), (cl.Softmax, CLASSES)])
def test_aliased_columns_are_named(model, y):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    reduced = pd.DataFrame(cl.solve(model(frame, y)).summary().columns)
    summary = cl.solve(model(frame.assign(twice=2 * frame.a), y)).summary()
    table = pd.DataFrame(summary.columns)
    assert summary.aliased == ("a", "twice")
    assert "aliased: a, twice." in str(summary)
    assert set(table.name[table.p_value.isna()]) == {"a", "twice"}
    assert_allclose(table.dropna().p_value, reduced.p_value[reduced.name != "a"], rtol=1e-5)


def test_a_density_that_overflows_leaves_the_tests():
    fit = cl.solve(cl.Model(X, 1e4 + COUNTS, loss=losses.Tweedie(1.001)))
    assert np.isfinite(fit.summary()["p_value"]).all()
    assert "aic" not in fit.summary().figures
    with pytest.raises(cl.InvalidProblemError, match="overflows"):
        fit.log_likelihood_under(None)


def test_overdispersed_counts_are_remarked_on():
    assert "too small" in str(cl.solve(cl.Poisson(X, 10 * COUNTS, offset=OFFSET)).summary())
    assert not cl.solve(cl.Poisson(X, COUNTS, offset=OFFSET)).summary().notes


def test_names_stay_text():
    frame = pd.DataFrame(X, columns=["<script>", "a\x1b[2J", "日本"])
    summary = cl.solve(
        cl.Softmax(frame.assign(more=frame["<script>"]), np.array(["<i>", "<b>", "<u>"])[CLASSES])
    ).summary()
    page = summary._repr_html_()
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<i>", "<u>"))
    assert "\x1b" not in page + str(summary)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"errors": "HC3"}, "'classical' or 'sandwich'"),
        ({"weights": COPIES}, "'precision' or 'sampling'"),
        ({"weights": "sampling", "errors": "classical"}, "define none"),
        ({"level": 95}, "level"),
        ({"baseline": 0}, "only softmax"),
    ],
)
def test_bad_arguments(options, complaint):
    with pytest.raises(cl.InvalidProblemError, match=complaint):
        cl.solve(cl.Poisson(X, COUNTS)).summary(**options)


def test_no_tests_without_the_data_or_a_certificate(tmp_path):
    problem = cl.Poisson(X, COUNTS)
    fit = cl.solve(problem)
    fit.save(tmp_path / "counts.cvl")
    with pytest.raises(cl.ConvexlinError, match="needs the training data"):
        cl.load(tmp_path / "counts.cvl").summary()
    assert "not certified" in replace(fit, certificate=cl.verify(problem, w=2 * fit.w)).summary().reason
