"""What is timed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import convexlin as cl
from benchmarks.data import load

LINEAR, KERNEL, SMOOTH, SPARSE, SQUARES, OTHER, BOUNDED = FAMILIES = (
    "Linear SVM", "Kernel SVM", "Logistic and softmax", "L1 and elastic net", "Least squares",
    "Other losses and groups", "Bounds",
)  # fmt: skip
_TARGETS = dict.fromkeys(("Logistic", "SoftMarginSVM", "OneClassSVM"), "binary")
_TARGETS |= {"Softmax": "classes", "Poisson": "counts", "SVR": "scaled"}


def groups_of(X: Any) -> list[range]:
    """Runs of five columns."""
    return [range(first, min(first + 5, X.shape[1])) for first in range(0, X.shape[1], 5)]


@dataclass(frozen=True)
class Workload:
    """``l1`` and ``strength`` are shares of the least that zeroes every coefficient.

    ``gamma`` multiplies ``1/(d·var X)``. The model ``GroupLasso`` is least squares. Bounds are ``w ≥ 0``.
    """

    family: str
    model: str
    data: str
    settings: dict[str, Any]

    def __str__(self) -> str:
        shown = (
            f"{name}={value:g}" if isinstance(value, int | float) else value for name, value in self.settings.items()
        )
        text = ", ".join([self.data, *[self.model] * (self.family in (SMOOTH, SPARSE, OTHER, BOUNDED)), *shown])
        return text.replace("intercept=0", "no intercept")

    def arguments(self) -> tuple[Any, Any, dict[str, Any]]:
        X, y = load(self.data, _TARGETS.get(self.model, "real"))
        options = {"intercept": self.family != LINEAR, **self.settings}
        if self.family == BOUNDED:
            options["bounds"] = 0, None
        if "gamma" in options:
            variance = X.var() if isinstance(X, np.ndarray) else X.power(2).mean() - X.mean() ** 2
            gamma = options.pop("gamma") / (X.shape[1] * variance)
            degree = options.pop("degree", None)
            options["kernel"] = cl.kernels.Polynomial(degree, gamma, 1) if degree else cl.kernels.RBF(gamma)
        if "l1" in options:
            options["l1"] *= np.abs(self._null_gradient(X, y, options)).max()
        if "strength" in options:
            gradient = self._null_gradient(X, y, options)
            options["strength"] *= max(np.linalg.norm(gradient[group]) for group in groups_of(X))
        return X, y, options

    def _null_gradient(self, X: Any, y: Any, options: dict[str, Any]) -> Any:
        """That of the mean loss at ``w = 0``, up to its sign."""
        if self.model == "Softmax":
            slopes = y[:, None] == np.unique(y)
        elif self.model == "Quantile":
            slopes = y > np.quantile(y, options["q"])
        else:
            slopes = y * {"Logistic": 0.5, "Poisson": 1}.get(self.model, 2)
        return X.T @ (slopes - options["intercept"] * slopes.mean(axis=0)) / len(y)

    def problem(self, X: Any, y: Any, options: dict[str, Any]) -> cl.Problem:
        if self.model == "GroupLasso":
            penalty = cl.penalties.GroupLasso(groups_of(X), options["strength"])
            return cl.Model(X, y, loss=cl.losses.Squared(), penalty=penalty)
        if self.model == "OneClassSVM":
            return cl.OneClassSVM(X, nu=options["nu"], kernel=options["kernel"])
        return getattr(cl, self.model)(X, y, **options)


def _listed(family: str, model: str, *entries: tuple[str, dict[str, Any]], **shared: Any) -> list[Workload]:
    return [Workload(family, model, data, settings | shared) for data, settings in entries]


def _at(option: str, *entries: tuple[str, float]) -> list[tuple[str, dict[str, Any]]]:
    return [(data, {option: value}) for data, value in entries]


# fmt: off
WORKLOADS = [
    *_listed(LINEAR, "SoftMarginSVM", *_at(
        "C", ("magic04", 1), ("magic04 std", 1), ("magic04 std", 0.01), ("HTRU2 std", 100), ("bank std", 1),
        ("german", 1), ("spambase std", 1), ("a9a", 0.01), ("a9a", 1), ("w8a", 1), ("ijcnn1", 1), ("phishing", 100),
        ("rcv1_small", 1), ("sector", 1), ("10000x784", 0.001), ("1000000x50", 1))),
    *_listed(LINEAR, "SoftMarginSVM", *_at(
        "C", ("magic04", 1), ("bank std", 1), ("spambase std", 100), ("a9a", 1), ("w8a", 0.01), ("sofia", 1),
        ("sector", 1), ("1000000x50", 1)), loss="squared_hinge"),
    *_listed(KERNEL, "SoftMarginSVM", *_at(
        "C", ("german std", 1), ("svmguide1", 100), ("splice std", 10), ("spambase std", 1), ("pendigits", 10),
        ("mushrooms", 1), ("phishing dense", 1), ("ijcnn1", 10), ("letter", 10), ("HTRU2 std", 0.1),
        ("magic04 std", 1), ("a9a", 1), ("rcv1_small", 10), ("5000x784", 1)), gamma=1),
    *_listed(KERNEL, "SoftMarginSVM", ("svmguide3 std", {"C": 1}), gamma=1, degree=3),
    *_listed(SMOOTH, "Logistic", ("magic04", {}), ("eeg", {}), ("bank std", {}), ("1000000x50", {}), *_at(
        "l2", ("german", 1e-3), ("HTRU2 std", 1e-2), ("spambase std", 1e-4), ("adult", 1e-4), ("a9a", 1e-4),
        ("w8a", 1e-5), ("10000x784", 1e-2))),
    *_listed(SMOOTH, "Logistic", *_at("l2", ("rcv1_small", 1e-3), ("sector", 1e-5)), intercept=False),
    *_listed(SMOOTH, "Softmax", ("wine std", {"l2": 1e-4}), ("200000x30", {}), *_at(
        "l2", ("pendigits", 1e-3), ("letter", 1e-4), ("dna", 1e-3))),
    *_listed(SPARSE, "LeastSquares", *_at(
        "l1", ("diamonds std", 1e-3), ("ames std", 1e-2), ("1000x5000", 0.05), ("1000000x50", 1e-2),
        ("rcv1_small", 0.05)), ("ames std", {"l1": 1e-3, "l2": 0.1}), ("10000x784", {"l1": 1e-2, "l2": 0.1})),
    *_listed(SPARSE, "Logistic", *_at("l1", ("spambase std", 1e-2), ("bank std", 1e-2), ("1000x5000", 0.1)),
             ("a9a", {"l1": 1e-2, "l2": 1e-3})),
    *_listed(SPARSE, "Logistic", *_at("l1", ("w8a", 1e-3), ("rcv1_small", 0.05), ("sector", 0.05)), intercept=False),
    *_listed(SPARSE, "Softmax", ("dna", {"l1": 0.02})),
    *_listed(SQUARES, "LeastSquares", ("wine", {}), ("diamonds", {}), ("ames std", {}), ("eeg", {}), ("20000x500", {}),
             ("1000000x50", {}), *_at("l2", ("diamonds std", 0.01), ("a9a", 1e-3), ("1000x5000", 0.1))),
    *_listed(OTHER, "Poisson", ("500x10", {}), ("randhie", {}), ("1000000x50", {}), ("a9a", {"l2": 1e-3}),
             *_at("l1", ("randhie std", 1e-2), ("1000x5000", 0.1))),
    *_listed(OTHER, "Quantile", *_at("q", ("500x10", 0.5), ("wine", 0.5), ("diamonds std", 0.9), ("200000x30", 0.25)),
             ("ames std", {"q": 0.5, "l1": 0.02})),
    *_listed(OTHER, "SVR", *_at("C", ("500x10", 1), ("wine std", 1), ("ames std", 10), ("20000x10", 1)),
             epsilon=0.1, gamma=1),
    *_listed(OTHER, "OneClassSVM", *_at("nu", ("german std", 0.5), ("spambase std", 0.05), ("magic04 std", 0.1)),
             gamma=1),
    *_listed(OTHER, "GroupLasso", *_at(
        "strength", ("500x50", 0.1), ("ames std", 0.01), ("1000x5000", 0.05), ("200000x100", 0.01))),
    *_listed(BOUNDED, "LeastSquares", ("500x10", {}), ("diamonds", {}), ("ames std", {}), ("20000x500", {}),
             ("a9a", {"l2": 1e-3}), *_at("l1", ("ames std", 1e-2), ("784x1500 amounts", 1e-2), ("rcv1_small", 0.05))),
    *_listed(BOUNDED, "Logistic", ("spambase std", {"l2": 1e-3})),
]
# fmt: on
