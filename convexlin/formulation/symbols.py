"""Which page states a problem, and what its symbols stand for in the user's own numbers."""

from __future__ import annotations

import importlib
import inspect
import math
from typing import Any, Literal

import numpy as np
import scipy.sparse

from convexlin.formulation.page import Bound, Page, Side
from convexlin.linalg import Array
from convexlin.linalg.factor import Cholesky, double_centred
from convexlin.model import Problem, SideConstraints

Which = Literal["primal", "dual"]
#: The pages whose dual variable is ``θ``, and not a named model's ``alpha``.
GENERAL = ("model", "kernel_model")


def page_name(problem: Problem, *, general: bool = False) -> str:
    name = "model" if general else problem.page
    needs_prefix = problem.kernel is not None and not name.startswith(("kernel", "perceptron"))
    return f"kernel_{name}" if needs_prefix else name


def page_for(problem: Problem, side: Which) -> str:
    """No named dual has room for the prices of side constraints."""
    return page_name(problem, general=side == "dual" and problem.constraints is not None)


def write(side: Which, name: str, symbols: dict[str, Any]) -> Page:
    """A page, applied to those of the symbols that it asks for."""
    function = getattr(importlib.import_module(f"convexlin.{side}.{name}"), name)
    page: Page = function(**{symbol: symbols[symbol] for symbol in inspect.signature(function).parameters})
    return page


def symbols_of(problem: Problem) -> dict[str, Any]:
    """All but ``X`` and ``K``, for the rows of positive weight."""
    y, s, penalty = problem.target, problem.weight, problem.penalty
    offset = np.zeros((len(y), *problem.score_shape)) if problem.offset is None else problem.of_kept(problem.offset)
    symbols = {"C": math.inf, "slack": problem.options.get("loss", "hard")} | problem.options
    symbols |= {"y": y, "o": offset, "s": s, "loss": problem.loss, "intercept": problem.intercept}
    symbols |= {"p": problem.options["C"] * s if "C" in problem.options else s / s.sum()}
    symbols |= {"N": penalty, "ridge": penalty.ridge, "bounds": bounds_of(problem)}
    symbols["side"] = problem.constraints and side_of(problem.constraints, problem.scores_per_row)
    if problem.score_shape:
        symbols["Y"] = np.eye(problem.score_shape[0])[y]
    return symbols


def bounds_of(problem: Problem) -> list[Bound]:
    """An infinite bound is left out."""
    bounds = []
    for name, sign, level in zip(("lower", "upper"), (-1, 1), problem.bounds or (), strict=False):
        if len(finite := np.flatnonzero(np.isfinite(level))):
            pick = scipy.sparse.eye_array(len(level), format="csr")[finite]
            bounds.append(Bound(name, sign, pick, np.broadcast_to(level[finite], (len(finite), *problem.score_shape))))
    return bounds


def side_of(constraints: SideConstraints, classes: int) -> Side:
    G, H = np.hsplit(constraints.G, [-classes])
    return Side(G, H, constraints.h, constraints.equal)


def is_centrable(problem: Problem) -> bool:
    """Whether the intercept makes up for a move of the origin, at no cost."""
    return problem.intercept and not (problem.free_margin is not None and problem.free_margin.is_intercept)


def gram_of(problem: Problem, *, centre: bool = False) -> tuple[Array, Array | None]:
    """``K``; and if it was centred, the means that this took from it, which move the intercept.

    With an intercept only the centred matrix need be semidefinite, so that one stands in for a ``K`` that is not.
    """
    assert problem.gram is not None
    K = problem.gram.whole()
    if not is_centrable(problem) or problem.is_feasibility_problem:
        return K, None
    if centre or (not problem.gram.kernel.known_psd and Cholesky(K, 1e-10).damping > 1e-10):
        return double_centred(K), K.mean(axis=0)
    return K, None
