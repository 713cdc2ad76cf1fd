"""The usual mistakes. Each says what problem the student really solved, and is named only if the answer solves it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin.api import solve
from convexlin.errors import ConvexlinError, NotSeparableError
from convexlin.kernels import Precomputed
from convexlin.linalg import Array
from convexlin.problems import HardMarginSVM, Logistic, MarginProblem, Problem, Regression, SoftMarginSVM
from convexlin.solution import Solution, SVMSolution
from convexlin.teaching.inputs import signs
from convexlin.teaching.marking.answers import Answer, Part, fits, loosened
from convexlin.teaching.marking.violations import broken_constraints

_PATIENCE = 10  # seconds for a mistaken problem, which can be far harder than the right one
_LARGEST_GRAM = 5_000  # rows

ADVICE = {
    "sign_of_b": "The sign of b is reversed. The score is f = x·w + b, not x·w − b.",
    "signed_alpha": "These are the products y·α, as in scikit-learn's dual_coef_. α itself is never negative.",
    "classes_swapped": "The classes are swapped. The label that sorts last has y = +1.",
    "half_dropped": "This is the answer with the ½ dropped from the quadratic term.",
    "c_over_n": "This is the answer for C/n. C multiplies the sum of the slacks, not their mean.",
    "sum_for_mean": "This is the answer for the sum of the losses. The objective takes their mean.",
    "balance_forgotten": "This is the answer without Σαᵢyᵢ = 0, the constraint that a free intercept brings.",
    "upper_bound_forgotten": "The upper bound α ≤ C is forgotten. Without it, this is the dual of a hard margin.",
    "penalised_intercept": "The intercept is penalised, as happens when a column of ones joins X. Leave b free.",
    "zero_one_labels": "The labels were used as 0 and 1. The formulas need y = −1 and y = +1.",
    "b_from_bounded": "b comes from support vectors with α = C, which may lie inside the margin. Only those with "
    "0 < α < C must have y·f = 1.",
}


class _Suspicion(NamedTuple):
    """Had the student made the mistake ``name``, then ``answer`` would be optimal for ``problem``."""

    name: str
    problem: Problem
    answer: Answer


def diagnose(optimum: Solution, answer: Answer, wrong: set[str], tol: float) -> tuple[str, ...]:
    """The mistakes that reproduce the answer, in at least one of its ``wrong`` parts."""
    # The student's solver was no more accurate on the wrong problem than it would have been on the right one.
    answer = loosened(answer, tol)
    if fits(optimum, answer):
        return ()
    problem, found = optimum.problem, []
    for name, solved, claimed in _suspicions(problem, answer):
        if not wrong & claimed.keys() or fits(optimum, _only(answer, *claimed)):
            continue
        try:
            if fits(optimum if solved is problem else solve(solved, time_limit=_PATIENCE), claimed):
                found.append(name)
        except NotSeparableError:  # that dual is unbounded, so the student's solver stopped anywhere
            if name == "upper_bound_forgotten" and broken_constraints(problem, answer).keys() == {"upper"}:
                found.append(name)
        except ConvexlinError:
            continue
    if _ignores_negatives(problem, answer):
        found.append("zero_one_labels")
    if wrong == {"b"} and isinstance(optimum, SVMSolution) and problem.intercept and not found:
        found += _wrong_recoveries(optimum, answer)
    return tuple(dict.fromkeys(found))


def _only(answer: Answer, *names: str) -> Answer:
    return {name: part for name, part in answer.items() if name in names}


def _scaled(answer: Answer, **factors: Any) -> Answer:
    return {name: part.times(factors.get(name, 1)) for name, part in answer.items()}


def _rebuilt(problem: Problem, model: Any = None, X: Any = None, y: Any = None, **changes: Any) -> Problem:
    """The problem with some of its arguments changed."""
    model = model or type(problem)
    options: dict[str, Any] = {"intercept": problem.intercept}
    if isinstance(problem, MarginProblem):
        options |= {"kernel": problem.kernel}
    if issubclass(model, SoftMarginSVM | Regression):
        options |= {**problem.options, "sample_weight": problem.sample_weight}
    rebuilt: Problem = model(problem.X if X is None else X, problem.y if y is None else y, **options | changes)
    return rebuilt


def _suspicions(problem: Problem, answer: Answer) -> Iterator[_Suspicion]:
    yield from _wrong_signs(problem, answer)
    yield from _wrong_factors(problem, answer)
    if problem.constraints is not None:
        return
    without_b = _only(answer, "w", "alpha")  # recovered from a wrong dual, b could be anything
    if isinstance(problem, SoftMarginSVM | HardMarginSVM) and problem.intercept:
        yield _Suspicion("balance_forgotten", _rebuilt(problem, intercept=False), without_b)
    if problem.options.get("loss") == "hinge" and problem.sample_weight.all():
        yield _Suspicion("upper_bound_forgotten", _rebuilt(problem, HardMarginSVM), without_b or answer)
    if problem.intercept and problem.penalty and (problem.kernel is None or problem.n_samples <= _LARGEST_GRAM):
        yield _penalised_intercept(problem, answer)
    if isinstance(problem, SoftMarginSVM | Logistic) and not problem.intercept and problem.kernel is None:
        yield _Suspicion("zero_one_labels", _positives_alone(problem), _only(answer, "w"))


def _wrong_signs(problem: Problem, answer: Answer) -> Iterator[_Suspicion]:
    if "b" in answer:
        yield _Suspicion("sign_of_b", problem, _scaled(_only(answer, "w", "b"), b=-1))
    if problem.classes is not None and not problem.score_shape:
        for sign in (1, -1):
            yield _Suspicion("signed_alpha", problem, _scaled(_only(answer, "alpha"), alpha=sign * signs(problem)))
        if "w" in answer:
            yield _Suspicion("classes_swapped", problem, _scaled(_only(answer, "w", "b"), w=-1, b=-1))


def _wrong_factors(problem: Problem, answer: Answer) -> Iterator[_Suspicion]:
    """Dropping an SVM's ½ from the primal doubles ``α``; dropping it from the dual halves ``α`` and ``w``."""
    from_primal, from_dual = _scaled(answer, alpha=0.5), _scaled(_only(answer, "w", "alpha"), w=2, alpha=2)
    if isinstance(problem, SoftMarginSVM):
        # ‖w‖² + CΣξ is twice the problem for C/2; in the dual, it goes the other way.
        yield _Suspicion("half_dropped", problem.replace(C=problem.C / 2), from_primal)
        yield _Suspicion("half_dropped", problem.replace(C=problem.C * 2), from_dual)
        yield _Suspicion("c_over_n", problem.replace(C=problem.C / problem.weight.sum()), answer)
    elif isinstance(problem, HardMarginSVM):
        yield _Suspicion("half_dropped", problem, from_primal)
        yield _Suspicion("half_dropped", problem, from_dual)
    elif isinstance(problem, Regression) and problem.penalty:
        total = problem.weight.sum()
        yield _Suspicion("half_dropped", problem.replace(l2=2 * problem.l2), answer)
        yield _Suspicion("sum_for_mean", problem.replace(l1=problem.l1 / total, l2=problem.l2 / total), answer)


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
    if isinstance(problem, MarginProblem) and problem.gram is not None:
        K = np.zeros((problem.n_samples,) * 2)
        K[np.ix_(problem.kept, problem.kept)] = problem.gram.whole() + 1
        lifted = _rebuilt(problem, X=K, kernel=Precomputed(assume_psd=True), intercept=False)
        return _Suspicion("penalised_intercept", lifted, _only(answer, "alpha"))
    ones = np.ones((problem.n_samples, 1))
    X = scipy.sparse.hstack([problem.X, ones]) if problem.rows.sparse else np.hstack([problem.X, ones])
    shape = (problem.n_features + 1, *problem.score_shape)
    joined = Part(np.zeros(shape), np.full(shape, np.inf))
    for name, place in (("w", slice(-1)), ("b", slice(-1, None))):
        if name in answer:
            joined.value[place], joined.leeway[place] = answer[name].value, answer[name].leeway
    lifted = _rebuilt(problem, X=X, intercept=False)
    return _Suspicion("penalised_intercept", lifted, _only(answer, "alpha") | {"w": joined})


def _ignores_negatives(problem: Problem, answer: Answer) -> bool:
    """With ``y = 0`` a negative costs the same wherever it lies, so ``w = 0`` and a large ``b`` please everyone."""
    if not isinstance(problem, SoftMarginSVM | Logistic) or not problem.intercept:
        return False
    if "w" in answer and "b" in answer:
        w, b = answer["w"], answer["b"]
        flat = (np.abs(w.value) - w.leeway) @ problem.column_sizes[:-1] <= 0.02 * b.value
        return bool(flat and b.value + b.leeway >= (5 if isinstance(problem, Logistic) else 1))
    if "alpha" in answer and isinstance(problem, SoftMarginSVM):
        pull = problem.C * problem.sample_weight * (1 + problem.terms.squared)
        return answer["alpha"].covers(pull * (signs(problem) < 0))
    return False


def _wrong_recoveries(optimum: SVMSolution, answer: Answer) -> list[str]:
    """``b = yⱼ − xⱼᵀw``, at the wrong samples or with the wrong labels."""
    problem, b, y = optimum.problem, answer["b"], signs(optimum.problem)
    assert isinstance(problem, MarginProblem)
    support, capped = optimum.alpha > 0, optimum.alpha >= problem.scatter(problem.terms.upper) * (1 - 1e-9)
    free, bounded = support & ~capped, support & capped
    scores = [optimum.decision_function(problem.X) - optimum.b]
    scores += [problem.X @ answer["w"].value] if "w" in answer else []  # by hand, from the rounded w

    def gives(labels: Array, one: Array, every: Array) -> bool:
        """Whether ``b`` comes from ``one`` of some samples, or is the mean over ``every`` one of others."""
        rows = np.flatnonzero(one)
        if len(rows) * b.leeway > 0.05:  # among so many, one would match by chance; a student takes the first
            rows = rows[:1]
        return bool(len(rows)) and any(
            b.covers(value) for f in scores for value in [*(labels - f)[rows], (labels - f)[every].mean()]
        )

    recoveries = {
        "b_from_bounded": gives(y, bounded, support),
        "zero_one_labels": gives(np.maximum(y, 0), free & (y < 0), free),
    }
    return [name for name, found in recoveries.items() if found]
