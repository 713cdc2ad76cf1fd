"""statsmodels' results, which hold their own data."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin import losses
from convexlin.adapters.claims import DOUBLE, Circumstances, Claim, Fit, unsupported
from convexlin.adapters.families import Family
from convexlin.adapters.parameters import as_dense
from convexlin.adapters.tasks import Task
from convexlin.linalg import Array
from convexlin.model import Problem, Quantile, Softmax
from convexlin.validation import as_matrix, refuse

#: The class of results that each model's ``fit`` returns.
_RESULTS = {"WLS": "RegressionResults"} | {"MNLogit": "MultinomialResults"}
_RESULTS |= {name: f"{name}Results" for name in ("OLS", "Logit", "Poisson", "GLM", "QuantReg")}
_FAMILIES = {"Logit": Family("Logit", "logit", 1, -1), "Poisson": Family("Poisson", "log", 1)}
_POWERS = {"Gaussian": 0, "Poisson": 1, "Gamma": 2, "Binomial": 1, "NegativeBinomial": 1}
_USUAL_P_TOL = 1e-6  # QuantReg's default, as its results record neither that nor max_iter
_OWN_DATA = "The results hold their data, so X, y, sample_weight and offset may be left out"


def read_results(fitted: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> Fit:
    """Whatever data are given must be those inside the results."""
    model, name = _model_of(fitted)
    design = as_matrix(model.exog, "exog")
    # A constant column stands for the intercept, unless it is the only one.
    constants = np.flatnonzero((design == design[0]).all(axis=0) & (design[0] != 0))
    constant = constants[:1] if design.shape[1] > 1 else constants[:0]
    columns = np.delete(design, constant, axis=1)
    weights, own_offset = _weights(model, name), _offset(model)
    if X is not None and not _same_design(fitted, X, design, columns):
        raise refuse("X", f"is not the data that the model was fitted on. {_OWN_DATA}")
    _require_held("y", y, model.endog, model.data.orig_endog)
    _require_held("sample_weight", sample_weight, weights)
    _require_held("offset", offset, own_offset, getattr(model, "offset", None))

    params, family = np.asarray(fitted.params, dtype=np.float64), _family(model, name)
    options: dict[str, Any] = {"intercept": bool(len(constant)), "offset": own_offset}
    problem: Problem
    if name == "MNLogit":  # the first class has a score of 0
        problem, params = Softmax(columns, model.endog, **options), np.insert(params, 0, 0.0, axis=1)
    elif name == "QuantReg":
        problem = Quantile(columns, model.endog, q=fitted.q, **options)
    else:
        problem = family.problem(columns, model.endog, weights, **options)
    if hasattr(model.data.orig_exog, "columns"):
        problem = problem.named([name for at, name in enumerate(model.exog_names) if at not in constant])
    claim = Claim.linear(
        Task.on_all_rows(problem), np.delete(params, constant, 0), design[0, constant] @ params[constant]
    )
    if name == "MNLogit":
        with np.errstate(all="ignore"):
            outputs = model.predict(np.asarray(fitted.params), design, which="linear")
        outputs = np.insert(outputs, 0, 0.0, axis=1) if outputs.shape[1] < params.shape[1] else outputs
    else:
        outputs = model.predict(params, design).reshape(-1, 1)  # given a design, it adds no offset
    run = _circumstances(fitted, name, len(constant))
    tool = f"statsmodels' {name}"
    return Fit(tool, (claim,), columns, outputs, None, family.departures, run, family.link).reproduced(DOUBLE)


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
        raise refuse(
            "fitted",
            "is a regularised or constrained fit; only the results of fit() can be audited. State its problem, and "
            "call audit(problem, w=..., b=...)",
        )
    if model.exog is None:
        raise refuse("fitted", "has had its data removed, and cannot be audited without them")
    return model, name


def _family(model: Any, name: str) -> Family:
    """Links and families go by their own class, since ``Probit``, for one, is a subclass of ``Logit``."""
    if name != "GLM":
        return _FAMILIES.get(name, Family("Gaussian", losses.IDENTITY.name, 0))
    family, link = model.family, model.family.link
    kind, link_name = type(family).__name__, type(link).__name__.lower()
    power = family.var_power if kind == "Tweedie" else _POWERS.get(kind)
    excess = family.alpha if kind == "NegativeBinomial" else -1.0 if kind == "Binomial" else 0.0
    if power is not None and not np.allclose(family.variance(np.array([0.3])), 0.3**power + excess * 0.3**2):
        kind, power = f"{kind} under another variance function", None
    kind += f"({power:g})" if kind == "Tweedie" else ""
    return Family(kind, "identity" if link_name == "power" and link.power == 1 else link_name, power, excess)


def _weights(model: Any, name: str) -> Array:
    """A GLM's ``weights`` are those of its last iteration."""
    weights = model.iweights * model.n_trials if name == "GLM" else getattr(model, "weights", 1.0)
    return np.broadcast_to(np.asarray(weights, dtype=np.float64), len(model.endog))


def _offset(model: Any) -> Array | None:
    """A model's ``exposure`` is already the logarithm."""
    parts = [part for name in ("offset", "exposure") if (part := getattr(model, name, None)) is not None]
    return np.broadcast_to(sum(map(np.asarray, parts)), len(model.endog)) if parts else None


def _require_held(argument: str, given: Any, *held: Any) -> None:
    if given is not None and not any(np.array_equal(np.ravel(given), np.ravel(values)) for values in held):
        raise refuse(argument, f"is not what the model was fitted on. {_OWN_DATA}")


def _same_design(fitted: Any, X: Any, design: Array, columns: Array) -> bool:
    """``X`` may have the constant column or not, or be the data frame from which a formula drew."""
    frame = getattr(fitted.model.data, "frame", None)
    if frame is not None and hasattr(X, "columns") and set(X.columns) <= set(frame.columns):
        return bool(frame[list(X.columns)].equals(X))
    X = as_dense(as_matrix(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X, "X"))
    return np.array_equal(X, design) or np.array_equal(X, columns)


def _circumstances(fitted: Any, name: str, constants: int) -> Circumstances:
    if name in ("OLS", "WLS"):
        return Circumstances(rank=_rank_used(fitted.model) - constants)
    if name == "QuantReg":
        steps = np.diff(fitted.history["params"][-2:], axis=0)
        is_moving = not steps.size or np.abs(steps).max() > _USUAL_P_TOL
        return Circumstances(tolerance="p_tol", limit="max_iter, or a loose p_tol" if is_moving else "")
    return Circumstances(tolerance="tol", limit="maxiter" if _ran_out_of_iterations(fitted) else "")


def _ran_out_of_iterations(fitted: Any) -> bool:
    """By SciPy's flag. A fit also ends unconverged when its line search fails, which more iterations do not mend."""
    optimizer = fitted.mle_settings["optimizer"] if hasattr(fitted, "mle_settings") else fitted.method
    if optimizer == "IRLS":
        return not fitted.converged
    outcome = getattr(fitted, "mle_retvals", None) or {}  # full_output=False may keep none
    return bool(outcome.get("warnflag") == (2 if optimizer in ("nm", "powell") else 1))


def _rank_used(model: Any) -> int:
    """The pseudo-inverse drops singular values below 1e-15 of the largest; the method "qr" drops none."""
    values, by_qr = model.wexog_singular_values, hasattr(model, "effects")
    return len(values) if by_qr else int(np.count_nonzero(values > 1e-15 * values.max()))
