"""Marking a student's own solver, by running it."""

from __future__ import annotations

import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from convexlin.errors import ConvexlinError, InvalidProblemError
from convexlin.kernels import Precomputed
from convexlin.model import HardMarginSVM, LeastSquares, Logistic, Perceptron, Problem, SoftMarginSVM, Softmax
from convexlin.solution import Solution
from convexlin.teaching.marking.accuracy import Accuracy
from convexlin.teaching.marking.answers import undecidable
from convexlin.teaching.marking.grading import Grade, mark, reference
from convexlin.teaching.marking.instances import Instance, instances
from convexlin.validation import is_scalar, printable, refuse

_MODELS = (LeastSquares, Logistic, Softmax, HardMarginSVM, SoftMarginSVM, Perceptron)
_CS = (1.0, 0.0625, 8.0)  # the smallest leaves no free support vector on most instances


@dataclass(frozen=True, repr=False)
class SolverGrade(Grade):
    """The solver ``passed`` so many of the instances ``tried``. ``problem`` is the smallest found that it fails."""

    passed: int = 0
    tried: int = 0
    problem: Problem | None = None


def grade_solver(
    solver: Callable[..., Any],
    model: type[Problem],
    *,
    returns: Sequence[str] | None = None,
    seed: int = 0,
    digits: int | None = None,
    tol: float = 1e-3,
    **options: Any,
) -> SolverGrade:
    """Call ``solver(X, y, **options)`` on seeded instances of ``model(X, y, **options)``, and mark each answer.

    The solver returns the parts named in ``returns``: as a tuple in that order, a dictionary, or attributes. They
    are ``w`` and ``b`` by default, and ``alpha`` and ``b`` under a kernel. ``SoftMarginSVM`` is tried at three values
    of ``C`` unless one is given. Only instances that have an optimum are used. The solver runs in this process,
    with no time limit.

    >>> import convexlin as cl
    >>> grade_solver(lambda X, y: (np.linalg.lstsq(X, y)[0], 0), cl.LeastSquares).ok
    False
    """
    if model not in _MODELS:
        raise refuse(
            "model", f"must be one of the classes {', '.join(known.__name__ for known in _MODELS)}, not {model!r}"
        )
    _require_independent_of_data(options)
    if not isinstance(seed, int) or seed < 0:
        raise refuse("seed", f"must be a whole number of at least 0, not {seed!r}")
    try:
        linear = model([[0.0], [1.0]], [0, 1], **options).kernel is None
    except TypeError as error:
        raise refuse("options", f"do not suit {model.__name__}: {error}") from error
    parts = ("w", "b", "alpha") if linear else ("alpha", "b")
    names = parts[:2] if returns is None else (returns,) if isinstance(returns, str) else tuple(returns)
    if not names or not set(names) <= set(parts):
        raise refuse("returns", f"must name some of {parts}, not {returns!r}")

    accuracy = Accuracy(digits, False, tol)
    settings = [{"C": C, **options} for C in _CS] if model is SoftMarginSVM and "C" not in options else [options]
    trials = [_Trial(solver, model, setting, names, accuracy) for setting in settings]
    cases = product(instances(model, seed, linear), trials)
    runs = [run for instance, trial in cases if (run := trial.run(instance))]
    failures, tried = [run for run in runs if not run.grade.ok], len(runs)
    if not tried:
        raise refuse(
            "options", "leave no instance with an optimum that can be marked: it must be unique, and show in the digits"
        )
    if not failures:
        return SolverGrade(True, f"Correct on all {tried} instances.", passed=tried, tried=tried)

    typical = sorted(_typical(failures), key=_size)
    trial, instance, problem, result = min(map(_shrunk, typical[:5]), key=_size)
    shown = {"X": instance.X.tolist(), "y": instance.y.tolist(), **trial.options}
    lines = [
        f"Not correct on {len(failures)} of {tried} instances. The smallest found (from “{instance.kind}”):",
        *(f"    {name} = {value!r}" for name, value in shown.items()),
        result.feedback,
    ]
    return SolverGrade(False, "\n".join(lines), result.wrong, result.mistakes, tried - len(failures), tried, problem)


def _require_independent_of_data(options: dict[str, Any]) -> None:
    if options.keys() & {"sample_weight", "offset"} or isinstance(options.get("kernel"), Precomputed):
        raise refuse("options", "cannot hold sample_weight, an offset or a precomputed kernel, since the data vary")
    for name in ("l1", "l2", "bounds"):
        value = options.get(name)
        entries = value if name == "bounds" and isinstance(value, tuple | list) else [value]
        if not all(entry is None or is_scalar(entry) for entry in entries):
            raise refuse(name, "cannot be given by column, since the data vary")


class _Run(NamedTuple):
    trial: _Trial
    instance: Instance
    problem: Problem
    grade: Grade


@dataclass(frozen=True)
class _Trial:
    solver: Callable[..., Any]
    model: Any
    options: dict[str, Any]
    names: tuple[str, ...]
    accuracy: Accuracy

    def run(self, instance: Instance) -> _Run | None:
        """Grade the solver on an instance; ``None`` if there is no optimum, or none that can be marked."""
        try:
            problem = self.model(instance.X, instance.y, **self.options)
        except InvalidProblemError:  # shrinking left one class
            return None
        try:
            optimum = reference(problem)
        except InvalidProblemError:
            raise
        except ConvexlinError:
            return None
        if undecidable(optimum, self.names, rounded=self.accuracy.digits is not None):
            return None
        if not problem.is_feasibility_problem and self.accuracy.too_coarse_for(optimum, self.names):
            return None
        return _Run(self, instance, problem, self._grade(instance, optimum))

    def _grade(self, instance: Instance, optimum: Solution) -> Grade:
        try:
            answer = self._parts(self.solver(instance.X.copy(), instance.y.copy(), **self.options))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames[1:] if frame.filename == frames[1].filename != __file__]
            where = f" at line {own[-1].lineno}, in {own[-1].name}" if own else ""
            what = printable(traceback.format_exception_only(error)[0].strip())[:300]
            return Grade(False, f"The function failed{where}: {what}", self.names)
        if answer is None:
            return Grade(False, f"The function must return {', '.join(self.names)}.", self.names)
        return mark(optimum, answer, self.accuracy)

    def _parts(self, result: Any) -> dict[str, Any] | None:
        if isinstance(result, Mapping):
            return {name: result.get(name) for name in self.names}
        if all(hasattr(result, name) for name in self.names):
            return {name: getattr(result, name) for name in self.names}
        if len(self.names) == 1:
            return {self.names[0]: result}
        fits = isinstance(result, tuple | list) and len(result) == len(self.names)
        return dict(zip(self.names, result, strict=True)) if fits else None


def _size(run: _Run) -> int:
    return run.instance.X.size


def _typical(failures: list[_Run]) -> list[_Run]:
    """Several mistakes can give one answer on a tiny instance, so prefer those that explain the most failures."""
    counts = Counter(name for run in failures for name in run.grade.mistakes)
    most = max(counts.values(), default=0)
    usual = tuple(name for name, count in counts.items() if count == most and count >= len(failures) / 2)
    return [run for run in failures if run.grade.mistakes == usual] or failures


def _shrunk(failure: _Run) -> _Run:
    """Drop rows and columns for as long as the solver goes wrong in the same way."""
    for smaller in _reductions(failure.instance):
        run = failure.trial.run(smaller)
        if run and not run.grade.ok and _symptom(run.grade) == _symptom(failure.grade):
            return _shrunk(run)
    return failure


def _symptom(result: Grade) -> tuple[Any, ...]:
    """The mistakes named, and whether there was an answer to mark."""
    return result.mistakes, result.feedback.startswith("Not correct")


def _reductions(instance: Instance) -> Iterator[Instance]:
    kind, X, y = instance
    for column in range(X.shape[1]):
        yield Instance(kind, np.delete(X, column, axis=1), y)
    if len(X) > 2:
        for row in range(len(X)):
            yield Instance(kind, np.delete(X, row, axis=0), np.delete(y, row))
