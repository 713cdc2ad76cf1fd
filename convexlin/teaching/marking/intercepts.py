"""The values of ``b`` that a student recovers from an SVM's dual, as ``b = yⱼ − xⱼᵀw``."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.solution import Solution, SVMSolution
from convexlin.teaching.inputs import caps, signs
from convexlin.teaching.marking.answers import Answer

_CHANCE = 0.05  # of a margin: the most that the candidates' leeways may cover together


def wrong_recoveries(optimum: SVMSolution, answer: Answer) -> list[str]:
    """The slips that give the answer's ``b`` from the right ``w``: the wrong samples, or the wrong labels."""
    y = signs(optimum.problem)
    support = optimum.alpha > 0
    free = _free(optimum)
    scores = _scores(optimum)
    recoveries = {
        "b_from_bounded": _gives_b(optimum, answer, y, scores, support & ~free, support),
        "zero_one_labels": _gives_b(optimum, answer, np.maximum(y, 0), scores, free & (y < 0), free),
    }
    return [name for name, found in recoveries.items() if found]


def gives_b_at_half_scale(answer: Answer, doubled: Solution) -> bool:
    """Whether a dual whose ``α`` is half that of ``doubled`` gives the answer's ``b``, if it has one."""
    if "b" not in answer or answer["b"].covers(doubled.b):  # the multiplier of Σαᵢyᵢ = 0
        return True
    free = _free(doubled)
    return _gives_b(doubled, answer, signs(doubled.problem), _scores(doubled) / 2, free, free)


def _free(solution: Solution) -> Array:
    """The rows with ``0 < α < C``."""
    problem = solution.problem
    return np.asarray((solution.alpha > 0) & (solution.alpha < problem.scatter(caps(problem)) * (1 - 1e-9)))


def _scores(solution: Solution) -> Array:
    """Without the intercept."""
    return np.asarray(solution.decision_function(solution.problem.X) - solution.b)


def _gives_b(solution: Solution, answer: Answer, y: Array, scores: Array, one: Array, every: Array) -> bool:
    """Whether ``b`` comes from ``one`` of some samples, or is the mean over ``every`` one of others."""
    b = answer["b"]
    rows = np.flatnonzero(one)
    if not len(rows):
        return False
    if len(rows) * b.leeway > _CHANCE:  # among so many, one would match by chance; a student takes the first
        rows = rows[:1]
    by_hand = [solution.problem.X @ answer["w"].value] if "w" in answer else []  # from the rounded w
    return any(b.covers(value) for f in [scores, *by_hand] for value in [*(y - f)[rows], (y - f)[every].mean()])
