"""The sets of points that the playground starts from."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array

CORNER = np.array([4.0, 3.5])  # the default view reaches this far from the origin
EXAMPLES = ("apart", "overlap", "XOR", "rings", "clear")


def example(name: str, count: int = 40) -> tuple[Array, Array]:
    """Points in the default view, and their signs."""
    count = 0 if name == "clear" else count
    random = np.random.default_rng(2)
    y, noise = np.resize([-1, 1], count), random.normal(size=(count, 2))
    if name == "XOR":
        side = np.resize([-1, -1, 1, 1], count)
        X = 1.5 * np.column_stack([side, side * y]) + 0.5 * noise
    elif name == "rings":
        angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
        X = (1.7 + 0.8 * y[:, None]) * np.column_stack([np.cos(angle), np.sin(angle)]) + 0.22 * noise
    else:
        X = np.outer(y, [1.7, 1.0]) + 0.7 * noise if name == "apart" else np.outer(y, [0.8, 0.5]) + noise
    return np.clip(X, 0.2 - CORNER, CORNER - 0.2), y
