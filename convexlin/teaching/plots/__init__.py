"""Pictures of the models, for slides and notebooks.

Every function draws on the Matplotlib ``ax`` that it is given, or on a new figure, and returns that Axes.
Classes and curves differ in marker or line style as well as in colour.
"""

from convexlin.teaching.plots.boundaries import boundary, samples
from convexlin.teaching.plots.curves import lift, losses, sigmoid
from convexlin.teaching.plots.iterations import convergence, gap, step
from convexlin.teaching.plots.paths import alpha_path, coefficient_path, margin_path
from convexlin.teaching.plots.selection import cross_validation
from convexlin.teaching.plots.summaries import coefficients, fit, margins, multipliers
from convexlin.teaching.plots.witnesses import witness

__all__ = [
    "alpha_path",
    "boundary",
    "coefficient_path",
    "coefficients",
    "convergence",
    "cross_validation",
    "fit",
    "gap",
    "lift",
    "losses",
    "margin_path",
    "margins",
    "multipliers",
    "samples",
    "sigmoid",
    "step",
    "witness",
]
