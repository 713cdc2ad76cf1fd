"""The results of statsmodels' ``OLS``, ``WLS`` and ``Logit``, which hold their own data."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.adapters.claims import DOUBLE, Circumstances, Claim, Fit, highest_score, unsupported
from convexlin.adapters.parameters import as_dense
from convexlin.adapters.tasks import Task
from convexlin.linalg import Array
from convexlin.model import LeastSquares, Logistic
from convexlin.validation import as_matrix, as_numbers, refuse

_RESULTS = {"OLS": "OLSResults", "WLS": "RegressionResults", "Logit": "LogitResults"}
_OWN_DATA = "The results hold their data, so X, y and sample_weight may be left out"


def read_results(fitted: Any, X: Any, y: Any, sample_weight: Any) -> Fit:
    """Whatever data are given must be those inside the results."""
    model, name = _model_of(fitted)
    design, target = as_matrix(model.exog, "exog"), np.asarray(model.endog, dtype=np.float64)
    weights = np.broadcast_to(getattr(model, "weights", 1.0), len(target))
    # A constant column stands for the intercept, unless it is the only one.
    constants = np.flatnonzero((design == design[0]).all(axis=0) & (design[0] != 0))
    constant = constants[:1] if design.shape[1] > 1 else constants[:0]
    columns = np.delete(design, constant, axis=1)
    if X is not None and not _same_design(fitted, X, design, columns):
        raise refuse("X", f"is not the data that the model was fitted on. {_OWN_DATA}")
    for argument, given, held in (("y", y, target), ("sample_weight", sample_weight, weights)):
        if given is not None and not np.array_equal(as_numbers(given, argument).ravel(), held):
            raise refuse(argument, f"is not what the model was fitted on. {_OWN_DATA}")

    params, logit = np.asarray(fitted.params, dtype=np.float64), name == "Logit"
    if logit and not np.isin(target, (0, 1)).all():
        raise refuse("fitted", "is a Logit on fractions; only outcomes of 0 and 1 can be audited")
    kind = Logistic if logit else LeastSquares
    problem = kind(columns, target, sample_weight=weights, intercept=bool(len(constant)))
    if hasattr(model.data.orig_exog, "columns"):
        problem = problem.named([name for at, name in enumerate(model.exog_names) if at not in constant])
    claim = Claim.linear(Task.on_all_rows(problem), np.delete(params, constant), params[constant] @ design[0, constant])
    if logit:
        circumstances = Circumstances(tolerance="tol", limit="maxiter" if _ran_out_of_iterations(fitted) else "")
    else:
        circumstances = Circumstances(rank=_rank_used(model) - len(constant))
    scores = np.reshape(fitted.fittedvalues, (-1, 1))
    fit = Fit(f"statsmodels' {name}", (claim,), columns, scores, highest_score if logit else None, (), circumstances)
    return fit.reproduced(DOUBLE)


def _model_of(fitted: Any) -> tuple[Any, str]:
    if type(fitted).__name__ in _RESULTS:
        raise refuse("fitted", f"is an unfitted {type(fitted).__name__}; pass the results of its fit()")
    model = getattr(fitted, "model", fitted)
    name = type(model).__name__
    if name not in _RESULTS:
        raise unsupported(model)
    # fit_regularized(refit=True) and fit_constrained return the class that fit does, with a mark on it.
    marked = hasattr(fitted, "regularized") or hasattr(fitted, "constraints")
    if marked or type(getattr(fitted, "_results", fitted)).__name__ != _RESULTS[name]:
        raise refuse("fitted", "is a regularised or constrained fit; only the results of fit() can be audited")
    if model.exog is None:
        raise refuse("fitted", "has had its data removed, and cannot be audited without them")
    if np.any(getattr(model, "offset", 0)):
        raise refuse("fitted", "has an offset, which the audit does not read")
    return model, name


def _same_design(fitted: Any, X: Any, design: Array, columns: Array) -> bool:
    """``X`` may have the constant column or not, or be the data frame from which a formula drew."""
    frame = getattr(fitted.model.data, "frame", None)
    if frame is not None and hasattr(X, "columns") and set(X.columns) <= set(frame.columns):
        return bool(frame[list(X.columns)].equals(X))
    X = as_dense(as_matrix(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X, "X"))
    return np.array_equal(X, design) or np.array_equal(X, columns)


def _ran_out_of_iterations(fitted: Any) -> bool:
    """By SciPy's flag. A fit also ends unconverged when its line search fails, which more iterations do not mend."""
    flag = 2 if fitted.mle_settings["optimizer"] in ("nm", "powell") else 1
    outcome = getattr(fitted, "mle_retvals", None) or {}  # full_output=False may keep none
    return bool(outcome.get("warnflag") == flag)


def _rank_used(model: Any) -> int:
    """The pseudo-inverse drops singular values below 1e-15 of the largest; the method "qr" drops none."""
    values, by_qr = model.wexog_singular_values, hasattr(model, "effects")
    return len(values) if by_qr else int(np.count_nonzero(values > 1e-15 * values.max()))
