"""The options that several commands share, in groups."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from convexlin import datafiles
from convexlin.datafiles.table import SparseTable, Table
from convexlin.records.encoding import Encoding
from convexlin.validation import as_number, refuse


def option(panel: str | None, *names: str, help: str, **settings: Any) -> Any:
    """A Typer option, listed under a heading of the help."""
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


_file = functools.partial(option, "Reading files")
_test = functools.partial(option, "Reading the test file, where it differs from the training file")
_inference = functools.partial(option, "Standard errors")
_columns = functools.partial(option, "Columns, by name or by position from 1")

DataFile = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, ARFF, Parquet or LIBSVM; may be compressed.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Target = Annotated[str | None, _columns(help="The column to predict; the last by default.", metavar="COLUMN")]
Drop = Annotated[list[str] | None, _columns(help="Leave out these columns.", metavar="A,B")]
Offset = Annotated[str | None, _columns(help="Add this column to the scores.", metavar="COLUMN")]
Exposure = Annotated[str | None, _columns(help="Add this column's logarithm to the scores.", metavar="COLUMN")]
DropMissing = Annotated[bool, _columns("--drop-missing", help="Leave out the rows that have a missing cell.")]


@dataclass(frozen=True)
class FileOptions:
    """How to read a data file."""

    separator: Annotated[str | None, _file(help="One character, or 'tab'; recognised by default.")] = None
    header: Annotated[bool | None, _file(help="Whether the first row holds names; recognised by default.")] = None
    skip_rows: Annotated[int | None, _file(help="Rows to skip above the table.", metavar="N")] = None
    decimal_comma: Annotated[bool | None, _file(help="Whether 1,5 is one and a half; recognised by default.")] = None
    encoding: Annotated[str | None, _file(help="Such as cp1252 or utf-16; UTF-8 by default.")] = None
    missing: Annotated[
        list[str] | None,
        _file(help="What marks a missing cell, in place of ?, NA and the like. May be repeated.", metavar="TEXT"),
    ] = None
    first_index: Annotated[int | None, _file(help="A LIBSVM file's first index.", metavar="0|1", min=0, max=1)] = None

    def read(self, path: Path, like: Encoding | None = None, keep: Sequence[str] = ()) -> Table | SparseTable:
        """The file's cells. ``like`` and ``keep`` are as for ``datafiles.read``."""
        separator = "\t" if self.separator in ("tab", "\\t") else self.separator
        if separator is not None and (len(separator) != 1 or separator in '"\r\n' or not separator.isascii()):
            raise refuse("--separator", f"must be one character such as ';', or 'tab', not {separator!r}")
        as_number(self.skip_rows or 0, "--skip-rows", at_least=0)
        given = {**vars(self), "separator": separator, "missing": tuple(self.missing) if self.missing else None}
        return datafiles.read(path, datafiles.Dialect(**given), like=like, keep=keep)


@dataclass(frozen=True)
class HeldOutOptions:
    """The test file. It is read as ``predict`` would read it: like the training file, unless these say otherwise."""

    test: Annotated[Path | None, typer.Option(help="Score the model on this file.", metavar="FILE")] = None
    test_separator: Annotated[str | None, _test(help="As --separator.")] = None
    test_header: Annotated[bool | None, _test(help="As --header.")] = None
    test_skip_rows: Annotated[int | None, _test(help="As --skip-rows.", metavar="N")] = None
    test_decimal_comma: Annotated[bool | None, _test(help="As --decimal-comma.")] = None
    test_encoding: Annotated[str | None, _test(help="As --encoding.")] = None
    test_missing: Annotated[list[str] | None, _test(help="As --missing.", metavar="TEXT")] = None
    test_first_index: Annotated[int | None, _test(help="As --first-index.", metavar="0|1", min=0, max=1)] = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and self.test is None:
                raise refuse(f"--{name.replace('_', '-')}", "needs a --test file")

    @property
    def reading(self) -> FileOptions:
        """How to read the test file."""
        return FileOptions(**{one.name: getattr(self, f"test_{one.name}") for one in dataclasses.fields(FileOptions)})


@dataclass(frozen=True)
class ColumnOptions:
    """What the columns of a training file are for."""

    target: Target = None
    features: Annotated[list[str] | None, _columns(help="Use only these columns.", metavar="A,B")] = None
    drop: Drop = None
    categorical: Annotated[
        list[str] | None, _columns(help="Treat these as categories, whatever they look like.", metavar="A,B")
    ] = None
    weights: Annotated[str | None, _columns(help="The rows' weights.", metavar="COLUMN")] = None
    offset: Offset = None
    exposure: Exposure = None
    unpenalised: Annotated[
        list[str] | None, _columns("--unpenalised", "--unpenalized", help="Spare these --l1 and --l2.", metavar="A,B")
    ] = None
    standardize: Annotated[bool, _columns("--standardize", help="Scale numeric columns to mean 0, variance 1.")] = False
    drop_missing: DropMissing = False

    @property
    def roles(self) -> datafiles.Roles:
        """The same choices, as the readers take them."""
        return datafiles.Roles(**{name: value for name, value in vars(self).items() if value is not None})


WeightKind = StrEnum("WeightKind", ["frequency", "precision", "sampling"])
ErrorKind = StrEnum("ErrorKind", ["classical", "sandwich"])


@dataclass(frozen=True)
class InferenceOptions:
    """The arguments of ``Solution.summary``."""

    weight_kind: Annotated[
        WeightKind | None, _inference(help="What --weights holds: frequency, precision or sampling.", metavar="KIND")
    ] = None
    errors: Annotated[ErrorKind | None, _inference(help="classical (the default) or sandwich.", metavar="KIND")] = None
    level: Annotated[float, _inference(help="The confidence of the intervals.")] = 0.95
    baseline: Annotated[
        str | None, _inference(help="softmax: the class to compare with; the first by default.", metavar="LABEL")
    ] = None

    def __post_init__(self) -> None:
        as_number(self.level, "level", above=0, below=1)


def ungrouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a dataclass parameter as an option, and hand the command the dataclass."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
        parameters += inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]

    @functools.wraps(command)
    def flat(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        command(**given)

    flat.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in parameters])  # type: ignore[attr-defined]
    flat.__annotations__ = {one.name: one.annotation for one in parameters}
    return flat
