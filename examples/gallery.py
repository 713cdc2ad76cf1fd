"""Draw the manual's pictures into a folder, by default the current one: python examples/gallery.py docs/images"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

import convexlin as cl
from convexlin.teaching import Playground, plots, smo_steps


def blobs(distance):
    y = np.repeat([-1, 1], 20)
    return 0.8 * np.random.default_rng(3).normal(size=(40, 2)) + np.outer(y, [distance, 0.6 * distance]), y


def side_by_side():
    return plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")


def svm():
    X, y = make_moons(100, noise=0.18, random_state=1)
    fit = cl.solve(cl.SoftMarginSVM(X, 2 * y - 1, C=10, kernel=cl.kernels.RBF(1)))
    figure, (left, right) = side_by_side()
    plots.boundary(fit, ax=left)
    plots.multipliers(fit, ax=right)
    return figure


def duality():
    problem = cl.SoftMarginSVM(*blobs(1.0))
    figure, (left, right) = side_by_side()
    plots.convergence(smo_steps(problem, max_steps=25), cl.solve(problem).objective, ax=left)
    left.set_title("SMO closes the duality gap", fontsize="medium")
    plots.alpha_path(cl.path(cl.SoftMarginSVM(*blobs(1.8)), C=np.logspace(-3, 1, 200)), ax=right)
    return figure


def witnesses():
    figure, (left, right) = side_by_side()
    plots.witness(cl.HardMarginSVM(*blobs(0.8)), ax=left)
    plots.witness(cl.Logistic(*blobs(1.8)), ax=right)
    return figure


def playground():
    X, y = make_moons(60, noise=0.15, random_state=4)
    window = Playground(2 * X, y, kernel="RBF", C=5, gamma=0.4)
    window.refresh()
    return window.figure


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for draw in (svm, duality, witnesses, playground):
        figure = draw()
        figure.savefig(folder / f"{draw.__name__}.png", dpi=120 if draw is svm else 90, metadata={"Software": None})
        plt.close(figure)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path())
