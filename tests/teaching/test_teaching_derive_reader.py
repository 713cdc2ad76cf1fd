"""A reader that evaluates formulas as they are printed, so that the derivations are tested by their own text."""

import re

import numpy as np
import pytest
from scipy.special import xlogy

SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗ"
POWERS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
TOKEN = re.compile(
    rf"log|exp|max|sign|[ℓR]\*|l[₁₂]ⱼ?|\d+\.?\d*|[⁻⁰¹²³⁴-⁹]+|‖₁|\}}/\{{|[^\W\d{SUBSCRIPTS}ᵀ²][{SUBSCRIPTS}]*|\S"
)
FUNCTIONS = {
    "log": np.log,
    "exp": np.exp,
    "sign": np.sign,
    "max": max,
    "φ": lambda x: x,  # the tests pass the features of a kernel as x
    "k": np.dot,
    "H": lambda a: -xlogy(a, a).sum() if np.ndim(a) else -xlogy(a, a) - xlogy(1 - a, 1 - a),
}
RELATIONS = {"=": lambda d: abs(d), "≈": lambda d: abs(d) / 1e4, "≤": lambda d: d, "≥": lambda d: -d}


class Reader:
    """Recursive descent. Each rule returns a function of the indices in force."""

    def __init__(self, formula, values, sizes):
        self.tokens, self.values, self.sizes = [*TOKEN.findall(formula), ""], values, sizes

    def take(self, *expected):
        return self.tokens.pop(0) if self.tokens[0] in expected else None

    def until(self, closing):
        inside = self.sum()
        assert self.take(closing), self.tokens
        return inside

    def sum(self):
        terms = [(self.take("−"), self.product())]
        while sign := self.take("+", "−"):
            terms.append((sign, self.product()))
        return lambda at: sum(-term(at) if sign == "−" else term(at) for sign, term in terms)

    def product(self):
        first = self.power()
        turn = np.transpose if self.take("ᵀ") else np.asarray
        self.take("·")
        closes_bar = self.tokens[0] in ("‖", "|") and (self.tokens[0] in self.values.get("open", ()))
        if closes_bar or self.tokens[0] in ("", "+", "−", ")", "}", "}/{", "‖₁", ",", "<", ">", "≠", *RELATIONS):
            return first
        rest = self.product()
        return lambda at: np.dot(turn(first(at)), rest(at))

    def power(self):
        base = self.atom()
        if re.match("[⁻⁰¹²³⁴-⁹]", self.tokens[0]):
            exponent = float(self.tokens.pop(0).translate(POWERS))
            return lambda at: base(at) ** exponent
        return base

    def atom(self):
        token = self.tokens.pop(0)
        if token == "½" or token[0] in "0123456789":
            return lambda at: 0.5 if token == "½" else float(token)
        if token[0] == "Σ":
            body = self.product()
            return lambda at: sum(body(at | {token[1]: i}) for i in range(self.sizes[token[1]]))
        if token == "{":
            top, bottom = self.until("}/{"), self.until("}")
            return lambda at: top(at) / bottom(at)
        if token in ("‖", "|"):
            self.values = self.values | {"open": token}
            inside = self.sum()
            order = 1 if self.tokens.pop(0) == "‖₁" else 2
            self.values = self.values | {"open": ()}
            return lambda at: np.linalg.norm(np.ravel(inside(at)), order)
        functions = FUNCTIONS | {name: entry for name, entry in self.values.items() if callable(entry)}
        if token == "(" or token in functions:
            assert token == "(" or self.take("(")
            items = [self.sum()]
            while self.take(","):
                items.append(self.sum())
            assert self.take(")"), self.tokens
            function = functions.get(token, lambda *entries: np.array(entries) if entries[1:] else entries[0])
            return lambda at: function(*(item(at) for item in items))
        if token in self.values:
            return lambda at: self.values[token]
        if token in ("l₁ⱼ", "l₂ⱼ"):
            return lambda at: self.values[token[:2]][at["ⱼ"]]
        array = np.asarray(self.values[token[0]])
        by_class = (slice(None),) * (token[0] in "wvGgλμ" and len(token) == 2 and token[1] in "ₖₗ")
        by_class *= 1 + (token[0] == "G")
        return lambda at: array[by_class + tuple(at.get(s, SUBSCRIPTS.index(s) - 1) for s in token[1:])]

    def relations(self):
        """Every ``(left, relation, right)`` of a list of chains, such as ``0 ≤ a ≤ 1, b = 0``."""
        found, left = [], self.sum()
        while relation := self.take(",", "<", ">", "≠", *RELATIONS):
            right = self.sum()
            found += [(left, relation, right)] * (relation != ",")
            left = right
        assert self.tokens == [""], self.tokens
        return found


def value(formula, values, sizes):
    reader = Reader(formula, values, sizes)
    result = reader.sum()({})
    assert reader.tokens == [""], reader.tokens
    return result


def violation(formula, values, sizes, condition=""):
    """By how much the relations fail, at worst, over all values of the indices that meet the condition."""
    relations = Reader(formula, values, sizes).relations()
    guards = Reader(condition, values, sizes).relations() if condition else []
    free = [index for index in sizes if index in formula]
    worst = 0.0
    for place in np.ndindex(*(sizes[index] for index in free)):
        at = dict(zip(free, place, strict=True))
        gaps = [(relation, right(at) - left(at)) for left, relation, right in guards]
        if all({"<": d > 1e-9, ">": d < -1e-9, "=": abs(d) <= 1e-9, "≠": abs(d) > 1e-9}[r] for r, d in gaps):
            worst = max(worst, *(np.max(RELATIONS[r](left(at) - right(at))) for left, r, right in relations))
    return worst


def test_the_reader_computes_and_can_object():
    values, sizes = {"α": np.array([1.0, 2.0]), "x": np.eye(2), "C": 2.0}, {"ᵢ": 2}
    assert value("Σᵢ αᵢ − ½‖Σᵢ αᵢxᵢ‖² + {α₂²}/{4C}", values, sizes) == pytest.approx(3 - 2.5 + 0.5)
    assert violation("0 ≤ αᵢ ≤ C", values, sizes) == 0
    assert violation("αᵢ = 1", values, sizes) == 1
    assert violation("αᵢ = 1", values, sizes, "αᵢ < C") == 0
