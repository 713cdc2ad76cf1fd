"""A saved model, which may be made of several fits."""

from pathlib import Path
from typing import Annotated

import typer

import convexlin as cl
from convexlin.datafiles.matching import Predictor
from convexlin.datafiles.table import file_error, listed
from convexlin.results import BinaryFits, Calibrated, PerceptronRun, SolutionPath
from convexlin.validation import refuse

WhichFit = Annotated[
    int | None, typer.Option("--fit", help="Of a path or of several classes' fits, take this one, from 1.", metavar="N")
]


def predictor(path: Path, number: int | None) -> Predictor:
    """What a file holds, or its fit of this ``number``."""
    model = cl.load(path)
    if number is not None or isinstance(model, SolutionPath):
        return one_fit(model, path, number)
    whole: Predictor = model.solution if isinstance(model, PerceptronRun) else model
    return whole


def one_fit(model: Predictor | SolutionPath | PerceptronRun, path: Path, number: int | None) -> cl.Solution:
    """The solution that is meant. Among several, only ``number`` can say."""
    if isinstance(model, BinaryFits):
        fits, titles = list(model.solutions), [f"class {label}" for label in model.classes]
    elif isinstance(model, SolutionPath):
        fits = model
        titles = [" ".join(f"{name}={value}" for name, value in fit.options.items()) for fit in model]
    elif number is None:
        return model if isinstance(model, cl.Solution) else model.solution
    else:
        raise refuse("--fit", f"chooses among several fits, and {path} holds one")
    if number is None or not 1 <= number <= len(fits):
        choices = listed([f"{place} ({title})" for place, title in enumerate(titles, 1)])
        raise file_error(path, f"this holds {len(fits)} fits. Choose one with --fit: {choices}")
    return fits[number - 1]


def is_certified(model: Predictor) -> bool:
    """Whether every fit in it was certified when it was saved."""
    if isinstance(model, Calibrated):
        return model.solution.certificate.ok and model.sigmoid.certificate.ok
    return all(model.certificates) if isinstance(model, BinaryFits) else model.certificate.ok
