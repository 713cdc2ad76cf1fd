import csv
import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import convexlin as cl
from convexlin.cli import app

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 2)) * [1, 30] + [0, 100]
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "group": rng.choice(["u", "v", "w"], 60)}).assign(
    count=rng.integers(1, 4, 60),
    amount=X @ [1, 0.1] + rng.normal(size=60),
    clean=np.where(X[:, 0] > 0, "yes", "no"),
    noisy=np.where(X[:, 0] + rng.normal(size=60) > 0, "yes", "no"),
)
SVM = "data.csv --model soft-svm --features a,b"
THREE_POINTS = "x1,x2,y\n3,3,1\n4,3,1\n1,1,-1\n"


def run(command, status=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert status in (result.exit_code, None), result.output
    return result


def fields(command, status=0):
    return json.loads(run(f"{command} --json", status).stdout, parse_constant=pytest.fail)


def rows(result):
    return list(csv.reader(io.StringIO(result.stdout)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(cl.__file__).parents[1]))
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("data.csv", index=False)
