"""Standardising. A weight counts as that many copies of its row, and the variance divides by their number."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.datafiles.dataset import Dataset
from convexlin.linalg import Array

ROUNDING = 1e-14  # relative; a spreadsheet writes 15 digits


def standardized(data: Dataset, intercept: bool) -> Dataset:
    """Numeric columns get variance 1 and mean 0, unless centring would fill a sparse matrix or move the origin."""
    encoding, categories = data.encoding, data.encoding.categories
    weights = np.ones(len(data.kept)) if data.weights is None else data.weights
    mean, variance = _moments(data.X, weights / weights.sum())
    widths = [len(categories[name].indicated) if name in categories else 1 for name in encoding.columns]
    numeric = np.repeat([name not in categories for name in encoding.columns], widths)
    varies = np.sqrt(variance) > ROUNDING * np.abs(mean)
    encoding = dataclasses.replace(encoding, scale=np.sqrt(np.where(numeric & varies, variance, 1.0)))
    if intercept and encoding.first_index is None:
        encoding = dataclasses.replace(encoding, centre=np.where(numeric, mean, 0.0))
        note = "Numeric columns are standardised to mean 0 and standard deviation 1."
    else:
        reason = "they stay sparse" if intercept else "the origin stays where it is"
        note = f"Numeric columns are scaled to standard deviation 1, but not centred, so that {reason}."
    if categories:
        note += " Indicators stay 0 or 1."
    X = encoding.scaled(data.X)
    if encoding.centre is not None and not scipy.sparse.issparse(X):
        X[np.ix_(weights > 0, numeric & ~varies)] = 0  # centring leaves only the rounding, which a fit would follow
    return dataclasses.replace(data, X=X, encoding=encoding, notes=(*data.notes, note))


def overall_variance(data: Dataset) -> float:
    """The variance of all entries of ``X`` together; 0 if they differ only by rounding."""
    weights = np.ones(len(data.kept)) if data.weights is None else data.weights
    mean, variance = _moments(data.X, weights / weights.sum())
    overall = float(variance.mean() + mean.var())
    return overall if overall**0.5 > ROUNDING * abs(mean.mean()) else 0.0


def _moments(X: Any, share: Array) -> tuple[Array, Array]:
    """Means and variances. They are measured from one of the rows, so a constant column has variance exactly 0."""
    origin = X[[share.argmax()]]
    if not scipy.sparse.issparse(X):
        mean = origin[0] + share @ (X - origin)
        return mean, share @ (X - mean) ** 2
    origin, entries = origin.toarray()[0], X.tocoo()
    stored = share[entries.row]

    def by_column(values: Array) -> Array:
        return np.bincount(entries.col, values, X.shape[1])

    unstored = np.where(by_column(stored > 0) < np.count_nonzero(share), 1 - by_column(stored), 0.0)
    mean = origin + by_column(stored * (entries.data - origin[entries.col])) - unstored * origin
    return mean, by_column(stored * (entries.data - mean[entries.col]) ** 2) + unstored * mean**2
