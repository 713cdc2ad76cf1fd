"""``convexlin verify``."""

import json
import zipfile
from pathlib import Path
from typing import Annotated, Any

import typer

import convexlin as cl
from convexlin import datafiles
from convexlin.cli import summary
from convexlin.cli.models import ModelOptions, described
from convexlin.cli.options import AsJson, ColumnOptions, DataFile, FileOptions
from convexlin.cli.running import FAILED, SAMPLE_NUMBERS, interruptibly, progress_shown
from convexlin.cli.saved import WhichFit, one_fit
from convexlin.cli.terminal import show, show_json
from convexlin.datafiles import Dataset
from convexlin.datafiles.table import file_error, listed, quoted
from convexlin.results import OneVsRest
from convexlin.validation import refuse

_PARTS = ("w", "b", "alpha")
_EXAMPLE = '{"w": [0.5, 0.5], "b": -2}'


def verify(
    file: DataFile,
    answer: Annotated[Path, typer.Argument(metavar="ANSWER", help="A saved model, or JSON with w and b, or alpha.")],
    statement: ModelOptions,
    columns: ColumnOptions,
    reading: FileOptions,
    tol: Annotated[float, typer.Option(help="The relative accuracy to require.")] = 1e-6,
    fit: WhichFit = None,
    as_json: AsJson = False,
) -> None:
    """Check whether someone's w, b or alpha is optimal for a data file."""
    for name in statement.grid:
        raise refuse(f"--{name}", "must be one number here; only solve chooses among several")
    if answer.is_file() and zipfile.is_zipfile(answer):
        model = cl.load(answer)
        solution = one_fit(model, answer, fit)
        positive = model.classes[fit - 1] if fit and isinstance(model, OneVsRest) else None
        problem, data = statement.state(reading.read(file), columns, positive)
        parts = {"primal": _on_the_same_columns(solution, data, answer)}
    elif fit is None:
        given = read_answer(answer)
        problem, data = statement.state(reading.read(file), columns)
        parts = parts_for(data, given, answer)
    else:
        raise file_error(answer, "--fit chooses among the fits of a saved model, and this is none")
    with progress_shown(None):
        certificate = interruptibly(lambda: cl.verify(problem, tol=tol, **parts))
    if as_json:
        status = "certified" if certificate.ok else "not certified"
        about = {"model": statement.model, "options": described(problem), **summary.data_fields(data)}
        show_json({"status": status, **about, "classes": problem.classes, "certificate": certificate.to_dict()})
    else:
        names_samples = any(check.worst and not check.ok for check in certificate.checks.values())
        show(*summary.data_lines(data, problem.classes), "", certificate, *[SAMPLE_NUMBERS] * names_samples)
    if not certificate.ok:
        raise typer.Exit(FAILED)


def _on_the_same_columns(solution: cl.Solution, data: Dataset, path: Path) -> Any:
    """A saved solution, once it is known to have been fitted on columns that were encoded and scaled like these."""
    theirs, ours = datafiles.encoding_of(solution), data.encoding
    if (theirs.scale is None) != (ours.scale is None):
        fitted, advice = ("without", "leave it out") if theirs.scale is None else ("with", "pass it here too")
        raise file_error(path, f"this model was fitted {fitted} --standardize; {advice}")
    if len(theirs.names) != len(ours.names) or (theirs.by_name and ours.by_name and theirs.names != ours.names):
        raise file_error(path, f"this model has the features {listed(theirs.names)}, and the data {listed(ours.names)}")
    return datafiles.taking(solution, data)


def read_answer(path: Path) -> dict[str, Any]:
    """The JSON object in a file. A key that would be ignored is refused, unless ``solve --json`` wrote it."""

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(entries := dict(pairs)) < len(pairs):
            raise ValueError("a key appears twice")
        return entries

    try:
        given = json.loads(path.read_bytes(), object_pairs_hook=once_each, parse_int=float)
    except OSError as error:
        raise file_error(path, f"cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise file_error(path, f"this is not valid JSON ({error}). An answer looks like {_EXAMPLE}") from error
    if isinstance(given, dict) and "certificate" not in given:
        unknown = given.keys() - {*_PARTS, "features", "units"}
        if unknown:
            raise file_error(path, f"the key {quoted(min(unknown))} is not known; an answer has w, b and alpha")
    if not isinstance(given, dict) or (given.get("w") is None and given.get("alpha") is None):
        raise file_error(path, f"an answer is a JSON object with w or alpha, such as {_EXAMPLE}")
    return given


def parts_for(data: Dataset, given: dict[str, Any], path: Path) -> dict[str, Any]:
    """The arguments of ``verify``, with ``w`` in the order of the data's features."""
    units = summary.units_of(data)
    if given.get("units", units) != units:
        advice = "pass --standardize" if units == "original" else "leave out --standardize"
        raise file_error(path, f"its units are {quoted(given['units'])}, but the data's are {units!r}; {advice}")
    parts = {name: given[name] for name in _PARTS if given.get(name) is not None}
    names, w, named = data.encoding.names, parts.get("w"), given.get("features")
    if isinstance(w, list) and named is not None and named != list(names):
        if not isinstance(named, list) or len(named) != len(w):
            raise file_error(path, "features must list one name for each entry of w")
        w = dict(zip(map(str, named), w, strict=True))
    if isinstance(w, dict):
        if mismatched := w.keys() ^ set(names):
            name = min(mismatched)
            fault = f"has {quoted(name)}, which is no feature" if name in w else f"lacks {quoted(name)}"
            raise file_error(path, f"w {fault}. The features are {listed([quoted(one) for one in names])}")
        parts["w"] = [w[name] for name in names]
    for name, part in parts.items():
        _require_numbers(name, part, path)
    return parts


def _require_numbers(name: str, part: Any, path: Path) -> None:
    """A number, a list of them, or a list of such lists. NumPy would also take ``true`` or ``"1"``."""
    for row in part if isinstance(part, list) else [part]:
        for entry in row if isinstance(row, list) else [row]:
            if not isinstance(entry, float):
                shown = "more nesting" if isinstance(entry, dict | list) else json.dumps(entry)[:60]
                raise file_error(path, f"{name} must hold numbers, but has {shown}")
