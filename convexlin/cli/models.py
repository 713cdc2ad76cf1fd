"""The model's options, and the problem that they state on a data file."""

import dataclasses
import functools
import inspect
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import numpy as np

from convexlin import datafiles, kernels
from convexlin.cli.options import ColumnOptions, option
from convexlin.cli.scoring import class_numbers
from convexlin.datafiles import Dataset
from convexlin.datafiles.scaling import overall_variance
from convexlin.datafiles.table import SparseTable, Table, file_error, quoted
from convexlin.errors import InvalidProblemError
from convexlin.model import HardMarginSVM, LeastSquares, Logistic, Perceptron, Problem, SoftMarginSVM, Softmax
from convexlin.validation import refuse

_MODELS: dict[str, Any] = {
    "least-squares": LeastSquares,
    "logistic": Logistic,
    "softmax": Softmax,
    "hard-svm": HardMarginSVM,
    "soft-svm": SoftMarginSVM,
    "perceptron": Perceptron,
}
_KERNELS: dict[str, type[kernels.Kernel]] = {
    "linear": kernels.Linear,
    "rbf": kernels.RBF,
    "laplacian": kernels.Laplacian,
    "polynomial": kernels.Polynomial,
    "poly": kernels.Polynomial,
    "sigmoid": kernels.Sigmoid,
    "precomputed": kernels.Precomputed,
}
ModelName = StrEnum("ModelName", {name: name for name in _MODELS})  # type: ignore[misc]
KernelName = StrEnum("KernelName", {name: name for name in _KERNELS})  # type: ignore[misc]

_model = functools.partial(option, "Model")


@dataclass(frozen=True)
class ModelOptions:
    """The model to state. An option that is not given keeps the library's default."""

    model: Annotated[ModelName, _model(help=", ".join(_MODELS), metavar="NAME", case_sensitive=False)]
    C: Annotated[float | None, _model("--C", "-C", help="soft-svm: the price of slack; 1 by default.")] = None
    loss: Annotated[str | None, _model(help="soft-svm: hinge (the default) or squared-hinge.")] = None
    l1: Annotated[float | None, _model(help="Regressions: the weight of the L1 norm of w.")] = None
    l2: Annotated[float | None, _model(help="Regressions: the weight of half the squared norm of w.")] = None
    kernel: Annotated[
        KernelName | None,
        _model(
            help="linear (the default), rbf, laplacian, polynomial, sigmoid or precomputed.",
            metavar="NAME",
            case_sensitive=False,
        ),
    ] = None
    gamma: Annotated[
        str | None, _model(help="A number, or scale (the default), which suits the data.", metavar="VALUE")
    ] = None
    degree: Annotated[int | None, _model(help="The polynomial's degree; 3 by default.")] = None
    coef0: Annotated[float | None, _model(help="The kernel's constant; 1 for polynomial, 0 for sigmoid.")] = None
    intercept: Annotated[bool, _model(help="Without one, b is 0.")] = True

    def state(
        self, table: Table | SparseTable, columns: ColumnOptions, positive: Any = None
    ) -> tuple[Problem, Dataset]:
        """The problem on a file, and the data that it was given. A ``positive`` class stands against the rest."""
        path, kind = table.path, _MODELS[self.model]
        options = self._given(("C", "loss", "l1", "l2", "kernel"), kind, f"--model {self.model}")
        if columns.weights is not None and "sample_weight" not in inspect.signature(kind).parameters:
            raise refuse("--weights", f"does not apply to --model {self.model}, which must classify every row")
        labels = self.model != "least-squares"
        penalised = "l2" not in inspect.signature(kind).parameters or bool(self.l1 or self.l2)
        data = datafiles.training_set(
            table,
            columns.roles,
            labels=labels,
            penalised=penalised,
            intercept=self.intercept,
            precomputed=self.kernel == "precomputed",
        )
        if positive is not None and data.y is not None:
            data = dataclasses.replace(data, y=class_numbers(data.y, np.array([positive])) == 0)
        kernel = self._kernel(data)
        if self.kernel:
            options["kernel"] = kernel
        if self.loss:
            options["loss"] = self.loss.replace("-", "_")
        if labels:
            self._require_classes(path, data)
        if data.weights is not None:
            options["sample_weight"] = data.weights
        try:
            problem: Problem = kind(data.X, data.y, intercept=self.intercept, **options)
        except InvalidProblemError as error:
            if error.column is None:
                raise
            raise file_error(
                path, f"in column {quoted(data.encoding.names[error.column])}: {str(error).rstrip('.')}"
            ) from error
        return problem.named(data.encoding.names), data

    def _given(self, names: tuple[str, ...], taker: Any, choice: str) -> dict[str, Any]:
        """Those of the options ``names`` that were given. Each must be a parameter of ``taker``."""
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        for name in given:
            if name not in inspect.signature(taker).parameters:
                raise refuse(f"--{name}", f"does not apply to {choice}")
        return given

    def _kernel(self, data: Dataset) -> kernels.Kernel:
        name = self.kernel or "linear"
        kind = _KERNELS[name]
        parameters = self._given(("gamma", "degree", "coef0"), kind, f"--kernel {name}")
        if "gamma" in inspect.signature(kind).parameters:
            parameters["gamma"] = self._gamma(data)
        return kind(**parameters)

    def _gamma(self, data: Dataset) -> float:
        if self.gamma in (None, "scale"):
            # The Laplacian kernel does not square its distances.
            spread = overall_variance(data) ** (0.5 if self.kernel == "laplacian" else 1)
            return 1 / (len(data.encoding.names) * spread) if spread else 1.0
        try:
            return float(str(self.gamma))
        except ValueError as error:
            raise refuse("--gamma", f"must be a number or 'scale', not {self.gamma!r}") from error

    def _require_classes(self, path: str, data: Dataset) -> None:
        assert data.y is not None
        classes = np.unique(data.y if data.weights is None else data.y[data.weights > 0]).tolist()
        target = "the label" if data.encoding.target is None else f"the target {quoted(data.encoding.target)}"
        shown = ", ".join(map(quoted, classes[:6])) + ", ..." * (len(classes) > 6)
        if len(classes) == 1:
            raise file_error(path, f"{target} has only one class, {shown}; at least two are needed")
        if len(classes) > 2 and self.model != "softmax":
            advice = "Choose another --target, or --model softmax for classes or least-squares for amounts"
            raise file_error(
                path, f"{target} has {len(classes):,} classes ({shown}), but {self.model} takes two. {advice}"
            )


def described(problem: Problem) -> dict[str, Any]:
    """A problem's options, as plain values."""
    options = {**problem.options, "intercept": problem.intercept}
    if problem.kernel is not None:
        options |= {"kernel": type(problem.kernel).__name__.lower(), **dataclasses.asdict(problem.kernel)}
    return options
