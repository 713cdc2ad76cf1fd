"""The parts of one solution that need care in a file: its link, and whatever could tell of a training row."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from convexlin.linalg import Array
from convexlin.losses import IDENTITY, LOG, LOGIT, Link
from convexlin.records.fields import Arrays
from convexlin.validation import refuse
from convexlin.verifier import Certificate

LINKS = {link.name: link for link in (IDENTITY, LOG, LOGIT)}


def describe_link(link: Link) -> str:
    if link not in LINKS.values():
        raise refuse(
            "loss",
            f"has a link of its own, {link.name!r}, which is Python code that a saved model cannot hold. "
            "Use IDENTITY, LOG or LOGIT from convexlin.losses",
        )
    return link.name


def without_rows(certificate: Certificate) -> Certificate:
    checks = {
        name: replace(check, worst=(), message="it fails at rows that were not saved") if check.worst else check
        for name, check in certificate.checks.items()
    }
    return replace(certificate, checks=checks)


def prices_without_rows(prices: Sequence[float | Array], coefficients: int, rows: int | None) -> list[float | Array]:
    """A constraint such as ``X @ w >= 0`` has a price for each row. Bounds have at most one per coefficient."""
    return [math.nan if np.size(price) > coefficients or rows in np.shape(price) else price for price in prices]


def describe_prices(prices: Sequence[float | Array]) -> Arrays:
    return {f"price_{number}": np.asarray(price) for number, price in enumerate(prices)}
