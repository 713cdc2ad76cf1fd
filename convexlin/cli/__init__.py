"""The ``convexlin`` command. It exits with 0 if certified, 1 if not or if there is no solution, and 2 on bad input."""

from typing import Annotated

import typer

import convexlin
from convexlin.cli.audit_command import audit
from convexlin.cli.demo_command import demo, playground
from convexlin.cli.options import ungrouped
from convexlin.cli.predict_command import predict
from convexlin.cli.process import Program
from convexlin.cli.running import guarded
from convexlin.cli.solve_command import solve
from convexlin.cli.verify_command import verify

__all__ = ["app"]

app = typer.Typer(
    cls=Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0 certified, 1 not certified or no solution, 2 bad input or a failed write.",
)

for _command in (demo, solve, verify, predict, audit, playground):
    app.command()(guarded(ungrouped(_command)))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"convexlin {convexlin.__version__}", flush=True)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Linear models as primal and dual convex problems, with every answer verified."""
