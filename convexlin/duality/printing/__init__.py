"""CVXPY's problems as a person would write them, in plain text and in LaTeX."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from convexlin.duality.data import kind
from convexlin.duality.printing.atoms import Atoms
from convexlin.duality.printing.formula import Formula, Row, labelled, listed, words, written

_CONES = {"ExpCone": "exponential cone", "RSOC": "rotated cone"}


class Printer(Atoms):
    """Writes expressions, constraints and whole problems, with one letter for each leaf that has no name."""

    def __call__(self, node: Any) -> Formula:
        if kind(node) == "indicator":
            return written("indicator(#)", listed(map(self.constraint, node.args)))
        return super().__call__(node)

    def program(self, is_maximised: bool, objective: Any, constraints: Iterable[Any]) -> list[Row]:
        goal = Row("maximise" if is_maximised else "minimise", self(objective))
        return [goal, *labelled("subject to", self.constraints(constraints))]

    def constraints(self, constraints: Iterable[Any]) -> list[Row]:
        """A lower and an upper bound on one expression share a line."""
        rows: list[Formula] = []
        halves: dict[tuple[str, bool], tuple[int, Formula]] = {}
        for constraint in constraints:
            if kind(constraint) == "Inequality":
                is_lower = constraint.args[0].is_constant()
                bounded, bound = map(self, constraint.args[:: -1 if is_lower else 1])
                if (bounded.text, not is_lower) in halves:
                    place, other = halves.pop((bounded.text, not is_lower))
                    lower, upper = (bound, other) if is_lower else (other, bound)
                    rows[place] = written("# ≤ # ≤ #", lower, bounded, upper)
                    continue
                halves[bounded.text, is_lower] = len(rows), bound
            rows.append(self.constraint(constraint))
        return [Row("", formula) for formula in rows]

    def constraint(self, constraint: Any) -> Formula:
        args = constraint.args
        match kind(constraint):
            case "Inequality":
                small, large = map(self, args)
                is_turned = args[0].is_constant() or (args[0].is_affine() and _weight(args[0]) < _weight(args[1]))
                return written("# ≥ #", large, small) if is_turned else written("# ≤ #", small, large)
            case "Equality":
                return written("# = #", *map(self, args))
            case "Zero" | "NonNeg" | "NonPos" | "PSD" as name:
                relation = {"Zero": "=", "NonNeg": "≥", "NonPos": "≤", "PSD": "⪰"}[name]
                return written(f"# {relation} 0", self(args[0]))
            case "SOC":
                return written("# ≤ #", self._norm(args[1], "₂", constraint.axis), self(args[0]))
            case "PowCone3D" | "PowConeND":
                cone = words("power cone with exponent #", self(constraint.alpha))
            case other:
                cone = words(_CONES.get(other, other))
        return written("(#) ∈ #", listed(map(self, args)), cone)


def _weight(side: Any) -> int:
    """The side with more variables is written first."""
    return len(side.variables())
