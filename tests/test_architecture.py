"""Each layer imports only those before it, and slow packages load only when used."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import convexlin as cl

PACKAGE = Path(cl.__file__).parent
LAYERS = [
    {"errors", "lazy", "linalg"},
    {"validation", "frames"},
    {"kernels"},
    {"problems"},
    {"verifier", "prediction", "inference"},
    {"solution", "results", "saving"},
    {"solvers"},
    {"formulation"},
    {"primal", "dual"},
    {"api"},
    {"multiclass", "paths", "perceptron_rule", "proofs"},
    {"calibration", "adapters"},
    {"auditing"},
    {"estimators", "teaching", "datafiles"},
    {"cli"},
    {"__init__", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imported(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("file", sorted(PACKAGE.rglob("*.py")), ids=lambda file: str(file.relative_to(PACKAGE)))
def test_imports(file):
    own = file.relative_to(PACKAGE).with_suffix("").parts[0]
    for name in imported(file):
        package, *rest = name.split(".")
        assert package != "ecos"
        assert package != "cvxpy" or own in ("formulation", "primal", "dual"), name
        if package == "convexlin" and rest and rest[0] in LEVEL:
            assert LEVEL[rest[0]] <= LEVEL[own], name


def test_no_module_shares_a_name_with_a_function():
    assert not {name for name in cl.__all__ if callable(getattr(cl, name))} & LEVEL.keys()


def test_every_public_name_is_documented():
    assert [name for name in cl.__all__ if not getattr(cl, name).__doc__] == []


def test_import_is_light():
    slow = "{'cvxpy', 'numba', 'sklearn', 'matplotlib', 'duckdb', 'joblib', 'flint'}"
    script = f"import sys, convexlin; print(sorted({slow} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
