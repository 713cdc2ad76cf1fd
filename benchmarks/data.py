"""The benchmark's data: real sets from the reference folder, and seeded generated ones."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.datasets import load_svmlight_file

from benchmarks.generated import generated

FOLDER = Path(os.environ.get("CONVEXLIN_DATA", Path(__file__).parents[2] / "shared" / "data"))

#: name -> file, target column, options for read_csv
_TABLES: dict[str, tuple[str, Any, dict[str, Any]]] = {
    "magic04": ("magic04.csv.gz", 10, {"header": None}),
    "HTRU2": ("HTRU_2.csv.gz", "class", {}),
    "bank": ("bank-full.csv.gz", "term deposit", {}),
    "adult": ("adult-train.csv.gz", 14, {"header": None}),
    "eeg": ("eeg-eye-state.arff.gz", 14, {"header": None, "comment": "@"}),
    "spambase": ("spambase.csv", "spam", {"usecols": lambda name: name != "test"}),
    "diamonds": ("diamonds.csv.gz", "price", {}),
    "ames": ("ames.csv.gz", "Sale_Price", {}),
    "wine": ("winequality-white.csv", "quality", {"sep": ";"}),
}


@functools.lru_cache(maxsize=2)
def load(name: str, target: str) -> tuple[Any, Any]:
    """``name`` may end in `` std`` (standardised) or `` dense``, or be a shape and a style.

    ``target`` is ``binary``, ``classes``, ``real``, ``scaled`` (standardised) or ``counts``. Where the data have no
    counts, they are drawn with the scaled target as the logarithm of their mean.
    """
    source, _, form = name.partition(" ")
    if source[0].isdigit():
        X, y = generated(source, form)
        y = {
            "binary": y > 0,
            "classes": np.digitize(y, [-0.8, 0, 0.5, 1.2]),
        }.get(target, y)
    elif source == "randhie":  # visits to a doctor in the RAND Health Insurance Experiment
        from statsmodels.datasets import randhie

        table = randhie.load_pandas()
        X, y = table.exog.to_numpy(float), table.endog.to_numpy(float)
    elif source in _TABLES:
        file, column, options = _TABLES[source]
        frame = pd.read_csv(FOLDER / "csv" / file, **options)
        y, X = frame.pop(column).to_numpy(), pd.get_dummies(frame, drop_first=True).to_numpy(float)
    else:
        files = sorted((FOLDER / "libsvm").glob(f"{source}*"), key=lambda file: (".t" in file.suffixes, len(file.name)))
        X, y = load_svmlight_file(files[0])
        X = scipy.sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
        X = X.toarray() if form or X.nnz > np.prod(X.shape) / 2 else X
    if form == "std":
        X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    if target == "scaled" or (target == "counts" and source != "randhie"):
        y = (y - y.mean()) / y.std()
        y = np.random.default_rng(0).poisson(np.exp(y.clip(max=4))) if target == "counts" else y
    elif target in ("binary", "classes"):
        y = np.unique(y, return_inverse=True)[1]
        y = 2.0 * (y % 2) - 1 if target == "binary" else y
    return (X if scipy.sparse.issparse(X) else np.ascontiguousarray(X)), y.astype(float)
