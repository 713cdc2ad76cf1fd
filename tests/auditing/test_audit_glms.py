"""statsmodels, glum and skglm: a tight fit passes, and a loose or changed one fails."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import glum
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tampering import AMOUNTS, COUNTS, OFFSET, THREE, TWO, WEIGHTS, X, Y, assert_both_ways, assert_tight

import convexlin as cl

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore:::glum")

families, links = sm.families, sm.families.links
DESIGN = sm.add_constant(X)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(kind=pd.Categorical(np.arange(120) % 3))[
    ["a", "b", "c", "kind", "d"]
]
WEIGHTED = {"freq_weights": WEIGHTS + 1, "var_weights": np.exp(OFFSET)}
MODELS = {
    "Gaussian": lambda: sm.GLM(Y, DESIGN, offset=OFFSET, **WEIGHTED),
    "Poisson": lambda: sm.GLM(COUNTS, DESIGN, families.Poisson(), offset=OFFSET, exposure=WEIGHTS + 1, **WEIGHTED),
    "Gamma": lambda: sm.GLM(AMOUNTS, X, families.Gamma(links.Log()), **WEIGHTED),
    "Tweedie": lambda: sm.GLM(COUNTS * AMOUNTS, 3 * DESIGN, families.Tweedie(var_power=1.3), exposure=WEIGHTS + 1),
    "negative binomial": lambda: sm.GLM(
        COUNTS, DESIGN, families.NegativeBinomial(alpha=0.7), offset=OFFSET, **WEIGHTED
    ),
    "trials": lambda: sm.GLM(np.column_stack([COUNTS, WEIGHTS + 1]), DESIGN, families.Binomial(), **WEIGHTED),
    "0 or 1": lambda: sm.GLM(1.0 * (TWO > 0), DESIGN, families.Binomial(), offset=OFFSET),
    "Logit": lambda: sm.Logit(1.0 * (TWO > 0), DESIGN, offset=OFFSET),
    "shares": lambda: sm.Logit(COUNTS / (COUNTS + 2), DESIGN),
    "counts": lambda: sm.Poisson(COUNTS, DESIGN, offset=OFFSET, exposure=WEIGHTS + 1),
    "MNLogit": lambda: sm.MNLogit(THREE, DESIGN),
    "MNLogit of two": lambda: sm.MNLogit(TWO, X),
    "formula": lambda: smf.poisson("n ~ a + b + kind", FRAME.assign(n=COUNTS), exposure=pd.Series(WEIGHTS + 1)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_likelihood_of_statsmodels(name):
    results = MODELS[name]().fit(disp=0)
    assert_tight(cl.audit(results), 1e-8)
    results._results.params = 0.7 * results._results.params
    assert cl.audit(results).verdict == "wrong"


@pytest.mark.parametrize("method", ["IRLS", "bfgs"])
def test_a_glm_that_was_cut_short(method):
    report = cl.audit(MODELS["Poisson"]().fit(method=method, maxiter=1, start_params=np.zeros(5)))
    assert report.verdict == "wrong"
    assert "maxiter" in report.cause


@pytest.mark.parametrize("q", [0.5, 0.8])
@pytest.mark.parametrize("formula", ["y ~ a + b + c", "y ~ kind", "n ~ kind"])
def test_quantile_regression(formula, q):
    model = smf.quantreg(formula, FRAME.assign(y=Y, n=COUNTS))
    assert_tight(cl.audit(model.fit(q, p_tol=1e-9, max_iter=9000)))
    assert "max_iter" in cl.audit(model.fit(q, max_iter=1)).cause


def test_given_data_must_be_those_of_the_results():
    results = MODELS["Poisson"]().fit()
    assert cl.audit(results, X, COUNTS, offset=OFFSET)
    assert cl.audit(MODELS["MNLogit"]().fit(disp=0), X, THREE)
    with pytest.raises(cl.InvalidProblemError, match="offset is not what"):
        cl.audit(results, offset=2 * OFFSET)


def quasi():
    family = families.Poisson()
    family.variance = families.varfuncs.mu_squared
    return family


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (families.Gamma(), "Gamma with the link inversepower"),
        (families.Binomial(links.Probit()), "Binomial with the link probit"),
        (families.Binomial(links.CLogLog()), "cloglog"),
        (families.Gaussian(links.Log()), "Gaussian with the link log"),
        (families.InverseGaussian(links.Log()), "InverseGaussian"),
        (families.Tweedie(var_power=2.5), r"Tweedie\(2.5\)"),
        (quasi(), "another variance function"),
    ],
)
def test_other_families_are_refused(family, message):
    with pytest.raises(cl.InvalidProblemError, match=message):
        cl.audit(sm.GLM((COUNTS + 5) / (COUNTS + 9), DESIGN, family).fit(maxiter=2))


def glum_model(**options):
    return glum.GeneralizedLinearRegressor(**{"alpha": 0.1, "l1_ratio": 0.3, "gradient_tol": 1e-10} | options)


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize(
    ("family", "y"),
    [
        ("normal", Y),
        ("poisson", COUNTS),
        ("gamma", AMOUNTS),
        ("tweedie (1.4)", COUNTS * AMOUNTS),
        ("binomial", 1.0 * (TWO > 0)),
        ("binomial", COUNTS / (COUNTS + 2)),
        ("negative.binomial (0.6)", COUNTS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_family_of_glum(family, y, scaled):
    model = glum_model(family=family, scale_predictors=scaled, P1=np.array([0.0, 1, 2, 1]), P2=np.diag([1.0, 2, 0, 1]))
    offset = OFFSET + X[:, 0]
    assert_both_ways(model.fit(X, y, WEIGHTS, offset), X, y, WEIGHTS, offset=offset, most=1e-8)
    assert cl.audit(model, X, y, WEIGHTS).verdict == "wrong"


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ({"alpha": None, "fit_intercept": False}, scipy.sparse.csc_matrix(X)),
        ({"lower_bounds": np.array([-np.inf, 0, 0, 0]), "upper_bounds": np.full(4, 0.4)}, X),
        ({"l1_ratio": 0, "A_ineq": np.array([[1.0, -1, 0, 0]]), "b_ineq": np.array([0.2])}, X),
        ({"alpha": None, "alpha_search": True, "n_alphas": 3, "min_alpha_ratio": 0.1}, X),
        ({"P1": np.array([1.0, 1, 1, 0.1, 1]), "P2": np.array([1.0, 1, 1, 9, 1])}, FRAME),
        ({"drop_first": True}, FRAME),
        ({"formula": "a + b:c + kind"}, FRAME),
    ],
)
def test_glum_s_options(options, data):
    assert_both_ways(glum_model(family="poisson", **options).fit(data, COUNTS), data, COUNTS)


def test_glum_s_other_ways_in():
    frame = FRAME.assign(n=COUNTS)
    assert "kind[1]" in cl.audit(glum_model(formula="n ~ a + kind").fit(frame), frame).require().problem.feature_names
    search = glum.GeneralizedLinearRegressorCV(l1_ratio=[0.2, 0.9], alphas=[0.1, 0.2], cv=2, gradient_tol=1e-10)
    assert_both_ways(search.fit(X, Y), X, Y)
    assert_tight(cl.audit(make_pipeline(StandardScaler(), glum_model()).fit(X, Y), X, Y))
    assert "max_iter=1" in cl.audit(glum_model(family="poisson", max_iter=1).fit(X, COUNTS), X, COUNTS).cause


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "binomial", "link": "cloglog"}, "cloglog"),
        ({"family": "inverse.gaussian"}, "InverseGaussian"),
        ({"P2": np.eye(4) + 1}, "not diagonal"),
    ],
)
def test_what_glum_solves_and_we_do_not_is_refused(options, message):
    y = (COUNTS + 1) / (COUNTS + 2)
    with pytest.raises(cl.InvalidProblemError, match=message):
        cl.audit(glum_model(**options).fit(X, y), X, y)


@pytest.fixture(scope="module")
def skglm_fits():
    """Fitted in another process without Numba, as compiling each pair of datafit and penalty would take minutes."""
    script = Path(__file__).with_name("skglm_fits.py")
    output = subprocess.check_output([sys.executable, script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    return pickle.loads(output)


def test_skglm_s_tight_fits(skglm_fits):
    for model, y in skglm_fits["tight"]:
        assert_both_ways(model, X, y)


def test_skglm_s_loose_fits(skglm_fits):
    for model, y in skglm_fits["loose"]:
        assert cl.audit(model, X, y).verdict == "wrong"


def test_what_skglm_solves_and_we_do_not_is_refused(skglm_fits):
    for model, message in skglm_fits["refused"]:
        with pytest.raises(cl.InvalidProblemError, match=message):
            cl.audit(model, X, Y)
    with pytest.raises(cl.InvalidProblemError, match="only in WeightedQuadratic"):
        cl.audit(skglm_fits["tight"][0][0], X, Y, WEIGHTS)
