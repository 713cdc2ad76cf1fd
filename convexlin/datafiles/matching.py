"""New rows for a fitted model: finding its columns in another file, and encoding them as in training."""

from __future__ import annotations

import dataclasses

import numpy as np
import scipy.sparse

from convexlin.datafiles.dataset import Dataset
from convexlin.datafiles.meaning import Cells, as_labels, whole_if_possible
from convexlin.datafiles.table import Column, SparseTable, Table, file_error, listed, quoted
from convexlin.datafiles.training import Roles
from convexlin.saving.encoding import EncodedScorer, Encoding
from convexlin.solution import Solution


def encoding_of(model: Solution, table: Table | SparseTable) -> Encoding:
    """The model's own encoding. One fitted in Python takes its columns as they are, by name if they had names."""
    scorer = model.scorer
    if isinstance(scorer, EncodedScorer):
        return scorer.encoding
    if scorer.feature_names:
        return Encoding(columns=scorer.feature_names)
    first = table.first_index if isinstance(table, SparseTable) else 1
    return Encoding(columns=tuple(map(str, range(first, first + scorer.n_features))), first_index=first)


def new_rows(table: Table | SparseTable, encoding: Encoding, roles: Roles, *, labels: bool, scored: bool) -> Dataset:
    """A file's rows under a known encoding. Of ``roles``, only ``target``, ``drop`` and ``drop_missing`` apply.

    With ``scored``, every row needs its target; otherwise ``y`` is ``None`` unless every row has one.
    """
    if isinstance(table, SparseTable):
        return _from_libsvm(table, encoding, labels)
    target = None if roles.target is None else table.choose(roles.target, "--target")
    notes: list[str] = []
    if encoding.by_name:
        features = _by_name(table, encoding)
        target = target or (None if encoding.target is None else table.find(encoding.target))
    else:
        features, target, notes = _by_position(table, encoding, roles, target)
    if scored and target is None:
        raise file_error(table.path, "--test needs the target column too. For rows without it, use convexlin predict")

    cells = Cells(table, [*features, target] if target and scored else features, roles.drop_missing)
    values = [
        cells.level_numbers(column, encoding.categories[name]) if name in encoding.categories else cells.numbers(column)
        for name, column in zip(encoding.columns, map(cells.of, features), strict=True)
    ]
    y = None
    if target is not None:
        target = cells.of(target)
        if scored or not (target.is_missing if labels else ~target.is_number).any():
            y = as_labels(target) if labels else cells.numbers(target)
        else:
            notes.append(f"{target.name} lacks a usable value in some rows, so the predictions are not scored.")
    X = encoding.scaled(encoding.assembled(values))
    return Dataset(X=X, y=y, encoding=encoding, kept=cells.kept, dropped=cells.dropped, notes=tuple(notes))


def taking(model: Solution, data: Dataset) -> Solution:
    """The model that takes ``data.X``, which is already encoded and may have features that training never saw.

    Those were 0 in every training row. They have no coefficient, but they do add to a kernel's distances.
    """
    scorer = model.scorer.bare if isinstance(model.scorer, EncodedScorer) else model.scorer
    unseen = data.X.shape[1] - scorer.n_features
    if unseen and scorer.vectors is not None and scorer.offset is not None:
        vectors = scipy.sparse.csr_array(scorer.vectors.matrix, copy=True)
        vectors.resize(scorer.vectors.n, data.X.shape[1])
        offset = np.pad(scorer.offset, (0, unseen))
        scorer = dataclasses.replace(scorer, vectors=type(scorer.vectors)(vectors), offset=offset)
    elif unseen:
        zeros = np.zeros((unseen, *scorer.coefficients.shape[1:]))
        scorer = dataclasses.replace(scorer, coefficients=np.concatenate([scorer.coefficients, zeros]))
    return dataclasses.replace(model, scorer=scorer)


def _by_name(table: Table, encoding: Encoding) -> list[Column]:
    wanted, features, absent = set(encoding.columns), [], []
    for name in encoding.columns:
        column = table.find(name)
        if column is None or (column.name != name and column.name in wanted):  # x must not stand in for X as well
            absent.append(quoted(name))
        else:
            features.append(column)
    if absent:
        raise file_error(
            table.path, f"the model needs the column{'s' * (len(absent) > 1)} {listed(absent)}. {table.overview}"
        )
    return features


def _by_position(
    table: Table, encoding: Encoding, roles: Roles, target: Column | None
) -> tuple[list[Column], Column | None, list[str]]:
    """The features, the target, and a note of how they were found."""
    left_out = {*table.choose_all(roles.drop, "--drop"), *table.row_names, *([target.name] if target else [])}
    columns = [column for column in table.columns if column.name not in left_out]
    layouts = {"the model's features, in order": encoding.columns}
    if encoding.layout is not None:
        layouts["those of the training file without its target"] = tuple(
            name for name in encoding.layout if name != encoding.target
        )
        if target is None:
            layouts["those of the training file"] = encoding.layout
    for description, layout in layouts.items():
        if len(layout) == len(columns):
            placed = dict(zip(layout, columns, strict=True))
            note = f"The columns{' below the header' * table.has_header} are taken by position, as {description}."
            return [placed[name] for name in encoding.columns], target or placed.get(encoding.target or ""), [note]
    counts = " or ".join(map(str, sorted({len(layout) for layout in layouts.values()})))
    complaint = f"the model's columns have no names, so they are matched by position; it takes {counts}"
    complaint += f", and there are {len(columns)}"
    if len(columns) > len(encoding.columns):
        complaint += ". Point out the target with --target, and others with --drop"
    raise file_error(table.path, complaint)


def _from_libsvm(table: SparseTable, encoding: Encoding, labels: bool) -> Dataset:
    if (first := encoding.first_index) is None:
        raise file_error(
            table.path, f"this is a LIBSVM file, but the model needs the columns {listed(encoding.columns)}"
        )
    if table.first_index < first:
        raise file_error(table.path, "the indices begin at 0 here, but at 1 in the model's training file")
    rows, width = len(table.y), len(encoding.columns)
    X = scipy.sparse.csr_array(table.X[:, first:])
    X.resize(rows, max(width, X.shape[1]))
    beyond = X[:, width:]
    unseen = np.unique(beyond.indices)
    note = f"Features past index {first + width - 1} ({len(unseen):,} of them) are taken as 0 throughout training."
    return Dataset(
        X=scipy.sparse.hstack([encoding.scaled(X[:, :width]), beyond[:, unseen]], format="csr"),
        y=whole_if_possible(table.y) if labels else table.y,
        encoding=encoding,
        kept=np.arange(rows),
        notes=(note,) * bool(len(unseen)),
    )
