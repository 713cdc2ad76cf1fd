"""``convexlin demo`` and ``convexlin playground``."""

from collections.abc import Iterator
from typing import Any

import convexlin as cl
from convexlin.cli.solve_command import Route, Via
from convexlin.cli.terminal import show


def _examples() -> Iterator[tuple[str, cl.Problem]]:
    from sklearn import datasets

    def standardised(X: Any) -> Any:
        return (X - X.mean(axis=0)) / X.std(axis=0)

    diabetes, iris = datasets.load_diabetes(return_X_y=True), datasets.load_iris()
    wine, cancer = datasets.load_wine(), datasets.load_breast_cancer()
    later, setosa = iris.target > 0, iris.target == 0

    yield "Least squares: the progress of diabetes", cl.LeastSquares(*diabetes)
    yield "Logistic regression: iris versicolor or virginica", cl.Logistic(iris.data[later], iris.target[later])
    yield "Softmax regression: three kinds of wine", cl.Softmax(standardised(wine.data), wine.target, l2=0.01)
    yield "Perceptron: iris setosa or not", cl.Perceptron(iris.data, setosa)
    yield "Hard-margin SVM: iris setosa or not", cl.HardMarginSVM(iris.data, setosa)
    yield "Soft-margin SVM: breast cancer", cl.SoftMarginSVM(standardised(cancer.data), cancer.target, C=1)
    yield (
        "Kernel SVM: iris versicolor or virginica",
        cl.SoftMarginSVM(iris.data[later], iris.target[later], C=10, kernel=cl.kernels.RBF(gamma=0.5)),
    )


def demo() -> None:
    """Solve the primal and the dual of each model on real data, and print the certificates."""
    show(
        "Each model is solved twice in CVXPY, as a primal and as a dual, and each answer is checked against the other."
    )
    for title, problem in _examples():
        show("", title, style="bold")
        fit = Route(via=Via.both).solve(problem)
        show(f"{problem!r}, by {fit.solver}", fit.certificate)
    show("", "All are certified. On your own data: convexlin solve FILE --model soft-svm")


def playground() -> None:
    """Open a window to drag points in, and watch the boundary, the multipliers and the certificate follow."""
    cl.teaching.Playground().show()
