"""The methods that only larger problems reach, and how a solve behaves while it runs."""

import multiprocessing
import os
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import threadpoolctl
from models import LINEAR, MODELS, build, data_for

import convexlin as cl
from convexlin.data.rows import Rows
from convexlin.data.span import Span
from stress.judge import judge


def wide_sparse(name, n=300, d=6000):
    rng = np.random.default_rng(0)
    X = scipy.sparse.random_array((n, d), density=0.01, rng=rng, format="csr")
    scores = X @ rng.standard_normal(d)
    classes = np.digitize(scores, [-1, 1]) if "Softmax" in name else scores > 0
    return X, scores if "LeastSquares" in name else classes


def milder(name):
    return {option: value / 30 for option, value in MODELS[name][1].items() if option in ("l1", "l2")}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", LINEAR)
def test_tall(name, intercept):
    problem = build(name, *data_for(name, n=30_000, d=12), intercept=intercept)
    assert judge(problem, ["solve"]) == {"solve": "certified"}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("storage", ["sparse", "dense"])
@pytest.mark.parametrize("name", [name for name in LINEAR if name not in ("Logistic-plain", "Softmax-plain")])
def test_wide(name, storage, intercept):
    X, y = wide_sparse(name) if storage == "sparse" else wide_sparse(name, n=80, d=400)
    X = X if storage == "sparse" else X.toarray() + np.random.default_rng(0).standard_normal(X.shape) / 10
    assert judge(build(name, X, y, intercept=intercept, **milder(name)), ["solve"]) == {"solve": "certified"}


@pytest.mark.parametrize("name", ["soft", "LeastSquares-lasso", "Logistic-ridge"])
def test_wide_agrees_with_its_page(name):
    problem = build(name, *wide_sparse(name, n=100, d=3000), **milder(name))
    page = cl.primal.formulate(problem).cvxpy
    assert cl.solve(problem).objective == pytest.approx(page.solve("CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("name", ["soft", "squared", "LeastSquares-lasso", "Logistic-ridge", "soft-rbf"])
def test_sparse_data_are_never_made_dense(name):
    X, y = wide_sparse(name, n=500, d=60_000)
    cl.solve(build(name, X, y))
    tracemalloc.start()
    cl.solve(build(name, X, y))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 500 * 60_000 / 4


@pytest.mark.parametrize("sparse", [False, True])
def test_weights_of_zero_cost_no_second_copy(sparse):
    X, y = data_for("soft", n=4000, d=200)
    X[:, 0] += 1e6
    weights, given = np.arange(4000) % 3, scipy.sparse.csr_array(X) if sparse else X
    cl.Logistic(given, y, sample_weight=weights)
    tracemalloc.start()
    problem = cl.Logistic(given, y, sample_weight=weights)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 1.1 * (12 if sparse else 8) * X.size
    assert np.array_equal(problem.X.toarray() if sparse else problem.X, X)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("name", ["hard", "soft", "squared"])
def test_wide_and_correlated_is_solved_on_its_gram_matrix(name, intercept):
    rng = np.random.default_rng(0)
    X, y = np.exp(rng.standard_normal((120, 1500)) / 3 + rng.standard_normal((120, 1))), rng.random(120) < 0.4
    problem = build(name, X, y, intercept=intercept)
    assert judge(problem, ["solve"]) == {"solve": "certified"}
    assert [attempt.method for attempt in cl.solve(problem).trace] == ["SMO and Newton"]


@pytest.fixture
def factored_sides(monkeypatch):
    """The side of every matrix that is factored for its span, and of the rows' inner products."""
    sides = []
    span, products = Span.__init__, Rows.products

    def noting_span(self, rows, *arguments, **options):
        sides.append(rows.d)
        span(self, rows, *arguments, **options)

    def noting_products(self, other):
        sides.append(min(self.n, other.n))
        return products(self, other)

    monkeypatch.setattr(Span, "__init__", noting_span)
    monkeypatch.setattr(Rows, "products", noting_products)
    return sides


@pytest.mark.parametrize("model", [cl.Logistic, cl.Softmax])
@pytest.mark.parametrize("kind", ["complete", "quasi"])
def test_wide_separation_is_found_without_factoring_the_columns(model, kind, factored_sides):
    X, y = np.random.default_rng(0).standard_normal((60, 3000)), np.arange(60) % (2 if model is cl.Logistic else 3)
    X[1] = X[0] if kind == "quasi" else X[1]
    problem = model(X, y)
    assert judge(problem, ["solve"]) == {"solve": "witness"}
    assert 0 < max(factored_sides) <= 60 * problem.scores_per_row
    with pytest.raises(cl.SeparationError) as caught:
        cl.solve(problem)
    assert caught.value.kind == kind


@pytest.mark.parametrize("model", [cl.Logistic, cl.SoftMarginSVM])
def test_nothing_wide_is_factored_after_the_time_limit(model, factored_sides):
    problem = model(np.random.default_rng(0).standard_normal((60, 3000)), np.arange(60) % 2)
    with pytest.raises(cl.NotCertifiedError, match="time limit"):
        cl.solve(problem, time_limit=1e-9)
    assert max(factored_sides, default=0) <= 60 * (model is cl.Logistic)  # which is cut down to its rows' span


def test_wide_rows_at_the_limit_of_magnitude():
    X = np.random.default_rng(0).standard_normal((40, 400)) * 1e99
    assert cl.solve(cl.HardMarginSVM(X, np.arange(40) % 2)).certificate.ok


def test_wide_overlap_is_witnessed():
    X = np.random.default_rng(0).standard_normal((60, 1500))
    with pytest.raises(cl.NotSeparableError):
        cl.solve(cl.HardMarginSVM(np.vstack([X, X[:2].mean(axis=0)]), np.arange(61) < 30))


@pytest.mark.parametrize("unit", [1e-30, 1e-7, 1.0, 1e7, 1e30])
@pytest.mark.parametrize("closeness", [1.0, 1e-3, 1e-6])
@pytest.mark.parametrize("name", ["Logistic-plain", "Softmax-plain"])
def test_single_precision_hessians_cope_or_give_way(name, closeness, unit):
    X, y = data_for(name, n=8000, d=30)
    X[:, 1] = X[:, 0] + closeness * X[:, 1]
    X[:, 2] *= unit
    assert cl.solve(build(name, X, y)).certificate.ok


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("memory", [2**21, 2**30])
@pytest.mark.parametrize("d", [3, 40])
@pytest.mark.parametrize("name", ["soft-rbf", "soft-polynomial", "squared-laplacian"])
def test_kernel_decomposition(name, d, memory, intercept):
    X, y = data_for(name, n=1500, d=d)
    problem = build(name, X / d**0.5, y, intercept=intercept)
    fit = cl.solve(problem, gram_memory=memory)
    K = problem.kernel(problem.X, problem.X)
    given_whole = build(name, K, y, intercept=intercept, kernel=cl.kernels.Precomputed(assume_psd=True))
    cl.verify(given_whole, alpha=fit.alpha, b=fit.b, tol=1e-8).require()


def slow_problem():
    return build("soft-rbf", *data_for("soft-rbf", n=20_000, d=10), C=1000)


def test_time_limit_returns_the_best_so_far():
    with pytest.raises(cl.NotCertifiedError, match="time limit") as caught:
        cl.solve(slow_problem(), time_limit=1e-3)
    assert not caught.value.solution.certificate.ok


def test_progress_is_reported_and_ctrl_c_stops_the_solve(monkeypatch, request):
    monkeypatch.setattr("convexlin.watch.REPORT_EVERY", 0)
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    gaps = []

    def interrupt(seconds, gap):
        gaps.append(gap)
        if len(gaps) == 1:  # the solver's thread may report again before the signal is heard
            signal.raise_signal(signal.SIGINT)

    before = [library["num_threads"] for library in threadpoolctl.threadpool_info()]
    with pytest.raises(KeyboardInterrupt):
        cl.solve(slow_problem(), progress=interrupt)
    for thread in threading.enumerate():
        if thread.name == "convexlin.watch":  # it gives BLAS its threads back as it stops
            thread.join()
    assert gaps[0] > 0
    assert [library["num_threads"] for library in threadpoolctl.threadpool_info()][: len(before)] == before


def objective_of(name):
    return cl.solve(build(name, *data_for(name, n=2000 if "rbf" in name else 40_000, d=10))).objective


def test_several_threads():
    names = ["soft", "Logistic-ridge", "soft-rbf", "LeastSquares-plain"] * 2
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(objective_of, names)) == pytest.approx(list(map(objective_of, names)), rel=1e-9)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork():
    expected = objective_of("soft")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(objective_of, ["soft"]).get(120) == pytest.approx(expected, rel=1e-9)


def test_lasso_that_all_but_interpolates():
    rng = np.random.default_rng(0)
    fit = cl.solve(cl.LeastSquares(rng.standard_normal((120, 600)), rng.standard_normal(120), l1=1e-5))
    assert fit.certificate.ok
    assert np.count_nonzero(fit.w) == 119


@pytest.mark.parametrize("kernel", [None, cl.kernels.RBF(0.2)], ids=str)
def test_a_warm_start_into_a_tube_that_holds_every_sample(kernel):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 4))
    narrow = cl.SVR(X, X[:, 0] + rng.standard_normal(120), C=0.5, epsilon=0, kernel=kernel)
    assert not cl.solve(narrow.replace(epsilon=20), start=cl.solve(narrow)).alpha.any()
