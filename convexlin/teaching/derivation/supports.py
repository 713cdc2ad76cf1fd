"""The derivations of support vector regression, the ν-SVM and the one-class SVM.

Each is ``½‖w‖²`` plus a price on slacks, so they differ only in their formulas.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from convexlin.teaching.derivation import pages
from convexlin.teaching.derivation.document import Line, Section, program
from convexlin.teaching.derivation.symbols import KKT_SUFFICES, WEAK_DUALITY, Symbols, labelled


class _Machine(NamedTuple):
    """``kinds`` says where a sample lies for each range of its multiplier. A line that does not apply is ``None``."""

    objective: str
    constraints: list[Line]
    priced: str  # the constraints, as terms of the Lagrangian
    factor: str  # of each sample in w
    over_slacks: Line
    equalities: list[Line | None]  # from the free variables, each with its multiplier
    gain: str  # the dual's objective, besides −½‖w‖²
    box: str
    slackness: list[str]
    kinds: dict[str, str]
    on_the_edge: str  # the range in which a sample gives an equation
    edge: str  # that equation, with {} for xᵢᵀw
    remark: str = ""


def _svr(s: Symbols) -> _Machine:
    cap = "Csᵢ" if s.weighted else "C"
    residual = f"yᵢ{s.less_score}"
    return _Machine(
        objective=f"½‖w‖² + C Σᵢ {'sᵢ' * s.weighted}(ξ⁺ᵢ + ξ⁻ᵢ)",
        constraints=[
            Line("", f"{residual} ≤ ε + ξ⁺ᵢ", "multiplier $α⁺ᵢ ≥ 0$"),
            Line("", f"{s.score} − yᵢ ≤ ε + ξ⁻ᵢ", "multiplier $α⁻ᵢ ≥ 0$"),
            Line("", "ξ⁺ᵢ ≥ 0, ξ⁻ᵢ ≥ 0", "multipliers $μ⁺ᵢ, μ⁻ᵢ ≥ 0$"),
        ],
        priced=f"Σᵢ α⁺ᵢ({residual} − ε − ξ⁺ᵢ) + Σᵢ α⁻ᵢ({s.score} − yᵢ − ε − ξ⁻ᵢ) − Σᵢ (μ⁺ᵢξ⁺ᵢ + μ⁻ᵢξ⁻ᵢ)",
        factor="αᵢ",
        over_slacks=Line("over $ξ⁺ᵢ, ξ⁻ᵢ$", f"α⁺ᵢ + μ⁺ᵢ = α⁻ᵢ + μ⁻ᵢ = {cap}, αᵢ = α⁺ᵢ − α⁻ᵢ"),
        equalities=[s.balance("Σᵢ αᵢ", "over $b$", "multiplier $b$")],
        gain="Σᵢ αᵢyᵢ − ε Σᵢ |αᵢ|",
        box=f"−{cap} ≤ αᵢ ≤ {cap}",
        slackness=[
            "α⁺ᵢ(yᵢ − fᵢ − ε − ξ⁺ᵢ) = 0, α⁻ᵢ(fᵢ − yᵢ − ε − ξ⁻ᵢ) = 0",
            f"({cap} − α⁺ᵢ)ξ⁺ᵢ = 0, ({cap} − α⁻ᵢ)ξ⁻ᵢ = 0",
        ],
        kinds={"αᵢ = 0": "|yᵢ − fᵢ| ≤ ε", f"|αᵢ| = {cap}": "|yᵢ − fᵢ| ≥ ε"},
        on_the_edge=f"0 < |αᵢ| < {cap}",
        edge="b = yᵢ − ε sign(αᵢ) − {}" if s.intercept else "",
        remark=" For a given $αᵢ$, the least that the pair can cost is $ε|αᵢ|$, with one of them at 0.",
    )


def _nu_svm(s: Symbols) -> _Machine:
    return _Machine(
        objective="½‖w‖² − νρ + Σᵢ pᵢξᵢ",
        constraints=[Line("", f"{s.margin} ≥ ρ − ξᵢ", "multiplier $αᵢ ≥ 0$"), _SLACK],
        priced=f"Σᵢ αᵢ(ρ − ξᵢ − {s.margin}) − Σᵢ μᵢξᵢ",
        factor="αᵢyᵢ",
        over_slacks=Line("over $ξᵢ$", "αᵢ + μᵢ = pᵢ"),
        equalities=[
            s.balance("Σᵢ αᵢyᵢ", "over $b$", "multiplier $b$"),
            Line("over $ρ$", "Σᵢ αᵢ = ν", "multiplier $ρ$"),
        ],
        gain="",
        box="0 ≤ αᵢ ≤ pᵢ",
        slackness=["αᵢ(yᵢfᵢ − ρ + ξᵢ) = 0", "(pᵢ − αᵢ)ξᵢ = 0"],
        kinds={"αᵢ = 0": "yᵢfᵢ ≥ ρ", "αᵢ = pᵢ": "yᵢfᵢ ≤ ρ"},
        on_the_edge="0 < αᵢ < pᵢ",
        edge="yᵢρ" + " − b" * s.intercept + " = {}",
    )


def _one_class(s: Symbols) -> _Machine:
    cap = "{pᵢ}/{ν}"
    return _Machine(
        objective="½‖w‖² + b + {1}/{ν} Σᵢ pᵢξᵢ",
        constraints=[Line("", f"{s.score} ≥ −ξᵢ", "multiplier $αᵢ ≥ 0$"), _SLACK],
        priced=f"Σᵢ αᵢ(−ξᵢ{s.less_score}) − Σᵢ μᵢξᵢ",
        factor="αᵢ",
        over_slacks=Line("over $ξᵢ$", f"αᵢ + μᵢ = {cap}"),
        equalities=[Line("over $b$", "Σᵢ αᵢ = 1", "multiplier $b$")],
        gain="",
        box=f"0 ≤ αᵢ ≤ {cap}",
        slackness=["αᵢ(fᵢ + ξᵢ) = 0", f"({cap} − αᵢ)ξᵢ = 0"],
        kinds={"αᵢ = 0": "fᵢ ≥ 0", f"αᵢ = {cap}": "fᵢ ≤ 0"},
        on_the_edge=f"0 < αᵢ < {cap}",
        edge="b = −{}",
    )


_SLACK = Line("", "ξᵢ ≥ 0", "multiplier $μᵢ ≥ 0$")
MACHINES: dict[str, Callable[[Symbols], _Machine]] = {"svr": _svr, "nu_svm": _nu_svm, "one_class": _one_class}


def machine(s: Symbols) -> list[Section]:
    """The steps for any of the three, with or without a kernel."""
    m = MACHINES[s.problem.page](s)
    w = Line("", f"w = Σᵢ {m.factor}{s.x}{s.side_gradient}")
    inner = "k(xᵢ, xⱼ)" if s.kernel else "xᵢᵀxⱼ"
    pairs = f" Σᵢ Σⱼ {m.factor}{m.factor.replace('ᵢ', 'ⱼ')} {inner}"
    length = f"‖{w.formula.removeprefix('w = ')}‖²" if s.side else pairs
    equalities = list(filter(None, m.equalities))
    box = Line("", m.box)
    dual = WEAK_DUALITY + m.remark
    if not s.side:
        dual += " The data enter only through inner products" + (", which the kernel supplies." if s.kernel else ".")

    return [
        Section.of(
            "Primal",
            pages.introduction(s.problem.page),
            *program("minimise", m.objective, [*m.constraints, s.side_constraint]),
        ),
        Section.of(
            "Lagrangian",
            "Charge for breaking each constraint, at the price of its multiplier.",
            Line("", f"L = {m.objective} + {m.priced}{s.side_term}"),
        ),
        Section.of(
            "Stationarity",
            "Minimise $L$ over each primal variable. It is a parabola in $w$. It is linear in the others, and so "
            "unbounded below unless each slope is 0. Since $μ ≥ 0$, the slacks' slopes put a cap on $α$.",
            w._replace(label="over $w$"),
            *(line._replace(note="") for line in equalities),
            m.over_slacks,
        ),
        Section.of(
            "Dual",
            dual,
            *program(
                "maximise",
                (f"{m.gain} − " if m.gain else "−") + f"½{length}{s.side_cost}",
                [box, *(line._replace(label="") for line in equalities), s.side_sign],
            ),
        ),
        Section.of(
            "KKT conditions",
            f"{KKT_SUFFICES} Complementary slackness sorts the samples by their multipliers.",
            *labelled("primal feasibility", *(Line("", line.formula) for line in m.constraints)),
            s.side_constraint and s.side_constraint._replace(note=""),
            *labelled("dual feasibility", box, s.side_sign),
            *labelled("stationarity", w, *(Line("", line.formula) for line in equalities)),
            *labelled("complementary slackness", *(Line("", formula) for formula in m.slackness), s.side_slackness),
            *labelled("so", *(Line("", place, f"if ${condition}$") for condition, place in m.kinds.items())),
        ),
        _way_back(s, m, w),
    ]


def _way_back(s: Symbols, m: _Machine, w: Line) -> Section:
    text = "The multipliers give $w$" + (", which is never formed: scores need only the kernel." if s.kernel else ".")
    if s.kernel:
        w = Line("", f"f(x) = Σᵢ {m.factor} k(xᵢ, x){' + b' * s.intercept}")
    if not m.edge:
        return Section.of("The way back", text, w)
    text += (
        " A sample strictly between its bounds meets its constraint with equality and no slack, which gives an equation"
        " for what is left. If there are too few such samples, the multipliers of the dual's equalities still serve."
    )
    score = f"Σⱼ {m.factor.replace('ᵢ', 'ⱼ')} k(xⱼ, xᵢ)" if s.kernel else "xᵢᵀw"
    return Section.of("The way back", text, w, Line("", m.edge.format(score), f"if ${m.on_the_edge}$"))
