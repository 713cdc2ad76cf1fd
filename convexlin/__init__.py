"""Linear models as primal and dual convex problems, with every answer verified."""

from __future__ import annotations

from typing import TYPE_CHECKING

from convexlin import kernels, lazy, losses, penalties
from convexlin.api import solve, verify
from convexlin.errors import (
    CertificateError,
    ConvexlinError,
    InfeasibleConstraintsError,
    InfeasibleError,
    InvalidProblemError,
    NotCertifiedError,
    NotConvexError,
    NotSeparableError,
    SeparationError,
    UnboundedError,
    WeakDualityError,
)
from convexlin.model import (
    SVR,
    HardMarginSVM,
    Huber,
    LeastSquares,
    Logistic,
    Model,
    NuSVM,
    OneClassSVM,
    Perceptron,
    Poisson,
    Problem,
    Quantile,
    SoftMarginSVM,
    Softmax,
)
from convexlin.solution import Solution
from convexlin.verifier import Certificate, Check

if TYPE_CHECKING:
    from convexlin import dual, primal
    from convexlin.auditing import Audit, audit
    from convexlin.calibration import calibrate
    from convexlin.duality import dualize
    from convexlin.formulation import Formulation
    from convexlin.multiclass import multilabel, one_vs_rest
    from convexlin.paths import path
    from convexlin.perceptron_rule import rosenblatt
    from convexlin.proofs import NoProofError, Proof, prove
    from convexlin.saving import load
    from convexlin.selection import cross_validate

__version__ = "0.2.0"

__all__ = [
    "SVR",
    "Audit",
    "Certificate",
    "CertificateError",
    "Check",
    "ConvexlinError",
    "Formulation",
    "HardMarginSVM",
    "Huber",
    "InfeasibleConstraintsError",
    "InfeasibleError",
    "InvalidProblemError",
    "LeastSquares",
    "Logistic",
    "Model",
    "NoProofError",
    "NotCertifiedError",
    "NotConvexError",
    "NotSeparableError",
    "NuSVM",
    "OneClassSVM",
    "Perceptron",
    "Poisson",
    "Problem",
    "Proof",
    "Quantile",
    "SeparationError",
    "SoftMarginSVM",
    "Softmax",
    "Solution",
    "UnboundedError",
    "WeakDualityError",
    "audit",
    "calibrate",
    "cross_validate",
    "dual",
    "dualize",
    "kernels",
    "load",
    "losses",
    "multilabel",
    "one_vs_rest",
    "path",
    "penalties",
    "primal",
    "prove",
    "rosenblatt",
    "solve",
    "verify",
]

# These need slow imports, so each is loaded from its module when first used.
_LAZY = {
    "Audit": "auditing",
    "Formulation": "formulation",
    "cross_validate": "selection",
    "dualize": "duality",
    "NoProofError": "proofs",
    "Proof": "proofs",
    "audit": "auditing",
    "calibrate": "calibration",
    "dual": "dual",
    "estimators": "estimators",
    "load": "saving",
    "multilabel": "multiclass",
    "one_vs_rest": "multiclass",
    "path": "paths",
    "primal": "primal",
    "prove": "proofs",
    "rosenblatt": "perceptron_rule",
    "teaching": "teaching",
}
__getattr__ = lazy.loader(__name__, _LAZY)


def __dir__() -> list[str]:
    return __all__
