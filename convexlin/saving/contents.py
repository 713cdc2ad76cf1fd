"""A solution as plain values and arrays, and the way back, which trusts none of them."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from convexlin import kernels
from convexlin.linalg import Array
from convexlin.prediction import Scorer
from convexlin.problems.base import read_only
from convexlin.saving.encoding import EncodedScorer
from convexlin.saving.fields import Arrays, floats, require, texts
from convexlin.saving.stored_encoding import describe_encoding, rebuild_encoding
from convexlin.solution import LeastSquaresSolution, LogisticSolution, SoftmaxSolution, Solution, SVMSolution
from convexlin.validation import refuse
from convexlin.verifier import Certificate

# These names are written to files, so they must outlive any renaming of the classes.
_KINDS: dict[str, type[Solution]] = {
    "least-squares": LeastSquaresSolution,
    "logistic": LogisticSolution,
    "softmax": SoftmaxSolution,
    "svm": SVMSolution,
    "perceptron": Solution,
}
_KERNELS: dict[str, type[kernels.Kernel]] = {
    "polynomial": kernels.Polynomial,
    "rbf": kernels.RBF,
    "laplacian": kernels.Laplacian,
    "sigmoid": kernels.Sigmoid,
    "precomputed": kernels.Precomputed,
}
_LABELS: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": lambda text: text == "True",
    "Decimal": decimal.Decimal,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
}
_ARRAY_LABELS = "biufUSMm"  # the kinds of dtype that NPY holds without pickle


def describe(solution: Solution) -> tuple[dict[str, Any], Arrays]:
    """What is saved of a solution: values for JSON, and arrays by name."""
    scorer = solution.scorer
    arrays = {"coefficients": scorer.coefficients, "b": np.asarray(scorer.b, dtype=np.float64), "alpha": solution.alpha}
    arrays |= {f"price_{number}": np.asarray(price) for number, price in enumerate(solution.prices)}
    description: dict[str, Any] = {
        "kind": next(name for name, kind in _KINDS.items() if isinstance(solution, kind)),
        "solver": solution.solver,
        "certificate": solution.certificate.to_dict(),
        "feature_names": scorer.feature_names,
        "kernel": None if scorer.kernel is None else _describe_kernel(scorer.kernel),
        "prices": len(solution.prices),
        "labels": None,
        "encoding": None,
    }
    if solution.classes is not None and solution.classes.dtype.kind in _ARRAY_LABELS:
        arrays["classes"] = solution.classes
    elif solution.classes is not None:
        description["labels"] = [_describe_label(label) for label in solution.classes]
    if isinstance(solution, SVMSolution):
        arrays |= {"b_interval": np.array(solution.b_interval, dtype=np.float64), "margin": np.array(solution.margin)}
    if scorer.vectors is not None and scorer.offset is not None:
        matrix = scorer.vectors.matrix
        arrays["offset"] = scorer.offset
        if scorer.vectors.sparse:
            arrays |= {f"vectors_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}
        else:
            arrays["vectors"] = matrix
    if isinstance(scorer, EncodedScorer):
        description["encoding"], scaling = describe_encoding(scorer.encoding)
        arrays |= scaling
    return description, arrays


def _describe_kernel(kernel: kernels.Kernel) -> dict[str, Any]:
    for name, kind in _KERNELS.items():
        if type(kernel) is kind:
            return {"name": name, **dataclasses.asdict(kernel)}
    raise refuse(
        "kernel",
        "is Python code, which a saved model cannot hold. Use one from convexlin.kernels, or fit on the Gram matrix "
        "with Precomputed()",
    )


def _describe_label(label: Any) -> tuple[str, str]:
    label = label.item() if isinstance(label, np.generic) else label
    kind = type(label).__name__
    if kind not in _LABELS:
        raise refuse("y", f"has labels of type {kind}, which a saved model cannot hold; use numbers or strings")
    return kind, str(label)


def rebuild(description: dict[str, Any], arrays: Arrays) -> Solution:
    """The solution that ``describe`` took apart. Parts that do not fit together raise."""
    kind = _KINDS[description["kind"]]
    classes = None if kind is LeastSquaresSolution else _classes(description["labels"], arrays)
    shape = (len(classes),) if classes is not None and kind is SoftmaxSolution else ()
    require(classes is None or bool(shape) or len(classes) == 2, "classes")
    scorer = _scorer(description, arrays, shape)
    require(scorer.kernel is None or kind in (SVMSolution, Solution), "kernel")
    prices = [floats(arrays, f"price_{number}", finite=False) for number in range(description["prices"])]
    extras: dict[str, Any] = {}
    if kind is SVMSolution:
        extras["b_interval"] = tuple(floats(arrays, "b_interval", (2,), finite=False).tolist())
        extras["margin"] = float(floats(arrays, "margin", (), finite=False))
    certificate = Certificate.from_dict(description["certificate"])
    require(isinstance(certificate.model, str) and bool(certificate.checks) and bool(str(certificate)), "certificate")
    return kind(
        scorer=scorer,
        classes=classes,
        alpha=read_only(floats(arrays, "alpha", (len(arrays["alpha"]), *shape), finite=False)),
        certificate=certificate,
        solver=str(description["solver"]),
        prices=tuple(price if price.ndim else float(price) for price in prices),
        **extras,
    )


def _classes(labels: Any, arrays: Arrays) -> Array:
    classes = arrays["classes"] if labels is None else np.array([_LABELS[kind](text) for kind, text in labels], object)
    require(classes.ndim == 1 and len(classes) > 1 and classes.dtype.kind in _ARRAY_LABELS + "O", "classes")
    return read_only(classes)


def _scorer(description: dict[str, Any], arrays: Arrays, shape: tuple[int, ...]) -> Scorer:
    coefficients = floats(arrays, "coefficients", (len(arrays["coefficients"]), *shape))
    b = floats(arrays, "b", shape)
    kernel = vectors = offset = None
    if description["kernel"] is not None:
        options = dict(description["kernel"])
        kernel = _KERNELS[options.pop("name")](**options)
    if kernel is not None and not isinstance(kernel, kernels.Precomputed):
        from convexlin.linalg.rows import Rows

        offset = floats(arrays, "offset", (len(arrays["offset"]),))
        vectors = Rows(_vectors(arrays, (len(coefficients), len(offset))))
    names = None if description["feature_names"] is None else texts(description["feature_names"], "feature names")
    scorer = Scorer(coefficients, b if shape else float(b), names, kernel, vectors, offset)
    require(names is None or len(names) == scorer.n_features, "feature names")
    if description["encoding"] is None:
        return scorer
    return EncodedScorer.around(scorer, rebuild_encoding(description["encoding"], arrays, scorer.n_features))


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
