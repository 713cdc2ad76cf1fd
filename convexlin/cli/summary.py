"""A fit as plain values, which are the JSON, and as the text that is printed from them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.cli.models import described
from convexlin.cli.options import InferenceOptions
from convexlin.cli.running import in_flags
from convexlin.cli.scoring import class_numbers
from convexlin.cli.terminal import Fields, counted
from convexlin.datafiles import Dataset
from convexlin.datafiles.table import listed
from convexlin.linalg import Array
from convexlin.solution import Solution, SVMSolution
from convexlin.validation import printable, refuse

if TYPE_CHECKING:
    from convexlin.summary import Summary

_MOST_TESTED = 2_000  # coefficients; the work grows with their cube


def units_of(data: Dataset) -> str:
    """The units of ``w`` and ``b``."""
    return "original" if data.encoding.scale is None else "standardized"


def data_fields(data: Dataset) -> Fields:
    """What was read."""
    categories = data.encoding.categories.items()
    return {
        "target": data.encoding.target,
        "features": data.encoding.names,
        "categorical": {
            name: {"levels": one.levels, "baseline": one.levels[0] if one.baseline else None}
            for name, one in categories
        },
        "rows": len(data.kept),
        "rows_dropped": data.dropped,
        "units": units_of(data),
        "notes": notes_on(data),
    }


def notes_on(data: Dataset) -> list[str]:
    """What was done to a file."""
    dropped = f"Dropped {data.dropped:,} of {data.dropped + len(data.kept):,} rows for missing cells."
    return [dropped] * bool(data.dropped) + list(data.notes)


def data_lines(data: Dataset, classes: Array | None) -> list[str]:
    """What was read, in words."""
    width = len(data.encoding.names)
    target = "" if data.encoding.target is None else f"; the target is {data.encoding.target}"
    lines = [f"{counted(len(data.kept), 'row')}, {counted(width, 'feature')}{target}."]
    if classes is not None and data.y is not None and len(classes) == 2:
        lines.append(f"The positive class is {classes[1]}, and the negative {classes[0]}.")
    if classes is not None and data.y is not None and len(classes) > 2:
        sizes = zip(*np.unique(data.y, return_counts=True), strict=True)
        lines.append(f"Rows per class: {listed([f'{label} ({count:,})' for label, count in sizes])}.")
    return [printable(line) for line in lines + notes_on(data)]


def table_of(fit: Solution, data: Dataset, asked: InferenceOptions) -> Summary:
    """What ``fit.summary()`` gives, with the options' names in its advice."""
    from convexlin.summary import summarise

    baseline = asked.baseline
    if baseline is not None and fit.problem.score_shape:
        assert fit.classes is not None
        (number,) = class_numbers(np.array([baseline]), fit.classes)
        if number < 0:
            raise refuse("--baseline", f"must be one of the classes: {listed(list(map(str, fit.classes)))}")
        baseline = fit.classes[number]
    kinds: Any = asked.weight_kind, asked.errors
    table = summarise(fit._inference, kinds[0], kinds[1], asked.level, baseline, _MOST_TESTED)
    return replace(table, notes=tuple(map(in_flags, table.notes)), reason=table.reason and in_flags(table.reason))


def fit_fields(fit: Solution, data: Dataset, table: Summary) -> Fields:
    """The answer. ``w``, ``b``, ``alpha`` and the certificate all belong to the problem as it was solved."""
    fields: Fields = {"options": described(fit.problem), "solver": fit.solver, **data_fields(data)}
    fields |= {"classes": fit.classes, "w": fit.w, "b": fit.b, "objective": fit.objective}
    if data.encoding.scale is not None:
        fields |= {"centre": data.encoding.centre, "scale": data.encoding.scale}
        if fit.w is not None:
            fields["original_units"] = dict(zip("wb", data.encoding.in_original_units(fit.w, fit.b), strict=True))
    if isinstance(fit, SVMSolution):
        fields |= {"margin": fit.margin, "b_interval": fit.b_interval, "support": fit.support}
        fields |= {} if fit.rho is None else {"rho": fit.rho}
    fields |= table.figures
    fields["summary"] = {**table.columns, "aliased": table.aliased, "notes": table.notes, "reason": table.reason}
    if table.reason is None and not fit.problem.score_shape:
        errors = table["std_error"]
        fields["standard_errors"] = {"w": errors[fit.problem.intercept :], "b": errors[0] * fit.problem.intercept}
    return fields | {"certificate": fit.certificate.to_dict(), "alpha": fit.alpha}


def fit_lines(fields: Fields, table: Summary) -> list[str]:
    """The coefficients under their names, and the figures that go with them."""
    figures = {"rho": fields["rho"]} if "rho" in fields else {}
    if "support" in fields:
        figures["support_vectors"] = len(fields["support"])
        figures |= {} if fields["classes"] is None else {"margin": fields["margin"]}
    if "gamma" in fields["options"]:
        figures["gamma"] = fields["options"]["gamma"]
    columns, notes = table.columns, table.notes
    if "nu" in fields["options"] and fields["margin"] == 0:
        notes += ("Here w is 0, and the model predicts nothing: the rows overlap more than --nu allows. Raise it.",)
    if "original_units" in fields and "class" in columns:
        notes += ("These apply to the standardised columns; --json also has w in the original units.",)
    elif "original_units" in fields:
        original = np.append(fields["original_units"]["b"], fields["original_units"]["w"])
        columns = {"standardised" if name == "estimate" else name: values for name, values in columns.items()}
        columns["original units"] = original[not fields["options"]["intercept"] :]
    lines = replace(table, columns=columns, figures=table.figures | figures, notes=notes).lines()
    return [line.replace("columns has them all", "--json has them all") for line in lines]
