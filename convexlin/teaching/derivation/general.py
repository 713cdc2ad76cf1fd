"""The derivation for any loss with any penalty, in terms of their conjugates."""

from __future__ import annotations

from convexlin.model import Problem
from convexlin.teaching.derivation import conjugates
from convexlin.teaching.derivation.document import Line, Section, program
from convexlin.teaching.derivation.symbols import KKT_SUFFICES, WEAK_DUALITY, Symbols, labelled
from convexlin.teaching.inputs import meaning_of_alpha


class _Bounds:
    """The pieces that ``A ≤ w ≤ B`` adds to each step. Without bounds they are empty."""

    remark = term = gradient = cost = ""
    constraint: Line | None = None
    signs: Line | None = None
    slackness: Line | None = None

    def __init__(self, s: Symbols) -> None:
        if s.problem.bounds is None:
            return
        w, lower, upper = f"wⱼ{s.k}", f"λⱼ{s.k}", f"μⱼ{s.k}"
        self.remark = (
            f" The bounds have the prices ${lower}$ and ${upper}$. An infinite bound has no price and no term."
        )
        self.term = f" + {s.over_k}Σⱼ {lower}(Aⱼ − {w}) + {s.over_k}Σⱼ {upper}({w} − Bⱼ)"
        self.gradient = f" + λ{s.k} − μ{s.k}"
        self.cost = f" + {s.over_k}Σⱼ ({lower}Aⱼ − {upper}Bⱼ)"
        self.constraint = Line("", f"Aⱼ ≤ {w} ≤ Bⱼ")
        self.signs = Line("", f"{lower} ≥ 0, {upper} ≥ 0")
        self.slackness = Line("", f"{lower}(Aⱼ − {w}) = 0, {upper}({w} − Bⱼ) = 0")


def composed(problem: Problem, s: Symbols) -> list[Section]:
    """The steps for any model. Under softmax, ``fᵢ`` and ``uᵢ`` are vectors with an entry for each class."""
    loss = conjugates.of_loss(problem)
    penalty = conjugates.of_penalty(problem, s)
    bounds = _Bounds(s)
    k, over_k = s.k, s.over_k
    summed = "C" in problem.options
    weight = ("Csᵢ" if s.weighted else "C") if summed else "pᵢ" * s.weighted
    share = weight or "{1}/{n}"
    objective = f"Σᵢ {share} ℓ(yᵢ, fᵢ) + R(w)"
    scores = Line("", f"fᵢ{k} = {s.score}")
    priced = f"{over_k}Σᵢ θᵢ{k}(fᵢ{k} − {s.score.replace('+', '−')})"
    u = Line("", f"uᵢ{k} = −{{θᵢ{k}}}/{{{weight}}}" if weight else f"uᵢ{k} = −nθᵢ{k}")
    v = Line("", f"v{k} = Σᵢ θᵢ{k}{s.x}{bounds.gradient}{s.side_gradient}")
    total = f"Σᵢ θᵢ{k}"
    offset_cost = "" if problem.offset is None else f" − {over_k}Σᵢ θᵢ{k}oᵢ{k}"
    dual = f"−Σᵢ {share} ℓ*(yᵢ, uᵢ) − R*(v){offset_cost}{bounds.cost}{s.side_cost}"
    balance = s.balance(total, note=f"multiplier $b{k}$")
    dual_constraints = [*loss.domain, *penalty.domain, balance, bounds.signs, s.side_sign]

    return [
        Section.of(
            "Primal",
            f"Minimise the {'total' if summed else 'mean'} loss plus the penalty. "
            f"Naming the scores gives the problem a constraint to price.{penalty.remark}",
            *program("minimise", objective, [scores, bounds.constraint, s.side_constraint]),
            *labelled("where", loss.value, penalty.value),
        ),
        Section.of(
            "Lagrangian",
            f"Price each sample's constraint by $θᵢ{k}$.{bounds.remark}",
            Line("", f"L = {objective} + {priced}{bounds.term}{s.side_term}"),
        ),
        Section.of(
            "Stationarity",
            "Minimise $L$ over each primal variable. $∂$ is the set of a function's slopes at a point: "
            "the gradient where it is smooth, and a whole range at a kink.",
            Line("over $fᵢ$", "uᵢ ∈ ∂ℓ(yᵢ, fᵢ)"),
            Line("over $w$", "v ∈ ∂R(w)"),
            s.balance(total, "over $b$"),
            *labelled("where", u, v),
        ),
        Section.of(
            "Dual",
            f"{WEAK_DUALITY} The conjugate $ℓ*(y, u)$ is the supremum of $uᵀf − ℓ(y, f)$ over $f$, and $R*(v)$ is "
            f"that of $vᵀw − R(w)$ over $w$. Both must be finite.{loss.remark}",
            *program("maximise", dual, dual_constraints),
            *labelled("where", u, v, loss.conjugate, penalty.conjugate),
        ),
        Section.of(
            "KKT conditions",
            f"{KKT_SUFFICES} A function and its conjugate add up to at least the product of their arguments, with "
            "equality just where one argument is a slope at the other. So stationarity can be written as equations.",
            *labelled("primal feasibility", scores, bounds.constraint, s.side_constraint),
            *labelled("dual feasibility", *loss.domain, *penalty.domain, bounds.signs, s.side_sign),
            Line("stationarity", f"ℓ(yᵢ, fᵢ) + ℓ*(yᵢ, uᵢ) = {over_k}uᵢ{k}fᵢ{k}"),
            Line("", f"R(w) + R*(v) = {over_k}v{k}ᵀw{k}"),
            s.balance(total),
            *labelled("complementary slackness", bounds.slackness, s.side_slackness),
        ),
        _way_back(problem, s),
    ]


def _way_back(problem: Problem, s: Symbols) -> Section:
    text = (
        "The slopes of the conjugates lead back. Where a conjugate is smooth that is one point; elsewhere it is a "
        "range, and the other KKT conditions choose within it."
    )
    if s.kernel:
        text += " $w$ is never formed: scores need only the kernel."
        w = Line("", f"{s.x}ᵀw{s.k} = {{1}}/{{l₂}} Σⱼ θⱼ{s.k} k(xⱼ, xᵢ)")
    else:
        w = Line("", f"w{s.k} = {{v{s.k}}}/{{l₂}}" if problem.penalty.plain_ridge else "w ∈ ∂R*(v)")
    text += f" A solution's $α$ is {meaning_of_alpha(problem)}."
    return Section.of("The way back", text, w, Line("", "fᵢ ∈ ∂ℓ*(yᵢ, uᵢ)"), Line("", f"{s.score} = fᵢ{s.k}"))
