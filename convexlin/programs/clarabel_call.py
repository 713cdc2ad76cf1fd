"""One call of Clarabel. As a script it reads the arguments from its input, and so it imports nothing of ours."""

import pickle
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import clarabel  # type: ignore[import-untyped]


def call(
    matrices: tuple[Any, ...], dims: SimpleNamespace, options: dict[str, Any], must_stop: Callable[[], bool] = bool
) -> SimpleNamespace:
    """``matrices`` are ``P``, ``c``, ``A`` and ``b``. The result has the fields that CVXPY reads from Clarabel's."""
    settings = clarabel.DefaultSettings()
    for name, value in options.items():
        setattr(settings, name, value)
    cones = [clarabel.ZeroConeT(dims.zero)] if dims.zero else []
    cones += [clarabel.NonnegativeConeT(dims.nonneg)] if dims.nonneg else []
    cones += map(clarabel.SecondOrderConeT, dims.soc)
    cones += map(clarabel.PSDTriangleConeT, dims.psd)
    cones += [clarabel.ExponentialConeT()] * dims.exp
    cones += map(clarabel.PowerConeT, dims.p3d)
    cones += [clarabel.GenPowerConeT(alpha, 1) for alpha in dims.pnd]
    solver = clarabel.DefaultSolver(*matrices, cones, settings)
    solver.set_termination_callback(lambda progress: must_stop())
    found = solver.solve()
    fields = {name: getattr(found, name) for name in ("x", "z", "obj_val", "solve_time", "iterations")}
    return SimpleNamespace(status=str(found.status), **fields)


if __name__ == "__main__":
    pickle.dump(call(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
