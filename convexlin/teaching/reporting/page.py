"""The report's sections, and the page around them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

import numpy as np

from convexlin.kernels import Function
from convexlin.linalg import EPS, Array, by_row, largest
from convexlin.model import Problem
from convexlin.solution import Solution, SVMSolution
from convexlin.teaching.derivation import derive
from convexlin.teaching.inputs import has_margins, parameters, require_solution
from convexlin.teaching.plots.style import number
from convexlin.teaching.plots.summaries import leading_features
from convexlin.teaching.reporting.figures import figures_html
from convexlin.teaching.reporting.maths import derivation_html
from convexlin.teaching.samples import sample_table
from convexlin.validation import printable
from convexlin.verifier import Certificate

MOST_SAMPLES = 100
MOST_COEFFICIENTS = 50
_MOST_CLASSES = 20
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def report(solution: Solution, *, title: str | None = None) -> str:
    """One HTML page with the problem, the answer, plots, the derivation, the certificate and the samples.

    It runs no script and loads nothing, so it can be mailed or archived. Save it as UTF-8.
    """
    problem = require_solution(solution).problem
    derivation = derive(problem)
    heading = _text(derivation.title if title is None else title)
    sections = {
        "Problem": _problem(problem),
        "Solution": _solution(solution),
        "Plots": figures_html(solution),
        "Derivation": derivation_html(derivation),
        "Certificate": f'<div class="wide">{solution.certificate._repr_html_()}</div>',
        "Samples": f'<div class="wide">{sample_table(solution).html(max_rows=MOST_SAMPLES)}</div>',
    }
    links = "".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections)
    body = "\n".join(
        f'<section id="{name.lower()}"><h2>{name}</h2>\n{part}</section>' for name, part in sections.items()
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{heading}</title>
<style>
{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
</head>
<body>
<header><h1>{heading}</h1>{_verdict(solution.certificate)}<nav>{links}</nav></header>
<main>
{body}
</main>
</body>
</html>
"""


def _text(value: object) -> str:
    return escape(printable(value))


def _table(rows: Iterable[Sequence[object]], headings: Sequence[object] = ()) -> str:
    """Each row is a name and its values."""
    head = "".join(f"<th>{_text(heading)}</th>" for heading in headings)
    body = "".join(
        f"<tr><th>{_text(name)}</th>{''.join(f'<td>{_text(value)}</td>' for value in values)}</tr>"
        for name, *values in rows
    )
    return f'<div class="wide"><table>{head and f"<thead><tr>{head}</tr></thead>"}<tbody>{body}</tbody></table></div>'


def _verdict(certificate: Certificate) -> str:
    values = (
        f"The primal value is {number(certificate.primal_value, 10)} and the dual value "
        f"{number(certificate.dual_value, 10)}: a gap of {number(certificate.gap, 2)}."
    )
    if certificate.ok:
        return f'<p class="verdict"><strong>Certified optimal</strong> to {number(certificate.tol)}. {values}</p>'
    failed = ", ".join(name.replace("_", " ") for name, check in certificate.checks.items() if not check.ok)
    return f'<p class="verdict failed"><strong>NOT certified.</strong> These checks fail: {failed}. {values}</p>'


def _problem(problem: Problem) -> str:
    absent = problem.n_samples - len(problem.kept)
    facts: dict[str, object] = {
        "model": problem.title,
        **{name: "by column" if value is None else number(value, 10) for name, value in parameters(problem).items()},
        **{name: value for name, value in problem.options.items() if isinstance(value, str)},
        "intercept": "fitted" if problem.intercept else "none",
        "samples": f"{problem.n_samples:,}" + f", of which {absent:,} have weight 0" * bool(absent),
        "features": f"{problem.n_features:,}",
    }
    if problem.kernel is not None:
        facts["kernel"] = "a function" if isinstance(problem.kernel, Function) else problem.kernel
    if (problem.weight != 1).any():
        facts["total weight"] = number(problem.weight.sum(), 10)
    if problem.classes is not None and problem.page != "one_class":
        counts = np.unique(problem.target, return_counts=True)[1]
        for label, count in zip(problem.classes[:_MOST_CLASSES], counts, strict=False):
            facts[f"class “{label}”"] = f"{count:,} sample{'s' * int(count > 1)}"
        if len(counts) > _MOST_CLASSES:
            facts["other classes"] = f"{len(counts) - _MOST_CLASSES:,}"
    if problem.offset is not None:
        facts["offset"] = f"from {number(problem.offset.min(), 6)} to {number(problem.offset.max(), 6)}"
    if problem.bounds is not None:
        facts["features with bounds"] = f"{np.isfinite(problem.bounds).any(axis=0).sum():,}"
    if problem.constraints is not None:
        facts["side constraints"] = len(problem.constraints.h)
    return _table(facts.items())


def _without_dust(w: Array, problem: Problem) -> Array:
    """``w`` with 0 for an entry that is lost in rounding beside the others, both itself and in the scores."""
    effects = np.abs(w) * by_row(problem.column_sizes[:-1], w)
    return np.where((np.abs(w) < 4 * EPS * largest(w)) & (effects < 4 * EPS * largest(effects)), 0.0, w)


def _solution(solution: Solution) -> str:
    problem, w = solution.problem, solution.w
    notes = [f"Solved by {solution.solver}."]
    rows: list[tuple[str, Array]] = []
    if w is None:
        notes.append("Under this kernel w has no finite list of coefficients: the samples' α and b define the model.")
    else:
        w, shown = _without_dust(w, problem), leading_features(w, MOST_COEFFICIENTS)
        rows += [(problem.feature_names[j] if problem.feature_names else f"feature {j + 1}", w[j]) for j in shown]
        notes += [f"Shown: the {len(shown)} largest of {len(w):,} coefficients."] * (len(shown) < len(w))
    rows += [("intercept b", solution.b)] * problem.intercept
    if isinstance(solution, SVMSolution) and has_margins(problem):
        notes.append(f"The margin is {number(solution.margin, 6)} wide. Support vectors: {len(solution.support):,}.")
    if isinstance(solution, SVMSolution) and solution.rho is not None:
        notes.append(f"ρ is {number(solution.rho, 6)}. Support vectors: {len(solution.support):,}.")
    if solution.prices:
        prices = np.concatenate([np.ravel(price) for price in solution.prices])
        listed = ", ".join(number(price, 6) for price in prices[:MOST_COEFFICIENTS])
        notes.append(f"The side constraints' multipliers ν: {listed}{', …' * (len(prices) > MOST_COEFFICIENTS)}.")
    columns = list(problem.classes) if problem.classes is not None and problem.score_shape else ["value"]
    cells = [(name, *(number(value, 8) for value in np.ravel(values))) for name, values in rows]
    return f"<p>{_text(' '.join(notes))}</p>" + _table(cells, ["coefficient", *columns]) * bool(cells)
