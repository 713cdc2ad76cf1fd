"""Choosing a strength by cross-validation."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import convexlin as cl
from convexlin.cli.options import option
from convexlin.cli.running import interruptibly, progress_shown
from convexlin.cli.terminal import Fields
from convexlin.validation import refuse

if TYPE_CHECKING:
    from convexlin.selection import CrossValidation

_search = functools.partial(option, "Cross-validation, when --l1, --l2 or --C is auto or a list such as 1,0.1,0.01")


@dataclass(frozen=True)
class Search:
    """How to cross-validate. An option that is not given keeps the library's default."""

    folds: Annotated[int | None, _search(help="How many; 5 by default.", metavar="N", min=2)] = None
    seed: Annotated[int | None, _search(help="Shuffles the rows; 0 by default.", metavar="N", min=0, max=2**32 - 1)] = (
        None
    )
    one_se: Annotated[
        bool | None, _search("--one-se", help="Take the most penalised value within one standard error of the best.")
    ] = None

    def require_grid(self, grid: dict[str, Any]) -> None:
        """Refuse options that would be ignored."""
        if len(grid) > 1:
            raise refuse(" and ".join(f"--{name}" for name in grid), "cannot both vary; give one of them a number")
        for name, value in vars(self).items():
            if value is not None and not grid:
                raise refuse(f"--{name.replace('_', '-')}", "needs --l1, --l2 or --C to be auto or a list of values")

    def run(
        self, problem: cl.Problem, grid: dict[str, Any], tol: float, time_limit: float | None, shown: bool | None
    ) -> "CrossValidation":
        """The held-out losses along the ``grid``."""
        given = {name: value for name in ("folds", "seed") if (value := getattr(self, name)) is not None}
        with progress_shown(shown, "Cross-validating: {:,} of {:,} fits") as progress:
            return interruptibly(
                lambda: cl.cross_validate(problem, tol=tol, progress=progress, **grid, **given), time_limit
            )

    def choice(self, found: "CrossValidation") -> cl.Solution:
        """The fit on all rows at the value that was asked for."""
        return found.one_se_fit if self.one_se else found.fit


def search_fields(found: "CrossValidation") -> Fields:
    """The curve, as plain values."""
    names = ("name", "values", "mean", "standard_error", "best", "one_se")
    return {name: getattr(found, name) for name in names} | {"folds": len(found.losses)}
