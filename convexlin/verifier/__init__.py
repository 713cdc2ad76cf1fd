"""A problem and a complete primal-dual pair become a certificate; a witness is accepted or rejected.

Everything is recomputed from the data. Nothing here runs a solver, or reads anything that one computed but the
pair or the witness itself.
"""

from convexlin.verifier.certificate import Certificate, Check
from convexlin.verifier.convexity import require_convex
from convexlin.verifier.examination import Findings, certify, examine
from convexlin.verifier.witnesses import refutes

__all__ = ["Certificate", "Check", "Findings", "certify", "examine", "refutes", "require_convex"]
