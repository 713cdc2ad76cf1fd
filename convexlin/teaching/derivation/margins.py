"""The derivations of the SVMs and the perceptron."""

from __future__ import annotations

from convexlin.teaching.derivation.document import Line, Section, program
from convexlin.teaching.derivation.symbols import KKT_SUFFICES, WEAK_DUALITY, Symbols


def svm(s: Symbols) -> list[Section]:
    """The steps for a hard margin, or a soft one under either loss."""
    loss = s.problem.options.get("loss", "hard")
    hard, hinge, squared = loss == "hard", loss == "hinge", loss == "squared_hinge"
    weight = "sᵢ" * s.weighted
    cap, xi = f"C{weight}", " − ξᵢ" * (not hard)
    objective = "½‖w‖²" + f" + C Σᵢ {weight}ξᵢ{'²' * squared}" * (not hard)
    margin = Line("", f"{s.margin} ≥ 1{xi}", "multiplier $αᵢ ≥ 0$")
    slack = Line("", "ξᵢ ≥ 0", "multiplier $μᵢ ≥ 0$") if hinge else None
    w = f"Σᵢ αᵢyᵢ{s.x}{s.side_gradient}"
    inner = "k(xᵢ, xⱼ)" if s.kernel else "xᵢᵀxⱼ"
    length = f"‖{w}‖²" if s.side else f" Σᵢ Σⱼ αᵢαⱼ yᵢyⱼ {inner}"
    box = Line("", f"0 ≤ αᵢ ≤ {cap}" if hinge else "αᵢ ≥ 0")
    over_xi = {"hinge": f"αᵢ + μᵢ = {cap}", "squared_hinge": f"αᵢ = 2{cap}ξᵢ"}.get(loss)

    primal = "The band between the scores $−1$ and $+1$ is $2/‖w‖$ wide, so a short $w$ is a wide margin. " + (
        "No sample may enter the band."
        if hard
        else f"A sample may fall short of its margin by a slack $ξᵢ$, at the cost ${cap}ξᵢ{'²' * squared}$."
    )
    stationarity = "Minimise $L$ over each primal variable. It is a parabola in $w$."
    stationarity += " It is linear in $b$, and so unbounded below unless the slope is 0." * s.intercept
    stationarity += f" It is linear in each slack, and $μᵢ ≥ 0$ then caps $αᵢ$ at ${cap}$." * hinge
    stationarity += " It is a parabola in each slack, which therefore comes out non-negative unasked." * squared
    dual = WEAK_DUALITY
    if not s.side:
        dual += " The data enter only through inner products" + (", which the kernel supplies." if s.kernel else ".")
    dual += " If the primal is infeasible, the dual is unbounded." * hard
    dual += " The last square makes it strictly concave in $α$, so $α$ is unique." * squared

    return [
        Section.of("Primal", primal, *program("minimise", objective, [margin, slack, s.side_constraint])),
        Section.of(
            "Lagrangian",
            "Charge for breaking each constraint, at the price of its multiplier.",
            Line("", f"L = {objective} + Σᵢ αᵢ(1{xi} − {s.margin}){' − Σᵢ μᵢξᵢ' * hinge}{s.side_term}"),
        ),
        Section.of(
            "Stationarity",
            stationarity,
            Line("over $w$", f"w = {w}"),
            s.balance("Σᵢ αᵢyᵢ", "over $b$"),
            Line("over $ξᵢ$", over_xi) if over_xi else None,
        ),
        Section.of(
            "Dual",
            dual,
            *program(
                "maximise",
                f"Σᵢ αᵢ − ½{length}" + f" − Σᵢ {{αᵢ²}}/{{4{cap}}}" * squared + s.side_cost,
                [box, s.balance("Σᵢ αᵢyᵢ", note="multiplier $b$"), s.side_sign],
            ),
        ),
        Section.of(
            "KKT conditions",
            KKT_SUFFICES
            + " A sample beyond the margin has $αᵢ = 0$; those with $αᵢ > 0$ are the support vectors."
            + f" A sample with slack has $αᵢ = {cap}$." * hinge,
            Line("primal feasibility", f"yᵢfᵢ ≥ 1{xi}" + ", ξᵢ ≥ 0" * hinge),
            s.side_constraint and s.side_constraint._replace(note=""),
            box._replace(label="dual feasibility"),
            s.side_sign,
            Line("stationarity", f"w = {w}"),
            s.balance("Σᵢ αᵢyᵢ"),
            Line("", over_xi) if over_xi and squared else None,
            Line("complementary slackness", f"αᵢ(yᵢfᵢ − 1{' + ξᵢ' * (not hard)}) = 0"),
            Line("", f"({cap} − αᵢ)ξᵢ = 0") if hinge else None,
            s.side_slackness,
        ),
        _way_back(s, loss, w, cap),
    ]


def _way_back(s: Symbols, loss: str, w: str, cap: str) -> Section:
    text = "The multipliers give $w$" + (", which is never formed: scores need only the kernel." if s.kernel else ".")
    lines = [Line("", f"f(x) = Σᵢ αᵢyᵢ k(xᵢ, x){' + b' * s.intercept}" if s.kernel else f"w = {w}")]
    score = "Σⱼ αⱼyⱼ k(xⱼ, xᵢ)" if s.kernel else "xᵢᵀw"
    if s.intercept and loss == "hinge":
        text += (
            " A sample strictly between its bounds lies on the margin, and gives $b$. One at a bound gives only an"
            " inequality. If all are at a bound, a whole interval of $b$ can be optimal."
        )
        lines += [
            Line("", f"b = yᵢ − {score}", f"if $0 < αᵢ < {cap}$"),
            Line("", f"yᵢb ≥ 1 − yᵢ {score}", "if $αᵢ = 0$"),
            Line("", f"yᵢb ≤ 1 − yᵢ {score}", f"if $αᵢ = {cap}$"),
        ]
    elif s.intercept:
        text += " Any support vector meets its constraint with equality, and gives $b$."
        reach = "yᵢ" if loss == "hard" else f"yᵢ(1 − {{αᵢ}}/{{2{cap}}})"
        lines.append(Line("", f"b = {reach} − {score}", "if $αᵢ > 0$"))
    return Section.of("The way back", text, *lines)


def perceptron(s: Symbols) -> list[Section]:
    """The steps for a problem with no objective, whose dual is Farkas's alternative."""
    unknowns = "w, b" if s.intercept else "w"
    margin = Line("", f"{s.margin} ≥ 1", "multiplier $αᵢ ≥ 0$")
    cancel = f"Σᵢ αᵢyᵢ{s.x}{s.side_gradient} = 0"
    constraints = [
        Line("", cancel, "multiplier $w$"),
        s.balance("Σᵢ αᵢyᵢ", note="multiplier $b$"),
        Line("", "Σᵢ αᵢ ≤ 1, αᵢ ≥ 0"),
        s.side_sign,
    ]
    meaning = " Such weights name a point in the convex hulls of both classes." * (s.intercept and not s.side)
    return [
        Section.of(
            "Primal",
            "Put every sample strictly on its own side. Scaling a separator scales every margin, so ask for margins "
            "of at least 1. There is nothing to minimise.",
            *program("find", unknowns, [margin, s.side_constraint]),
        ),
        Section.of(
            "Lagrangian",
            "The objective is 0, so only the priced constraints remain.",
            Line("", f"L = Σᵢ αᵢ(1 − {s.margin}){s.side_term}"),
        ),
        Section.of(
            "Stationarity",
            f"$L$ is linear in ${unknowns}$, and so unbounded below unless every slope is 0.",
            Line("over $w$", cancel),
            s.balance("Σᵢ αᵢyᵢ", "over $b$"),
        ),
        Section.of(
            "Dual",
            "This is Farkas's alternative: either a separator exists, or some weights give a positive value here, "
            f"and never both.{meaning} The cap on their sum only fixes the scale.",
            *program("maximise", f"Σᵢ αᵢ{s.side_cost}", constraints),
        ),
        Section.of(
            "KKT conditions",
            "Any separator satisfies these with every multiplier 0, since relaxing a constraint gains nothing.",
            Line("primal feasibility", "yᵢfᵢ ≥ 1"),
            s.side_constraint and s.side_constraint._replace(note=""),
            Line("dual feasibility", "αᵢ ≥ 0"),
            s.side_sign,
            Line("stationarity", cancel),
            s.balance("Σᵢ αᵢyᵢ"),
            Line("complementary slackness", "αᵢ(yᵢfᵢ − 1) = 0"),
            s.side_slackness,
        ),
        Section.of(
            "The way back",
            "If the dual's optimum is positive, its weights are the witness that no separator exists. If it is 0, "
            f"the multipliers ${unknowns}$ of its equalities are a separator.",
            Line("", f"{s.margin} ≥ 1"),
        ),
    ]
