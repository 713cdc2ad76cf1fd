"""Time ``convexlin.solve`` beside its peers, and write the results as JSON lines."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.drawn import drawn
from benchmarks.other_peers import peers_of
from benchmarks.timing import ACCURATE, Peers, time_ours
from benchmarks.workloads import BOUNDED, LINEAR, OTHER, SQUARES, WORKLOADS, Workload


def measure(workload: Workload, peers: Peers, with_cvxpy: bool) -> dict[str, Any]:
    seconds, fit = time_ours(workload)
    shape = f"{fit.problem.n_samples:,} × {fit.problem.n_features:,}"
    result: dict[str, Any] = {"family": workload.family, "workload": str(workload), "shape": shape, "ours": seconds}
    if workload.family == LINEAR:
        result["with_intercept"] = time_ours(workload, intercept=True)[0]
    timings, limit = {}, max(2.0, 12 * seconds)
    for tool in peers_of(workload.family):
        if timing := peers.time(tool, workload, fit, limit):
            timings[tool] = timing._asdict()
            if timing.suboptimality <= ACCURATE and workload.family != SQUARES:  # no slower one can be the fastest
                limit = min(limit, 1.5 * timing.seconds + 0.5)
    with_cvxpy = with_cvxpy and workload.family not in (OTHER, BOUNDED)
    if with_cvxpy and 5000 <= fit.problem.n_samples <= (12_000 if fit.problem.kernel else 100_000):
        timing = peers.time("CVXPY", workload, fit, min(max(3.0, 60 * seconds), 20.0))
        result["cvxpy"] = timing and timing._asdict()
    return result | {"peers": timings}


def main() -> None:
    from benchmarks.report import fill, line, summary, write_docs

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the workloads whose family or name has one of these")
    parser.add_argument("--out", type=Path, default=Path("build/benchmark.jsonl"))
    parser.add_argument("--no-cvxpy", action="store_true")
    parser.add_argument("--docs", action="store_true", help="also rewrite the tables and plot of docs/performance.md")
    parser.add_argument("--draw", type=int, metavar="SEED", help="run workloads drawn at random instead")
    options = parser.parse_args()
    options.out.parent.mkdir(exist_ok=True)
    peers, results = Peers(), []
    with options.out.open("w") as out:
        for workload in WORKLOADS if options.draw is None else drawn(options.draw):
            if not options.words or any(word in f"{workload.family}: {workload}" for word in options.words):
                results.append(measure(workload, peers, not options.no_cvxpy))
                print(json.dumps(results[-1]), file=out, flush=True)
                print(line(results[-1]), flush=True)
    print(summary(results))
    if options.docs and options.draw is None:
        write_docs(results)
    elif options.docs:
        fill("drawn", summary(results))


if __name__ == "__main__":
    main()
