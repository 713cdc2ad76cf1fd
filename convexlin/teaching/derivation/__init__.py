"""The way from each primal to its dual and back, for the variant that a problem asks for."""

from __future__ import annotations

from convexlin.model import Problem, require_problem
from convexlin.teaching.derivation import general, instance, margins, regressions
from convexlin.teaching.derivation.document import Derivation, Section
from convexlin.teaching.derivation.symbols import Symbols, setting
from convexlin.teaching.inputs import is_margin_model, is_textbook
from convexlin.validation import printable

__all__ = ["Derivation", "Section", "derive"]


def derive(problem: Problem, *, numbers: bool = True) -> Derivation:
    """The primal, the Lagrangian, stationarity, the dual, the KKT conditions and the way back to ``w`` and ``b``.

    A named model is derived in its own terms, and any other in those of the conjugates ``ℓ*`` and ``R*``. A tiny named
    one (up to 8 samples, 3 features and 3 classes) is also written out and solved, in exact fractions
    where it has them. ``numbers=False`` leaves out all that depends on the data.

    >>> import convexlin as cl
    >>> print(derive(cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).sections[-1])
    Its optimum
    -----------
    These fractions satisfy the KKT conditions exactly.
    <BLANKLINE>
               w = (1/2, 1/2)
               b = −2
               α = (1/4, 0, 1/4)
        value  1/4
    """
    symbols = Symbols(require_problem(problem))
    if not is_textbook(problem):
        steps = general.composed(problem, symbols)
    elif is_margin_model(problem):
        steps = margins.perceptron(symbols) if problem.is_feasibility_problem else margins.svm(symbols)
    else:
        steps = regressions.regression(problem, symbols)
    written_out = instance.sections(problem) if numbers and instance.is_tiny(problem) else []
    title = printable(problem.title[0].upper() + problem.title[1:]) + " with a kernel" * (problem.kernel is not None)
    return Derivation(title, (setting(problem, symbols, numbers), *steps, *written_out))
