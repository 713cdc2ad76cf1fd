"""Writing a file completely or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from convexlin.errors import InvalidProblemError


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` once it is whole. After any failure, the old one is untouched."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
            with open(path, "wb") as file:
                yield file
            return
        final = Path(os.path.realpath(path))
        if final.exists() and not os.access(final, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        draft = final.with_name(f".convexlin-{secrets.token_hex(8)}")
        try:
            with open(draft, "xb") as file:
                if final.exists():
                    shutil.copymode(final, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        message = f"Cannot write {os.fspath(path)}: {error.strerror or error}."
        raise InvalidProblemError(message, argument="path") from error
