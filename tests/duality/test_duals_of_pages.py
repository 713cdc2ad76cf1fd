"""Dualising each primal page gives what its hand-written dual page states."""

from pathlib import Path

import numpy as np
import pytest
from definitions import LOSSES, PENALTIES, data_for_loss
from models import MODELS, build, data_for

import convexlin as cl
from convexlin.formulation.symbols import page_for

RBF = cl.kernels.RBF(0.3)
WEIGHTS = {"sample_weight": np.arange(40) % 4}


def regression(model, loss, **options):
    return model(*data_for_loss(loss), **WEIGHTS, **options)


def general(loss, penalty, **options):
    return cl.Model(*data_for_loss(loss), loss=LOSSES[loss][0], penalty=PENALTIES[penalty][0], **options)


X, y = data_for_loss("hinge")
PROBLEMS = {
    **{name: build(name, *data_for(name, n=30)) for name in MODELS},
    "poisson": regression(cl.Poisson, "poisson", l1=0.03, l2=0.1),
    "quantile": regression(cl.Quantile, "quantile", q=0.3, l1=0.03),
    "huber": regression(cl.Huber, "huber", delta=0.7, l2=0.1),
    "svr": regression(cl.SVR, "tube", C=2.0),
    "nu": cl.NuSVM(X + y[:, None] / 2, y),
    "one class": cl.OneClassSVM(X + 2, nu=0.3),
    "kernel svr": regression(cl.SVR, "tube", kernel=RBF),
    "kernel ridge": regression(cl.LeastSquares, "squared", l2=0.1, kernel=RBF),
    "kernel logistic": regression(cl.Logistic, "logistic", l2=0.1, kernel=RBF),
    "kernel nu": cl.NuSVM(X, y, nu=0.4, kernel=RBF),
    "kernel one class": cl.OneClassSVM(X, nu=0.3, kernel=RBF),
    "any loss with a kernel": general("huber", "ridge", kernel=RBF),
    "bounds": general("squared", "lasso", bounds=(0, None)),
    **{
        f"{loss}, {penalty}": general(loss, penalty)
        for loss, penalty in zip(LOSSES, 2 * list(PENALTIES)[::-1], strict=True)
    },
}


def test_every_primal_page_is_among_them():
    pages = {file.stem for file in Path(cl.primal.__file__).parent.glob("*.py")} - {"__init__", "penalty"}
    assert {page_for(problem, "primal") for problem in PROBLEMS.values()} == pages


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_derived_dual_agrees_with_the_written_one(name):
    primal, written = cl.primal.formulate(PROBLEMS[name]), cl.dual.formulate(PROBLEMS[name])
    derived = cl.dualize(primal)
    assert derived.cvxpy.solve(solver="CLARABEL") == pytest.approx(written.cvxpy.solve(solver="CLARABEL"), abs=1e-6)
    multipliers = dict(zip(primal.constraints, derived.multipliers, strict=True))
    if "margin" in multipliers:
        assert list(derived.variables.values()) == derived.cvxpy.variables() == [multipliers["margin"]]
        np.testing.assert_allclose(multipliers["margin"].value, written.variables["alpha"].value, atol=2e-3)
