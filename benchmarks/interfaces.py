"""Time everything else that users call: ``python -m benchmarks.interfaces [--docs] [word ...]``."""

from __future__ import annotations

import io
import itertools
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model, svm
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import all_estimators

import convexlin as cl
from benchmarks.data import load
from benchmarks.peers import by_hand
from benchmarks.report import figure, fill, table
from benchmarks.timing import median_time
from convexlin import estimators, teaching

Job = tuple[str, Callable[[], object], str, Callable[[], object] | None]


def small() -> Iterator[Job]:
    models: list[tuple[Any, dict[str, Any], str, Any]] = [
        (cl.LeastSquares, {}, "real", linear_model.LinearRegression()),
        (cl.LeastSquares, {"l1": 0.02}, "real", linear_model.Lasso(0.01)),
        (cl.Logistic, {"l2": 0.005}, "binary", linear_model.LogisticRegression()),
        (cl.Softmax, {"l2": 0.005}, "classes", linear_model.LogisticRegression()),
        (cl.SoftMarginSVM, {}, "binary", svm.SVC(kernel="linear")),
        (cl.SoftMarginSVM, {"kernel": cl.kernels.RBF(0.2)}, "binary", svm.SVC(gamma=0.2)),
    ]
    for model, options, target, peer in models:
        X, y = load("200x5", target)
        name = ", ".join([model.__name__, *options])
        yield (
            f"solve, 200 × 5, {name}",
            lambda: cl.solve(model(X, y, **options)),
            "scikit-learn",
            partial(peer.fit, X, y),
        )


def formulations() -> Iterator[Job]:
    for data in ("magic04", "magic04 std"):
        X, y = load(data, "binary")
        hand = partial(by_hand, "SoftMarginSVM", X, y, {"C": 1, "intercept": True})
        yield f"solve, {data}, SVM", lambda: cl.solve(cl.SoftMarginSVM(X, y)), "CVXPY, Clarabel", hand
    cases: list[tuple[str, str, str, dict[str, Any]]] = [
        ("german", "SoftMarginSVM", "binary", {"C": 1}),
        ("magic04 std", "SoftMarginSVM", "binary", {"C": 1}),
        ("german std", "SoftMarginSVM", "binary", {"C": 1, "kernel": cl.kernels.RBF(0.04)}),
        ("1000x10", "Logistic", "binary", {"l2": 0.01}),
        ("1000x10", "Softmax", "classes", {"l2": 0.01}),
        ("1000x10", "LeastSquares", "real", {}),
        ("wine", "LeastSquares", "real", {"l1": 0.01}),
    ]
    for data, model, target, options in cases:
        (X, y), side = load(data, target), cl.dual if "kernel" in options else cl.primal
        hand = partial(by_hand, model, X, y, options | {"intercept": True})
        name = f"Formulation.solve, {data}, {model}{', RBF dual' * ('kernel' in options)}"
        yield (
            name,
            lambda: side.formulate(getattr(cl, model)(X, y, **options)).solve("CLARABEL"),
            "CVXPY, Clarabel",
            hand,
        )


def predictions() -> Iterator[Job]:
    for data, count in (("200000x30", 100), ("200000x30", 200_000), ("a9a", 32_561)):
        X, y = load(data, "binary")
        ours, theirs = cl.solve(cl.Logistic(X, y, l2=1 / len(y))), linear_model.LogisticRegression().fit(X, y)
        for method in ("predict", "predict_proba"):
            calls = [partial(getattr(fit, method), X[:count]) for fit in (ours, theirs)]
            yield f"{method}, logistic, {count:,} rows of {data}", calls[0], "scikit-learn", calls[1]
    X, y = load("spambase std", "binary")
    ours, theirs = cl.solve(cl.SoftMarginSVM(X, y, kernel=cl.kernels.RBF(0.02))), svm.SVC(gamma=0.02).fit(X, y)
    for rows in (X[:1], X):
        yield (
            f"predict, RBF, {len(rows):,} of spambase",
            partial(ours.predict, rows),
            "scikit-learn",
            partial(theirs.predict, rows),
        )


def several() -> Iterator[Job]:
    """scikit-learn runs at its default tolerances here, which are far looser than ours."""
    for data in ("ames std", "1000x5000"):
        X, y = load(data, "real")
        y, centred = y - y.mean(), X - X.mean(axis=0)
        grid = np.abs(X.T @ y).max() / len(y) * np.geomspace(1, 0.01, 30)
        peer = partial(linear_model.lasso_path, centred, y, alphas=grid)
        yield f"path, 30 lassos, {data}", lambda: cl.path(cl.LeastSquares(X, y), l1=2 * grid), "lasso_path", peer
    X, y = load("spambase std", "binary")
    grid, warm = np.geomspace(0.01, 100, 10), linear_model.LogisticRegression(warm_start=True, max_iter=1000)
    yield (
        "path, 10 logistic, spambase",
        lambda: cl.path(cl.Logistic(X, y), l2=1 / (grid * len(y))),
        "warm lbfgs",
        lambda: [warm.set_params(C=C).fit(X, y) for C in grid],
    )
    rbf = cl.kernels.RBF(0.02)
    yield (
        "path, 10 RBF SVMs, spambase",
        lambda: cl.path(cl.SoftMarginSVM(X, y, kernel=rbf), C=grid),
        "SVC",
        lambda: [svm.SVC(C=C, gamma=0.02).fit(X, y) for C in grid],
    )
    yield (
        "calibrate, RBF, spambase",
        lambda: cl.calibrate(cl.SoftMarginSVM(X, y, kernel=rbf)),
        "SVC",
        partial(svm.SVC(gamma=0.02, probability=True).fit, X, y),
    )
    X, y = load("letter", "classes")
    each: list[tuple[Any, dict[str, Any], Any]] = [
        (cl.Logistic, {"l2": 1 / len(y)}, linear_model.LogisticRegression()),
        (cl.SoftMarginSVM, {"loss": "squared_hinge"}, svm.LinearSVC()),
        (cl.SoftMarginSVM, {"kernel": cl.kernels.RBF(0.5)}, svm.SVC(gamma=0.5)),
    ]
    for model, options, peer in each:
        name, both_cores = type(peer).__name__, OneVsRestClassifier(peer, n_jobs=2)
        yield (
            f"one_vs_rest, letter, as {name}",
            partial(cl.one_vs_rest, model, X, y, **options),
            name,
            partial(both_cores.fit, X, y),
        )


def drop_ins() -> Iterator[Job]:
    for name, data, target in (
        ("LinearRegression", "diamonds", "real"), ("Lasso", "ames std", "real"),
        ("LogisticRegression", "bank std", "binary"), ("LogisticRegression", "pendigits std", "classes"),
        ("SVC", "spambase std", "binary"), ("SVC", "letter", "classes"),
    ):  # fmt: skip
        X, y = load(data, target)
        ours, theirs = getattr(estimators, name)(), getattr(svm if name == "SVC" else linear_model, name)()
        yield f"estimators.{name}.fit, {data}", partial(ours.fit, X, y), "scikit-learn", partial(theirs.fit, X, y)
        if target == "binary":
            yield (
                f"audit of scikit-learn's {name}, {data}",
                partial(cl.audit, theirs.fit(X, y), X, y),
                "its fit",
                partial(theirs.fit, X, y),
            )


def namesakes() -> Iterator[Job]:
    """Both sides have the same parameters, so scikit-learn stops at its default tolerances."""
    theirs = dict(all_estimators())
    cases: list[tuple[str, str, str, dict[str, Any]]] = [
        ("LinearSVC", "bank std", "binary", {}),
        ("NuSVC", "spambase std", "binary", {}),
        ("SVR", "wine std", "real", {}),
        ("OneClassSVM", "spambase std", "binary", {}),
        ("KernelRidge", "2000x10", "real", {"kernel": "rbf"}),
        ("PoissonRegressor", "randhie", "counts", {}),
        ("GammaRegressor", "diamonds std", "real", {}),
        ("TweedieRegressor", "randhie", "counts", {"power": 1.5}),
        ("QuantileRegressor", "2000x10", "real", {"alpha": 0.01}),
        ("LassoCV", "500x10", "real", {}),
        ("LassoCV", "ames std", "real", {}),
        ("ElasticNetCV", "diamonds std", "real", {}),
        ("RidgeCV", "ames std", "real", {}),
        ("LogisticRegressionCV", "spambase std", "binary", {}),
    ]
    for name, data, target, options in cases:
        X, y = load(data, target)
        fits = [partial(kind(**options).fit, X, y) for kind in (getattr(estimators, name), theirs[name])]
        yield f"estimators.{name}.fit, {data}", fits[0], "scikit-learn", fits[1]


def searches() -> Iterator[Job]:
    """The same folds and strengths on both sides; ours also has to find them."""
    folds = KFold(5, shuffle=True, random_state=0)

    def search(model: Any, **options: Any) -> Any:
        return cl.cross_validate(model(X, y, **options), folds=folds, count=20)

    for data in ("ames std", "500x2000"):
        X, y = load(data, "real")
        peer = linear_model.LassoCV(alphas=search(cl.LeastSquares).values / 2, cv=folds)
        yield f"cross_validate, lasso, {data}", partial(search, cl.LeastSquares), "LassoCV", partial(peer.fit, X, y)
    X, y = load("spambase std", "binary")
    ours = partial(search, cl.Logistic, l2=1)
    peer = linear_model.LogisticRegressionCV(Cs=1 / (0.8 * len(y) * ours().values), cv=folds, scoring="neg_log_loss")
    yield "cross_validate, logistic, spambase", ours, "LogisticRegressionCV", partial(peer.fit, X, y)
    X, y = load("german std", "binary")
    ours = partial(search, cl.SoftMarginSVM, kernel=cl.kernels.RBF(0.04))
    peer = GridSearchCV(svm.SVC(gamma=0.04), {"C": ours().values}, cv=folds)
    yield "cross_validate, RBF, german", ours, "GridSearchCV of SVC", partial(peer.fit, X, y)


def checks() -> Iterator[Job]:
    from sklearn.datasets import load_breast_cancer

    X, y = load("1000000x50", "binary")
    for problem in (cl.SoftMarginSVM(X, y), cl.Logistic(X, y, l2=0.01)):
        fit = cl.solve(problem)
        name = f"verify a pair, 1,000,000 × 50, {type(problem).__name__}"
        yield name, partial(cl.verify, problem, primal=fit, dual=fit), "X @ w", partial(np.matmul, X, fit.w)
    exact = cl.solve(cl.HardMarginSVM(*load_breast_cancer(return_X_y=True)))
    yield "prove, raw breast cancer, hard margin", partial(cl.prove, exact), "", None


def pictures() -> Iterator[Job]:
    from matplotlib.backend_bases import MouseEvent
    from matplotlib.figure import Figure

    def draw(fit: cl.Solution) -> None:
        page = Figure()
        teaching.plots.boundary(fit, ax=page.subplots())
        page.savefig(io.BytesIO())

    playground = teaching.Playground(*load("100x2", "binary"), kernel="RBF")
    canvas, spots = playground.figure.canvas, playground.scene.ax.transData.transform(playground.board.X[:8])
    canvas.draw()
    places = itertools.cycle(spots)

    def send(event: str) -> None:
        canvas.callbacks.process(event, MouseEvent(event, canvas, *next(places), button=1))

    send("button_press_event")
    yield "playground, one drag of 100 points, RBF, off screen", partial(send, "motion_notify_event"), "", None
    for count in (200, 100_000):
        fit = cl.solve(cl.SoftMarginSVM(*load(f"{count}x2", "binary")))
        yield f"plots.boundary to PNG, {count:,} rows", partial(draw, fit), "", None
        yield f"report, {count:,} rows", partial(teaching.report, fit), "", None


def commands() -> Iterator[Job]:
    def run(*arguments: str) -> Callable[[], object]:
        return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)

    base = "import numpy, scipy.linalg, scipy.sparse"
    yield "a process that imports convexlin", run("-c", f"{base}, convexlin"), "NumPy and SciPy", run("-c", base)
    script = "import sys, pandas, sklearn.linear_model as m; t = pandas.read_csv(sys.argv[1]); y = t.pop('y')"
    script += "; m.LogisticRegression().fit(t, y)"
    with tempfile.TemporaryDirectory() as folder:
        for count in (200, 1_000_000):
            (X, y), file = load(f"{count}x10", "binary"), str(Path(folder, "data.csv"))
            pd.DataFrame(X).add_prefix("x").assign(y=y.astype(int)).to_csv(file, index=False, float_format="%.6f")
            ours = run("-m", "convexlin", "solve", file, "--model", "logistic", "--target", "y")
            yield f"convexlin solve, CSV of {count:,} × 10", ours, "pandas, scikit-learn", run("-c", script, file)


def main() -> None:
    warnings.simplefilter("ignore")
    words = [word for word in sys.argv[1:] if word != "--docs"]
    rows: list[tuple[object, ...]] = [("Job", "Ours, ms", "Beside", "Its ms", "Ratio")]
    for group in (small, formulations, predictions, several, drop_ins, namesakes, searches, checks, pictures, commands):
        for name, ours, peer, theirs in group() if not words or group.__name__ in words else ():
            times = [(call(), median_time(call))[1] for call in (ours, theirs) if call]
            beside = (figure(1e3 * times[1]), f"{figure(times[1] / times[0])}×") if theirs else ("", "")
            rows.append((name, figure(1e3 * times[0]), peer, *beside))
            print(*rows[-1], sep=" | ", flush=True)
    if "--docs" in sys.argv:
        fill("interfaces", table(*rows))


if __name__ == "__main__":
    main()
