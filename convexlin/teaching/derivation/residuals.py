"""The part that each named regression's loss plays in its derivation."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from convexlin.teaching.derivation import pages
from convexlin.teaching.derivation.document import Line
from convexlin.teaching.derivation.symbols import Symbols


class Part(NamedTuple):
    """One sample's formulas. A smooth loss has no ``signs`` and no ``slackness``."""

    purpose: str
    value: str
    variable: str  # what the loss is a function of
    definition: str  # of that variable: the primal's constraint
    priced: str  # the same, as a term of the Lagrangian
    theta: str  # the multiplier in terms of α, before its share of the weight
    meaning: str  # of α
    stationary: tuple[Line, ...]
    dual_value: str
    domain: tuple[Line, ...]
    scores: Line  # in terms of α
    signs: Line | None = None
    slackness: Line | None = None
    proviso: str = ""  # for the way back, without a penalty


_UNLESS_SEPARATED = " That needs every probability strictly between 0 and 1. Under separation there is no optimum."


def _squared(s: Symbols) -> Part:
    return Part(
        purpose="Make the residuals small in the mean square.",
        value="rᵢ²",
        variable="rᵢ",
        definition=f"rᵢ = yᵢ{s.less_score}",
        priced=f"Σᵢ θᵢ(yᵢ{s.less_score} − rᵢ)",
        theta="2αᵢ",
        meaning="the residual",
        stationary=(Line("over $rᵢ$", "αᵢ = rᵢ"),),
        dual_value="(2αᵢyᵢ − αᵢ²)",
        domain=(),
        scores=Line("", f"{s.score} = yᵢ − αᵢ"),
    )


def _logistic(s: Symbols) -> Part:
    return Part(
        purpose="A label has the probability $1/(1 + exp(−mᵢ))$ at the margin $mᵢ$. Maximise the likelihood.",
        value="log(1 + exp(−mᵢ))",
        variable="mᵢ",
        definition=f"mᵢ = {s.margin}",
        priced=f"Σᵢ θᵢ(yᵢmᵢ{s.less_score})",
        theta="yᵢαᵢ",
        meaning="the probability given to the wrong class",
        stationary=(Line("over $mᵢ$", "αᵢ = {1}/{1 + exp(mᵢ)}"),),
        dual_value="H(αᵢ)",
        domain=(Line("", "0 ≤ αᵢ ≤ 1"), Line("where", "H(αᵢ) = −αᵢ log(αᵢ) − (1 − αᵢ) log(1 − αᵢ)", "the entropy")),
        scores=Line("", f"{s.score} = yᵢ log({{1 − αᵢ}}/{{αᵢ}})"),
        proviso=_UNLESS_SEPARATED,
    )


def _softmax(s: Symbols) -> Part:
    return Part(
        purpose="Class $k$ has a probability in proportion to $exp(fᵢₖ)$. Maximise the likelihood.",
        value="(log(Σₖ exp(fᵢₖ)) − Σₖ Yᵢₖfᵢₖ)",
        variable="fᵢₖ",
        definition=f"fᵢₖ = {s.score}",
        priced=f"Σᵢ Σₖ θᵢₖ(fᵢₖ{s.less_score})",
        theta="(Yᵢₖ − αᵢₖ)",
        meaning="the probability of class $k$",
        stationary=(Line("over $fᵢₖ$", "αᵢₖ = {exp(fᵢₖ)}/{Σₗ exp(fᵢₗ)}"),),
        dual_value="H(αᵢ)",
        domain=(Line("", "αᵢₖ ≥ 0, Σₖ αᵢₖ = 1"), Line("where", "H(αᵢ) = −Σₖ αᵢₖ log(αᵢₖ)", "the entropy")),
        scores=Line("", "xᵢᵀ(wₖ − wₗ)" + " + bₖ − bₗ" * s.intercept + " = log({αᵢₖ}/{αᵢₗ})"),
        proviso=_UNLESS_SEPARATED,
    )


def _poisson(s: Symbols) -> Part:
    return Part(
        purpose=pages.introduction("poisson") + " Here there is no offset." * (s.problem.offset is None),
        value="(exp(fᵢ) − yᵢfᵢ + yᵢ log(yᵢ) − yᵢ)",
        variable="fᵢ",
        definition=f"fᵢ = {s.score}",
        priced=f"Σᵢ θᵢ(fᵢ{s.less_score})",
        theta="(yᵢ − αᵢ)",
        meaning="the fitted mean",
        stationary=(Line("over $fᵢ$", "αᵢ = exp(fᵢ)"),),
        dual_value="(αᵢ − αᵢ log(αᵢ) + yᵢ log(yᵢ) − yᵢ)" + " − Σᵢ θᵢoᵢ" * (s.problem.offset is not None),
        domain=(Line("", "αᵢ ≥ 0"),),
        scores=Line("", f"{s.score} = log(αᵢ)"),
        proviso=" That needs every mean above 0. If the constraints force one to 0, there is no optimum.",
    )


def _quantile(s: Symbols) -> Part:
    return Part(
        purpose=pages.introduction("quantile"),
        value="(qr⁺ᵢ + (1 − q)r⁻ᵢ)",
        variable="r⁺ᵢ, r⁻ᵢ",
        definition=f"r⁺ᵢ − r⁻ᵢ = yᵢ{s.less_score}",
        priced=f"Σᵢ θᵢ(yᵢ{s.less_score} − r⁺ᵢ + r⁻ᵢ)",
        theta="αᵢ",
        meaning="",
        stationary=(Line("over $r⁺ᵢ ≥ 0$", "αᵢ ≤ q"), Line("over $r⁻ᵢ ≥ 0$", "αᵢ ≥ q − 1")),
        dual_value="αᵢyᵢ",
        domain=(Line("", "q − 1 ≤ αᵢ ≤ q"),),
        scores=Line("", f"{s.score} = yᵢ", "if $q − 1 < αᵢ < q$"),
        signs=Line("", "r⁺ᵢ ≥ 0, r⁻ᵢ ≥ 0"),
        slackness=Line("", "(q − αᵢ)r⁺ᵢ = 0, (1 − q + αᵢ)r⁻ᵢ = 0"),
    )


def _huber(s: Symbols) -> Part:
    return Part(
        purpose=pages.introduction("huber"),
        value="(rᵢ² + 2δ|eᵢ|)",
        variable="rᵢ, eᵢ",
        definition=f"rᵢ + eᵢ = yᵢ{s.less_score}",
        priced=f"Σᵢ θᵢ(yᵢ{s.less_score} − rᵢ − eᵢ)",
        theta="2αᵢ",
        meaning="the part of the residual that is noise",
        stationary=(Line("over $rᵢ$", "αᵢ = rᵢ"), Line("over $eᵢ$", "|αᵢ| ≤ δ")),
        dual_value="(2αᵢyᵢ − αᵢ²)",
        domain=(Line("", "−δ ≤ αᵢ ≤ δ"),),
        scores=Line("", f"{s.score} = yᵢ − αᵢ", "if $|αᵢ| < δ$"),
        slackness=Line("", "αᵢeᵢ = δ|eᵢ|"),
    )


PARTS: dict[str, Callable[[Symbols], Part]] = {
    "least_squares": _squared,
    "kernel_ridge": _squared,
    "logistic": _logistic,
    "kernel_logistic": _logistic,
    "softmax": _softmax,
    "poisson": _poisson,
    "quantile": _quantile,
    "huber": _huber,
}
