"""Peak memory, and the cost of a first solve, each in a new process: ``python -m benchmarks.resources [--docs]``."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile

from benchmarks.report import figure, fill, table

# Writing 5 to clear_refs resets the peak, on Linux.
_PEAK = """
import re, time, convexlin as cl
from pathlib import Path
from benchmarks.data import load
def megabytes(field):
    return int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1]) / 1024
X, y = load({data!r}, {target!r})
cl.solve(cl.{model}(X[::40], y[::40], {options}))
Path("/proc/self/clear_refs").write_text("5")
before, started = megabytes("VmRSS"), time.perf_counter()
cl.solve(cl.{model}(X, y, {options}))
size = X.nbytes if hasattr(X, "nbytes") else 12 * X.nnz
print(time.perf_counter() - started, size / 2**20, megabytes("VmHWM") - before)
"""
_FIRST = """
import time; started = time.perf_counter()
import numpy as np, convexlin as cl
X = np.random.default_rng(0).standard_normal((200, 5))
cl.solve(cl.{model}(X, X[:, 0] + np.sin(9 * X[:, 1]) > 0, {options}))
print(time.perf_counter() - started)
"""
RBF = "kernel=cl.kernels.RBF(0.02)"
LARGE = [
    ("100000x50", "SoftMarginSVM", ""), ("1000000x50", "SoftMarginSVM", ""), ("1000000x50", "Logistic", ""),
    ("1000000x50", "LeastSquares", ""), ("1000000x50", "LeastSquares", "l1=0.01"), ("sector", "SoftMarginSVM", ""),
    ("sector", "Logistic", "l2=1e-5"), ("10000x10", "SoftMarginSVM", RBF), ("100000x10", "SoftMarginSVM", RBF),
    ("100000x50", "SoftMarginSVM", RBF),
]  # fmt: skip
SMALL = [
    ("LeastSquares", ""),
    ("LeastSquares", "l1=0.01"),
    ("Logistic", ""),
    ("SoftMarginSVM", ""),
    ("SoftMarginSVM", RBF),
]


def _numbers(script: str, **environment: str) -> list[str]:
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | environment, text=True)
    return [figure(float(word)) for word in printed.split()]


def _name(model: str, options: str) -> str:
    return f"`{model}({options.replace('cl.kernels.', '')})`"


def main() -> None:
    rows: list[tuple[object, ...]] = [("Data", "Model", "Seconds", "X, MiB", "Peak beyond X, MiB")]
    for data, model, options in LARGE:
        target = "real" if model == "LeastSquares" else "binary"
        rows.append(
            (
                data,
                _name(model, options),
                *_numbers(_PEAK.format(data=data, target=target, model=model, options=options)),
            )
        )
    first: list[tuple[object, ...]] = [("Model", "Compiling, seconds", "From the cache, seconds")]
    for model, options in SMALL:
        with tempfile.TemporaryDirectory() as cache:
            runs = [_numbers(_FIRST.format(model=model, options=options), NUMBA_CACHE_DIR=cache)[0] for _ in range(2)]
        first.append((_name(model, options), *runs))
    for name, lines in (("memory", rows), ("first solve", first)):
        print(table(*lines))
        if "--docs" in sys.argv:
            fill(name, table(*lines))


if __name__ == "__main__":
    main()
