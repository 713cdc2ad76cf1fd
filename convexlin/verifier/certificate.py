"""The verifier's findings, and how they read."""

from __future__ import annotations

import html
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from convexlin.errors import CertificateError

LARGEST_FLOOR = 1e-4


@dataclass(frozen=True)
class Check:
    """One optimality condition.

    ``tolerance`` is the one asked for, or ``floor`` if float64 rounding alone can cost more than that.
    ``worst`` lists the rows that break the condition most, and ``message`` says what is wrong.
    """

    ok: bool
    residual: float
    tolerance: float
    floor: float = 0.0
    worst: tuple[int, ...] = ()
    message: str = ""


class Checks(Mapping[str, Check]):
    """Checks by name, read-only."""

    def __init__(self, checks: Mapping[str, Check]) -> None:
        self._checks = dict(checks)

    def __getitem__(self, name: str) -> Check:
        return self._checks[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def __len__(self) -> int:
        return len(self._checks)

    def __repr__(self) -> str:
        return repr(self._checks)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass(frozen=True, repr=False)
class Certificate:
    """Whether a primal-dual pair is optimal, with the evidence.

    The optimum lies between ``dual_value`` and ``primal_value``, which are ``gap`` apart. ``w_error_bound``
    bounds the distance from ``w`` to the optimal one, where strong convexity gives a bound. ``derived``
    names the values that were computed from the others, so that their agreement is no evidence.
    """

    model: str
    tol: float
    primal_value: float
    dual_value: float
    gap: float
    relative_gap: float
    w_error_bound: float | None
    checks: Mapping[str, Check]
    derived: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks.values())

    def __bool__(self) -> bool:
        return self.ok

    @property
    def given(self) -> tuple[str, ...]:
        return tuple(name for name in ("w", "b", "alpha") if name not in self.derived)

    @property
    def floor(self) -> float:
        """The most that float64 rounding can cost in any check."""
        return max(check.floor for check in self.checks.values())

    def require(self) -> Certificate:
        """Return the certificate if it holds; raise ``CertificateError``, an ``AssertionError``, if not."""
        if not self.ok:
            raise CertificateError(str(self))
        return self

    def to_dict(self) -> dict[str, Any]:
        """Plain values that are valid JSON; a number that is not finite becomes ``None``."""
        checks = {name: asdict(check) for name, check in self.checks.items()}
        fields = {"ok": self.ok, **vars(self), "checks": checks, "given": self.given, "floor": self.floor}
        return {name: _plain(value) for name, value in fields.items()}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Certificate:
        """The inverse of ``to_dict``; numbers that were not finite become NaN."""

        def numbers(source: Mapping[str, Any], *names: str) -> list[Any]:
            return [math.nan if source[name] is None else float(source[name]) for name in names]

        checks = {}
        for name, check in fields["checks"].items():
            residual, tolerance, floor = numbers(check, "residual", "tolerance", "floor")
            checks[name] = Check(bool(check["ok"]), residual, tolerance, floor, tuple(check["worst"]), check["message"])
        tol, primal, dual, gap, relative = numbers(fields, "tol", "primal_value", "dual_value", "gap", "relative_gap")
        bound, derived = fields["w_error_bound"], tuple(fields["derived"])
        return cls(fields["model"], tol, primal, dual, gap, relative, bound, Checks(checks), derived)

    def _headline(self) -> str:
        return f"{'Certified' if self.ok else 'NOT certified'} to {self.tol:g}: {self.model}"

    def _values(self) -> list[tuple[str, str]]:
        values = [
            ("primal value", f"{self.primal_value:.12g}"),
            ("dual value", f"{self.dual_value:.12g}"),
            ("gap", f"{self.gap:.2g} ({self.relative_gap:.2g} relative)"),
        ]
        return values + ([] if self.w_error_bound is None else [("error in w", f"at most {self.w_error_bound:.2g}")])

    def _verdicts(self) -> list[tuple[str, str]]:
        def verdict(check: Check) -> str:
            relation = "<=" if check.residual <= check.tolerance else "> "
            rounding = " (rounding floor)" * (check.floor > self.tol)
            return f"{'ok  ' if check.ok else 'FAIL'} {check.residual:7.1e} {relation} {check.tolerance:.1e}{rounding}"

        return [(name.replace("_", " "), verdict(check)) for name, check in self.checks.items()]

    def _remarks(self) -> list[str]:
        remarks = [
            f"- {name.replace('_', ' ')}: {check.message}." for name, check in self.checks.items() if not check.ok
        ]
        if self.derived:
            remarks.append(f"Given: {', '.join(self.given)}. Derived: {', '.join(self.derived)}.")
        return remarks

    def __str__(self) -> str:
        table = (f"  {name:<25}{text}" for name, text in self._values() + self._verdicts())
        return "\n".join([self._headline(), *table, *self._remarks()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left;white-space:pre">{}</td>'
        rows = "".join(
            f"<tr>{cell.format(name)}{cell.format(f'<code>{html.escape(text)}</code>')}</tr>"
            for name, text in self._values() + self._verdicts()
        )
        remarks = "".join(f"<p>{html.escape(remark)}</p>" for remark in self._remarks())
        return f"<div><strong>{html.escape(self._headline())}</strong><table>{rows}</table>{remarks}</div>"
