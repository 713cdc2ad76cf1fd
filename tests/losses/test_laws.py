"""Every loss obeys the laws, and each planted fault breaks the law that it should."""

import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from definitions import LOSSES, PENALTIES, data_for_loss

import convexlin as cl
from convexlin import losses
from convexlin.losses import Box

OURS = [loss for loss, _ in LOSSES.values()] + [
    losses.HardMargin(),
    losses.Huber(1e-3),
    losses.Huber(500),
    losses.Quantile(0.999),
    losses.EpsilonInsensitive(0),
    losses.EpsilonInsensitive(50),
    losses.Tweedie(1.01),
    losses.Tweedie(1.99),
]


@pytest.mark.parametrize("loss", OURS, ids=repr)
def test_our_losses_obey_the_laws(loss):
    assert losses.check(loss) is None


def test_no_loss_is_left_out():
    exported = [getattr(losses, name) for name in losses.__all__]
    concrete = {one for one in exported if isinstance(one, type) and issubclass(one, losses.Loss)}
    assert {one for one in concrete if not one.__abstractmethods__} == {type(loss) for loss in OURS}


def planted(name, **changes):
    """A loss with some parts changed. A function is given the right answer, and then the method's arguments."""
    loss = LOSSES[name][0]

    def changed(method, change):
        return lambda self, *arguments: change(getattr(loss, method)(*arguments), *arguments)

    parts = {part: changed(part, change) if callable(change) else change for part, change in changes.items()}
    return type("Planted", (type(loss),), parts)(**vars(loss))


WRONG_CONJUGATES = {
    "too low": lambda right, y, g: right - 1e-4,
    "too high": lambda right, y, g: right + 1e-4,
    "sign": lambda right, y, g: -right,
    "factor": lambda right, y, g: 1.001 * right,
}


@pytest.mark.parametrize("fault", WRONG_CONJUGATES)
@pytest.mark.parametrize("name", LOSSES)
def test_a_wrong_conjugate_breaks_its_law(name, fault):
    with pytest.raises(losses.BrokenLawError, match=r"the law 'conjugate' at y = .*, f = "):
        losses.check(planted(name, conjugate=WRONG_CONJUGATES[fault]))


@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso"])
@pytest.mark.parametrize("fault", WRONG_CONJUGATES)
@pytest.mark.parametrize("name", [name for name, (loss, _) in LOSSES.items() if isinstance(loss, losses.SmoothLoss)])
def test_a_wrong_conjugate_is_never_certified(name, fault, penalty):
    loss = planted(name, conjugate=WRONG_CONJUGATES[fault])
    with pytest.raises(cl.NotCertifiedError):
        cl.solve(cl.Model(*data_for_loss(name), loss=loss, penalty=PENALTIES[penalty][0]))


WRONG_BOXES = {
    "wide": lambda right, y: tuple(box._replace(lower=1.01 * box.lower, upper=1.01 * box.upper) for box in right),
    "narrow": lambda right, y: tuple(box._replace(lower=0.99 * box.lower, upper=0.99 * box.upper) for box in right),
    "shifted": lambda right, y: tuple(box._replace(target=1.01 * box.target) for box in right),
}


@pytest.mark.parametrize("penalty", ["none", "ridge", "lasso"])
@pytest.mark.parametrize("fault", WRONG_BOXES)
@pytest.mark.parametrize("name", ["hinge", "huber", "quantile", "tube"])
def test_wrong_boxes_are_never_certified(name, fault, penalty):
    """The solvers and the verifier take a piecewise loss's conjugate from its boxes."""
    loss = planted(name, pieces=WRONG_BOXES[fault])
    with pytest.raises(losses.BrokenLawError, match="'pieces'"):
        losses.check(loss)
    with pytest.raises(cl.NotCertifiedError):
        cl.solve(cl.Model(*data_for_loss(name), loss=loss, penalty=PENALTIES[penalty][0]))


FAULTS = [
    ("value", "squared", {"value": lambda right, y, f: right.sum()}),
    ("no NaN", "logistic", {"derivative": lambda right, y, f: -y * np.exp(-y * f) / (1 + np.exp(-y * f))}),
    ("convexity", "squared", {"value": lambda right, y, f: np.log1p(right)}),
    ("bounded below", "logistic", {"value": lambda right, y, f: right - 0.1 * y * f}),
    ("derivative", "poisson", {"derivative": lambda right, y, f: -right}),
    ("derivative", "softmax", {"derivative": lambda right, y, f: 1.001 * right}),
    ("curvature", "gamma", {"curvature": lambda right, y, f: 1.001 * right}),
    ("curvature", "squared", {"curvature": lambda right, y, f: 2.0}),
    ("quadratic", "poisson", {"quadratic": True}),
    ("pieces", "huber", {"pieces": lambda right, y: (right[0]._replace(ridge=1.0),)}),
    ("pieces", "tube", {"pieces": lambda right, y: right[::-1]}),
    ("pieces", "quantile", {"pieces": lambda right, y: (Box(y, 0.1, 0.3),)}),
    ("slopes", "poisson", {"slopes": lambda right, y: (-np.inf, np.inf)}),
    ("slopes", "poisson", {"slopes": lambda right, y: (-y, 1e6)}),
    ("slopes", "binomial", {"slopes": lambda right, y: (-1.0, 1.0)}),
    ("slopes", "gamma", {"slopes": lambda right, y: (-np.inf, 0.999)}),
    ("slopes", "softmax", {"clip": lambda right, y, g: 0.9 * right}),
    ("strictly_convex", "huber", {"strictly_convex": True}),
    ("strictly_convex", "logistic", {"strictly_convex": False}),
    ("finite conjugate", "gamma", {"conjugate": lambda right, y, g: np.where(g == 1, np.nan, right)}),
    ("finite conjugate", "logistic", {"conjugate": lambda right, y, g: right + (g == 0)}),
    ("Fenchel-Young", "squared", {"conjugate": lambda right, y, g: np.where(np.abs(g) > 100, -1e9, right)}),
    ("link", "poisson", {"link": losses.IDENTITY}),
    ("link", "poisson", {"link": losses.Link("log", np.log, np.exp2)}),
    ("in_units", "huber", {"in_units": lambda right, unit: (losses.Huber(0.7), unit**2)}),
    ("primal_form", "poisson", {"primal_form": lambda right, y, f: (cp.exp(f) - cp.multiply(y, f), [])}),
    ("primal_form", "squared", {"primal_form": lambda right, y, f: (cp.multiply(y - f, y - f), [])}),
    ("primal_form", "squared", {"primal_form": lambda right, y, f: (cp.sum(right[0]), [])}),
    ("primal_form", "hinge", {"primal_form": lambda right, y, f: (right[0], [f >= 0])}),
    ("dual_form", "tweedie", {"dual_form": lambda right, y, g: (1.001 * right[0], [])}),
    ("dual_form", "softmax", {"dual_form": lambda right, y, g: (right[0] + 1e-3, right[1])}),
    ("dual_form", "quantile", {"dual_form": lambda right, y, g: (right[0], [])}),
]


@pytest.mark.parametrize(("law", "name", "changes"), FAULTS, ids=[f"{law}-{name}" for law, name, _ in FAULTS])
def test_a_planted_fault_breaks_its_law(law, name, changes):
    with pytest.raises(losses.BrokenLawError) as caught:
        losses.check(planted(name, **changes))
    assert caught.value.law == law


def test_the_error_says_where_and_survives_pickling():
    loss = planted("poisson", derivative=lambda right, y, f: right + (y == 11))
    losses.check(loss)
    with pytest.raises(losses.BrokenLawError, match="Planted loss breaks the law 'derivative' at y = 11") as caught:
        losses.check(loss, y=[3, 11])
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.y == 11
    assert f"f = {error.f:.10g}: it is {np.exp(error.f) - 10:.10g}" in str(error)


def test_refusals():
    with pytest.raises(cl.InvalidProblemError, match="must be an instance"):
        losses.check(losses.Poisson)
    with pytest.raises(cl.InvalidProblemError, match="targets that the Gamma loss accepts"):
        losses.check(losses.Gamma(), y=[0, -1])


def test_the_laws_load_no_slow_package_until_they_run():
    script = "import sys, convexlin; convexlin.losses.check; print({'cvxpy', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
