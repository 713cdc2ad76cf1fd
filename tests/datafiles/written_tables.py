from pathlib import Path

import pytest

from convexlin import datafiles


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(content, name="data.csv", like=None, keep=(), **dialect):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return datafiles.read(name, datafiles.Dialect(**dialect), like=like, keep=keep)
