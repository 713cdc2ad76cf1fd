"""The real data and published answers, which are kept outside the repository."""

import functools
import json
import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("CONVEXLIN_DATA", Path(__file__).parents[2] / "shared" / "data"))


def data_file(name):
    """The path of a reference file. Without it the test is skipped, or in CI fails."""
    if not (FOLDER / name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not in {FOLDER}")
    return FOLDER / name


@functools.cache
def published(name):
    return json.loads(data_file("published.json").read_text())["answers"][name]
