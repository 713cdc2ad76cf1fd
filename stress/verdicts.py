"""``cl.solve`` and ``cl.verify`` on random DCP problems: ``python -m stress.verdicts [--start S] [--count N]``.

Each problem must be certified, at the value that Clarabel alone finds; the answer must pass ``cl.verify``, with and
without its multipliers; and it must fail once its variables or its multipliers are moved.
"""

from __future__ import annotations

import argparse
import sys
import warnings
from collections import Counter
from collections.abc import Iterator

import cvxpy as cp
import numpy as np

import convexlin as cl
from convexlin.programs.evaluation import dense
from stress.programs import draw_program

#: An answer whose objective or constraints are off by this much, by CVXPY's own evaluation, must never pass.
OFF = 1e-4


def _is_off(problem: cp.Problem, optimum: float) -> bool:
    violation = max((np.max(constraint.violation()) for constraint in problem.constraints), default=0.0)
    return not (abs(problem.objective.value - optimum) <= OFF * abs(optimum) and violation <= OFF)


def _moved_variables(problem: cp.Problem, fit, rng: np.random.Generator) -> Iterator[str]:
    """The first step, of growing ones along a random direction, that puts the answer off."""
    directions = {variable: rng.normal(size=variable.shape) for variable in problem.variables()}
    for step in (1e-4, 1e-3, 1e-2, 1e-1, 1):
        for variable, direction in directions.items():
            variable.save_value(dense(variable.project(fit.values[variable] + step * direction)))
        if _is_off(problem, fit.objective):
            yield "FAULT: moved variables pass" if cl.verify(problem).ok else "moved variables fail"
            break
    for variable in directions:
        variable.save_value(fit.values[variable])


def _moved_multipliers(problem: cp.Problem, rng: np.random.Generator) -> Iterator[str]:
    for constraint in problem.constraints:
        for multiplier in constraint.dual_variables:
            if multiplier.value is not None:
                step = 0.1 * rng.uniform(0.5, 1, np.shape(multiplier.value))
                multiplier.save_value(multiplier.value + step * (1 + np.abs(multiplier.value)))
    yield "FAULT: moved multipliers pass" if cl.verify(problem).ok else "moved multipliers fail"


def findings(seed: int) -> Iterator[str]:
    """What came of each trial on one problem. The faults start with FAULT."""
    problem, rng = draw_program(seed), np.random.default_rng(seed)
    try:
        fit = cl.solve(problem)
    except cl.ConvexlinError as error:
        yield f"FAULT: {type(error).__name__}"
        return
    yield f"certified by {fit.solver}"
    yield "the answer passes" if cl.verify(problem).ok else "FAULT: the answer fails"
    yield from _moved_variables(problem, fit, rng)
    if problem.constraints:
        yield from _moved_multipliers(problem, rng)
        for constraint in problem.constraints:
            for multiplier in constraint.dual_variables:
                multiplier.save_value(None)
        yield "the variables alone pass" if cl.verify(problem).ok else "FAULT: the variables alone fail"
    yield from _against_clarabel(draw_program(seed), fit.objective)


def _against_clarabel(problem: cp.Problem, objective: float) -> Iterator[str]:
    try:
        problem.solve(solver="CLARABEL")
    except cp.SolverError:
        return
    if problem.status == cp.OPTIMAL:
        agrees = np.isclose(problem.solution.opt_val, objective, rtol=1e-5, atol=1e-6)
        yield "Clarabel agrees" if agrees else "FAULT: Clarabel disagrees"
        yield f"Clarabel's own answer {'passes' if cl.verify(problem).ok else 'fails'}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tally: Counter[str] = Counter()
    for seed in range(arguments.start, arguments.start + arguments.count):
        for finding in findings(seed):
            tally[finding] += 1
            if finding.startswith("FAULT"):
                print(f"seed {seed}: {finding}", flush=True)
    for finding, count in sorted(tally.items()):
        print(f"{count:6} {finding}")
    return int(any(finding.startswith("FAULT") for finding in tally))


if __name__ == "__main__":
    sys.exit(main())
