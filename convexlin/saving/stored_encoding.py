"""An encoding as plain values and arrays, and the way back."""

from __future__ import annotations

from typing import Any

from convexlin.saving.encoding import Categories, Encoding
from convexlin.saving.fields import Arrays, floats, require, texts


def describe_encoding(encoding: Encoding) -> tuple[dict[str, Any], Arrays]:
    fields = {
        "columns": encoding.columns,
        "categories": {name: categories._asdict() for name, categories in encoding.categories.items()},
        "target": encoding.target,
        "layout": encoding.layout,
        "first_index": encoding.first_index,
    }
    return fields, {name: part for name in ("centre", "scale") if (part := getattr(encoding, name)) is not None}


def rebuild_encoding(fields: dict[str, Any], arrays: Arrays, width: int) -> Encoding:
    centre, scale = (floats(arrays, name, (width,)) if name in arrays else None for name in ("centre", "scale"))
    encoding = Encoding(
        columns=texts(fields["columns"], "columns"),
        categories={
            name: Categories(texts(entry["levels"], "levels"), bool(entry["baseline"]))
            for name, entry in fields["categories"].items()
        },
        centre=centre,
        scale=scale,
        target=None if fields["target"] is None else str(fields["target"]),
        layout=None if fields["layout"] is None else texts(fields["layout"], "layout"),
        first_index=fields["first_index"],
    )
    require(len(encoding.names) == width and encoding.first_index in (None, 0, 1), "encoding")
    require(encoding.layout is None or set(encoding.columns) <= set(encoding.layout), "layout")
    require(scale is None or bool((scale > 0).all()), "scale")
    return encoding
