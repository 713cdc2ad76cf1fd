"""glum's ``GeneralizedLinearRegressor``, and its cross-validated twin.

It minimises ``Σ s·deviance/(2S) + αρ‖P1∘w‖₁ + α(1 − ρ)·wᵀP2w/2``. Under ``scale_predictors``, the ``w`` in that
penalty is that of standardised columns.
"""

from __future__ import annotations

import dataclasses
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse

from convexlin.adapters.case import Case, dense, is_single, limit_reached
from convexlin.adapters.claims import Circumstances, Fit, require_targets
from convexlin.adapters.families import Family
from convexlin.adapters.tasks import Task
from convexlin.adapters.wrappers import answer_of
from convexlin.linalg import Array
from convexlin.model.constraints import SideConstraints
from convexlin.validation import refuse

_POWERS = {"Normal": 0, "Poisson": 1, "Gamma": 2, "Binomial": 1, "NegativeBinomial": 1}
_CONSTANT = 1e-7  # a column whose standard deviation is smaller is not scaled


def read_glum(case: Case) -> Fit:
    estimator, family = case.estimator, _family(case.estimator)
    X, y = _design(case), _targets(case)
    alpha, ratio = _strength(estimator)
    scales = np.ones(X.shape[1])
    if estimator.scale_predictors:
        scales = np.where(estimator.col_stds_ < _CONSTANT, 1.0, estimator.col_stds_)
    problem = family.problem(
        X,
        y,
        case.weights,
        l1=alpha * ratio and alpha * ratio * _factors(case, "P1") * scales,
        l2=alpha * (1 - ratio) and alpha * (1 - ratio) * _factors(case, "P2") * scales**2,
        intercept=estimator.fit_intercept,
        offset=np.full(X.shape[0], case.offset) if np.isscalar(case.offset) else case.offset,
        bounds=(estimator.lower_bounds, estimator.upper_bounds),
    )
    if (constraints := _constraints(estimator)) is not None:
        problem = problem.constrained(constraints)
    run = Circumstances(
        tolerance="" if estimator._solver == "closed-form" else "gradient_tol",
        limit=limit_reached(estimator, estimator.max_iter),
        single_precision=is_single(estimator.coef_),
        unrecorded="X, y, sample_weight and offset",
    )
    fit = case.regression(X, [Task.on_all_rows(problem)])
    fit = dataclasses.replace(fit, departures=family.departures, circumstances=run, link=family.link)
    return fit.named(estimator.feature_names_ if nw.dependencies.is_into_dataframe(case.X) else ())


def _family(estimator: Any) -> Family:
    family, link = estimator.family_instance, estimator.link_instance
    kind, link_name = type(family).__name__.removesuffix("Distribution"), type(link).__name__.removesuffix("Link")
    if kind == "Tweedie":
        return Family(f"Tweedie({family.power:g})", link_name.lower(), family.power)
    excess = family.theta if kind == "NegativeBinomial" else -1.0 if kind == "Binomial" else 0.0
    return Family(kind, link_name.lower(), _POWERS.get(kind), excess)


def _strength(estimator: Any) -> tuple[float, float]:
    """``α`` and ``ρ``. After ``alpha_search``, the coefficients are those of the path's last point."""
    if hasattr(estimator, "alpha_"):
        return float(estimator.alpha_), float(estimator.l1_ratio_)
    alpha = np.ravel(estimator._alphas)[-1] if estimator.alpha_search else estimator.alpha or 0.0
    return float(alpha), float(estimator.l1_ratio)


def _design(case: Case) -> Any:
    """The columns that glum makes of a frame's categories or by a formula; those of categories stay sparse."""
    estimator, X = case.estimator, case.X
    if nw.dependencies.is_into_dataframe(X):
        X = answer_of(getattr(estimator, "_convert_from_df", None) or estimator._convert_from_pandas, X)
    X = getattr(X, "__wrapped__", X)  # a formula's matrix comes in a proxy
    if type(X).__module__.startswith("tabmat"):
        X = _from_tabmat(X)
    return dataclasses.replace(case, X=X).matrix()


def _from_tabmat(X: Any) -> Any:
    if not hasattr(X, "matrices"):
        return X.tocsr() if hasattr(X, "tocsr") else X.toarray()
    parts = [scipy.sparse.csr_array(_from_tabmat(part)) for part in X.matrices]
    return scipy.sparse.hstack(parts, format="csr")[:, np.argsort(np.concatenate(X.indices))]


def _targets(case: Case) -> Any:
    """A formula may name them."""
    if case.y is None and hasattr(case.estimator, "y_model_spec_"):
        return answer_of(case.estimator.y_model_spec_.get_model_matrix, case.X).toarray().ravel()
    return require_targets(case.y)


def _factors(case: Case, name: str) -> Array | float:
    """``P1`` or ``P2``, as a number for each column. One that is given for a category holds for all its columns."""
    estimator, factors = case.estimator, getattr(case.estimator, name)
    if factors is None or isinstance(factors, str):
        return 1.0
    factors = dense(factors)
    if factors.ndim == 2:
        if np.count_nonzero(factors) > np.count_nonzero(factors.diagonal()):
            raise refuse("fitted", f"has a {name} that is not diagonal, a penalty that convexlin does not have")
        factors = factors.diagonal()
    if len(factors) == len(estimator.coef_):
        return factors
    terms = np.array(estimator.term_names_)
    return np.asarray(factors[np.cumsum(np.append(0, terms[1:] != terms[:-1]))])


def _constraints(estimator: Any) -> SideConstraints | None:
    A, b = estimator.A_ineq, estimator.b_ineq
    if getattr(estimator, "monotonic_constraints", None) is not None:
        A, b = estimator._resolve_monotonic_constraints()
    if A is None or b is None:
        return None
    G, h = np.pad(dense(A), ((0, 0), (0, 1))), dense(b)
    return SideConstraints(G, h, np.zeros(len(h), bool), ((),) * len(h))
