"""Marking one answer."""

from __future__ import annotations

import numbers
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from convexlin.api import solve, verify
from convexlin.errors import CertificateError, InvalidProblemError
from convexlin.linalg import Array, largest
from convexlin.problems import MarginProblem, Perceptron, Problem, Regression
from convexlin.problems.base import require_problem
from convexlin.solution import Solution
from convexlin.teaching.marking.answers import Answer, fits, loosened, rounded
from convexlin.teaching.marking.mistakes import ADVICE, diagnose
from convexlin.teaching.marking.violations import broken_constraints
from convexlin.validation import as_flag, as_numbers, as_tolerance, refuse, require_finite

_NOT_ASKED: Any = type("NotAsked", (), {"__repr__": lambda self: "<not asked>"})()
_FRACTION = re.compile(r"\s*([-+]?\d{1,17})\s*/\s*([1-9]\d{0,16})\s*")


@dataclass(frozen=True, repr=False)
class Grade:
    """``feedback`` is for the student, and does not give the answer away.

    ``wrong`` lists the parts at fault, and ``mistakes`` names the usual mistakes that reproduce them.
    """

    ok: bool
    feedback: str
    wrong: tuple[str, ...] = ()
    mistakes: tuple[str, ...] = ()

    def require(self) -> Grade:
        """Return the grade if it passes; if not, raise its feedback as ``CertificateError``, an ``AssertionError``."""
        if not self.ok:
            raise CertificateError(self.feedback)
        return self

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.feedback


@dataclass(frozen=True)
class Accuracy:
    """How close an answer must be."""

    digits: int | None
    significant: bool
    tol: float

    def __post_init__(self) -> None:
        as_tolerance(self.tol)
        least = int(as_flag(self.significant, "significant"))
        whole = isinstance(self.digits, numbers.Integral) and not isinstance(self.digits, bool)
        if (self.digits is not None or least) and not (whole and least <= (self.digits or 0) <= 17):
            raise refuse("digits", f"must be a whole number from {least} to 17, not {self.digits!r}")


def grade(
    problem: Problem,
    *,
    w: Any = _NOT_ASKED,
    b: Any = _NOT_ASKED,
    alpha: Any = _NOT_ASKED,
    digits: int | None = None,
    significant: bool = False,
    tol: float = 1e-3,
) -> Grade:
    """Mark the parts that are passed. One that is ``None`` or ``...`` was left blank, and fails.

    With ``digits``, an answer passes if it is some optimal answer rounded to so many decimal places (significant
    figures, with ``significant=True``). Without, it must be certified to ``tol``, which by default suits a general
    solver at its own default accuracy. Whatever the student gives, the result is a ``Grade``.

    >>> import convexlin as cl
    >>> svm = cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> grade(svm, w=[0.5, 0.5], b=-2, alpha=[0.25, 0, 0.25])
    Correct: w, b and alpha.
    >>> grade(svm, w=[0.5, 0.5], b=2).mistakes
    ('sign_of_b',)
    """
    accuracy = Accuracy(digits, significant, tol)
    asked = {name: value for name, value in {"w": w, "b": b, "alpha": alpha}.items() if value is not _NOT_ASKED}
    if require_problem(problem).kernel is not None and asked.pop("w", None) is not None:
        raise refuse("w", "does not exist under a non-linear kernel; ask for alpha and b")
    if not asked:
        raise refuse("grade", "needs something to mark: w, b or alpha")
    return mark(reference(problem), asked, accuracy)


def reference(problem: Problem) -> Solution:
    """The optimum to mark against."""
    if isinstance(problem, Perceptron) and problem.kernel is not None:
        raise refuse("problem", "is a kernel perceptron, which has no w to mark and alpha = 0; use HardMarginSVM")
    return solve(problem, tol=1e-10)


def mark(optimum: Solution, asked: dict[str, Any], accuracy: Accuracy) -> Grade:
    """Grade the parts ``asked``, as the student gave them, against a known optimum."""
    problem, answer, unreadable = optimum.problem, {}, {}
    for name, value in asked.items():
        try:
            answer[name] = rounded(_read(problem, name, value), accuracy.digits, accuracy.significant)
        except InvalidProblemError as error:
            unreadable[name] = str(error)
    if not unreadable and _accepts(optimum, answer, accuracy):
        return Grade(True, f"Correct: {_listed(answer)}.")

    wrong = {name for name, part in answer.items() if not _accepts(optimum, {name: part}, accuracy)}
    remarks = list(unreadable.values())
    if not wrong and not unreadable:
        wrong = set(answer)
        remarks.append("Each part could be right by itself, but they are not optimal together.")
    mistakes = diagnose(optimum, answer, wrong, accuracy.tol) if wrong else ()
    if len(mistakes) > 1:
        remarks.append("Any one of the following would give these numbers.")
    remarks += [ADVICE[name] for name in mistakes] or broken_constraints(problem, answer).values()
    if wrong and not remarks and fits(optimum, loosened(answer, 0.01)):
        remarks.append("The numbers are close. Carry more digits, or solve more accurately.")
    faulty = tuple(name for name in asked if name in wrong or name in unreadable)
    right = [name for name in asked if name not in faulty and not isinstance(problem, Perceptron)]
    headline = f"Not correct: {_listed(faulty)}." + (f" Correct: {_listed(right)}." if right else "")
    return Grade(False, "\n".join([headline, *(f"- {remark}" for remark in remarks)]), faulty, mistakes)


def _listed(names: Any) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else str(last)


def _evaluated(value: Any) -> Any:
    """Text such as ``"−2/5"``, which is how a derivation writes its answer, as a number."""
    if isinstance(value, list | tuple):
        return [_evaluated(entry) for entry in value]
    if not isinstance(value, str):
        return value
    text = value.replace("−", "-")
    return int(found[1]) / int(found[2]) if (found := _FRACTION.fullmatch(text)) else text


def _read(problem: Problem, name: str, value: Any) -> Array:
    if value is None or value is ...:
        raise refuse(name, "is blank")
    shape = {"w": (problem.n_features,), "b": (), "alpha": (problem.n_samples,)}[name] + problem.score_shape
    try:
        array = np.array(as_numbers(_evaluated(value), name), dtype=np.float64)
    except InvalidProblemError:
        raise
    except Exception as error:  # a student's object may fail to convert in any way at all
        raise refuse(name, f"must hold numbers, but is a {type(value).__name__}") from error
    if array.shape != shape and (len(shape) == 2 or array.squeeze().shape != np.empty(shape).squeeze().shape):
        has_support = name == "alpha" and isinstance(problem, MarginProblem)
        hint = ": one entry per sample, with 0 off the support" if has_support else ""
        raise refuse(name, f"has the shape {array.shape}, and needs {shape or 'a single number'}{hint}")
    require_finite(array.reshape(shape or 1), name)
    return array.reshape(shape)


def _accepts(optimum: Solution, answer: Answer, accuracy: Accuracy) -> bool:
    if accuracy.digits is not None:
        return fits(optimum, answer)
    # The certificate fills in what is missing from one optimum, and a part of another may not suit that.
    return _is_certified(optimum, answer, accuracy.tol) or (not {"w", "b"} <= answer.keys() and fits(optimum, answer))


def _is_certified(optimum: Solution, answer: Answer, tol: float) -> bool:
    problem = optimum.problem
    values: dict[str, Any] = {name: part.value for name, part in answer.items()}
    if "alpha" in values and not isinstance(problem, Regression) and (absent := problem.sample_weight == 0).any():
        if largest(values["alpha"][absent]) > tol * largest(optimum.alpha):
            return False
        values["alpha"] = np.where(absent, 0.0, values["alpha"])
    values.setdefault("alpha", optimum.alpha)
    if "w" not in values:
        values = {"w": optimum.w, "b": optimum.b} | values
    return verify(problem, **values, prices=optimum.prices or None, tol=tol).ok
