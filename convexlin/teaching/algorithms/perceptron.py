"""Rosenblatt's perceptron: visit the samples in turn, and add each misclassified one to ``w``.

    if yᵢfᵢ ≤ 0:    w ← w + yᵢxᵢ,    b ← b + yᵢ

So ``w = Σ αᵢyᵢxᵢ``, where ``αᵢ`` counts the mistakes on sample ``i``, and the scores need only inner products.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from convexlin.model import HardMarginSVM, Perceptron, Problem
from convexlin.teaching.algorithms.steps import Step, gram_matrix, limited, require_model
from convexlin.teaching.inputs import score_rounding


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PerceptronStep(Step):
    """``alpha`` counts each sample's updates so far, and ``errors`` the samples that still have ``y·f ≤ 0``."""

    errors: int

    def __repr__(self) -> str:
        return self._describe(f"mistake on row {self.rows[0]}, {self.errors} wrong after it")


def perceptron_steps(problem: Problem, *, max_steps: int | None = None) -> Iterator[PerceptronStep]:
    """One step per mistake, until every sample has ``y·f > 0``.

    Data that cannot be separated raise ``NotSeparableError``; give ``max_steps`` to watch the cycle instead.

    >>> import convexlin as cl
    >>> list(perceptron_steps(cl.Perceptron([[3, 3], [4, 3], [1, 1]], [1, 1, -1])))[-1]
    step 7: mistake on row 2, 0 wrong after it; w = (1, 1), b = -3; done
    """
    require_model(problem, Perceptron, HardMarginSVM)
    return limited(_updates(problem), problem, max_steps)


def _updates(problem: Problem) -> Iterator[PerceptronStep]:
    X, y, K = problem.X, problem.target, gram_matrix(problem)
    alpha, b, i = np.zeros(len(y)), 0.0, -1
    wrong = np.arange(len(y))

    for number in count(1):
        i = int(wrong[wrong > i][0] if wrong[-1] > i else wrong[0])  # the next mistake, going round
        alpha[i] += 1
        b += float(y[i]) * problem.intercept

        w = X.T @ (y * alpha) if problem.kernel is None else None
        features, coefficients = (K, y * alpha) if w is None else (X, w)
        f = features @ coefficients + b
        wrong = np.flatnonzero(y * f <= score_rounding(features, coefficients, b))  # 0.1 + 0.2 − 0.3 is 0
        yield PerceptronStep(
            number=number, rows=(i,), w=w, b=b, alpha=alpha.copy(), errors=len(wrong), done=not len(wrong)
        )
        if not len(wrong):
            return
