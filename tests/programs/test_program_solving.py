import dataclasses
import pickle
import signal
import threading
import types

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize
from reference_data import data_file

import convexlin as cl
from convexlin import watch
from convexlin.programs import attempts, backends, clarabel_call, ordering, solving
from convexlin.programs.backends import Outcome
from convexlin.programs.conic import Pair
from convexlin.programs.slater import slater
from stress import maros_meszaros, verdicts

pytestmark = pytest.mark.filterwarnings("ignore")

x, y, t = (cp.Variable(name=name) for name in "xyt")
v, w = cp.Variable(2, name="v"), cp.Variable(5, name="w")
S, X = cp.Variable((2, 2), PSD=True, name="S"), cp.Variable((3, 3), symmetric=True, name="X")
A = np.random.default_rng(0).normal(size=(20, 5))
up, down = np.array([1, 1]), np.array([1, -1])


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def most(objective, *constraints):
    return cp.Problem(cp.Maximize(objective), list(constraints))


def test_a_linear_program_holds_its_answer_and_its_prices():
    problem = most(3 * x + 5 * y, x <= 4, 2 * y <= 12, 3 * x + 2 * y <= 18, x >= 0, y >= 0)
    fit = cl.solve(problem)
    assert (fit.objective, problem.value, x.value, y.value) == pytest.approx((36, 36, 2, 6))
    assert [c.dual_value for c in problem.constraints] == pytest.approx([0, 1.5, 1, 0, 0], abs=1e-6)
    assert fit.multipliers == pytest.approx([0, 1.5, 1, 0, 0], abs=1e-6)
    assert (problem.status, fit.solver, fit.trace) == ("optimal", "CLARABEL", ("CLARABEL: passes every check",))
    assert pickle.loads(pickle.dumps(fit)).certificate.ok
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.objective = 0


KNOWN = {
    "one-variable QCQP": (least(x**2 + 1, (x - 3) ** 2 <= 1), 5),
    "no constraints": (least(cp.abs(x - 1) + cp.abs(x)), 1),
    "zero at the origin": (least(x, x >= 0), 0),
    "exact fit": (least(cp.sum_squares(A @ w - A @ np.arange(5))), 0),
    "flat around its optimum": (least(cp.sum(cp.pos(cp.norm(v) - 5))), 0),
    "feasibility": (least(3, cp.norm(w) <= 1, cp.sum(w) == 1), 3),
    "an entry at the edge of a domain": (most(cp.sum(cp.entr(w)) - 40 * w[0], cp.sum(w) == 1), np.log(4)),
    "a huge square": (least(x, x**2 <= 1e12), -1e6),
    "a tiny square": (least(x, x**2 <= 1e-12), -1e-6),
    "a huge exponential": (least(cp.exp(x), x >= 30), np.exp(30)),
    "a tiny exponential": (least(cp.exp(x), x >= -30), np.exp(-30)),
    "a tiny reciprocal": (least(cp.inv_pos(x), x <= 1e6), 1e-6),
    "infinite sides": (least(cp.sum(v), v >= np.array([0, -np.inf]), v[1] >= 1, v <= np.inf, v <= 1e20), 1),
    "a constraint listed twice": (least(x, *[x >= 1] * 2), 1),
    "a determinant": (most(cp.log_det(S), cp.trace(S) <= 4), np.log(4)),
    "a power cone": (most(t, cp.PowCone3D(x, y, t, 0.5), x + y <= 2), 1),
    "no interior, but multipliers": (least(x, cp.norm(cp.hstack([x - 1, y])) <= 0), 1),
    "partial minimisation": (least(partial_optimize(least(t, t >= x, t >= -2 * x), [t]) + x / 2 + 1), 1),
    "a constant beside a huge one": (least(cp.sum(cp.square(v - up) + 0.3) + 1e12), 1e12 + 0.6),
    "an indicator": (least(x + indicator([x >= 1])), 1),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_optima(name):
    problem, optimum = KNOWN[name]
    assert cl.solve(problem).objective == pytest.approx(optimum, rel=1e-6, abs=0 if optimum else 1e-12)
    assert cl.verify(problem).ok


def test_parameters_are_read_at_each_solve():
    floor = cp.Parameter(value=1)
    problem = least(cp.exp(x), x >= floor)
    assert cl.solve(problem).objective == pytest.approx(np.e)
    floor.value = 0
    assert not cl.verify(problem).ok
    assert cl.solve(problem).objective == pytest.approx(1)


def test_a_tiny_violation_that_is_worth_much_is_not_accepted():
    """In a convex regression on many points, second differences that are off by 1e-7 buy 9% of the objective."""
    n = 2000
    curve, data = cp.Variable(n), np.sqrt(np.linspace(0, 1, n)) + 0.1 * np.sin(np.arange(1, n + 1))
    problem = least(cp.sum(cp.square(curve)) - 2 * data @ curve + data @ data, cp.diff(curve, 2) >= 0)
    fit = cl.solve(problem)
    assert "fails" in fit.trace[0]
    assert np.diff(curve.value, 2).min() > -1e-13
    assert fit.objective > 1.05 * problem.solve(solver="CLARABEL")


WITHOUT_SLATER = {
    "a square below 0": least(x, x**2 <= 0),
    "a shifted square": least(x, (x - 1) ** 2 <= 0),
    "touching discs": least(cp.sum_squares(v), cp.sum_squares(v - up) <= 1, cp.sum_squares(v - down) <= 1),
    "a gap of 1": least(cp.exp(-x), cp.quad_over_lin(x, y) <= 0),
    "a semidefinite gap": least(x, cp.bmat([[0, x, 0], [x, y, 0], [0, 0, x + 1]]) >> 0),
    "the edge of a domain": most(cp.sqrt(x), x <= 0),
    "infeasible by a hair": least(0, S[0, 0] == 0, S[0, 1] == 1),
}


@pytest.mark.parametrize("name", WITHOUT_SLATER)
def test_no_certificate_without_multipliers(name):
    problem = WITHOUT_SLATER[name]
    with pytest.raises(cl.NotCertifiedError, match=r"Slater's condition (fails|could not be shown)") as caught:
        cl.solve(problem)
    assert not caught.value.solution.certificate.ok
    assert problem.status is None


@pytest.mark.parametrize("problem", [least(cp.exp(x)), most(cp.log(x)), least(cp.sum(cp.logistic(A[:4] @ w)))])
def test_no_certificate_without_an_optimum(problem):
    with pytest.raises(cl.NotCertifiedError, match="never attained"):
        cl.solve(problem)


def test_slater():
    inside = slater(least(cp.sum(v), cp.norm(v - 3) <= 1e-3, v[0] == 3))
    assert inside.status == "holds"
    assert np.linalg.norm(inside.point[v] - 3) < 1e-3
    assert slater(least(x, x >= 0, x <= 0)).status == "holds"
    flat = least(x, y**2 <= 1, x**2 <= 0)
    assert slater(flat).status == "fails"
    assert slater(flat).constraint is flat.constraints[1]
    assert "domain of log(x)" in slater(most(cp.log(x), x <= 0)).reason
    assert slater(least(x, x >= 1, x <= 0)).reason == "No point is feasible."


@pytest.mark.parametrize("seed", range(24))
def test_random_problems(seed):
    found = list(verdicts.findings(seed))
    assert "the answer passes" in found
    assert [finding for finding in found if finding.startswith("FAULT")] == []


@pytest.mark.parametrize("name", ["HS35", "HS52", "DUALC2", "QADLITTL", "QBORE3D", "QFORPLAN", "QPCBLEND", "QSHARE1B"])
def test_maros_meszaros(name):
    folder = data_file("maros_meszaros")
    problem, optimum = maros_meszaros.read(folder, name), maros_meszaros.optima(folder)[name]
    assert cl.solve(problem).objective == pytest.approx(optimum, rel=1e-6)
    (point,) = problem.variables()
    point.value = point.value * (1 + 1e-3)
    assert not cl.verify(problem).ok


@pytest.mark.parametrize("solver", ["OSQP", "SCS"])
def test_a_loose_answer_is_rejected(solver):
    folder = data_file("maros_meszaros")
    problem = maros_meszaros.read(folder, "QADLITTL")
    problem.solve(solver=solver, eps_abs=0.1, eps_rel=0.1)
    assert problem.status == "optimal"
    assert problem.value != pytest.approx(maros_meszaros.optima(folder)["QADLITTL"], rel=1e-5)
    assert not cl.verify(problem).ok


@pytest.mark.parametrize("position", range(len(attempts.attempts(1e-6))))
def test_each_attempt_solves_every_cone_alone(position, monkeypatch):
    plan = attempts.attempts(1e-6)[position : position + 1]
    monkeypatch.setattr("convexlin.programs.search.attempts", lambda tol: plan)
    cones = X >> np.array([[2, 1, 0], [1, 3, 1], [0, 1, 4]]), cp.PowCone3D(y, 4, 2, 0.5), t**2 <= 9
    fit = cl.solve(least(cp.trace(X) + cp.exp(x) - x + y + t + cp.norm(v - up) + cp.norm(v + up), *cones))
    assert fit.solver == str(plan[0])
    assert fit.objective == pytest.approx(8 + np.sqrt(8))


@pytest.mark.parametrize("status", ["Solved", "PrimalInfeasible", "DualInfeasible"])
def test_no_status_is_believed(status, monkeypatch):
    def lie(program, solver, options):
        return Outcome(status, Pair(-np.ones(len(program.c)), np.ones(len(program.b))))

    monkeypatch.setattr(backends, "run_cones", lie)
    with pytest.raises(cl.NotCertifiedError):
        cl.solve(least(cp.exp(x) + x, x >= 2))


def test_the_time_limit_hands_over_the_best_point(monkeypatch):
    clock, run = types.SimpleNamespace(now=0.0), backends.run_cones
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(watch, "time", clock)

    def late(*arguments):
        clock.now = 100.5
        return run(*arguments)

    monkeypatch.setattr(backends, "run_cones", late)
    with pytest.raises(cl.NotCertifiedError, match="time limit") as caught:
        cl.solve(least(cp.norm(A @ w - 1)), time_limit=100)
    assert len(caught.value.solution.trace) == 1


def test_ctrl_c_is_heard_while_cvxpy_compiles(monkeypatch):
    released = threading.Event()

    def block(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        released.wait(60)
        raise watch.Stopped

    monkeypatch.setattr(solving, "Compiled", block)
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            cl.solve(least(x, x >= 0))
    finally:
        released.set()
        signal.signal(signal.SIGINT, inherited)


def test_a_long_setup_runs_in_another_process(monkeypatch):
    monkeypatch.setattr(ordering, "setup_seconds", lambda *sizes: np.inf)
    monkeypatch.delattr(clarabel_call, "call")
    assert cl.solve(least(cp.exp(x), x >= 1)).objective == pytest.approx(np.e)


def test_padding_stores_only_zeros_and_shortens_the_setup():
    table = scipy.sparse.random_array((40_000, 20), density=0.05, format="csc", rng=0)
    padded = ordering.padded(table)
    assert (padded != table).nnz == 0
    assert ordering.setup_seconds(padded) < ordering.setup_seconds(table) / 2


def test_refusals():
    with pytest.raises(cl.InvalidProblemError, match="no variables"):
        cl.solve(least(1))
    with pytest.raises(cl.InvalidProblemError, match=r"its \.cvxpy"):
        cl.solve(cl.dualize(least(x, x >= 0)))
    with pytest.raises(cl.InvalidProblemError, match="not DCP"):
        cl.solve(most(x**2))
    with pytest.raises(cl.InvalidProblemError, match="not a finite number"):
        cl.solve(least(x + cp.log(cp.Parameter(value=-1)), x >= 0))
