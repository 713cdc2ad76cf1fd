"""What the teaching tools read from a problem or a solution."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from convexlin import losses
from convexlin.linalg import EPS, Array
from convexlin.model import Problem, require_problem
from convexlin.model.risk import PiecewiseRisk
from convexlin.solution import Solution, SVMSolution
from convexlin.validation import refuse

_MARGIN_PAGES = ("hard_margin", "soft_margin", "squared_hinge", "kernel_svm", "perceptron")
_TEXTBOOK_PAGES = ("least_squares", "logistic", "softmax", *_MARGIN_PAGES)
#: What ``alpha`` is in a named model, by its title.
_ALPHAS = {
    "least squares": "the residual $y − f$",
    "Poisson regression": "the fitted mean",
    "quantile regression": "the loss's slope: $q$ above the fit, $q − 1$ below it, and between those on it",
    "Huber regression": "the residual $y − f$, clipped to $±δ$",
    "support vector regression": "the multiplier $θ$: positive above the tube, negative below it, and 0 inside",
    "ν-SVM": "the multiplier of the margin, between 0 and the sample's share of the weight",
    "one-class SVM": "the multiplier of $f ≥ −ξ$, which is 0 for a sample strictly inside",
}
_UNIT_MARGINS = (losses.Hinge(), losses.SquaredHinge(), losses.HardMargin())


def is_textbook(problem: Problem) -> bool:
    """Whether this is a hard or soft margin, the perceptron, or plain least squares, logistic or softmax."""
    return problem.page in _TEXTBOOK_PAGES


def is_margin_model(problem: Problem) -> bool:
    """Whether this is a named SVM or the perceptron, whose ``α ≥ 0`` prices ``y·f ≥ 1``."""
    return problem.page in _MARGIN_PAGES


def has_margins(problem: Problem) -> bool:
    """Whether the loss asks for ``y·f ≥ 1``, in any scaling."""
    return problem.loss in _UNIT_MARGINS


def has_support_vectors(solution: Solution) -> bool:
    """Whether this is a classifier with margins whose ``w`` is made of its samples."""
    return isinstance(solution, SVMSolution) and has_margins(solution.problem)


def alpha_is_residual(problem: Problem) -> bool:
    """As in ``LeastSquares``. The ``alpha`` of a ``Model`` is ``θ``, whatever its loss."""
    return problem.loss.quadratic and problem.has_alpha_without_weight


def alpha_is_probability(problem: Problem) -> bool:
    """As in ``Logistic`` and ``Softmax``."""
    return problem.classes is not None and problem.has_alpha_without_weight


def meaning_of_alpha(problem: Problem) -> str:
    """For any but a margin model. Formulas stand between dollar signs."""
    if alpha_is_probability(problem):
        return "the probability of each class" if problem.score_shape else "the probability given to the wrong class"
    return _ALPHAS.get(problem.title, "the multiplier $θ$")


def meaning_of_prices(solution: Solution) -> str:
    """What the multipliers of the side constraints say, which depends on whether they are the only ones."""
    if solution.unique.prices:
        return "Each price is the rate at which the objective falls as its side constraint is relaxed."
    doubt = "may not be" if solution.unique.prices is None else "are not"
    return f"The prices {doubt} unique, so each only bounds what relaxing its side constraint gains."


def parameters(problem: Problem) -> dict[str, float | None]:
    """The numbers that set the model, such as ``C`` or ``delta``. One that differs by column is ``None``."""
    given = problem.options if problem.page != "model" else problem.options | vars(problem.loss) | vars(problem.penalty)
    return {
        name: value if isinstance(value, float) else None
        for name, value in given.items()
        if isinstance(value, float | np.ndarray) and not name.startswith("_")
    }


def caps(problem: Problem) -> Array:
    """The upper bound of each ``α`` of a margin model, for the rows kept."""
    assert isinstance(problem.risk, PiecewiseRisk)
    return np.asarray(problem.risk.box.upper - problem.risk.box.lower)


def require_solution(solution: Any, argument: str = "solution") -> Solution:
    """The argument, if it is a ``Solution``."""
    if not isinstance(solution, Solution):
        hint = "; solve it first, with convexlin.solve" * isinstance(solution, Problem)
        raise refuse(argument, f"must be a Solution, not {type(solution).__name__}{hint}")
    if solution.training is not None:
        require_problem(solution.training)
    return solution


def coordinates(problem: Problem) -> Array:
    """The rows of positive weight, dense. For problems with few columns."""
    X = problem.X[problem.kept]
    return np.asarray(X.toarray() if scipy.sparse.issparse(X) else X)


def signs(problem: Problem) -> Array:
    """``y = ±1`` for every row, those of weight 0 included."""
    return np.where(problem.y == np.asarray(problem.classes)[-1], 1.0, -1.0)


def score_rounding(X: Any, w: Array, b: float) -> Array:
    """How far from 0 a score ``Xw + b`` can come out that is 0 in the decimals as they were typed."""
    return np.asarray(8 * EPS * (abs(X) @ np.abs(w) + abs(b)))


def leads(problem: Problem, scores: Array, rows: Array | slice = slice(None)) -> Array:
    """From the scores of some rows, their margins ``y·f``; for softmax, the true class's lead over the best other."""
    own = problem.y[rows, None] == problem.classes
    if scores.ndim == 1:
        return np.where(own[:, 1], scores, -scores)
    return np.asarray((scores * own).sum(axis=1) - np.where(own, -np.inf, scores).max(axis=1))
