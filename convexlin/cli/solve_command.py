"""``convexlin solve``."""

import dataclasses
import functools
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import convexlin as cl
from convexlin import datafiles
from convexlin.cli import summary
from convexlin.cli.models import ModelOptions
from convexlin.cli.options import AsJson, ColumnOptions, DataFile, FileOptions, HeldOutOptions, InferenceOptions, option
from convexlin.cli.running import interruptibly, progress_shown, require_safe_outputs
from convexlin.cli.scoring import require_known_labels, score, score_line
from convexlin.cli.selection import Search, search_fields
from convexlin.cli.terminal import Fields, show, show_json
from convexlin.datafiles import Dataset
from convexlin.datafiles.table import SparseTable, Table, file_error
from convexlin.records.atomic import replacing
from convexlin.validation import as_number, as_tolerance, printable, refuse

_solving = functools.partial(option, "Solving")


class Via(StrEnum):
    """The routes to a solution."""

    auto = "auto"
    primal = "primal"
    dual = "dual"
    both = "both"


@dataclass(frozen=True)
class Route:
    """How to solve."""

    via: Annotated[
        Via,
        _solving(help="auto: the tuned solver. primal, dual: in CVXPY. both: each checks the other.", metavar="ROUTE"),
    ] = Via.auto
    solver: Annotated[str | None, _solving(help="A CVXPY solver, such as OSQP. Implies --via primal.")] = None
    tol: Annotated[float, _solving(help="The relative accuracy to certify.")] = 1e-8
    time_limit: Annotated[float | None, _solving(help="Give up after this long.", metavar="SECONDS")] = None
    progress: Annotated[bool | None, _solving(help="Show the gap closing; on by default at a terminal.")] = None

    def __post_init__(self) -> None:
        as_tolerance(self.tol)
        if self.time_limit is not None:
            as_number(self.time_limit, "time_limit", above=0)

    def solve(self, problem: cl.Problem) -> cl.Solution:
        """The certified solution."""
        with progress_shown(self.progress) as progress:
            if self.via == Via.auto and self.solver is None:
                return interruptibly(lambda: cl.solve(problem, self.tol, time_limit=self.time_limit, progress=progress))
            return interruptibly(lambda: self._in_cvxpy(problem), self.time_limit)

    def _in_cvxpy(self, problem: cl.Problem) -> cl.Solution:
        if self.via != Via.both:
            name, side = ("dual", cl.dual) if self.via == Via.dual else ("primal", cl.primal)
            fit: cl.Solution = side.formulate(problem).solve(self.solver, tol=self.tol)
            return dataclasses.replace(fit, solver=f"{fit.solver} (on the {name})")
        primal = cl.primal.formulate(problem).solve(self.solver, tol=self.tol)
        dual = cl.dual.formulate(problem).solve(self.solver, tol=self.tol)
        fit = dataclasses.replace(
            primal,
            duals=dual.alpha,
            certificate=cl.verify(problem, primal=primal, dual=dual, tol=self.tol),
            solver=f"{primal.solver} (on the primal) and {dual.solver} (on the dual)",
        )
        if not fit.certificate.ok:
            raise cl.NotCertifiedError(f"The primal and the dual do not agree.\n{fit.certificate}", solution=fit)
        return fit


def solve(
    file: DataFile,
    statement: ModelOptions,
    columns: ColumnOptions,
    route: Route,
    search: Search,
    inference: InferenceOptions,
    reading: FileOptions,
    testing: HeldOutOptions,
    save: Annotated[Path | None, typer.Option(help="Save the model, for predict.", metavar="MODEL")] = None,
    save_duals: Annotated[
        bool, typer.Option("--save-duals", help="Also save alpha, from which the training data can be worked out.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page about the fit.", metavar="PAGE")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model to a data file, and certify the answer."""
    if save_duals and save is None:
        raise refuse("--save-duals", "needs --save")
    if inference.weight_kind is not None and columns.weights is None:
        raise refuse("--weight-kind", "needs --weights")
    if inference.baseline is not None and statement.model != "softmax":
        raise refuse("--baseline", f"does not apply to --model {statement.model}")
    search.require_grid(statement.grid)
    require_safe_outputs({"--save": save, "--report": report}, [file, testing.test])
    write_report = None if report is None else cl.teaching.report  # a missing extra is best known before a long solve
    problem, data = statement.state(_training_table(file, reading, testing), columns)
    held_out = None
    if testing.test is not None:
        table = testing.reading.read(testing.test, data.encoding)
        roles = datafiles.Roles(drop_missing=columns.drop_missing)
        held_out = datafiles.new_rows(
            table, data.encoding, roles, labels=problem.classes is not None, scored=data.y is not None
        )
        held_out = dataclasses.replace(held_out, y=None) if data.y is None else held_out
        require_known_labels(table.path, held_out, problem.classes)
    found = search.run(problem, statement.grid, route.tol, route.time_limit, route.progress) if statement.grid else None
    fit = route.solve(problem if found is None else search.choice(found).problem)
    coefficients = interruptibly(lambda: summary.table_of(fit, data, inference))
    if save is not None:
        data.with_encoding(fit).save(save, duals=save_duals)

    fields: Fields = {"status": "certified", "model": statement.model}
    fields |= summary.fit_fields(fit, data, coefficients)
    fields |= {} if found is None else {"cross_validation": search_fields(found)}
    fields["training"] = _scored(fit, data)
    scores = [score_line("Training", fields["training"], data.weights is not None)]
    if held_out is not None:
        fields["test"] = _scored(fit, held_out)
        fields["test"] |= {"rows_dropped": held_out.dropped, "notes": summary.notes_on(held_out)}
        scores.append(" ".join([score_line("Test", fields["test"]), *fields["test"]["notes"]]))
    if report is not None and write_report is not None:
        name, units = problem.title, ", standardised" * columns.standardize
        page = write_report(
            fit, title=f"{name[0].upper() + name[1:] if name.isascii() else name} on {printable(file.name)}{units}"
        )
        with replacing(report) as target:
            target.write(page.encode())

    if as_json:
        show_json(fields)
        return
    show(*summary.data_lines(data, fit.classes), "")
    if found is not None:
        show(found, f"The fit below is at {'one_se' if search.one_se else 'best'}.", "")
    show(*summary.fit_lines(fields, coefficients), *scores, "")
    show(fit.certificate, f"Solver: {fit.solver}.")
    for what, path in (("model", save), ("report", report)):
        if path is not None:
            show(f"Saved the {what} as {path}.")


def _training_table(file: Path, reading: FileOptions, testing: HeldOutOptions) -> Table | SparseTable:
    table = reading.read(file)
    if table.skips_data and testing.test is not None and testing.test_skip_rows is None:
        advice = "For the test file's rows, pass --test-skip-rows instead; to skip in both files, pass both"
        raise file_error(file, f"--skip-rows would leave out a row of this table. {advice}")
    return table


def _scored(fit: cl.Solution, data: Dataset) -> Fields:
    model = datafiles.taking(fit, data)
    return interruptibly(lambda: score(model, model.predict(data.X, offset=data.offset), data))
