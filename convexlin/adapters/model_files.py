"""Reading the model files that LIBSVM's ``svm-train`` and LIBLINEAR's ``train`` write."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.adapters.expansion import Expansion
from convexlin.adapters.liblinear import LiblinearModel, Loss
from convexlin.adapters.libsvm import LibsvmModel
from convexlin.adapters.model_text import LARGEST_COUNT, ModelText, quoted
from convexlin.adapters.parameters import named_kernel
from convexlin.adapters.tasks import class_factors
from convexlin.errors import InvalidProblemError
from convexlin.kernels import Kernel, Precomputed
from convexlin.linalg import Array
from convexlin.validation import as_number, refuse

LARGEST_DEGREE = 100

#: Each solver's loss, and whether it takes the option -R.
_SOLVERS: dict[str, tuple[Loss, bool]] = {
    "L2R_LR": ("logistic", True),
    "L2R_L2LOSS_SVC_DUAL": ("squared_hinge", False),
    "L2R_L2LOSS_SVC": ("squared_hinge", True),
    "L2R_L1LOSS_SVC_DUAL": ("hinge", False),
    "L1R_LR": ("l1_logistic", True),
    "L2R_LR_DUAL": ("logistic", False),
}
_KERNELS = {"linear": "linear", "polynomial": "poly", "rbf": "rbf", "sigmoid": "sigmoid", "precomputed": "precomputed"}


def load_model_file(
    path: str | os.PathLike[str], *, C: float, class_weight: Mapping[Any, float] | None = None
) -> LibsvmModel | LiblinearModel:
    """Read a LIBSVM or LIBLINEAR model file, for ``convexlin.audit``.

    The files hold neither ``C`` (the option ``-c``) nor the class weights (``-wi``), so give those of the
    training run. ``class_weight`` maps a label to its weight.
    """
    C, text = as_number(C, "C", above=0), ModelText(path)
    return (_libsvm if text.kind == "svm_type" else _liblinear)(text, C, class_weight)


def _classes(text: ModelText, class_weight: Any) -> tuple[Array, Array]:
    """The labels in the file's order, and their weights."""
    classes = text.integers("label", int(text.integers("nr_class", least=2)[0]), least=-LARGEST_COUNT)
    if len(np.unique(classes)) < len(classes):
        raise text.fault("lists a label twice")
    if class_weight is None:
        return classes, np.ones(len(classes))
    try:  # a label may be spelled as in the data file: "+1"
        by_number = {float(label): weight for label, weight in class_weight.items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise refuse("class_weight", f"must map the model's labels {classes.tolist()} to weights") from error
    return classes, class_factors(by_number, classes, classes)


def _liblinear(text: ModelText, C: float, class_weight: Any) -> LiblinearModel:
    solver = text.word("solver_type")
    if solver not in _SOLVERS:
        raise text.fault(f"is from the solver {quoted(solver)}; only -s 0, 1, 2, 3, 6 and 7 can be audited")
    loss, takes_R = _SOLVERS[solver]
    classes, weights = _classes(text, class_weight)
    bias = text.numbers("bias").item()
    width = 1 if len(classes) == 2 else len(classes)
    text.require_body(int(text.integers("nr_feature", least=1)[0]) + (bias >= 0), "rows of coefficients")
    w = []
    for line, row in text.body:
        if len(words := row.split()) != width:
            raise text.fault(f"has {len(words)} coefficients where {width} are expected", line)
        w += [text.number(word, line) for word in words]
    may_free_bias = takes_R and bias == 1  # -R is refused without -B 1
    return LiblinearModel(classes, loss, np.reshape(w, (-1, width)), bias, C, weights, may_free_bias)


def _libsvm(text: ModelText, C: float, class_weight: Any) -> LibsvmModel:
    if (kind := text.word("svm_type")) != "c_svc":
        raise text.fault(f"has svm_type {quoted(kind)}; only c_svc (-s 0) can be audited")
    kernel, (classes, weights) = _kernel(text), _classes(text, class_weight)
    count = len(classes)
    rho, counts = text.numbers("rho", count * (count - 1) // 2), text.integers("nr_sv", count)
    text.require_body(int(text.integers("total_sv", least=1)[0]), "support vectors")
    if counts.sum() != len(text.body):
        raise text.fault(f"has nr_sv adding up to {counts.sum():,}, not to total_sv")
    coefficients, vectors = _support_vectors(text, count - 1)
    if isinstance(kernel, Precomputed):
        _require_row_numbers(text, vectors)
    return LibsvmModel(classes, kernel, vectors, Expansion(counts, coefficients, -rho, pairwise=True), C, weights)


def _require_row_numbers(text: ModelText, vectors: Any) -> None:
    only_feature_0 = (np.diff(vectors.indptr) == 1).all() and not vectors.indices.any()
    if not only_feature_0 or (vectors.data % 1).any():
        raise text.fault("has a precomputed kernel, so each support vector must be a row number such as 0:17")
    if not 1 <= vectors.data.min() <= vectors.data.max() <= LARGEST_COUNT:
        raise text.fault(f"has a support vector whose row number is not from 1 to {LARGEST_COUNT}")


def _kernel(text: ModelText) -> Kernel:
    if (name := text.word("kernel_type")) not in _KERNELS:
        raise text.fault(f"has the unknown kernel {quoted(name)}")
    degree = text.integers("degree", least=1, most=LARGEST_DEGREE)[0] if name == "polynomial" else None
    gamma = text.numbers("gamma").item() if name in ("polynomial", "rbf", "sigmoid") else None
    coef0 = text.numbers("coef0").item() if name in ("polynomial", "sigmoid") else None
    try:
        return named_kernel(_KERNELS[name], degree, gamma, coef0)
    except InvalidProblemError as error:
        raise text.fault(f"has a kernel that cannot be audited: {str(error).rstrip('.')}") from error


def _support_vectors(text: ModelText, width: int) -> tuple[Array, Any]:
    """Each line holds ``width`` coefficients, and then ``feature:value`` in increasing order of feature."""
    coefficients, features, values, starts = [], [], [], [0]
    for line, row in text.body:
        if len(words := row.split()) < width:
            raise text.fault(f"has {len(words)} coefficients where {width} are expected", line)
        coefficients.append(text.parse(words[:width], line))
        previous = -1
        for word in words[width:]:
            number, colon, value = word.partition(":")
            feature = int(number) if colon and number.isdecimal() and len(number) <= 10 else -1
            if not previous < feature <= LARGEST_COUNT:
                raise text.fault(f"has {quoted(word)} where feature:value is expected, in increasing order", line)
            features.append(previous := feature)
            values.append(text.number(value, line))
        starts.append(len(values))
    vectors = scipy.sparse.csr_array((values, features, starts), (len(starts) - 1, max(features, default=0) + 1))
    vectors.eliminate_zeros()
    return np.ascontiguousarray(np.transpose(coefficients)), vectors
