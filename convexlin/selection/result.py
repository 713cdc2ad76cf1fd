"""What cross-validation found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.solution import Solution


@dataclass(frozen=True, eq=False)
class Curve:
    """The held-out ``measure`` along the strength ``name``, whose ``values`` run from the most penalised.

    ``losses`` has a row for each fold and a column for each value. A fold counts by the weight that it held out.
    """

    name: str
    measure: str
    values: Array
    losses: Array
    fold_weights: Array

    @property
    def mean(self) -> Array:
        return np.asarray(np.average(self.losses, axis=0, weights=self.fold_weights))

    @property
    def standard_error(self) -> Array:
        """That of the ``mean``, from the spread of the folds; 0 if there is only one."""
        with np.errstate(all="ignore"):  # a held-out loss may be infinite
            variance = np.average((self.losses - self.mean) ** 2, axis=0, weights=self.fold_weights)
        return np.asarray(np.sqrt(variance / max(len(self.losses) - 1, 1)))

    @property
    def best_index(self) -> int:
        """The place of the least ``mean``; of equal ones, the most penalised."""
        return int(self.mean.argmin())

    @property
    def one_se_index(self) -> int:
        """The place of the most penalised value whose ``mean`` is within one standard error of the least."""
        return int(np.argmax(self.mean <= (self.mean + self.standard_error)[self.best_index]))

    @property
    def best(self) -> Any:
        """The value at ``best_index``."""
        return self.values[self.best_index].tolist()

    @property
    def one_se(self) -> Any:
        """The value at ``one_se_index``."""
        return self.values[self.one_se_index].tolist()


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Curve):
    """The curve, with the certified solutions on all rows: ``fit`` at ``best``, and ``one_se_fit`` at ``one_se``."""

    fit: Solution
    one_se_fit: Solution

    def __repr__(self) -> str:
        folds = f"{len(self.losses)} folds" if len(self.losses) > 1 else "1 fold"
        lines = [f"Cross-validation of {self.name}: {len(self.values)} values, {folds}"]
        choices = ("best", self.best_index, self.fit), ("one_se", self.one_se_index, self.one_se_fit)
        for label, k, fit in choices:
            score = f"held-out {self.measure} {self.mean[k]:.5g} ± {self.standard_error[k]:.2g}"
            used = "" if fit.w is None else f", {np.count_nonzero(fit.w)} of {fit.w.size} coefficients in use"
            lines.append(f"  {label:7}{self.name} = {self.values[k].max():.4g}: {score}{used}")
        if 0 < self.best_index == len(self.values) - 1:
            lines.append("  The best is the least penalised value tried.")
        return "\n".join(lines)
