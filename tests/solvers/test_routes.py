"""Each method certifies ordinary data at its first attempt, so that no later attempt can hide a defect in it."""

import numpy as np
import pytest
import scipy.sparse
from routes import ROUTES, solved

import convexlin as cl
from convexlin.data.storage import Storage
from convexlin.kernels.gram import Gram
from convexlin.model.risk import Risk
from convexlin.solvers.newton.steps import Steps
from convexlin.solvers.table import METHODS


@pytest.mark.parametrize("route", ROUTES)
def test_first_attempt_is_certified_in_few_passes(route):
    fit, expected = solved(route), ROUTES[route]
    assert [(attempt.method, attempt.certified) for attempt in fit.trace] == [(expected.method, True)]
    assert fit.solver == expected.method
    assert 0 < fit.trace[0].passes <= expected.passes


def test_every_row_of_the_table_and_every_kind_of_step_has_a_route():
    fits = [solved(route) for route in ROUTES]
    assert {next(row for row in METHODS if row.applies(fit.problem)) for fit in fits} == set(METHODS)
    assert {kind.name for kind in Steps.__subclasses__()} <= {fit.solver for fit in fits}


def contents(value):
    """A value that compares equal only if nothing inside the given one has been added or changed."""
    if isinstance(value, cl.Model | Storage | Gram | Risk | cl.penalties.Penalty):
        return contents(vars(value))
    if isinstance(value, dict):
        return {name: contents(part) for name, part in value.items()}
    if isinstance(value, tuple):
        return [contents(part) for part in value]
    if scipy.sparse.issparse(value):
        return contents((value.data, value.indices, value.indptr))
    return hash(value.tobytes()) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("route", ROUTES)
def test_a_model_holds_no_cache(route):
    problem = ROUTES[route].build()
    before = contents(problem)
    fit = cl.solve(problem)
    assert contents(problem) == before
    cl.verify(problem, primal=fit, dual=fit).require()
    assert contents(problem) == before
