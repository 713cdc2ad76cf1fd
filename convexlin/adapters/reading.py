"""Choosing the adapter for a fitted object."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from convexlin.adapters.claims import Fit, unsupported
from convexlin.adapters.liblinear import LiblinearModel
from convexlin.adapters.libsvm_model import LibsvmModel
from convexlin.adapters.model_files import from_libsvm_object
from convexlin.model import Problem
from convexlin.validation import refuse


def readings(fitted: Any, data: dict[str, Any], numbers: dict[str, Any]) -> Iterator[Fit]:
    """The fit against its data. There is a second reading only where a file leaves the problem open."""
    if isinstance(fitted, Problem):
        from convexlin.adapters.from_numbers import read_numbers

        _require_none(data, "is not needed, since a problem holds its data; give the answer as w= and b=")
        yield read_numbers(fitted, **numbers)
        return
    _require_none(numbers, "goes with a problem, such as LeastSquares(X, y); a fitted model has its own")
    X, y, sample_weight, offset = data.values()
    packages = {kind.__module__.partition(".")[0] for kind in type(fitted).__mro__}
    if "statsmodels" in packages:
        from convexlin.adapters.from_statsmodels import read_results

        yield read_results(fitted, X, y, sample_weight, offset)
        return
    if "libsvm" in packages and type(fitted).__name__ == "svm_model":
        fitted = from_libsvm_object(fitted)
    if "sklearn" not in packages and not isinstance(fitted, LibsvmModel | LiblinearModel):
        raise unsupported(fitted)
    if X is None:
        raise refuse("X", "is needed: pass the data that the model was fitted on")
    if isinstance(fitted, LibsvmModel | LiblinearModel):
        _require_none({"offset": offset}, "is no part of a LIBSVM or LIBLINEAR model")
        yield from fitted.readings(X, y, sample_weight)
    else:
        from convexlin.adapters.from_sklearn import read_estimator

        yield read_estimator(fitted, X, y, sample_weight, offset)


def _require_none(arguments: dict[str, Any], complaint: str) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise refuse(name, complaint)
