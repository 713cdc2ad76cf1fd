"""``convexlin audit``."""

import dataclasses
import zipfile
from pathlib import Path
from typing import Annotated

import typer

import convexlin as cl
from convexlin import datafiles
from convexlin.cli.options import AsJson, ColumnOptions, DataFile, FileOptions
from convexlin.cli.running import FAILED, interruptibly, progress_shown
from convexlin.cli.summary import data_lines, notes_on
from convexlin.cli.terminal import show, show_json
from convexlin.datafiles.table import file_error
from convexlin.validation import refuse


def audit(
    trained: Annotated[Path, typer.Argument(metavar="MODEL", help="From LIBSVM's svm-train or LIBLINEAR's train.")],
    file: DataFile,
    columns: ColumnOptions,
    reading: FileOptions,
    C: Annotated[float | None, typer.Option("--C", "-C", help="The -c of the training run, which MODEL lacks.")] = None,
    nu: Annotated[float | None, typer.Option(help="The -n of the training run.")] = None,
    epsilon: Annotated[float | None, typer.Option(help="The -p of the training run.")] = None,
    class_weight: Annotated[
        list[str] | None, typer.Option(help="A -wi of the training run. May be repeated.", metavar="LABEL=WEIGHT")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure how far a LIBSVM or LIBLINEAR model is from the optimum on its training file."""
    from convexlin.adapters import load_model_file

    if trained.is_file() and zipfile.is_zipfile(trained):
        raise file_error(trained, "audit takes other tools' models. Check one of convexlin's with convexlin verify")
    for name in ("offset", "exposure", "unpenalised"):
        if getattr(columns, name) is not None:
            raise refuse(f"--{name}", "does not apply to a LIBSVM or LIBLINEAR model")
    by_label = _by_label(class_weight) if class_weight else None
    fitted = load_model_file(trained, C=C, nu=nu, epsilon=epsilon, class_weight=by_label)
    if isinstance(getattr(fitted, "kernel", None), cl.kernels.Precomputed):
        reading = dataclasses.replace(reading, first_index=0)  # the audit reads the serial numbers itself
    data = datafiles.training_set(reading.read(file), columns.roles, labels=len(fitted.classes) > 0)
    with progress_shown(None):
        result = interruptibly(lambda: cl.audit(fitted, data.X, data.y, sample_weight=data.weights))
    names = data.encoding.names if data.encoding.by_name else [f"feature {name}" for name in data.encoding.names]
    if result.problem.n_features == len(names):
        result = dataclasses.replace(result, problem=result.problem.named(names))
    if as_json:
        show_json({**result.to_dict(), "data_notes": notes_on(data)})
    else:
        show(*data_lines(data, None), "", result)
    if not result.ok:
        raise typer.Exit(FAILED)


def _by_label(entries: list[str]) -> dict[float, float]:
    try:
        pairs = (pair.split("=") for entry in entries for pair in entry.split(","))
        return {float(label): float(weight) for label, weight in pairs}
    except ValueError as error:
        raise refuse("--class-weight", f"takes LABEL=WEIGHT, such as 1=2.5, not {' '.join(entries)!r}") from error
