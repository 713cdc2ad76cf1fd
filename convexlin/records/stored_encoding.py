"""An encoding as plain values and arrays, and the way back."""

from __future__ import annotations

import dataclasses
from typing import Any

from convexlin.records.dialect import Dialect
from convexlin.records.encoding import Categories, Encoding
from convexlin.records.fields import Arrays, floats, require, texts


def describe_encoding(encoding: Encoding) -> tuple[dict[str, Any], Arrays]:
    fields = {
        "columns": encoding.columns,
        "categories": {name: categories._asdict() for name, categories in encoding.categories.items()},
        "target": encoding.target,
        "offset": encoding.offset,
        "exposure": encoding.exposure,
        "layout": encoding.layout,
        "first_index": encoding.first_index,
        "precomputed": encoding.precomputed,
        "dialect": dataclasses.asdict(encoding.dialect),
    }
    return fields, {name: part for name in ("centre", "scale") if (part := getattr(encoding, name)) is not None}


def rebuild_encoding(fields: dict[str, Any], arrays: Arrays, width: int) -> Encoding:
    centre, scale = (floats(arrays, name, (width,)) if name in arrays else None for name in ("centre", "scale"))
    named = fields["target"], fields.get("offset"), fields.get("exposure")
    target, offset, exposure = (None if name is None else str(name) for name in named)
    encoding = Encoding(
        columns=texts(fields["columns"], "columns"),
        categories={
            name: Categories(texts(entry["levels"], "levels"), bool(entry["baseline"]))
            for name, entry in fields["categories"].items()
        },
        centre=centre,
        scale=scale,
        target=target,
        offset=offset,
        exposure=exposure,
        layout=None if fields["layout"] is None else texts(fields["layout"], "layout"),
        first_index=fields["first_index"],
        precomputed=bool(fields.get("precomputed")),
        dialect=_dialect(fields.get("dialect", {})),
    )
    require(len(encoding.names) == width and encoding.first_index in (None, 0, 1), "encoding")
    require(encoding.layout is None or set(encoding.columns) <= set(encoding.layout), "layout")
    require(scale is None or bool((scale > 0).all()), "scale")
    require(not encoding.precomputed or all(map(str.isdecimal, encoding.columns)), "serial numbers")
    return encoding


def _dialect(fields: dict[str, Any]) -> Dialect:
    """Format 1 has no dialect, and so leaves everything to be recognised."""
    types = {
        "separator": str,
        "header": bool,
        "skip_rows": int,
        "decimal_comma": bool,
        "encoding": str,
        "first_index": int,
    }
    given = {name: value for name, value in dict(fields).items() if value is not None}
    missing = texts(given.pop("missing"), "dialect") if "missing" in given else None
    require(all(type(value) is types.get(name) for name, value in given.items()), "dialect")
    require(len(given.get("separator", ",")) == 1 and given.get("skip_rows", 0) >= 0, "dialect")
    return Dialect(**given, missing=missing)
