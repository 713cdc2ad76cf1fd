"""Which derivation a model gets."""

from __future__ import annotations

from convexlin.model import Problem
from convexlin.teaching.derivation import general, instance, margins, pages, regressions, supports
from convexlin.teaching.derivation.document import Section
from convexlin.teaching.derivation.residuals import PARTS
from convexlin.teaching.derivation.symbols import Symbols, setting
from convexlin.teaching.inputs import is_margin_model, is_textbook


def sections_of(problem: Problem, numbers: bool) -> tuple[Section, ...]:
    """The setting and the steps; with ``numbers``, a tiny problem is also written out and solved."""
    symbols = Symbols(problem)
    if is_margin_model(problem):
        steps = margins.perceptron(symbols) if problem.is_feasibility_problem else margins.svm(symbols)
    elif problem.page in supports.MACHINES:
        steps = supports.machine(symbols)
    elif problem.page in PARTS:
        steps = regressions.regression(problem, symbols)
    else:
        return setting(problem, symbols, numbers), *general.composed(problem, symbols)
    if not is_textbook(problem) and problem.intercept and not symbols.side:
        steps += pages.readings(problem.page)
    written_out = instance.sections(problem) if numbers and instance.is_tiny(problem) else []
    return setting(problem, symbols, numbers), *steps, *written_out
