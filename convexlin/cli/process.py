"""The program's dealings with the operating system: its arguments, its streams and signals."""

from __future__ import annotations

import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from typer.core import TyperGroup

_CANNOT_WRITE = 2


@contextlib.contextmanager
def handled(number: signal.Signals, handler: Any) -> Iterator[None]:
    """Handle a signal for a while. Only the main thread may."""
    with contextlib.ExitStack() as restoring:
        if threading.current_thread() is threading.main_thread():
            restoring.callback(signal.signal, number, signal.signal(number, handler))
        yield


class Program(TyperGroup):
    """Takes its arguments as they are typed, and ends without a traceback when its output fails."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        settings["windows_expand_args"] = False  # or --missing ? would name a file
        try:
            with contextlib.ExitStack() as handlers:
                if hasattr(signal, "SIGPIPE"):  # Typer would exit with 1, which means "not certified"
                    handlers.enter_context(handled(signal.SIGPIPE, signal.SIG_DFL))
                return super().main(*arguments, **settings)
        except OSError as error:
            with contextlib.suppress(OSError):
                subject = error.filename or "The output cannot be written"
                print(f"Error: {subject}: {error.strerror or error}.", file=sys.stderr, flush=True)
            os._exit(_CANNOT_WRITE)  # an ordinary exit would try to write the rest again
