"""Any fitted result as plain values and arrays, and the way back, which trusts none of them.

The solutions that a result is made of are its ``parts``. The arrays of part k have names that start with ``k/``.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from convexlin.results import (
    BinaryFits,
    Calibrated,
    LogisticOneVsRest,
    MultiLabel,
    OneVsRest,
    PerceptronRun,
    SolutionPath,
)
from convexlin.saving.fields import Arrays, Fields, floats, require
from convexlin.saving.labels import describe_classes, rebuild_classes
from convexlin.saving.scorers import describe_scorer, rebuild_scorer
from convexlin.saving.solutions import describe_solution, rebuild_solution
from convexlin.solution import LogisticSolution, Solution
from convexlin.validation import refuse

Record = tuple[Fields, Arrays]

_BINARY_FITS: dict[str, type[BinaryFits]] = {
    "logistic-one-vs-rest": LogisticOneVsRest,
    "one-vs-rest": OneVsRest,
    "multilabel": MultiLabel,
}


def describe(result: Any, duals: bool) -> Record:
    """What is saved of a result: values for JSON, and arrays by name."""
    if isinstance(result, BinaryFits):  # its solutions share the scorer, so each support vector is written once
        kind = next(name for name, fits in _BINARY_FITS.items() if isinstance(result, fits))
        parts = _nested(kind, (describe_solution(solution, duals) for solution in result.solutions))
        return _merged(parts, describe_classes(result.classes), describe_scorer(result.scorer))
    if isinstance(result, Calibrated):
        return _nested("calibrated", [_whole(result.solution, duals), _whole(result.sigmoid, duals)])
    if isinstance(result, SolutionPath):
        return _nested("path", (_whole(solution, duals) for solution in result))
    if isinstance(result, PerceptronRun):
        fields, arrays = _nested("rosenblatt", [_whole(result.solution, duals)])
        fields |= {"b": result.b, "updates": result.updates, "bound": result.bound}
        if result.w is not None:
            arrays["w"] = result.w
        if duals:
            arrays["counts"] = result.counts
        return fields, arrays
    return _whole(result, duals)


def _whole(solution: Any, duals: bool) -> Record:
    if not isinstance(solution, Solution):
        raise refuse(type(solution).__name__, "is not a fitted result of convexlin, so it cannot be saved")
    return _merged(describe_solution(solution, duals), describe_scorer(solution.scorer))


def _merged(*records: Record) -> Record:
    fields: Fields = {}
    arrays: Arrays = {}
    for more_fields, more_arrays in records:
        fields |= more_fields
        arrays |= more_arrays
    return fields, arrays


def _nested(kind: str, parts: Iterable[Record]) -> Record:
    described = []
    arrays: Arrays = {}
    for number, (fields, own) in enumerate(parts):
        described.append(fields)
        arrays |= {f"{number}/{name}": array for name, array in own.items()}
    return {"kind": kind, "parts": described}, arrays


def _parts(fields: Fields, arrays: Arrays) -> list[Record]:
    folders: dict[str, Arrays] = defaultdict(dict)
    for path, array in arrays.items():
        folder, _, name = path.rpartition("/")
        folders[folder][name] = array
    return [(part, folders[str(number)]) for number, part in enumerate(fields["parts"])]


def rebuild(fields: Fields, arrays: Arrays) -> Any:
    """The result that ``describe`` took apart. Parts that do not fit together raise."""
    kind = fields["kind"]
    if kind in _BINARY_FITS:
        return _binary_fits(fields, arrays)
    if kind not in ("calibrated", "path", "rosenblatt"):
        return rebuild_solution(fields, arrays)
    solutions = [rebuild_solution(*part) for part in _parts(fields, arrays)]
    if kind == "path":
        return SolutionPath(solutions)
    return _calibrated(solutions) if kind == "calibrated" else _perceptron_run(solutions, fields, arrays)


def _binary_fits(fields: Fields, arrays: Arrays) -> BinaryFits:
    classes = rebuild_classes(fields, arrays)
    scorer = rebuild_scorer(fields, arrays, classes.shape)
    parts = _parts(fields, arrays)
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
