"""Run the campaign. The exit status is 1 if anything is wrong, or if ``solve`` misses over 0.1% of what is in reach."""

from __future__ import annotations

import argparse
import signal
import sys
import traceback
import warnings
from collections import Counter
from typing import Any

from joblib import Parallel, delayed

from stress.judge import ROUTES, judge
from stress.problems import draw, draw_composed

_HANG = 120  # seconds


def _give_up(*_: Any) -> None:
    raise TimeoutError(f"no answer in {_HANG} s")


def _run(draw: Any, seed: int, paged: bool, prove: bool, large: bool) -> dict[str, str]:
    """The CVXPY pages run too if ``paged``, and wherever ``solve`` has no answer."""
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_HANG)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            if large:
                return judge(draw(seed, large), ["solve"])
            outcomes = judge(draw(seed), list(ROUTES) if paged else ["solve"], prove=prove)
            settled = paged or outcomes["solve"] in ("certified", "witness")
            return outcomes if settled else judge(draw(seed), list(ROUTES), prove=prove)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return {"any": f"WRONG: {type(error).__name__} in {place.name}: {str(error)[:200]}"}
    finally:
        signal.alarm(0)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m stress", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--pages-every", type=int, default=4, help="how often the primal and the dual are solved too")
    parser.add_argument("--no-proofs", action="store_true")
    parser.add_argument("--large", action="store_true", help="up to 20,000 rows or 2,400 columns, by solve alone")
    parser.add_argument("--composed", action="store_true", help="any loss and penalty, in place of the named models")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    drawn = draw_composed if options.composed else draw
    seeds = range(options.first, options.first + options.count)
    jobs = (
        delayed(_run)(drawn, seed, seed % options.pages_every == 0, not options.no_proofs, options.large)
        for seed in seeds
    )
    tally: Counter[tuple[str, str]] = Counter()
    for seed, outcomes in zip(seeds, Parallel(options.jobs, return_as="generator")(jobs), strict=True):
        for route, outcome in outcomes.items():
            tally[route, outcome.partition(":")[0]] += 1
            if outcome not in ("certified", "witness"):
                print(f"seed {seed}: {route}: {outcome}: {drawn(seed, options.large)!r}", flush=True)
    for (route, outcome), count in sorted(tally.items()):
        print(f"{route:8}{outcome:14}{count:7}")
    missed, certified = tally["solve", "missed"], tally["solve", "certified"]
    return int(tally["any", "WRONG"] > 0 or missed > 1e-3 * (missed + certified))


if __name__ == "__main__":
    sys.exit(main())
