"""One solution, apart from its scorer, as plain values and arrays, and the way back."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from convexlin.linalg import Array, read_only
from convexlin.prediction import Scorer
from convexlin.saving.fields import Arrays, Fields, floats, require
from convexlin.saving.labels import describe_classes, rebuild_classes
from convexlin.saving.scorers import rebuild_scorer
from convexlin.solution import LeastSquaresSolution, LogisticSolution, SoftmaxSolution, Solution, SVMSolution
from convexlin.verifier import Certificate

# These names are written to files, so they must outlive any renaming of the classes.
_KINDS: dict[str, type[Solution]] = {
    "least-squares": LeastSquaresSolution,
    "logistic": LogisticSolution,
    "softmax": SoftmaxSolution,
    "svm": SVMSolution,
    "perceptron": Solution,
}


def describe_solution(solution: Solution, duals: bool) -> tuple[Fields, Arrays]:
    """Without ``duals``, nothing here has an entry per training row or names one."""
    fields, arrays = describe_classes(solution.classes)
    certificate = solution.certificate if duals else _without_rows(solution.certificate)
    fields |= {
        "kind": next(name for name, kind in _KINDS.items() if isinstance(solution, kind)),
        "solver": solution.solver,
        "options": dict(solution.options),
        "certificate": certificate.to_dict(),
        "prices": len(solution.prices),
    }
    for number, price in enumerate(solution.prices):
        arrays[f"price_{number}"] = np.asarray(price if duals or not _may_be_per_row(price, solution) else math.nan)
    if duals:
        arrays["alpha"] = solution.alpha
    if isinstance(solution, SVMSolution):
        arrays |= {"b_interval": np.array(solution.b_interval, dtype=np.float64), "margin": np.array(solution.margin)}
    return fields, arrays


def _without_rows(certificate: Certificate) -> Certificate:
    checks = {
        name: replace(check, worst=(), message="it fails at rows that were not saved") if check.worst else check
        for name, check in certificate.checks.items()
    }
    return replace(certificate, checks=checks)


def _may_be_per_row(price: float | Array, solution: Solution) -> bool:
    """A constraint such as ``X @ w >= 0`` has a price for each row. Bounds have at most one per coefficient."""
    coefficients = solution.scorer.coefficients.size + np.size(solution.b)
    return np.size(price) > coefficients or (solution.duals is not None and len(solution.duals) in np.shape(price))


def rebuild_solution(fields: Fields, arrays: Arrays, scorer: Scorer | None = None) -> Solution:
    """``scorer`` is given where several solutions share one in the file."""
    kind = _KINDS[fields["kind"]]
    classes = None if kind is LeastSquaresSolution else rebuild_classes(fields, arrays)
    shape = (len(classes),) if classes is not None and kind is SoftmaxSolution else ()
    require(classes is None or len(classes) == 2 or (bool(shape) and len(classes) > 2), "classes")
    scorer = scorer or rebuild_scorer(fields, arrays, shape)
    require(np.shape(scorer.b) == shape, "scores")
    require(scorer.kernel is None or kind in (SVMSolution, Solution), "kernel")
    prices = [floats(arrays, f"price_{number}", finite=False) for number in range(fields["prices"])]
    extras: dict[str, Any] = {}
    if "alpha" in arrays:
        extras["duals"] = read_only(floats(arrays, "alpha", (len(arrays["alpha"]), *shape), finite=False))
    if kind is SVMSolution:
        extras["b_interval"] = tuple(floats(arrays, "b_interval", (2,), finite=False).tolist())
        extras["margin"] = float(floats(arrays, "margin", (), finite=False))
    certificate = Certificate.from_dict(fields["certificate"])
    require(isinstance(certificate.model, str) and bool(certificate.checks) and bool(str(certificate)), "certificate")
    return kind(
        scorer=scorer,
        classes=classes,
        certificate=certificate,
        solver=str(fields["solver"]),
        options=dict(fields.get("options", {})),
        prices=tuple(price if price.ndim else float(price) for price in prices),
        **extras,
    )
