"""What a formulation shows is the user's own problem, with its values and multipliers."""

import cvxpy as cp
import numpy as np
import pytest
from definitions import LOSSES, PENALTIES, data_for_loss
from kkt import assert_kkt
from models import MODELS, WEIGHTED, build, data_for
from numpy.testing import assert_allclose

import convexlin as cl

SIDES = pytest.mark.parametrize("side", [cl.primal, cl.dual], ids=["primal", "dual"])


@SIDES
@pytest.mark.parametrize("name", MODELS)
def test_every_named_page_holds_an_optimal_pair(name, side):
    X, y = data_for(name)
    weights = {"sample_weight": np.arange(len(y)) % 4} if name in WEIGHTED else {}
    formulation = side.formulate(build(name, X if "kernel" in MODELS[name][1] else 300 * X + 4000, y, **weights))
    assert_kkt(formulation, formulation.solve().objective)


@SIDES
@pytest.mark.parametrize(("loss", "penalty"), list(zip(LOSSES, 2 * list(PENALTIES)[::-1], strict=True)))
def test_every_general_page_holds_an_optimal_pair(loss, penalty, side):
    X, y = data_for_loss(loss)
    bounds = ([-np.inf, -1e-4, -np.inf, -200], [5e-4, np.inf, np.inf, 200])
    problem = cl.Model(300 * X + 4000, y, loss=LOSSES[loss][0], penalty=PENALTIES[penalty][0], bounds=bounds)
    formulation = side.formulate(problem.subject_to(lambda w, b: [w[2] >= w[0] + 1e-3, w[3] <= 7]))
    assert_kkt(formulation, formulation.solve().objective)


@SIDES
@pytest.mark.parametrize("loss", ["softmax", "tube"])
def test_a_general_kernel_page_holds_an_optimal_pair(loss, side):
    options = {"loss": LOSSES[loss][0], "penalty": PENALTIES["ridge"][0], "kernel": cl.kernels.Polynomial(2, 30, 1)}
    formulation = side.formulate(cl.Model(*data_for_loss(loss), **options))
    assert_kkt(formulation, formulation.solve().objective, tol=1e-5)


def test_the_page_has_the_users_data_and_constraints():
    X, y = data_for("LeastSquares-plain")
    X, y = 1e3 * X + 1e5, 1e4 * y
    primal = cl.primal.formulate(cl.LeastSquares(X, y))
    w, b = primal.variables["w"], primal.variables["b"]
    assert (type(w), type(b)) == (cp.Variable, cp.Variable)
    assert {X.tobytes(), y.tobytes()} <= {constant.value.tobytes() for constant in primal.cvxpy.constants()}

    mine = [1e3 * w[0] <= 2, cp.sum(w) == 30, cp.NonNeg(w)]
    constrained = primal.subject_to(*mine)
    assert all(shown is given for shown, given in zip(constrained.cvxpy.constraints[1:], mine, strict=True))
    fit = constrained.solve()
    for constraint, price in zip(mine, fit.prices, strict=True):
        assert_allclose(constraint.dual_value, price)
    assert mine[0].dual_value > 0
    assert_allclose(constrained.constraints["residual"].dual_value, 2 * (y - fit.predict(X)) / len(y), atol=1e-6)
    assert [*w.value, b.value] == [*fit.w, fit.b]


def test_the_check_of_these_tests_can_fail():
    primal = cl.primal.formulate(build("soft"))
    objective = primal.solve().objective
    slack = primal.constraints["slack"]
    slack.save_dual_value(1.01 * slack.dual_value)
    with pytest.raises(AssertionError, match="xi"):
        assert_kkt(primal, objective)
