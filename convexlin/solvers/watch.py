"""The time limit and the progress report of one solve."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable

from convexlin.validation import as_number

Progress = Callable[[float, float], object]

_REPORT_EVERY = 0.25  # seconds


def _print_progress(seconds: float, gap: float) -> None:
    print(f"{seconds:7.1f} s   gap about {gap:.1e}", file=sys.stderr, flush=True)


class Watch:
    """``progress`` receives the seconds so far and an estimate of the relative gap, a few times a second."""

    def __init__(self, time_limit: float | None = None, progress: Progress | bool | None = None) -> None:
        self.limit = math.inf if time_limit is None else as_number(time_limit, "time_limit", above=0)
        self._progress = progress if callable(progress) else _print_progress if progress else None
        self._started = self._reported = time.monotonic()

    @property
    def expired(self) -> bool:
        return time.monotonic() - self._started > self.limit

    def allows_more(self, gap: Callable[[], float] | float) -> bool:
        """Report the gap if a report is due, and say whether there is time for another step."""
        now = time.monotonic()
        if self._progress and now - self._reported > _REPORT_EVERY:
            self._reported = now
            self._progress(now - self._started, float(gap() if callable(gap) else gap))
        return now - self._started <= self.limit
