"""Which rows are held out together, and the path that is fitted without them."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from convexlin import frames
from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.model.subsets import features, on_samples
from convexlin.multiclass import said_of
from convexlin.paths import Setting, solved_in_turn
from convexlin.solution import Solution
from convexlin.validation import refuse


class Fold(NamedTuple):
    """Rows of the input, all of positive weight."""

    number: int
    training: Array
    held_out: Array

    def unseen(self, problem: Problem, X: Any) -> Any:
        """The held-out rows of ``X = problem.X``."""
        return features(problem, X, self.held_out, self.training)

    def fits(self, problem: Problem, X: Any, settings: Sequence[Setting], tol: float) -> Iterator[tuple[int, Solution]]:
        """The path on the training rows of ``X = problem.X``."""
        with said_of(f"Without fold {self.number}"):
            yield from solved_in_turn(on_samples(problem, X, self.training), settings, tol)


def folds_of(problem: Problem, X: Any, folds: Any, groups: Any = None, seed: int = 0) -> list[Fold]:
    """What a number, a scikit-learn splitter, or pairs of training and held-out rows stand for."""
    if groups is not None:
        frames.require_same_index(problem._indexes | frames.indexes_of(groups=groups))
        groups = np.asarray(groups)
        if groups.shape != (problem.n_samples,):
            raise refuse("groups", f"must have one label for each of {problem.n_samples} rows, not {groups.shape}")
    try:
        pairs = list(_pairs(problem, X, folds, groups, seed))
        rows = np.arange(problem.n_samples)
        pairs = [(rows[_as_index(training)], rows[_as_index(held_out)]) for training, held_out in pairs]
    except InvalidProblemError:
        raise
    except (ValueError, TypeError, IndexError) as error:
        raise refuse("folds", f"cannot divide these rows: {str(error).rstrip('.')}") from error
    counts = problem.sample_weight > 0
    made = [Fold(number, *(side[counts[side]] for side in pair)) for number, pair in enumerate(pairs)]
    made = [fold for fold in made if len(fold.held_out)]
    if not made or not all(len(fold.training) for fold in made):
        raise refuse("folds", "must leave rows of positive weight both to train on and to hold out")
    for fold in made:
        _require_apart(fold, groups)
    return made


def _require_apart(fold: Fold, groups: Array | None) -> None:
    """What a fit has seen would flatter it."""
    if len(shared := np.intersect1d(fold.training, fold.held_out)):
        raise refuse("folds", f"both train on row {shared[0]} and hold it out, in fold {fold.number}")
    if groups is not None and not set(groups[fold.training]).isdisjoint(groups[fold.held_out]):
        raise refuse("groups", f"are split by fold {fold.number}; use a splitter that keeps them whole, as GroupKFold")


def _as_index(rows: Any) -> Array:
    return np.asarray(rows) if len(rows) else np.empty(0, np.intp)


def _pairs(problem: Problem, X: Any, folds: Any, groups: Array | None, seed: int) -> Iterable[Any]:
    if isinstance(folds, numbers.Integral) and int(folds) >= 2:
        return _shuffled(problem, int(folds), groups, seed)
    if isinstance(folds, str) or not (hasattr(folds, "split") or isinstance(folds, Iterable)):
        raise refuse("folds", f"must be a whole number of at least 2, a splitter, or pairs of rows, not {folds!r}")
    if hasattr(folds, "split"):
        return folds.split(X, problem.y, groups)
    if groups is not None:
        raise refuse("groups", "would be ignored, since folds already lists the rows")
    return folds


def _shuffled(problem: Problem, count: int, groups: Array | None, seed: int) -> Iterator[tuple[Array, Array]]:
    """Whole groups stay together, and each fold has its share of each class."""
    from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

    kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
    kept = problem.kept
    if problem.classes is not None and np.unique(problem.target, return_counts=True)[1].min() < 2:
        raise refuse("y", "needs at least two rows of each class, so that one can be held out")
    # To leave one row out at a time, there is nothing to stratify.
    splitter = kinds[problem.classes is not None and count < len(kept)](count, shuffle=True, random_state=seed)
    for training, held_out in splitter.split(kept, problem.target, None if groups is None else groups[kept]):
        yield kept[training], kept[held_out]
