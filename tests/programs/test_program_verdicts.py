import json

import cvxpy as cp
import numpy as np
import pytest

import convexlin as cl

pytestmark = pytest.mark.filterwarnings("ignore")

x, y = cp.Variable(name="x"), cp.Variable(name="y")


def verdict(objective, constraints, point, multipliers=()):
    for variable, value in point.items():
        variable.save_value(np.array(value, dtype=float))
    for constraint, multiplier in zip(constraints, multipliers, strict=False):
        constraint.save_dual_value(np.array(multiplier, dtype=float))
    return cl.verify(cp.Problem(cp.Minimize(objective), constraints))


def failed(certificate):
    return {name for name, check in certificate.checks.items() if not check.ok}


def test_the_worst_constraint_and_entry_are_named():
    M = cp.Variable((2, 3), name="M")
    point = np.ones((2, 3))
    point[1, 2], point[0, 1] = 0.5, 0.9
    certificate = verdict(cp.sum(M), [M <= 2, (M >= 1).set_label("floor")], {M: point}, [0 * point, point**0])
    assert certificate.checks["primal_feasibility"].worst == (1, 1, 2)
    assert "constraint 1 (floor), entry (1, 2)" in str(certificate)


def test_each_condition_fails_alone():
    def at(point, multipliers):
        return failed(verdict(x, [x >= 1, x <= 3], {x: point}, multipliers)) - {"strong_duality"}

    assert at(1, [1, 0]) == set()
    assert at(1, [1.01, 0]) == {"stationarity"}
    assert at(1.01, [1, 0]) == at(1, [2, 1]) == {"complementary_slackness"}
    assert "primal_feasibility" in at(0.99, [1, 0])
    assert "dual_feasibility" in at(1, [0, -1])


def test_only_feasible_multipliers_bound():
    feasible, infeasible = (verdict(x, [x >= 1], {x: 2}, [multiplier]) for multiplier in (1, 1.5))
    assert (feasible.is_bound, feasible.dual_value, feasible.gap) == (True, 1, 1)
    assert (infeasible.is_bound, infeasible.dual_value) == (False, -np.inf)
    nearly = verdict(x, [x >= 1], {x: 1}, [1 + 1e-8])
    assert (nearly.ok, nearly.is_bound) == (True, False)
    assert "an estimate" in str(nearly)
    assert type(nearly).from_dict(json.loads(json.dumps(nearly.to_dict()))) == nearly


def test_missing_multipliers_are_derived_and_named():
    u = cp.Variable(name="u", nonneg=True)
    certificate = verdict(u + x + cp.abs(y), [x >= 1, y >= 2], {u: 0, x: 1, y: 2}, [1])
    assert certificate.ok
    assert certificate.derived == (
        "the multiplier of constraint 1",
        "the multipliers of the atoms",
        "the multipliers of the attributes of u",
    )
    assert verdict(cp.square(x), [x >= 1], {x: 3}).gap == pytest.approx(8)


WRONG = {
    "under a loose bound": (0, [x <= 1e12, y <= 1e12, x >= y], {x: 1, y: 2}),
    "violated beside a large term": (x + y, [x >= 1e9, y >= 0], {x: 1e9, y: -1}, [1, 1]),
    "slack beside a large term": (x + y, [x >= 1e9, y >= 1], {x: 1e9, y: 2}, [1, 1]),
    "a slope beside a large term": (x + (y - 1) ** 2, [x >= 1e9], {x: 1e9, y: 2}, [1]),
    "under a large constant": (cp.abs(y - 1) + 1e15, [], {y: 2}),
    "a tiny objective": (1e-12 * cp.square(y - 1), [], {y: 2}),
    "a tiny optimum": (cp.square(y) - 2e-9 * y, [], {y: 0}),
    "a tiny square": (0, [cp.square(x) <= y, x == 1e-6], {x: 1e-6, y: 1e-13}),
    "a faint slope": (x - 1e-9 * y, [x >= 1, y >= 0], {x: 1, y: 0}, [1, 0]),
    "a faint slope in a norm": (cp.norm(cp.hstack([1e-7 * x - 1, 1])), [x >= -1], {x: 0}, [0]),
    "multipliers that cancel": (-x, [x + y <= 1, x == y, x == y], {x: 0, y: 0}, [0, 1e18, -1e18]),
    "outside a domain": (cp.inv_pos(x) + x, [], {x: -1}),
    "not a number": (x, [x >= 1], {x: np.nan}, [1]),
    "a multiplier that is not a number": (cp.exp(x), [x >= 1], {x: 1}, [np.nan]),
    "a multiplier on its way to infinity": (x, [(x - 1) ** 2 <= 0], {x: 1}, [1e9]),
    "an exponential that underflows": (cp.exp(-x), [], {x: 800}),
}


@pytest.mark.parametrize("name", WRONG)
def test_wrong_answers_fail(name):
    assert not verdict(*WRONG[name]).ok


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize("constant", [0, -2, 1e12])
def test_units_and_constants_change_no_verdict(unit, constant):
    def passes(error):
        objective = (cp.square(x / unit) + y + constant) * unit
        return verdict(objective, [x >= unit, y >= 1], {x: unit * (1 + error), y: 1}, [2, unit]).ok

    assert [passes(error) for error in (0, 1e-10, -1e-10, 1e-4, -1e-4)] == [True, True, True, False, False]


def test_the_problem_is_left_as_it_was():
    w = cp.Variable(3, nonneg=True)
    problem = cp.Problem(cp.Maximize(-cp.sum_squares(w - np.arange(3))), [cp.sum(w) == 1])
    problem.solve(solver="OSQP")

    def state():
        held = [w.value, problem.constraints[0].dual_value, problem.value, problem.status, problem.solver_stats]
        return [id(item) for item in held], w.value.tolist(), problem._cache.key

    before = state()
    assert cl.verify(problem, tol=1e-3).primal_value == pytest.approx(-2, rel=1e-3)
    assert state() == before


def test_refusals():
    problem = cp.Problem(cp.Minimize(cp.Variable(name="unset") ** 2))
    with pytest.raises(cl.InvalidProblemError, match="no value for the variable unset"):
        cl.verify(problem)
    with pytest.raises(cl.InvalidProblemError, match="only tol"):
        cl.verify(problem, w=[1])


@pytest.mark.parametrize("loss", [cp.norm1, cp.sum_squares, cp.norm_inf])
@pytest.mark.parametrize("shift", [1e8, 1.7e9, 1e12])
def test_a_poor_fit_of_large_targets_is_not_taken_for_an_exact_one(loss, shift):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4))
    y = X @ [1, 2, 3, 4] + rng.normal(size=30)
    w, b, f = cp.Variable(4), cp.Variable(), cp.Variable(30)
    optimum = cp.Problem(cp.Minimize(loss(y - X @ w - b))).solve(solver="CLARABEL")
    w.value, b.value = w.value + 0.5, b.value + shift
    shifted = cp.Problem(cp.Minimize(loss(y + shift - X @ w - b)))
    assert not cl.verify(shifted).ok
    for problem in (shifted, cp.Problem(cp.Minimize(loss(y + shift - f)), [f == X @ w + b])):
        assert cl.solve(problem).objective == pytest.approx(optimum, rel=max(1e-6, 1e-15 * shift))
