"""``prove``: what can be proved, and the reason for each refusal."""

from __future__ import annotations

import importlib.util
from dataclasses import replace
from typing import Any

import numpy as np

from convexlin import kernels
from convexlin.api import verify
from convexlin.errors import ConvexlinError, InvalidProblemError
from convexlin.model import HardMarginSVM, LeastSquares, Logistic, Problem, SoftMarginSVM
from convexlin.prediction import Scorer
from convexlin.proofs.given import Given
from convexlin.proofs.hint import hint_of
from convexlin.proofs.limits import Size
from convexlin.proofs.result import NoProofError, Proof
from convexlin.solution import Solution
from convexlin.validation import as_number, refuse


class _MissingExtraError(ConvexlinError, ImportError):
    """python-flint is not installed."""


def prove(solution: Solution, *, time_limit: float = 60.0) -> Proof:
    """The exact optimum of a solution's problem or, where that is irrational, rigorous bounds on its value.

    The proof is about the data as given, each float taken as the rational that it is. The solution only says
    where to look. ``time_limit`` is the seconds after which no further step is begun to repair its active set
    or to narrow the bounds; the first exact solve and the checks always run to their end. Raises ``NoProofError``
    if the model has no proof or the solution is not optimal, and ``InvalidProblemError`` past the size limits.

    >>> import convexlin as cl
    >>> cl.prove(cl.solve(cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))).exact
    α = (1/4, 0, 1/4)
    w = (1/2, 1/2)
    b = −2
    objective = 1/4
    """
    problem, time_limit = _problem_of(solution), as_number(time_limit, "time_limit", at_least=0)
    if obstacle := _obstacle(problem):
        raise NoProofError(f"No proof: {obstacle}.")
    if importlib.util.find_spec("flint") is None:
        raise _MissingExtraError(
            "Proofs need python-flint, which comes with the extra convexlin[proof]: in the project's folder, run "
            'pip install ".[proof]".'
        )
    from convexlin.proofs.assembly import proof_from

    given = Given(problem)
    size = Size(given, hint_of(solution, given))
    size.require_within_limits()
    fault = _fault(solution)
    if fault is None:
        return proof_from(size, time_limit)
    try:
        truth = replace(proof_from(size, time_limit), solution_gap=None)
    except NoProofError:
        truth = None
    cure = "Solve the problem again"
    if truth is not None:
        cure += ", or see the true optimum in this error's .proof"
    raise NoProofError(f"No proof: this solution is not optimal; {fault}. {cure}.", proof=truth)


def _problem_of(solution: Any) -> Problem:
    if not isinstance(solution, Solution):
        advice = "; prove each of its solutions" if hasattr(solution, "solutions") else ""
        advice = "; solve it first" if isinstance(solution, Problem) else advice
        raise refuse("solution", f"must be a Solution, not {type(solution).__name__}{advice}")
    if solution.training is None:
        raise NoProofError("No proof: a proof is about the training data, which a saved model does not hold.")
    return solution.training


def _obstacle(problem: Problem) -> str | None:
    kernel = problem.kernel
    if problem.is_open:
        return "the exact checks do not cover a constraint, a term or a loss in CVXPY"
    if problem.constraints is not None:
        return "the exact checks do not cover side constraints"
    if problem.is_feasibility_problem:
        return "a perceptron has no objective to bound; prove a HardMarginSVM to show that the data are separable"
    if not isinstance(problem, LeastSquares | Logistic | HardMarginSVM | SoftMarginSVM):
        return (
            "the exact checks cover least squares, SVMs and L2-penalised logistic regression, stated as LeastSquares, "
            f"HardMarginSVM, SoftMarginSVM or Logistic; not {problem.title} stated as {type(problem).__name__}"
        )
    if problem.page not in ("least_squares", "logistic", "hard_margin", "soft_margin", "squared_hinge", "kernel_svm"):
        return f"the exact checks do not cover {problem.title} with {_addition(problem)}"
    if problem.page == "logistic" and not problem.penalty.ridge:
        return "bounds for logistic regression need l2 > 0, which frees the dual from constraints that rounding breaks"
    if kernel is not None and type(kernel) not in (kernels.Polynomial, kernels.RBF, kernels.Laplacian):
        return (
            f"a {type(kernel).__name__} kernel is not known to be exactly positive semidefinite, so a zero gap "
            "would show nothing; proofs cover the linear, polynomial, RBF and Laplacian kernels"
        )
    if kernel is not None and not kernel.known_psd:
        return "a polynomial kernel with coef0 < 0 is not known to be exactly positive semidefinite"
    return None


def _addition(problem: Problem) -> str:
    """What takes a regression beyond its textbook form."""
    if problem.offset is not None:
        return "an offset"
    if problem.bounds is not None:
        return "bounds on w"
    return "a kernel" if problem.kernel is not None else "a strength for each column"


def _fault(solution: Solution) -> str | None:
    """What is wrong with the numbers that the solution holds now, whatever its certificate says."""
    problem, point = solution.problem, solution.point
    expanded = solution.scorer if problem.kernel is None or point is None else Scorer.of(problem, point)
    if expanded is not solution.scorer and not np.array_equal(solution.scorer.coefficients, expanded.coefficients):
        return "its predictions do not come from its own expansion"
    for tol in sorted({solution.certificate.tol, 1e-6}):
        try:
            certificate = verify(problem, primal=solution, dual=solution, tol=tol)
        except InvalidProblemError as error:
            return str(error).rstrip(".")
        if certificate.ok:
            return None
    return "it fails " + ", ".join(name.replace("_", " ") for name, check in certificate.checks.items() if not check.ok)
