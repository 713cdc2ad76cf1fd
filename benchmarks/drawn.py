"""Workloads drawn at random. A new seed gives inputs that no solver was tuned to."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from benchmarks.workloads import BOUNDED, FAMILIES, KERNEL, LINEAR, OTHER, SMOOTH, SPARSE, Workload

#: style -> the range of the rows, and of the columns
_SHAPES = {
    "series": ((500, 200_000), (10, 1000)),
    "amounts": ((500, 200_000), (5, 100)),
    "categories": ((2000, 200_000), (100, 2000)),
    "text": ((1000, 50_000), (10_000, 100_000)),
}
_OTHER_MODELS = "Poisson", "Quantile", "SVR", "OneClassSVM", "GroupLasso"
_MOST_ENTRIES = 20_000_000
_MOST_KERNEL_ROWS = 15_000


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    """Log-uniform, to two digits."""
    return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")


def _model(rng: np.random.Generator, family: str, style: str) -> tuple[str, dict[str, Any]]:
    if family == LINEAR:
        return "SoftMarginSVM", {"C": _between(rng, 0.01, 10)} | (
            {"loss": "squared_hinge"} if rng.random() < 0.4 else {}
        )
    if family == KERNEL:
        return "SoftMarginSVM", {"C": _between(rng, 0.3, 30), "gamma": _between(rng, 0.3, 3)}
    if family == SMOOTH:
        return "Softmax" if rng.random() < 0.3 else "Logistic", {"l2": _between(rng, 1e-5, 1e-2)}
    if family == SPARSE:
        return "Logistic" if rng.random() < 0.5 else "LeastSquares", {"l1": _between(rng, 0.005, 0.1)}
    if family == BOUNDED and rng.random() < 0.5:
        return "LeastSquares", {"l1": _between(rng, 0.005, 0.1)}
    return "LeastSquares", {} if style in ("series", "amounts") else {"l2": _between(rng, 1e-5, 1e-2)}


def _other_model(rng: np.random.Generator, model: str, style: str) -> tuple[str, dict[str, Any]]:
    share, gamma = _between(rng, 0.005, 0.1), _between(rng, 0.3, 3)
    return model, {
        "Poisson": {"l1": share} if rng.random() < 0.4 else {"l2": _between(rng, 1e-5, 1e-2)},
        "Quantile": {"q": _between(rng, 0.1, 0.9)} | ({} if style in ("series", "amounts") else {"l1": share}),
        "SVR": {"C": _between(rng, 0.3, 10), "epsilon": 0.1, "gamma": gamma},
        "OneClassSVM": {"nu": _between(rng, 0.02, 0.5), "gamma": gamma},
        "GroupLasso": {"strength": share},
    }[model]


def drawn(seed: int) -> list[Workload]:
    """For each family, two workloads in each style. The other losses take turns."""
    rng, workloads = np.random.default_rng(seed), []
    others = itertools.cycle(np.roll(_OTHER_MODELS, seed).tolist())
    for family in FAMILIES:
        for style in sorted([*_SHAPES] * 2):
            n, d = (int(_between(rng, *limits)) for limits in _SHAPES[style])
            n = min(n, _MOST_ENTRIES // d) if style == "series" else n
            model, settings = _other_model(rng, next(others), style) if family == OTHER else _model(rng, family, style)
            n = min(n, _MOST_KERNEL_ROWS) if "gamma" in settings else n
            workloads.append(Workload(family, model, f"{n}x{d} {style}", settings))
    return workloads
