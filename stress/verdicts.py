"""``cl.solve`` and ``cl.verify`` on random DCP problems: ``python -m stress.verdicts [--start S] [--count N]``.

Each problem must be certified, at the value that Clarabel alone finds; the answer must pass ``cl.verify``, with and
without its multipliers; and it must fail once its variables or its multipliers are moved. Every fifth problem
is also verified and solved in other units.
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
_OTHER_UNITS_EVERY = 5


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
    certificate = cl.verify(problem)
    yield "the answer passes" if certificate.ok else "FAULT: the answer fails"
    if seed % _OTHER_UNITS_EVERY == 0:
        yield from _in_other_units(problem, fit.objective, rng)
    yield from _moved_variables(problem, fit, rng)
    if "the constraints' multipliers" in certificate.given:  # a constant objective needs none
        yield from _moved_multipliers(problem, rng)
        for constraint in problem.constraints:
            for multiplier in constraint.dual_variables:
                multiplier.save_value(None)
        yield "the variables alone pass" if cl.verify(problem).ok else "FAULT: the variables alone fail"
    yield from _against_clarabel(problem, fit.objective)


def in_other_units(problem: cp.Problem, rng: np.random.Generator) -> tuple[cp.Problem, float, float]:
    """A twin with the objective, the inequalities and the plain variables rescaled, and a constant added.

    It holds the problem's values in its own units. The factor and the constant of its objective come with it.
    """

    def factor() -> float:
        return 10.0 ** rng.integers(-6, 7)

    twins = {}
    for variable in problem.variables():
        if not any(variable.attributes.values()):
            unit = factor()
            twins[id(variable)] = unit * cp.Variable(variable.shape, value=variable.value / unit)
    weight = factor()
    constant = weight * rng.choice([0, 1e9])
    constraints = []
    for constraint in problem.constraints:
        twin, unit = constraint.tree_copy(twins), factor()
        constraints.append(twin.copy([unit * side for side in twin.args]))
        for multiplier, original in zip(constraints[-1].dual_variables, constraint.dual_variables, strict=True):
            multiplier.save_value(None if original.value is None else original.value * weight / unit)
    objective = type(problem.objective)(weight * problem.objective.expr.tree_copy(twins) + constant)
    return cp.Problem(objective, constraints), weight, constant


def _in_other_units(problem: cp.Problem, objective: float, rng: np.random.Generator) -> Iterator[str]:
    twin, weight, constant = in_other_units(problem, rng)
    yield "the answer passes in other units" if cl.verify(twin).ok else "FAULT: the answer fails in other units"
    try:
        found = (cl.solve(twin).objective - constant) / weight
    except cl.ConvexlinError as error:
        yield f"FAULT: {type(error).__name__} in other units"
    else:
        agrees = np.isclose(found, objective, rtol=1e-5, atol=1e-6)
        yield "certified in other units" if agrees else "FAULT: another optimum in other units"


def _against_clarabel(problem: cp.Problem, objective: float) -> Iterator[str]:
    for variable in problem.variables():
        variable.save_value(None)
    try:
        problem.solve(solver="CLARABEL", warm_start=False)
    except (cp.SolverError, NotImplementedError):
        yield "CVXPY alone fails"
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
        try:
            found = list(findings(seed))
        except Exception as error:
            found = [f"FAULT: {error!r}"]
        for finding in found:
            tally[finding] += 1
            if finding.startswith("FAULT"):
                print(f"seed {seed}: {finding}", flush=True)
    for finding, count in sorted(tally.items()):
        print(f"{count:6} {finding}")
    return int(any(finding.startswith("FAULT") for finding in tally))


if __name__ == "__main__":
    sys.exit(main())
