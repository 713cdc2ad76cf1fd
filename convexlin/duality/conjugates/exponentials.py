"""Exponentials, logarithms and entropies."""

from __future__ import annotations

from typing import Any

import cvxpy as cp

from convexlin.duality import pieces
from convexlin.duality.conjugates.entries import (
    Entry,
    Rewritten,
    Slope,
    at_least_zero,
    fresh,
    shares_of,
    spread,
)
from convexlin.duality.data import Data, kind
from convexlin.duality.forms import Form
from convexlin.duality.pieces import Cost, is_positive


def of_log_sum_exp(weight: Form, atom: Any, data: Data) -> Entry:
    theta, simplex = shares_of(weight, atom)
    return [*simplex, Cost(pieces.entropy, (theta, spread(weight, atom)), "restricted")]


def of_exp(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "share")
    cost = Cost(pieces.entropy, (theta, weight), "restricted")
    return [Slope(theta, atom.args[0]), at_least_zero(theta), theta.summed(), cost]


def of_logistic(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "share")
    shares = theta, weight - theta
    costs = [Cost(pieces.entropy, (share, weight), "restricted") for share in shares]
    return [Slope(theta, atom.args[0]), *map(at_least_zero, shares), *costs]


def of_log(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "slope")
    u = atom.args[0] + 1 if kind(atom) == "log1p" else atom.args[0]
    return [Slope(-theta, u), weight.summed(), Cost(pieces.logarithms, (theta, weight), "restricted")]


def of_entr(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "slope")
    return [Slope(theta, atom.args[0]), Cost(pieces.perspective_exponentials, (theta, weight), "rises")]


def of_rel_entr(weight: Form, atom: Any, data: Data) -> Entry:
    u, prior = atom.args
    if not (prior.is_constant() and prior.is_nonneg() and is_positive(weight) and u.shape == atom.shape):
        return None
    theta = fresh(atom.shape, "slope")
    height = weight.times(data.factor(prior if prior.size in (1, atom.size) else cp.broadcast_to(prior, atom.shape)))
    return [Slope(theta, u), Cost(pieces.exponentials, (theta, weight, height), "rises")]


def of_kl_div(weight: Form, atom: Any, data: Data) -> Entry:
    u, prior = atom.args
    return [Rewritten(weight, cp.rel_entr(u, prior) - u + prior)]


def of_log_det(weight: Form, atom: Any, data: Data) -> Entry:
    if not is_positive(weight) or (U := atom.args[0]).ndim != 2:
        return None
    Z = fresh(U.shape, "matrix", is_symmetric=True)
    return [Slope(-Z, U), weight.reshaped(()) * U.shape[0], Cost(pieces.log_determinant, (Z, weight), "restricted")]
