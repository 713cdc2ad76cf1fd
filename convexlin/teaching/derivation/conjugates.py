"""The formulas of the losses and penalties that we know, each with its conjugate. ``u`` is a loss's slope."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin import losses
from convexlin.model import Problem
from convexlin.penalties import ElasticNet, GroupLasso
from convexlin.teaching.derivation.document import Line
from convexlin.teaching.derivation.symbols import Symbols


class _Loss(NamedTuple):
    value: str
    conjugate: str  # empty if it has no closed form
    domain: str = ""
    domain_note: str = ""


_LOSSES: dict[type[losses.Loss], _Loss] = {
    losses.Squared: _Loss("(yᵢ − fᵢ)²", "yᵢuᵢ + {uᵢ²}/{4}"),
    losses.Huber: _Loss("(yᵢ − fᵢ)² − max(|yᵢ − fᵢ| − δ, 0)²", "yᵢuᵢ + {uᵢ²}/{4}", "|uᵢ| ≤ 2δ"),
    losses.Quantile: _Loss("max(q(yᵢ − fᵢ), (q − 1)(yᵢ − fᵢ))", "yᵢuᵢ", "−q ≤ uᵢ ≤ 1 − q"),
    losses.EpsilonInsensitive: _Loss("max(|yᵢ − fᵢ| − ε, 0)", "yᵢuᵢ + ε|uᵢ|", "|uᵢ| ≤ 1"),
    losses.Hinge: _Loss("max(1 − yᵢfᵢ, 0)", "yᵢuᵢ", "−1 ≤ yᵢuᵢ ≤ 0"),
    losses.SquaredHinge: _Loss("max(1 − yᵢfᵢ, 0)²", "yᵢuᵢ + {uᵢ²}/{4}", "yᵢuᵢ ≤ 0"),
    losses.Logistic: _Loss("log(1 + exp(−yᵢfᵢ))", "(1 + yᵢuᵢ) log(1 + yᵢuᵢ) − yᵢuᵢ log(−yᵢuᵢ)", "−1 ≤ yᵢuᵢ ≤ 0"),
    losses.Binomial: _Loss(
        "log(1 + exp(fᵢ)) − yᵢfᵢ", "(yᵢ + uᵢ) log(yᵢ + uᵢ) + (1 − yᵢ − uᵢ) log(1 − yᵢ − uᵢ)", "0 ≤ yᵢ + uᵢ ≤ 1"
    ),
    losses.Softmax: _Loss("log(Σₖ exp(fᵢₖ)) − Σₖ Yᵢₖfᵢₖ", "Σₖ (Yᵢₖ + uᵢₖ) log(Yᵢₖ + uᵢₖ)", "Yᵢₖ + uᵢₖ ≥ 0, Σₖ uᵢₖ = 0"),
    losses.Poisson: _Loss(
        "exp(fᵢ) − yᵢfᵢ + yᵢ log(yᵢ) − yᵢ", "(yᵢ + uᵢ) log(yᵢ + uᵢ) − yᵢ log(yᵢ) − uᵢ", "yᵢ + uᵢ ≥ 0"
    ),
    losses.Gamma: _Loss("yᵢ exp(−fᵢ) + fᵢ − log(yᵢ) − 1", "(1 − uᵢ) log(1 − uᵢ) + uᵢ(log(yᵢ) + 1)", "uᵢ ≤ 1"),
    losses.Tweedie: _Loss(
        "{exp((2 − ρ)fᵢ)}/{2 − ρ} + {yᵢ exp((1 − ρ)fᵢ)}/{ρ − 1} − {exp((2 − ρ) log(yᵢ))}/{(2 − ρ)(ρ − 1)}",
        "",
        "uᵢ ≥ 0",
        "if $yᵢ = 0$",
    ),
}


class Formulas(NamedTuple):
    """A function, its conjugate, and where that is finite. What is not known is ``None``."""

    value: Line | None = None
    conjugate: Line | None = None
    domain: tuple[Line, ...] = ()
    remark: str = ""


def of_loss(problem: Problem) -> Formulas:
    """A subclass may change the function, so it does not inherit the formulas."""
    known = _LOSSES.get(type(problem.loss))
    if known is None:
        return Formulas(remark=" No formula is known for this loss: its class computes $ℓ$ and $ℓ*$.")
    value = Line("", f"ℓ(yᵢ, fᵢ) = {known.value}")
    domain = (Line("", known.domain, known.domain_note),) if known.domain else ()
    if not known.conjugate:
        return Formulas(value, None, domain, " This $ℓ*$ has no closed form.")
    remark = " Here $0 log(0)$ counts as 0." if "log" in known.conjugate else ""
    return Formulas(value, Line("", f"ℓ*(yᵢ, uᵢ) = {known.conjugate}"), domain, remark)


def of_penalty(problem: Problem, s: Symbols) -> Formulas:
    """Under a kernel the penalty is a ridge, and its conjugate needs only inner products."""
    if not problem.penalty:
        return Formulas(Line("", "R(w) = 0"), Line("", "R*(v) = 0"), (Line("", f"v{s.k} = 0"),))
    if s.kernel:
        conjugate = f"R*(v) = {{1}}/{{2l₂}} {s.over_k}Σᵢ Σⱼ θᵢ{s.k}θⱼ{s.k} k(xᵢ, xⱼ)"
        return Formulas(Line("", f"R(w) = {{l₂}}/{{2}} {s.over_k}‖w{s.k}‖²"), Line("", conjugate))
    if type(problem.penalty) is ElasticNet:
        return _of_elastic_net(problem.penalty, s)
    if type(problem.penalty) is GroupLasso:
        remark = " $Pₗ$ keeps the features of group $l$ and sets the others to 0."
        remark += " A group's norm is the root of its sum of squares over all classes." if s.k else ""
        domain = Line("", "‖Pₗv‖ ≤ γ"), Line("", "v = Σₗ Pₗv", "so 0 outside the groups")
        return Formulas(Line("", "R(w) = γ Σₗ ‖Pₗw‖"), Line("", "R*(v) = 0"), domain, remark)
    return Formulas(remark=" No formula is known for this penalty: its class computes $R$ and $R*$.")


def _of_elastic_net(penalty: ElasticNet, s: Symbols) -> Formulas:
    l1 = "l₁ⱼ" if np.ndim(penalty.l1) else "l₁"
    l2 = "l₂ⱼ" if np.ndim(penalty.l2) else "l₂"
    w, v, over = f"wⱼ{s.k}", f"vⱼ{s.k}", f"{s.over_k}Σⱼ"
    terms = {f"{over} {l1}|{w}|": penalty.has_norm, f"{over} {{{l2}}}/{{2}} {w}²": np.any(penalty.l2)}
    value = Line("", "R(w) = " + " + ".join(term for term, applies in terms.items() if applies))
    box = f"|{v}| ≤ {l1}" if penalty.has_norm else f"{v} = 0"
    if not np.any(penalty.l2):
        return Formulas(value, Line("", "R*(v) = 0"), (Line("", box),))
    excess = f"max(|{v}| − {l1}, 0)" if penalty.has_norm else v
    conjugate = f"R*(v) = {over} {{{excess}²}}/{{2{l2}}}"
    if np.all(penalty.l2):
        return Formulas(value, Line("", conjugate))
    return Formulas(value, Line("", conjugate, f"over ${l2} > 0$"), (Line("", box, f"if ${l2} = 0$"),))
