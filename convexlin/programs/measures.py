"""Everything that is measured of a primal-dual pair. Nothing is read but the problem and the pair."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from convexlin.linalg import EPS, TINY, Array, inner, largest
from convexlin.programs import layout
from convexlin.programs.compilation import Compiled
from convexlin.programs.cones import Exponential
from convexlin.programs.conic import Pair
from convexlin.programs.evaluation import Evaluation
from convexlin.programs.units import units_from
from convexlin.verifier.certificate import LARGEST_FLOOR
from convexlin.verifier.judge import NOISE

#: The share of its unit by which each variable moves, to see how much an expression varies.
_PROBE = 0.1
#: A constant that cancels the objective makes the gap's measure stricter, down to this share of the rest.
_CANCELLED = 1e-3
#: A constant below this share of what its row's variables can be is a remnant of rounding in the data.
_REMNANT = 1e-12


class Primal:
    """The point ``x``: the objective and the slacks from the user's expressions, and the sizes of their terms."""

    def __init__(self, compiled: Compiled, x: Array) -> None:
        self.compiled, self.x = compiled, x
        program = compiled.program
        self.evaluation = compiled.at(x)
        self.cost = compiled.cost(self.evaluation)
        self.slacks = compiled.slacks(self.evaluation)
        self.terms = program.abs_A @ np.abs(x)
        variables = np.where(compiled.is_variable, x, 0.0)
        self.widest = largest(variables)
        self.has_constant, self.units = self._anchored_units()
        self.has_atoms = program.abs_A @ (~compiled.is_variable).astype(float) > 0
        atoms = np.where(self.has_atoms & compiled.is_stated, self.slacks - program.b + program.A @ variables, 0.0)
        self.own_terms = program.abs_A @ np.abs(variables) + np.abs(program.b) + np.nan_to_num(np.abs(atoms), posinf=0)

    def _anchored_units(self) -> tuple[Array, Array]:
        """The rows that have a constant, and the units that they give. A remnant of rounding is no constant."""
        compiled, program = self.compiled, self.compiled.program
        constants = np.abs(program.b)
        weights = program.abs_A @ compiled.is_variable.astype(float)
        # A loose bound such as x ≤ 1e12 must not make every other constraint look negligible.
        loosest = max(self.widest, 1.0) * (program.abs_A @ np.ones(len(self.x)))
        sizes = self.terms + np.minimum(constants, loosest)
        has_constant = constants > _REMNANT * self.widest * weights
        units = compiled.units(self.x, sizes * has_constant)
        if constants[~has_constant].any():
            has_constant |= constants > _REMNANT * (program.abs_A @ np.nan_to_num(units, posinf=0.0))
            units = compiled.units(self.x, sizes * has_constant)
        is_reached = np.isfinite(units)
        known = units[is_reached & compiled.is_variable]
        elsewhere = min(float(np.median(known)) if len(known) else self._unit_of_objective(), 1.0)
        units = np.where(is_reached, units, elsewhere)
        units = np.where(compiled.is_variable, np.minimum(units, max(self.widest, 1.0)), units)
        return has_constant, np.maximum(units, np.abs(self.x))

    def _unit_of_objective(self) -> float:
        """Where the quadratic term overtakes the linear one. Without both, no unit is better than another."""
        program = self.compiled.program
        slope, curvature = largest(program.c), largest(program.P.data)
        return slope / curvature if slope and curvature else 1.0

    def variation(self, read: Callable[[Evaluation], Array | float], units: Array) -> Array:
        """How much something changes when the variables move by a small share of their units."""
        here = read(self.evaluation)
        uneven = np.random.default_rng(0).uniform(0.5, 1, len(units)) * units * _PROBE
        signs = np.random.default_rng(1).choice([-1.0, 1.0], len(units))
        changes = [np.abs(read(self.compiled.at(self.x + uneven * way)) - here) for way in (1, -1, signs)]
        return np.nan_to_num(changes, posinf=0.0).max(axis=0)

    def row_sizes(self, units: Array) -> Array:
        """What each stated row is judged against: its own terms, or without a constant those at the units."""
        compiled = self.compiled
        at_units = compiled.program.abs_A @ np.where(compiled.is_variable, units, 0.0)
        needs_probe = compiled.is_stated & self.has_atoms & ~self.has_constant
        if needs_probe.any():
            in_cones = compiled.program.abs_A @ units
            varied = self.variation(compiled.slacks, units) / _PROBE
            at_units = np.where(needs_probe, np.minimum(varied, in_cones), at_units)
        return np.where(self.has_constant, self.own_terms, np.maximum(self.own_terms, at_units))

    def feasibility(self, sizes: Array) -> tuple[Array, Array]:
        """The nearest slacks in the cones, and each row's breach."""
        inside, breaches = self.compiled.program.K.repaired(self.slacks, sizes)
        return inside, np.where(self.compiled.is_stated, breaches, 0.0)

    def domain_breaches(self, units: Array) -> Array:
        """The breach of each constraint that an atom or an attribute implies."""
        breaches = []
        for constraint, _ in self.compiled.domain.constraints:
            cone, slacks = layout.cone_of(constraint), np.nan_to_num(self.evaluation.slacks(constraint), nan=np.nan)
            sizes = np.abs(slacks)
            if not largest(cone.repaired(slacks, sizes)[1]) <= NOISE * slacks.shape[1]:
                sizes = sizes + self.variation(lambda at, c=constraint: at.slacks(c), units) / _PROBE  # type: ignore[misc]
            breaches.append(largest(cone.repaired(slacks, sizes)[1]))
        return np.array(breaches)


class Measures:
    """The residuals of a pair, and what each is judged against.

    The multipliers are first moved into the dual cone. ``error`` is the gap plus what the residuals are worth at this
    pair, and ``scale`` is the size of the objective.
    """

    def __init__(self, compiled: Compiled, pair: Pair) -> None:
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
        lost_in_offset = abs(compiled.offset) + abs(compiled.constant) if compiled.offset else 0.0
        terms = inner(np.abs(program.b), np.abs(z)) + inner(self.column_terms, np.abs(x))
        self.rounding = 2 * NOISE * (terms + lost_in_offset)
        self.scale = self._scale()

    def _scale(self) -> float:
        """The objective's magnitude, with or without its constant, whichever is less."""
        compiled = self.compiled
        if not (compiled.program.has_objective and np.isfinite(self.error)):
            return 1.0
        bare = self._magnitude(-compiled.offset)
        if not (compiled.offset or compiled.constant):
            return bare
        return min(bare, max(self._magnitude(compiled.constant), _CANCELLED * bare))

    def _magnitude(self, shift: float) -> float:
        """No error is small relative to an optimum that may be 0. Then the objective's variation takes its place."""
        primal, program = self.primal, self.compiled.program
        low, high = sorted([self.dual_cost + shift, primal.cost + shift])
        doubt = 2 * (self.residual_worth + self.violation_worth) + self.rounding / LARGEST_FLOOR
        if low > doubt or high < -doubt:
            return abs(primal.cost + shift)
        steps = _PROBE * primal.units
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
