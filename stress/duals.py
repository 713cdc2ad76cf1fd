"""Dualise random DCP problems, and then their duals. The three optima must agree."""

from __future__ import annotations

import argparse
import sys
import traceback
import warnings
from collections import Counter
from typing import Any

import cvxpy as cp
import numpy as np
from joblib import Parallel, delayed

from convexlin.duality import dualize
from stress.programs import draw_program

TOLERANCE = 1e-5  # of the optimum, or of 1 if that is larger
_ATTEMPTS: list[dict[str, Any]] = [
    {"solver": "CLARABEL", "tol_gap_abs": 1e-9, "tol_gap_rel": 1e-9, "tol_feas": 1e-9, "ignore_dpp": True},
    {"solver": "CLARABEL"},
    {"solver": "SCS", "eps": 1e-9, "max_iters": 200_000},
]


class Unsolved(Exception):
    """No solver reached an answer that it called accurate."""


def optimum(problem: cp.Problem) -> float:
    for options in _ATTEMPTS:
        try:
            problem.solve(**options)
        except (cp.SolverError, NotImplementedError):  # CVXPY cannot compile every problem that it accepts
            continue
        if "inaccurate" not in problem.status and problem.status != cp.USER_LIMIT:
            return float(problem.value)
    raise Unsolved


def judge(seed: int) -> str:
    """``agree``, ``unsolved`` if no solver could solve the primal, or what is wrong."""
    problem = draw_program(seed)
    dual = dualize(problem)
    second = dualize(dual.cvxpy)
    if not (dual.cvxpy.is_dcp() and str(dual) and dual.latex() and str(second)):
        return "WRONG: the dual is not DCP, or does not print"
    for parameter in problem.parameters():  # they must have stayed parameters
        parameter.value = parameter.value * 1.01
    try:
        optimum(problem)
    except Unsolved:
        return "unsolved"
    # At the edge of a domain, the primal's ``value`` can be wrong. A dual's is held to be right even there.
    value = problem.solution.opt_val
    others = {"dual": dual.cvxpy, "dual of the dual": second.cvxpy}
    for name, other in others.items():
        if not np.isclose(found := optimum(other), value, rtol=TOLERANCE, atol=TOLERANCE):
            return f"WRONG: the primal has {value}, the {name} {found}"
    return "agree"


def _run(seed: int) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return judge(seed)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"WRONG: {type(error).__name__} in {place.name}: {str(error)[:200]}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m stress.duals", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2_000)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()

    seeds = range(options.first, options.first + options.count)
    tally: Counter[str] = Counter()
    for seed, outcome in zip(
        seeds, Parallel(options.jobs, return_as="generator")(map(delayed(_run), seeds)), strict=True
    ):
        tally[outcome.partition(":")[0]] += 1
        if outcome != "agree":
            print(f"seed {seed}: {outcome}", flush=True)
    for outcome, count in sorted(tally.items()):
        print(f"{outcome:10}{count:7}")
    return int(tally["WRONG"] > 0)


if __name__ == "__main__":
    sys.exit(main())
