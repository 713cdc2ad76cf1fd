"""The two ways in which every adapter is tested."""

import copy

import numpy as np

import convexlin as cl

rng = np.random.default_rng(11)
X = rng.normal(size=(120, 4)) * [1, 2, 0.5, 1] + [0, 1, -1, 0]
F = (X - X.mean(axis=0)) @ [0.7, -0.3, 0.8, 0]
Y = F + rng.normal(size=120) / 2 + 1
COUNTS = rng.poisson(np.exp(F + 0.5))
AMOUNTS = np.exp(Y)
TWO, THREE = np.where(Y > 1, 7, -2), np.array([7, -2, 30])[np.digitize(Y, [0.5, 1.5])]
WEIGHTS, OFFSET = rng.integers(0, 4, 120).astype(float), rng.normal(size=120) / 2


def assert_tight(report, most=1e-5):
    for part in report.parts or [report]:
        assert part.ok, part
        assert part.suboptimality < most, part
    assert report.changed_predictions == 0, report


def assert_both_ways(estimator, *data, most=1e-5, **options):
    """The fit passes, and fails once its intercept, or without one its coefficients, are changed."""
    assert_tight(cl.audit(estimator, *data, **options), most)
    spoiled = copy.deepcopy(estimator)
    if hasattr(spoiled, "_intercept_"):  # LIBSVM's wrappers predict from a private copy
        spoiled.intercept_, spoiled._intercept_ = 2 * spoiled.intercept_, 2 * spoiled._intercept_
    elif "coef_" in vars(spoiled) and not hasattr(spoiled, "support_"):
        spoiled.coef_ = 0.7 * spoiled.coef_
    else:
        return
    assert cl.audit(spoiled, *data, **options).verdict == "wrong"
