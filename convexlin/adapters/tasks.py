"""The problems into which a fit divides: one for each target, class or pair of classes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from convexlin.kernels import Kernel, Precomputed
from convexlin.linalg import Array
from convexlin.model import HardMarginSVM, NuSVM, Problem, SoftMarginSVM
from convexlin.validation import as_number, refuse, require_finite


@dataclass(frozen=True, eq=False)
class Task:
    """One problem of a fit. It holds the data's ``rows``, and the tool's score is ``sign`` times its own."""

    problem: Problem
    name: str
    rows: Array
    sign: float = 1.0

    @classmethod
    def on_all_rows(cls, problem: Problem, name: str = "", sign: float = 1.0) -> Task:
        """A problem that holds every row of the data."""
        return cls(problem, name, np.arange(problem.n_samples), sign)

    @property
    def kept(self) -> Array:
        """The data's rows that have a positive weight in this problem."""
        return np.asarray(self.rows[self.problem.kept])


def class_factors(class_weight: Any, classes: Array, labels: Array, counts: Array | None = None) -> Array:
    """The weight of each class. ``"balanced"`` evens out the classes' rows, each counted ``counts`` times."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.array([np.sum(labels == label if counts is None else counts[labels == label]) for label in classes])
        return np.asarray(totals.sum() / (len(classes) * np.where(totals > 0, totals, np.inf)))
    if not isinstance(class_weight, Mapping):
        raise refuse("class_weight", f"must be None, 'balanced' or a dict from label to weight, not {class_weight!r}")
    known = classes.tolist()
    strays = [label for label in class_weight if label not in known and not np.any(labels == label)]
    if strays and not all(label in class_weight for label in known):  # a fold may lack a class, but this is a slip
        raise refuse("class_weight", f"names {strays[0]!r}, which is not among the classes {known}")
    return np.array(
        [as_number(class_weight.get(label, 1.0), f"class_weight[{label!r}]", at_least=0) for label in known]
    )


def reweighted(weights: Array, labels: Array, classes: Array, factors: Array) -> Array:
    """The sample weights times the weight of each row's class."""
    for label, factor in zip(classes, factors, strict=True):
        if factor != 1:
            weights = np.where(labels == label, factor * weights, weights)
    return weights


def without_weightless(class_weight: Any, labels: Array, weights: Array) -> Array:
    """The sample weights, with 0 in the classes to which ``class_weight`` gives none."""
    if not isinstance(class_weight, Mapping):
        return weights
    classes = np.unique(labels)
    return reweighted(weights, labels, classes, np.sign(class_factors(class_weight, classes, labels)))


def one_vs_rest(
    build: Callable[[Array, Array], Problem], labels: Array, classes: Array, weigh: Callable[[Array, int], Array]
) -> Iterator[Task]:
    """``build(y, weights)`` for each class. ``weigh(y, class number)`` gives the weights; equal ones share ``X``."""
    problem, last_weights = None, np.empty(0)
    for number, label in enumerate(classes.tolist()):
        y = labels == classes[number]
        weights = weigh(y, number)
        if problem is not None and np.array_equal(weights, last_weights):
            problem = problem.replace(y=y)
        else:
            problem, last_weights = build(y, weights), weights
        yield Task.on_all_rows(problem, f"Class {label!r} against the rest")


@dataclass(frozen=True, eq=False)
class SVMSetting:
    """An SVM's data and options, before its classes are divided. ``C = inf`` asks for a hard margin.

    ``nu`` asks for a ν-SVM in place of either. LIBSVM divides its solution by ``ρ``, which puts the margin at 1.
    """

    X: Any
    labels: Array
    weights: Array
    C: float
    kernel: Kernel
    nu: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.kernel, Precomputed) and self.X.shape[0] != self.X.shape[1]:
            raise refuse("X", f"must be a square matrix under a precomputed kernel, but its shape is {self.X.shape}")

    def one_vs_one(self, classes: Array) -> Iterator[Task]:
        """LIBSVM's pairs, in its order. The tool's score is positive for the class that ``classes`` lists first."""
        members, names, several = [self.labels == label for label in classes], classes.tolist(), len(classes) > 2
        self._require_finite(divided=several)
        for i, j in itertools.combinations(range(len(classes)), 2):
            rows = self._usable(members[i] | members[j] if several else None)
            name = f"Classes {names[i]!r} and {names[j]!r}, on their rows alone" if several else ""
            problem = self._problem(rows, self.labels[rows], self.weights[rows])
            yield Task(problem, name, rows, 1.0 if names[i] > names[j] else -1.0)

    def one_vs_rest(self, classes: Array) -> Iterator[Task]:
        """Each class against all the others, with the same weights in every problem."""
        self._require_finite(divided=False)
        rows = self._usable(None)
        tasks = one_vs_rest(partial(self._problem, rows), self.labels[rows], classes, lambda *_: self.weights[rows])
        return (Task(task.problem, task.name, rows) for task in tasks)

    def _require_finite(self, *, divided: bool) -> None:
        """A problem on some of the rows would give a bad value's place among those alone."""
        if divided or not self.weights.all():
            require_finite(self.X, "X")

    def _usable(self, chosen: Array | None) -> Array:
        """The ``chosen`` rows, or all. A hard margin takes no weights, so it must leave out those of weight 0."""
        chosen = np.ones(len(self.labels), bool) if chosen is None else chosen
        return np.flatnonzero(chosen & (self.weights > 0) if np.isinf(self.C) else chosen)

    def _problem(self, rows: Array, y: Array, weights: Array) -> Problem:
        X = self.X
        if len(rows) < X.shape[0]:
            X = X[np.ix_(rows, rows)] if isinstance(self.kernel, Precomputed) else X[rows]
        if self.nu is not None:
            return NuSVM(X, y, nu=self.nu, kernel=self.kernel, sample_weight=weights)
        if np.isinf(self.C):
            return HardMarginSVM(X, y, kernel=self.kernel)
        return SoftMarginSVM(X, y, C=self.C, kernel=self.kernel, sample_weight=weights)
