"""A solve leaves its process as it found it, whatever other threads, forks and signals do meanwhile."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from convexlin.linalg import blas

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np, scipy.linalg, threadpoolctl
import convexlin as cl

X = np.random.default_rng(0).normal(size=(300, 4))
y = X[:, 0] + np.random.default_rng(1).normal(size=300) > 0

BLAS = threadpoolctl.ThreadpoolController().select(user_api="blas")  # NumPy's and SciPy's

def blas_threads():
    return {pool["num_threads"] for pool in BLAS.info()}

class Paused(threading.Thread):
    "A solve that waits inside its kernel until it is told to finish."

    def __init__(self, solve=cl.solve):
        super().__init__(daemon=True)
        self.solve = solve
        self.inside = threading.Event()
        self.resume = threading.Event()
        self.problem = cl.SoftMarginSVM(X, y, kernel=cl.kernels.Function(self.kernel, assume_psd=True))
        self.start()
        self.inside.wait()

    def kernel(self, A, B):
        if threading.current_thread() is self:
            self.inside.set()
            self.resume.wait()
        return A @ B.T

    def run(self):
        self.fit = self.solve(self.problem)

    def finish(self):
        self.resume.set()
        self.join()
        assert self.fit.certificate.ok

def succeeds_in_a_child(task):
    child = os.fork()
    if child == 0:
        signal.alarm(100)
        os._exit(0 if task() else 1)
    return os.waitpid(child, 0)[1] == 0

threadpoolctl.threadpool_limits(3)  # with threadpoolctl 3.8, this thread now claims OpenBLAS
"""
ROUTES = ["cl.solve", "lambda problem: cl.dual.formulate(problem).solve()"]

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")


def run(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "Exception ignored" not in done.stderr


@pytest.mark.parametrize("route", ROUTES)
def test_blas_is_held_from_the_first_solve_to_the_last(route):
    run(f"""
        first = Paused({route})
        second = Paused({route})
        assert blas_threads() == {{1}}
        first.finish()
        assert blas_threads() == {{1}}
        second.finish()
        assert blas_threads() == {{3}}
    """)


def test_a_limit_that_each_thread_keeps_is_given_back_to_each(monkeypatch):
    class Library(threading.local):
        num_threads = 4

        def set_num_threads(self, count):
            self.num_threads = count

    library = Library()
    monkeypatch.setattr(blas, "_libraries", lambda: [library])

    def counts():
        with blas.own_threads():
            inside = library.num_threads
        return inside, library.num_threads

    with ThreadPoolExecutor(1) as pool, blas.own_threads():
        assert pool.submit(counts).result() == (1, 4)
        assert library.num_threads == 1
    assert library.num_threads == 4


@needs_fork
@pytest.mark.parametrize("route", ROUTES)
def test_a_child_forked_during_a_solve_has_its_threads_and_can_solve(route):
    run(f"""
        paused = Paused({route})
        assert succeeds_in_a_child(lambda: blas_threads() == {{3}} and ({route})(paused.problem).certificate.ok)
        assert blas_threads() == {{1}}
        paused.finish()
        assert blas_threads() == {{3}}
    """)


@needs_fork
@pytest.mark.parametrize("route", ROUTES)
def test_forks_while_the_first_solve_imports_and_loads_its_loops(route):
    run(f"""
        def solve():
            return ({route})(cl.SoftMarginSVM(X, y, kernel=cl.kernels.RBF(0.5))).certificate.ok

        thread = threading.Thread(target=solve)
        thread.start()
        children = []
        while thread.is_alive() and len(children) < 6:
            time.sleep(0.05)
            children.append(os.fork())
            if children[-1] == 0:
                signal.alarm(200)
                os._exit(0 if solve() else 1)
        assert {{os.waitpid(child, 0)[1] for child in children}} == {{0}}
    """)


@needs_fork
def test_a_child_can_compute_a_property_that_another_thread_was_computing():
    run("""
        from convexlin.solution import base as solution

        fit = cl.solve(cl.Logistic(X, y))
        inside = threading.Event()
        uniqueness = solution.uniqueness
        solution.uniqueness = lambda *arguments: (inside.set(), time.sleep(300))
        threading.Thread(target=lambda: fit.unique, daemon=True).start()
        inside.wait()
        solution.uniqueness = uniqueness
        assert succeeds_in_a_child(lambda: fit.unique["w"])
    """)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_clarabel_before_it_has_solved():
    run("""
        import clarabel

        Solver = clarabel.DefaultSolver
        interrupted = threading.Event()
        outcomes = []

        class Signalled:
            def __init__(self, *data):
                self.solver = Solver(*data)
                self.set_termination_callback = self.solver.set_termination_callback

            def solve(self):
                os.kill(os.getpid(), signal.SIGINT)
                outcomes.append(interrupted.wait(30))
                outcomes.append(str(self.solver.solve().status))

        signal.signal(signal.SIGINT, signal.default_int_handler)
        clarabel.DefaultSolver = Signalled
        primal = cl.primal.formulate(cl.Logistic(X, y))
        try:
            primal.solve()
        except KeyboardInterrupt:
            interrupted.set()
        while len(outcomes) < 2:
            time.sleep(0.01)
        assert outcomes == [True, "CallbackTerminated"], outcomes
        assert blas_threads() == {3}
        clarabel.DefaultSolver = Solver
        assert primal.solve().certificate.ok
    """)
