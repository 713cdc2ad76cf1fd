import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import typer.core
from command_line import folder, run  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and /dev/full")

SOLVE = "solve data.csv --model least-squares --target amount --features a,b"


def start(command, **settings):
    return subprocess.Popen([sys.executable, "-m", "convexlin", *command.split()], stderr=subprocess.PIPE, **settings)


@pytest.mark.parametrize("command", ["--help", "--version", SOLVE, "predict m data.csv", "predict m data.csv --json"])
def test_a_full_disk_is_reported(command):
    run(f"{SOLVE} --save m")
    with open("/dev/full", "wb") as full, start(command, stdout=full) as process:
        assert process.stderr.read() == b"Error: The output cannot be written: No space left on device.\n"
    assert process.returncode == 2


def test_a_temporary_folder_without_room_is_named():
    import resource

    with start(SOLVE, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))) as process:
        assert b"The temporary folder needs room" in process.stderr.read()
    assert process.returncode == 2


def test_a_closed_pipe_ends_the_program_quietly():
    with start(SOLVE, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


def test_output_that_cp1252_cannot_hold_is_escaped():
    Path("greek.csv").write_text("α,y\n1,2\n2,3\n3,5\n", encoding="utf-8")
    settings = {"stdout": subprocess.PIPE, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    for command, status, said in [
        ("solve greek.csv --model least-squares", 0, b"\\u03b1"),
        ("solve greek.csv --model α", 2, b"\\u03b1"),
        ("solve --help", 0, b"--model"),
    ]:
        with start(command, **settings) as process:
            assert said in b"".join(process.communicate())
        assert process.returncode == status


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_copy_of_the_file(name, tmp_path):
    number, scratch = signal.Signals[name], tmp_path / "scratch"
    scratch.mkdir()
    with start(
        "solve /dev/stdin --model least-squares",
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"1,2\n" * 500_000)
        process.stdin.flush()
        while not list(scratch.glob("*/data")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(number)
        assert process.stderr.read() == b"Stopped.\n"
    assert process.returncode == 128 + number
    assert not list(scratch.iterdir())


def test_typer_is_told_not_to_expand_patterns_on_windows(monkeypatch):
    asked = {}
    monkeypatch.setattr(typer.core.TyperGroup, "main", lambda self, **settings: asked.update(settings))
    run("--version")
    assert asked["windows_expand_args"] is False
