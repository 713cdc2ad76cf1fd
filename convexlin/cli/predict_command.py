"""``convexlin predict``."""

import csv
import io
import re
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from convexlin import datafiles
from convexlin.cli.options import AsJson, DataFile, Drop, DropMissing, Exposure, FileOptions, Offset
from convexlin.cli.running import interruptibly, require_safe_outputs
from convexlin.cli.saved import WhichFit, is_certified, predictor
from convexlin.cli.scoring import foreign_labels, score, score_line
from convexlin.cli.summary import notes_on
from convexlin.cli.terminal import Fields, counted, show, show_json
from convexlin.datafiles.table import Table
from convexlin.linalg import Array
from convexlin.losses import LOG
from convexlin.records.atomic import replacing
from convexlin.results import MultiLabel
from convexlin.solution import Solution
from convexlin.validation import printable, refuse

_NUMBER = re.compile(r"[-+](\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def predict(
    saved: Annotated[Path, typer.Argument(metavar="MODEL", help="From solve --save, or from Solution.save.")],
    file: DataFile,
    reading: FileOptions,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the CSV here.", metavar="FILE")] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Add a classifier's scores and probabilities.")] = False,
    target: Annotated[str | None, typer.Option(help="The column of true values, if any.", metavar="COLUMN")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="Copy these columns, such as an identifier, to the output.", metavar="A,B")
    ] = None,
    offset: Offset = None,
    exposure: Exposure = None,
    drop: Drop = None,
    drop_missing: DropMissing = False,
    fit: WhichFit = None,
    as_json: AsJson = False,
) -> None:
    """Predict the rows of a data file with a saved model, as CSV."""
    if as_json and output is not None:
        raise refuse("--json", "goes to the standard output, and --output writes CSV; choose one")
    require_safe_outputs({"--output": output}, [saved, file])
    roles = datafiles.Roles(target=target, drop=drop or (), offset=offset, exposure=exposure, drop_missing=drop_missing)
    model = predictor(saved, fit)
    if offset is not None and (not isinstance(model, Solution) or np.ndim(model.b)):
        raise refuse("--offset", "is one column, so it needs a single fit with one score for each row")
    if exposure is not None and not (isinstance(model, Solution) and model.link is LOG and model.classes is None):
        raise refuse("--exposure", "multiplies a mean, so it needs a poisson, gamma or tweedie model")
    encoding = datafiles.encoding_of(model)
    table = reading.read(file, encoding, keep or ())
    data = datafiles.new_rows(table, encoding, roles, labels=model.classes is not None, scored=False)
    model = datafiles.taking(model, data)
    results = interruptibly(lambda: _results(model, data, scores))
    remarks = notes_on(data)
    if not is_certified(model):
        remarks.append("This model was NOT certified when it was saved.")
    test = None
    if data.offset is None and isinstance(model, Solution) and model.had_offset:
        advice = "see --offset" + " and --exposure" * (model.link is LOG)
        remark = "This model was fitted with an offset. These predictions have none, so they are not scored"
        remarks.append(f"{remark}; {advice}.")
    elif isinstance(model, MultiLabel):
        remarks += [] if data.y is None else ["The predictions are not scored, since each row has several labels."]
    elif complaint := foreign_labels(data, model.classes):
        remarks.append(f"The predictions are not scored: {complaint}.")
    elif data.y is not None:
        test = score(model, results["predictions"], data)
    kept = (
        {name: cells[data.kept].tolist() for name, cells in table.verbatim.items()} if isinstance(table, Table) else {}
    )

    if as_json:
        rows: Fields = {"row_numbers": data.kept + 1} if drop_missing else {}
        rows |= {"kept": kept} if kept else {}
        show_json({"classes": model.classes, **rows, **results, "test": test, "notes": remarks})
        return
    spelt = printable if output is None and sys.stdout.isatty() else str
    columns = {"row": (data.kept + 1).tolist()} if drop_missing else {}
    columns |= _columns(results, model.classes, spelt)
    text = _as_csv(_copied(kept, columns, spelt) | columns)
    if output is None:
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
    else:
        with replacing(output) as stream:
            stream.write(text)
        remarks.append(f"Saved {counted(len(data.kept), 'prediction')} as {output}.")
    for remark in remarks + ([score_line("Against the file's targets", test)] if test else []):
        show(printable(remark), stderr=True)


def _results(model: Any, data: datafiles.Dataset, scores: bool) -> dict[str, Array]:
    options = {} if data.offset is None else {"offset": data.offset}
    results = {"predictions": model.predict(data.X, **options)}
    if scores and model.classes is not None:
        results["scores"] = model.decision_function(data.X, **options)
    if scores and hasattr(model, "predict_proba"):
        results["probabilities"] = model.predict_proba(data.X, **options)
    return results


def _copied(kept: dict[str, list[str]], taken: Collection[str], spelt: Callable[[str], str]) -> dict[str, list[Any]]:
    """The kept columns. One that has the name of a column of the results is told apart as ``input_<name>``."""
    columns = {}
    for name, cells in kept.items():
        while name in taken or name in columns:
            name = f"input_{name}"
        columns[as_spreadsheet_text(spelt(name))] = [as_spreadsheet_text(spelt(cell)) for cell in cells]
    return columns


def _columns(results: dict[str, Array], classes: Array | None, spelt: Callable[[str], str]) -> dict[str, list[Any]]:
    if classes is None:
        return {"prediction": results["predictions"].tolist()}
    labels = [spelt(label.decode(errors="replace") if isinstance(label, bytes) else str(label)) for label in classes]
    if results["predictions"].ndim == 1:
        cells = np.empty(len(results["predictions"]), dtype=object)
        for label, text in zip(classes, labels, strict=True):
            cells[results["predictions"] == label] = as_spreadsheet_text(text)
        results = results | {"predictions": cells}
    columns = {}
    for key, heading in (("predictions", "prediction"), ("scores", "score"), ("probabilities", "probability")):
        if key in results and results[key].ndim == 1:
            columns[heading] = results[key].tolist()
        elif key in results:
            columns |= {f"{heading}_{text}": one.tolist() for text, one in zip(labels, results[key].T, strict=True)}
    return columns


def as_spreadsheet_text(label: str) -> str:
    """A label that a spreadsheet would run as a formula gets the apostrophe that marks text.

    >>> [as_spreadsheet_text(label) for label in ("=1+1", "-1", "-", "<=50K")]
    ["'=1+1", '-1', '-', '<=50K']
    """
    formula = label.lstrip().startswith(("=", "+", "-", "@")) and len(label) > 1 and not _NUMBER.fullmatch(label)
    return f"'{label}" if formula or label.startswith(("\t", "\r")) else label


def _as_csv(columns: dict[str, list[Any]]) -> bytes:
    # A spreadsheet may split on semicolons or tabs, and would then find a formula in the middle of a bare label.
    texts = "".join([*columns, *("".join(cells) for cells in columns.values() if isinstance(cells[0], str))])
    risky = any(mark in texts for mark in ";\t\r")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL)
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue().encode(errors="backslashreplace")
