"""Machine code is used again when, and only when, it is whole and nothing that went into it has changed."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import convexlin

MODULES = {
    "settings": "OFFSET = 1\n\ndef describe():\n    return 'plain Python'\n",
    "innermost": "from convexlin.linalg.compiled import compiled\n\n@compiled\ndef scale(x):\n    return 2 * x\n",
    "middle": """
from convexlin.innermost import scale
from convexlin.linalg.compiled import compiled
from convexlin.settings import OFFSET, describe

@compiled
def shift(x):
    return scale(x) + OFFSET
""",
    "outer": """
from convexlin.linalg.compiled import compiled
from convexlin.middle import shift

@compiled
def loop(x):
    return shift(x)
""",
}


class Installation:
    """A copy of the package, with a loop that takes code and a constant from other files."""

    def __init__(self, folder):
        self.package = folder / "convexlin"
        shutil.copytree(Path(convexlin.__file__).parent, self.package, ignore=shutil.ignore_patterns("__pycache__"))
        for name, source in MODULES.items():
            (self.package / f"{name}.py").write_text(source)

    def edit(self, name, old, new):
        path = self.package / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))

    def run(self, first=""):
        """The loop's value at 10, and whether it came from the cache."""
        script = f"from convexlin.outer import loop\n{first}\nprint([loop(10), len(loop.stats.cache_hits)])"
        environment = os.environ | {"NUMBA_CACHE_DIR": "", "PYTHONPATH": str(self.package.parent)}
        done = subprocess.run(
            [sys.executable, "-B", "-c", script], cwd=self.package.parent, env=environment, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, b"")
        value, hits = json.loads(done.stdout)
        return value, "cached" if hits else "compiled"


@pytest.fixture
def installed(tmp_path):
    installation = Installation(tmp_path)
    assert installation.run() == (21, "compiled")
    return installation


def test_an_upgrade_reaches_a_loop_whose_own_file_is_untouched(installed):
    installed.edit("settings", "plain Python", "other words")
    assert installed.run() == (21, "cached")
    installed.edit("innermost", "2 * x", "3 * x")
    assert installed.run() == (31, "compiled")
    installed.edit("settings", "OFFSET = 1", "OFFSET = 5")
    assert installed.run() == (35, "compiled")


def test_a_process_that_outlives_an_upgrade_does_not_pass_its_code_on(installed):
    shutil.rmtree(installed.package / "__pycache__")
    upgrade = MODULES["innermost"].replace("2 * x", "3 * x")
    assert installed.run(f"open('convexlin/innermost.py', 'w').write({upgrade!r})") == (21, "compiled")
    assert installed.run() == (31, "compiled")


def test_damaged_files_are_replaced(installed):
    emptied, cut, flipped = sorted(installed.package.rglob("*.nbc"))
    emptied.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:500])
    code = bytearray(flipped.read_bytes())
    code[300] ^= 1
    flipped.write_bytes(code)
    assert installed.run() == (21, "compiled")
    assert installed.run() == (21, "cached")


def test_files_that_can_be_neither_read_nor_replaced_cost_a_compilation(installed):
    for path in list(installed.package.rglob("*.nbc")):
        path.unlink()
        path.mkdir()
    assert installed.run() == (21, "compiled")


def test_an_upgrade_on_a_full_disk_leaves_no_litter_and_no_old_code_in_use(installed):
    pytest.importorskip("resource")
    installed.edit("innermost", "2 * x", "3 * x")
    before = set(installed.package.rglob("*"))
    assert installed.run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))") == (31, "compiled")
    assert set(installed.package.rglob("*")) == before
    assert installed.run() == (31, "compiled")
