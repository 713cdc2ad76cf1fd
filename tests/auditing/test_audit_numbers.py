"""Audits of bare numbers, under every loss."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import convexlin as cl
from convexlin import losses
from convexlin.penalties import ElasticNet, GroupLasso

rng = np.random.default_rng(5)
Z = rng.normal(size=(150, 4))
F = Z @ [0.8, -0.6, 0.4, 0]
Y = F + rng.normal(size=150) / 2
COUNTS = rng.poisson(np.exp(F))
OFFSET, WEIGHTS = rng.normal(size=150) / 3, rng.integers(0, 4, 150)
TARGETS = {
    losses.Squared(): Y,
    losses.Huber(0.5): Y,
    losses.Quantile(0.3): Y,
    losses.EpsilonInsensitive(0.2): Y,
    losses.Poisson(): COUNTS,
    losses.Gamma(): np.exp(Y),
    losses.Tweedie(1.5): COUNTS * np.exp(OFFSET),
    losses.Binomial(): rng.binomial(5, 1 / (1 + np.exp(-F))) / 5,
    losses.Logistic(): Y > 0,
    losses.Hinge(): Y > 0,
    losses.SquaredHinge(): Y > 0,
    losses.Softmax(): np.digitize(Y, [-0.5, 0.5]),
}
every_loss = pytest.mark.parametrize("loss", TARGETS, ids=lambda loss: loss.name)


@every_loss
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": ElasticNet(l2=0.01), "sample_weight": WEIGHTS},
        {"penalty": ElasticNet(l1=0.01, l2=[0, 0.1, 0, 0]), "bounds": (-0.3, None), "intercept": False},
        {"penalty": GroupLasso([[0, 1]], 0.02), "offset": OFFSET},
    ],
    ids=["ridge", "bounds", "groups"],
)
def test_each_verdict_under_every_loss(loss, options):
    if "offset" in options and loss.most_classes > 2:
        options = options | {"offset": np.outer(OFFSET, [1, 0, -1])}
    problem = cl.Model(Z, TARGETS[loss], loss=loss, **options)
    fit = cl.solve(problem)
    reports = [cl.audit(problem, w=factor * fit.w, b=factor * fit.b) for factor in (1, 0.999, 0.7)]
    assert [report.verdict for report in reports] == ["optimal", "harmless", "wrong"]
    assert reports[0].certificate.ok
    assert reports[2].suboptimality == pytest.approx(reports[2].objective / fit.objective - 1)
    assert json.dumps(reports[2].to_dict(), allow_nan=False)
    assert str(reports[2]).startswith("Wrong: the given point is far")


@every_loss
def test_a_column_s_units_change_no_measure(loss):
    fit = cl.solve(cl.Model(Z, TARGETS[loss], loss=loss))
    spoiled = (fit.w.T * [1, 0.5, 1, 1]).T
    plain = cl.audit(fit.problem, w=spoiled, b=fit.b)
    units = np.array([1e-6, 1e5, 1, 1e3])
    scaled_problem = cl.Model(scipy.sparse.csr_array(Z * units), TARGETS[loss], loss=loss)
    scaled = cl.audit(scaled_problem, w=(spoiled.T / units).T, b=fit.b)
    assert (scaled.verdict, scaled.worst_column) == (plain.verdict, plain.worst_column) == ("wrong", 1)
    for measure in ("suboptimality", "coefficient_error", "score_error", "changed_predictions"):
        assert getattr(scaled, measure) == pytest.approx(getattr(plain, measure), rel=1e-4)


@every_loss
def test_alpha_and_b_under_a_kernel(loss):
    problem = cl.Model(Z, TARGETS[loss], loss=loss, penalty=ElasticNet(l2=0.01), kernel=cl.kernels.RBF(0.3))
    fit = cl.solve(problem)
    assert cl.audit(problem, alpha=fit.alpha, b=fit.b).verdict == "optimal"
    assert cl.audit(problem, alpha=0.7 * fit.alpha, b=fit.b).verdict == "wrong"


@pytest.mark.parametrize(
    "problem",
    [
        cl.Poisson(Z, COUNTS, l2=0.1, sample_weight=WEIGHTS),
        cl.SVR(Z + 3, Y),
        cl.SoftMarginSVM(Z, Y > 0, loss="squared_hinge", C=9),
        cl.HardMarginSVM(Z, F > 0),
        cl.Softmax(Z, TARGETS[losses.Softmax()], l2=0.1),
    ],
    ids=repr,
)
def test_what_is_left_out_follows_from_the_rest(problem):
    fit = cl.solve(problem)
    for given, derived in [({"w": fit.w}, ("b", "alpha")), ({"alpha": fit.alpha}, ("w", "b"))]:
        report = cl.audit(problem, **given)
        assert (report.verdict, report.certificate.derived) == ("optimal", derived)
    assert cl.audit(problem, w=fit.w / 2).verdict == "wrong"


@pytest.mark.parametrize("l1", [0, 1e-3])
@pytest.mark.parametrize("unit", [1, 1e-5])
def test_any_of_several_medians_is_optimal(unit, l1):
    X = np.repeat(np.eye(3)[:, 1:], 4, axis=0) * unit
    problem = cl.Quantile(X, [0, 1, 5, 6, 2, 3, 9, 9, -4, -1, 2, 7], l1=l1 * unit)
    for medians in ([3, 3, 2], [2, 3, 2] if l1 else [1, 9, -1], [2.5, 3, 2] if l1 else [4.2, 3.7, 0.1]):
        w, b = np.subtract(medians[1:], medians[0]) / unit, medians[0]
        report = cl.audit(problem, w=w, b=b)
        assert (report.verdict, report.changed_predictions) == ("optimal", 0)
    assert cl.audit(problem, w=np.array([0, -1 + 0.004]) / unit, b=3 - 0.002).verdict == "harmless"
    assert cl.audit(problem, w=np.array([0, -0.6]) / unit, b=3).verdict == "wrong"


def test_any_separator_will_do_where_nothing_is_penalised():
    widest = cl.solve(cl.HardMarginSVM(Z, F > 0))
    for problem in (cl.Perceptron(Z, F > 0), cl.Model(Z, F > 0, loss=losses.Hinge())):
        assert cl.audit(problem, w=7 * widest.w, b=7 * widest.b).verdict == "optimal"
        assert cl.audit(problem, w=[1, 0, 0, 0], b=0).verdict == "wrong"
    kernel = cl.kernels.RBF(0.5)
    curved = cl.solve(cl.HardMarginSVM(Z, F > 0, kernel=kernel))
    assert cl.audit(cl.Perceptron(Z, F > 0, kernel=kernel), alpha=7 * curved.alpha, b=7 * curved.b).verdict == "optimal"
    assert "where 1 is required" in cl.audit(widest.problem, w=widest.w / 2, b=widest.b / 2).infeasibility


@pytest.mark.parametrize("loss", [losses.Quantile(0.5), losses.Huber(), losses.Poisson(), losses.Gamma()], ids=str)
def test_an_exact_fit(loss):
    problem = cl.Model(Z, loss.link.mean(F + 1), loss=loss)
    assert cl.audit(problem, w=[0.8, -0.6, 0.4, 0], b=1).verdict == "optimal"
    assert cl.audit(problem, w=[0.8, -0.6, 0.4, 5e-4], b=1).verdict == "harmless"
    assert cl.audit(problem, w=[0.8, -0.6, 0, 0], b=1).verdict == "wrong"


@pytest.mark.parametrize("unit", [1e-7, 1, 1e7])
@pytest.mark.parametrize("model", [cl.LeastSquares, cl.Quantile])
def test_an_infeasible_point_is_named_in_any_units(model, unit):
    X = pd.DataFrame(Z * [1, unit, 1, 1], columns=list("abcd"))
    bounded = model(X, Y, bounds={"b": (0, None)})
    ordered = model(X, Y).subject_to(lambda w, b: [b <= 9, unit * w[1] >= w[2] + b])
    for problem, name in [(bounded, "coefficient of b"), (ordered, "side constraint 1")]:
        fit = cl.solve(problem)
        step = np.array([0, -1 / unit, 0, 0])
        assert cl.audit(problem, w=fit.w + 1e-9 * step, b=fit.b).verdict == "optimal"
        report = cl.audit(problem, w=fit.w + 1e-4 * step, b=fit.b)
        assert (report.verdict, report.suboptimality) == ("wrong", np.inf)
        assert name in report.infeasibility
        assert str(report).startswith("Wrong: the given point is infeasible")


def test_an_intercept_where_there_is_none_is_infeasible():
    problem = cl.LeastSquares(Z, Y, intercept=False)
    assert "b is not 0" in cl.audit(problem, w=cl.solve(problem).w, b=0.01).infeasibility


def test_a_constrained_intercept_is_not_moved_to_suit_the_claim():
    problem = cl.SVR([[0], [0]], [0, 10]).subject_to(lambda w, b: [b <= 2])
    assert [cl.audit(problem, w=[0], b=b).verdict for b in (0.5, 2, 3, -1)] == ["optimal", "optimal", "wrong", "wrong"]


def test_other_conventions_are_recognised():
    for option in ("l1", "l2"):
        problem = cl.Poisson(Z, COUNTS, **{option: 0.2})
        fit = cl.solve(problem.replace(**{option: 0.1}))
        assert "0.5 times as strong" in cl.audit(problem, w=fit.w, b=fit.b).cause
    fit = cl.solve(cl.Logistic(Z, Y < 0))
    assert "sign reversed" in cl.audit(cl.Logistic(Z, Y > 0), w=fit.w, b=fit.b).cause


@every_loss
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200, 1e4])
def test_a_diverged_fit_is_wrong(loss, value):
    problem = cl.Model(Z, TARGETS[loss], loss=loss)
    w = np.zeros((4, *problem.score_shape))
    w.flat[0] = value
    assert str(cl.audit(problem, w=w, b=np.zeros(problem.score_shape))).startswith("Wrong")


def test_coefficients_by_name_may_come_in_any_order():
    problem = cl.LeastSquares(pd.DataFrame(Z, columns=list("abcd")), Y)
    w = pd.Series(cl.solve(problem).w, list("abcd"))[::-1]
    assert cl.audit(problem, w=w).verdict == cl.audit(problem, w=w.to_dict()).verdict == "optimal"


def test_bad_arguments_are_refused_by_name():
    problem, kernel = cl.LeastSquares(Z, Y), cl.SVR(Z, Y, kernel=cl.kernels.RBF(1))
    for fitted, arguments, message in [
        (problem, {}, "w is needed"),
        (problem, {"w": [1, 2]}, "w has shape"),
        (problem, {"w": np.ones(4), "b": [1, 2]}, "b has shape"),
        (problem, {"alpha": Y}, "only under a ridge"),
        (problem, {"X": np.ones(4)}, "holds its data"),
        (problem.subject_to(lambda w, b: [b <= -2]), {"w": np.ones(4)}, "b is needed"),
        (kernel, {"w": np.ones(4)}, "give alpha and b"),
        (kernel, {"b": 0}, "alpha is needed"),
        (object(), {"w": np.ones(4)}, "goes with a problem"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=message):
            cl.audit(fitted, **arguments)
