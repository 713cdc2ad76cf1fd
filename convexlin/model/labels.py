"""A classifier's labels as class numbers."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.validation import refuse


def numbered(labels: Array, kept: Array, most: float, model: str) -> tuple[Array, Array]:
    """The sorted classes of the rows ``kept``, from two to ``most`` of them, and each of those rows' number."""
    present = labels if len(kept) == len(labels) else labels[kept]
    differs = present != present[0]
    other = int(differs.argmax())
    if not differs[other]:
        among = " among the rows of positive weight" if len(present) < len(labels) else ""
        raise refuse("y", f"has only one class, {present[:1].tolist()[0]!r}{among}; at least two are needed")
    third = differs & (present != present[other])
    if not third.any():  # two classes need no sorting of the samples
        classes = np.sort(present[[0, other]])
        numbers = (differs if classes[0] == present[0] else ~differs).astype(np.intp)
    else:
        classes, numbers = np.unique(present, return_inverse=True)
    if most > 2 and labels.dtype.kind == "f" and len(present) > 20 and len(classes) > len(present) / 2:
        raise refuse("y", f"looks continuous, with {len(classes)} distinct values; {model} takes classes")
    if len(classes) > most:
        row = int(third.argmax())
        raise refuse(
            "y",
            f"has {len(classes)} classes, but {model} takes two (Softmax and one_vs_rest take more): "
            f"a third, {present[[row]].tolist()[0]!r}, appears",
            (kept[row],),
        )
    return classes, numbers
