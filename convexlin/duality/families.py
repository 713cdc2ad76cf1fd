"""Terms and constraints that a loop wrote one by one, stacked into one: ``y[i]·(X[i]w + b)`` is ``y∘(Xw + b)``."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.elementwise.elementwise import Elementwise

from convexlin.duality.data import given_name, kind

_FEWEST_PLAIN, _FEWEST = 5, 3
_REDUCING = {"Sum", "Pnorm", "norm1", "norm_inf", "quad_over_lin", "max", "min", "log_sum_exp"}


class _Unlike(Exception):
    """The members do not stack."""


def families(members: Sequence[Any]) -> Iterator[tuple[list[int], Any]]:
    """The places of members that belong together, and their stack along a new first axis. A loner is as it was."""
    groups: dict[Any, list[int]] = defaultdict(list)
    for place, member in enumerate(members):
        groups[_outline(member) if len(members) >= _FEWEST or kind(member) == "index" else place].append(place)
    for group in groups.values():
        first = members[group[0]]
        is_each_entry = kind(first) == "index" and len(group) == first.args[0].size > 1  # as in Python's sum(x)
        if is_each_entry or (len(group) > 1 and len(group) >= _fewest(first)):
            stack = _stack_of([members[place] for place in group])
            if stack is not None:
                yield group, stack
                continue
        yield from (([place], members[place]) for place in group)


def _fewest(member: Any) -> int:
    """Fewer than this read better one by one."""
    is_plain = member.is_affine() and all(variable.ndim < 2 for variable in member.variables())
    return _FEWEST_PLAIN if is_plain else _FEWEST


def listed_family(entries: Any) -> Any:
    """An ``hstack`` of scalars as one vector, if they are all of one family."""
    if not all(kind(arg) == "reshape" and not arg.args[0].shape for arg in entries.args):
        return None
    places, stack = next(families([arg.args[0] for arg in entries.args]))
    return stack if len(places) == entries.size > 1 else None


def constraint_families(constraints: list[Any]) -> list[tuple[list[int], Any]]:
    """The same for constraints, in the order of their first places."""
    found = [([k], one) for k, one in enumerate(constraints) if kind(one) not in ("Inequality", "Equality", "SOC")]
    found += _cone_families({k: one for k, one in enumerate(constraints) if kind(one) == "SOC"})
    for name in ("Inequality", "Equality"):
        places = [k for k, one in enumerate(constraints) if kind(one) == name]
        for members, stack in families([constraints[k].expr for k in places]):
            first = constraints[places[members[0]]]
            found.append(([places[k] for k in members], first if len(members) == 1 else _like(first, stack)))
    return sorted(found, key=lambda item: item[0][0])


def _cone_families(cones: dict[int, Any]) -> Iterator[tuple[list[int], Any]]:
    """Second-order cones of one vector each."""
    single = {k: one for k, one in cones.items() if kind(one.args[0]) == "reshape" and one.args[1].ndim == 1}
    yield from (([k], one) for k, one in cones.items() if k not in single)
    groups: dict[Any, list[int]] = defaultdict(list)
    for k, cone in single.items():
        groups[_outline(cone.args[0].args[0]), _outline(cone.args[1])].append(k)
    for group in groups.values():
        with contextlib.suppress(_Unlike):
            radii, _ = _stacked([single[k].args[0].args[0] for k in group])
            rows, varies = _stacked([single[k].args[1] for k in group])
            if varies and len(group) >= _FEWEST and radii.shape in ((), (len(group),)):
                yield group, cp.SOC(cp.promote(radii, (len(group),)), rows, axis=1)
                continue
        yield from (([k], single[k]) for k in group)


def _like(constraint: Any, difference: Any) -> Any:
    """The stacked difference of two sides, as a constraint with those sides."""
    if kind(difference) == "AddExpression" and kind(last := difference.args[-1]) == "NegExpression":
        *left, _ = difference.args
        return type(constraint)(AddExpression(left) if len(left) > 1 else left[0], last.args[0])
    return type(constraint)(difference, cp.Constant(0.0))


def _stack_of(members: list[Any]) -> Any:
    try:
        stack, varies = _stacked(members)
    except _Unlike:
        return None
    is_as_curved = all(
        stack.is_convex() >= one.is_convex() and stack.is_concave() >= one.is_concave() for one in members
    )
    return stack if varies and is_as_curved else None


def _outline(node: Any) -> Any:
    """All of an expression but its numbers and its indices."""
    atom = kind(node)
    if isinstance(node, cp.Constant) and not given_name(node):
        return node.shape, sp.issparse(node.value)
    if atom == "conj":  # which quad_form adds, to no effect on real numbers
        return _outline(node.args[0])
    if atom == "index":
        return atom, node.shape, id(node.args[0])
    if atom in ("AddExpression", "NegExpression", "Promote", "multiply", "DivExpression", "MulExpression"):
        return atom, node.shape, *map(_outline, node.args)
    if atom in _REDUCING or isinstance(node, Elementwise):
        settings = (value if np.isscalar(value) or value is None else _outline(value) for value in _settings(node))
        return type(node), node.shape, tuple(settings), *map(_outline, node.args)
    return id(node)


def _settings(atom: Any) -> list[Any]:
    """A number that an atom keeps beside its arguments must be equal in all members."""
    settings = atom.get_data() or ()
    return [float(one.value) if isinstance(one, cp.Constant) and not one.shape else one for one in settings]


def _stacked(nodes: list[Any]) -> tuple[Any, bool]:
    """The nodes along a new first axis and ``True``, or their common value and ``False``."""
    nodes = [node.args[0] if kind(node) == "conj" else node for node in nodes]
    first = nodes[0]
    if all(node is first for node in nodes):
        return first, False
    if isinstance(first, cp.Constant):
        return _constants(nodes)
    if kind(first) == "index":
        return _slices(nodes)
    args, varying = zip(*(_stacked([node.args[k] for node in nodes]) for k in range(len(first.args))), strict=True)
    if not any(varying):
        return first, False
    if first.ndim > 1:
        raise _Unlike
    if kind(first) == "MulExpression":
        return _product(*args, *varying), True
    if kind(first) in _REDUCING:
        if args[0].ndim != 2 or any(varying[1:]) or first.shape or getattr(first, "p", 2) != 2:
            raise _Unlike
        return (type(first)(*args, axis=1) if kind(first) != "Pnorm" else cp.norm(args[0], 2, axis=1)), True

    shape = (len(nodes), *first.shape)
    args = tuple(_widened(arg, varies, shape) for arg, varies in zip(args, varying, strict=True))
    if kind(first) == "Promote":
        return args[0], True
    return (AddExpression(args) if kind(first) == "AddExpression" else first.copy(list(args))), True


def _widened(arg: Any, varies: bool, shape: tuple[int, ...]) -> Any:
    if not varies and arg.size == 1:
        return cp.promote(arg, shape)
    if arg.shape == shape:
        return arg
    matrix = cp.reshape(arg, (arg.size, 1) if varies else (1, arg.size), order="F")
    return matrix @ np.ones((1, shape[1])) if varies else np.ones((shape[0], 1)) @ matrix


def _constants(nodes: list[Any]) -> tuple[Any, bool]:
    values = [node.value for node in nodes]
    if sp.issparse(values[0]):
        raise _Unlike
    if all(np.array_equal(value, values[0]) for value in values):
        return nodes[0], False
    if nodes[0].ndim > 1:
        raise _Unlike
    return cp.Constant(np.array(values)), True


def _slices(nodes: list[Any]) -> tuple[Any, bool]:
    """Entries of one vector, or whole rows or columns of one matrix."""
    first, whole = nodes[0], nodes[0].args[0]
    changing = [k for k in range(whole.ndim) if any(node.key[k] != first.key[k] for node in nodes)]
    if not changing:
        return first, False
    if whole.shape == (len(nodes),) * 2 and not first.shape and whole.is_affine():
        corners = [[key.start for key in node.key] for node in nodes]
        if corners == [[k, k] for k in range(len(nodes))]:
            return cp.diag(whole), True
    axis = changing[0]
    others = tuple(n for k, n in enumerate(whole.shape) if k != axis)
    is_forward = all(key.step in (None, 1) for node in nodes for key in node.key)
    if len(changing) > 1 or whole.ndim > 2 or first.shape != others or not is_forward or not whole.is_affine():
        raise _Unlike
    if any(node.key[axis].stop - node.key[axis].start != 1 for node in nodes):
        raise _Unlike
    rows, whole = np.array([node.key[axis].start for node in nodes]), whole.T if axis else whole
    if (np.diff(rows) != 1).any():
        return whole[rows], True
    return (whole if len(rows) == whole.shape[0] else whole[int(rows[0]) : int(rows[-1]) + 1]), True


def _product(left: Any, right: Any, left_varies: bool, right_varies: bool) -> Any:
    if (left_varies and left.ndim != 2) or (right_varies and right.ndim != 2):
        raise _Unlike
    if left_varies and right_varies:
        return cp.sum(cp.multiply(left, right), axis=1)
    return left @ right if left_varies else right @ left.T
