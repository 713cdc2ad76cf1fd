"""Bad targets, bounds, groups, strengths and offsets are refused, with their place."""

import numpy as np
import pandas as pd
import pytest
from definitions import LOSSES, data_for_loss

import convexlin as cl
from convexlin.kernels import RBF
from convexlin.penalties import ElasticNet, GroupLasso

X, y = data_for_loss("poisson")
FRAME = pd.DataFrame(X, columns=["age", "dose", "mass", "rank"])


def poisson(**options):
    return cl.Model(FRAME, y, loss=cl.losses.Poisson(), **options)


@pytest.mark.parametrize(
    ("name", "value"),
    [("poisson", -1), ("gamma", 0), ("tweedie", -1e-9), ("binomial", 1.5), ("binomial", -0.1), ("huber", np.nan)],
)
def test_an_impossible_target_names_its_row(name, value):
    X, y = data_for_loss(name)
    weights = np.arange(40) % 2  # rows that are left out still count towards its number
    valid = cl.Model(X, y, loss=LOSSES[name][0], sample_weight=weights)
    spoilt = np.where(np.arange(40) == 17, value, y)
    for attempt in (
        lambda: cl.Model(X, spoilt, loss=valid.loss, sample_weight=weights),
        lambda: valid.replace(y=spoilt),
    ):
        with pytest.raises(cl.InvalidProblemError, match="row 17") as caught:
            attempt()
        assert (caught.value.argument, caught.value.row) == ("y", 17)


#: name -> (what raises, the argument, what the message says)
REFUSALS = {
    "crossed bounds": (lambda: poisson(bounds={"dose": (2, 1)}), "bounds", "column dose"),
    "infinite lower bound": (lambda: poisson(bounds=(np.inf, None)), "bounds", "no value"),
    "one number for bounds": (lambda: poisson(bounds=0), "bounds", "pair"),
    "a pair for each column": (lambda: poisson(bounds=[(0, 1)] * 4), "bounds", "pair"),
    "too few bounds": (lambda: poisson(bounds=([0, 0], None)), "bounds", "4 columns"),
    "NaN in bounds": (lambda: poisson(bounds=([0, 0, np.nan, 0], None)), "bounds", "column 2"),
    "unknown name in bounds": (lambda: poisson(bounds={"Dose": (0, 1)}), "bounds", "'Dose'"),
    "names without a frame": (lambda: cl.LeastSquares(X, y, bounds={"dose": (0, 1)}), "bounds", "no names"),
    "bounded kernel": (lambda: poisson(penalty=ElasticNet(l2=1), kernel=RBF(1), bounds=(0, 1)), "bounds", "kernel"),
    "kernel without a ridge": (lambda: poisson(kernel=RBF(1)), "kernel", "ridge"),
    "kernel with l1": (lambda: poisson(penalty=ElasticNet(1, 1), kernel=RBF(1)), "kernel", "ridge"),
    "overlapping groups": (lambda: poisson(penalty=GroupLasso([["age", "dose"], [1]], 1)), "groups", "twice"),
    "group past the end": (lambda: poisson(penalty=GroupLasso([[0, 4]], 1)), "groups", "0 to 3"),
    "flat list of groups": (lambda: poisson(penalty=GroupLasso([0, 0, 1, 1], 1)), "groups", "list"),
    "negative strength": (lambda: GroupLasso([[0]], -1), "strength", "-1"),
    "negative l1": (lambda: poisson(penalty=ElasticNet(l1=[0, 1, -1, 0])), "l1", "-1"),
    "infinite l2": (lambda: poisson(penalty=ElasticNet(l2={"mass": np.inf})), "l2", "inf"),
    "too many strengths": (lambda: poisson(penalty=ElasticNet(l2=[1] * 5)), "l2", "4 columns"),
    "unknown name in l1": (lambda: poisson(penalty=ElasticNet(l1={"height": 1})), "l1", "'height'"),
    "short offset": (lambda: poisson(offset=np.zeros(39)), "offset", "39"),
    "log of no exposure": (lambda: poisson(offset=np.where(np.arange(40) == 9, -np.inf, 0)), "offset", "row 9"),
    "a loss by name": (lambda: cl.Model(X, y, loss="poisson"), "loss", "convexlin.losses"),
    "a loss's class": (lambda: cl.Model(X, y, loss=cl.losses.Poisson), "loss", "convexlin.losses"),
    "a penalty by name": (lambda: poisson(penalty="l2"), "penalty", "convexlin.penalties"),
    "unknown option": (lambda: poisson(penalty=ElasticNet(l2=1)).replace(strength=1), "strength", "replace"),
    "targets of the old loss": (lambda: poisson().replace(loss=cl.losses.Gamma()), "y", "Gamma"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal(case):
    attempt, argument, words = REFUSALS[case]
    with pytest.raises(cl.InvalidProblemError, match=words) as caught:
        attempt()
    assert caught.value.argument == argument


def test_an_offset_in_another_order_is_refused():
    with pytest.raises(cl.InvalidProblemError, match="index"):
        poisson(offset=pd.Series(np.arange(40.0))[::-1])


def test_constraints_that_contradict_the_bounds():
    with pytest.raises(cl.InfeasibleConstraintsError):
        poisson(bounds=(0, None)).subject_to(lambda w, b: [w[0] + w[1] <= -1])


def test_names_mean_their_columns():
    named = poisson(penalty=ElasticNet(l1={"mass": 0.1}), bounds={"dose": (0, None)})
    numbered = poisson(penalty=ElasticNet(l1=[0, 0, 0.1, 0]), bounds=([None, 0, None, None], None))
    assert cl.solve(named).w.tolist() == cl.solve(numbered).w.tolist()
    assert cl.solve(named).w[1] == 0
