"""Choosing the adapter for a fitted object."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from convexlin.adapters.claims import Fit, unsupported
from convexlin.adapters.liblinear import LiblinearModel
from convexlin.adapters.libsvm import LibsvmModel
from convexlin.validation import refuse


def readings(fitted: Any, X: Any, y: Any, sample_weight: Any) -> Iterator[Fit]:
    """The fit against its data. There is a second reading only where a file leaves the problem open."""
    packages = {kind.__module__.partition(".")[0] for kind in type(fitted).__mro__}
    if "statsmodels" in packages:
        from convexlin.adapters.from_statsmodels import read_results

        yield read_results(fitted, X, y, sample_weight)
    elif "sklearn" not in packages and not isinstance(fitted, LibsvmModel | LiblinearModel):
        raise unsupported(fitted)
    elif X is None or y is None:
        raise refuse("X" if X is None else "y", "is needed: pass the data that the model was fitted on")
    elif isinstance(fitted, LibsvmModel | LiblinearModel):
        yield from fitted.readings(X, y, sample_weight)
    else:
        from convexlin.adapters.from_sklearn import read_estimator

        yield read_estimator(fitted, X, y, sample_weight)
