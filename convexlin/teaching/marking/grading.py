"""Marking one answer."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from convexlin.api import solve, verify
from convexlin.errors import CertificateError, InvalidProblemError
from convexlin.linalg import largest
from convexlin.model import Problem, require_problem
from convexlin.solution import Solution
from convexlin.teaching.marking.accuracy import Accuracy
from convexlin.teaching.marking.answers import Answer, fits, loosened, undecidable
from convexlin.teaching.marking.mistakes import diagnose, guess, undone_signs
from convexlin.teaching.marking.reading import read
from convexlin.teaching.marking.separators import objection
from convexlin.teaching.marking.violations import broken_constraints
from convexlin.validation import refuse

_NOT_ASKED: Any = type("NotAsked", (), {"__repr__": lambda self: "<not asked>"})()


@dataclass(frozen=True, repr=False)
class Grade:
    """``feedback`` is for the student, and does not give the answer away.

    ``wrong`` lists the parts at fault, and ``mistakes`` names the usual mistakes that would give the whole answer.
    They are guesses: other slips may lead to the same numbers.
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
    solver at its own default accuracy. A perceptron passes if it separates the classes, and its ``alpha`` counts the
    updates. Whatever the student gives, the result is a ``Grade``; ``digits`` too few to mark by are refused.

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
    optimum = reference(problem)
    if name := undecidable(optimum, asked, rounded=digits is not None):
        raise refuse(
            name,
            f"is not known to be unique for {problem!r}, so a right answer could fail. "
            "Ask for w and b together and leave out digits, or add a ridge penalty",
        )
    if _is_perceptron(problem):
        if asked.keys() == {"alpha"} and _is_zero(problem, asked["alpha"]):  # the dual problem's optimum
            return Grade(True, "Correct: alpha.")
    elif name := accuracy.too_coarse_for(optimum, asked):
        raise refuse(
            "digits",
            f"is too few: to {digits} decimal places, the optimal {name} or a leading entry of it cannot be told "
            "from 0. Ask for more, or pass significant=True",
        )
    return mark(optimum, asked, accuracy)


def reference(problem: Problem) -> Solution:
    """The optimum to mark against."""
    return solve(problem, tol=1e-10)


def mark(optimum: Solution, asked: dict[str, Any], accuracy: Accuracy) -> Grade:
    """Grade the parts ``asked``, as the student gave them, against a known optimum."""
    answer, unreadable = {}, {}
    for name, value in asked.items():
        try:
            answer[name] = accuracy.part(read(optimum.problem, name, value))
        except InvalidProblemError as error:
            unreadable[name] = str(error)
    judge = _judge_separator if _is_perceptron(optimum.problem) else _judge_optimum
    wrong, remarks, mistakes = judge(optimum, answer, accuracy) if answer else _Findings()
    if not wrong and not unreadable:
        return Grade(True, f"Correct: {_listed(answer)}.")

    faulty = tuple(name for name in asked if name in wrong or name in unreadable)
    right = [name for name in asked if name not in faulty]
    headline = f"Not correct: {_listed(faulty)}."
    if right and not optimum.problem.is_feasibility_problem:  # whose parts are right only together
        headline += f" Correct: {_listed(right)}."
    lines = [f"- {remark}" for remark in (*unreadable.values(), *remarks)]
    return Grade(False, "\n".join([headline, *lines]), faulty, mistakes)


class _Findings(NamedTuple):
    wrong: Collection[str] = ()
    remarks: Sequence[str] = ()
    mistakes: tuple[str, ...] = ()


def _judge_separator(separator: Solution, answer: Answer, accuracy: Accuracy) -> _Findings:
    remark = objection(separator, answer, accuracy.tol)
    if not remark:
        return _Findings()
    mended = undone_signs(separator.problem, answer)
    mistakes = tuple(dict.fromkeys(name for name, other in mended if not objection(separator, other, accuracy.tol)))
    return _Findings(answer.keys(), [remark, *map(guess, mistakes)], mistakes)


def _judge_optimum(optimum: Solution, answer: Answer, accuracy: Accuracy) -> _Findings:
    if _accepts(optimum, answer, accuracy):
        return _Findings()
    wrong = {name for name, part in answer.items() if not _accepts(optimum, {name: part}, accuracy)}
    remarks = [] if wrong else ["Each part could be right by itself, but they are not optimal together."]
    wrong = wrong or set(answer)
    mistakes = diagnose(optimum, answer, wrong, accuracy.tol)
    remarks += broken_constraints(optimum.problem, answer).values()
    remarks += map(guess, mistakes)
    if not remarks and fits(optimum, loosened(answer, 0.01)):
        remarks.append("The numbers are close. Carry more digits, or solve more accurately.")
    return _Findings(wrong, remarks, mistakes)


def _is_perceptron(problem: Problem) -> bool:
    """Whether any separator is right. Side constraints take away the freedom to scale one."""
    return problem.is_feasibility_problem and problem.constraints is None


def _is_zero(problem: Problem, alpha: Any) -> bool:
    try:
        return not read(problem, "alpha", alpha).any()
    except InvalidProblemError:
        return False


def _listed(names: Any) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else str(last)


def _accepts(optimum: Solution, answer: Answer, accuracy: Accuracy) -> bool:
    line = {name: part for name, part in answer.items() if name != "alpha"}
    if optimum.problem.is_feasibility_problem and "w" in line and objection(optimum, line, accuracy.tol):
        return False  # under side constraints too, rounding excuses no misclassified sample
    if accuracy.digits is not None:
        return fits(optimum, {name: accuracy.narrowed(part) for name, part in answer.items()})
    # The certificate fills in what is missing from one optimum, and a part of another may not suit that.
    return _is_certified(optimum, answer, accuracy.tol) or (not {"w", "b"} <= answer.keys() and fits(optimum, answer))


def _is_certified(optimum: Solution, answer: Answer, tol: float) -> bool:
    problem = optimum.problem
    values: dict[str, Any] = {name: part.value for name, part in answer.items()}
    if "alpha" in values and not problem.has_alpha_without_weight and (absent := problem.sample_weight == 0).any():
        if largest(values["alpha"][absent]) > tol * largest(optimum.alpha):
            return False
        values["alpha"] = problem.scatter(problem.of_kept(values["alpha"]))
    if "b" in values and not problem.intercept:
        if largest(values["b"]) > tol * problem.risk.unit:
            return False
        values["b"] = optimum.b
    values.setdefault("alpha", optimum.alpha)
    if "w" not in values:
        values = {"w": optimum.w, "b": optimum.b} | values
    return verify(problem, **values, prices=optimum.prices or None, tol=tol).ok
