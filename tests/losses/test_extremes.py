"""The smooth losses at extreme scores and targets, against their definitions in 700 digits."""

import itertools

import mpmath
import numpy as np
import pytest
from mpmath import exp, log, mpf

from convexlin import losses
from convexlin.data.loss_passes import CompiledMethod

EPS = np.finfo(float).eps
SCORES = [sign * size for size in (1e-9, 0.7, 20.0, 40.0, 300.0, 700.0) for sign in (1, -1)]
AMOUNTS = [1e-12, 0.4, 3.0, 1e12]


@pytest.fixture(autouse=True)
def _many_digits():
    with mpmath.workdps(700), np.errstate(over="ignore", invalid="ignore"):
        yield


def x_log_x(x):
    return x * log(x) if x else mpf(0)


def tweedie(power):
    p = mpf(power)
    return (
        losses.Tweedie(power),
        [0.0, *AMOUNTS],
        lambda y, f: y ** (2 - p) / ((1 - p) * (2 - p)) - y * exp((1 - p) * f) / (1 - p) + exp((2 - p) * f) / (2 - p),
    )


#: name -> (the loss, its targets, its definition)
CASES = {
    "squared": (losses.Squared(), [-1e12, 0.0, 0.4], lambda y, f: (y - f) ** 2),
    "logistic": (losses.Logistic(), [-1.0, 1.0], lambda y, f: log(1 + exp(-y * f))),
    "binomial": (losses.Binomial(), [0.0, 1e-12, 0.4, 1 - 1e-12, 1.0], lambda y, f: log(1 + exp(f)) - y * f),
    "poisson": (losses.Poisson(), [0.0, *AMOUNTS], lambda y, f: exp(f) - y * f + x_log_x(y) - y),
    "gamma": (losses.Gamma(), AMOUNTS, lambda y, f: y * exp(-f) + f - log(y) - 1),
    **{f"tweedie {power}": tweedie(power) for power in (1.01, 1.5, 1.99)},
}
ORDERS = {"value": 0, "derivative": 1, "curvature": 2}


def points(name):
    """Also scores that nearly predict the target, where the terms of a deviance cancel."""
    loss, targets, _ = CASES[name]
    pairs = list(itertools.product(targets, SCORES))
    if loss.link is losses.LOG:
        pairs += [(y, np.log(y) + miss) for y in AMOUNTS for miss in (-1e-6, 1e-3)]
    return np.array(pairs).T.copy()


def differentiated(definition, y, f, order):
    step = mpf(10) ** -30
    below, here, above = (definition(mpf(y), mpf(f) + move) for move in (-step, 0, step))
    return (here, (above - below) / (2 * step), (above - 2 * here + below) / step**2)[order]


def assert_accurate(found, name, order):
    """Within what a few last bits of the score, or of the answer, could change."""
    definition = CASES[name][2]
    for y, f, value in zip(*points(name), found, strict=True):
        exact = differentiated(definition, y, f, order)
        if abs(exact) > 1e300:
            assert value * float(mpmath.sign(exact)) > 1e299, (y, f)
            continue
        nearby = differentiated(definition, y, f + 8 * EPS * max(abs(f), 1), order)
        assert abs(value - exact) <= 1e-13 * abs(exact) + abs(nearby - exact) + 1e-290, (y, f, value, float(exact))


@pytest.mark.parametrize("method", ORDERS)
@pytest.mark.parametrize("name", CASES)
def test_in_numpy(name, method):
    assert_accurate(getattr(CASES[name][0], method)(*points(name)), name, ORDERS[method])


@pytest.mark.parametrize("method", ["derivative", "curvature"])
@pytest.mark.parametrize("name", CASES)
def test_compiled(name, method):
    y, f = points(name)
    compiled = CompiledMethod.of(getattr(CASES[name][0], method))
    assert_accurate(compiled.weighted(y, f, np.ones(len(y)), 1.0), name, ORDERS[method])


@pytest.mark.parametrize("name", CASES)
def test_conjugate(name):
    """At the slope of each score, the supremum is attained at that score."""
    loss, _, definition = CASES[name]
    tried = 0
    for y, f in zip(*points(name), strict=True):
        slope = differentiated(definition, y, f, 1)
        exact = slope * f - definition(mpf(y), mpf(f))
        if max(abs(slope), abs(exact)) > 1e300:
            continue
        g = loss.clip(np.array([y]), np.array([float(slope)]))
        found = loss.conjugate(np.array([y]), g)[0]
        # Rounding the slope moves the conjugate by that much times the score, which is below 750 at an end.
        assert abs(found - exact) <= 1e-13 * abs(exact) + 100 * EPS * abs(slope) * (1 + abs(f)) + 1e-290, (y, f, found)
        tried += 1
    assert tried > 20


@pytest.mark.parametrize("own", range(3))
@pytest.mark.parametrize("f", [[0, 0, 0], [700, 0, -700], [40, 1, 0], [-700, -700.5, -660], [1e12, 1e12 + 1, 1e12]])
def test_softmax(f, own):
    loss = losses.Softmax()
    weights = [exp(mpf(score) - max(f)) for score in f]
    probabilities = [weight / sum(weights) for weight in weights]
    slopes = [p - (k == own) for k, p in enumerate(probabilities)]
    y, scores = np.array([own]), np.array([f], float)

    def close(exact):
        return pytest.approx(np.array(exact, float), rel=1e-12, abs=1e-290)

    assert loss.value(y, scores) == close([-log(probabilities[own])])
    assert loss.derivative(y, scores)[0] == close(slopes)
    assert loss.curvature(y, scores)[0] == close([p * (1 - p) for p in probabilities])
    entropy = float(-sum(map(x_log_x, probabilities)))
    rounding = 40 * EPS * float(1 - probabilities[own])
    assert loss.conjugate(y, np.array([slopes], float))[0] == pytest.approx(-entropy, rel=1e-12, abs=rounding + 1e-290)
