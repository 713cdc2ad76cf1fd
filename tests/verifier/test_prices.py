"""A price is a rate only where it is the only one."""

import numpy as np
import pytest
from definitions import LOSSES, data_for_loss
from stated import optimum

import convexlin as cl

#: Ways to hold the first coefficient at 0.1, each with more than one set of prices.
REDUNDANT = {
    "twice": lambda w, b: [w[0] <= 0.1, 3 * w[0] <= 0.3],
    "from both sides": lambda w, b: [w[0] <= 0.1, w[0] >= 0.1],
    "implied": lambda w, b: [w[0] <= 0.1, w[1] >= 0, w[0] - w[1] <= 0.1],
}
NAMES = ["squared", "logistic", "poisson", "huber", "quantile"]


@pytest.mark.parametrize("name", NAMES)
def test_a_unique_price_is_the_rate(name):
    X, y = data_for_loss(name)
    fit = cl.solve(cl.Model(X, y, loss=LOSSES[name][0]).subject_to(lambda w, b: [w[0] <= 0.1, w[1] <= 50]))
    tight = optimum(name, X, y, constraints=lambda w, b: [w[0] <= 0.0999])
    loose = optimum(name, X, y, constraints=lambda w, b: [w[0] <= 0.1001])
    assert fit.unique["prices"] is True or (name == "quantile" and fit.unique["prices"] is None)
    assert fit.prices == pytest.approx(((tight - loose) / 2e-4, 0), rel=1e-3)


@pytest.mark.parametrize("written", REDUNDANT)
@pytest.mark.parametrize("name", NAMES)
def test_redundant_constraints_have_no_unique_prices(name, written):
    problem = cl.Model(*data_for_loss(name), loss=LOSSES[name][0]).subject_to(REDUNDANT[written])
    assert cl.solve(problem).unique["prices"] is False


def test_a_constraint_at_a_kink_of_the_penalty_has_no_unique_price():
    """The objective is ``(w + 1)² + |w|/2``, so any price from 1.5 to 2.5 holds ``w`` at 0."""
    problem = cl.LeastSquares([[1.0]], [-1.0], l1=0.5, intercept=False).subject_to(lambda w, b: [w >= 0])
    assert cl.solve(problem).unique["prices"] is not True
    verdicts = [cl.verify(problem, w=[0], prices=[np.array([price])]).ok for price in (1.4, 1.6, 2.4, 2.6)]
    assert verdicts == [False, True, True, False]
