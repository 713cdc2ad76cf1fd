"""Results that hold despite rounding: exact optima, and rigorous bounds where the optimum is irrational.

``search`` finds points and is not trusted. ``checker`` alone decides what they prove.
"""

from convexlin.proofs.admission import prove
from convexlin.proofs.result import Exact, NoProofError, Proof

__all__ = ["Exact", "NoProofError", "Proof", "prove"]
