"""A CVXPY problem beside its cone program, and the maps between them.

The program has more than the user wrote: auxiliary columns for the atoms, and hidden rows that define those columns
or state the variables' attributes. CVXPY keeps the values of neither.
"""

from __future__ import annotations

import copy
import dataclasses
from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse
from cvxpy.reductions.cvx_attr2constr import lower_value, recover_value_for_leaf

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.linalg import EPS, Array
from convexlin.programs import backends, layout
from convexlin.programs.admission import quoted
from convexlin.programs.conic import ConeProgram, Pair, Product
from convexlin.programs.evaluation import Domain, Evaluation, dense, summands
from convexlin.programs.units import units_from
from convexlin.validation import printable, refuse

#: A constant this many times another costs it digits that matter.
SWAMPING = 1e3
_NOT_FINITE = "has a constant term that is not a finite number, such as the logarithm of a negative parameter"


class Compiled:
    """``sign`` times the objective is minimised. It is the program's objective plus ``offset`` plus ``constant``.

    ``rows`` maps a position in ``problem.constraints`` to that constraint's rows, and ``columns`` a variable to its
    columns. CVXPY keeps its compilation in the problem only if ``cache`` allows it.
    """

    def __init__(self, problem: cp.Problem, *, cache: bool = False) -> None:
        self.problem = problem
        self.constraints = problem.constraints
        self.sign = -1.0 if isinstance(problem.objective, cp.Maximize) else 1.0
        if not any(variable.size for variable in problem.variables()):
            raise refuse("problem", "has no variables")
        # A constraint that is listed twice has one dual value, which must be the whole of its multiplier.
        distinct = {constraint.id: k for k, constraint in reversed(list(enumerate(self.constraints)))}
        positions = sorted(distinct.values())
        for k in positions:
            layout.cone_of(self.constraints[k])
        with alone_and_quiet():
            if not cache or len(positions) < len(self.constraints):
                problem = cp.Problem(problem.objective, [self.constraints[k] for k in positions])
            data, self._chain, self._inverse = backends.compiled(problem)
            self.domain = Domain([problem.objective, *problem.constraints])
        self.rows = self._rows(data["param_prob"], positions)
        self.columns = self._columns(data["param_prob"])
        self.is_stated = _mask(len(data["b"]), self.rows)
        self.is_variable = _mask(len(data["c"]), self.columns)
        self.is_infinite = np.isinf(data["b"])
        self.program = _with_squares_rotated(_program_of(data), self.is_stated)
        #: The constants that CVXPY puts into the other rows say nothing of the user's units.
        self.is_in_user_units = self.is_stated | (self.program.abs_A @ self.is_variable.astype(float) > 0)

        constants = Evaluation({}, self.domain)
        terms = list(summands(problem.objective.expr, self.sign))
        self._terms = [(weight, term) for weight, term in terms if term.variables()]
        self.constant = float(sum(weight * constants(term).item() for weight, term in terms if not term.variables()))
        if not np.isfinite(self.constant):
            raise refuse("problem", _NOT_FINITE)
        self.offset = self._offset()

    def _offset(self) -> float:
        """The constant inside the other terms. A much larger ``constant`` takes its digits, so it is compiled alone."""
        offset = float(np.sum(self._inverse[-1]["offset"])) - self.constant
        if abs(offset) <= 4 * EPS * abs(self.constant):
            return 0.0
        if abs(self.constant) <= SWAMPING * abs(offset):
            return offset
        with alone_and_quiet():
            bare = cp.Problem(cp.Minimize(sum(float(weight) * cp.sum(term) for weight, term in self._terms)))
            return float(np.sum(backends.compiled(bare)[2][-1]["offset"]))

    def _rows(self, stuffed: Any, positions: list[int]) -> dict[int, slice]:
        ends = np.cumsum([constraint.size for constraint in stuffed.constraints]).tolist()
        by_id = {c.id: slice(end - c.size, end) for c, end in zip(stuffed.constraints, ends, strict=True)}
        new_ids = self._chain.compose_constr_id_map()
        ids = {k: new_ids.get(self.constraints[k].id) for k in positions}
        return {k: by_id[new_id] for k, new_id in ids.items() if new_id in by_id}

    def _columns(self, stuffed: Any) -> dict[Any, slice]:
        new_ids = self._chain.compose_var_id_map()
        columns = {}
        for variable in self.problem.variables():
            (new_id,) = new_ids.get(variable.id, [variable.id])
            if (start := stuffed.var_id_to_col.get(new_id)) is not None:
                columns[variable] = slice(start, start + stuffed.id_to_var[new_id].size)
        return columns

    def values(self, x: Array, *, project: bool = False) -> dict[int, Array]:
        """The variables' values by id. ``project`` puts each within its sign and bounds, as CVXPY does."""
        values = {variable.id: np.zeros(variable.shape) for variable in self.problem.variables()}
        for variable, columns in self.columns.items():
            entries = x[columns] if _is_packed(variable) else x[columns].reshape(variable.shape, order="F")
            values[variable.id] = dense(recover_value_for_leaf(variable, entries, project))
        return values

    def units(self, x: Array, anchors: Array) -> Array:
        """The columns' units near ``x``, given the sizes of some rows; infinite where those imply none."""
        program = self.program
        own_constants = np.where(self.is_in_user_units, 0.0, np.abs(program.b))

        def through_cones(sizes: Array) -> Array:
            return np.where(own_constants > 0, 0.0, program.K.implied_sizes(sizes + own_constants))

        anchors = np.where(self.is_in_user_units, anchors, 0.0)
        return units_from(program.abs_A, np.abs(x), anchors, among_rows=through_cones)

    def by_variable(self, x: Array) -> dict[Any, Array]:
        values = self.values(x)
        return {variable: values[variable.id] for variable in self.problem.variables()}

    def with_values(self, x: Array, values: dict[int, Array]) -> Array:
        """``x`` with these values in the variables' columns."""
        x = x.copy()
        for variable, columns in self.columns.items():
            x[columns] = np.ravel(lower_value(variable, values[variable.id]), order="F")
        return x

    def at(self, x: Array) -> Evaluation:
        return Evaluation(self.values(x), self.domain)

    def cost(self, evaluation: Evaluation) -> float:
        """The minimised objective without ``constant``, which could swamp it."""
        return float(sum(weight * evaluation(term).item() for weight, term in self._terms))

    def slacks(self, evaluation: Evaluation) -> Array:
        """The slack of each stated row, from the user's expressions; 0 in hidden rows."""
        slacks = np.zeros(len(self.program.b))
        for k, rows in self.rows.items():
            slacks[rows] = evaluation.slacks(self.constraints[k]).ravel()
        return np.where(self.is_infinite, self.program.b, slacks)

    def solution(self, pair: Pair) -> Any:
        """The pair as CVXPY's own record of a solution."""
        raw = SimpleNamespace(status="Solved", x=pair.x, z=pair.z, obj_val=0.0, solve_time=None, iterations=None)
        with alone_and_quiet():
            return self._chain.invert(raw, self._inverse)

    def dual_values(self, solution: Any) -> tuple[Any, ...]:
        """What each constraint's ``dual_value`` would be under that record."""
        copies = [constraint.copy() for constraint in self.constraints]
        for k, twin in enumerate(copies):
            value = solution.dual_vars[self.constraints[k].id] if k in self.rows else np.zeros(twin.shape)
            twin.save_dual_value(copy.deepcopy(value))
        return tuple(twin.dual_value for twin in copies)

    def without_objective(self) -> Compiled:
        """The same rows and columns, as a feasibility problem."""
        other = copy.copy(self)
        other.program = dataclasses.replace(self.program, P=0 * self.program.P, c=0 * self.program.c)
        other._terms, other.offset, other.constant = [], 0.0, 0.0
        return other

    def place_of(self, row: int) -> tuple[int, tuple[int, ...]]:
        """The position of a stated row's constraint, and the row's entry in it."""
        k, rows = next((k, rows) for k, rows in self.rows.items() if rows.start <= row < rows.stop)
        return k, layout.entry_of(self.constraints[k], row - rows.start, rows.stop - rows.start)

    def constraint_name(self, k: int, entry: tuple[int, ...] = ()) -> str:
        constraint = self.constraints[k]
        name = f"constraint {k} ({printable(constraint.label) if constraint.label else quoted(constraint)})"
        return f"{name}, entry {entry[0] if len(entry) == 1 else entry}" if entry else name

    def column_name(self, column: int) -> str:
        for variable, columns in self.columns.items():
            if columns.start <= column < columns.stop:
                marked = np.zeros(len(self.program.c))
                marked[column] = 1
                entry = np.argwhere(self.values(marked)[variable.id])[0].tolist()
                return quoted(variable) + (str(entry) if variable.size > 1 else "")
        return "the argument of an atom"


def _is_packed(variable: Any) -> bool:
    return any(variable.attributes[name] for name in ("symmetric", "PSD", "NSD", "diag", "sparsity"))


def _mask(length: int, parts: dict[Any, slice]) -> Array:
    mask = np.zeros(length, bool)
    for part in parts.values():
        mask[part] = True
    return mask


def _program_of(data: dict[str, Any]) -> ConeProgram:
    """A row with an infinite side becomes ``0 ≤ 1`` or ``0 ≤ −1``."""
    c, b, A = data["c"], data["b"], scipy.sparse.csc_array(data["A"])
    P = scipy.sparse.csc_array(data.get("P", (len(c), len(c))))
    if np.isnan(b).any() or not all(np.isfinite(numbers).all() for numbers in (c, A.data, P.data)):
        raise refuse("problem", _NOT_FINITE)
    is_infinite = np.isinf(b)
    if is_infinite.any():
        A = scipy.sparse.csc_array(scipy.sparse.diags_array(1.0 - is_infinite) @ A)
        b = np.where(is_infinite, np.sign(b), b)
    dims = data["dims"]
    K = Product(dims.zero, dims.nonneg, dims.soc, dims.psd, dims.exp, dims.p3d, dims.pnd, [False] * len(dims.soc))
    return ConeProgram(P, c, A, b, K)


def _with_squares_rotated(program: ConeProgram, is_stated: Array) -> ConeProgram:
    """CVXPY writes ``x² ≤ t`` with ``1 + t`` and ``1 − t``, whose multipliers cancel unless ``t`` is near 1."""
    K = program.K
    if not K.soc:
        return program
    first = K.starts[K.flat_rows :][: len(K.soc)]
    second = np.minimum(first + 1, len(program.b) - 1)
    # Two rows with the same magnitudes have the same product with any vector.
    signature = program.abs_A @ np.sqrt(np.arange(2, len(program.c) + 2))
    rotated = np.greater(K.soc, 2) & ~is_stated[first] & (signature[first] == signature[second])
    return program.turned(dataclasses.replace(K, rotated=rotated.tolist())) if rotated.any() else program
