"""What is not proved: wrong points, corrupted solutions, other models and large problems."""

import pickle
import re
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import flint
import numpy as np
import pytest
import scipy.sparse

import convexlin as cl
from convexlin.kernels import RBF, Polynomial, Precomputed
from convexlin.proofs import NoProofError, assembly, limits
from convexlin.proofs.checker import margins, regression
from convexlin.proofs.checker.arithmetic import above, below, rational, rationals
from convexlin.proofs.checker.data import MarginData, RegressionData
from convexlin.proofs.checker.features import features_of
from convexlin.proofs.given import Given

X, Y = np.array([[3.0, 3], [4, 3], [1, 1]]), [1, 1, -1]
RNG = np.random.default_rng(0)
NOISY = RNG.normal(size=(30, 3)), RNG.integers(0, 2, 30)
MODELS = {
    "ols": cl.LeastSquares(*NOISY),
    "lasso": cl.LeastSquares(*NOISY, l1=0.01, intercept=False),
    "logistic": cl.Logistic(*NOISY, l2=0.1),
    "hard": cl.HardMarginSVM(X, Y),
    "squared": cl.SoftMarginSVM(*NOISY, loss="squared_hinge"),
    "polynomial": cl.SoftMarginSVM(*NOISY, kernel=Polynomial(2)),
    "rbf": cl.SoftMarginSVM(*NOISY, kernel=RBF()),
}


def with_scorer(fit, **changes):
    return replace(fit, scorer=replace(fit.scorer, **changes))


CORRUPTIONS = {
    "w scaled": lambda fit: with_scorer(fit, coefficients=fit.scorer.coefficients * 1.001),
    "w negated": lambda fit: with_scorer(fit, coefficients=-fit.scorer.coefficients),
    "w infinite": lambda fit: with_scorer(fit, coefficients=fit.scorer.coefficients + np.inf),
    "b shifted": lambda fit: with_scorer(fit, b=fit.b + 0.001),
    "b NaN": lambda fit: with_scorer(fit, b=np.nan),
    "alpha scaled": lambda fit: replace(fit, alpha=fit.alpha * 0.99),
    "alpha negated": lambda fit: replace(fit, alpha=-fit.alpha),
    "alpha rolled": lambda fit: replace(fit, alpha=np.roll(fit.alpha, 1)),
    "alpha NaN": lambda fit: replace(fit, alpha=fit.alpha * np.nan),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("model", MODELS)
def test_a_corrupted_solution_is_refused_whatever_its_certificate_says(model, corruption):
    fit = cl.solve(MODELS[model])
    truth, corrupted = cl.prove(fit), CORRUPTIONS[corruption](fit)
    assert corrupted.certificate.ok
    with pytest.raises(NoProofError, match="this solution is not optimal") as refusal:
        cl.prove(corrupted)
    proof = pickle.loads(pickle.dumps(refusal.value)).proof
    assert (proof.exact, proof.solution_gap) == (truth.exact, None)
    assert max(proof.lower, truth.lower) <= min(proof.upper, truth.upper)


def test_a_change_below_the_tolerance_is_measured_and_never_reported():
    fit = cl.solve(cl.LeastSquares([[-1], [1]], [0, 4], l2=2))
    proof = cl.prove(with_scorer(fit, coefficients=np.array([1.0]), b=2 + 2.0**-30))
    assert (proof.exact.w, proof.exact.b, proof.solution_gap) == ((1,), 2, Fraction(1, 2**60))


def test_the_solution_of_another_problem_is_refused():
    fit = cl.solve(MODELS["squared"])
    with pytest.raises(NoProofError, match="not optimal"):
        cl.prove(replace(fit, training=fit.problem.replace(C=2)))
    with pytest.raises(NoProofError, match="shapes"):
        cl.prove(replace(fit, training=MODELS["hard"]))


def test_a_faulty_search_cannot_make_a_proof(monkeypatch):
    def nearly(*arguments, search=assembly.margin_search.exact_multipliers):
        return search(*arguments) * (1 - rational(2.0**-1000))

    monkeypatch.setattr(assembly.margin_search, "exact_multipliers", nearly)
    with pytest.raises(NoProofError, match="exact check"):
        cl.prove(cl.solve(MODELS["hard"]))


def test_the_checker_does_not_import_the_search():
    for file in Path(margins.__file__).parent.glob("*.py"):
        assert "search" not in file.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("problem", "alpha", "broken"),
    [
        (cl.HardMarginSVM(X, Y), [0.5, -0.25, 0.25], "not negative"),
        (cl.HardMarginSVM(X, Y), [0.25, 0, 0.5], "sum of alpha"),
        (cl.HardMarginSVM(X, Y), [0.5, 0, 0.5], "slackness"),
        (cl.HardMarginSVM(X, Y), [0, 0, 0], "slackness"),
        (cl.HardMarginSVM(X, Y, intercept=False), [0.25, 0, 0.25], "slackness"),
        (cl.SoftMarginSVM(X, Y, C=0.125), [0.25, 0, 0.25], "at most C"),
        (cl.SoftMarginSVM(X, Y, loss="squared_hinge"), [0.25, 0, 0.25], "slackness"),
    ],
)
def test_each_svm_check_can_fail(problem, alpha, broken):
    data = MarginData(Given(problem))
    with pytest.raises(NoProofError, match=broken):
        margins.optimum(data, features_of(data), rationals(np.array(alpha)))


@pytest.mark.parametrize(
    ("options", "w", "b", "combination", "broken"),
    [
        ({}, [1, 1], 0, None, "sum to 0"),
        ({}, [1, 0], 2, None, "gradient"),
        ({}, [1, 1], 2, None, "only optimum"),
        ({}, [2, 0], 2, [-0.5, 0.5], "least norm"),
        ({}, [1, 1], 2, [0, 1], "sum to 0"),
        ({"intercept": False}, [1, 1], 2, None, "b is 0"),
        ({"l1": 1}, [0, 0], 2, None, "gradient"),
        ({"l1": 1}, [2, -0.5], 2, None, "gradient"),
        ({"l2": 1}, [1, 1], 2, None, "gradient"),
    ],
)
def test_each_least_squares_check_can_fail(options, w, b, combination, broken):
    data = RegressionData(Given(cl.LeastSquares([[-1, -1], [1, 1]], [0, 4], **options)))
    with pytest.raises(NoProofError, match=broken):
        regression.squares_optimum(data, rationals(np.array(w)), b, combination and rationals(np.array(combination)))


@pytest.mark.parametrize(("alpha", "broken"), [([1.5, 1.5], "probability"), ([0.25, 0.5], "sum to 0")])
def test_an_infeasible_logistic_point_bounds_nothing(alpha, broken):
    data = RegressionData(Given(cl.Logistic([[-1], [1]], [0, 1], l2=1)))
    with pytest.raises(NoProofError, match=broken):
        regression.logistic_lower_bound(data, rationals(np.array(alpha)))


def test_the_ends_of_a_ball_are_rounded_outward():
    third, faint = flint.arb(1) / 3, flint.arb(-(10**30)).exp()
    assert below(third) < flint.fmpq(1, 3) < above(third)
    assert below(faint) == 0 < above(faint)


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (cl.Logistic(*NOISY), "l2 > 0"),
        (cl.Logistic(*NOISY, l1=0.1), "l2 > 0"),
        (cl.Softmax(*NOISY, l2=1), "softmax"),
        (cl.Perceptron(X, Y), "perceptron"),
        (cl.SoftMarginSVM(X @ X.T, Y, kernel=Precomputed()), "Precomputed kernel"),
        (cl.SoftMarginSVM(X, Y, kernel=lambda A, B: A @ B.T), "Function kernel"),
        (cl.SoftMarginSVM(X, Y, kernel=Polynomial(1, 1, -1)), "coef0 < 0"),
    ],
)
def test_other_models_are_told_why(problem, reason):
    with pytest.raises(NoProofError, match=reason):
        cl.prove(cl.solve(problem))


def test_side_constraints_have_no_proof():
    primal = cl.primal.formulate(MODELS["ols"])
    with pytest.raises(NoProofError, match="side constraints"):
        cl.prove(primal.subject_to(primal.variables["w"] >= 0).solve())


def test_a_saved_model_has_no_proof(tmp_path):
    cl.solve(MODELS["hard"]).save(tmp_path / "model")
    with pytest.raises(NoProofError, match="saved model"):
        cl.prove(cl.load(tmp_path / "model"))


def test_bad_arguments():
    with pytest.raises(cl.InvalidProblemError, match="solve it first"):
        cl.prove(MODELS["hard"])
    with pytest.raises(cl.InvalidProblemError, match="each of its solutions"):
        cl.prove(cl.one_vs_rest(cl.SoftMarginSVM, X, [0, 1, 2]))
    with pytest.raises(cl.InvalidProblemError, match="time_limit"):
        cl.prove(cl.solve(MODELS["hard"]), time_limit=-1)


def test_least_squares_says_when_time_ends_the_repair():
    x = np.array([0.0, 1, 3])
    fit = cl.solve(cl.LeastSquares(np.column_stack([x, x * (1 + 2.0**-50)]), [0, 2, 3], l1=0.125))
    worse = with_scorer(fit, coefficients=np.array([fit.w.sum(), 0]))
    assert cl.prove(worse).exact.w[0] == 0
    with pytest.raises(NoProofError, match="time_limit"):
        cl.prove(worse, time_limit=0)


def test_without_flint(monkeypatch):
    monkeypatch.setitem(sys.modules, "flint", None)
    with pytest.raises(cl.ConvexlinError, match=r"convexlin\[proof\]") as refusal:
        cl.prove(cl.solve(MODELS["hard"]))
    assert isinstance(refusal.value, ImportError)


def test_flint_keeps_its_precision():
    before = flint.ctx.prec
    cl.prove(cl.solve(MODELS["rbf"]))
    assert flint.ctx.prec == before


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (lambda: cl.LeastSquares(RNG.random((200_001, 1)), np.ones(200_001)), "200,001 rows"),
        (lambda: cl.LeastSquares(scipy.sparse.eye_array(4500), np.ones(4500), l2=1), "cells"),
        (lambda: cl.LeastSquares(np.eye(1001), np.arange(1001), l2=1), "1,001 unknowns"),
        (lambda: cl.LeastSquares(np.eye(60) + 1e-300, np.ones(60), l2=1), "digits in each fraction"),
        (lambda: cl.SoftMarginSVM(np.arange(5002.0)[:, None], np.arange(5002) % 2, kernel=RBF(9)), "kernel values"),
    ],
)
def test_a_large_problem_is_refused_before_any_exact_arithmetic(build, limit, monkeypatch):
    monkeypatch.setattr(assembly, "proof_from", None)
    with pytest.raises(cl.InvalidProblemError, match=limit):
        cl.prove(cl.solve(build()))


def test_the_manual_states_the_limits():
    page = (Path(__file__).parents[2] / "docs" / "proofs.md").read_text(encoding="utf-8")
    stated = re.findall(r"^\| ([^|]+) \| ([\d,]+) \|", page, re.MULTILINE)
    assert {name.lower(): int(size.replace(",", "")) for name, size in stated} == limits.LIMITS


@pytest.mark.parametrize("preset", [cl.LeastSquares, cl.Logistic])
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"offset": NOISY[0][:, 0]}, "an offset"),
        ({"bounds": (0, None)}, "bounds on w"),
        ({"kernel": Polynomial(2)}, "a kernel"),
        ({"l1": [0, 0.1, 0.1]}, "each column"),
        ({"l2": {1: 0.1}}, "each column"),
    ],
)
def test_a_regression_beyond_its_textbook_form_is_refused(preset, options, reason):
    with pytest.raises(NoProofError, match=reason):
        cl.prove(cl.solve(preset(*NOISY, **{"l2": 0.1} | options)))


@pytest.mark.parametrize("loss", [cl.losses.Squared(), cl.losses.Logistic(), cl.losses.Hinge(), cl.losses.Huber(1)])
def test_a_composed_model_is_refused(loss):
    with pytest.raises(NoProofError, match="stated as Model"):
        cl.prove(cl.solve(cl.Model(*NOISY, loss=loss, penalty=cl.penalties.ElasticNet(l2=0.1))))
