"""The model's options, and the problem that they state on a data file."""

import dataclasses
import functools
import inspect
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import numpy as np

from convexlin import datafiles, kernels
from convexlin.cli.arguments import as_bounds, as_strength, penalised_features
from convexlin.cli.kinds import MODELS, Kind
from convexlin.cli.options import ColumnOptions, option
from convexlin.cli.scoring import class_numbers
from convexlin.datafiles import Dataset
from convexlin.datafiles.scaling import overall_variance
from convexlin.datafiles.table import SparseTable, Table, file_error, quoted
from convexlin.errors import InvalidProblemError
from convexlin.model import Problem
from convexlin.validation import refuse

_KERNELS: dict[str, type[kernels.Kernel]] = {
    "linear": kernels.Linear,
    "rbf": kernels.RBF,
    "laplacian": kernels.Laplacian,
    "polynomial": kernels.Polynomial,
    "poly": kernels.Polynomial,
    "sigmoid": kernels.Sigmoid,
    "precomputed": kernels.Precomputed,
}
_SETTINGS = ("loss", "q", "delta", "epsilon", "nu", "power")
_REASONS = {
    "--weights": ", which must classify every row",
    "--exposure": "; it multiplies the mean of poisson, gamma or tweedie",
    "--target": ", which has none. Leave a column of labels out with --drop",
}
ModelName = StrEnum("ModelName", {name: name for name in MODELS})  # type: ignore[misc]
KernelName = StrEnum("KernelName", {name: name for name in _KERNELS})  # type: ignore[misc]

_model = functools.partial(option, "Model")
_strength = functools.partial(_model, metavar="VALUE")


@dataclass(frozen=True)
class ModelOptions:
    """The model to state. An option that is not given keeps the library's default."""

    model: Annotated[ModelName, _model(help=", ".join(MODELS), metavar="NAME", case_sensitive=False)]
    C: Annotated[str | None, _strength("--C", "-C", help="soft-svm, svr: the price of slack; 1 by default.")] = None
    l1: Annotated[str | None, _strength(help="The weight of the L1 norm of w; auto cross-validates it.")] = None
    l2: Annotated[str | None, _strength(help="The weight of half the squared norm of w.")] = None
    loss: Annotated[str | None, _model(help="soft-svm: hinge (the default) or squared-hinge.")] = None
    q: Annotated[float | None, _model(help="quantile: which one; 0.5 by default.")] = None
    delta: Annotated[float | None, _model(help="huber: where the loss turns linear; 1 by default.")] = None
    epsilon: Annotated[float | None, _model(help="svr: the residual that costs nothing; 0.1 by default.")] = None
    nu: Annotated[float | None, _model(help="nu-svm, one-class-svm: the share of errors; 0.5 by default.")] = None
    power: Annotated[float | None, _model(help="tweedie: the variance's power, between 1 and 2.")] = None
    bounds: Annotated[
        list[str] | None,
        _model(help="Such as debt=0: or a,b=-1:1, or 0: for all of w. May be repeated.", metavar="A=LOW:HIGH"),
    ] = None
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

    @property
    def strengths(self) -> dict[str, Any]:
        """Those that were given: each a number, a list of numbers, or ``"auto"``."""
        return {
            name: as_strength(text, name) for name in ("C", "l1", "l2") if (text := getattr(self, name)) is not None
        }

    @property
    def grid(self) -> dict[str, Any]:
        """The strengths that are to be cross-validated."""
        return {name: value for name, value in self.strengths.items() if not isinstance(value, float)}

    def state(
        self, table: Table | SparseTable, columns: ColumnOptions, positive: Any = None
    ) -> tuple[Problem, Dataset]:
        """The problem on a file, and the data that it was given. A ``positive`` class stands against the rest."""
        kind = MODELS[self.model]
        self._require_applicable(kind, columns)
        data = datafiles.training_set(
            table,
            columns.roles,
            labels=kind.labels,
            penalised="l2" not in kind.parameters or any(self.strengths.values()),
            intercept=self.intercept,
            precomputed=self.kernel == "precomputed",
        )
        if positive is not None and data.y is not None:
            data = dataclasses.replace(data, y=class_numbers(data.y, np.array([positive])) == 0)
        if kind.labels:
            self._require_classes(table.path, data)
        options = self._options(table, columns, data)
        try:
            problem = kind.build(data, options)
        except InvalidProblemError as error:
            if error.row is None and error.column is None:
                raise
            raise _located(error, table, data) from error
        return problem.named(data.encoding.names), data

    def _require_applicable(self, kind: Kind, columns: ColumnOptions) -> None:
        choice = f"--model {self.model}"
        self._given(("C", "l1", "l2", *_SETTINGS, "kernel", "bounds"), kind.parameters, choice)
        if "power" in kind.parameters and self.power is None:
            raise refuse("--power", f"is needed for {choice}: a number between 1 and 2, such as 1.5")
        takes_offset = "offset" in kind.parameters and self.model != "softmax"
        misfits = {
            "--weights": columns.weights is not None and "sample_weight" not in kind.parameters,
            "--offset": columns.offset is not None and not takes_offset,
            "--exposure": columns.exposure is not None and not kind.multiplicative,
            "--unpenalised": columns.unpenalised and "l1" not in kind.parameters,
            "--target": columns.target is not None and kind.labels is None,
            "--no-intercept": not self.intercept and "intercept" not in kind.parameters,
        }
        for flag in filter(misfits.get, misfits):
            raise refuse(flag, f"does not apply to {choice}{_REASONS.get(flag, '')}")
        if columns.unpenalised and not any(self.strengths.values()):
            raise refuse("--unpenalised", "needs --l1 or --l2 for the other columns")

    def _options(self, table: Table | SparseTable, columns: ColumnOptions, data: Dataset) -> dict[str, Any]:
        """The model's keyword arguments. A strength that is still to be chosen starts at 1."""
        options = {name: getattr(self, name) for name in _SETTINGS}
        options |= self.strengths | dict.fromkeys(self.grid, 1.0)
        if columns.unpenalised:
            pattern = penalised_features(table, data.encoding, columns.unpenalised)
            options |= {name: options[name] * pattern for name in self.strengths}
        kernel = self._kernel(data)
        options |= {
            "loss": self.loss and self.loss.replace("-", "_"),
            "kernel": kernel if self.kernel else None,
            "bounds": as_bounds(table, data.encoding, self.bounds) if self.bounds else None,
            "intercept": None if self.intercept else False,
            "sample_weight": data.weights,
            "offset": data.offset,
        }
        return {name: value for name, value in options.items() if value is not None}

    def _given(self, names: tuple[str, ...], parameters: Collection[str], choice: str) -> dict[str, Any]:
        """Those of the options ``names`` that were given. Each must be among the ``parameters``."""
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        for name in given:
            if name not in parameters:
                raise refuse(f"--{name}", f"does not apply to {choice}")
        return given

    def _kernel(self, data: Dataset) -> kernels.Kernel:
        name = self.kernel or "linear"
        kind = _KERNELS[name]
        parameters = self._given(("gamma", "degree", "coef0"), inspect.signature(kind).parameters, f"--kernel {name}")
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


def _located(error: InvalidProblemError, table: Table | SparseTable, data: Dataset) -> InvalidProblemError:
    """An error about an entry of ``X`` or ``y``, in the file's terms."""
    message = str(error).rstrip(".")
    if error.column is not None:
        return file_error(table.path, f"in column {quoted(data.encoding.names[error.column])}: {message}")
    if error.argument == "y" and isinstance(table, Table):
        (row,) = table.rows_in_file([int(data.kept[error.row])])
        complaint = message.removeprefix("y ").removesuffix(str(error.row))
        return file_error(table.path, f"the target {quoted(data.encoding.target)} {complaint}{row}")
    return file_error(table.path, message)


def described(problem: Problem) -> dict[str, Any]:
    """A problem's options, as plain values."""
    options = {**problem.options, "intercept": problem.intercept}
    if "penalty" in options:
        options |= vars(options.pop("loss")) | vars(options.pop("penalty"))
    if problem.kernel is not None:
        options |= {"kernel": type(problem.kernel).__name__.lower(), **dataclasses.asdict(problem.kernel)}
    return options
