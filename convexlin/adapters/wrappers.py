"""Reaching the estimator inside scikit-learn's pipelines and searches, and the data as it saw them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder

from convexlin.errors import ConvexlinError
from convexlin.validation import refuse


def unwrapped(fitted: Any, X: Any) -> tuple[Any, Any]:
    """The final estimator, and ``X`` after the steps that come before it."""
    while True:
        if isinstance(fitted, FrozenEstimator):
            fitted = fitted.estimator
        elif isinstance(fitted, Pipeline) and fitted.steps:
            for _, step in fitted.steps[:-1]:
                if step is None or isinstance(step, str):
                    continue
                if not hasattr(step, "transform"):
                    raise refuse("fitted", f"has the step {type(step).__name__}, whose output cannot be had again")
                if _cross_fits(step):
                    raise refuse(
                        "fitted",
                        "has a TargetEncoder, which encodes the training rows otherwise than any later ones. Fit the "
                        "last step on Z = pipeline[:-1].fit_transform(X, y), and audit that step with Z",
                    )
                X = answer_of(step.transform, X)
            fitted = fitted.steps[-1][1]
        elif hasattr(fitted, "best_estimator_"):
            fitted = fitted.best_estimator_
        elif hasattr(fitted, "refit") and hasattr(fitted, "estimator"):
            raise refuse("fitted", "is a search with no best_estimator_; it must be fitted, with refit=True")
        else:
            return fitted, X


def _cross_fits(step: Any) -> bool:
    """Whether ``transform`` would give other numbers than those on which the next step was fitted."""
    if isinstance(step, ColumnTransformer):
        return _cross_fits(step.remainder) or any(_cross_fits(part) for _, part, _ in step.transformers)
    if isinstance(step, Pipeline | FeatureUnion):
        parts = step.steps if isinstance(step, Pipeline) else step.transformer_list
        return any(_cross_fits(part) for _, part in parts)
    return isinstance(step, TargetEncoder)


def answer_of(method: Callable[[Any], Any], X: Any) -> Any:
    """``method(X)``, with the other tool's complaint turned into ours."""
    try:
        return method(X)
    except ConvexlinError:
        raise
    except NotFittedError as error:
        raise refuse("fitted", "has a step that has not been fitted; call fit first") from error
    except (ValueError, TypeError, KeyError) as error:
        raise refuse("X", f"is not accepted by the fitted model: {str(error).strip().rstrip('.')}") from error
