"""The function that a model predicts with, as plain values and arrays, and the way back."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
import scipy.sparse

from convexlin import kernels
from convexlin.linalg import Array
from convexlin.prediction import Scorer
from convexlin.records.encoding import EncodedScorer
from convexlin.records.fields import Arrays, Fields, floats, require, texts
from convexlin.records.stored_encoding import describe_encoding, rebuild_encoding
from convexlin.validation import refuse

_KERNELS: dict[str, type[kernels.Kernel]] = {
    "polynomial": kernels.Polynomial,
    "rbf": kernels.RBF,
    "laplacian": kernels.Laplacian,
    "sigmoid": kernels.Sigmoid,
    "precomputed": kernels.Precomputed,
}
_MOST_ROWS = 10**7  # no Gram matrix is so large, and a damaged count must not fill the memory


def describe_scorer(scorer: Scorer) -> tuple[Fields, Arrays]:
    fields: Fields = {
        "feature_names": scorer.feature_names,
        "numbered": scorer.numbered,
        "kernel": None if scorer.kernel is None else _describe_kernel(scorer.kernel),
        "encoding": None,
    }
    arrays = {"coefficients": scorer.coefficients, "b": np.asarray(scorer.b, dtype=np.float64)}
    if isinstance(scorer.kernel, kernels.Precomputed):
        support = np.flatnonzero(scorer.coefficients.reshape(scorer.n_features, -1).any(axis=1))
        fields["training_rows"] = scorer.n_features
        arrays |= {"coefficients": scorer.coefficients[support], "support": support.astype(np.int64)}
    if scorer.vectors is not None and scorer.centre is not None:
        matrix = scorer.vectors.matrix
        arrays["offset"] = scorer.centre
        if scorer.vectors.sparse:
            arrays |= {f"vectors_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}
        else:
            arrays["vectors"] = matrix
    if isinstance(scorer, EncodedScorer):
        fields["encoding"], scaling = describe_encoding(scorer.encoding)
        arrays |= scaling
    return fields, arrays


def _describe_kernel(kernel: kernels.Kernel) -> dict[str, Any]:
    for name, kind in _KERNELS.items():
        if type(kernel) is kind:
            return {"name": name, **dataclasses.asdict(kernel)}
    raise refuse(
        "kernel",
        "is Python code, which a saved model cannot hold. Use one from convexlin.kernels, or fit on the Gram matrix "
        "with Precomputed()",
    )


def rebuild_scorer(fields: Fields, arrays: Arrays, shape: tuple[int, ...]) -> Scorer:
    """``shape`` is that of one row's scores."""
    coefficients = floats(arrays, "coefficients", (len(arrays["coefficients"]), *shape))
    b = floats(arrays, "b", shape)
    kernel = vectors = centre = None
    if fields["kernel"] is not None:
        options = dict(fields["kernel"])
        kernel = _KERNELS[options.pop("name")](**options)
    if isinstance(kernel, kernels.Precomputed):
        if "training_rows" in fields:  # format 1 has a coefficient for every row
            coefficients = _scattered(coefficients, arrays["support"], fields["training_rows"])
    elif kernel is not None:
        from convexlin.data.rows import Rows

        centre = floats(arrays, "offset", (len(arrays["offset"]),))
        vectors = Rows(_vectors(arrays, (len(coefficients), len(centre))))
    names = None if fields["feature_names"] is None else texts(fields["feature_names"], "feature names")
    numbered = bool(fields.get("numbered"))
    scorer = Scorer(coefficients, b if shape else float(b), names, kernel, vectors, centre, numbered)
    require(names is None or len(names) == scorer.n_features, "feature names")
    if fields["encoding"] is None:
        return scorer
    return EncodedScorer.around(scorer, rebuild_encoding(fields["encoding"], arrays, scorer.n_features))


def _scattered(coefficients: Array, support: Array, count: int) -> Array:
    require(support.dtype.kind == "i" and support.shape == coefficients.shape[:1], "support")
    require(bool((np.diff(support, prepend=-1, append=count) > 0).all()) and count <= _MOST_ROWS, "support")
    full = np.zeros((count, *coefficients.shape[1:]))
    full[support] = coefficients
    return full


def _vectors(arrays: Arrays, shape: tuple[int, int]) -> Any:
    if "vectors" in arrays:
        return np.ascontiguousarray(floats(arrays, "vectors", shape))
    parts = floats(arrays, "vectors_data"), arrays["vectors_indices"], arrays["vectors_indptr"]
    require(all(part.dtype.kind == "i" for part in parts[1:]), "vectors")
    matrix = scipy.sparse.csr_array(parts, shape=shape)
    matrix.check_format(full_check=True)  # compiled loops follow these indices without checking them
    require(bool((np.diff(matrix.indptr) >= 0).all()), "vectors")
    matrix.sum_duplicates()
    return matrix
