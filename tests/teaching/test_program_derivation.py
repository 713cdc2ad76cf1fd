"""``derive`` for a CVXPY problem of the user's own."""

import cvxpy as cp
import numpy as np
import pytest

import convexlin as cl
from convexlin.teaching import derive
from convexlin.teaching.reporting.maths import derivation_html
from stress.programs import draw_program


def formulas(derivation, title):
    (section,) = (section for section in derivation.sections if section.title == title)
    return [line.plain()[1] for line in section.lines]


def test_the_svm_is_derived_as_in_a_book():
    X, y = np.arange(12.0).reshape(6, 2) ** 2, np.array([1, -1, 1, 1, -1, -1])
    w, b, ξ, C = cp.Variable(2), cp.Variable(), cp.Variable(6), cp.Parameter(nonneg=True, value=1.0)
    objective = cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(ξ))
    derivation = derive(cp.Problem(objective, [cp.multiply(y, X @ w + b) >= 1 - ξ, ξ >= 0]))
    assert formulas(derivation, "Lagrangian")[0] == "L = ½‖w‖² + C·sum(ξ) + αᵀ(1 − ξ − y∘(Xw + b)) − μᵀξ"
    assert formulas(derivation, "Dual function") == ["g(α, μ) = sum(α) − ½‖Xᵀ(y∘α)‖²", "α + μ = C", "yᵀα = 0"]
    assert formulas(derivation, "Dual") == ["sum(α) − ½‖Xᵀ(y∘α)‖²", "0 ≤ α ≤ C", "yᵀα = 0", "μ = C − α"]
    assert formulas(derivation, "KKT conditions")[2:] == [
        *("α ≥ 0", "μ ≥ 0"),
        *("w = Xᵀ(y∘α)", "α + μ = C", "yᵀα = 0"),
        *("α∘(1 − ξ − y∘(Xw + b)) = 0", "μ∘ξ = 0"),
    ]
    assert "It holds. All constraints are affine" in derivation.sections[-1].prose
    assert w.value is None


def test_a_maximised_problem_keeps_its_sense():
    a, x = np.arange(1.0, 6), cp.Variable(5, nonneg=True)
    derivation = derive(cp.Problem(cp.Maximize(cp.sum(cp.log(a + x))), [cp.sum(x) == 1]))
    assert formulas(derivation, "Lagrangian")[0] == "L = sum(log(a + x)) − ν(sum(x) − 1) + λᵀx"
    assert "1/(a + x) + λ = ν" in formulas(derivation, "KKT conditions")


def test_a_kink_has_a_set_of_slopes():
    X, y, w = np.arange(10.0).reshape(5, 2), np.arange(5.0), cp.Variable(2)
    derivation = derive(cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) / 2 + 3 * cp.norm1(w))), numbers=False)
    assert formulas(derivation, "KKT conditions") == ["Xᵀ(Xw − y) + φ = 0", "θ = −(Xw − y)", "φ ∈ ∂(3‖w‖₁)"]


@pytest.mark.parametrize(
    ("level", "verdict", "shown"),
    [(1, "It holds", ["t ≈ 0"]), (0, "condition fails: no feasible", ["t² ≤ 0"]), (-1, "condition fails", None)],
)
def test_slaters_condition(level, verdict, shown):
    t = cp.Variable()
    derivation = derive(cp.Problem(cp.Minimize(t), [cp.square(t) <= level]))
    assert verdict in derivation.sections[-1].prose
    assert shown in (None, formulas(derivation, "Strong duality"))


@pytest.mark.parametrize("seed", range(8))
def test_any_problem_is_typeset(seed):
    derivation = derive(draw_program(seed), numbers=False)
    assert "data that begin" not in str(derivation)
    assert derivation.latex().isascii()
    assert all(row.count("{") == row.count("}") for section in derivation.sections for row in section.formulas)
    assert "<math" in derivation_html(derivation)


def test_no_line_ends_under_a_root():
    terms = [cp.Variable(name=f"quantity_{k}") for k in range(12)]
    derivation = derive(cp.Problem(cp.Maximize(cp.sqrt(sum(terms)))), numbers=False)
    assert all(row.count("{") == row.count("}") for row in derivation.sections[0].formulas)


def test_a_name_stays_text():
    t = cp.Variable(name="$$<script>\\def")
    derivation = derive(cp.Problem(cp.Minimize(t), [cp.square(t) <= 0]))
    for page in (derivation.markdown(), derivation.latex(), derivation_html(derivation)):
        assert "<script" not in page
        assert "\\def" not in page


def test_what_is_not_convex_is_refused():
    with pytest.raises(cl.InvalidProblemError, match="not DCP"):
        derive(cp.Problem(cp.Maximize(cp.square(cp.Variable()))))
