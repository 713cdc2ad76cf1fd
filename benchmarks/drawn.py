"""Workloads drawn at random. A new seed gives inputs that no solver was tuned to."""

from __future__ import annotations

from typing import Any

import numpy as np

from benchmarks.workloads import FAMILIES, KERNEL, LINEAR, SMOOTH, SPARSE, Workload

#: style -> the range of the rows, and of the columns
_SHAPES = {
    "series": ((500, 200_000), (10, 1000)),
    "amounts": ((500, 200_000), (5, 100)),
    "categories": ((2000, 200_000), (100, 2000)),
    "text": ((1000, 50_000), (10_000, 100_000)),
}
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
    return "LeastSquares", {} if style in ("series", "amounts") else {"l2": _between(rng, 1e-5, 1e-2)}


def drawn(seed: int) -> list[Workload]:
    """For each family, two workloads in each style."""
    rng, workloads = np.random.default_rng(seed), []
    for family in FAMILIES:
        for style in sorted([*_SHAPES] * 2):
            n, d = (int(_between(rng, *limits)) for limits in _SHAPES[style])
            n = min(n, _MOST_KERNEL_ROWS) if family == KERNEL else n
            n = min(n, _MOST_ENTRIES // d) if style == "series" else n
            model, settings = _model(rng, family, style)
            workloads.append(Workload(family, model, f"{n}x{d} {style}", settings))
    return workloads
