"""What is measured of a primal point alone."""

from __future__ import annotations

from collections.abc import Callable
from operator import methodcaller

import numpy as np

from convexlin.linalg import Array, largest
from convexlin.programs import layout
from convexlin.programs.compilation import Compiled
from convexlin.programs.evaluation import Evaluation
from convexlin.verifier.judge import NOISE

#: The share of its unit by which each variable moves, to see how much an expression varies.
PROBE = 0.1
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
        uneven = np.random.default_rng(0).uniform(0.5, 1, len(units)) * units * PROBE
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
            varied = self.variation(compiled.slacks, units) / PROBE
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
            cone, slacks = layout.cone_of(constraint), self.evaluation.slacks(constraint)
            sizes = np.abs(slacks)
            if not largest(cone.repaired(slacks, sizes)[1]) <= NOISE * slacks.shape[1]:
                sizes = sizes + self.variation(methodcaller("slacks", constraint), units) / PROBE
            breaches.append(largest(cone.repaired(slacks, sizes)[1]))
        return np.array(breaches)
