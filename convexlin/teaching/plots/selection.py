"""The held-out loss along a penalty's strength."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexlin.selection import CrossValidation
from convexlin.teaching.plots import style
from convexlin.teaching.plots.paths import parameter_axis
from convexlin.validation import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def cross_validation(search: CrossValidation, *, ax: Axes | None = None) -> Axes:
    """The result of ``convexlin.cross_validate``: the held-out mean and its standard error, with both choices."""
    if not isinstance(search, CrossValidation):
        raise refuse("search", f"must be a result of convexlin.cross_validate, not {type(search).__name__}")
    values = search.values.reshape(len(search.values), -1).max(axis=1)
    finite = np.isfinite(search.mean)
    ax = style.axes(ax)
    bars = search.standard_error[finite]
    ax.errorbar(values[finite], search.mean[finite], bars, ecolor=style.GREY, elinewidth=0.9, **style.mark(0, 5))
    ax.axvline(values[search.best_index], label=f"best: {style.number(values[search.best_index])}", **style.BOUNDARY)
    simpler = values[search.one_se_index]
    ax.axvline(simpler, label=f"within one standard error: {style.number(simpler)}", **style.MARGIN)
    parameter_axis(ax, search.name, values)
    ax.set_ylabel(f"held-out {search.measure} ± standard error")
    style.heading(ax, f"cross-validation of {search.name} in {len(search.losses)} folds")
    style.legend_above(ax)
    return ax
