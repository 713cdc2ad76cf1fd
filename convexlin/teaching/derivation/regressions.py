"""The derivations of the named regressions. They differ only in the loss."""

from __future__ import annotations

from typing import NamedTuple

from convexlin.model import Problem
from convexlin.teaching.derivation.document import Line, Section, program
from convexlin.teaching.derivation.residuals import PARTS, Part
from convexlin.teaching.derivation.symbols import KKT_SUFFICES, WEAK_DUALITY, Symbols, labelled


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
    if s.kernel:
        cost, remark = " − {1}/{2l₂} Σᵢ Σⱼ θᵢθⱼ k(xᵢ, xⱼ)", "Only inner products are left, which the kernel supplies."
        scores = Line("", f"f(x) = {{1}}/{{l₂}} Σᵢ θᵢ k(xᵢ, x){' + b' * s.intercept}")
        return _Penalty(value, [Line("", "v = l₂w")], cost, None, scores, remark)
    if problem.penalty.ridge:
        cost, remark = f" − {{1}}/{{2l₂}} {over_k}‖{v}‖²", "The penalty on $w$ has become one on $v$."
        return _Penalty(value, [Line("", f"{v} = l₂{w}")], cost, None, Line("", f"{w} = {{{v}}}/{{l₂}}"), remark)
    remark = "With no penalty, $L$ is unbounded in $w$ unless $v$ vanishes."
    return _Penalty("", [Line("", f"{v} = 0")], "", Line("", f"{v} = 0", "multiplier $w$"), None, remark)


def regression(problem: Problem, s: Symbols) -> list[Section]:
    """The steps for any of the losses under any penalty."""
    loss, penalty, k = PARTS[problem.page](s), _penalty(problem, s), s.k
    mean = "Σᵢ pᵢ " if s.weighted else "{1}/{n} Σᵢ "
    objective = mean + loss.value + penalty.value
    theta = f"θᵢ{k} = " + (f"{loss.theta} pᵢ" if s.weighted else f"{{{loss.theta.strip('()')}}}/{{n}}")
    v, total = f"v{k} = Σᵢ θᵢ{k}{s.x}{s.side_gradient}", f"Σᵢ θᵢ{k}"
    first, *other_cases = penalty.stationary
    domain, entropy = loss.domain[:1], loss.domain[1:]
    constraints = [penalty.constraint, s.balance(total, note=f"multiplier $b{k}$"), *domain, s.side_sign]
    definitions = [*entropy, Line("where" * (not entropy), theta if s.kernel else f"{theta}, {v}")]

    smooth = loss.slackness is None
    stationarity = "Minimise $L$ over each primal variable."
    stationarity += f" The first line shows that $αᵢ{k}$ is {loss.meaning}." * bool(loss.meaning)
    stationarity += " Along a straight line that is allowed, $L$ must not fall, or it is unbounded." * (not smooth)

    return [
        Section.of(
            "Primal",
            loss.purpose + f" Naming ${loss.variable}$ gives the problem a constraint to price." * smooth,
            *program("minimise", objective, [Line("", loss.definition), loss.signs, s.side_constraint]),
        ),
        Section.of(
            "Lagrangian",
            f"Price each sample's constraint by $θᵢ{k}$, and write that price in terms of $αᵢ{k}$.",
            Line("", f"L = {objective} + {loss.priced}{s.side_term}"),
            Line("where", theta),
        ),
        Section.of(
            "Stationarity",
            f"{stationarity} Besides the penalty, $w$ meets only $v$, the features' correlation with the prices.",
            *loss.stationary,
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
            KKT_SUFFICES
            + " The loss is smooth, so an equation for each sample replaces complementary slackness." * smooth,
            *labelled("primal feasibility", Line("", loss.definition), loss.signs),
            s.side_constraint and s.side_constraint._replace(note=""),
            first._replace(label="stationarity"),
            *other_cases,
            s.balance(total),
            *labelled("each sample", *loss.stationary),
            *labelled("complementary slackness", loss.slackness),
            s.side_sign and s.side_sign._replace(label="side constraints"),
            s.side_slackness,
        ),
        _way_back(s, loss, penalty),
    ]


def _way_back(s: Symbols, loss: Part, penalty: _Penalty) -> Section:
    given, scores = s.problem.penalty, loss.scores
    some = bool(scores.note)
    text = f"The multipliers give the scores{' of the samples strictly between their bounds' * some}. "
    if s.kernel:
        text += "$w = v/l₂$ is never formed: new scores need only the kernel." + " Any sample gives $b$." * s.intercept
        scores = Line("", scores.formula.replace("φ(xᵢ)ᵀw", "{1}/{l₂} Σⱼ θⱼ k(xⱼ, xᵢ)"))
    elif given.ridge:
        text += "They give $w$ through $v$" + f", and then any {'such ' * some}sample gives $b$" * s.intercept + "."
    else:
        text += "The coefficients solve these linear equations"
        text += ", with the signs of $v$" * given.has_norm + ", within the side constraints" * s.side
        if given.has_norm:
            text += ". The box's multipliers give their sizes, but not their signs."
        else:
            text += "; they are also the multipliers of the dual's constraints." + loss.proviso
    text += " A sample at a bound gives only an inequality, so there may be other optima." * some
    text += " Adding one number to all of a sample's scores changes nothing, so only differences are fixed." * bool(s.k)
    return Section.of("The way back", text, penalty.w, scores)
