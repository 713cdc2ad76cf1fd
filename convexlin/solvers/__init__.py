"""Solvers that exploit each model's structure. Started from another solver's point, they are its polish.

Nothing that they return is trusted: ``finish`` hands every candidate to the verifier.
"""
