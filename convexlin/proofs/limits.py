"""How large a proof may be. Sizes are estimated from the floats, before any exact arithmetic."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from convexlin.kernels import Polynomial
from convexlin.proofs.given import Given
from convexlin.proofs.hint import Hint
from convexlin.validation import refuse

LIMITS = {
    "rows": 200_000,
    "cells in its non-empty columns": 20_000_000,
    "non-zero entries": 3_000_000,
    "kernel values": 25_000_000,
    "kernel values times columns": 2_500_000_000,
    "unknowns in its exact system": 1_000,
    "digits in each fraction": 30_000,
    "digits in all rows together": 300_000_000,
}
_WORD = 256  # bits; a longer number counts as several


def span(*arrays: Any) -> int:
    """The bits that the longest of some floats needs once all are integers over one denominator."""
    values = np.concatenate([np.ravel(array) for array in arrays])
    mantissas, exponents = np.frexp(values[values != 0])
    if not len(mantissas):
        return 1
    digits = np.ldexp(mantissas, 53).astype(np.int64)
    lowest = exponents - 54 + np.frexp(digits & -digits)[1]
    return int(exponents.max() - min(lowest.min(), 0))


def _excess(sizes: dict[str, int]) -> str | None:
    for name, size in sizes.items():
        if size > LIMITS[name]:
            return f"{size:,} {name}, past the limit of {LIMITS[name]:,}"
    return None


def _require(sizes: dict[str, int]) -> None:
    if excess := _excess(sizes):
        raise refuse("solution", f"is too large to prove: it has {excess}. Its certificate still applies")


class Size:
    """The size of a proof, if the hint has about the right active set."""

    def __init__(self, given: Given, hint: Hint) -> None:
        self.given, self.problem, self.hint = given, given.problem, hint
        self.n, self.d = len(given.rows), len(given.columns)

    def require_within_limits(self) -> None:
        """Refuse a proof that is past any of ``LIMITS``. The sizes that are cheapest to measure come first."""
        problem, kernel, n = self.problem, self.problem.kernel, self.problem.n_samples
        _require({"rows": n, "cells in its non-empty columns": n * self.d, "non-zero entries": self.given.stored})
        _require({"non-zero entries": self.given.stored * math.ceil(self._data_bits / _WORD)})
        if kernel is not None:
            values = self.n * int(np.count_nonzero((self.hint.start != 0) | (self.hint.w != 0)))
            values *= math.ceil((self._data_bits if kernel.radial else self._entry_bits) / _WORD)
            _require({"kernel values": values, "kernel values times columns": values * self.d})
        if problem.page != "logistic" and (kernel is None or not kernel.radial):
            _require(self._system(self._entry_bits))

    def can_refine(self, extra_bits: int) -> bool:
        """Whether bounds may be narrowed by exact solves, whose entries are longer than the data's by this much."""
        radial = self.problem.kernel is not None
        return _excess(self._system(extra_bits + (0 if radial else self._entry_bits))) is None

    def _system(self, entry_bits: int) -> dict[str, int]:
        """By Cramer's rule, the solution's numerators are about as long as a row of the system."""
        digits = math.ceil((self._unknowns + 1) * entry_bits * math.log10(2))
        return {
            "unknowns in its exact system": self._unknowns,
            "digits in each fraction": digits,
            "digits in all rows together": digits * max(self.problem.n_samples, self.d),
        }

    @cached_property
    def _data_bits(self) -> int:
        return span(self.given.X)

    @cached_property
    def _entry_bits(self) -> int:
        """The length of an entry of the Gram matrix, with the weights and the penalty that join it."""
        problem, kernel = self.problem, self.problem.kernel
        bits = 2 * self._data_bits + max(self.n, self.d).bit_length()
        if isinstance(kernel, Polynomial):
            bits = kernel.degree * (bits + span(kernel.gamma, kernel.coef0))
        if problem.loss.strictly_convex:
            return span(problem.sample_weight) + max(bits, span(problem.penalty.ridge))
        squared = problem.options.get("loss") == "squared_hinge"
        return bits + (span(problem.sample_weight) + span(problem.options["C"]) if squared else 0)

    @cached_property
    def _unknowns(self) -> int:
        problem, kernel = self.problem, self.problem.kernel
        if problem.loss.strictly_convex:
            w = self.hint.start if problem.loss.quadratic else self.hint.w
            return min(self.n, int(np.count_nonzero(w)) if problem.penalty.has_norm else self.d)
        free, loss = self.hint.start > 0, problem.options.get("loss")
        if loss == "hinge":
            free &= self.hint.start < problem.options["C"] * problem.sample_weight[self.given.rows]
        if kernel is None:
            return min(int(free.sum()), self.d)
        if isinstance(kernel, Polynomial) and loss != "squared_hinge":  # no more than its features can be independent
            return min(int(free.sum()), math.comb(self.d + kernel.degree, self.d))
        return int(free.sum())
