"""The time limit and Ctrl-C. The clock here is the test's own, so that nothing depends on the machine's speed."""

import contextlib
import signal
import threading
import types

import numpy as np
import pytest
from models import LINEAR, build, data_for

import convexlin as cl
from convexlin import watch
from convexlin.data.rows import Rows
from convexlin.solvers import finish
from convexlin.solvers.witnesses import overlap, separation
from convexlin.verifier import examination, examine

LIMIT = 1000.0
PAST_GRACE = LIMIT + watch.GRACE + 1


@pytest.fixture
def clock(monkeypatch):
    """Time stands still unless a test sets ``now``."""
    clock = types.SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr(watch, "time", clock)
    yield clock
    clock.now = np.inf
    join_abandoned_work()


@pytest.fixture
def ctrl_c():
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, inherited)


def join_abandoned_work():
    for thread in threading.enumerate():
        if thread.name == watch.__name__:
            thread.join()


def on_entering(monkeypatch, module, name, action):
    """Run ``action`` before each call of a function. Returns the list of how its calls ended."""
    original, endings = getattr(module, name), []

    def entered(*arguments, **options):
        action()
        try:
            result = original(*arguments, **options)
        except BaseException as error:
            endings.append(type(error))
            raise
        endings.append(None)
        return result

    monkeypatch.setattr(module, name, entered)
    return endings


def test_a_long_pass_stops_between_its_stages(clock):
    rows, read = Rows(np.ones((100_000, 1))), []

    def task(start, stop):
        clock.now = PAST_GRACE
        read.append(stop - start)
        return 0

    with pytest.raises(watch.Stopped):
        watch.Watch(LIMIT).run(lambda: rows.reduce(task, work=1e11), long_steps=False)
    join_abandoned_work()
    assert 0 < sum(read) < rows.n / 10


@pytest.mark.parametrize("name", [*LINEAR, "soft-rbf", "perceptron"])
def test_the_verifier_stops(name, clock):
    fit = cl.solve(build(name))
    limited = watch.Watch(LIMIT)
    assert limited.run(lambda: examine(fit.problem, fit.point, 1e-8), long_steps=False).certificate.ok
    clock.now = PAST_GRACE

    def is_stopped():
        with pytest.raises(watch.Stopped):
            examine(fit.problem, fit.point, 1e-8)
        stopped.append(True)

    stopped = []
    with contextlib.suppress(watch.Stopped):
        limited.run(is_stopped, long_steps=False)
    join_abandoned_work()
    assert stopped


def test_a_limit_that_passes_in_the_verifier_is_reported(clock, monkeypatch):
    endings = on_entering(monkeypatch, finish, "examine", lambda: setattr(clock, "now", PAST_GRACE))
    with pytest.raises(cl.NotCertifiedError, match="time limit of 1000 s") as caught:
        cl.solve(build("Logistic-ridge"), time_limit=LIMIT)
    join_abandoned_work()
    assert caught.value.solution is None
    assert endings == [watch.Stopped]


def test_an_answer_found_in_time_is_still_judged_just_after_it(clock, monkeypatch):
    on_entering(monkeypatch, finish, "examine", lambda: setattr(clock, "now", LIMIT + watch.GRACE / 2))
    assert cl.solve(build("Logistic-ridge"), time_limit=LIMIT).certificate.ok


@pytest.mark.parametrize("name", ["Logistic-plain", "Softmax-lasso", "soft", "soft-rbf"])
def test_a_solver_hands_over_its_best_point_at_the_limit(name, clock, monkeypatch):
    monkeypatch.setattr(watch, "REPORT_EVERY", -1)
    reports = []

    def run_out(seconds, gap):
        reports.append(gap)
        clock.now = LIMIT + 0.1

    with pytest.raises(cl.NotCertifiedError, match="time limit") as caught:
        cl.solve(build(name, *data_for(name, n=1500)), time_limit=LIMIT, progress=run_out)
    assert reports
    assert [attempt.certified for attempt in caught.value.solution.trace] == [False]


@pytest.mark.parametrize(
    ("problem", "module", "search", "witness"),
    [
        (lambda: cl.Logistic(*data_for("hard")), separation, "refute_existence", cl.SeparationError),
        (lambda: cl.HardMarginSVM(*data_for("soft")), overlap, "_try", cl.NotSeparableError),
    ],
    ids=["separation", "overlap"],
)
def test_a_search_for_a_witness_stops(problem, module, search, witness, clock, monkeypatch):
    with pytest.raises(witness):
        cl.solve(problem(), time_limit=LIMIT)
    endings = on_entering(monkeypatch, module, search, lambda: setattr(clock, "now", PAST_GRACE))
    with pytest.raises(cl.NotCertifiedError, match="time limit"):
        cl.solve(problem(), time_limit=LIMIT)
    join_abandoned_work()
    assert endings == [watch.Stopped]


def test_a_call_that_blocks_is_not_waited_for(clock, monkeypatch):
    released = threading.Event()

    def block():
        clock.now = PAST_GRACE
        released.wait(60)

    endings = on_entering(monkeypatch, finish, "examine", block)
    with pytest.raises(cl.NotCertifiedError, match="time limit"):
        cl.solve(build("soft"), time_limit=LIMIT)
    assert endings == []
    released.set()


@pytest.mark.parametrize("call", ["solve", "verify"])
def test_ctrl_c_is_heard_while_a_call_blocks(call, clock, ctrl_c, monkeypatch):
    problem = build("Logistic-ridge", np.random.default_rng(0).standard_normal((50, 1200)), np.arange(50) % 2)
    fit, released = cl.solve(problem), threading.Event()

    def block():
        ctrl_c()
        released.wait(60)

    endings = on_entering(monkeypatch, examination, "_of_optimum", block)
    calls = {"solve": lambda: cl.solve(problem), "verify": lambda: cl.verify(problem, primal=fit, dual=fit)}
    with pytest.raises(KeyboardInterrupt):
        calls[call]()
    assert endings == []
    released.set()
