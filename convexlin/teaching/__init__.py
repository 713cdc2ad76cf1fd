"""Tools for teaching convex duality: derivations, tables, plots, algorithms step by step, and marking."""

from __future__ import annotations

from typing import TYPE_CHECKING

from convexlin import lazy
from convexlin.teaching.algorithms import (
    GradientStep,
    PerceptronStep,
    SMOStep,
    Step,
    gradient_descent_steps,
    perceptron_steps,
    smo_steps,
)
from convexlin.teaching.derivation import Derivation, Section, derive
from convexlin.teaching.marking import Grade, SolverGrade, grade, grade_solver
from convexlin.teaching.samples import SampleTable, sample_table

if TYPE_CHECKING:
    from convexlin.teaching import plots
    from convexlin.teaching.interactive import Playground
    from convexlin.teaching.reporting import report

__all__ = [
    "Derivation",
    "Grade",
    "GradientStep",
    "PerceptronStep",
    "Playground",
    "SMOStep",
    "SampleTable",
    "Section",
    "SolverGrade",
    "Step",
    "derive",
    "grade",
    "grade_solver",
    "gradient_descent_steps",
    "perceptron_steps",
    "plots",
    "report",
    "sample_table",
    "smo_steps",
]

# These need Matplotlib, so each is loaded from its module when first used.
_LAZY = {"Playground": "interactive", "plots": "plots", "report": "reporting"}
__getattr__ = lazy.loader(__name__, _LAZY)


def __dir__() -> list[str]:
    return __all__
