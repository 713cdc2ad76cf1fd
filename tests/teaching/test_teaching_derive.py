import re
import runpy
import shutil
from itertools import product
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from test_teaching_derive_reader import value, violation
from typesetting import assert_typeset

import convexlin as cl
from convexlin.kernels import RBF, Polynomial, Precomputed, Sigmoid
from convexlin.linalg.factor import gram_factor
from convexlin.model import SideConstraints
from convexlin.teaching import derive

MIXED = np.array([[0, 1], [1, 0.5], [2, 2], [-1, 1], [1, 1], [3, -1], [1, -2], [0.5, 0]])
LABELS = np.array([1, -1, 1, -1, -1, 1, -1, 1])
APART = np.array([[3, 3], [4, 3], [1, -1], [-1, 0], [0.5, 2]]), np.array([1, 1, -1, -1, 1])
WEIGHTS = np.array([1, 2, 0.5, 1, 3, 1, 1, 2])
STEPS = ["Setting", "Primal", "Lagrangian", "Stationarity", "Dual", "KKT conditions", "The way back"]
HOSTILE = [r"\input{/x} $a$ 50% #1 & _^~", "<script>alert(1)</script> `` *b* [x](y)", "é 年齢 🙂 β\n\x1b[31m"]


def with_side_constraints(problem):
    count = max(problem.score_shape, default=1)
    G = np.zeros((2, 3 * count))
    G[0, [0, -1]], G[1, [0, count]] = (1, 0.25 * problem.intercept), (-1, -1)
    h = [3, -2.5] if problem.options == {} else [-0.25, -0.5]
    return problem.constrained(SideConstraints(G, np.array(h), np.zeros(2, bool), ((2,),)))


def variants():
    targets = {cl.LeastSquares: np.arange(8) % 5, cl.Logistic: LABELS, cl.Softmax: [0, 1, 1, 2, 2, 0, 0, 2]}
    for intercept in (True, False):
        for (model, y), l1, l2, s in product(targets.items(), (0, 0.1), (0, 0.5), (None, WEIGHTS)):
            yield model(MIXED, y, l1=l1, l2=l2, sample_weight=s, intercept=intercept)
        for kernel in (None, Polynomial(2)):
            yield cl.HardMarginSVM(*APART, kernel=kernel, intercept=intercept)
            yield cl.Perceptron(*APART, kernel=kernel, intercept=intercept)
            for loss, s in product(("hinge", "squared_hinge"), (None, WEIGHTS)):
                yield cl.SoftMarginSVM(
                    MIXED, LABELS, C=0.5, kernel=kernel, loss=loss, sample_weight=s, intercept=intercept
                )


PLAIN = list(variants())
SIDED = [with_side_constraints(p) for p in PLAIN if p.kernel is None and (p.sample_weight == 1).all()]


def symbols_at_the_optimum(problem):
    """The numbers behind each symbol, from ``cl.solve`` and the problem's own arrays."""
    fit, X, s = cl.solve(problem), problem.X, problem.sample_weight
    alpha, objective = fit.alpha, fit.objective
    if isinstance(problem, cl.Perceptron) and problem.constraints is None:  # the widest separator is the one shown
        fit = cl.solve(cl.HardMarginSVM(X, problem.y, kernel=problem.kernel, intercept=problem.intercept))
    y, f, w, side = problem.target, fit.decision_function(X), fit.w, problem.constraints
    theta, count = problem.theta_of(alpha), problem.score_shape
    values = {"β": fit.point.w}
    if problem.kernel is not None:
        X = gram_factor(problem.gram.whole())
        w = X.T @ fit.point.w
    v = X.T @ theta
    if side is not None:
        G, prices = side.G.reshape(2, 3, *count), fit.point.prices
        values |= {"G": G[:, :-1], "g": G[:, -1], "h": side.h, "ν": prices}
        v = v - np.tensordot(prices, G[:, :-1], 1)
    values |= {"x": X, "y": y, "s": s, "p": s / s.sum(), "n": len(y), "w": w, "b": fit.b, "α": alpha, "f": f}
    values |= {"θ": theta, "v": v, "L": objective, "l₁": problem.penalty.l1, "l₂": problem.penalty.l2}
    if count:
        values["Y"] = np.eye(*count)[y]
    else:
        C = problem.options.get("C", 0)
        values |= {"r": y - f, "m": y * f, "ξ": np.maximum(1 - y * f, 0), "C": C, "μ": C * s - alpha}
    return values, {"ᵢ": len(y), "ⱼ": X.shape[1] if "l1" in problem.options else len(y), "ₖ": 3, "ₗ": 3}


@pytest.mark.parametrize("problem", PLAIN + SIDED, ids=lambda p: f"{p!r}{'side' * bool(p.constraints)}")
def test_every_printed_formula_holds_at_the_optimum(problem):
    """General and written out: both objectives and the Lagrangian equal the optimal value, and each relation holds."""
    derivation, (values, sizes) = derive(problem), symbols_at_the_optimum(problem)
    assert [section.title for section in derivation.sections[:7]] == STEPS
    assert len(derivation.sections) == 10
    objectives = 0
    for section in derivation.sections[1:]:
        for label, formula, note in section.lines:
            if label in ("minimise", "maximise", "value"):
                objectives += 1
                slack = 1e-3 if label == "value" else 1e-7
                assert value(formula, values, sizes) == pytest.approx(values["L"], rel=slack, abs=1e-7), formula
            elif label != "find" and not formula.startswith(("H(", "f(x)")):
                condition = note[4:-1] if note.startswith("if ") else ""
                assert violation(formula, values, sizes, condition) < (1e-3 if note == "all optimal" else 1e-6), formula
    assert objectives == (3 if isinstance(problem, cl.Perceptron) else 5)


def optimum_of(problem):
    return str(derive(problem).sections[-1])


def test_typed_decimals_become_exact_fractions():
    problem = cl.SoftMarginSVM([[0.1], [0.7], [1 / 3]], [-1, 1, -1], C=0.3)
    text = str(derive(problem))
    assert "C = 3/10" in text
    assert "−(1/3)w₁ − b ≥ 1 − ξ₃" in text
    assert "exactly" in optimum_of(problem)
    assert "w = (11/100)" in text


def test_textbook_xor():
    problem = cl.HardMarginSVM([[1, 1], [-1, -1], [1, -1], [-1, 1]], [-1, -1, 1, 1], kernel=Polynomial(2))
    assert "α = (1/8, 1/8, 1/8, 1/8)" in optimum_of(problem)


def test_a_near_fraction_is_not_called_exact():
    text = optimum_of(cl.HardMarginSVM([[1 + 1e-11], [-1]], [1, -1]))
    assert "≈" in text
    assert "exactly" not in text
    assert "≈" in optimum_of(cl.SoftMarginSVM(*APART, kernel=RBF(0.3)))


def test_instances_without_an_optimum_show_why():
    xor = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    assert "α = (1/4, 1/4, 1/4, 1/4)" in optimum_of(cl.Perceptron(*xor))
    assert "falls for ever" in optimum_of(cl.Logistic(*APART))
    assert "indefinite" in optimum_of(cl.SoftMarginSVM(MIXED, LABELS, kernel=Sigmoid(1, -1)))


def test_an_interval_of_intercepts_is_shown():
    assert "≤ b ≤" in optimum_of(cl.SoftMarginSVM([[0], [1]], [-1, 1], C=0.5))


def test_other_forms_of_data():
    dense = optimum_of(cl.SoftMarginSVM(*APART))
    assert optimum_of(cl.SoftMarginSVM(scipy.sparse.csr_array(APART[0]), APART[1])) == dense
    absent = cl.SoftMarginSVM([*APART[0], [9, 9]], [*APART[1], -1], sample_weight=[1] * 5 + [0])
    assert optimum_of(absent) == dense
    gram = optimum_of(cl.SoftMarginSVM(APART[0] @ APART[0].T, APART[1], kernel=Precomputed()))
    assert gram.splitlines()[-2:] == dense.splitlines()[-2:]


def test_a_large_problem_is_not_written_out():
    rng = np.random.default_rng(0)
    assert [s.title for s in derive(cl.LeastSquares(rng.normal(size=(9, 2)), rng.normal(size=9))).sections] == STEPS
    with pytest.raises(cl.InvalidProblemError, match="must be a model"):
        derive("svm")


def hostile():
    X = pd.DataFrame(np.column_stack([APART[0], np.arange(5)]), columns=HOSTILE)
    return derive(cl.SoftMarginSVM(X, np.where(APART[1] > 0, "$$ }", "\\end{document}")))


def test_names_stay_text():
    from markdown_it import MarkdownIt

    derivation = hostile()
    assert HOSTILE[0] in derivation.sections[0].prose
    assert "\x1b" not in str(derivation)
    assert all(f.isascii() and not set(f) & set("$\n") for s in derivation.sections for f in s.formulas)
    page = MarkdownIt().render(derivation._repr_markdown_())
    assert "<code>&lt;script&gt;alert(1)&lt;/script&gt; `` *b* [x](y)</code>" in page
    assert not re.search("<(script|a |em)", page.partition("<h3>Primal")[0])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    rng = np.random.default_rng(0)
    untidy = rng.normal(size=(8, 3)) * [1, 1e-6, 1e6]
    extras = [cl.Softmax(untidy, np.arange(8) % 3, l1=0.1, l2=1), cl.SoftMarginSVM(untidy / 1e6, LABELS, kernel=RBF())]
    documents = [hostile().latex()] + [derive(problem).latex() for problem in PLAIN[::3] + SIDED[::3] + extras]
    assert_typeset(documents, tmp_path)


def test_the_model_pages_take_their_derivations_from_derive():
    docs = Path(__file__).parents[2] / "docs"
    hook = runpy.run_path(str(docs / "hooks.py"))["on_page_markdown"]
    pages = {page.stem: hook(page.read_text("utf-8")) for page in (docs / "models").glob("*.md")}
    assert len(pages) == 15
    assert all("<!--" not in page and "### KKT conditions" in page for page in pages.values())
    assert derive(cl.HardMarginSVM(*APART), numbers=False).markdown().partition("\n\n")[2] in pages["hard-margin-svm"]


def test_the_multiplier_of_the_lasso_s_box_is_the_size_of_w():
    assert "multiplier |wⱼ|" in str(derive(cl.LeastSquares([[-1], [1]], [3, -3], l1=2), numbers=False))
    # (3 + w)² + 2|w| is least at w = −2.
    x, y, alpha = np.array([-1, 1]), np.array([3, -3]), cp.Variable(2)
    box = cp.abs(x @ alpha) <= 2
    cp.Problem(cp.Maximize(y @ alpha - cp.sum_squares(alpha) / 2), [box, cp.sum(alpha) == 0]).solve("CLARABEL")
    assert box.dual_value == pytest.approx(2, rel=1e-5)
