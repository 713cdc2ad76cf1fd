"""Everything that is measured of a primal-dual pair. Nothing is read but the problem and the pair."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from convexlin.linalg import EPS, TINY, Array, inner, largest
from convexlin.programs.compilation import SWAMPING, Compiled
from convexlin.programs.cones import Exponential
from convexlin.programs.conic import Pair
from convexlin.programs.point import PROBE, Primal
from convexlin.programs.units import units_from
from convexlin.verifier.certificate import LARGEST_FLOOR
from convexlin.verifier.judge import NOISE

#: A constant that cancels the objective makes the gap's measure stricter, down to this share of the rest.
_CANCELLED = 1e-3
#: A value is told from 0 if it is this many times its rounding error.
_RESOLVED = 100


class Measures:
    """The residuals of a pair, and what each is judged against.

    The multipliers are first moved into the dual cone. ``error`` is the gap plus what the residuals are worth at this
    pair, and ``scale`` is the size of the objective, unless that is known from a better pair.
    """

    def __init__(self, compiled: Compiled, pair: Pair, scale: float | None = None) -> None:
        self.compiled, self.pair = compiled, pair
        program, x = compiled.program, pair.x
        self.primal = primal = Primal(compiled, x)
        self.z = z = program.K.repaired(pair.z, np.abs(pair.z), dual=True)[0]
        Px = program.P @ x
        self.residuals = Px + program.c + program.A.T @ z
        self._priced_terms = program.abs_A.T @ np.abs(z)
        self.column_terms = program.abs_P @ np.abs(x) + np.abs(program.c) + self._priced_terms
        self.dual_cost = compiled.offset - inner(x, Px) / 2 - inner(program.b, z)
        self.gap = primal.cost - self.dual_cost
        self.products = np.where(compiled.is_stated, program.K.spread(np.add, primal.slacks * z), 0.0)
        #: How far the Lagrangian at ``x`` lies above its least value.
        self.excess = self.gap - inner(primal.slacks, z) - inner(self.residuals, x)

        self.residual_worth = inner(np.abs(self.residuals), np.abs(x))
        inside = primal.feasibility(primal.terms + np.abs(program.b))[0]
        self.violation_worth = inner(np.abs(z), np.abs(inside - primal.slacks))
        self.error = abs(self.gap) + self.residual_worth + self.violation_worth
        lost_in_offset = abs(compiled.offset) + min(abs(compiled.constant), SWAMPING * abs(compiled.offset))
        terms = inner(np.abs(program.b), np.abs(z)) + inner(self.column_terms, np.abs(x))
        self.rounding = 2 * NOISE * (terms + lost_in_offset)
        self.scale = scale or self._scale()

    def _scale(self) -> float:
        """The objective's magnitude, with or without its constant, whichever is less."""
        compiled = self.compiled
        if not (compiled.program.has_objective and np.isfinite(self.error)):
            return 1.0
        bare = self._magnitude(-compiled.offset)
        if not (compiled.offset or compiled.constant):
            return bare
        return min(bare, max(self._magnitude(compiled.constant), _CANCELLED * bare))

    @property
    def may_be_zero(self) -> bool:
        """Whether this pair leaves it open that the optimum, without its constant, is 0."""
        return self.compiled.program.has_objective and not self._excludes_zero(-self.compiled.offset)

    def _excludes_zero(self, shift: float) -> bool:
        low, high = sorted([self.dual_cost + shift, self.primal.cost + shift])
        doubt = 2 * (self.residual_worth + self.violation_worth) + _RESOLVED * self.rounding
        return low > doubt or high < -doubt

    def _magnitude(self, shift: float) -> float:
        """No error is small relative to an optimum that may be 0. Then the objective's variation takes its place."""
        primal, program = self.primal, self.compiled.program
        if self._excludes_zero(shift):
            return max(abs(primal.cost + shift), 2 * self.rounding / LARGEST_FLOOR)
        steps = PROBE * primal.units
        in_cones = inner(np.abs(program.c), steps) + inner(primal.units, program.abs_P @ steps)
        varied = float(primal.variation(self.compiled.cost, primal.units))
        # A flat objective, such as a hinge loss with room to spare, does not vary at all.
        is_flat = varied <= self.rounding and not self._underflows()
        return max(in_cones if is_flat else min(varied, in_cones), self.rounding, TINY)

    def _underflows(self) -> bool:
        """An exponential that has run down to 0 looks flat too, but has no least value."""
        program = self.compiled.program
        slacks = program.b - program.A @ self.pair.x
        exponents = [slacks[rows[:, :2]] for cone, rows in program.K.groups if isinstance(cone, Exponential)]
        return any((pairs[:, 0] < np.log(EPS) * np.abs(pairs[:, 1])).any() for pairs in exponents)

    @cached_property
    def units(self) -> Array:
        """The variables' units, but no more than would change the objective by its whole size."""
        curvature = np.sqrt(self.scale / self.compiled.program.abs_P.diagonal())
        matters_at = np.fmin(self.scale / self.column_terms, curvature)
        return np.maximum(np.fmin(self.primal.units, matters_at), np.abs(self.pair.x))

    @property
    def magnitudes(self) -> Array:
        """The units in which to solve again, near this point."""
        return np.maximum(np.abs(self.pair.x), self.units / 100)

    @cached_property
    def row_sizes(self) -> Array:
        return self.primal.row_sizes(self.units)

    @cached_property
    def _anchors(self) -> Array:
        """The sizes of the gradient's entries in which the objective has a part; 0 for the others."""
        program = self.compiled.program
        costs = np.abs(program.c)
        has_cost = (costs > NOISE * largest(costs)) | (costs * self.primal.units > EPS * self.scale)
        curved = program.abs_P @ self.units
        return np.where(has_cost, self.column_terms, np.where(curved > 0, curved + self._priced_terms, 0.0))

    @cached_property
    def multiplier_units(self) -> Array:
        program = self.compiled.program
        if program.K.is_polyhedral:
            return units_from(program.abs_A.T, np.abs(self.z), self._anchors)
        factors = program.balancing(self.units)

        def through_cones(units: Array) -> Array:
            """In a balanced cone, all multipliers have one unit."""
            return np.where(units > 0, units, factors * program.K.spread(np.maximum, units / factors))

        return units_from(program.abs_A.T, np.abs(self.z), self._anchors, among_columns=through_cones)

    @cached_property
    def column_sizes(self) -> Array:
        """What each entry of the gradient is judged against. Multipliers that cancel cannot make it large."""
        program = self.compiled.program
        sizes = np.where(self._anchors > 0, self._anchors, program.abs_A.T @ np.nan_to_num(self.multiplier_units))
        most = np.abs(program.c) + program.abs_P @ self.units + self.scale / self.primal.units
        return np.minimum(sizes, most) + TINY

    @cached_property
    def multiplier_sizes(self) -> Array:
        sizes = np.where(self.compiled.is_stated, self.row_sizes, self.primal.terms + np.abs(self.compiled.program.b))
        return np.maximum(np.fmin(self.multiplier_units, self.scale / np.where(sizes > 0, sizes, 1.0)), np.abs(self.z))

    @property
    def strain(self) -> float:
        """It grows without end on the way to a dual optimum that is not attained, or across a gap.

        It is the largest product of a slack and a multiplier in one curved cone, relative to the objective; or how far
        the point outgrows the unit by which one of its violations passes as negligible.
        """
        program, primal = self.compiled.program, self.primal
        if program.K.is_polyhedral:
            return 0.0
        slacks = program.abs_A @ primal.units + np.abs(program.b)
        is_rotated = np.zeros(len(slacks), bool)
        is_rotated[program.K.flat_rows :][: sum(program.K.soc)] = np.repeat(program.K.rotated, program.K.soc)
        slacks = np.where(is_rotated, slacks, program.K.spread(np.maximum, slacks))
        products = largest((slacks * self.z)[program.K.flat_rows :]) / self.scale
        are_excused = primal.feasibility(primal.own_terms)[1] > LARGEST_FLOOR
        involved = (program.abs_A.T @ are_excused.astype(float) > 0) & self.compiled.is_variable
        return max(products, primal.widest / primal.units[involved].min(initial=np.inf))
