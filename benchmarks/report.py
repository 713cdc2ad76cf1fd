"""The benchmark's results as tables and a plot."""

from __future__ import annotations

import re
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.timing import ACCURATE
from benchmarks.workloads import FAMILIES, LINEAR, SQUARES

DOCS = Path(__file__).parents[1] / "docs"
Result = dict[str, Any]


def rival(result: Result) -> tuple[str, Result]:
    """The fastest accurate peer. Failing that, the most accurate, whose time is a lower bound if it was stopped."""
    peers = result["peers"]
    accurate = [tool for tool in peers if peers[tool]["suboptimality"] <= ACCURATE]
    tool = min(accurate or peers, key=lambda tool: peers[tool]["seconds" if accurate else "suboptimality"])
    return tool, peers[tool]


def _ratio(result: Result, timing: Result | None = None) -> float:
    return float((timing or rival(result)[1])["seconds"] / result["ours"])


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def _ratio_text(result: Result, timing: Result | None) -> str:
    if timing is None:
        return ""
    inaccurate = not timing["stopped"] and timing["suboptimality"] > ACCURATE
    return f"{'> ' * timing['stopped']}{figure(_ratio(result, timing))}×{' †' * inaccurate}"


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def table(*rows: tuple[object, ...]) -> str:
    return "\n".join([_row(*rows[0]), _row(*["---"] * len(rows[0])), *(_row(*row) for row in rows[1:])])


def _cells(result: Result) -> tuple[object, ...]:
    tool, timing = rival(result)
    ours = figure(1e3 * result["ours"]) + (
        f" ({figure(1e3 * result['with_intercept'])})" if "with_intercept" in result else ""
    )
    never = [
        name for name, other in result["peers"].items() if other["suboptimality"] > ACCURATE and not other["stopped"]
    ]
    return (
        result["workload"], result["shape"], ours, tool, figure(1e3 * timing["seconds"]), _ratio_text(result, timing),
        _ratio_text(result, result.get("cvxpy")), ", ".join(never),
    )  # fmt: skip


def line(result: Result) -> str:
    return _row(result["family"], *_cells(result))


def summary(results: list[Result]) -> str:
    rows: list[tuple[object, ...]] = [("Family", "Against", "Geometric mean", "Worst", "Best")]
    for family in FAMILIES:
        own = [result for result in results if result["family"] == family]
        ratios = {"fastest peer": [_ratio(result) for result in own]}
        for tool in ("scikit-learn", "intelex") * (family == SQUARES):
            timings = [(result, result["peers"][tool]) for result in own]
            ratios[tool] = [_ratio(*pair) for pair in timings if pair[1]["suboptimality"] <= ACCURATE]
        ratios["CVXPY by hand"] = [_ratio(result, result["cvxpy"]) for result in own if result.get("cvxpy")]
        for against, values in ratios.items():
            if values:
                rows.append((family, against, *(f"{figure(pick(values))}×" for pick in (geometric_mean, min, max))))
    return table(*rows)


def _details(results: list[Result]) -> str:
    sections = []
    for family in FAMILIES:
        ours = "Ours, ms" + " (with intercept)" * (family == LINEAR)
        head = ("Workload", "Size", ours, "Fastest peer", "Its ms", "Ratio", "CVXPY", "Never accurate")
        rows = [head, *(_cells(result) for result in results if result["family"] == family)]
        filled = [column for column in zip(*rows, strict=True) if any(column[1:])]
        sections.append(f"### {family}\n\n" + table(*zip(*filled, strict=True)))
    return "\n\n".join(sections)


def _plot(results: list[Result]) -> None:
    from matplotlib.figure import Figure

    page = Figure(figsize=(8, 4), layout="constrained")
    ax = page.subplots()
    for level, family in enumerate(FAMILIES):
        ratios = [_ratio(result) for result in results if result["family"] == family]
        ax.plot(ratios, [level] * len(ratios), "o", color="#0072B2", alpha=0.55, label="one workload" * (not level))
        ax.plot(
            geometric_mean(ratios),
            level,
            "|",
            color="black",
            markersize=22,
            mew=2,
            label="geometric mean" * (not level),
        )
    ax.axvline(1, color="grey", linestyle="--")
    ax.set(xscale="log", xlabel="time of the fastest peer / time of convexlin.solve", ylim=(len(FAMILIES) - 0.5, -0.5))
    ax.set_yticks(range(len(FAMILIES)), FAMILIES)
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.legend(loc="lower right", frameon=False, markerscale=0.7)
    page.savefig(DOCS / "images" / "performance.png", dpi=110)


def fill(name: str, text: str) -> None:
    """Replace what lies between the page's markers ``<!-- name -->`` and ``<!-- end -->``."""
    page = DOCS / "performance.md"
    pattern = re.compile(f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page.write_text(pattern.sub(lambda _: f"\n{text}\n\n", page.read_text(encoding="utf-8"), count=1), encoding="utf-8")


def write_docs(results: list[Result]) -> None:
    fill("summary", summary(results))
    fill("workloads", _details(results))
    _plot(results)
