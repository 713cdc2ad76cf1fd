"""Names: those that the caller has for arrays, and letters for the dual's variables."""

from __future__ import annotations

import inspect
import itertools
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.duality.data import Data
from convexlin.duality.forms import Unknown
from convexlin.duality.printing.formula import GREEK, subscripted

_LETTERS = {"inequality": "λμκη", "share": "αβγ", "equality": "νωρ", "slope": "θφψ", "matrix": "ZYW"}
_SPELLINGS = GREEK | dict.fromkeys(("lam", "lamb", "lambd", "lambda_", "lmbda"), "λ")
_PACKAGE = Path(__file__).parent.parent
_MOST_LETTERS = 2  # of one role; more share a letter, and are numbered


def callers_names() -> dict[str, Any]:
    """What the code that called convexlin can see. A NumPy array has no name of its own."""
    frame = inspect.currentframe()
    while frame and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame = frame.f_back
    scopes = [dict(frame.f_locals), dict(frame.f_globals)] if frame else []
    names: dict[str, Any] = {}
    for name, value in itertools.chain.from_iterable(scope.items() for scope in scopes):
        if isinstance(name, str) and name.isidentifier() and not name.startswith("_"):
            names.setdefault(name, value)
    return names


class Letters:
    """Makes a CVXPY variable for each unknown, under a letter that nothing else has."""

    def __init__(self, problem: cp.Problem, data: Data) -> None:
        names = {
            name for leaf in [*problem.variables(), *problem.parameters(), *data.constants] if (name := data.name(leaf))
        }
        self.taken = names | {_SPELLINGS[name] for name in names & _SPELLINGS.keys()}
        self._numbers: Counter[str] = Counter()
        self._letters = dict(_LETTERS)
        if any(map(_holds_labels, data.constants)):
            self._letters["inequality"] = "αμλκ"

    def give(self, unknowns: Iterable[Unknown]) -> None:
        unnamed = [unknown for unknown in dict.fromkeys(unknowns) if unknown.expression is None]
        counts = Counter(unknown.role for unknown in unnamed)
        for unknown in unnamed:
            name = self._next(self._letters[unknown.role], counts[unknown.role] > _MOST_LETTERS, len(unknown.shape))
            self.taken.add(name)
            unknown.expression = cp.Variable(unknown.shape, name=name, symmetric=unknown.is_symmetric)

    def _next(self, letters: str, is_numbered: bool, ndim: int) -> str:
        if ndim > 1:
            letters = "".join(letter.upper() if letter.upper() in GREEK.values() else letter for letter in letters)
        free = [letter for letter in letters if letter not in self.taken]
        if free and not is_numbered and not self._numbers[free[0]]:
            return free[0]
        letter = (free or letters)[0]
        while True:
            self._numbers[letter] += 1
            if (name := subscripted(letter, self._numbers[letter])) not in self.taken:
                return name


def _holds_labels(constant: Any) -> bool:
    """Where there are labels ±1, books call the multipliers α."""
    values = constant.value
    return isinstance(values, np.ndarray) and values.size > 2 and set(values.flat[:50]) == {-1, 1}
