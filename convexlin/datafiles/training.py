"""A file becomes training data, and its encoding is learnt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from convexlin.datafiles.dataset import Dataset
from convexlin.datafiles.meaning import Cells, as_labels, sorted_levels, whole_if_possible
from convexlin.datafiles.scaling import standardized
from convexlin.datafiles.table import Column, SparseTable, Table, file_error, listed, quoted
from convexlin.linalg import Array
from convexlin.records.encoding import Categories, Encoding

_ASIDE = ("weights", "offset", "exposure")
_IF_CATEGORIES = ". If the column holds categories, name it in --categorical"


@dataclass(frozen=True)
class Roles:
    """What the columns are for. Each is given by name or by position; the lists may be comma-separated."""

    target: str | None = None
    features: Sequence[str] = ()
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weights: str | None = None
    offset: str | None = None
    exposure: str | None = None
    unpenalised: Sequence[str] = ()
    standardize: bool = False
    drop_missing: bool = False


def training_set(
    table: Table | SparseTable,
    roles: Roles,
    *,
    labels: bool | None,
    penalised: bool = True,
    intercept: bool = True,
    precomputed: bool = False,
) -> Dataset:
    """The data for a classifier (``labels``), for a regression, or, if ``labels`` is ``None``, with no target.

    Without a penalty, a full set of indicators would leave the coefficients undetermined. So, as in R, each unpenalised
    categorical column loses its first level, except the first such column of a model without an intercept.
    With ``precomputed``, the file holds a kernel's values.
    """
    if precomputed and roles.standardize:
        raise file_error(table.path, "--standardize would spoil a precomputed kernel")
    if isinstance(table, Table):
        data = _from_table(table, roles, labels, penalised, intercept)
    else:
        data = _from_libsvm(table, roles, labels, precomputed)
    return standardized(data, intercept) if roles.standardize else data


def _from_libsvm(table: SparseTable, roles: Roles, labels: bool | None, precomputed: bool) -> Dataset:
    for option in ("target", "features", "drop", "categorical", "weights", "offset", "exposure"):
        if getattr(roles, option):
            raise file_error(table.path, f"--{option} chooses among a table's columns, and this is a LIBSVM file")
    y = None if labels is None else whole_if_possible(table.y) if labels else table.y
    rows, width = table.X.shape
    serials = table.serial_numbers
    if precomputed and serials is not None:
        encoding = Encoding(columns=tuple(map(str, serials)), first_index=1, precomputed=True, dialect=table.dialect)
        return Dataset(X=table.X[:, serials].toarray(), y=y, encoding=encoding, kept=np.arange(rows))
    if serials is not None and rows == width - 1 > 2 and table.dialect.first_index is None:
        advice = "Pass --kernel precomputed or, if index 0 is a feature, --first-index 0"
        raise file_error(table.path, f"index 0 numbers the rows, as in a precomputed kernel. {advice}")
    first = 1 if table.first_index is None else table.first_index
    return Dataset(
        X=table.X[:, first:],
        y=y,
        encoding=Encoding(columns=tuple(map(str, range(first, width))), first_index=first, dialect=table.dialect),
        kept=np.arange(rows),
        notes=(f"The indices begin at {first}.",),
    )


def _from_table(table: Table, roles: Roles, labels: bool | None, penalised: bool, intercept: bool) -> Dataset:
    aside = {role: table.choose(name, f"--{role}") for role in _ASIDE if (name := getattr(roles, role)) is not None}
    target, features = _chosen(table, roles, {column.name for column in aside.values()}, labels is not None)
    unpenalised = table.choose_all(roles.unpenalised, "--unpenalised")
    declared = {*table.choose_all(roles.categorical, "--categorical"), *table.categorical}
    cells = Cells(table, [*features, *filter(None, [target]), *aside.values()], roles.drop_missing)

    categories: dict[str, Categories] = {}
    values = []
    has_constant = intercept
    for column in map(cells.of, features):
        if column.name not in declared:
            if cells.holds_numbers(column):
                values.append(cells.numbers(column, _IF_CATEGORIES))
                continue
            cells.require_plain_categories(column)
        is_free = not penalised or column.name in unpenalised
        categories[column.name] = Categories(sorted_levels(column), baseline=is_free and has_constant)
        has_constant |= is_free
        values.append(cells.level_numbers(column, categories[column.name]))
    encoding = Encoding(
        columns=tuple(column.name for column in features),
        categories=categories,
        target=None if target is None else target.name,
        offset=aside["offset"].name if "offset" in aside else None,
        exposure=aside["exposure"].name if "exposure" in aside else None,
        layout=None if table.has_header else tuple(table.names),
        dialect=table.dialect,
    )
    if not encoding.names:
        raise file_error(table.path, "no feature varies: each is a category with a single level")
    return Dataset(
        X=encoding.assembled(values),
        y=None if target is None else _targets(cells, cells.of(target), bool(labels), target.name in declared),
        weights=_weights(cells, cells.of(aside["weights"])) if "weights" in aside else None,
        offset=offset_from(cells, aside),
        encoding=encoding,
        kept=cells.kept,
        dropped=cells.dropped,
        notes=(*_notes(table, encoding, features), *offset_notes(aside)),
    )


def _chosen(table: Table, roles: Roles, aside: set[str], has_target: bool) -> tuple[Column | None, list[Column]]:
    """The target and the features. The columns set ``aside`` have other roles."""
    if len(table.columns) == 1 and has_target:
        advice = "Give the --separator or, if that row is a title, skip it with --skip-rows"
        first = table.names[0] if table.has_header else table.columns[0].cell(0)
        raise file_error(table.path, f"only one column was found, beginning {quoted(first)}. {advice}")
    dropped, wanted = table.choose_all(roles.drop, "--drop"), table.choose_all(roles.features, "--features")
    taken = {*dropped, *aside}
    free = [name for name in table.names if name not in taken and name not in table.row_names]
    target = None
    if has_target:
        target = table.choose((free or table.names)[-1] if roles.target is None else roles.target, "--target")
        if target.name in taken:
            raise file_error(table.path, "the target cannot also be in --drop or --weights, or be an offset")
        if target.name in wanted:
            raise file_error(table.path, f"{quoted(target.name)} is the target, and cannot also be in --features")
        free = [name for name in free if name != target.name]
    names = wanted or free
    features = [table.choose(name, "--features") for name in names if name not in dropped]
    if not features:
        raise file_error(table.path, "no column is left to serve as a feature")
    return target, features


def _targets(cells: Cells, column: Column, labels: bool, declared: bool) -> Array:
    if not labels:
        return cells.numbers(column, ". A regression needs a numeric --target")
    if not declared and column.is_number.any():
        cells.numbers(column, ". If it is a label like the others, name the column in --categorical")
    if not declared:
        cells.require_plain_categories(column, labels=True)
    return as_labels(column)


def _weights(cells: Cells, column: Column) -> Array:
    weights = cells.numbers(column)
    if weights.min() < 0:
        raise cells.refusal(column, (weights < 0).argmax(), "but a weight cannot be negative")
    if not weights.any():
        raise cells.refusal(column, 0, "and every other weight is 0 too")
    return weights


def offset_from(cells: Cells, columns: Mapping[str, Column]) -> Array | None:
    """The column for the role ``offset`` plus the logarithm of that for ``exposure``, as far as there are any."""
    parts = [cells.numbers(cells.of(columns["offset"]))] if "offset" in columns else []
    if "exposure" in columns:
        column = cells.of(columns["exposure"])
        exposure = cells.numbers(column)
        if exposure.min() <= 0:
            raise cells.refusal(column, (exposure <= 0).argmax(), "but an exposure must be above 0")
        parts.append(np.log(exposure))
    return np.sum(parts, axis=0) if parts else None


def offset_notes(columns: Mapping[str, Column]) -> list[str]:
    """What was added to the scores."""
    terms = {"offset": "{}", "exposure": "log({})"}
    added = [term.format(columns[role].name) for role, term in terms.items() if role in columns]
    return [f"The offset is {' + '.join(added)}."] if added else []


def _notes(table: Table, encoding: Encoding, features: list[Column]) -> tuple[str, ...]:
    notes = list(table.notes)
    if not table.has_header:
        notes.append("No header was found, so the columns are named by position.")
    notes += [f"{name} holds row names and is left out." for name in table.row_names if name not in encoding.columns]
    for column in features:
        if (categories := encoding.categories.get(column.name)) is not None:
            baseline = f"; the baseline is {categories.levels[0]}" * categories.baseline
            notes.append(f"{column.name} is categorical ({listed(categories.levels, 8)}){baseline}.")
        elif len(column.numbers) > 20 and (np.diff(column.numbers) == 1).mean() > 0.9:
            notes.append(f"{column.name} counts the rows. If it is an identifier, leave it out with --drop.")
    return tuple(notes)
