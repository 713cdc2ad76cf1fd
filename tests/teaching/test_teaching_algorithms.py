from dataclasses import FrozenInstanceError

import numpy as np
import pytest
import scipy.sparse

import convexlin as cl
from convexlin.kernels import RBF, Polynomial
from convexlin.teaching import gradient_descent_steps, perceptron_steps, smo_steps
from convexlin.teaching.algorithms import steps as shared
from convexlin.teaching.marking.instances import instances

rng = np.random.default_rng(1)
Y = rng.permutation(np.repeat([-1, 1], [18, 12]))
X = rng.normal(size=(30, 2)) + 0.7 * Y[:, None] + 1
APART = X - 1 + 1.5 * Y[:, None]
WEIGHTS = np.arange(30) % 3
XOR = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [-1, -1, 1, 1]


@pytest.mark.parametrize("intercept", [True, False])
def test_the_perceptron_follows_the_rule_and_keeps_novikoff_s_bound(intercept):
    data = APART + 3 * intercept
    steps = list(perceptron_steps(cl.Perceptron(data, Y, intercept=intercept)))
    w, b = np.zeros(2), 0.0
    for step in steps:
        (i,) = step.rows
        assert Y[i] * (data[i] @ w + b) <= 0
        w, b = w + Y[i] * data[i], b + Y[i] * intercept
        assert (*step.w, step.b) == pytest.approx((*w, b))
    assert (Y * (data @ w + b)).min() > 0
    assert [step.done for step in steps] == [False] * (len(steps) - 1) + [True]
    lifted = np.column_stack([data, np.full(30, intercept)])
    widest = cl.solve(cl.HardMarginSVM(lifted, Y, intercept=False)).w
    assert len(steps) <= (lifted**2).sum(axis=1).max() * (widest @ widest)


def test_xor_cycles_or_gives_its_witness_until_a_kernel_helps():
    with pytest.raises(cl.NotSeparableError):
        perceptron_steps(cl.Perceptron(*XOR))
    cycle = list(perceptron_steps(cl.Perceptron(*XOR), max_steps=20))
    assert len(cycle) == 20
    assert not any(step.done for step in cycle)
    *_, last = perceptron_steps(cl.Perceptron(*XOR, kernel=Polynomial(2)))
    assert last.w is None
    assert (XOR[1] * (Polynomial(2)(XOR[0], XOR[0]) @ (XOR[1] * last.alpha) + last.b) > 0).all()


@pytest.mark.parametrize(
    "problem",
    [
        cl.Logistic(X, Y),
        cl.Logistic(X * [1, 20] + 5, Y),
        cl.Logistic(scipy.sparse.csr_array(X), Y, l2=0.1, sample_weight=WEIGHTS, intercept=False),
    ],
    ids=repr,
)
def test_gradient_descent_reaches_the_certified_optimum(problem):
    steps, fit = list(gradient_descent_steps(problem)), cl.solve(problem)
    assert cl.verify(problem, w=steps[-1].w, b=steps[-1].b, tol=1e-4).ok
    assert steps[-1].primal_value == pytest.approx(fit.objective, rel=1e-8)
    assert np.diff([step.loss for step in steps]).max() < 1e-14
    assert max(step.dual_value for step in steps) <= fit.objective + 1e-12


def test_a_fixed_rate_takes_the_textbook_step():
    step = next(gradient_descent_steps(cl.Logistic(X, Y), rate=0.5))
    assert (*step.w, step.b) == pytest.approx((*(0.5 * Y @ X / 60), 0.5 * Y.sum() / 60))


def test_the_squared_error_stalls_when_confidently_wrong_and_ends_elsewhere():
    problem, options = cl.Logistic(APART, Y, l2=1e-4), {"rate": 1, "start": [-4, -4, 0], "max_steps": 30}
    entropy, squares = (
        list(gradient_descent_steps(problem, loss, **options)) for loss in ("cross_entropy", "squared_error")
    )
    assert entropy[-1].primal_value < 0.1
    assert squares[-1].primal_value > 10
    *_, last = gradient_descent_steps(cl.Logistic(X, Y), "squared_error")
    assert last.done
    assert last.dual_value is None

    def mean_square(z):
        return np.mean(((Y > 0) - 1 / (1 + np.exp(-X @ z[:2] - z[2]))) ** 2)

    z = np.append(last.w, last.b)
    assert last.loss == pytest.approx(mean_square(z))
    assert min(mean_square(z + move) for move in 0.01 * np.vstack([np.eye(3), -np.eye(3)])) > last.loss


SVMS = [
    cl.SoftMarginSVM(X, Y),
    cl.SoftMarginSVM(X, Y, C=1e-3),
    cl.SoftMarginSVM(scipy.sparse.csr_array(X), Y, C=3, sample_weight=WEIGHTS),
    cl.SoftMarginSVM(X, Y, C=5, kernel=RBF(0.5)),
    cl.SoftMarginSVM(X, Y, loss="squared_hinge"),
    cl.HardMarginSVM(APART, Y),
    cl.HardMarginSVM(*XOR, kernel=Polynomial(2)),
    *(cl.SoftMarginSVM(X, y, C=0.3) for kind, X, y in instances(cl.SoftMarginSVM, 0) if "classes" not in kind),
]


@pytest.mark.parametrize("problem", SVMS, ids=repr)
def test_smo_moves_pairs_up_the_dual_to_the_certified_optimum(problem):
    fit, before, value = cl.solve(problem), np.zeros(problem.n_samples), 0.0
    for step in smo_steps(problem):
        j, (low, high) = step.rows[1], step.bounds
        assert set(np.flatnonzero(np.abs(step.alpha - before) > 1e-13)) <= set(step.rows)
        assert step.alpha[j] == pytest.approx(np.clip(step.unclipped, low, high), abs=1e-13)
        assert value - 1e-12 <= step.dual_value <= fit.objective + 1e-12 <= step.primal_value + 2e-12
        assert ("clipped" in str(step)) == step.clipped
        before, value = step.alpha, step.dual_value
    assert step.done
    assert step.gap <= 1e-6 * fit.objective
    assert cl.verify(problem, w=step.w, b=step.b, alpha=step.alpha).ok


def test_steps_are_frozen():
    step = next(smo_steps(SVMS[0]))
    with pytest.raises(FrozenInstanceError):
        step.b = 0
    with pytest.raises(ValueError, match="read-only"):
        step.alpha[0] = 1


def test_running_out_of_steps_is_an_error(monkeypatch):
    monkeypatch.setattr(shared, "MOST_STEPS", 3)
    with pytest.raises(cl.NotCertifiedError, match="3 steps"):
        list(smo_steps(SVMS[0]))
    with pytest.raises(cl.SeparationError):
        gradient_descent_steps(cl.Logistic(APART, Y))


@pytest.mark.parametrize(
    "call",
    [
        lambda: smo_steps(cl.Logistic(X, Y)),
        lambda: smo_steps(cl.SoftMarginSVM(X, Y, intercept=False)),
        lambda: smo_steps(cl.SoftMarginSVM(np.tile(X, (200, 1)), np.tile(Y, 200))),
        lambda: smo_steps(SVMS[0], max_steps=-1),
        lambda: perceptron_steps(X),
        lambda: gradient_descent_steps(cl.Logistic(X, Y, l1=0.1)),
        lambda: gradient_descent_steps(cl.Logistic(X, Y), "hinge"),
        lambda: gradient_descent_steps(cl.Logistic(X, Y), start=[1, 2]),
        lambda: gradient_descent_steps(cl.Logistic(X, Y, l2=1), rate=3),
    ],
)
def test_what_an_algorithm_cannot_do_is_refused_at_once(call):
    with pytest.raises(cl.InvalidProblemError):
        call()
