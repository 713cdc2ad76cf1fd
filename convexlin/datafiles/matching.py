"""New rows for a fitted model: finding its columns in another file, and encoding them as in training."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.datafiles.dataset import Dataset
from convexlin.datafiles.meaning import Cells, as_labels, whole_if_possible
from convexlin.datafiles.table import Column, SparseTable, Table, file_error, listed, quoted
from convexlin.datafiles.training import Roles, offset_from, offset_notes
from convexlin.linalg import Array
from convexlin.records.encoding import EncodedScorer, Encoding
from convexlin.results import BinaryFits, Calibrated
from convexlin.solution import Solution

Predictor = Solution | BinaryFits | Calibrated


def encoding_of(model: Predictor) -> Encoding:
    """The model's own encoding. One fitted in Python takes its columns as they are, by name if they had names."""
    scorer = model.solution.scorer if isinstance(model, Calibrated) else model.scorer
    if isinstance(scorer, EncodedScorer):
        return scorer.encoding
    if scorer.feature_names:
        return Encoding(columns=scorer.feature_names)
    return Encoding(columns=tuple(str(place + 1) for place in range(scorer.n_features)), from_array=True)


def new_rows(
    table: Table | SparseTable,
    encoding: Encoding,
    roles: Roles,
    *,
    labels: bool,
    scored: bool,
) -> Dataset:
    """A file's rows under a known encoding. The ``roles`` that choose or scale features do not apply.

    With ``scored``, every row needs its target; otherwise ``y`` is ``None`` unless every row has one.
    Unless ``roles`` names an offset or an exposure, those of the training file are used if this file has them.
    """
    named = _offset_columns(roles)
    if isinstance(table, SparseTable):
        for role in named:
            raise file_error(table.path, f"--{role} chooses among a table's columns, and this is a LIBSVM file")
        return _from_libsvm(table, encoding, labels)
    offsets = {role: table.choose(name, f"--{role}") for role, name in named.items()}
    target = None if roles.target is None else table.choose(roles.target, "--target")
    notes = list(table.notes)
    find: Callable[[str], Column | None]
    if encoding.by_name:
        features, find = _by_name(table, encoding), table.find
    else:
        placed, note = _by_position(table, encoding, roles, target, offsets.values())
        features, find = [placed[name] for name in encoding.columns], placed.get
        notes.append(note)
    target = target or (None if encoding.target is None else find(encoding.target))
    known = {role: find(name) for role, name in _offset_columns(encoding).items()}
    if not offsets and all(known.values()):
        offsets = {role: column for role, column in known.items() if column}
    if scored and known and not offsets:
        raise file_error(table.path, f"--test needs the column {listed(list(_offset_columns(encoding).values()))} too")
    if scored and target is None:
        raise file_error(table.path, "--test needs the target column too. For rows without it, use convexlin predict")

    used = [*features, *offsets.values(), *([target] if target and scored else [])]
    cells = Cells(table, used, roles.drop_missing, every_row=not scored)
    if len(cells.trailing):
        notes.append(f"The empty rows at the end of the file ({len(cells.trailing):,}) are left out.")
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
    offset, notes = offset_from(cells, offsets), notes + offset_notes(offsets)
    return Dataset(X=X, y=y, offset=offset, encoding=encoding, kept=cells.kept, dropped=cells.dropped, notes=(*notes,))


def _offset_columns(source: Roles | Encoding) -> dict[str, str]:
    return {role: name for role in ("offset", "exposure") if (name := getattr(source, role)) is not None}


def taking(model: Predictor, data: Dataset) -> Any:
    """The model that takes ``data.X``, which is already encoded and may have features that training never saw.

    Those were 0 in every training row. They have no coefficient, but they do add to a kernel's distances.
    """
    if isinstance(model, Calibrated):
        return dataclasses.replace(model, solution=taking(model.solution, data))
    scorer = model.scorer.bare if isinstance(model.scorer, EncodedScorer) else model.scorer
    unseen = data.X.shape[1] - scorer.n_features
    if unseen and scorer.vectors is not None and scorer.centre is not None:
        vectors = scipy.sparse.csr_array(scorer.vectors.matrix, copy=True)
        vectors.resize(scorer.vectors.n, data.X.shape[1])
        centre = np.pad(scorer.centre, (0, unseen))
        scorer = dataclasses.replace(scorer, vectors=type(scorer.vectors)(vectors), centre=centre)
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
    table: Table, encoding: Encoding, roles: Roles, target: Column | None, offsets: Iterable[Column]
) -> tuple[dict[str, Column], str]:
    """The columns under the training file's names, and a note of how they were found."""
    left_out = {*table.choose_all(roles.drop, "--drop"), *table.row_names, *([target.name] if target else [])}
    unused_in_training = set(encoding.layout or ()) - set(encoding.columns)
    left_out |= {column.name for column in offsets} - set(_offset_columns(encoding).values())
    left_out |= table.verbatim.keys() - unused_in_training  # an identifier is no feature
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
            return placed, note
    counts = " or ".join(map(str, sorted({len(layout) for layout in layouts.values()})))
    complaint = f"the model's columns have no names, so they are matched by position; it takes {counts}"
    complaint += f", and there are {len(columns)}"
    if len(columns) > len(encoding.columns):
        complaint += ". Point out the target with --target, and others with --drop"
    raise file_error(table.path, complaint)


def _from_libsvm(table: SparseTable, encoding: Encoding, labels: bool) -> Dataset:
    if encoding.first_index is None and not encoding.from_array:
        raise file_error(
            table.path, f"this is a LIBSVM file, but the model needs the columns {listed(encoding.columns)}"
        )
    rows, width = len(table.y), len(encoding.columns)
    y = whole_if_possible(table.y) if labels else table.y
    if encoding.precomputed:
        return Dataset(X=_kernel_rows(table, encoding), y=y, encoding=encoding, kept=np.arange(rows))
    first = _first_index(table, encoding)
    X = scipy.sparse.csr_array(table.X[:, first:])
    X.resize(rows, max(width, X.shape[1]))
    beyond = X[:, width:]
    unseen = np.unique(beyond.indices)
    notes = [] if first == encoding.first_index else [f"The indices begin at {first}."]
    if len(unseen):
        last = first + width - 1
        notes.append(f"Features past index {last} ({len(unseen):,} of them) are taken as 0 throughout training.")
    X = scipy.sparse.hstack([encoding.scaled(X[:, :width]), beyond[:, unseen]], format="csr")
    return Dataset(X=X, y=y, encoding=encoding, kept=np.arange(rows), notes=tuple(notes))


def _first_index(table: SparseTable, encoding: Encoding) -> int:
    """The index of the model's first feature. A file without index 0 may begin at either."""
    first, trained = table.first_index, encoding.first_index
    advice = "Say which index is the model's first feature, with --first-index 0 or 1"
    if first == 0 and trained == 1 and table.dialect.first_index is None:
        raise file_error(table.path, f"the indices begin at 0 here, but at 1 in the model's training file. {advice}")
    if first is not None:
        return first
    width = len(encoding.columns)
    fits_only_from_1 = table.X.shape[1] - 1 == width
    if trained == 0 and fits_only_from_1:
        complaint = f"the indices end at {width} here, but ran from 0 to {width - 1} in the model's training file"
        raise file_error(table.path, f"{complaint}. {advice}")
    if trained is None and not fits_only_from_1:
        raise file_error(table.path, f"the indices could begin at 0 or at 1. {advice}")
    return 1 if trained is None else trained


def _kernel_rows(table: SparseTable, encoding: Encoding) -> Array:
    serials = np.array(encoding.columns, dtype=np.intp)
    if table.X.shape[1] <= serials.max():
        complaint = f"each row needs its kernel with every training row, up to index {serials.max()}, zeros included"
        raise file_error(table.path, f"the indices end at {table.X.shape[1] - 1}, but {complaint}")
    return np.asarray(table.X[:, serials].toarray())
