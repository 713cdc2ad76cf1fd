"""A summary, and its forms: text, HTML and plain values."""

from __future__ import annotations

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.cells import cell_len

from convexlin.linalg import Array
from convexlin.validation import printable

_MOST_SHOWN, _LARGEST_SHOWN = 400, 30  # of more features than the first, the largest are shown
_STYLES = {"statistic": "#.4g", "p_value": ".3g", "lower": ".5g", "upper": ".5g"}
_FIGURES = {
    "support_vectors": "support vectors",
    "deviance": "deviance",
    "null_deviance": "null deviance",
    "aic": "AIC",
    "log_likelihood": "log-likelihood",
    "dispersion": "dispersion",
    "residual_sd": "residual standard error",
    "r_squared": "R-squared",
    "margin": "margin width",
    "rho": "rho",
    "gamma": "gamma",
}
INTERCEPT = "(intercept)"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary:
    """A fit's coefficients and their tests. It prints as a table, and shows as one in a notebook.

    ``columns`` is what a data frame takes: ``name``, under softmax ``class``, and ``estimate``; then ``std_error``,
    ``statistic``, ``p_value``, ``lower`` and ``upper``, unless ``reason`` says why there are none. ``figures``
    describe the fit as a whole. ``aliased`` names the coefficients that dependent columns leave undetermined.
    """

    title: str
    columns: dict[str, Array]
    figures: dict[str, Any]
    level: float
    reason: str | None = None
    aliased: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __getitem__(self, column: str) -> Array:
        return self.columns[column]

    def _headings(self) -> dict[str, str]:
        tail = 50 * (1 - self.level)
        return {
            "std_error": "std. error",
            "statistic": self.figures.get("statistic", ""),
            "p_value": "p",
            "lower": f"{tail:.10g}%",
            "upper": f"{100 - tail:.10g}%",
        }

    def _grid(self) -> tuple[list[list[str]], list[str]]:
        """The cells under their headings, and a remark if some rows are left out."""
        columns = dict(self.columns)
        names, classes = columns.pop("name"), columns.pop("class", None)
        if not len(names):
            return [], []
        labels = [""] if classes is None else list(dict.fromkeys(map(str, classes.tolist())))
        blocks = {key: values.reshape(len(labels), -1) for key, values in columns.items()}
        names, estimates = names[: len(names) // len(labels)], next(iter(blocks.values()))
        shown, remarks = _rows_to_show(names, estimates)

        def rows(cells: Sequence[tuple[Array, str]], indent: str = "") -> list[list[str]]:
            return [[indent + names[j], *(_figure(values[j], style) for values, style in cells)] for j in shown]

        if classes is not None and len(blocks) == 1:
            return [["", *labels], *rows([(values, ".7g") for values in estimates])], remarks
        grid = [["", *(self._headings().get(key, key) for key in blocks)]]
        for k, label in enumerate(labels):
            if classes is not None:
                grid.append([f"class {label}", *[""] * len(blocks)])
            cells = [(block[k], _STYLES.get(key, ".7g")) for key, block in blocks.items()]
            grid += rows(cells, indent="" if classes is None else "  ")
        return grid, remarks

    def _remarks(self) -> list[str]:
        said = _said(self.figures)
        return [printable(remark) for remark in (said and f"Fit: {said}.", *self.notes, self.reason) if remark]

    def lines(self) -> list[str]:
        """The text below the title."""
        grid, remarks = self._grid()
        return [*_aligned(grid), *(f"  {remark}" for remark in remarks), *[""] * bool(grid), *self._remarks()]

    def __repr__(self) -> str:
        return "\n".join([printable(self.title), "", *self.lines()])

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            name, *numbers = (html.escape(printable(cell)) for cell in cells)
            figures = "".join(f"<{tag}>{number}</{tag}>" for number in numbers)
            return f'<tr><th style="text-align:left;white-space:pre">{name}</th>{figures}</tr>'

        grid, remarks = self._grid()
        rows = "".join(row(cells, "td" if number else "th") for number, cells in enumerate(grid))
        paragraphs = "".join(f"<p>{html.escape(remark)}</p>" for remark in remarks + self._remarks())
        title = html.escape(printable(self.title))
        # Without these classes, a notebook would typeset a name that has dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore"><b>{title}</b><table>{rows}</table>{paragraphs}</div>'


def _rows_to_show(names: Array, estimates: Array) -> tuple[list[int], list[str]]:
    first = int(names[0] == INTERCEPT)
    if len(names) - first <= _MOST_SHOWN:
        return list(range(len(names))), []
    largest = first + np.argsort(-np.abs(estimates[:, first:]).max(axis=0), kind="stable")[:_LARGEST_SHOWN]
    remark = f"These are the largest {_LARGEST_SHOWN} of {len(names) - first:,} coefficients; columns has them all."
    return [*range(first), *sorted(largest)], [remark]


def _figure(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value + 0.0, style)


def _said(figures: Mapping[str, Any]) -> str:
    words = _FIGURES if figures.get("r_squared_centred") else _FIGURES | {"r_squared": "uncentred R-squared"}
    return ", ".join(f"{words[name]} {figures[name]:.6g}" for name in words if np.isfinite(figures.get(name, np.nan)))


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table's lines, with names on the left and numbers flush right. No digit is cut to fit the window."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(["", row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip())
    return lines
