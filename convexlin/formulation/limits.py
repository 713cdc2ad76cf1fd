"""The largest problems that are given to CVXPY. A solver that runs out of memory takes the process with it."""

from convexlin.model import Problem
from convexlin.validation import refuse

KERNEL_ROWS = 5_000  # a page holds the whole Gram matrix several times over
PERCEPTRON_KERNEL_ROWS = 2_000  # its Gram matrix is a constraint, which doubles the side of the solver's system
ENTRIES = 30_000_000  # each is copied many times on its way to the solver
LIKELIHOOD_ENTRIES = 10_000_000  # exponential cones take several times as long
LONGER_SIDE = 500_000  # each row and column brings its own variables and cones
SHORTER_SIDE = 10_000  # the solver's factor may fill a square of this side, however sparse X is


def require_within_limits(problem: Problem) -> None:
    """Refuse, before any work, a problem that is too large for its pages."""
    rows, classes = problem.rows, problem.scores_per_row
    if problem.kernel is not None:
        most = PERCEPTRON_KERNEL_ROWS if problem.is_feasibility_problem else KERNEL_ROWS
        sizes = [(rows.n, "rows under a kernel", most)]
    else:
        is_likelihood = problem.loss.strictly_convex and not problem.loss.quadratic
        sizes = [
            (rows.stored, "stored entries", LIKELIHOOD_ENTRIES if is_likelihood else ENTRIES),
            (rows.n, "rows", LONGER_SIDE),
            (rows.d, "columns", LONGER_SIDE),
            (min(rows.n, rows.d), "or more of both rows and columns", SHORTER_SIDE),
        ]
    for size, unit, limit in sizes:
        if size * classes > limit:
            counted = f"{size:,} {unit}" + (f", times {classes} classes" if problem.score_shape else "")
            raise refuse("X", f"has {counted}, past the limit of {limit:,} in CVXPY; convexlin.solve takes more")
