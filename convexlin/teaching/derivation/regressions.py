"""The derivations of least squares, logistic and softmax regression. They differ only in the loss."""

from __future__ import annotations

from typing import NamedTuple

from convexlin.model import Problem
from convexlin.teaching.derivation.document import Line, Section, program
from convexlin.teaching.derivation.symbols import KKT_SUFFICES, WEAK_DUALITY, Symbols


class _Loss(NamedTuple):
    """One sample's part in a derivation."""

    purpose: str
    value: str
    variable: str  # what the loss is a function of
    definition: str  # of that variable: the primal's constraint
    priced: str  # the same, as a term of the Lagrangian
    theta: str  # the multiplier in terms of α, before its share of the weight
    meaning: str  # of α
    stationary: str
    dual_value: str
    domain: tuple[Line, ...]
    scores: str  # the scores, in terms of α


def _loss(problem: Problem, s: Symbols) -> _Loss:
    less_score = " − " + s.score.replace("+", "−")
    if problem.loss.quadratic:
        return _Loss(
            purpose="Make the residuals small in the mean square.",
            value="rᵢ²",
            variable="rᵢ",
            definition=f"rᵢ = yᵢ{less_score}",
            priced=f"Σᵢ θᵢ(yᵢ{less_score} − rᵢ)",
            theta="2αᵢ",
            meaning="the residual",
            stationary="αᵢ = rᵢ",
            dual_value="(2αᵢyᵢ − αᵢ²)",
            domain=(),
            scores=f"{s.score} = yᵢ − αᵢ",
        )
    if problem.page == "logistic":
        return _Loss(
            purpose="A label has the probability $1/(1 + exp(−mᵢ))$ at the margin $mᵢ$. Maximise the likelihood.",
            value="log(1 + exp(−mᵢ))",
            variable="mᵢ",
            definition=f"mᵢ = {s.margin}",
            priced=f"Σᵢ θᵢ(yᵢmᵢ{less_score})",
            theta="yᵢαᵢ",
            meaning="the probability given to the wrong class",
            stationary="αᵢ = {1}/{1 + exp(mᵢ)}",
            dual_value="H(αᵢ)",
            domain=(Line("", "0 ≤ αᵢ ≤ 1"), Line("where", "H(αᵢ) = −αᵢ log(αᵢ) − (1 − αᵢ) log(1 − αᵢ)", "the entropy")),
            scores=f"{s.score} = yᵢ log({{1 − αᵢ}}/{{αᵢ}})",
        )
    return _Loss(
        purpose="Class $k$ has a probability in proportion to $exp(fᵢₖ)$. Maximise the likelihood.",
        value="(log(Σₖ exp(fᵢₖ)) − Σₖ Yᵢₖfᵢₖ)",
        variable="fᵢₖ",
        definition=f"fᵢₖ = {s.score}",
        priced=f"Σᵢ Σₖ θᵢₖ(fᵢₖ{less_score})",
        theta="(Yᵢₖ − αᵢₖ)",
        meaning="the probability of class $k$",
        stationary="αᵢₖ = {exp(fᵢₖ)}/{Σₗ exp(fᵢₗ)}",
        dual_value="H(αᵢ)",
        domain=(Line("", "αᵢₖ ≥ 0, Σₖ αᵢₖ = 1"), Line("where", "H(αᵢ) = −Σₖ αᵢₖ log(αᵢₖ)", "the entropy")),
        scores="xᵢᵀ(wₖ − wₗ)" + " + bₖ − bₗ" * s.intercept + " = log({αᵢₖ}/{αᵢₗ})",
    )


class _Penalty(NamedTuple):
    """``R(w)``, and what minimising ``R(w) − vᵀw`` makes of it."""

    value: str
    stationary: list[Line]
    cost: str  # −R*(v)
    constraint: Line | None
    w: Line | None
    remark: str


def _penalty(problem: Problem, s: Symbols) -> _Penalty:
    k, over_k = s.k, s.over_k
    w, v, wj, vj = f"w{k}", f"v{k}", f"wⱼ{k}", f"vⱼ{k}"
    value = f" + l₁ {over_k}‖{w}‖₁" * problem.penalty.has_norm + f" + {{l₂}}/{{2}} {over_k}‖{w}‖²" * bool(
        problem.penalty.ridge
    )
    corners = [
        Line("", f"{vj} = l₁ sign({wj})" + f" + l₂{wj}" * bool(problem.penalty.ridge), f"if ${wj} ≠ 0$"),
        Line("", f"|{vj}| ≤ l₁", f"if ${wj} = 0$"),
    ]
    if problem.penalty.has_norm and problem.penalty.ridge:
        excess = f"max(|{vj}| − l₁, 0)"
        shrunk = Line("", f"{wj} = {{sign({vj}) {excess}}}/{{l₂}}")
        remark = "Each entry of $v$ is free up to $l₁$, and charged for beyond."
        return _Penalty(value, corners, f" − {{1}}/{{2l₂}} {over_k}Σⱼ {excess}²", None, shrunk, remark)
    if problem.penalty.has_norm:
        box = Line("", f"|{vj}| ≤ l₁", f"multiplier $|{wj}|$")
        zero = Line("", f"{wj} = 0", f"if $|{vj}| < l₁$")
        return _Penalty(value, corners, "", box, zero, "The penalty has become a box around $v$.")
    if problem.penalty.ridge:
        cost, remark = f" − {{1}}/{{2l₂}} {over_k}‖{v}‖²", "The penalty on $w$ has become one on $v$."
        return _Penalty(value, [Line("", f"{v} = l₂{w}")], cost, None, Line("", f"{w} = {{{v}}}/{{l₂}}"), remark)
    remark = "With no penalty, $L$ is unbounded in $w$ unless $v$ vanishes."
    return _Penalty("", [Line("", f"{v} = 0")], "", Line("", f"{v} = 0", "multiplier $w$"), None, remark)


def regression(problem: Problem, s: Symbols) -> list[Section]:
    """The steps for any of the three losses under any penalty."""
    loss, penalty, k = _loss(problem, s), _penalty(problem, s), s.k
    mean = "Σᵢ pᵢ " if s.weighted else "{1}/{n} Σᵢ "
    objective = mean + loss.value + penalty.value
    theta = f"θᵢ{k} = " + (f"{loss.theta} pᵢ" if s.weighted else f"{{{loss.theta.strip('()')}}}/{{n}}")
    v, total = f"v{k} = Σᵢ θᵢ{k}xᵢ{s.side_gradient}", f"Σᵢ θᵢ{k}"
    first, *other_cases = penalty.stationary
    domain, entropy = loss.domain[:1], loss.domain[1:]
    constraints = [penalty.constraint, s.balance(total, note=f"multiplier $b{k}$"), *domain, s.side_sign]
    definitions = [*entropy, Line("where" * (not entropy), f"{theta}, {v}")]

    back = "The multipliers give the scores. "
    if problem.penalty.ridge:
        back += "They give $w$ through $v$" + ", and then any sample gives $b$" * s.intercept + "."
    else:
        back += "The coefficients solve these linear equations"
        back += ", with the signs of $v$" * problem.penalty.has_norm + ", within the side constraints" * s.side
        if problem.penalty.has_norm:
            back += ". The box's multipliers give their sizes, but not their signs."
        else:
            back += "; they are also the multipliers of the dual's constraints."
    if not problem.penalty and not problem.loss.quadratic:
        back += " That needs every probability strictly between 0 and 1. Under separation there is no optimum."
    back += " Adding one number to all of a sample's scores changes nothing, so only differences are fixed." * bool(k)

    return [
        Section.of(
            "Primal",
            f"{loss.purpose} Naming ${loss.variable}$ gives the problem a constraint to price.",
            *program("minimise", objective, [Line("", loss.definition), s.side_constraint]),
        ),
        Section.of(
            "Lagrangian",
            f"Price each sample's constraint by $θᵢ{k}$, and write that price in terms of $αᵢ{k}$.",
            Line("", f"L = {objective} + {loss.priced}{s.side_term}"),
            Line("where", theta),
        ),
        Section.of(
            "Stationarity",
            f"Minimise $L$ over each primal variable. The first line shows that $αᵢ{k}$ is {loss.meaning}. "
            "Besides the penalty, $w$ meets only $v$, the features' correlation with the prices.",
            Line(f"over ${loss.variable}$", loss.stationary),
            first._replace(label="over $w$"),
            *other_cases,
            s.balance(total, "over $b$"),
            Line("where", v),
        ),
        Section.of(
            "Dual",
            f"{WEAK_DUALITY} {penalty.remark}",
            *program("maximise", mean + loss.dual_value + penalty.cost + s.side_cost, [*constraints, *definitions]),
        ),
        Section.of(
            "KKT conditions",
            f"{KKT_SUFFICES} The loss is smooth, so an equation for each sample replaces complementary slackness.",
            Line("primal feasibility", loss.definition),
            s.side_constraint and s.side_constraint._replace(note=""),
            first._replace(label="stationarity"),
            *other_cases,
            s.balance(total),
            Line("each sample", loss.stationary),
            s.side_sign and s.side_sign._replace(label="side constraints"),
            s.side_slackness,
        ),
        Section.of("The way back", back, penalty.w, Line("", loss.scores)),
    ]
