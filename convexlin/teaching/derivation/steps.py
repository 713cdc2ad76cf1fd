"""Which derivation a model gets."""

from __future__ import annotations

from convexlin.model import Problem
from convexlin.teaching.derivation import general, instance, margins, regressions
from convexlin.teaching.derivation.document import Section
from convexlin.teaching.derivation.symbols import Symbols, setting
from convexlin.teaching.inputs import is_margin_model, is_textbook


def sections_of(problem: Problem, numbers: bool) -> tuple[Section, ...]:
    """The setting and the steps; with ``numbers``, a tiny problem is also written out and solved."""
    symbols = Symbols(problem)
    if not is_textbook(problem):
        steps = general.composed(problem, symbols)
    elif is_margin_model(problem):
        steps = margins.perceptron(symbols) if problem.is_feasibility_problem else margins.svm(symbols)
    else:
        steps = regressions.regression(problem, symbols)
    written_out = instance.sections(problem) if numbers and instance.is_tiny(problem) else []
    return setting(problem, symbols, numbers), *steps, *written_out
