"""What each name of ``--model`` stands for: a named model, or a loss under ``--l1`` and ``--l2``."""

import inspect
from typing import Any, NamedTuple

import convexlin as cl
from convexlin import losses
from convexlin.datafiles import Dataset

_OF_ANY_LOSS = {"l1", "l2", "kernel", "intercept", "sample_weight", "offset", "bounds"}


class Kind(NamedTuple):
    """``labels`` is ``None`` if there is no target. The mean of a ``multiplicative`` model is ``exp(f)``."""

    maker: Any
    labels: bool | None
    multiplicative: bool = False

    @property
    def _own_parameters(self) -> set[str]:
        return set(inspect.signature(self.maker).parameters)

    @property
    def parameters(self) -> set[str]:
        """The options that apply."""
        return self._own_parameters | _OF_ANY_LOSS if issubclass(self.maker, losses.Loss) else self._own_parameters

    def build(self, data: Dataset, options: dict[str, Any]) -> cl.Problem:
        """The problem on the data."""
        if not issubclass(self.maker, losses.Loss):
            return self.maker(data.X, **options) if self.labels is None else self.maker(data.X, data.y, **options)
        rest = dict(options)
        loss = self.maker(**{name: rest.pop(name) for name in self._own_parameters & rest.keys()})
        penalty = cl.penalties.ElasticNet(rest.pop("l1", 0.0), rest.pop("l2", 0.0))
        return cl.Model(data.X, data.y, loss=loss, penalty=penalty, **rest)


MODELS = {
    "least-squares": Kind(cl.LeastSquares, labels=False),
    "logistic": Kind(cl.Logistic, labels=True),
    "softmax": Kind(cl.Softmax, labels=True),
    "poisson": Kind(cl.Poisson, labels=False, multiplicative=True),
    "gamma": Kind(losses.Gamma, labels=False, multiplicative=True),
    "tweedie": Kind(losses.Tweedie, labels=False, multiplicative=True),
    "binomial": Kind(losses.Binomial, labels=False),
    "quantile": Kind(cl.Quantile, labels=False),
    "huber": Kind(cl.Huber, labels=False),
    "svr": Kind(cl.SVR, labels=False),
    "hard-svm": Kind(cl.HardMarginSVM, labels=True),
    "soft-svm": Kind(cl.SoftMarginSVM, labels=True),
    "nu-svm": Kind(cl.NuSVM, labels=True),
    "one-class-svm": Kind(cl.OneClassSVM, labels=None),
    "perceptron": Kind(cl.Perceptron, labels=True),
    "hinge": Kind(losses.Hinge, labels=True),
    "squared-hinge": Kind(losses.SquaredHinge, labels=True),
    "epsilon-insensitive": Kind(losses.EpsilonInsensitive, labels=False),
}
