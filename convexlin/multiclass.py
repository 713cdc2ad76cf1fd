"""Several binary problems on one ``X``: one class against the rest, and labels that may occur together."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np
import scipy.sparse

from convexlin.errors import ConvexlinError
from convexlin.frames import indexes_of, require_same_index
from convexlin.linalg.threads import own_threads, this_thread_only, thread_count
from convexlin.losses import LOGIT
from convexlin.model import HardMarginSVM, Logistic, Model, Perceptron, Problem, SoftMarginSVM
from convexlin.prediction import Scorer
from convexlin.results import BinaryFits, LogisticOneVsRest, MultiLabel, OneVsRest
from convexlin.solution import Solution
from convexlin.solvers.finish import certified
from convexlin.solvers.workspace import Workspace
from convexlin.validation import as_labels, as_matrix, as_tolerance, as_weights, column_labels, refuse
from convexlin.watch import Watch

__all__ = ["BinaryFits", "LogisticOneVsRest", "MultiLabel", "OneVsRest", "multilabel", "one_vs_rest", "solve_each"]

Result = TypeVar("Result")

_BINARY = Logistic, HardMarginSVM, SoftMarginSVM, Perceptron
_WORTH_THREADS = 100_000  # entries of X, or of a Gram matrix; below, the interpreter is the bottleneck


def one_vs_rest(
    model: type[Problem], X: Any, y: Any, *, tol: float = 1e-8, n_jobs: int | None = None, **options: Any
) -> OneVsRest:
    """Solve ``model(X, y == c, **options)`` for every class ``c``.

    ``model`` is a named model for two classes, or ``Model`` with such a ``loss``. It takes no ``offset``.
    ``n_jobs`` is joblib's; by default, all cores are used once the problems are large enough to repay it.

    >>> import convexlin as cl
    >>> fit = cl.one_vs_rest(cl.HardMarginSVM, [[0, 0], [4, 0], [0, 4]], ["a", "b", "c"])
    >>> fit.predict([[5, 1]]).tolist(), all(fit.certificates)
    (['b'], True)
    """
    if model is Model:
        if getattr(loss := options.get("loss"), "most_classes", 0) != 2:
            raise refuse("loss", f"must be one for two classes, such as losses.Hinge(), not {loss!r}")
    elif not (isinstance(model, type) and issubclass(model, _BINARY)):
        raise refuse("model", f"must be a binary model itself, such as SoftMarginSVM or Logistic, not {model!r}")
    _require_no_offset(options)
    count = as_matrix(X, "X").shape[0]
    labels = as_labels(y, count)
    require_same_index(indexes_of(X=X, sample_weight=options.get("sample_weight"), y=y))
    classes = np.unique(labels[as_weights(options.get("sample_weight"), count) > 0])
    if len(classes) < 2:
        raise refuse("y", f"has only one class, {classes.tolist()[0]!r}; at least two are needed")
    if labels.dtype.kind == "f" and len(classes) > max(10, count / 2):
        raise refuse("y", f"looks continuous, with {len(classes)} distinct values; one_vs_rest takes classes")
    build: Any = model
    first = build(X, labels == classes[0], **options)
    problems = [first, *(first.replace(y=labels == label) for label in classes[1:])]
    names = [f"Class {label!r} against the rest" for label in classes.tolist()]
    kind = LogisticOneVsRest if first.loss.link is LOGIT else OneVsRest
    return kind(classes, *_fitted(problems, names, tol, n_jobs))


def multilabel(X: Any, Y: Any, *, tol: float = 1e-8, n_jobs: int | None = None, **options: Any) -> MultiLabel:
    """Solve ``Logistic(X, Y[:, k], **options)`` for each column of the 0/1 matrix ``Y``.

    ``classes`` holds the names of ``Y``'s columns, or their numbers. ``n_jobs`` is as for ``one_vs_rest``.
    """
    _require_no_offset(options)
    matrix = as_matrix(Y, "Y")
    matrix = matrix.toarray() if scipy.sparse.issparse(matrix) else matrix
    count = as_matrix(X, "X").shape[0]
    if len(matrix) != count:
        raise refuse("Y", f"has {len(matrix)} rows, but X has {count}")
    if len(strays := np.argwhere((matrix != 0) & (matrix != 1))):
        raise refuse("Y", f"must hold 0 or 1 for each label, but has {matrix[tuple(strays[0])]:g}", tuple(strays[0]))
    require_same_index(indexes_of(X=X, sample_weight=options.get("sample_weight"), Y=Y))
    names = column_labels(Y)
    classes = np.arange(matrix.shape[1]) if names is None else np.asarray(names)
    present = matrix[as_weights(options.get("sample_weight"), count) > 0]
    for column in np.flatnonzero(present.min(axis=0) == present.max(axis=0)):
        raise refuse("Y", f"has the same value in every row for label {classes.tolist()[column]!r}; drop that column")
    first = Logistic(X, matrix[:, 0] == 1, **options)
    problems = [first, *(first.replace(y=column == 1) for column in matrix.T[1:])]
    return MultiLabel(classes, *_fitted(problems, [f"Label {label!r}" for label in classes.tolist()], tol, n_jobs))


def _require_no_offset(options: dict[str, Any]) -> None:
    if options.get("offset") is not None:
        raise refuse("offset", "belongs to one score, and here each class has its own; solve each problem by itself")


def _fitted(
    problems: Sequence[Problem], names: Sequence[str], tol: float, n_jobs: int | None
) -> tuple[tuple[Solution, ...], Scorer]:
    solutions = solve_each(problems, names, tol, n_jobs)
    return solutions, Scorer.of_several(problems[0], [fit.point for fit in solutions if fit.point])


def solve_each(
    problems: Sequence[Problem], names: Sequence[str], tol: float = 1e-8, n_jobs: int | None = None
) -> tuple[Solution, ...]:
    """Solve problems of about one size side by side. An error's message starts with its problem's name."""
    tol = as_tolerance(tol)
    shared = Workspace(problems[0])
    jobs = [
        partial(_solved, problem, name, tol, shared if shared.serves(problem) else None)
        for problem, name in zip(problems, names, strict=True)
    ]
    return side_by_side(jobs, problems[0], n_jobs)


def side_by_side(jobs: Sequence[Callable[[], Result]], typical: Problem, n_jobs: int | None) -> tuple[Result, ...]:
    """The results of jobs that each solve problems of about the ``typical`` one's size."""
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise refuse("n_jobs", f"must be a whole number other than 0, not {n_jobs!r}")
    if n_jobs is None:
        size = typical.rows.stored if typical.kernel is None else typical.rows.n**2
        n_jobs = thread_count() if size > _WORTH_THREADS and len(jobs) >= thread_count() else 1
    if n_jobs == 1:
        return tuple(job() for job in jobs)
    from joblib import Parallel, delayed

    whole = Watch()
    try:
        with own_threads():
            return tuple(Parallel(n_jobs, prefer="threads")(delayed(_alone)(whole, job) for job in jobs))
    finally:
        whole.interrupted = True  # after Ctrl-C or an error, this ends the other threads; joblib ends its processes


def _alone(whole: Watch, job: Callable[[], Result]) -> Result:
    with this_thread_only():
        return whole.run(job, long_steps=False)


def _solved(problem: Problem, name: str, tol: float, workspace: Workspace | None) -> Solution:
    with said_of(name):
        return certified(problem, None, tol, Watch(), workspace)


@contextmanager
def said_of(name: str) -> Iterator[None]:
    """Start an error's message with the name of the problem that raised it."""
    try:
        yield
    except ConvexlinError as error:
        error.args = (f"{name}: {error}" if name else str(error),)
        raise
