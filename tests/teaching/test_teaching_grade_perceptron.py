"""Any separator is a right perceptron, in primal or dual form."""

import numpy as np
import pytest
import scipy.sparse

import convexlin as cl
from convexlin.kernels import Polynomial
from convexlin.teaching import grade, perceptron_steps

OR = cl.Perceptron([[0, 0], [0, 1], [1, 0], [1, 1]], [-1, 1, 1, 1])
PAIR = cl.Perceptron([[1], [2]], [-1, 1])  # by hand: 8 updates on the first row and 5 on the second


@pytest.mark.parametrize("scale", [1e-20, 0.01, 1, 1e9])
@pytest.mark.parametrize("digits", [None, 1])
def test_the_scale_is_free_but_no_row_may_lie_on_the_boundary(scale, digits):
    w = scale * np.array([2, 3])
    passes = [grade(OR, w=w, b=scale * b, digits=digits).ok for b in (0.01, 0, -0.01, -1.99, -2, -2.01)]
    assert passes == [False, False, True, True, False, False]


def test_a_score_that_is_zero_in_decimals_is_zero():
    result = grade(cl.Perceptron([[0.1, 0.2], [0, 0]], [1, -1]), w=[1, 1], b=-0.3)
    assert "Row 0 has y·f = 0," in result.feedback


def test_one_part_passes_if_the_other_can_be_found():
    assert [grade(OR, w=w).ok for w in ([0.1, 5], [0, 1], [0, 0])] == [True, False, False]
    assert [grade(OR, b=b).ok for b in (-1e-6, 0, 1)] == [True, False, False]
    assert all(grade(cl.Perceptron([[-1], [1]], [-1, 1]), b=b) for b in (-5, 0, 5))
    through_origin = cl.Perceptron([[-1], [1]], [-1, 1], intercept=False)
    assert grade(through_origin, w=0.1)
    assert not grade(through_origin, w=1, b=0.1)


def test_counts_of_updates():
    assert grade(PAIR, alpha=[8, 5])
    assert grade(PAIR, alpha=[8, 5], w=2, b=-3)
    assert grade(PAIR, alpha=[0.8, 0.5], w=0.2, b=-0.3)
    assert grade(PAIR, alpha=[5, 4], b=-4)  # b moved by R² = 4
    assert "Row 0" in grade(PAIR, alpha=[1, 1]).feedback
    assert "w is not" in grade(PAIR, alpha=[8, 5], w=2.5, b=-3).feedback
    assert "b is not" in grade(PAIR, alpha=[8, 5], b=-2.5).feedback
    assert grade(PAIR, alpha=[-8, 5], b=-3).mistakes == ("signed_alpha",)


def test_the_dual_problem_s_optimum_is_right_but_is_no_classifier():
    assert grade(PAIR, alpha=[0, 0])
    assert grade(PAIR, alpha=[0, 0], w=2, b=-3)
    assert not grade(PAIR, alpha=[0, 0], b=-3)


def test_slips_of_sign_are_guessed():
    assert grade(OR, w=[2, 2], b=1).mistakes == ("sign_of_b",)
    assert grade(OR, w=[-2, -2], b=1).mistakes == ("classes_swapped",)


@pytest.mark.parametrize("kernel", [None, Polynomial(2)])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("seed", range(5))
def test_the_algorithm_passes_at_its_last_step_and_not_before(seed, layout, kernel):
    X = np.random.default_rng(seed).integers(-9, 10, (8, 2)) / 10
    problem = cl.Perceptron(layout(X), X[:, 0] > X[:, 0].mean(), kernel=kernel)
    for step in list(perceptron_steps(problem))[-3:]:
        assert grade(problem, alpha=step.alpha, b=step.b).ok == step.done
        if kernel is None:
            assert grade(problem, w=step.w, b=step.b).ok == step.done
