"""Repeated samples are merged, and the answer is that of the table of counts."""

import numpy as np
import pytest
import scipy.sparse
from definitions import LOSSES, data_for_loss
from numpy.testing import assert_allclose

import convexlin as cl
from convexlin.data.repeats import repeats
from convexlin.data.rows import Rows
from convexlin.penalties import ElasticNet


@pytest.mark.parametrize("kernel", [None, cl.kernels.RBF(0.5)], ids=str)
@pytest.mark.parametrize("name", [name for name in LOSSES if name != "squared"])
def test_the_answer_is_that_of_the_counts(name, kernel):
    X, y = data_for_loss(name)
    rng = np.random.default_rng(0)
    chosen = rng.integers(len(y), size=600 if kernel else 6000)
    weights = rng.uniform(0, 2, len(chosen))
    options = {"loss": LOSSES[name][0], "penalty": ElasticNet(l2=0.01), "kernel": kernel}
    fit = cl.solve(cl.Model(X[chosen], y[chosen], sample_weight=weights, **options))
    counted = cl.solve(cl.Model(X, y, sample_weight=np.bincount(chosen, weights, len(y)), **options))
    assert [attempt.method for attempt in fit.trace] == [f"{counted.solver}, on merged rows"]
    assert_allclose(fit.decision_function(X), counted.decision_function(X), atol=1e-6)
    assert cl.solve(fit.problem.replace(l2=0.02), start=fit).objective > fit.objective


@pytest.mark.parametrize("storage", [np.array, scipy.sparse.csr_array])
def test_only_equal_rows_with_equal_labels_are_merged(storage):
    rows = Rows(storage([[1.0, 0], [0, 1], [1, 0], [1, 0], [1, 1], [0, 1]]))
    firsts, groups = repeats(rows, np.array([1.0, 1, 1, 2, 1, 1]))
    assert (firsts.tolist(), groups.tolist()) == ([0, 1, 3, 4], [0, 1, 0, 2, 3, 1])


def test_separated_repeats_give_a_witness():
    with pytest.raises(cl.SeparationError):
        cl.solve(cl.Logistic(np.tile([[0.0], [1], [1]], (2000, 1)), np.tile([0, 0, 1], 2000)))
