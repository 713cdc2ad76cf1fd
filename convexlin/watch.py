"""The time limit, the progress report and Ctrl-C, for whatever is running under a ``Watch``.

At the limit, solvers stop and hand over their best point. A little later, whatever still runs is given up: a pass
over the rows raises ``Stopped``, and a factorisation is left to finish on a thread that nobody waits for.
"""

from __future__ import annotations

import atexit
import contextvars
import math
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Progress = Callable[[float, float], object]
Result = TypeVar("Result")

REPORT_EVERY = 0.25  # seconds
GRACE = 1.25  # seconds past the limit, in which to judge the best point
_POLL = 0.05  # seconds; on Windows, Ctrl-C does not end a wait

_current: contextvars.ContextVar[Watch] = contextvars.ContextVar("watch")


class Stopped(BaseException):
    """The work was given up. Like ``KeyboardInterrupt``, it must pass through every ``except Exception``."""


def _print_progress(seconds: float, gap: float) -> None:
    print(f"{seconds:7.1f} s   gap about {gap:.1e}", file=sys.stderr, flush=True)


class Watch:
    """``progress`` receives the seconds so far and an estimate of the relative gap, a few times a second."""

    def __init__(self, limit: float = math.inf, progress: Progress | bool | None = None) -> None:
        self.limit = limit
        self.rows_read = 0
        self.interrupted = False
        self._outer = _current.get(None)
        self._progress = _print_progress if progress is True else progress or None
        self._started = self._reported = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def expired(self) -> bool:
        self.check()
        return self.seconds > self.limit

    def check(self) -> None:
        """Raise ``Stopped`` if nobody is waiting for the work any more."""
        if self.interrupted or self.seconds > self.limit + GRACE:
            raise Stopped
        if self._outer is not None:
            self._outer.check()

    def allows_more(self, gap: Callable[[], float] | float) -> bool:
        """Report the gap if a report is due, and say whether there is time for another step."""
        self.check()
        if self._progress and time.monotonic() - self._reported > REPORT_EVERY:
            self._reported = time.monotonic()
            self._progress(self.seconds, float(gap() if callable(gap) else gap))
        return not self.expired

    def run(self, work: Callable[[], Result], *, long_steps: bool) -> Result:
        """Do the work under this watch. ``long_steps`` says that a single call of a library may take seconds."""
        context = contextvars.copy_context()
        context.run(_current.set, self)
        hears_ctrl_c = threading.current_thread() is threading.main_thread()
        if not ((long_steps and hears_ctrl_c) or self.limit < math.inf):
            return context.run(work)
        outcome: Future[Result] = Future()

        def report_outcome() -> None:
            try:
                outcome.set_result(context.run(work))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=report_outcome, name=__name__, daemon=True).start()
        try:
            while wait([outcome], _POLL).not_done:
                self.check()
        except BaseException:
            self.interrupted = True
            raise
        return outcome.result()


_UNWATCHED = Watch()


def current() -> Watch:
    return _current.get(_UNWATCHED)


@atexit.register
def _wait_for_abandoned_work() -> None:
    """BLAS frees its buffers at exit, which would crash a thread that is using them. Ctrl-C exits without that."""
    if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        for thread in threading.enumerate():
            if thread.name == __name__:
                thread.join()
