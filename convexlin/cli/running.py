"""What surrounds every command: exit statuses, errors, Ctrl-C and progress."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import typer
from rich.console import Console

from convexlin import errors
from convexlin.cli.process import handled
from convexlin.cli.terminal import Fields, leave_now, show, show_json
from convexlin.validation import refuse
from convexlin.watch import Progress

FAILED, BAD_INPUT = 1, 2
SAMPLE_NUMBERS = "Samples are counted from 0, among the rows of data that were used."

_WORKER = "convexlin-solver"
_OPTIONS = {"C", "l1", "l2", "loss", "q", "delta", "epsilon", "nu", "power", "kernel", "gamma", "degree", "coef0"}
_OPTIONS |= {"bounds", "tol", "solver", "time_limit", "folds", "errors", "level", "class_weight"}
# Advice in the library's messages, and the same in the command line's terms.
IN_FLAGS = {
    "set l2 > 0": "pass --l2 above 0",
    "SoftMarginSVM allows": "--model soft-svm allows",
    "use HardMarginSVM": "use --model hard-svm",
    "convexlin.solve takes": "--via auto takes",
    "errors='sandwich'": "--errors sandwich",
    "weights='frequency', 'precision' or 'sampling'": "--weight-kind frequency, precision or sampling",
    "standardise X": "pass --standardize",
    "Standardising X": "--standardize",
    "standardising X": "--standardize",
}

T = TypeVar("T")


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Turn errors and signals into a message and an exit status."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        received = [int(signal.SIGINT)]
        try:
            with _stopping_like_ctrl_c(received):
                return command(**given)
        except KeyboardInterrupt:
            with contextlib.suppress(OSError):  # after a hang-up there is no terminal
                show("Stopped.", stderr=True)
            status = 128 + received[-1]
        except MemoryError:
            status = _report(errors.NotCertifiedError("There is not enough memory."), given.get("as_json", False))
        except errors.ConvexlinError as error:
            status = _report(error, given.get("as_json", False))
        if any(thread.name == _WORKER for thread in threading.enumerate()):
            leave_now(status)
        raise typer.Exit(status)

    return run


@contextlib.contextmanager
def _stopping_like_ctrl_c(received: list[int]) -> Iterator[None]:
    """Left to their default, these signals would end the process with its temporary files still on the disk."""

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    with contextlib.ExitStack() as handlers:
        for number in signal.Signals:
            if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK") and signal.getsignal(number) == signal.SIG_DFL:
                handlers.enter_context(handled(number, stop))
        yield


def in_flags(message: str, argument: str | None = None) -> str:
    """One of the library's messages, with flags in place of its ``argument`` and of its advice for Python."""
    if argument in _OPTIONS and message.startswith(f"{argument} "):
        message = f"--{argument.replace('_', '-')}{message.removeprefix(argument)}"
    for python, flag in IN_FLAGS.items():
        message = message.replace(python, flag)
    return message


def _report(error: errors.ConvexlinError, as_json: bool) -> int:
    """Print an error, and return the exit status."""
    message = in_flags(str(error), getattr(error, "argument", None))
    if isinstance(error, errors.NotCertifiedError):
        state, heading, status = "not certified", "Not certified", FAILED
    elif hasattr(error, "witness"):
        state, heading, status = "no solution", "No solution", FAILED
    else:
        state, heading, status = "bad input", "Error", BAD_INPUT
    show(f"{heading}: {message}", stderr=True)
    if isinstance(error, errors.NotSeparableError):
        show(SAMPLE_NUMBERS, stderr=True)
    if as_json:
        show_json({"status": state, "error": type(error).__name__, "message": message, **_evidence(error)})
    return status


def _evidence(error: errors.ConvexlinError) -> Fields:
    """The best answer found, and the witness that there is none."""
    best = getattr(error, "solution", None)
    fields = {name: getattr(best, name, None) for name in ("w", "b", "objective")}
    fields["certificate"] = None if best is None else best.certificate.to_dict()
    for name in ("kind", "margin_bound", "value", "witness"):
        if (value := getattr(error, name, None)) is not None:
            fields[name] = value._asdict() if isinstance(value, errors.Direction) else value
    return fields


def interruptibly(work: Callable[[], T], time_limit: float | None = None) -> T:
    """Run ``work`` on another thread, so that this one can answer Ctrl-C or the clock while compiled code runs."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    worker, started = threading.Thread(target=run, name=_WORKER, daemon=True), time.monotonic()
    worker.start()
    while not outcome.done():
        if time_limit is not None and time.monotonic() - started > time_limit:
            raise errors.NotCertifiedError(f"The time limit of {time_limit:g} s passed before an answer was certified.")
        if threading.current_thread() is threading.main_thread() and (handler := signal.getsignal(signal.SIGINT)):
            signal.signal(signal.SIGINT, handler)  # OSQP, ECOS and SCS install their own, which only ends one attempt
        with contextlib.suppress(TimeoutError):
            outcome.exception(timeout=0.05)
    worker.join()
    return outcome.result()


@contextlib.contextmanager
def progress_shown(
    wanted: bool | None, words: str = "Solving: {:.1f} s, gap about {:.1e}"
) -> Iterator[Progress | bool]:
    """The ``progress`` argument of a solve: one line that updates at a terminal, and elsewhere a log if asked."""
    console = Console(stderr=True)
    if wanted is False or not console.is_terminal or console.is_dumb_terminal:
        yield bool(wanted)
        return
    with console.status("Solving", spinner="line") as line:
        yield lambda *figures: line.update(words.format(*figures))


def require_safe_outputs(outputs: dict[str, Path | None], inputs: list[Path | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would replace an input."""
    taken = {path: "an input" for path in inputs if path}
    for flag, path in outputs.items():
        if path is None:
            continue
        if os.path.isdir(path):
            raise refuse(flag, f"{path} is a folder; give a file's name")
        if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
            raise refuse(flag, f"{path} is in a folder that does not exist")
        for other, role in taken.items():
            both_exist = os.path.exists(path) and os.path.exists(other)
            if os.path.samefile(path, other) if both_exist else os.path.realpath(path) == os.path.realpath(other):
                raise refuse(flag, f"{path} is also {role}, and would be overwritten; choose another name")
        taken[path] = f"the file for {flag}"
