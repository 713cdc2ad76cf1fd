"""Every loss with every penalty through ``solve``, against the same model stated afresh."""

import numpy as np
import pytest
import scipy.sparse
from definitions import LOSSES, PENALTIES, data_for_loss
from numpy.testing import assert_allclose
from stated import optimum

import convexlin as cl
from stress.judge import judge
from stress.problems import draw_composed

WEIGHTS = np.arange(40) % 4 * 0.7
every_loss = pytest.mark.parametrize("name", LOSSES)
every_penalty = pytest.mark.parametrize("penalty", PENALTIES)


def build(name, penalty, storage=np.asarray, **options):
    X, y = data_for_loss(name)
    return cl.Model(storage(X), y, loss=LOSSES[name][0], penalty=PENALTIES[penalty][0], **options)


def expected(name, penalty, **options):
    fields = {key: value for key, value in vars(PENALTIES[penalty][0]).items() if not key.startswith("_")}
    return pytest.approx(optimum(name, *data_for_loss(name), **fields, **options), rel=1e-7)


def offset_for(name):
    return np.random.default_rng(1).standard_normal((40, 3) if name == "softmax" else 40) / 2


def side_constraints(w, b):
    return [w[0] + w[2] <= 0.3, w[1] == w[3] - 0.1]


def objective_of(problem):
    assert judge(problem, ["solve"]) == {"solve": "certified"}
    return cl.solve(problem).objective


@every_penalty
@every_loss
def test_dense_and_sparse(name, penalty):
    best = expected(name, penalty)
    assert objective_of(build(name, penalty)) == best
    assert objective_of(build(name, penalty, scipy.sparse.csr_array)) == best


@every_penalty
@every_loss
def test_weights_and_offset(name, penalty):
    problem = build(name, penalty, sample_weight=WEIGHTS, offset=offset_for(name))
    assert objective_of(problem) == expected(name, penalty, weights=WEIGHTS, offset=offset_for(name))


@every_penalty
@every_loss
def test_bounds_without_intercept(name, penalty):
    problem = build(name, penalty, bounds={0: (None, 0.2), 1: (0, None), 3: (0.1, 0.4)}, intercept=False)
    best = expected(name, penalty, constraints=lambda w, b: [w[0] <= 0.2, w[1] >= 0, w[3] >= 0.1, w[3] <= 0.4, b == 0])
    assert objective_of(problem) == best


@every_penalty
@every_loss
def test_side_constraints_with_a_bound(name, penalty):
    problem = build(name, penalty, bounds={2: (0.2, None)}).subject_to(side_constraints)
    best = expected(name, penalty, constraints=lambda w, b: [*side_constraints(w, b), w[2] >= 0.2])
    assert objective_of(problem) == best


@every_loss
def test_kernel(name):
    X, y = data_for_loss(name)
    root = np.linalg.cholesky(np.exp(-0.4 * ((X[:, None] - X) ** 2).sum(axis=2)))
    problem = build(name, "ridge", kernel=cl.kernels.RBF(0.4), sample_weight=WEIGHTS, offset=offset_for(name))
    best = optimum(name, root, y, l2=0.1, weights=WEIGHTS, offset=offset_for(name))
    assert objective_of(problem) == pytest.approx(best, rel=1e-7)


@every_penalty
@every_loss
def test_corrupted_answers_fail(name, penalty):
    problem = build(name, penalty, sample_weight=WEIGHTS, offset=offset_for(name), bounds={0: (None, 0.2)})
    fit = cl.solve(problem)
    parts = {"w": fit.w, "b": fit.b, "alpha": fit.alpha}
    cl.verify(problem, **parts).require()
    shift = np.array([0.01, 0, 0]) if name == "softmax" else 0.01
    for change in ({"w": fit.w - shift}, {"w": fit.w + shift}, {"b": fit.b + 30 * shift}, {"alpha": 0.99 * fit.alpha}):
        assert not cl.verify(problem, **parts | change).ok, change.keys()


@every_loss
@pytest.mark.parametrize("forgotten", ["sample_weight", "offset", "bounds"])
def test_the_answer_to_another_problem_fails(name, forgotten):
    options = {"sample_weight": WEIGHTS, "offset": offset_for(name), "bounds": (-0.1, 0.1)}
    other = cl.solve(build(name, "elastic", **options | {forgotten: None}))
    assert not cl.verify(build(name, "elastic", **options), w=other.w, b=other.b).ok


@every_loss
def test_replace_is_building_afresh(name):
    X, y = data_for_loss(name)
    options = {"sample_weight": WEIGHTS, "offset": offset_for(name), "bounds": (-0.3, 0.3)}
    problem = build(name, "ridge", **options)
    before = cl.solve(problem).objective
    changes = [
        (problem.replace(l1=0.03), build(name, "elastic", **options)),
        (problem.replace(penalty=PENALTIES["groups"][0]), build(name, "groups", **options)),
        (problem.replace(y=y[::-1]), cl.Model(X, y[::-1], **problem.options, **options)),
    ]
    for replaced, fresh in changes:
        assert replaced.rows is problem.rows
        assert_allclose(cl.solve(replaced).objective, cl.solve(fresh).objective, rtol=1e-10)
    assert cl.solve(problem).objective == before


@pytest.mark.parametrize("name", [name for name in LOSSES if name != "softmax"])
def test_replacing_the_loss(name):
    problem = cl.Model(*data_for_loss(name), loss=cl.losses.Quantile(0.9)).replace(loss=LOSSES[name][0])
    assert cl.solve(problem).objective == expected(name, "none")


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_awkward_compositions(first):
    outcomes = {seed: judge(draw_composed(seed), ["solve"])["solve"] for seed in range(first, first + 50)}
    assert [seed for seed, outcome in outcomes.items() if outcome == "missed"] == []


def test_replace_does_not_read_the_callers_strengths_again():
    X, y = data_for_loss("squared")
    l1 = np.full(4, 0.01)
    problem = cl.Model(X, y, loss=cl.losses.Squared(), penalty=cl.penalties.ElasticNet(l1=l1))
    l1[:] = 5
    assert cl.solve(problem.replace(y=y)).objective == pytest.approx(cl.solve(problem).objective)
