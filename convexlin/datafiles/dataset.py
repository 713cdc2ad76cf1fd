"""What a data file comes to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeVar

from convexlin.linalg import Array
from convexlin.records.encoding import EncodedScorer, Encoding
from convexlin.solution import Solution
from convexlin.validation import refuse

AnySolution = TypeVar("AnySolution", bound=Solution)


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """``X`` is encoded and scaled. ``kept`` numbers its rows among the file's rows of data, from 0.

    ``notes`` are sentences that tell the user what was done to the file.
    """

    X: Any
    y: Array | None
    encoding: Encoding
    kept: Array
    dropped: int = 0
    weights: Array | None = None
    offset: Array | None = None
    notes: tuple[str, ...] = ()

    def with_encoding(self, fit: AnySolution) -> AnySolution:
        """A model that was fitted on ``X``, made to take the columns as they are in the file, also once saved.

        Like a saved model, it no longer holds the problem, whose rows it would encode a second time.
        """
        if fit.scorer.n_features != (width := self.X.shape[1]):
            raise refuse("fit", f"has {fit.scorer.n_features} features, so it was not fitted on these {width}")
        return replace(fit, scorer=EncodedScorer.around(fit.scorer, self.encoding), training=None, point=None)
