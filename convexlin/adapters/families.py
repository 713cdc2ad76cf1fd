"""Generalised linear models as other tools state them: half the weighted mean deviance, plus a penalty."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from convexlin import losses
from convexlin.linalg import Array
from convexlin.model import LeastSquares, Logistic, Model, Poisson, Problem
from convexlin.penalties import ElasticNet
from convexlin.validation import as_offset, as_vector, refuse

_LINKS = {link.name: link for link in (losses.IDENTITY, losses.LOG, losses.LOGIT)}
_AUDITED = (
    "the Gaussian with the identity link, the binomial with the logit link, and with the log link the Poisson, gamma, "
    "negative binomial, and Tweedie of a power from 1 to 2"
)


class Family(NamedTuple):
    """The variance is ``μ^power + excess·μ²``, so the binomial has an ``excess`` of −1. ``name`` is the tool's."""

    name: str
    link_name: str
    power: float | None
    excess: float = 0.0

    @property
    def link(self) -> losses.Link:
        """The link, if it is the one under which this family's deviance is a loss of ours."""
        is_known = self.power is not None and (self.power == 0 or 1 <= self.power <= 2)
        needed = "logit" if self.excess < 0 else "log" if self.power else "identity"
        if not is_known or self.link_name != needed:
            complaint = f"has the family {self.name} with the link {self.link_name}, which is no problem of convexlin's"
            raise refuse("fitted", f"{complaint}. These can be audited: {_AUDITED}")
        return _LINKS[needed]

    def problem(self, X: Any, y: Any, weights: Array, *, l1: Any = 0.0, l2: Any = 0.0, **options: Any) -> Problem:
        """``options`` are those of ``Model``."""
        link, y = self.link, as_vector(y, "y", len(weights))
        if link is losses.IDENTITY:  # half the deviance is r²/2
            return LeastSquares(X, y, l1=2 * l1, l2=2 * l2, sample_weight=weights, **options)
        if self.excess > 0:
            return self._negative_binomial(X, y, weights, l1, l2, **options)
        if link is losses.LOGIT and np.unique(y[weights > 0]).tolist() == [0, 1] and np.isin(y, (0, 1)).all():
            return Logistic(X, y, l1=l1, l2=l2, sample_weight=weights, **options)
        if link is losses.LOG and self.power == 1:
            return Poisson(X, y, l1=l1, l2=l2, sample_weight=weights, **options)
        assert self.power is not None
        loss = losses.Binomial() if self.excess else losses.Gamma() if self.power == 2 else losses.Tweedie(self.power)
        return Model(X, y, loss=loss, penalty=ElasticNet(l1, l2), sample_weight=weights, **options)

    def _negative_binomial(
        self, X: Any, y: Array, weights: Array, l1: Any, l2: Any, offset: Any = None, **options: Any
    ) -> Problem:
        """Its likelihood is that of ``y`` successes in ``y + 1/excess`` trials, with the odds ``excess·μ``."""
        if y.min() < 0:
            raise refuse("y", f"must hold counts of at least 0, but has {y.min():g}", (y.argmin(),))
        trials = y + 1 / self.excess
        offset = np.log(self.excess) + (np.zeros(len(y)) if offset is None else as_offset(offset, len(y), ()))
        share = weights.sum() / (weights @ trials)
        options |= {"penalty": ElasticNet(share * l1, share * l2), "sample_weight": weights * trials, "offset": offset}
        return Model(X, y / trials, loss=losses.Binomial(), **options)

    @property
    def departures(self) -> tuple[str, ...]:
        if self.excess <= 0:
            return ()
        return (f"The negative binomial is stated as the binomial loss of y in y + {1 / self.excess:g} trials.",)
