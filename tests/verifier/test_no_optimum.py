"""Losses that fall for ever, and what stops them."""

import numpy as np
import pandas as pd
import pytest
from definitions import data_for_loss
from numpy.testing import assert_allclose
from reference_data import data_file
from sklearn.datasets import load_svmlight_file

import convexlin as cl
from convexlin.losses import Binomial, Logistic, Poisson, Tweedie
from convexlin.penalties import ElasticNet, GroupLasso
from stress.judge import judge
from stress.problems import draw

WITNESS = {"solve": "witness"}
CELLS = np.repeat(np.eye(3)[:, 1:], 3, axis=0)
#: The last of three cells holds only zeros.
EMPTY_CELL = np.array([0.2, 0.5, 0.8, 0.0, 0.3, 0.3, 0, 0, 0])
with_zeros = pytest.mark.parametrize("loss", [Poisson(), Tweedie(1.3), Binomial()], ids=str)


def witness_of(problem):
    assert judge(problem, ["solve"]) == WITNESS
    with pytest.raises(cl.SeparationError) as caught:
        cl.solve(problem)
    return caught.value


@with_zeros
@pytest.mark.parametrize("options", [{}, {"offset": np.linspace(-1, 1, 9)}, {"bounds": (None, 5)}], ids=list)
def test_an_empty_cell(loss, options):
    error = witness_of(cl.Model(CELLS, EMPTY_CELL, loss=loss, **options))
    assert (error.kind, error.infinite) == ("quasi", (1,))
    assert_allclose([*error.witness.w, error.witness.b], [0, -1, 0], atol=1e-12)


@with_zeros
def test_a_cell_emptied_by_a_weight_of_zero(loss):
    y, weights = np.append(EMPTY_CELL[:-1], 0.5), np.append(np.ones(8), 0)
    assert witness_of(cl.Model(CELLS, y, loss=loss, sample_weight=weights)).infinite == (1,)


@with_zeros
@pytest.mark.parametrize("written", ["bounds", "subject_to"])
def test_a_limit_that_blocks_the_direction_gives_an_optimum(loss, written):
    problem = cl.Model(CELLS, EMPTY_CELL, loss=loss, bounds={1: (-6, None)} if written == "bounds" else None)
    fit = cl.solve(problem if written == "bounds" else problem.subject_to(lambda w, b: [w[1] >= -6]))
    assert fit.w[1] == pytest.approx(-6, abs=1e-12)
    assert fit.predict(CELLS)[3] == pytest.approx(0.2)


@with_zeros
def test_nothing_but_zeros(loss):
    error = witness_of(cl.Model(CELLS, np.zeros(9), loss=loss, penalty=ElasticNet(l2=1)))
    assert (error.kind, error.infinite) == ("complete", ())
    assert error.witness.b < 0


def test_shares_that_are_separated_around_one_mixed_dose():
    error = witness_of(cl.Model([[1], [2], [3], [4], [5]], [0, 0, 0.4, 1, 1], loss=Binomial()))
    assert_allclose([*error.witness.w, error.witness.b], [1, -3])


@pytest.mark.parametrize("penalty", [ElasticNet(l1=[1, 1, 0]), ElasticNet(l2=[1, 1, 0]), GroupLasso([[0, 1]], 1)])
@pytest.mark.parametrize("loss", [Logistic(), cl.losses.Softmax(), Binomial(), Poisson()], ids=str)
def test_a_free_column_separates_under_a_penalty_on_the_others(loss, penalty):
    rng = np.random.default_rng(0)
    y = np.arange(30) % (3 if loss.most_classes > 2 else 2)
    X = np.column_stack([rng.standard_normal((30, 2)), (y == 0) & (np.arange(30) < 12)])
    assert witness_of(cl.Model(X, y, loss=loss, penalty=penalty)).infinite == (2,)
    assert judge(cl.Model(X, y, loss=loss, penalty=penalty, bounds=(-4, 4)), ["solve"]) == {"solve": "certified"}


@pytest.mark.parametrize("seed", [12973, 14464, 16095])
def test_drawn_problems_without_an_optimum(seed):
    assert judge(draw(seed), ["solve"]) == WITNESS


def test_softmax_on_pen_strokes():
    X, y = load_svmlight_file(data_file("libsvm/pendigits.t"))
    assert judge(cl.Softmax(X.toarray(), y), ["solve"]) == WITNESS


def test_softmax_on_the_zoning_of_houses():
    houses = pd.read_csv(data_file("csv/ames.csv.gz"))
    X = houses.select_dtypes("number").dropna(axis=1)
    assert judge(cl.Softmax(X, houses["MS_Zoning"]), ["solve"]) == WITNESS


@with_zeros
def test_nothing_but_zeros_under_a_kernel(loss):
    problem = cl.Model(CELLS, np.zeros(9), loss=loss, penalty=ElasticNet(l2=1), kernel=cl.kernels.RBF(1.0))
    assert witness_of(problem).witness.b < 0


def test_a_kernel_model_without_an_optimum_is_not_certified():
    X = data_for_loss("poisson")[0]
    problem = cl.Model(X, np.zeros(40), loss=cl.losses.Poisson(), penalty=ElasticNet(l2=1), kernel=cl.kernels.RBF(1.0))
    assert not cl.verify(problem, alpha=np.zeros(40), b=-800).ok
