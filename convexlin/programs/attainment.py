"""The check that an answer is not an illusion of a problem without an interior."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable

from convexlin.programs.search import Candidate
from convexlin.programs.slater import Slater
from convexlin.verifier.certificate import Check, Checks

#: Beyond this strain, an answer under curved cones stands only if Slater's condition holds.
STRAINED = 300.0


def with_attainment(candidate: Candidate, condition: Callable[[], Slater]) -> Candidate:
    """Small residuals prove nothing across a gap, or on the way to multipliers that do not exist."""
    strain = candidate.measures.strain
    if strain <= STRAINED or condition().status == "holds":
        return candidate
    message = (
        f"the point or its multipliers run off to infinity. {condition().reason} Without Slater's condition the dual "
        "optimum may not be attained, or may fall short of the primal one"
    )
    checks = {**candidate.certificate.checks, "dual_attainment": Check(False, strain, STRAINED, message=message)}
    no_bound = -candidate.measures.compiled.sign * math.inf
    bound = candidate.certificate.dual_value if candidate.certificate.is_bound else no_bound
    certificate = dataclasses.replace(candidate.certificate, checks=Checks(checks), dual_value=bound)
    return candidate._replace(certificate=certificate)
