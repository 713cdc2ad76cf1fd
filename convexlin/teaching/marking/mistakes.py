"""The usual mistakes. Each leads to another problem, and is offered only if the answer solves it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin.api import solve
from convexlin.errors import ConvexlinError, NotSeparableError
from convexlin.kernels import Precomputed
from convexlin.model import HardMarginSVM, Problem
from convexlin.solution import Solution, SVMSolution
from convexlin.teaching.inputs import alpha_is_probability, is_margin_model, is_textbook, signs
from convexlin.teaching.marking.answers import Answer, Part, fits, loosened
from convexlin.teaching.marking.intercepts import gives_b_at_half_scale, wrong_recoveries
from convexlin.teaching.marking.violations import broken_constraints

_PATIENCE = 10  # seconds for a mistaken problem, which can be far harder than the right one
_LARGEST_GRAM = 5_000  # rows
_FAR_UP = 100  # times the capped dual's optimum
_FLAT = 0.02  # the most by which a w that is meant to be 0 moves a score
_SURE_LOGIT = 5

#: What a student may have done, and what is right.
_ADVICE = {
    "sign_of_b": ("the sign of b is reversed", "The score is f = x·w + b, not x·w − b."),
    "signed_alpha": ("α carries the signs of y, as scikit-learn's dual_coef_ does", "α itself is never negative."),
    "classes_swapped": ("the classes are swapped", "The label that sorts last has y = +1."),
    "half_dropped": ("the ½ is dropped from the quadratic term", "Both the primal and the dual have it."),
    "c_over_n": ("C/n stands for C", "C multiplies the sum of the slacks, not their mean."),
    "sum_for_mean": ("the losses are summed", "The objective takes their mean."),
    "balance_forgotten": ("Σαᵢyᵢ = 0 is left out", "A free intercept brings that constraint."),
    "upper_bound_forgotten": ("the bound α ≤ C is left out", "Without it, the dual is that of a hard margin."),
    "penalised_intercept": ("the intercept is penalised, as when a column of ones joins X", "b must be left free."),
    "zero_one_labels": ("the labels are used as 0 and 1", "The formulas need y = −1 and y = +1."),
    "b_from_bounded": (
        "b comes from support vectors with α = C",
        "They may lie inside the margin; only those with 0 < α < C must have y·f = 1.",
    ),
}


def guess(mistake: str) -> str:
    """The mistake in words. It is only a guess, since the marker sees the numbers and not the working."""
    slip, rule = _ADVICE[mistake]
    return f"Perhaps {slip}: that could give these numbers. {rule}"


class _Suspicion(NamedTuple):
    """Had the student made the mistake ``name``, then ``answer`` would be optimal for ``problem``.

    ``rest`` says whether that optimum also leads to what ``answer`` leaves out of the student's.
    """

    name: str
    problem: Problem
    answer: Answer
    rest: Callable[[Solution], bool] = lambda _: True


def diagnose(optimum: Solution, answer: Answer, wrong: set[str], tol: float) -> tuple[str, ...]:
    """The mistakes that reproduce every part of the answer."""
    # The student's solver was no more accurate on the wrong problem than it would have been on the right one.
    answer = loosened(answer, tol)
    if fits(optimum, answer):
        return ()
    problem, found = optimum.problem, []
    for name, solved, claimed, rest in _suspicions(optimum, answer):
        try:
            mistaken = optimum if solved is problem else solve(solved, time_limit=_PATIENCE)
            if fits(mistaken, claimed) and rest(mistaken):
                found.append(name)
        except NotSeparableError:
            if name == "upper_bound_forgotten" and _runs_away(optimum, answer):
                found.append(name)
        except ConvexlinError:
            continue
    if _ignores_negatives(problem, answer):
        found.append("zero_one_labels")
    if wrong == {"b"} and isinstance(optimum, SVMSolution) and is_margin_model(problem) and problem.intercept:
        found += wrong_recoveries(optimum, answer)
    return tuple(dict.fromkeys(found))


def _only(answer: Answer, *names: str) -> Answer:
    return {name: part for name, part in answer.items() if name in names}


def _scaled(answer: Answer, **factors: Any) -> Answer:
    return {name: part.times(factors.get(name, 1)) for name, part in answer.items()}


def _rebuilt(problem: Problem, X: Any = None, y: Any = None, **changes: Any) -> Problem:
    """The problem with some of its arguments changed."""
    options: dict[str, Any] = {"intercept": problem.intercept, "kernel": problem.kernel, **problem.options}
    if not problem.loss.hard:
        options["sample_weight"] = problem.sample_weight
    return type(problem)(problem.X if X is None else X, problem.y if y is None else y, **options | changes)


def _suspicions(optimum: Solution, answer: Answer) -> Iterator[_Suspicion]:
    problem = optimum.problem
    for name, undone in undone_signs(problem, answer):
        yield _Suspicion(name, problem, undone)
    if not is_textbook(problem):
        return
    yield from _wrong_factors(optimum, answer)
    if problem.constraints is not None:
        return
    if is_margin_model(problem) and problem.penalty and problem.intercept:
        yield _Suspicion("balance_forgotten", _rebuilt(problem, intercept=False), answer)
    if problem.options.get("loss") == "hinge" and problem.sample_weight.all():
        uncapped = HardMarginSVM(problem.X, problem.y, kernel=problem.kernel, intercept=problem.intercept)
        yield _Suspicion("upper_bound_forgotten", uncapped, answer)
    if problem.intercept and problem.penalty and (problem.kernel is None or problem.n_samples <= _LARGEST_GRAM):
        yield _penalised_intercept(problem, answer)
    if _charges_for_margins(problem) and not problem.intercept and answer.keys() - {"b"} == {"w"}:
        yield _Suspicion("zero_one_labels", _positives_alone(problem), answer)


def _charges_for_margins(problem: Problem) -> bool:
    """Whether this is a soft-margin SVM or plain logistic regression, whose loss is a cost of ``y·f``."""
    return is_textbook(problem) and problem.loss.most_classes == 2 and not problem.loss.hard


def undone_signs(problem: Problem, answer: Answer) -> Iterator[tuple[str, Answer]]:
    """Each slip of a sign, with what the answer would have been without it."""
    if "b" in answer:
        yield "sign_of_b", _scaled(answer, b=-1)
    if problem.classes is None or problem.score_shape:
        return
    if "alpha" in answer and (is_margin_model(problem) or alpha_is_probability(problem)):
        for sign in (1, -1):
            yield "signed_alpha", _scaled(answer, alpha=sign * signs(problem))
    if "w" in answer:
        yield "classes_swapped", _scaled(answer, w=-1, b=-1)


def _wrong_factors(optimum: Solution, answer: Answer) -> Iterator[_Suspicion]:
    """Dropping an SVM's ½ from the primal doubles ``α``; dropping it from the dual halves ``α`` and ``w``."""
    problem = optimum.problem
    from_primal = _scaled(answer, alpha=0.5)
    from_dual = _scaled(_only(answer, "w", "alpha"), w=2, alpha=2)
    gives_b = partial(gives_b_at_half_scale, answer)
    if C := problem.options.get("C"):
        # ‖w‖² + CΣξ is twice the problem for C/2; in the dual, it goes the other way.
        yield _Suspicion("half_dropped", problem.replace(C=C / 2), from_primal)
        if from_dual:
            yield _Suspicion("half_dropped", problem.replace(C=C * 2), from_dual, gives_b)
        yield _Suspicion("c_over_n", problem.replace(C=C / problem.weight.sum()), answer)
    elif problem.loss.hard and problem.penalty:
        yield _Suspicion("half_dropped", problem, from_primal)
        is_right_line = answer.keys() == {"w", "b"} and fits(optimum, _scaled(answer, w=2, b=2))
        if from_dual and not is_right_line:
            yield _Suspicion("half_dropped", problem, from_dual, gives_b)
    elif problem.penalty:
        l1, l2 = problem.options["l1"], problem.options["l2"]
        total = problem.weight.sum()
        yield _Suspicion("half_dropped", problem.replace(l2=2 * l2), answer)
        yield _Suspicion("sum_for_mean", problem.replace(l1=l1 / total, l2=l2 / total), answer)


def _positives_alone(problem: Problem) -> Problem:
    """With ``y = 0`` the negatives drop out. Mirroring the positives turns what is left into two classes."""
    positive = signs(problem) > 0
    X, s = scipy.sparse.csr_array(problem.X[positive]), problem.sample_weight[positive]
    boost = problem.weight.sum() / s.sum()  # the student's mean still divided by the weight of all rows
    penalties = {name: value * boost for name, value in problem.options.items() if name in ("l1", "l2")}
    X, y = scipy.sparse.vstack([X, -X]), np.repeat([1, -1], len(s))
    return _rebuilt(problem, X=X, y=y, sample_weight=np.tile(s / 2, 2), **penalties)


def _penalised_intercept(problem: Problem, answer: Answer) -> _Suspicion:
    """``b`` as one more coefficient: a column of ones in ``X``, or 1 added to the kernel."""
    if problem.gram is not None:
        K = np.zeros((problem.n_samples,) * 2)
        K[np.ix_(problem.kept, problem.kept)] = problem.gram.whole() + 1
        lifted = _rebuilt(problem, X=K, kernel=Precomputed(assume_psd=True), intercept=False)

        def gives_b(mistaken: Solution) -> bool:
            return "b" not in answer or answer["b"].covers(signs(problem) @ mistaken.alpha)

        return _Suspicion("penalised_intercept", lifted, _only(answer, "alpha"), gives_b)
    ones = np.ones((problem.n_samples, 1))
    X = scipy.sparse.hstack([problem.X, ones]) if problem.rows.sparse else np.hstack([problem.X, ones])
    shape = (problem.n_features + 1, *problem.score_shape)
    joined = Part(np.zeros(shape), np.full(shape, np.inf))
    for name, place in (("w", slice(-1)), ("b", slice(-1, None))):
        if name in answer:
            joined.value[place], joined.leeway[place] = answer[name].value, answer[name].leeway
    lifted = _rebuilt(problem, X=X, intercept=False)
    return _Suspicion("penalised_intercept", lifted, _only(answer, "alpha") | {"w": joined})


def _runs_away(optimum: Solution, answer: Answer) -> bool:
    """Whether ``α`` has gone far up an uncapped dual that has no top. A solver may stop anywhere along the way."""
    problem = optimum.problem
    if "alpha" not in answer or "b" in answer or broken_constraints(problem, answer).keys() != {"upper"}:
        return False
    alpha = answer["alpha"].value
    theta = problem.target * alpha
    w = problem.X.T @ theta
    square = w @ w if problem.gram is None else theta @ problem.gram.times(theta)
    climbed = alpha.sum() - square / 2 > _FAR_UP * optimum.objective
    return bool(climbed) and ("w" not in answer or answer["w"].covers(w))


def _ignores_negatives(problem: Problem, answer: Answer) -> bool:
    """With ``y = 0`` a negative costs the same wherever it lies, so ``w = 0`` and a large ``b`` please everyone."""
    if not _charges_for_margins(problem) or not problem.intercept:
        return False
    if "alpha" in answer:
        if problem.page == "logistic":
            return False
        of_negatives = problem.scatter(problem.risk.weight) * (2 if problem.options["loss"] == "squared_hinge" else 1)
        if not answer["alpha"].covers(of_negatives * (signs(problem) < 0)):
            return False
    elif answer.keys() != {"w", "b"}:
        return False
    w, b = answer.get("w"), answer.get("b")
    is_flat = w is None or np.maximum(np.abs(w.value) - w.leeway, 0) @ problem.column_sizes[:-1] <= _FLAT
    is_large = b is None or b.value + b.leeway >= (_SURE_LOGIT if problem.page == "logistic" else 1)
    return bool(is_flat and is_large)
