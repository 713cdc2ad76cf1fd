"""From the solutions of an SVC's problems to one set of support vectors, as scikit-learn lays them out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin.adapters.expansion import Expansion, pairs
from convexlin.adapters.tasks import Task
from convexlin.linalg import Array
from convexlin.solution import Solution
from convexlin.validation import refuse
from convexlin.verifier import Certificate


class Machine(NamedTuple):
    """What is kept of one solution, with scikit-learn's sign: ``theta`` belongs to the data's rows ``support``."""

    support: Array
    theta: Array
    w: Any
    b: float
    certificate: Certificate

    @classmethod
    def of(cls, task: Task, solution: Solution, scale: float | None = None) -> Machine:
        """The machine that solves this task, with its scores times ``scale``; by default, with its margin at 1."""
        problem = task.problem
        factor = task.sign * (scale or 1 / margin_of(task, solution))
        theta = factor * problem.theta_of(solution.alpha[problem.kept])
        used = np.flatnonzero(theta)
        w = None if solution.w is None else factor * solution.w[None]
        w = scipy.sparse.csr_matrix(w) if w is not None and problem.rows.sparse else w
        return cls(task.kept[used], theta[used], w, factor * solution.b, solution.certificate)


def margin_of(task: Task, solution: Solution) -> float:
    """The score on the margin, which only a ν-SVM chooses for itself."""
    rho = getattr(solution, "rho", None)
    if rho is not None and not rho > 0:
        where = f" ({task.name})" if task.name else ""
        raise refuse("nu", f"is too small for the overlap of the classes{where}: the optimum is w = 0. Raise it")
    return rho or 1.0


def gathered(machines: Sequence[Machine], labels: Array, classes: Array, pairwise: bool) -> tuple[Array, Expansion]:
    """The rows that support any machine, grouped by class, and the machines as an expansion over them."""
    support = np.unique(np.concatenate([machine.support for machine in machines]))
    numbers = np.searchsorted(classes, labels[support])
    support = support[np.argsort(numbers, kind="stable")]
    place = np.empty(len(labels), np.intp)
    place[support] = np.arange(len(support))
    numbers.sort()

    coefficients = np.zeros((len(classes) - 1 if pairwise else len(machines), len(support)))
    first, second = pairs(len(classes))
    for number, machine in enumerate(machines):
        columns = place[machine.support]
        # A vector's rows list the other classes in order, skipping its own.
        rows = np.where(numbers[columns] == first[number], second[number] - 1, first[number]) if pairwise else number
        coefficients[rows, columns] = machine.theta
    counts = np.bincount(numbers, minlength=len(classes)).astype(np.int32)
    return support, Expansion(counts, coefficients, np.array([machine.b for machine in machines]), pairwise)
