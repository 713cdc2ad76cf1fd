"""What a proof states, and how it reads."""

from __future__ import annotations

import decimal
from dataclasses import dataclass
from fractions import Fraction

from convexlin.errors import ConvexlinError

_LONGEST_FRACTION = 64  # bits; longer ones are shown as decimals
_LONGEST_VECTOR = 8


def _decimal(value: Fraction, digits: int, rounding: str = decimal.ROUND_HALF_EVEN) -> str:
    """Not through ``float``, which would round the wrong way, nor ``str``, which refuses long integers."""
    context = decimal.Context(prec=digits, rounding=rounding)
    return f"{context.divide(value.numerator, value.denominator):g}"


def _number(value: Fraction) -> str:
    short = value.numerator.bit_length() + value.denominator.bit_length() <= _LONGEST_FRACTION
    return (str(value) if short else "≈" + _decimal(value, 12)).replace("-", "−")


def _vector(values: tuple[Fraction, ...]) -> str:
    hidden = len(values) - _LONGEST_VECTOR
    return f"({', '.join(map(_number, values[:_LONGEST_VECTOR]))}{f', and {hidden:,} more' * (hidden > 0)})"


@dataclass(frozen=True, repr=False)
class Exact:
    """An optimum in fractions, laid out like a ``Solution``: ``w`` is ``None`` under a non-linear kernel.

    ``b_interval`` holds every optimal intercept of an SVM, and is ``None`` for least squares.
    """

    w: tuple[Fraction, ...] | None
    b: Fraction
    alpha: tuple[Fraction, ...]
    objective: Fraction
    b_interval: tuple[Fraction, Fraction] | None = None

    def __repr__(self) -> str:
        b = _number(self.b)
        if self.b_interval is not None and self.b_interval[0] < self.b_interval[1]:
            b += f", the midpoint of [{', '.join(map(_number, self.b_interval))}]"
        w = [] if self.w is None else [f"w = {_vector(self.w)}"]
        return "\n".join([f"α = {_vector(self.alpha)}", *w, f"b = {b}", f"objective = {_number(self.objective)}"])


@dataclass(frozen=True, repr=False, kw_only=True)
class Proof:
    """``lower ≤ optimal value ≤ upper``, for the data as given and with no allowance for rounding.

    ``exact`` is the optimum itself, and then the bounds are equal; or it is ``None``, and ``reason`` says why.
    ``solution_gap`` is the most by which the objective at the solution's own floats exceeds the optimal value.
    It is ``None`` only in the proof that comes with a refusal.
    """

    model: str
    lower: Fraction
    upper: Fraction
    exact: Exact | None = None
    reason: str | None = None
    solution_gap: Fraction | None = None

    @property
    def relative_width(self) -> float:
        """``(upper − lower) / upper``, and 0 for an exact optimum."""
        return 0.0 if self.lower == self.upper else float((self.upper - self.lower) / self.upper)

    def __repr__(self) -> str:
        if self.exact is not None:
            lines = [f"Exact optimum: {self.model}", *repr(self.exact).splitlines()]
            lines.append("Every KKT condition holds exactly, and the duality gap is 0.")
        else:
            lower, upper = _decimal(self.lower, 17, decimal.ROUND_FLOOR), _decimal(self.upper, 17, decimal.ROUND_UP)
            lines = [f"Proved bounds: {self.model}", f"{lower} ≤ optimal value ≤ {upper}"]
            lines += [f"relative width {self.relative_width:.2g}", f"No exact optimum is claimed: {self.reason}."]
        if self.solution_gap is not None:
            gap = _decimal(self.solution_gap, 2, decimal.ROUND_UP)
            lines.append(f"The solution's own floats exceed the optimal value by at most {gap}.")
        return "\n  ".join(lines)


class NoProofError(ConvexlinError):
    """There is no proof, and the message says why.

    When the solution itself is at fault, ``proof`` is about the true optimum of its problem, if that was found.
    """

    def __init__(self, message: str, *, proof: Proof | None = None) -> None:
        super().__init__(message)
        self.proof = proof
