"""A loss's second derivatives in the scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array, by_row


class Curvature(NamedTuple):
    """At each sample: the ``diagonal``, and ``−couplingₖ·couplingₗ`` between the scores of two classes."""

    diagonal: Array
    coupling: Array | None = None

    def times(self, change: Array) -> Array:
        if self.coupling is None:
            return np.multiply(self.diagonal, change)
        from convexlin.linalg.probabilities import coupled_product

        return coupled_product(self.diagonal, self.coupling, change)

    def take(self, chosen: Array | slice) -> Curvature:
        return Curvature(self.diagonal[chosen], None if self.coupling is None else self.coupling[chosen])

    def weighted(self, weight: Array) -> Curvature:
        diagonal = self.diagonal * by_row(weight, self.diagonal)
        return Curvature(diagonal, None if self.coupling is None else self.coupling * np.sqrt(weight)[:, None])

    @property
    def by_row(self) -> Array:
        return self.diagonal if self.coupling is None else self.diagonal @ np.ones(self.classes)

    @property
    def classes(self) -> int:
        return 1 if self.coupling is None else self.coupling.shape[1]
