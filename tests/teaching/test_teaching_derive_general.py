"""The general derivation is read as printed, and its formulas are evaluated."""

import re
import shutil

import numpy as np
import pytest
from composed_models import MODELS, TARGETS, X
from scipy.optimize import minimize
from test_teaching_derive_reader import value, violation
from typesetting import assert_typeset

import convexlin as cl
from convexlin.linalg.factor import gram_factor
from convexlin.teaching import derive, sample_table

STEPS = ["Setting", "Primal", "Lagrangian", "Stationarity", "Dual", "KKT conditions", "The way back"]
SHARED = {"log": lambda x: np.log(np.maximum(x, 1e-300))}  # so that 0·log 0 is 0


def printed_numbers(derivation):
    pairs = (entry.split(" = ") for entry in derivation.sections[0].lines[0].formula.split(", "))
    return {symbol: value(number, {}, {}) for symbol, number in pairs}


def symbols_at_the_optimum(problem):
    fit = cl.solve(problem, tol=1e-10)
    loss, penalty, shape = problem.loss, problem.penalty, problem.score_shape
    theta, p = fit.point.theta, problem.sample_weight / problem.sample_weight.sum()
    x = X if problem.kernel is None else gram_factor(problem.gram.whole())
    w = fit.w if problem.kernel is None else x.T @ fit.point.w
    v, values = x.T @ theta, {}
    if (side := problem.constraints) is not None:
        G = side.G.reshape(len(side.h), 3, *shape)
        values |= {"G": G[:, :-1], "g": G[:, -1], "h": side.h, "ν": fit.point.prices}
        v = v - np.tensordot(fit.point.prices, G[:, :-1], 1)
    if problem.bounds is not None:
        excess = v - penalty.nearest_subgradient(w, v)
        values |= {"λ": np.maximum(-excess, 0), "μ": np.maximum(excess, 0)}
        values |= {"A": problem.bounds.lower.ravel(), "B": problem.bounds.upper.ravel()}
        v = v - excess
    groups = getattr(penalty, "groups", ())
    values["P"] = [np.diag(np.isin([0, 1], group) * 1.0) for group in groups]
    for symbol, name in (("l₁", "l1"), ("l₂", "l2")):
        if np.ndim(strengths := getattr(penalty, name, 0)):
            values[symbol] = strengths.ravel()
    values |= {"x": x, "y": problem.target, "p": p, "w": w, "b": fit.b, "θ": theta, "v": v, "L": fit.objective}
    values |= {"f": fit.decision_function(X, offset=problem.offset), "o": problem.offset, "u": -(theta.T / p).T}
    values |= {
        "ℓ": lambda y, f: loss.value(np.array([y]), np.array([f]))[0],
        "ℓ*": lambda y, u: loss.conjugate(np.array([y]), loss.clip(np.array([y]), np.array([u])))[0],
        "R": penalty.value,
        "R*": penalty.conjugate,
    }
    if shape:
        values["Y"] = np.eye(3)[problem.target]
    return values | SHARED, {"ᵢ": 8, "ⱼ": 2 if problem.kernel is None else 8, "ₖ": 3, "ₗ": len(groups)}


def check_slope(formula, values, sizes):
    """``a ∈ ∂F(z)``: no point at which ``F`` is finite lies below the tangent. That is ``F(z) + F*(a) = a·z``."""
    slope, function, point = re.fullmatch(r"(\w+) ∈ ∂(.\*?)\((?:yᵢ, )?(\w+)\)", formula).groups()
    other = function[0] if "*" in function else function + "*"
    for i in range(sizes["ᵢ"]):
        a, z = (values[name[0]][i] if "ᵢ" in name else values[name] for name in (slope, point))
        y = [values["y"][i]] if "ᵢ" in point else []
        assert values[function](*y, z) + values[other](*y, a) == pytest.approx(np.vdot(a, z), abs=1e-6), formula


@pytest.mark.parametrize("name", [name for name, problem in MODELS.items() if problem.page == "model"])
def test_every_printed_formula_holds_at_the_optimum(name):
    derivation = derive(MODELS[name])
    values, sizes = symbols_at_the_optimum(MODELS[name])
    values |= printed_numbers(derivation)
    assert [section.title for section in derivation.sections] == STEPS
    objectives = 0
    for section in derivation.sections[1:]:
        for label, formula, note in section.lines:
            if label in ("minimise", "maximise"):
                objectives += 1
                assert value(formula, values, sizes) == pytest.approx(values["L"], abs=1e-7), formula
            elif "∈" in formula:
                check_slope(formula, values, sizes)
            elif note.startswith("over "):  # an infinite l₂ takes its term out of the sum
                ridged = values | {"l₂": np.where(values["l₂"] > 0, values["l₂"], np.inf)}
                assert violation(formula, ridged, sizes) < 1e-6, formula
            else:
                condition = note[4:-1] if note.startswith("if ") else ""
                assert violation(formula, values, sizes, condition) < 1e-6, formula
    assert objectives == 2


@pytest.mark.parametrize("loss", [loss for loss in TARGETS if loss.name not in ("Softmax", "Twice_Squared")], ids=str)
def test_the_printed_conjugate_and_its_domain_follow_from_the_printed_loss(loss):
    """Away from any optimum, by maximising ``u·f − ℓ`` over a grid. Outside the domain that grows with the grid."""
    problem = MODELS[f"{loss.name}, plain"]
    derivation = derive(problem)
    lines = [line for section in derivation.sections for line in section.lines]
    formulas = dict(line.formula.split(" = ") for line in lines if re.match(r"ℓ\*?\(yᵢ, .ᵢ\) = ", line.formula))
    domain = [line for line in derivation.sections[4].lines if "uᵢ" in line.formula and not set("ℓθ") & {*line.formula}]
    grid = np.linspace(-20, 20, 801)
    for y in problem.target[[0, 3]]:
        values = printed_numbers(derivation) | SHARED | {"yᵢ": y, "y": [y]}

        def printed_loss(f, values=values):
            return value(formulas["ℓ(yᵢ, fᵢ)"], values | {"fᵢ": f}, {})

        on_grid = np.array([printed_loss(f) for f in grid])
        assert on_grid == pytest.approx(loss.value(np.full(len(grid), y), grid), rel=1e-12, abs=1e-9)
        for u in (-1.6, -0.9, -0.6, -0.2, 0.2, 0.6, 0.9, 1.6):
            at = values | {"uᵢ": u}
            peak = (u * grid - on_grid).argmax()
            inside = all(violation(line.formula, at, {}, line.note[4:-1]) == 0 for line in domain)
            assert inside == (0 < peak < len(grid) - 1)
            if inside and loss.name != "Tweedie":
                best = minimize(
                    lambda f, u=u: printed_loss(f[0]) - u * f[0], grid[peak], method="Nelder-Mead", tol=1e-9
                )
                assert value(formulas["ℓ*(yᵢ, uᵢ)"], at, {}) == pytest.approx(-best.fun, abs=1e-7)


def test_a_subclass_does_not_inherit_a_formula():
    text = str(derive(MODELS["Twice_Squared, plain"]))
    assert "No formula is known" in " ".join(text.split())
    assert "(yᵢ − fᵢ)²" not in text
    assert "(yᵢ − fᵢ)²" in str(derive(MODELS["Squared, plain"]))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tmp_path):
    softmax = MODELS["Softmax, bounds"]
    everything = softmax.variant(offset=np.ones((8, 3))).subject_to(lambda w, b: [b[0] <= 1])
    documents = [derive(problem).latex() for problem in [*MODELS.values(), everything]]
    assert_typeset(documents, tmp_path)


def constrained_fits():
    """By whether the prices are unique. The constraints of the second say one thing twice."""
    line = cl.LeastSquares([[1, 0], [0, 1]], [3, 1], intercept=False)
    yield True, line.subject_to(lambda w, b: [w[0] <= 0])
    yield False, line.subject_to(lambda w, b: [w[0] <= 0, w[1] <= 0, w[0] + w[1] <= 0])
    yield None, cl.Perceptron([[3, 3], [4, 3], [1, 1]], [1, 1, -1]).subject_to(lambda w, b: [w[0] <= 0])


@pytest.mark.parametrize(("unique", "problem"), list(constrained_fits()))
def test_prices_are_called_rates_only_when_they_are_unique(unique, problem):
    fit = cl.solve(problem)
    assert fit.unique["prices"] is unique
    for text in (str(derive(problem)), str(sample_table(fit))):
        text = " ".join(text.split())
        assert bool(re.search(r"\brates?\b", text)) == (unique is True)
        assert ("prices are not unique" in text) == (unique is False)
        assert ("prices may not be unique" in text) == (unique is None)
    assert not re.search(r"\brates?\b", str(derive(problem, numbers=False)))
