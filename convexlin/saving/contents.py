"""Any fitted result from its record, of which nothing is trusted."""

from __future__ import annotations

from typing import Any

from convexlin.records.fields import Arrays, Fields, floats, parts_of, require
from convexlin.records.labels import rebuild_classes
from convexlin.records.scorers import rebuild_scorer
from convexlin.results import (
    BinaryFits,
    Calibrated,
    LogisticOneVsRest,
    MultiLabel,
    OneVsRest,
    PerceptronRun,
    SolutionPath,
)
from convexlin.saving.solutions import rebuild_solution
from convexlin.solution import LogisticSolution, Solution

_BINARY_FITS: dict[str, type[BinaryFits]] = {kind._kind: kind for kind in (LogisticOneVsRest, OneVsRest, MultiLabel)}


def rebuild(fields: Fields, arrays: Arrays) -> Any:
    """Parts that do not fit together raise."""
    kind = fields["kind"]
    if kind in _BINARY_FITS:
        return _binary_fits(fields, arrays)
    if kind not in ("calibrated", "path", "rosenblatt"):
        return rebuild_solution(fields, arrays)
    solutions = [rebuild_solution(*part) for part in parts_of(fields, arrays)]
    if kind == "path":
        return SolutionPath(solutions)
    return _calibrated(solutions) if kind == "calibrated" else _perceptron_run(solutions, fields, arrays)


def _binary_fits(fields: Fields, arrays: Arrays) -> BinaryFits:
    classes = rebuild_classes(fields, arrays)
    scorer = rebuild_scorer(fields, arrays, classes.shape)
    parts = parts_of(fields, arrays)
    require(len(parts) == len(classes), "classes")
    solutions = tuple(rebuild_solution(*part, scorer.column(number)) for number, part in enumerate(parts))
    return _BINARY_FITS[fields["kind"]](classes, solutions, scorer)


def _calibrated(solutions: list[Solution]) -> Calibrated:
    solution, sigmoid = solutions
    require(isinstance(sigmoid, LogisticSolution) and sigmoid.scorer.n_features == 1, "sigmoid")
    assert isinstance(sigmoid, LogisticSolution)
    return Calibrated(solution, sigmoid)


def _perceptron_run(solutions: list[Solution], fields: Fields, arrays: Arrays) -> PerceptronRun:
    (solution,) = solutions
    w = None if solution.w is None else floats(arrays, "w", solution.w.shape)
    counts = arrays.get("counts")
    require(counts is None or (counts.dtype.kind == "i" and counts.ndim == 1), "counts")
    return PerceptronRun(w, float(fields["b"]), counts, int(fields["updates"]), float(fields["bound"]), solution)
