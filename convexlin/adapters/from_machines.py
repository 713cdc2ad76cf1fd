"""The estimators that keep an expansion over their training rows: those built on LIBSVM, and ``KernelRidge``."""

from __future__ import annotations

import copy
import dataclasses
from typing import Any

import numpy as np

from convexlin.adapters import libsvm, nu_svr, parameters, svm_parameters
from convexlin.adapters.case import Case, dense, require_weight
from convexlin.adapters.claims import SINGLE, Claim, Fit, highest_score
from convexlin.adapters.expansion import Expansion, votes
from convexlin.adapters.tasks import Task, reweighted
from convexlin.adapters.wrappers import answer_of
from convexlin.kernels import Linear, Precomputed
from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.validation import as_vector, refuse, require_finite

_MOST_ASKED = 128  # rows, evenly spaced, on which an estimator's own decision values are compared with ours
_NO_CLASS_WEIGHTS = "class_weight has no effect: under nu, LIBSVM ignores it."


def read_svc(case: Case) -> Fit:
    """``SVC`` and ``NuSVC``."""
    estimator = copy.copy(case.estimator)
    estimator.decision_function_shape = "ovo"
    classes, pairwise, X = estimator.classes_, parameters.is_pairwise(estimator), _training_rows(case)
    labels, weights = case.labelled()
    ignores_factors = bool(getattr(estimator, "nu", 0))
    if not ignores_factors:
        weights = reweighted(weights, labels, classes, require_weight(estimator.class_weight_))
    setting = parameters.svc_setting(estimator, X, labels, weights, estimator._gamma)
    expansion = Expansion(estimator.n_support_, dense(estimator.dual_coef_), estimator.intercept_, pairwise)
    libsvm.require_room(expansion, setting.X.shape[1])
    machine = _machine(case, libsvm.Training.classified(setting, classes), expansion)
    claims = machine.claims(parameters.svc_tasks(estimator, setting, classes))

    def vote(scores: Array) -> Array:
        return np.asarray(votes(scores, len(classes), break_ties=estimator.break_ties).argmax(axis=1))

    decide = vote if pairwise and len(classes) > 2 else highest_score
    departures = (_NO_CLASS_WEIGHTS,) if ignores_factors and estimator.class_weight is not None else ()
    scores = _scores(case, machine, estimator.decision_function)
    return Fit(case.tool, claims, setting.X, scores, decide, departures, by_signs=pairwise and not estimator.break_ties)


def read_svr(case: Case) -> Fit:
    """``SVR`` and ``NuSVR``."""
    estimator, y = case.estimator, as_vector(case.y, "y", len(case.weights))
    problem = svm_parameters.svr_problem(estimator, _training_rows(case), y, case.weights, estimator._gamma)
    machine = _single_machine(case, problem, y)
    nu = getattr(estimator, "nu", 0)
    if nu:
        problem = nu_svr.at_optimal_width(problem, nu, estimator.intercept_[0])
    claims, scores = machine.claims([Task.on_all_rows(problem)]), _scores(case, machine, estimator.predict)
    return Fit(case.tool, claims, machine.training.X, scores, departures=(nu_svr.DEPARTURE,) if nu else ())


def read_one_class(case: Case) -> Fit:
    estimator = case.estimator
    problem, _ = svm_parameters.one_class_problem(estimator, _training_rows(case), case.weights, estimator._gamma)
    machine = _single_machine(case, problem, case.weights)
    method = estimator._scores if case.own else estimator.decision_function  # ours rounds its boundary to 0
    claims, scores = machine.claims([Task.on_all_rows(problem)]), _scores(case, machine, method)
    return Fit(case.tool, claims, machine.training.X, scores)


def read_kernel_ridge(case: Case) -> Fit:
    estimator, X = case.estimator, case.matrix()
    expansions = dense(estimator.dual_coef_).reshape(len(estimator.dual_coef_), -1).T
    require_finite(expansions, "dual_coef_")
    _require_length(case, expansions.shape[1])
    tasks = list(svm_parameters.kernel_ridge_tasks(estimator, X, case.y, case.weights))
    if len(tasks) != len(expansions):
        raise refuse("y", f"has {len(tasks)} columns, but the model was fitted on {len(expansions)}")

    def claim(task: Task, beta: Array) -> Claim:
        problem = task.problem
        w = X.T @ beta if problem.kernel is None else beta[task.kept]
        return Claim(task, w, 0.0, problem.penalty.plain_ridge * beta[task.kept], ("w",))

    claims = tuple(map(claim, tasks, expansions))
    fit = Fit(case.tool, claims, X, case.scores(estimator.predict), departures=("There is no intercept.",))
    return fit.reproduced(SINGLE, ", as happens if X is not the data of the fit, in their order")


def _require_length(case: Case, fitted_rows: int) -> None:
    if len(case.weights) != fitted_rows:
        raise refuse("X", f"has {len(case.weights):,} rows, but the model was fitted on {fitted_rows:,}")


def _training_rows(case: Case) -> Any:
    """A kernel function's rows may be anything."""
    _require_length(case, case.estimator.shape_fit_[0])
    return case.X if callable(case.estimator.kernel) else case.matrix()


def _single_machine(case: Case, problem: Problem, supply: Array) -> libsvm.Machine:
    training = libsvm.Training.unclassified(problem.X, problem.kernel or Linear(), case.weights, supply)
    coefficients = dense(case.estimator.dual_coef_)
    counts = np.array([coefficients.shape[1]])
    return _machine(case, training, Expansion(counts, coefficients, case.estimator.intercept_, pairwise=False))


def _machine(case: Case, training: libsvm.Training, expansion: Expansion) -> libsvm.Machine:
    """The estimator's support vectors are found by their values, unless it keeps only their row numbers."""
    estimator, precomputed = case.estimator, isinstance(training.kernel, Precomputed)
    if not precomputed and not callable(estimator.kernel):
        vectors = estimator.support_vectors_
        machine = libsvm.Machine(training, expansion, training.rows_of(expansion, vectors), vectors)
        has_own_w = isinstance(training.kernel, Linear) and estimator.kernel == "linear"
        return dataclasses.replace(machine, stored_w=case.coefficients()[0]) if has_own_w else machine
    rows = estimator.support_
    if not case.own and not case.weights[: rows.max(initial=-1) + 1].all():
        raise refuse(
            "fitted",
            "cannot be audited, as it does not predict with the model that it trained: with a zero sample weight, "
            f"{type(estimator).__name__} reads the wrong columns of a precomputed or callable kernel. Drop those rows "
            "and fit again",
        )
    training.require_support(expansion, rows)
    return libsvm.Machine(training, expansion, rows, None if precomputed else training.X[rows])


def _scores(case: Case, machine: libsvm.Machine, method: Any) -> Array:
    """LIBSVM takes longer to score its rows than to fit them, so it is asked only for enough to show a misreading."""
    scores, n = machine.decision_values(), len(case.weights)
    asked = np.linspace(0, n - 1, min(n, _MOST_ASKED), dtype=np.intp)
    scores[asked] = answer_of(method, parameters.take_rows(case.X, asked)).reshape(len(asked), -1)
    return scores
