"""Each cache and shortcut of the solvers is made 1% wrong. The answer must then be the optimum, or be refused."""

import copy
from functools import cached_property

import numpy as np
import pytest
from numpy.testing import assert_allclose
from routes import ROUTES, solved

import convexlin as cl
from convexlin import watch
from convexlin.data import hessian, loss_passes, repeats
from convexlin.data.rows import Rows
from convexlin.solvers import kernel_factor
from convexlin.solvers.boxes import coordinates, spaces
from convexlin.solvers.boxes.cached_gram import CachedGram, RowCache
from convexlin.solvers.newton import iterates, logistic_dual
from convexlin.solvers.newton.smooth_steps import SmoothSteps
from convexlin.solvers.newton.sparse_steps import SparseSteps
from convexlin.solvers.workspace import Workspace

WRONG = 1.01
MOST_STEPS = 300  # a misled solver need never converge


def scaled(result, *_):
    return WRONG * result


def in_row_cache(slots, cache, wanted):
    spoilt = getattr(cache, "spoilt", 0)
    cache.store[spoilt : cache.count] *= WRONG
    cache.spoilt = cache.count
    return slots if cache.count else None


def in_remembered_product(product, gram, theta):
    gram._known_product = WRONG * gram._known_product
    return product if theta.any() else None


def in_held_matrix(_, gram, *arguments):
    gram.held = WRONG * gram.held
    return True


def in_basis(span, *_):
    span = copy.copy(span)
    span.basis = WRONG * span.basis
    return span


def in_fused_gradient(evaluation, *_):
    return evaluation._replace(correlations=evaluation.correlations + 0.01 * np.abs(evaluation.theta).mean())


def in_fused_scores(evaluation, *_):
    return evaluation._replace(scores=WRONG * evaluation.scores)


def in_sampled_hessian(estimated, steps, scores):
    solve = steps.system.solve
    steps.system.solve = lambda right: solve(right) / WRONG
    return estimated if steps.share < 1 else None


def in_single_precision(matrix, rows, curvature, entries=None, rough=False):
    return WRONG * matrix if rough else None


def in_held_hessian(matrix, steps, *_):
    if steps._held is None:
        return None
    steps._held = steps._held[0], WRONG * matrix
    return WRONG * matrix


def in_chosen_columns(chosen, *_):
    return chosen[0], Rows(WRONG * chosen[1].matrix)


def in_updated_hessian(step, space):
    space._hessian *= WRONG
    return step


def drifting(position):
    """The coefficients that a sweep keeps up to date end 1% from those of its multipliers."""

    def spoil(result, *arguments):
        z = arguments[position]
        z[:-1] *= WRONG
        return result

    return spoil


#: name -> (route, owner, attribute, what to do after each call). That gives ``None`` if it found nothing to spoil.
FAULTS = {
    "row cache": ("kernel svm", RowCache, "fetch", in_row_cache),
    "remembered product": ("kernel svm", CachedGram, "times", in_remembered_product),
    "working block": ("kernel svm", CachedGram, "block", scaled),
    "held matrix": ("precomputed svm", CachedGram, "__init__", in_held_matrix),
    "held inner products": ("wide svm", CachedGram, "__init__", in_held_matrix),
    "moments": ("direct", Workspace, "moments", scaled),
    "moments of a lasso": ("gram lasso", Workspace, "moments", scaled),
    "target moments": ("direct ridge", Workspace, "target_moments", scaled),
    "target moments of a lasso": ("gram lasso", Workspace, "target_moments", scaled),
    "span": ("direct", Workspace, "ridged_span", in_basis),
    "span of the rows": ("direct wide", Workspace, "row_span", in_basis),
    "fused gradient": ("poisson", loss_passes.CompiledMethod, "evaluate", in_fused_gradient),
    "fused scores": ("logistic", loss_passes.CompiledMethod, "evaluate", in_fused_scores),
    "fused softmax": ("softmax", iterates, "evaluate_softmax", in_fused_gradient),
    "sampled Hessian": ("tall logistic", SmoothSteps, "_estimate", in_sampled_hessian),
    "single precision": ("logistic", hessian, "hessian", in_single_precision),
    "held Hessian": ("wide lasso", SparseSteps, "_hessian", in_held_hessian),
    "chosen columns": ("wide lasso", SparseSteps, "_rows_with", in_chosen_columns),
    "transposed rows": ("text lasso", SparseSteps, "_transposed", lambda rows, _: Rows(WRONG * rows.matrix)),
    "updated Hessian": ("svm", spaces.Coefficients, "_solve", in_updated_hessian),
    "merged rows": ("repeats", repeats, "repeats", lambda found, *_: (found[0], np.roll(found[1], 1))),
    "kernel's factor": ("kernel logistic", kernel_factor, "gram_factor", scaled),
    "running w of an SVM": ("text svm", coordinates, "ascend", drifting(3)),
    "running w of a logistic fit": ("text logistic", logistic_dual, "_sweep", drifting(8)),
}


def plant(monkeypatch, owner, attribute, spoil):
    """Returns a list that grows each time the fault takes effect."""
    original, uses = vars(owner)[attribute], []
    is_cached = isinstance(original, cached_property)

    def faulty(*arguments, **options):
        result = (original.func if is_cached else original)(*arguments, **options)
        spoilt = spoil(result, *arguments, **options)
        if spoilt is None:
            return result
        uses.append(attribute)
        return None if result is None else spoilt

    monkeypatch.setattr(owner, attribute, property(faulty) if is_cached else faulty)
    return uses


@pytest.mark.parametrize("fault", FAULTS)
def test_no_wrong_answer_is_certified(fault, monkeypatch):
    route, *place = FAULTS[fault]
    optimum, problem = solved(route), ROUTES[route].build()
    steps = iter(range(MOST_STEPS, 0, -1))
    monkeypatch.setattr(watch.Watch, "allows_more", lambda self, gap: bool(next(steps, 0)))
    uses = plant(monkeypatch, *place)
    try:
        fit = cl.solve(problem)
    except cl.NotCertifiedError as error:
        assert not isinstance(error, cl.WeakDualityError)  # noqa: PT017
        fit = None
    assert uses
    if fit is not None:
        assert fit.objective == pytest.approx(optimum.objective, rel=1e-8)
        assert_allclose(fit.decision_function(problem.X), optimum.decision_function(problem.X), atol=1e-5)
