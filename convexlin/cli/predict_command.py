"""``convexlin predict``."""

import csv
import io
import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import convexlin as cl
from convexlin import datafiles
from convexlin.cli.options import AsJson, DataFile, Drop, DropMissing, FileOptions
from convexlin.cli.running import interruptibly, require_safe_outputs
from convexlin.cli.scoring import score, score_line
from convexlin.cli.summary import notes_on
from convexlin.cli.terminal import counted, show, show_json
from convexlin.linalg import Array
from convexlin.saving.atomic import replacing
from convexlin.saving.encoding import is_plain_number
from convexlin.solution import LogisticSolution, SoftmaxSolution
from convexlin.validation import printable, refuse


def predict(
    saved: Annotated[Path, typer.Argument(metavar="MODEL", help="From solve --save, or from Solution.save.")],
    file: DataFile,
    reading: FileOptions,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the CSV here.", metavar="FILE")] = None,
    scores: Annotated[bool, typer.Option("--scores", help="Add a classifier's scores and probabilities.")] = False,
    target: Annotated[str | None, typer.Option(help="The column of true values, if any.", metavar="COLUMN")] = None,
    drop: Drop = None,
    drop_missing: DropMissing = False,
    as_json: AsJson = False,
) -> None:
    """Predict the rows of a data file with a saved model, as CSV."""
    if as_json and output is not None:
        raise refuse("--json", "goes to the standard output, and --output writes CSV; choose one")
    require_safe_outputs({"--output": output}, [saved, file])
    roles = datafiles.Roles(target=target, drop=drop or (), drop_missing=drop_missing)
    model, table = cl.load(saved), reading.read(file)
    encoding = datafiles.encoding_of(model, table)
    data = datafiles.new_rows(table, encoding, roles, labels=model.classes is not None, scored=False)
    results = interruptibly(lambda: _results(datafiles.taking(model, data), data.X, scores))
    remarks = notes_on(data)
    remarks += ["This model was NOT certified when it was saved."] * (not model.certificate.ok)
    test = None if data.y is None else score(results["predictions"], data, model.classes)

    if as_json:
        rows = {"row_numbers": data.kept + 1} if drop_missing else {}
        show_json({"classes": model.classes, **rows, **results, "test": test, "notes": remarks})
        return
    columns = {"row": (data.kept + 1).tolist()} if drop_missing else {}
    text = _as_csv(columns | _columns(results, model.classes, output is None and sys.stdout.isatty()))
    if output is None:
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
    else:
        with replacing(output) as stream:
            stream.write(text)
        remarks.append(f"Saved {counted(len(data.kept), 'prediction')} as {output}.")
    for remark in remarks + ([score_line("Against the file's targets", test)] if test else []):
        show(printable(remark), stderr=True)


def _results(model: cl.Solution, X: Any, scores: bool) -> dict[str, Array]:
    results = {"predictions": model.predict(X)}
    if scores and model.classes is not None:
        results["scores"] = model.decision_function(X)
    if scores and isinstance(model, LogisticSolution | SoftmaxSolution):
        results["probabilities"] = model.predict_proba(X)
    return results


def _columns(results: dict[str, Array], classes: Array | None, on_screen: bool) -> dict[str, list[Any]]:
    if classes is None:
        return {"prediction": results["predictions"].tolist()}
    spelt = printable if on_screen else str
    labels = [spelt(label.decode(errors="replace") if isinstance(label, bytes) else str(label)) for label in classes]
    cells = np.empty(len(results["predictions"]), dtype=object)
    for label, text in zip(classes, labels, strict=True):
        cells[results["predictions"] == label] = as_spreadsheet_text(text)
    columns = {"prediction": cells.tolist()}
    for key, heading in (("scores", "score"), ("probabilities", "probability")):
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
    formula = label.lstrip().startswith(("=", "+", "-", "@")) and len(label) > 1 and not is_plain_number(label)
    return f"'{label}" if formula or label.startswith(("\t", "\r")) else label


def _as_csv(columns: dict[str, list[Any]]) -> bytes:
    # A spreadsheet may split on semicolons or tabs, and would then find a formula in the middle of a bare label.
    labels = set(columns["prediction"]) if isinstance(columns["prediction"][0], str) else set()
    risky = any(mark in cell for cell in {*columns, *labels} for mark in ";\t\r")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC if risky else csv.QUOTE_MINIMAL)
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))
    return text.getvalue().encode(errors="backslashreplace")
