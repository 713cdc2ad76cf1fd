"""The duals of a course's problems read as the course writes them, however the problem was written."""

import numpy as np
import pytest
from textbook_programs import NAMES, PROGRAMS

import convexlin as cl

DUALS = {
    "svm": "maximise sum(α) − ½‖Xᵀ(y∘α)‖²; 0 ≤ α ≤ C; yᵀα = 0",
    "squared hinge": "maximise sum(α) − ½‖Xᵀ(y∘α)‖² − ‖α‖²/(4C); α ≥ 0; yᵀα = 0",
    "kernel svm": "maximise sum(α) − ½(y∘α)ᵀK(y∘α); 0 ≤ α ≤ C; yᵀα = 0",
    "logistic": "maximise −½‖Xᵀ(y∘α)‖² − sum(α∘log(α/C)) − sum((C − α)∘log((C − α)/C)); 0 ≤ α ≤ C; yᵀα = 0",
    "svr": "maximise zᵀθ − ½‖Xᵀθ‖² − 0.1‖θ‖₁; ‖θ‖∞ ≤ C; sum(θ) = 0",
    "lasso": "maximise zᵀθ − ½‖θ‖²; ‖Xᵀθ‖∞ ≤ λ",
    "lasso with residuals": "maximise zᵀν − ½‖ν‖²; ‖Xᵀν‖∞ ≤ λ",
    "ridge": "maximise zᵀθ − ¼‖θ‖² − ‖Xᵀθ‖²/(4λ)",
    "standard lp": "maximise −bᵀν; Aᵀν + c ≥ 0",
    "inequality lp": "maximise −hᵀλ; λ ≥ 0; Xᵀλ + c = 0",
    "maximised lp": "minimise bᵀλ; λ ≥ 0; Aᵀλ ≥ c",
    "lp by entries": "minimise 4λ₁ + 12λ₂ + 18λ₃; λ₁ ≥ 0; λ₂ ≥ 0; λ₃ ≥ 0; λ₁ + 3λ₃ ≥ 3; 2λ₂ + 2λ₃ ≥ 5",
    "least squared norm": "maximise −bᵀν − ¼‖Aᵀν‖²",
    "least norm": "maximise −bᵀν; ‖Aᵀν‖₂ ≤ 1",
    "least 1-norm": "maximise −bᵀν; ‖Aᵀν‖∞ ≤ 1",
    "qp": "maximise −hᵀλ − ½(Xᵀλ + c)ᵀS⁻¹(Xᵀλ + c); λ ≥ 0",
    "chebyshev": "maximise zᵀθ; ‖θ‖₁ ≤ 1; Xᵀθ = 0",
    "chebyshev by abs": "maximise zᵀθ; λ ≥ 0; |θ| ≤ λ; sum(λ) = 1; Xᵀθ = 0",
    "chebyshev as an lp": "maximise zᵀ(μ − λ); λ ≥ 0; μ ≥ 0; sum(λ + μ) = 1; Xᵀ(λ − μ) = 0",
    "maximum entropy": "minimise bᵀλ + ν + sum(exp(−Aᵀλ − ν − 1)); λ ≥ 0",
    "water filling": "minimise mᵀθ + ν − sum(log(θ)) − 5; θ ≤ ν",
    "analytic centre": "maximise −hᵀθ + sum(log(θ)) + 12; Xᵀθ = 0",
    "portfolio": "minimise ν + (λ + m − ν𝟏)ᵀS⁻¹(λ + m − ν𝟏)/(4C); λ ≥ 0",
    "least risk": "maximise ½λ − ν − ¼(λm − ν𝟏)ᵀS⁻¹(λm − ν𝟏); λ ≥ 0",
    "bounded risk": "minimise 0.6λ + ν + (m − ν𝟏)ᵀS⁻¹(m − ν𝟏)/(4λ); λ ≥ 0",
    "ball by squares": "maximise (‖X[i, :]‖²)ᵀλ − ‖Xᵀλ‖²; λ ≥ 0; sum(λ) = 1",
    "ball by a maximum": "maximise (‖X[i, :]‖²)ᵀα − ‖Xᵀα‖²; α ≥ 0; sum(α) = 1",
    "ball by norms": "maximise ⟨X, Θ⟩; λ ≥ 0; ‖Θ[i, :]‖₂ ≤ λ; sum(λ) = 1; Θᵀ𝟏 = 0",
    "ball by cones": "maximise −⟨X, Ω⟩; ‖Ω[i, :]‖₂ ≤ ν; sum(ν) = 1; Ωᵀ𝟏 = 0",
    "standard sdp": "maximise −ν; νG + F ⪰ 0",
    "matrix game": "minimise ν; λ ≥ 0; Aλ ≤ ν; sum(λ) = 1",
    "max cut": "minimise sum(ν); diag(ν) − S ⪰ 0",
    "matrix inequality": "maximise ⟨F, Z⟩; Z ⪰ 0; tr(Z) = 1; ⟨G, Z⟩ = 3",
    "largest eigenvalue": "maximise ⟨F, Z⟩; Z ⪰ 0; tr(Z) = 1; ⟨G, Z⟩ = 3",
    "covariance selection": "maximise log det((Θ + Θᵀ)/2 + S) + 5; ‖vec(Θ)‖∞ ≤ λ",
    "total variation": "maximise zᵀ((0, θ) − (θ, 0)) − ½‖(0, θ) − (θ, 0)‖²; ‖θ‖∞ ≤ λ",
    "group lasso": "maximise zᵀθ − ½‖θ‖²; ‖(Xᵀθ)[0:2]‖₂ ≤ λ; ‖(Xᵀθ)[2:5]‖₂ ≤ λ",
}
WAYS = [(name, k) for name, ways in PROGRAMS.items() for k in range(len(ways))]


def on_one_line(dual):
    goal, *constraints = str(dual).partition("\nwhere")[0].splitlines()
    return "; ".join([" ".join(goal.split()), *(line[12:] for line in constraints)])


@pytest.mark.parametrize(("name", "way"), WAYS)
def test_the_dual_reads_as_in_a_book_and_has_the_same_optimum(name, way):
    problem = PROGRAMS[name][way]
    dual = cl.dualize(problem, names=NAMES)
    assert on_one_line(dual) == DUALS[name]
    assert dual.cvxpy.solve(solver="CLARABEL") == pytest.approx(problem.solve(solver="CLARABEL"), abs=1e-6)
    for constraint, multiplier in zip(problem.constraints, dual.multipliers, strict=True):
        is_cone = isinstance(multiplier, list)
        pairs = (
            zip(multiplier, constraint.dual_value, strict=True) if is_cone else [(multiplier, constraint.dual_value)]
        )
        for ours, theirs in pairs:
            assert ours.shape == np.shape(theirs) or ours.size == 1
            np.testing.assert_allclose(ours.value, theirs, atol=1e-3)


@pytest.mark.parametrize("problem", PROGRAMS["svm"])
def test_the_svm_has_one_variable_for_each_sample(problem):
    assert [variable.shape for variable in cl.dualize(problem).cvxpy.variables()] == [NAMES["y"].shape]
