"""One solution from its record."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.linalg import read_only
from convexlin.prediction import Scorer
from convexlin.records.fields import Arrays, Fields, floats, require
from convexlin.records.labels import rebuild_classes
from convexlin.records.options import rebuild_options
from convexlin.records.scorers import rebuild_scorer
from convexlin.records.solutions import LINKS
from convexlin.solution import LeastSquaresSolution, LogisticSolution, SoftmaxSolution, Solution, SVMSolution
from convexlin.verifier import Certificate

_CLASSES = Solution, LeastSquaresSolution, LogisticSolution, SoftmaxSolution, SVMSolution
_KINDS: dict[str, type[Solution]] = {kind._kind: kind for kind in _CLASSES} | {"perceptron": Solution}
#: What a kind implies. Format 1 has no other word on the link, or on what is predicted.
_LINK_OF = {"logistic": "logit", "softmax": "log"}
_PREDICTED_BY = {"least-squares": "numbers", "logistic": "labels", "softmax": "labels"}


def rebuild_solution(fields: Fields, arrays: Arrays, scorer: Scorer | None = None) -> Solution:
    """``scorer`` is given where several solutions share one in the file."""
    name = fields["kind"]
    kind = _KINDS[name]
    predicts = fields.get("predicts", _PREDICTED_BY.get(name, "labels"))
    require(predicts in ("labels", "numbers") and predicts == _PREDICTED_BY.get(name, predicts), "kind")
    classes = rebuild_classes(fields, arrays) if predicts == "labels" else None
    per_class = kind is SoftmaxSolution or (kind is Solution and scorer is None and arrays["b"].ndim == 1)
    shape = classes.shape if classes is not None and per_class else ()
    require(classes is None or len(classes) == 2 or (per_class and len(classes) > 2), "classes")
    scorer = scorer or rebuild_scorer(fields, arrays, shape)
    require(np.shape(scorer.b) == shape, "scores")
    prices = [floats(arrays, f"price_{number}", finite=False) for number in range(fields["prices"])]
    extras: dict[str, Any] = {}
    if "alpha" in arrays:
        extras["duals"] = read_only(floats(arrays, "alpha", (len(arrays["alpha"]), *shape), finite=False))
    if kind is SVMSolution:
        extras["b_interval"] = tuple(floats(arrays, "b_interval", (2,), finite=False).tolist())
        extras["margin"] = float(floats(arrays, "margin", (), finite=False))
        extras["rho"] = float(floats(arrays, "rho", (), finite=False)) if "rho" in arrays else None
    certificate = Certificate.from_dict(fields["certificate"])
    require(isinstance(certificate.model, str) and bool(certificate.checks) and bool(str(certificate)), "certificate")
    return kind(
        scorer=scorer,
        classes=classes,
        certificate=certificate,
        solver=str(fields["solver"]),
        options=rebuild_options(fields.get("options", {})),
        prices=tuple(price if price.ndim else float(price) for price in prices),
        link=LINKS[fields.get("link", _LINK_OF.get(name, "identity"))],
        had_offset=bool(fields.get("had_offset")),
        **extras,
    )
