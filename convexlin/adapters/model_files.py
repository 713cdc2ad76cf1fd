"""Reading the model files that LIBSVM's ``svm-train`` and LIBLINEAR's ``train`` write."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.adapters.expansion import Expansion
from convexlin.adapters.liblinear import LiblinearModel, Loss
from convexlin.adapters.libsvm_model import LibsvmModel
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
    "L1R_L2LOSS_SVC": ("l1_squared_hinge", True),
    "L1R_LR": ("l1_logistic", True),
    "L2R_LR_DUAL": ("logistic", False),
    "L2R_L2LOSS_SVR": ("squared_epsilon_insensitive", True),
    "L2R_L2LOSS_SVR_DUAL": ("squared_epsilon_insensitive", False),
    "L2R_L1LOSS_SVR_DUAL": ("epsilon_insensitive", False),
    "ONECLASS_SVM": ("one_class", False),
}
#: The options on which each of LIBSVM's types depends, in the order of -s.
_OPTIONS = {
    "c_svc": ("C", "class_weight"),
    "nu_svc": ("nu",),
    "one_class": ("nu",),
    "epsilon_svr": ("C", "epsilon"),
    "nu_svr": ("C", "nu"),
}
_FLAGS = {"C": "-c", "nu": "-n", "epsilon": "-p"}
_KERNELS = {"linear": "linear", "polynomial": "poly", "rbf": "rbf", "sigmoid": "sigmoid", "precomputed": "precomputed"}


def load_model_file(
    path: str | os.PathLike[str],
    *,
    C: float | None = None,
    class_weight: Mapping[Any, float] | None = None,
    nu: float | None = None,
    epsilon: float | None = None,
) -> LibsvmModel | LiblinearModel:
    """Read a LIBSVM or LIBLINEAR model file, for ``convexlin.audit``.

    The files hold none of ``C`` (the option ``-c``), ``nu`` (``-n``), ``epsilon`` (``-p``) and the class weights
    (``-wi``), so give those of the training run that its type has. ``class_weight`` maps a label to its weight.
    """
    given = {"C": C, "class_weight": class_weight, "nu": nu, "epsilon": epsilon}
    text = ModelText(path)
    return (_libsvm if text.kind == "svm_type" else _liblinear)(text, given)


def from_libsvm_object(model: Any) -> LibsvmModel | LiblinearModel:
    """What ``svm_train`` returned, by way of its file."""
    from libsvm.svmutil import svm_save_model  # type: ignore[import-untyped]

    # A loaded model's options were never set, and a trained one's class weights may be in memory since freed.
    kind = list(_OPTIONS)[model.param.svm_type]
    if not model.sv_indices or (kind == "c_svc" and model.param.nr_weight):
        raise refuse(
            "fitted",
            "was loaded from a file or trained with -wi, so it does not hold its options. Pass its file, and those, "
            "to convexlin.adapters.load_model_file",
        )
    held = {"C": model.param.C, "class_weight": None, "nu": model.param.nu, "epsilon": model.param.p}
    with tempfile.TemporaryDirectory() as folder:
        svm_save_model(path := str(Path(folder) / "model"), model)
        return load_model_file(path, **{name: held[name] for name in _OPTIONS[kind]})


def _options(given: dict[str, Any], kind: str) -> dict[str, float]:
    """The numbers that a model of this type needs. Any other would have no effect, and so is a mistake."""
    for name, value in given.items():
        if value is not None and name not in _OPTIONS[kind]:
            raise refuse(name, f"has no part in this model ({kind}), which takes {' and '.join(_OPTIONS[kind])}")
        if value is None and name in _OPTIONS[kind] and name in _FLAGS:
            raise refuse(name, f"is needed: the file does not hold the {_FLAGS[name]} of the training run")
    options = {name: as_number(given[name], name, at_least=0) for name in _FLAGS if name in _OPTIONS[kind]}
    if "C" in options:
        as_number(options["C"], "C", above=0)
    if not 0 < options.get("nu", 1) <= 1:
        raise refuse("nu", f"must be above 0 and at most 1, not {options['nu']:g}")
    return {"C": 1.0} | options


def _classes(text: ModelText, kind: str, class_weight: Any) -> tuple[Array, Array]:
    """The labels in the file's order, and their weights."""
    if not kind.endswith("svc"):
        return np.zeros(0, np.int64), np.zeros(0)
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


def _liblinear(text: ModelText, given: dict[str, Any]) -> LiblinearModel:
    solver = text.word("solver_type")
    if solver not in _SOLVERS:
        raise text.fault(f"is from the solver {quoted(solver)}; all but Crammer and Singer's (-s 4) can be audited")
    loss, takes_R = _SOLVERS[solver]
    kind = loss if loss == "one_class" else "epsilon_svr" if loss.endswith("insensitive") else "c_svc"
    options, (classes, weights) = _options(given, kind), _classes(text, kind, given["class_weight"])
    if kind == "one_class":
        options["rho"] = text.numbers("rho").item()
    bias = text.numbers("bias").item()
    width = 1 if len(classes) <= 2 else len(classes)
    text.require_body(int(text.integers("nr_feature", least=1)[0]) + (bias >= 0), "rows of coefficients")
    w = []
    for line, row in text.body:
        if len(words := row.split()) != width:
            raise text.fault(f"has {len(words)} coefficients where {width} are expected", line)
        w += [text.number(word, line) for word in words]
    may_free_bias = takes_R and bias == 1  # -R is refused without -B 1
    return LiblinearModel(
        classes, loss, np.reshape(w, (-1, width)), bias, class_weights=weights, may_free_bias=may_free_bias, **options
    )


def _libsvm(text: ModelText, given: dict[str, Any]) -> LibsvmModel:
    if (kind := text.word("svm_type")) not in _OPTIONS:
        raise text.fault(f"has the unknown svm_type {quoted(kind)}")
    options, kernel = _options(given, kind), _kernel(text)
    classes, weights = _classes(text, kind, given["class_weight"])
    count = max(len(classes), 2)
    rho, total = text.numbers("rho", count * (count - 1) // 2), text.integers("total_sv", least=min(len(classes), 1))
    counts = text.integers("nr_sv", count) if len(classes) else total
    text.require_body(int(total[0]), "support vectors")
    if counts.sum() != len(text.body):
        raise text.fault(f"has nr_sv adding up to {counts.sum():,}, not to total_sv")
    coefficients, vectors = _support_vectors(text, count - 1)
    if isinstance(kernel, Precomputed):
        _require_row_numbers(text, vectors)
    expansion = Expansion(counts, coefficients, -rho, pairwise=bool(len(classes)))
    return LibsvmModel(classes, kernel, vectors, expansion, class_weights=weights, kind=kind, **options)


def _require_row_numbers(text: ModelText, vectors: Any) -> None:
    only_feature_0 = (np.diff(vectors.indptr) == 1).all() and not vectors.indices.any()
    if not only_feature_0 or (vectors.data % 1).any():
        raise text.fault("has a precomputed kernel, so each support vector must be a row number such as 0:17")
    if ((vectors.data < 1) | (vectors.data > LARGEST_COUNT)).any():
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
    return np.ascontiguousarray(np.reshape(coefficients, (-1, width)).T), vectors
