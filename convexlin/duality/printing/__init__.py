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
        rows: list[Row] = []
        lower: dict[str, tuple[int, Formula]] = {}
        for constraint in constraints:
            if kind(constraint) == "Inequality":
                small, large = map(self, constraint.args)
                if constraint.args[0].is_constant():
                    lower[large.text] = len(rows), small
                elif small.text in lower:
                    place, bound = lower.pop(small.text)
                    rows[place] = Row("", written("# ≤ # ≤ #", bound, small, large))
                    continue
            rows.append(Row("", self.constraint(constraint)))
        return rows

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
