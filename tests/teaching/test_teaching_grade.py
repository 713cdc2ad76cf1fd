"""Each mistake is planted by making it: the wrong problem is written in CVXPY, as a student would write it."""

from decimal import Decimal
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import convexlin as cl
from convexlin.kernels import RBF, Polynomial
from convexlin.model import SideConstraints
from convexlin.teaching import grade

rng = np.random.default_rng(5)
Y = np.repeat([-1.0, 1.0], [9, 6])
X = (rng.normal(size=(15, 2)) + 0.4 * Y[:, None] + [2, 1]).round(1)
APART = X + 2 * Y[:, None]
RAILS = np.array([[a, b] for a in (0, 2) for b in range(3)]), np.repeat([-1, 1], 3)
C = 2.0
SVM = cl.SoftMarginSVM(X, Y, C=C)


def primal(X=X, y=Y, C=C, half=0.5, b_penalty=0.0):
    w, b, xi = cp.Variable(2), cp.Variable(), cp.Variable(len(y), nonneg=True)
    margin = cp.multiply(y, X @ w + b) >= 1 - xi
    cp.Problem(cp.Minimize(half * cp.sum_squares(w) + b_penalty * b**2 + C * cp.sum(xi)), [margin]).solve("CLARABEL")
    return {"w": w.value, "b": b.value, "alpha": margin.dual_value}


def dual(X=X, y=Y, C=C, half=0.5, balance=True):
    alpha = cp.Variable(len(y))
    w = X.T @ cp.multiply(y, alpha)
    constraints = [alpha >= 0] + [alpha <= (C or 0)] * bool(C) + [y @ alpha == 0] * balance
    cp.Problem(cp.Maximize(cp.sum(alpha) - half * cp.sum_squares(w)), constraints).solve("CLARABEL")
    return {"w": w.value, "alpha": alpha.value}


def logistic(y=Y, half=0.5, share=1 / 15, b_penalty=0.0, intercept=True):
    w, b = cp.Variable(2), cp.Variable()
    loss = share * cp.sum(cp.logistic(-cp.multiply(y, X @ w + b * intercept)))
    cp.Problem(cp.Minimize(loss + 0.3 * (half * cp.sum_squares(w) + b_penalty * b**2))).solve("CLARABEL")
    return {"w": w.value, "b": b.value} if intercept else {"w": w.value}


def parts(fit):
    return {name: getattr(fit, name) for name in ("w", "b", "alpha") if getattr(fit, name) is not None}


def rounded(answer, digits):
    return answer if digits is None else {name: np.round(value, digits) for name, value in answer.items()}


def planted():
    right, fit, logit = primal(), cl.solve(SVM), cl.Logistic(X, Y, l2=0.3)
    each_b, bounded = Y - X @ fit.w, np.flatnonzero(fit.alpha == C)
    free = (fit.alpha > 0) & (fit.alpha < C)
    low, hard = cl.SoftMarginSVM(APART, Y, C=0.05), cl.HardMarginSVM(APART, Y)
    yield "half_dropped", SVM, primal(half=1)
    yield "half_dropped", SVM, dual(half=1)
    yield "half_dropped", hard, primal(APART, C=1e3, half=1)
    yield "half_dropped", hard, dual(APART, C=None, half=1)
    yield "half_dropped", logit, logistic(half=1)
    yield "c_over_n", SVM, primal(C=C / 15)
    yield "c_over_n", SVM, dual(C=C / 15)
    yield "sum_for_mean", logit, logistic(share=1)
    yield "signed_alpha", SVM, right | {"alpha": Y * right["alpha"]}
    yield "sign_of_b", SVM, right | {"b": -right["b"]}
    yield "sign_of_b", logit, logistic() | {"b": -logistic()["b"]}
    yield "classes_swapped", SVM, primal(y=-Y)
    yield "b_from_bounded", SVM, right | {"b": each_b[bounded[0]]}
    yield "b_from_bounded", SVM, right | {"b": each_b[fit.support].mean()}
    yield "balance_forgotten", SVM, dual(balance=False)
    yield "upper_bound_forgotten", low, dual(APART, C=None)
    yield "upper_bound_forgotten", SVM, {"alpha": dual(C=1e4)["alpha"]}  # unbounded: a solver stops somewhere
    yield "zero_one_labels", SVM, primal(y=(Y + 1) / 2)
    yield "zero_one_labels", SVM, {"alpha": dual(y=(Y + 1) / 2)["alpha"]}
    yield "zero_one_labels", SVM, right | {"b": ((Y + 1) / 2 - X @ fit.w)[free].mean()}
    yield "zero_one_labels", logit, logistic(y=(Y + 1) / 2)
    yield "zero_one_labels", cl.Logistic(X, Y, l2=0.3, intercept=False), logistic(y=(Y + 1) / 2, intercept=False)
    yield "penalised_intercept", SVM, primal(b_penalty=0.5)
    yield "penalised_intercept", logit, logistic(b_penalty=0.5)
    lifted = cl.SoftMarginSVM(RBF(0.1)(X, X) + 1, Y, C=C, kernel=cl.kernels.Precomputed(), intercept=False)
    yield "penalised_intercept", cl.SoftMarginSVM(X, Y, C=C, kernel=RBF(0.1)), {"alpha": cl.solve(lifted).alpha}


@pytest.fixture(scope="module")
def cases():
    return list(planted())


@pytest.mark.parametrize("digits", [None, 2, 4])
def test_each_planted_mistake_fails_and_is_named_alone(cases, digits):
    results = [grade(problem, **rounded(answer, digits), digits=digits) for _, problem, answer in cases]
    assert [(result.ok, result.mistakes) for result in results] == [(False, (name,)) for name, _, _ in cases]


PROBLEMS = [
    SVM,
    cl.SoftMarginSVM(scipy.sparse.csr_array(X), Y, loss="squared_hinge", sample_weight=np.arange(15) % 3),
    cl.SoftMarginSVM(X, np.where(Y > 0, "yes", "no"), C=5, kernel=RBF(0.5), sample_weight=np.arange(15) % 3),
    cl.SoftMarginSVM(X, Y, intercept=False),
    cl.HardMarginSVM(APART, Y),
    cl.LeastSquares(X, Y),
    cl.LeastSquares(X, Y, l1=0.5),
    cl.Logistic(X, Y),
    cl.Logistic(X, Y, l1=0.05, l2=0.1, intercept=False),
    cl.Softmax(X, np.arange(15) % 3, l2=0.1),
    SVM.constrained(SideConstraints(np.array([[1.0, 0, 0]]), np.array([0.1]), np.array([False]), ((),))),
]


@pytest.mark.parametrize("problem", PROBLEMS, ids=repr)
@pytest.mark.parametrize("digits", [1, 2, 3])
def test_rounding_passes_and_one_unit_in_the_last_place_fails(problem, digits):
    answer = rounded(parts(cl.solve(problem)), digits)
    assert grade(problem, **answer, digits=digits).require().ok
    for name, value in answer.items():
        assert grade(problem, **{name: value}, digits=digits).ok
        off = np.array(value)
        off.flat[np.argmax(off)] += 1.1 * 10.0**-digits * (2 if name == "b" and np.ndim(value) else 1)
        result = grade(problem, **answer | {name: off}, digits=digits)
        assert (result.ok, result.wrong) == (False, (name,))


def test_rounding_must_be_declared():
    answer = rounded(parts(cl.solve(SVM)), 2)
    assert not grade(SVM, **answer)
    assert not grade(SVM, **answer, digits=4)


def test_significant_figures():
    problem = cl.LeastSquares(X * [1e-3, 1e3], Y)
    w = [float(f"{value:.2g}") for value in cl.solve(problem).w]
    assert grade(problem, w=w, digits=2, significant=True)
    assert not grade(problem, w=[w[0], 0], digits=2, significant=True)
    assert not grade(problem, w=w, digits=4, significant=True)


def test_a_general_solver_is_accurate_enough():
    assert grade(SVM, **primal())
    assert grade(SVM, **dual())
    assert grade(cl.Logistic(X, Y, l2=0.3), **logistic())


@pytest.mark.parametrize("kernel", [None, Polynomial(1)])
def test_every_optimal_alpha_passes(kernel):
    problem = cl.HardMarginSVM(*RAILS, kernel=kernel)
    for side in ([1, 0, 0], [0, 1, 0], [1 / 3, 1 / 3, 1 / 3], [1 / 7, 0, 6 / 7]):
        alpha = np.tile(side, 2) / 2
        assert grade(problem, alpha=alpha, b=-1)
        assert grade(problem, alpha=alpha.round(2), b=-1, digits=2)
    assert grade(problem, alpha=[0.25, 0, 0.25, 0, 0.5, 0])
    assert not grade(problem, alpha=[0.5, 0, 0, 0, 0, 0.5], digits=2)
    assert not grade(problem, alpha=[0.18, 0.18, 0.18] * 2, digits=2)


def test_every_optimal_b_passes():
    problem = cl.SoftMarginSVM([[0], [1]], [-1, 1], C=0.5)
    assert [grade(problem, w=[0.5], b=b).ok for b in (-1.01, -1, 0, 0.5, 0.51)] == [False, True, True, True, False]


def test_every_optimal_w_passes():
    twice = cl.LeastSquares(X[:, [0, 0]], Y)
    fit = cl.solve(twice)
    assert grade(twice, w=(fit.w + np.array([7, -7])).round(2), b=round(fit.b, 2), digits=2)
    assert not grade(twice, w=(fit.w + np.array([7, -7.03])).round(2), b=round(fit.b, 2), digits=2)

    lasso = twice.replace(l1=0.1)
    total = cl.solve(lasso).w.sum()
    assert grade(lasso, w=np.round([total / 3, 2 * total / 3], 3), digits=3)
    assert not grade(lasso, w=np.round([2 * total, -total], 3), digits=3)

    softmax = cl.Softmax(X, np.arange(15) % 3)
    fit = cl.solve(softmax)
    assert grade(softmax, w=(fit.w - fit.w[:, :1]).round(2), b=(fit.b - fit.b[0]).round(2), digits=2)


def test_random_answers_are_not_given_a_name():
    noise, right = np.random.default_rng(0), parts(cl.solve(SVM))
    for _ in range(10):
        result = grade(SVM, **{k: v + noise.normal(size=np.shape(v)) for k, v in right.items()}, digits=2)
        assert (result.ok, result.mistakes) == (False, ())


class Unconvertible:
    def __array__(self, *args, **kwargs):
        raise RuntimeError("no")


NONSENSE = [None, ..., "two", [1], [[1, 2], [3]], [np.nan, 1], [1e300, 1], [1e99, 1], {}, len, [1j, 2], Unconvertible()]


@pytest.mark.parametrize("w", [*NONSENSE, cp.Variable(2)], ids=lambda w: type(w).__name__)
def test_nonsense_gets_feedback(w):
    result = grade(SVM, w=w, b=cl.solve(SVM).b)
    assert (result.ok, result.wrong) == (False, ("w",))
    with pytest.raises(AssertionError, match="Not correct: w"):
        result.require()


def test_a_blank_part_is_not_excused_and_the_answer_stays_secret():
    fit = cl.solve(SVM)
    assert not grade(SVM, w=fit.w, b=None)
    assert f"{abs(fit.b):.1f}"[:2] not in grade(SVM, w=fit.w, b=40).feedback


@pytest.mark.parametrize(
    ("problem", "arguments"),
    [
        (SVM, {}),
        (SVM, {"b": 1, "digits": 1.5}),
        (SVM, {"b": 1, "significant": True}),
        (SVM, {"b": 1, "tol": 0}),
        (PROBLEMS[2], {"w": [1, 1]}),
        ("svm", {"b": 1}),
    ],
)
def test_the_instructor_s_slips_are_errors(problem, arguments):
    with pytest.raises(cl.InvalidProblemError):
        grade(problem, **arguments)


def test_a_huge_intercept_is_judged_in_units_of_the_margin():
    problem = cl.HardMarginSVM([[1e9], [1e9 + 4]], [-1, 1])
    assert grade(problem, w=0.5, b=-500_000_001)
    assert not grade(problem, w=0.5, b=-500_000_000.9)
    assert not grade(problem, w=0.5, b=-500_000_000, digits=2)


def test_fractions_may_be_typed_as_a_derivation_prints_them():
    svm = cl.HardMarginSVM([[1, 2], [2, 3], [3, 3], [2, 0], [4, 1]], [1, 1, 1, -1, -1])
    assert grade(svm, w=["−2/5", "4 / 5"], b="-1/5", alpha=["1/5", 0, "0.2", "1/5", 0.2]).ok
    assert grade(svm, w=["-2/5", "3/5"], b="1/0").wrong == ("w", "b")


def test_the_right_boundary_at_too_large_a_scale_is_explained():
    svm = cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert "scaled down" in grade(svm, w=[3, 3], b=-12).feedback
    assert "scaled down" not in grade(svm, w=[1, 0], b=-2).feedback


def test_the_right_boundary_at_half_the_scale_is_not_blamed_on_the_half():
    svm = cl.HardMarginSVM([[1], [3]], [-1, 1])  # w = 1, b = −2, α = (½, ½)
    result = grade(svm, w=0.5, b=-1)
    assert (result.mistakes, "scaling up" in result.feedback) == ((), True)
    assert grade(svm, w=0.5, b=-1 - 0.5 * 1).mistakes == ("half_dropped",)  # b = y₀ − x₀w
    assert grade(svm, w=0.5, b=-1, alpha=[0.25, 0.25]).mistakes == ("half_dropped",)


def test_a_mistake_is_offered_as_a_guess(cases):
    for _, problem, answer in cases:
        assert "\n- Perhaps " in grade(problem, **answer).feedback


def test_a_mistake_is_not_offered_if_some_part_does_not_follow_from_it(cases):
    for name, problem, answer in cases:
        for part, value in parts(cl.solve(problem)).items():
            stray = np.full(np.shape(value), -7.3)
            assert name not in grade(problem, **answer | {part: stray}).mistakes, (name, part)


def test_a_broken_bound_or_a_large_b_is_not_enough_for_a_guess():
    result = grade(SVM, alpha=np.where(Y > 0, 4.5, 3))
    assert (result.mistakes, "exceeds its upper bound" in result.feedback) == ((), True)
    assert grade(SVM, w=[3, -2], b=900).mistakes == ()


def test_digits_that_cannot_tell_the_optimum_from_zero_are_refused():
    svm = cl.HardMarginSVM([[0], [40]], [-1, 1])  # w = 1/20, b = −1, α = 1/800
    incomes = cl.LeastSquares([[0, 0], [1, 0], [0, 1000], [1, 1000]], [0, 2, 3, 5])  # w = (2, 0.003), and α = 0
    for problem, answer in [(svm, {"alpha": [0, 0]}), (incomes, {"w": [2, 0]})]:
        with pytest.raises(cl.InvalidProblemError, match="digits is too few"):
            grade(problem, **answer, digits=2)
        assert not grade(problem, **answer, digits=4)
        assert not grade(problem, **answer, digits=2, significant=True)
    assert grade(svm, w=0.05, b=-1, digits=2)
    assert grade(incomes, b=0, alpha=[0, 0, 0, 0], digits=2)


def test_significant_figures_are_finer_below_a_power_of_ten():
    for slope, ok in [(0.96, False), (0.996, True), (1.04, True), (1.06, False)]:
        problem = cl.LeastSquares([[0], [-1]], [0, slope])
        assert grade(problem, w=-1.0, digits=2, significant=True).ok == ok


def test_large_numbers_get_no_more_leeway_than_their_digits():
    assert not grade(cl.HardMarginSVM([[1e9], [1e9 + 4]], [-1, 1]), w=0.5, b=-500_000_000.7, digits=2)
    dated = cl.LeastSquares([[1e8], [1e8 + 1], [1e8 + 2]], [1, 3, 5])
    assert grade(dated, w=2, b=1 - 2e8, digits=2)
    assert not grade(dated, w=2, b=2 - 2e8, digits=2)
    twice = cl.LeastSquares([[0, 0], [1, 1], [2, 2]], [0, 1e6, 2e6])
    assert grade(twice, w=[3e5, 7e5], b=0, digits=2)
    assert not grade(twice, w=[3e5, 7e5 + 0.03], b=0, digits=2)


LINE = cl.LeastSquares([[0, 0], [1, 0], [0, 1]], [0.25, 0.75, -1.25])  # w = (1/2, −3/2), b = 1/4


@pytest.mark.parametrize(
    "w",
    [
        *["(1/2, −3/2)", "0.5,-1.5", "[ 0.5 -1.5]", "0.5\t-1.5\r\n", "0,5; -1,5", "0,5, -1,5", "w = [.5; - 3 / 2]"],
        *["array([ 5e-1, -1.5])", "['1/2', '-3/2']", r"$(\frac{1}{2}, -\frac{3}{2})$", "½\xa0–1.5", ["0.5, -1.5"]],
        ["=1/2", -1.5],
        [Fraction(1, 2), Decimal("-1.5")],
        np.array(["0,5", " -3/2 "]),
        pd.Series(["1/2", "-3/2"], dtype="string", index=[7, 3]),
        pd.DataFrame({"first": ["1/2"], "second": [-1.5]}),
    ],
    ids=lambda w: type(w).__name__,
)
def test_answers_as_people_type_them(w):
    grade(LINE, w=w).require()


@pytest.mark.parametrize("b", ["0,25", "b = 1/4", "(0.25)", "¼", pd.Series(["1/4"])], ids=range(5))
def test_a_single_number_as_people_type_it(b):
    grade(LINE, b=b).require()


@pytest.mark.parametrize(
    ("part", "value", "words"),
    [
        ("w", " ", "blank"),
        ("w", ["1/2", ""], "blank"),
        ("w", "0.5, -1.5, 0", "shape"),
        ("w", "0.5 - 1.5", "not a number"),
        ("w", pd.Series(["1/2", None], dtype="string"), "not a number"),
        ("b", "1,250", "decimals or thousands"),
        ("b", "1¼", "not a number"),
        ("b", "1 1/4", "shape"),
    ],
    ids=range(8),
)
def test_unclear_text_is_not_guessed_at(part, value, words):
    result = grade(LINE, **{part: value})
    assert (result.ok, words in result.feedback) == (False, True)
