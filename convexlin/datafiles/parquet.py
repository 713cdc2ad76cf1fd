"""Parquet, whose metadata say what the columns are called, which cells are null, and what was pandas' index."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import re
from collections.abc import Sequence
from pathlib import Path

from convexlin.datafiles import database
from convexlin.datafiles.database import Database, literal
from convexlin.datafiles.header import named
from convexlin.datafiles.table import Column, Table
from convexlin.records.dialect import Dialect
from convexlin.records.encoding import tidy


def read_parquet(copy: Path, path: str, dialect: Dialect, keep: Sequence[str]) -> Table:
    """The table in a Parquet file. It has nulls, so no text marks a missing cell unless the dialect says so."""
    with database.connected(copy, path, "this Parquet file is truncated or damaged") as db:
        names = _names(db, copy)
        database.require_few_columns(path, len(names))
        aliases = ", ".join(f"c{j}" for j in range(len(names)))
        source = f"read_parquet({literal(copy)}, hive_partitioning = false) AS stored({aliases})"
        types = [row[1] for row in db.execute(f"DESCRIBE FROM {source}").fetchall()]
        columns: dict[int, Column] = {}
        for kind, conversion in [
            ("DOUBLE", database.FROM_FLOATS),
            ("BIGINT", database.FROM_INTEGERS),
            ("VARCHAR", database.from_text(bool(dialect.decimal_comma))),
        ]:
            if places := [j for j, stored in enumerate(types) if _read_as(stored) == kind]:
                cells = [f"c{j}::{kind}" for j in places]
                columns |= zip(places, database.read_columns(db, source, cells, conversion), strict=True)

        table = Table(
            path=path,
            columns=[columns[j].without(dialect.missing or (), dialect.missing_numbers) for j in range(len(names))],
            dialect=dataclasses.replace(dialect, header=True),
            rows_in_file=lambda rows: [row + 1 for row in rows],
            row_names=_pandas_index(db, copy),
        )
        return named(table, names).keeping(keep, lambda j: database.verbatim(db, f"SELECT c{j}::VARCHAR FROM {source}"))


def _read_as(stored: str) -> str:
    if re.fullmatch(r"DOUBLE|FLOAT|DECIMAL\(.*\)", stored):
        return "DOUBLE"
    return "BIGINT" if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT", stored) else "VARCHAR"


def _names(db: Database, copy: Path) -> list[str]:
    """The names as stored. In a query, DuckDB renames those that differ only in letter case."""
    _root, *fields = db.execute(f"SELECT name, num_children FROM parquet_schema({literal(copy)})").fetchall()
    names, nested = [], 0
    for name, children in fields:
        if nested:
            nested -= 1
        else:
            names.append(tidy(name))
        nested += children or 0
    return names


def _pandas_index(db: Database, copy: Path) -> tuple[str, ...]:
    query = f"SELECT value FROM parquet_kv_metadata({literal(copy)}) WHERE key = 'pandas'"
    for (description,) in db.execute(query).fetchall():
        with contextlib.suppress(ValueError, KeyError, TypeError):
            return tuple(tidy(name) for name in json.loads(description)["index_columns"] if isinstance(name, str))
    return ()
