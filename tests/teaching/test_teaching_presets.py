"""The teaching tools on Poisson, quantile, Huber and the kernel regressions, SVR, the ν-SVM and one class."""

import shutil
from itertools import product

import numpy as np
import pytest
from composed_models import AMOUNTS, COUNTS, LABELS, OFFSET, WEIGHTS, X
from test_teaching_derive_reader import value, violation
from typesetting import assert_typeset

import convexlin as cl
from convexlin.kernels import Polynomial
from convexlin.linalg.factor import gram_factor
from convexlin.teaching import derive, grade, report, sample_table
from convexlin.teaching.derivation import exact

STEPS = ["Setting", "Primal", "Lagrangian", "Stationarity", "Dual", "KKT conditions", "The way back"]
KERNEL = Polynomial(2)
#: The reader knows symbols of one letter.
LETTERS = {"r⁺": "A", "r⁻": "B", "ξ⁺": "D", "ξ⁻": "E", "α⁺": "F", "α⁻": "I", "μ⁺": "J", "μ⁻": "M"}
PLAIN = {
    "poisson": cl.Poisson(X, COUNTS),
    "quantile": cl.Quantile(X, AMOUNTS, q=0.3),
    "huber": cl.Huber(X, AMOUNTS, delta=0.7),
    "svr": cl.SVR(X, AMOUNTS, C=0.5, epsilon=0.4),
    "nu": cl.NuSVM(X, LABELS, nu=0.8),
    "one class": cl.OneClassSVM(X + 2, nu=0.3),
    "kernel one class": cl.OneClassSVM(X, nu=0.3, kernel=KERNEL),
    "kernel ridge": cl.LeastSquares(X, AMOUNTS, l2=0.5, kernel=KERNEL),
    "kernel logistic": cl.Logistic(X, LABELS, l2=0.5, kernel=KERNEL),
}


def variants():
    yield from PLAIN.values()
    for options in ({"sample_weight": WEIGHTS}, {"intercept": False}):
        for l1, l2 in product((0, 0.1), (0, 0.5)):
            yield cl.Poisson(X, COUNTS, offset=OFFSET, l1=l1, l2=l2, **options)
            yield cl.Quantile(X, AMOUNTS, q=0.3, l1=l1, l2=l2, **options)
            yield cl.Huber(X, AMOUNTS, delta=0.7, l1=l1, l2=l2, **options)
        for kernel in (None, KERNEL):
            yield cl.SVR(X, AMOUNTS, C=0.5, epsilon=0.4, kernel=kernel, **options)
            yield cl.NuSVM(X, LABELS, nu=0.7, kernel=kernel, **options)
        yield cl.LeastSquares(X, AMOUNTS, l2=0.5, kernel=KERNEL, **options)
        yield cl.Logistic(X, LABELS, l2=0.5, kernel=KERNEL, **options)
    yield cl.OneClassSVM(X + 2, nu=0.3, sample_weight=WEIGHTS)
    for name in ("poisson", "quantile", "huber", "svr"):
        yield PLAIN[name].subject_to(lambda w, b: [w[0] + b / 4 <= -0.25, w[0] + w[1] >= 0.5])


VARIANTS = list(variants())


def symbols_at_the_optimum(problem):
    fit, x, s, y = cl.solve(problem, tol=1e-10), problem.X, problem.sample_weight, problem.target
    f, w, alpha, theta = fit.decision_function(x, offset=problem.offset), fit.w, fit.alpha, fit.point.theta
    if problem.kernel is not None:
        x = gram_factor(problem.gram.whole())
        w = x.T @ fit.point.w
    p, r, v = s / s.sum(), y - f, x.T @ theta
    values = {"x": x, "y": y, "s": s, "p": p, "n": 8, "w": w, "b": fit.b, "α": alpha, "f": f, "θ": theta}
    values |= {"β": fit.point.w, "o": problem.offset, "L": fit.objective, "m": y * f, "r": r}
    names = {"C": "C", "l1": "l₁", "l2": "l₂", "q": "q", "delta": "δ", "epsilon": "ε", "nu": "ν"}
    values |= {names[name]: number for name, number in problem.options.items()}
    if (side := problem.constraints) is not None:
        values |= {"G": side.G[:, :-1], "g": side.G[:, -1], "h": side.h, "ν": fit.point.prices}
        v = v - fit.point.prices @ side.G[:, :-1]
    if problem.page == "huber":
        noise = r.clip(-problem.delta, problem.delta)
        values |= {"r": noise, "e": r - noise}
    elif problem.page == "quantile":
        values |= {"A": r.clip(0), "B": (-r).clip(0)}
    elif problem.page == "svr":
        up, down, cap = alpha.clip(0), (-alpha).clip(0), problem.C * s
        values |= {"D": (r - problem.epsilon).clip(0), "E": (-r - problem.epsilon).clip(0)}
        values |= {"F": up, "I": down, "J": cap - up, "M": cap - down}
    elif problem.page == "nu_svm":
        values |= {"ρ": fit.rho, "ξ": (fit.rho - y * f).clip(0), "μ": p - alpha}
    elif problem.page == "one_class":
        values |= {"ξ": (-f).clip(0), "μ": p / problem.nu - alpha}
    values |= {"v": v, "log": lambda x: np.log(np.maximum(x, 1e-300))}
    return values, {"ᵢ": 8, "ⱼ": 2 if "l1" in problem.options and problem.kernel is None else 8}


@pytest.mark.parametrize("problem", VARIANTS, ids=repr)
def test_every_printed_formula_holds_at_the_optimum(problem):
    derivation, (values, sizes) = derive(problem), symbols_at_the_optimum(problem)
    assert [section.title for section in derivation.sections[:7]] == STEPS
    objectives = 0
    for label, formula, note in (line for section in derivation.sections for line in section.lines):
        for symbol, letter in LETTERS.items():
            formula = formula.replace(symbol, letter)
        if label in ("minimise", "maximise", "value"):
            objectives += 1
            slack = 1e-3 if label == "value" else 1e-7
            assert value(formula, values, sizes) == pytest.approx(values["L"], rel=slack, abs=1e-7), formula
        elif not formula.startswith(("H(", "f(x)", "n = ", "k(x, z)")):
            condition = note[4:-1] if note.startswith("if ") else ""
            assert violation(formula, values, sizes, condition) < (1e-3 if note == "all optimal" else 1e-6), formula
    assert objectives == 5


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_general_derivation_of_an_svr_sums_its_losses(weights):
    problem = cl.SVR(X, AMOUNTS, C=0.5, offset=OFFSET, sample_weight=weights)
    fit, (objective, *_) = cl.solve(problem), derive(problem).sections[1].lines
    values = {"C": 0.5, "s": weights, "y": AMOUNTS, "f": fit.predict(X, offset=OFFSET), "w": fit.w}
    values |= {"ℓ": lambda y, f: max(abs(y - f) - 0.1, 0), "R": lambda w: w @ w / 2}
    assert value(objective.formula, values, {"ᵢ": 8}) == pytest.approx(fit.objective)


LINE = [[0], [1], [2], [4]]
BY_HAND = {
    "w = (1/2)": cl.Quantile(LINE, [0, 1, 3, 2], q=0.3),
    "w = (1/2) ": cl.SVR([[0], [2]], [0, 2], epsilon=0.5),
    "ρ = 1/4": cl.NuSVM([[-2], [-1], [1], [2]], [-1, -1, 1, 1], nu=0.25),
    "w = (3/2)": cl.OneClassSVM([[1], [2], [3]], nu=2 / 3),
    "b = 1/2": cl.Huber([[0], [0], [0]], [0, 0, 9], l2=1),
    "α = (−1/2, 1/2)": cl.LeastSquares([[-1], [1]], [-1, 1], l2=2, kernel=Polynomial(1, coef0=0)),
}


@pytest.mark.parametrize("expected", BY_HAND)
def test_a_tiny_optimum_is_exact_only_if_it_is_proven(expected, monkeypatch):
    optimum = str(derive(BY_HAND[expected]).sections[-1])
    assert "exactly" in optimum
    assert expected.strip() in optimum
    guess = exact._guess
    monkeypatch.setattr(exact, "_guess", lambda *given: guess(*given) * 99 / 100)
    assert "exactly" not in str(derive(BY_HAND[expected]).sections[-1])


@pytest.mark.parametrize("name", PLAIN)
def test_the_pages_are_quoted_without_their_file_names(name):
    derivation = derive(PLAIN[name], numbers=False)
    assert derivation.sections[-1].title.startswith("Reading the")
    assert not any(mark in str(derivation) for mark in (".py", "`", "$"))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    documents = [derive(problem).latex() for problem in VARIANTS]
    assert_typeset(documents, tmp_path)


@pytest.mark.parametrize("name", PLAIN)
def test_the_report_the_table_and_the_marks(name):
    problem = PLAIN[name]
    fit = cl.solve(problem)
    page = report(fit)
    assert "Certified optimal" in page
    assert "\\" not in page.partition("<main>")[2]  # no LaTeX command is left untranslated
    assert ("θ" in sample_table(fit).notes[0]) == (name == "svr")
    right = {"alpha": fit.alpha, "b": fit.b} if fit.w is None else {"w": fit.w, "b": fit.b}
    assert grade(problem, **right).ok
    for part in right:
        assert not grade(problem, **right | {part: 1.2 * right[part] + 0.05}).ok


def test_the_roles_follow_a_margin_that_is_a_variable():
    table = sample_table(cl.solve(cl.NuSVM([[-2], [-1], [1], [2], [3], [-3]], [-1, -1, 1, 1, 1, -1], nu=0.5)))
    assert table.role.tolist()[::2] == ["on the margin", "inside the margin", "outside the margin"]
    table = sample_table(cl.solve(cl.OneClassSVM([[1], [2], [3]], nu=0.5)))
    assert table.role.tolist() == ["outlier", "on the boundary", "ordinary"]
    assert table.slack == pytest.approx([4 / 3, 0, 0])
