"""A constrained model in a pipeline and a search."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import convexlin as cl
from convexlin.estimators import ConvexClassifier, ConvexRegressor, LogisticRegression
from convexlin.losses import Hinge, Huber, Logistic, Poisson, Softmax
from convexlin.penalties import ElasticNet, GroupLasso

X, y = load_diabetes(return_X_y=True, as_frame=True)
wine, kinds = load_wine(return_X_y=True)
wine = StandardScaler().fit_transform(wine)


def test_a_search_over_nested_parameters_keeps_named_constraints():
    model = ConvexRegressor(
        Huber(1.0),
        GroupLasso([["s1", "s2"], ["s3", "s4"]], 1.0),
        bounds={"sex": (0, None)},
        subject_to=lambda w, b: [w["bmi"] <= w["bp"], w[["age", "s6"]] >= 1],
    )
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), model)
    grid = {"convexregressor__penalty__strength": [0.1, 100], "convexregressor__loss__delta": [5, 50]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    assert model.get_params()["loss__delta"] == 1

    best = search.best_estimator_[-1]
    lower = [None, 0, *[None] * 8]
    penalty = GroupLasso([[4, 5], [6, 7]], best.penalty.strength)
    problem = cl.Model(StandardScaler().fit_transform(X), y, loss=best.loss, penalty=penalty, bounds=(lower, None))
    direct = cl.solve(problem.subject_to(lambda w, b: [w[2] <= w[3], w[[0, 9]] >= 1]))
    assert best.coef_ == pytest.approx(direct.w, abs=1e-5)
    assert best.prices_[0] == pytest.approx(direct.prices[0], rel=1e-4)
    assert best.prices_[0] > 0

    loaded = pickle.loads(pickle.dumps(search.best_estimator_))
    assert loaded.predict(X) == pytest.approx(search.predict(X))
    assert clone(loaded).fit(X, y).predict(X) == pytest.approx(search.predict(X))


def test_any_convex_constraint_holds_for_each_class():
    def ball(w, b):
        return [cp.norm(w) <= 0.5]

    model = ConvexClassifier(Hinge(), None, subject_to=ball).fit(wine, kinds)
    direct = cl.solve(cl.Model(wine, kinds == 2, loss=Hinge()).subject_to(ball))
    assert np.linalg.norm(model.coef_, axis=1) == pytest.approx(0.5, rel=1e-5)
    assert model.decision_function(wine)[:, 2] == pytest.approx(direct.decision_function(wine), abs=1e-5)


@pytest.mark.parametrize("labels", [np.array(["a", "b", "c"])[kinds], (kinds == 1).astype(int)], ids=["three", "two"])
def test_a_loss_in_cvxpy_classifies_and_pickles(labels):
    written = ConvexClassifier(lambda y, f: cp.logistic(-cp.multiply(y, f))).fit(wine, labels)
    built_in = ConvexClassifier(Logistic()).fit(wine, labels)
    assert written.coef_ == pytest.approx(built_in.coef_, abs=1e-3)
    assert np.array_equal(pickle.loads(pickle.dumps(written)).predict(wine), built_in.predict(wine))


def test_an_audit_pairs_rows_by_position_as_the_fit_did():
    renumbered = y.set_axis(y.index[::-1])
    assert cl.audit(ConvexRegressor().fit(X, renumbered), X, renumbered).verdict == "optimal"


def test_a_column_fixed_at_one_is_an_offset():
    log_years = np.random.default_rng(0).normal(size=len(y))
    model = ConvexRegressor(Poisson(), bounds={"log years": (1, 1)}).set_params(penalty__l1=0.01)
    model.fit(table := X.assign(**{"log years": log_years}), y)
    direct = cl.solve(cl.Poisson(X, y, l1=0.01, offset=log_years))
    assert model.predict(table) == pytest.approx(direct.predict(X, offset=log_years), rel=1e-6)


@pytest.mark.parametrize(("loss", "scheme"), [(None, "auto"), (Logistic(), "ovr")])
def test_the_default_penalty_is_that_of_logistic_regression(loss, scheme):
    weights = {0: 2, 1: 1, 2: 3}
    ours = ConvexClassifier(loss, class_weight=weights).fit(wine, kinds)
    named = LogisticRegression(multi_class=scheme, class_weight=weights).fit(wine, kinds)
    assert ours.coef_ == pytest.approx(named.coef_, abs=1e-6)
    assert ours.predict_proba(wine) == pytest.approx(named.predict_proba(wine), abs=1e-6)


def test_two_classes_under_softmax_have_one_score():
    ours = ConvexClassifier(Softmax(), ElasticNet(l2=0.1)).fit(wine, kinds == 1)
    direct = cl.solve(cl.Softmax(wine, kinds == 1, l2=0.1))
    assert ours.predict_proba(wine) == pytest.approx(direct.predict_proba(wine))


def test_a_kernel_against_the_rest():
    options = {"loss": Hinge(), "penalty": ElasticNet(l2=0.01)}
    ours = ConvexClassifier(**options, kernel=cl.kernels.RBF(1)).set_params(kernel__gamma=0.1).fit(wine, kinds)
    direct = cl.one_vs_rest(cl.Model, wine, kinds, **options, kernel=cl.kernels.RBF(0.1))
    assert ours.decision_function(wine) == pytest.approx(direct.decision_function(wine))
    assert not hasattr(ours, "predict_proba")


@pytest.mark.parametrize(
    ("attempt", "complaint"),
    [
        (lambda: ConvexRegressor(Hinge()).fit(X, y > 100), "use ConvexClassifier"),
        (lambda: ConvexClassifier(Huber()).fit(X, y > 100), "use ConvexRegressor"),
        (lambda: ConvexRegressor(Huber()).set_params(loss__q=0.5), "loss__q is not a parameter"),
        (lambda: ConvexRegressor(subject_to=lambda w, b: [w["bmj"] >= 0]).fit(X, y), "'bmj', but X has none of that"),
        (lambda: ConvexRegressor(subject_to=lambda w, b: [w["bmi"] >= 0]).fit(X.to_numpy(), y), "X has no names"),
    ],
)
def test_refusals(attempt, complaint):
    with pytest.raises(cl.InvalidProblemError, match=complaint):
        attempt()
