"""A fit as plain values, which are the JSON, and as the text that is printed from them."""

from __future__ import annotations

import math

import numpy as np

from convexlin.cli.models import described
from convexlin.cli.statistics import WeightKind, statistics
from convexlin.cli.terminal import Fields, aligned, counted
from convexlin.datafiles import Dataset
from convexlin.datafiles.table import listed
from convexlin.linalg import Array
from convexlin.solution import LikelihoodSolution, Solution, SVMSolution
from convexlin.validation import printable

MOST_SHOWN = 400  # coefficients; of more, the largest are shown
_LARGEST_SHOWN = 30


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
    if classes is not None and len(classes) == 2:
        lines.append(f"The positive class is {classes[1]}, and the negative {classes[0]}.")
    if classes is not None and data.y is not None and len(classes) > 2:
        sizes = zip(*np.unique(data.y, return_counts=True), strict=True)
        lines.append(f"Rows per class: {listed([f'{label} ({count:,})' for label, count in sizes])}.")
    return [printable(line) for line in lines + notes_on(data)]


def fit_fields(fit: Solution, data: Dataset, weight_kind: WeightKind | None) -> Fields:
    """The answer. ``w``, ``b``, ``alpha`` and the certificate all belong to the problem as it was solved."""
    fields: Fields = {"options": described(fit.problem), "solver": fit.solver, **data_fields(data)}
    fields |= {"classes": fit.classes, "w": fit.w, "b": fit.b, "objective": fit.objective}
    if data.encoding.scale is not None:
        fields |= {"centre": data.encoding.centre, "scale": data.encoding.scale}
        if fit.w is not None:
            fields["original_units"] = dict(zip("wb", data.encoding.in_original_units(fit.w, fit.b), strict=True))
    if isinstance(fit, SVMSolution):
        fields |= {"margin": fit.margin, "b_interval": fit.b_interval, "support": fit.support}
    if isinstance(fit, LikelihoodSolution):
        fields |= statistics(fit, weight_kind)
    return fields | {"certificate": fit.certificate.to_dict(), "alpha": fit.alpha}


def fit_lines(fields: Fields) -> list[str]:
    """The coefficients under their names, and the figures that go with them."""
    if fields["w"] is None:
        intercepts = ", ".join(f"{b:.7g}" for b in np.ravel(fields["b"]))
        lines = [f"  b = {intercepts}; under a kernel there is no w."]
    else:
        lines = _coefficients(fields)
    figures = {
        "deviance": "deviance",
        "null_deviance": "null deviance",
        "aic": "AIC",
        "residual_sd": "residual standard error",
        "r_squared": "R-squared" if fields.get("r_squared_centred") else "uncentred R-squared",
        "margin": "margin width",
    }
    said = [counted(len(fields["support"]), "support vector")] if "support" in fields else []
    said += [
        f"{words} {fields[name]:.6g}" for name, words in figures.items() if not math.isnan(fields.get(name, math.nan))
    ]
    if "gamma" in fields["options"]:
        said.append(f"gamma {fields['options']['gamma']:.6g}")
    lines += ["", f"Fit: {', '.join(said)}."] if said else [""]
    if math.isnan(fields.get("r_squared", 0)):
        lines.append("R-squared is undefined, since the target is constant.")
    if fields.get("rank", math.inf) < len(fields["features"]):
        lines.append(f"The features have rank {fields['rank']}, so w is not unique: this is the w of least norm.")
    if "weight_kind" in fields and fields["weight_kind"] is None:
        lines.append("For standard errors, say what the weights are: --weight-kind frequency, precision or sampling.")
    elif "weight_kind" in fields and "standard_errors" in fields:
        lines.append(f"The standard errors are those of {fields['weight_kind']} weights (see --weight-kind).")
    return lines


def _coefficients(fields: Fields) -> list[str]:
    def stacked(part: Fields) -> Array:
        return np.concatenate([np.asarray(part["b"])[None], part["w"]]).reshape(len(names), -1)

    names = ["(intercept)", *fields["features"]]
    estimates, scaled = stacked(fields), "original_units" in fields
    several = np.ndim(fields["w"]) == 2
    headings = [str(label) for label in fields["classes"]] if several else ["standardised" if scaled else "estimate"]
    columns = [(heading, values, ".7g") for heading, values in zip(headings, estimates.T, strict=True)]
    if "standard_errors" in fields:
        columns += _tests(estimates[:, 0], stacked(fields["standard_errors"])[:, 0], fields.get("degrees_of_freedom"))
    if scaled and not several:
        columns.append(("original units", stacked(fields["original_units"])[:, 0], ".7g"))

    shown, remarks = list(range(1, len(names))), []
    if len(shown) > MOST_SHOWN:
        shown = sorted(1 + np.argsort(-np.abs(estimates[1:]).max(axis=1), kind="stable")[:_LARGEST_SHOWN])
        remarks.append(f"  These are the largest {len(shown)} of {len(names) - 1:,} coefficients; --json has them all.")
    if scaled and several:
        remarks.append("  These apply to the standardised columns; --json also has them in the original units.")
    shown = [0] * fields["options"]["intercept"] + shown
    rows = [[names[j], *(_figure(values[j], style) for _, values, style in columns)] for j in shown]
    return aligned([["", *(heading for heading, _, _ in columns)], *rows]) + remarks


def _figure(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value + 0.0, style)


def _tests(estimates: Array, errors: Array, freedom: float | None) -> list[tuple[str, Array, str]]:
    from scipy.special import ndtr, stdtr

    with np.errstate(all="ignore"):
        ratios = estimates / errors
    p = 2 * (ndtr(-np.abs(ratios)) if freedom is None else stdtr(freedom, -np.abs(ratios)))
    return [("std. error", errors, ".7g"), ("z" if freedom is None else "t", ratios, "#.4g"), ("p", p, ".3g")]
