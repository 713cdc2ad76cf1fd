"""The strength of a penalty, chosen by cross-validation."""

from __future__ import annotations

import itertools
import numbers
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model import Problem, require_problem
from convexlin.multiclass import said_of, side_by_side
from convexlin.paths import Setting, settings_of, solved_in_turn, strongest_first, tolerance_for
from convexlin.selection import grids
from convexlin.selection.folds import Fold, folds_of
from convexlin.selection.result import CrossValidation, Curve
from convexlin.selection.scores import Measure, as_measure
from convexlin.validation import as_numbers, refuse

__all__ = ["CrossValidation", "cross_validate"]


def cross_validate(
    problem: Problem,
    *,
    l1: Any = None,
    l2: Any = None,
    C: Any = None,
    strength: Any = None,
    nu: Any = None,
    folds: Any = 5,
    groups: Any = None,
    measure: Any = None,
    count: int = 40,
    seed: int = 0,
    tol: float | None = None,
    progress: Callable[[int, int], object] | bool | None = None,
    n_jobs: int | None = None,
) -> CrossValidation:
    """Try each value of a strength on held-out rows, and solve the problem on all rows at the best.

    A strength is a list of values as for ``path``, or ``"auto"`` for ``count`` values that suit the data. With none
    given, the problem's own is ``"auto"``. Where the problem's strengths differ by column, each value multiplies them.

    ``folds`` is a number, a scikit-learn splitter, or pairs of training and held-out rows. A number shuffles with
    ``seed``, stratifies classes, and keeps the rows of each of the ``groups`` together. ``measure`` is the problem's
    ``"loss"`` (the default), a classifier's ``"error"`` (that of a ν-SVM), or a function like a loss's ``value(y, f)``.
    ``progress`` is ``True`` to print, or a function of the numbers of fits done and in all. ``n_jobs`` is as for
    ``one_vs_rest``, and ``tol`` as for ``solve``.

    >>> import convexlin as cl
    >>> line = cl.LeastSquares([[0], [1], [2], [3], [4], [5]], [0, 2, 4, 6, 8, 10])
    >>> search = cl.cross_validate(line, l1=[0, 1, 10], folds=3)
    >>> search.best, search.fit.predict([[6]]).round(9).tolist()
    (0.0, [12.0])
    """
    if (margin := require_problem(problem, may_be_open=True).free_margin) and margin.is_intercept:
        raise refuse("problem", "has no labels against which a held-out row could be judged")
    if of_rows := {name for addition in problem.additions for name in addition.variables} - {"w", "b", "rho"}:
        raise refuse("problem", f"has a constraint or a term in {min(of_rows)}, which would mean other rows in a fold")
    if measure is None:
        measure = "loss" if problem.free_margin is None else "error"
    tol, judge, X = tolerance_for(problem, tol), as_measure(measure, problem), problem.X
    split = folds_of(problem, X, folds, groups, seed)
    asked = {"C": C, "l1": l1, "l2": l2, "strength": strength, "nu": nu}
    given = _grids(problem, {name: grid for name, grid in asked.items() if grid is not None}, count, split)
    settings = settings_of(problem, {name: _by_column(problem, name, grid) for name, grid in given.items()})
    order = strongest_first(settings)
    settings = [settings[k] for k in order]

    report = _counter(progress, len(split), len(settings))
    losses = held_out_losses(problem, X, split, settings, judge, tol, n_jobs, report)
    name = next(iter(given))
    weights = np.array([problem.sample_weight[fold.held_out].sum() for fold in split])
    curve = Curve(name, measure if isinstance(measure, str) else "measure", given[name][order], losses, weights)
    if np.isinf(curve.mean).all():
        cause = "has an infinite held-out loss" if problem.free_margin is None else "is so small that w = 0"
        raise refuse(name, f"cannot be chosen: in some fold, each of its values {cause}")

    chosen = curve.best_index, curve.one_se_index
    with own_threads(), said_of("On all rows"):
        fits = {k: fit for k, fit in solved_in_turn(problem, settings[: max(chosen) + 1], tol) if k in chosen}
    return CrossValidation(**vars(curve), fit=fits[chosen[0]], one_se_fit=fits[chosen[1]])


def held_out_losses(
    problem: Problem, X: Any, folds: Sequence[Fold], settings: Sequence[Setting], measure: Measure,
    tol: float = 1e-8, n_jobs: int | None = None, report: Callable[[], object] = int,
) -> Array:  # fmt: skip
    """The weighted mean of the ``measure``, with a row for each fold and a column for each setting."""

    def without(fold: Fold) -> Array:
        unseen, weights = fold.unseen(problem, X), problem.sample_weight[fold.held_out]
        targets = problem.target[np.searchsorted(problem.kept, fold.held_out)]
        offset = 0.0 if problem.offset is None else problem.offset[fold.held_out]
        means = np.empty(len(settings))
        for k, fit in fold.fits(problem, X, settings, tol):
            with np.errstate(all="ignore"):
                means[k] = weights @ measure(targets, fit.decision_function(unseen) + offset) / weights.sum()
            if getattr(fit, "rho", None) == 0:  # then w is 0 too, and the ν-SVM predicts nothing
                means[k] = np.inf
            report()
        return np.where(np.isnan(means), np.inf, means)  # a score so far off that its loss overflows

    with own_threads():
        return np.array(side_by_side([partial(without, fold) for fold in folds], problem, n_jobs))


def _grids(problem: Problem, asked: dict[str, Any], count: Any, folds: Sequence[Fold]) -> dict[str, Array]:
    if isinstance(count, bool) or not isinstance(count, numbers.Integral) or count < 1:
        raise refuse("count", f"must be a whole number of at least 1, not {count!r}")
    asked = asked or {grids.own_strength(problem): "auto"}
    for name, grid in asked.items():
        if isinstance(grid, str):
            if grid != "auto" or len(asked) > 1:
                raise refuse(name, "must be a list of values, or 'auto' with any other strength set in the problem")
            return {name: grids.automatic(problem, name, int(count), folds)}
    return {name: as_numbers(grid, name).astype(np.float64) for name, grid in asked.items()}


def _by_column(problem: Problem, name: str, grid: Array) -> Array:
    return np.multiply.outer(grid, grids.pattern(problem, name)) if grid.ndim == 1 else grid


def _counter(progress: Any, folds: int, values: int) -> Callable[[], object]:
    """What to call after each fit."""
    done, total = itertools.count(1), folds * values

    def printed(done: int, total: int) -> None:
        if done % max(values // 4, 1) == 0 or done == total:
            print(f"{done:,} of {total:,} fits", file=sys.stderr, flush=True)

    if not progress:
        return int
    if progress is not True and not callable(progress):
        raise refuse("progress", f"must be True, or a function of the fits done and their total, not {progress!r}")
    return lambda: (printed if progress is True else progress)(next(done), total)
