"""Platt's calibration: probabilities for an SVM, from a logistic regression on its held-out scores."""

from __future__ import annotations

import numpy as np

from convexlin.model import HardMarginSVM, Logistic, Problem, SoftMarginSVM
from convexlin.model.subsets import features, on_samples
from convexlin.multiclass import solve_each
from convexlin.results import Calibrated
from convexlin.solution import LogisticSolution
from convexlin.validation import refuse


def calibrate(
    problem: Problem, folds: int = 5, *, seed: int = 0, tol: float = 1e-8, n_jobs: int | None = None
) -> Calibrated:
    """Solve an SVM, and fit a sigmoid to the scores that each row gets from an SVM trained without its fold.

    The folds are stratified, and drawn with ``seed``. The targets are Platt's, ``(N₊ + 1)/(N₊ + 2)`` and
    ``1/(N₋ + 2)``, so the sigmoid exists even when the held-out scores separate the classes.
    """
    if not isinstance(problem, HardMarginSVM | SoftMarginSVM):
        raise refuse("problem", f"must be a HardMarginSVM or SoftMarginSVM, not {type(problem).__name__}")
    if isinstance(folds, bool) or not isinstance(folds, int | np.integer) or folds < 2:
        raise refuse("folds", f"must be a whole number of at least 2, not {folds!r}")
    positive = problem.target > 0
    if min(positive.sum(), (~positive).sum()) < 2:
        raise refuse("y", "needs at least two rows of each class, so that one can be held out")
    shuffled = np.random.default_rng(seed).permutation(len(positive))
    order = shuffled[np.argsort(positive[shuffled], kind="stable")]
    held_out = [np.sort(order[fold::folds]) for fold in range(min(folds, len(order)))]

    X = problem.X
    training = [np.delete(problem.kept, fold) for fold in held_out]
    problems = [problem, *(on_samples(problem, X, rows) for rows in training)]
    names = ["On all rows", *(f"Without fold {fold}" for fold in range(len(held_out)))]
    solution, *fits = solve_each(problems, names, tol, n_jobs)
    scores = np.empty(len(positive))
    for fit, fold, rows in zip(fits, held_out, training, strict=True):
        scores[fold] = fit.decision_function(features(problem, X, problem.kept[fold], rows))

    # A soft target t is the row twice: as positive with weight t, and as negative with weight 1 − t.
    weight = problem.weight
    t = np.where(positive, 1 - 1 / (weight @ positive + 2), 1 / (weight @ ~positive + 2))
    assert problem.classes is not None
    labels = np.repeat(problem.classes, len(t))
    platt = Logistic(np.tile(scores, 2)[:, None], labels, sample_weight=np.append(weight * (1 - t), weight * t))
    (sigmoid,) = solve_each([platt], ["The sigmoid"], tol, 1)
    assert isinstance(sigmoid, LogisticSolution)
    return Calibrated(solution, sigmoid)
