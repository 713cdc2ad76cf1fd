"""The container of a saved model, and its version."""

from __future__ import annotations

import io
import json
import os
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.records.atomic import replacing
from convexlin.records.fields import Arrays, Fields, Record
from convexlin.validation import refuse

FORMAT = "convexlin-model"
VERSION = 2
_DESCRIPTION = "model.json"


def write(record: Record, path: str | os.PathLike[str]) -> None:
    """If this fails, a file already at ``path`` stays as it was."""
    description, arrays = record
    text = json.dumps({"format": FORMAT, "version": VERSION, **description}, indent=1, allow_nan=False)
    # A bare ZipInfo carries no date, so the same model always gives the same bytes.
    with replacing(_as_path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read(path: str | os.PathLike[str], rebuild: Callable[[Fields, Arrays], Any]) -> Any:
    """What ``rebuild`` makes of the record in a file. If it raises, the file counts as damaged."""
    try:
        stored = _as_path(path).read_bytes()
    except OSError as error:
        raise _refusal(path, f"cannot be read: {error.strerror}") from error
    foreign = "is not a convexlin model; one is written by solution.save(path) or convexlin solve --save"
    if not stored.startswith(b"PK"):
        raise _refusal(path, foreign if stored else "is empty")
    try:
        with zipfile.ZipFile(io.BytesIO(stored)) as archive:
            description = json.loads(_member(archive, _DESCRIPTION)) if _DESCRIPTION in archive.namelist() else {}
            if description.get("format") != FORMAT:
                complaint = foreign
            elif (version := description["version"]) > VERSION:
                complaint = f"has format version {version}, and this release reads up to {VERSION}; upgrade convexlin"
            else:
                return rebuild(description, _arrays(archive))
    except Exception as error:  # the readers of ZIP, JSON and NPY each fail in many ways of their own
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise _refusal(path, f"is truncated or damaged ({cause}); copy or save it again") from error
    raise _refusal(path, complaint)


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise refuse("path", f"must be a file's name, not {type(path).__name__}")
    if "\0" in os.fspath(path):
        raise refuse("path", "has a null character, which no file's name can hold")
    return Path(path)


def _refusal(path: str | os.PathLike[str], complaint: str) -> InvalidProblemError:
    return InvalidProblemError(f"{os.fspath(path)} {complaint}.", argument="path")


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:  # so a small file cannot fill the memory
        raise ValueError(f"{name} is compressed")
    return archive.read(name)


def _arrays(archive: zipfile.ZipFile) -> dict[str, Array]:
    return {
        name.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(_member(archive, name)), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
