"""Seeded data of a given shape, in the styles that real data come in."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse


def _factors(rng: np.random.Generator, n: int, d: int) -> Any:
    X = rng.standard_normal((n, d))
    X += rng.standard_normal((n, 5)) @ rng.standard_normal((5, d)) / 3
    return X


def _series(rng: np.random.Generator, n: int, d: int) -> Any:
    """Neighbouring columns are correlated by 0.9, as in a spectrum."""
    X = rng.standard_normal((n, d))
    for j in range(1, d):
        X[:, j] = 0.9 * X[:, j - 1] + 0.19**0.5 * X[:, j]
    return X


def _amounts(rng: np.random.Generator, n: int, d: int) -> Any:
    """Positive and skewed, in units from 0.1 to 10."""
    return np.exp(0.6 * _factors(rng, n, d)) * 10 ** rng.uniform(-1, 1, d)


def _zipf(rng: np.random.Generator, count: int, shape: tuple[int, int]) -> Any:
    shares = 1 / np.arange(1, count + 1)
    return rng.choice(count, shape, p=shares / shares.sum())


def _counted(columns: Any, d: int) -> Any:
    rows = np.repeat(np.arange(len(columns), dtype=np.int32), columns.shape[1])
    return scipy.sparse.csr_matrix((np.ones(columns.size), (rows, columns.ravel().astype(np.int32))), (len(columns), d))


def _categories(rng: np.random.Generator, n: int, d: int) -> Any:
    """Ten one-hot factors, whose levels follow Zipf's law."""
    return _counted(_zipf(rng, d // 10, (n, 10)) * 10 + np.arange(10), d)


def _text(rng: np.random.Generator, n: int, d: int) -> Any:
    """Documents of 80 words, as tf-idf rows of length 1."""
    X = _counted(_zipf(rng, d, (n, 80)), d)
    X.data *= np.log(1 + n / np.bincount(X.indices)[X.indices])
    X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
    return X


STYLES = {"": _factors, "series": _series, "amounts": _amounts, "categories": _categories, "text": _text}


def generated(shape: str, style: str) -> tuple[Any, Any]:
    """``X``, and a noisy real response that depends on its first 50 columns."""
    (n, d), rng = map(int, shape.split("x")), np.random.default_rng(0)
    X = STYLES[style](rng, n, d)
    scores = X[:, :50] @ rng.standard_normal(min(d, 50))
    scores -= scores.mean() if style else 0
    return X, scores / scores.std() + 0.2 + 0.5 * rng.standard_normal(n)
