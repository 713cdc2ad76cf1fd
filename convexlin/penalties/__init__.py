"""The penalties ``R(w)``, one to a file. A penalty sees the coefficients, and never ``X``."""

from convexlin.penalties.base import Penalty
from convexlin.penalties.elastic_net import ElasticNet
from convexlin.penalties.group_lasso import GroupLasso

__all__ = ["ElasticNet", "GroupLasso", "Penalty"]
