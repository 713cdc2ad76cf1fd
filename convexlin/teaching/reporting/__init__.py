"""One self-contained HTML page about a solution."""

from convexlin.teaching.extras import require
from convexlin.teaching.reporting.page import report

# A missing extra is better known on import than after a long solve.
require("matplotlib")
require("latex2mathml")

__all__ = ["report"]
