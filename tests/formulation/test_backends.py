"""What is assumed of CVXPY and its solvers: signs, options, interrupts, threads and forks."""

import multiprocessing
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from models import build, data_for

import convexlin as cl


def installed(*solvers):
    return [solver for solver in solvers if solver in cp.installed_solvers()]


@pytest.mark.parametrize("side", ["primal", "dual"])
@pytest.mark.parametrize(
    ("name", "solver"),
    [
        (name, solver)
        for name in ("LeastSquares-elastic", "soft", "soft-rbf", "perceptron")
        for solver in installed("CLARABEL", "ECOS", "OSQP", "SCS", "HIGHS")
    ]
    + [
        (name, solver)
        for name in ("Logistic-lasso", "Softmax-elastic")
        for solver in installed("CLARABEL", "ECOS", "SCS")
    ],
)
def test_multipliers_have_the_right_signs_without_the_polish(name, solver, side):
    getattr(cl, side).formulate(build(name)).solve(solver, polish=False, tol=1e-2).certificate.require()


@pytest.mark.parametrize("solver", installed("CLARABEL", "ECOS", "OSQP", "SCS", "HIGHS"))
@pytest.mark.parametrize("options", [{"nope": 1}, {"max_iter": -1}, {"direct_solve_method": "nope"}])
def test_bad_options_are_refused(solver, options):
    with pytest.raises(cl.InvalidProblemError, match=f"options were rejected by {solver}"):
        cl.primal.formulate(build("soft")).solve(solver, **options)


def test_options_do_not_outlast_their_solve():
    formulation = cl.primal.formulate(build("soft"))
    assert not formulation.solve("CLARABEL", polish=False, tol=1e-4, max_iter=1).certificate.ok
    assert formulation.solve("CLARABEL", polish=False, tol=1e-4).certificate.ok


@pytest.mark.parametrize("solver", installed("ECOS", "OSQP", "SCS"))
def test_ctrl_c_caught_by_a_solver_still_interrupts(solver, monkeypatch):
    import osqp
    import scs

    solve = SolvingChain.solve_via_data

    def interrupted(*args, **kwargs):
        raw = solve(*args, **kwargs)
        if solver == "OSQP":
            raw.info.status_val = osqp.SolverStatus.OSQP_SIGINT
        else:
            raw["info"] |= {"status_val": scs.SIGINT} if solver == "SCS" else {"exitFlag": -4}
        return raw

    monkeypatch.setattr(SolvingChain, "solve_via_data", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cl.primal.formulate(build("soft")).solve(solver)


def test_threads_that_share_variables_get_their_own_answers():
    formulation = cl.primal.formulate(build("soft"))
    formulation.solve()
    caps = np.linspace(0.1, 0.8, 20).tolist()
    capped = [formulation.subject_to(formulation.variables["w"] <= cap) for cap in caps]
    filters, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            fits = list(pool.map(lambda one: one.solve("CLARABEL", polish=False), 5 * capped))
    finally:
        sys.setswitchinterval(interval)
    assert [fit.w.max() for fit in fits] == pytest.approx(5 * caps, abs=1e-5)
    assert warnings.filters == filters


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_solving_after_a_fork():
    def solve():  # large enough for Clarabel to want its threads
        cl.dual.formulate(build("soft-rbf", *data_for("soft-rbf", n=600))).solve()

    solve()
    child = multiprocessing.get_context("fork").Process(target=solve, daemon=True)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_softmax_pages_take_memory_linear_in_the_rows():
    script = """
import numpy as np
import convexlin as cl

X = np.random.default_rng(0).standard_normal((4000, 2))
for side in (cl.primal, cl.dual):
    side.formulate(cl.Softmax(X, np.arange(4000) % 3, l2=1)).solve("CLARABEL", polish=False, max_iter=1)
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
"""
    kilobytes = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert int(kilobytes) < 700_000
