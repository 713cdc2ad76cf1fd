"""Each plot is checked through the artists that it leaves on its Axes."""

import dataclasses
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from matplotlib.contour import ContourSet
from matplotlib.patches import Polygon, StepPatch
from matplotlib.path import Path as Outline
from scipy.special import logit
from sklearn.datasets import load_iris, make_moons

import convexlin as cl
from convexlin import kernels
from convexlin.teaching import gradient_descent_steps, perceptron_steps, plots, smo_steps

MOONS = make_moons(60, noise=0.15, random_state=0)
IRIS = load_iris().data[:, 2:], load_iris().target
XOR = [[0, 0], [1, 1], [0, 1], [1, 0]], [-1, -1, 1, 1]
APART = [[0, 0], [1, 0], [2, 2], [3, 1]], [-1, -1, 1, 1]
LINE = np.array([-3, -2, -1, 0.5, 1, 2.5, 3]), np.array([1, 1, -1, -1, -1, 1, 1])


@pytest.fixture(autouse=True)
def _offscreen():
    plt.switch_backend("agg")
    plt.close("all")
    yield
    plt.close("all")


def drawn(ax, label):
    (line,) = (line for line in ax.lines if line.get_label().startswith(label))
    return line.get_xydata()


def contours(ax):
    """The level and the points of each curve."""
    sets = [found for found in ax.collections if isinstance(found, ContourSet) and not found.filled]
    return [(found.levels[0], np.vstack(found.allsegs[0])) for found in sets]


def svm(**options):
    return cl.solve(cl.SoftMarginSVM(*MOONS, **options))


def path():
    return cl.path(cl.SoftMarginSVM(*MOONS), C=[10, 0.1, 1])


def smo():
    return list(smo_steps(cl.SoftMarginSVM(*MOONS), max_steps=12))


EVERY_PLOT = {
    "alpha_path": lambda: [path()],
    "coefficient_path": lambda: [path()],
    "boundary": lambda: [svm()],
    "coefficients": lambda: [cl.solve(cl.Softmax(*IRIS, l2=0.1))],
    "convergence": lambda: [smo()],
    "cross_validation": lambda: [cl.cross_validate(cl.LeastSquares(*MOONS), count=4)],
    "fit": lambda: [cl.solve(cl.LeastSquares(*MOONS))],
    "gap": lambda: [smo()],
    "lift": lambda: LINE,
    "losses": list,
    "margin_path": lambda: [path()],
    "margins": lambda: [svm()],
    "multipliers": lambda: [svm()],
    "samples": lambda: [cl.Softmax(*IRIS)],
    "sigmoid": lambda: [cl.solve(cl.Logistic(*MOONS))],
    "step": lambda: [cl.SoftMarginSVM(*MOONS), smo()[3]],
    "witness": lambda: [cl.Perceptron(*XOR)],
}


@pytest.mark.parametrize("name", plots.__all__)
def test_draws_on_the_given_axes_and_reads_without_colour(name):
    figure, ax = plt.subplots()
    assert getattr(plots, name)(*EVERY_PLOT[name](), ax=ax) is ax
    figure.canvas.draw()
    assert plt.get_fignums() == [figure.number]
    assert ax.get_xlabel()
    looks = [
        (line.get_marker(), line.get_linestyle(), line.get_linewidth(), line.get_markerfacecolor() in ("none", "white"))
        for line in ax.lines
        if not line.get_label().startswith("_")
    ]
    assert len(set(looks)) == len(looks)


@pytest.mark.parametrize("kernel", [None, kernels.RBF(1), kernels.Polynomial(3), lambda A, B: (A @ B.T + 1) ** 2])
def test_boundary_and_margins_lie_where_the_scores_say(kernel):
    fit = svm(C=5, kernel=kernel)
    ax = plots.boundary(fit)
    assert sorted(level for level, _ in contours(ax)) == [-1, 0, 1]
    for level, points in contours(ax):
        np.testing.assert_allclose(fit.decision_function(points), level, atol=0.01)
    np.testing.assert_array_equal(drawn(ax, "support vector"), MOONS[0][fit.support])
    np.testing.assert_array_equal(drawn(ax, "class 1 (+1)"), MOONS[0][MOONS[1] == 1])


def test_legend_hides_no_sample():
    ax = plots.boundary(svm())
    ax.figure.canvas.draw()
    assert ax.transData.transform(MOONS[0])[:, 1].max() < ax.get_legend().get_window_extent().y0


@pytest.mark.parametrize(
    "solve", [lambda: cl.solve(cl.Softmax(*IRIS, l2=0.01)), lambda: cl.one_vs_rest(cl.SoftMarginSVM, *IRIS)]
)
def test_multiclass_boundary_lies_where_the_best_two_tie(solve):
    fit = solve()
    ax = plots.boundary(fit)
    scores = np.sort(fit.decision_function(np.vstack([points for level, points in contours(ax) if level == 0])))
    assert (scores[:, -1] - scores[:, -2]).max() < 0.1
    np.testing.assert_array_equal(drawn(ax, "class 2"), IRIS[0][IRIS[1] == 2])


def test_one_feature_sparse_rows_and_weight_zero():
    X = scipy.sparse.csr_array([[0.0], [1.0], [3.0], [50.0]])
    ax = plots.boundary(cl.solve(cl.SoftMarginSVM(X, [-1, -1, 1, -1], C=100, sample_weight=[1, 1, 1, 0])))
    assert {level: round(points[:, 0].mean(), 6) for level, points in contours(ax)} == {-1: 1, 0: 2, 1: 3}
    assert drawn(ax, "y = −1")[:, 0].tolist() == [0, 1]


def test_coincident_samples_have_no_boundary():
    ax = plots.boundary(cl.solve(cl.SoftMarginSVM([[1, 1], [1, 1]], [0, 1])))
    ax.figure.canvas.draw()
    assert contours(ax) == []


def test_an_uncertified_fit_says_so():
    fit = svm()
    doubtful = dataclasses.replace(fit, certificate=cl.verify(fit.problem, w=2 * fit.w, b=fit.b))
    assert "NOT certified" in plots.boundary(doubtful).get_title()


def test_many_rows_are_thinned_but_a_rare_class_and_few_support_vectors_stay():
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    X[:3] += 12
    fit = cl.solve(cl.HardMarginSVM(X, np.arange(len(X)) < 3))
    ax = plots.boundary(fit)
    assert len(drawn(ax, "class False")) < 1100
    assert len(drawn(ax, "class True")) == 3
    np.testing.assert_array_equal(drawn(ax, "support vector"), X[fit.support])
    assert "of 100,000 samples shown" in ax.get_legend().get_title().get_text()
    assert plots.margins(fit).get_title().startswith("0 of 100,000")


def test_names_and_labels_stay_text():
    names, labels = [r"$\oops{$", "_size"], np.array(["_no", r"$\yes$"])
    fit = cl.solve(cl.Softmax(pd.DataFrame(MOONS[0], columns=names), labels[MOONS[1]], l2=1))
    for ax in (plots.boundary(fit), plots.coefficients(fit)):
        ax.figure.canvas.draw()  # as maths, these would not parse
        shown = [text.get_text() for text in ax.legend().get_texts()]
        assert shown[0] == r"\$\yes\$ (−1)"
        assert shown[1].endswith("_no (+1)")


def test_fit_draws_each_residual():
    x, y = np.array([2.0, 0, 1, 3]), np.array([5.0, 0, 2, 8])
    fit = cl.solve(cl.LeastSquares(np.column_stack([x, x**2]), y))
    ends = drawn(plots.fit(fit, x), "residual").reshape(-1, 3, 2)
    np.testing.assert_array_equal(ends[:, 0, 0], np.sort(x))
    np.testing.assert_allclose(ends[:, 0, 1] - ends[:, 1, 1], fit.alpha[np.argsort(x)], atol=1e-12)
    np.testing.assert_allclose(*drawn(plots.fit(fit), "fit").T)


def test_sigmoid_meets_its_threshold():
    ax = plots.sigmoid(threshold=0.8)
    np.testing.assert_allclose(drawn(ax, "threshold")[1], [logit(0.8), 0.8])
    assert np.interp(logit(0.8), *drawn(ax, "p =").T) == pytest.approx(0.8, abs=1e-3)


def test_hinge_and_logistic_bound_the_zero_one_loss_and_touch_it():
    ax = plots.losses()
    for name in ("hinge", "logistic"):
        assert (drawn(ax, name)[:, 1] >= drawn(ax, "0/1")[:, 1]).all()
        assert np.interp(0, *drawn(ax, name).T) == pytest.approx(1)


def test_lift_separates_when_it_can():
    x, y = LINE
    ax = plots.lift(x, y)
    np.testing.assert_array_equal(drawn(ax, "y = +1"), np.column_stack([x, x**2])[y == 1])
    (line,) = (line for line in ax.lines if line.get_label() == "boundary")
    slope, height = np.polyfit(*np.transpose([line.get_xy1(), line.get_xy2()]), 1)
    np.testing.assert_array_equal(np.sign(x**2 - slope * x - height), y)
    assert "still no line" in plots.lift([0, 1, 2, 3], [0, 1, 0, 1]).get_title()


def test_margins_and_multipliers_show_the_samples_own_values():
    fit = svm()
    margin, positive = (2 * MOONS[1] - 1) * fit.decision_function(MOONS[0]), MOONS[1] == 1
    np.testing.assert_allclose(drawn(plots.multipliers(fit), "class 1"), np.c_[margin, fit.alpha][positive])
    bars = [patch.get_data() for patch in plots.margins(fit).findobj(StepPatch)]
    assert sum(bar.values.sum() for bar in bars) == 60
    assert sum(bar.values[bar.edges[:-1] < 0].sum() for bar in bars) == (margin < 0).sum() > 0


def test_coefficients_keeps_the_largest():
    w = np.arange(30.0) * (-1) ** np.arange(30)
    ax = plots.coefficients(cl.solve(cl.LeastSquares(np.eye(30), w, intercept=False)))
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], w[:9:-1])
    assert ax.get_yticklabels()[0].get_text() == "x₃₀"


def test_a_kernel_step_rings_its_pair_and_draws_its_own_boundary():
    problem = cl.SoftMarginSVM(*MOONS, kernel=kernels.RBF(1))
    step = list(smo_steps(problem, max_steps=5))[-1]
    ax = plots.step(problem, step)
    np.testing.assert_array_equal(drawn(ax, "this step"), MOONS[0][sorted(step.rows)])
    points = dict(contours(ax))[0]
    scores = kernels.RBF(1)(points, MOONS[0]) @ (step.alpha * (2 * MOONS[1] - 1)) + step.b
    np.testing.assert_allclose(scores, 0, atol=0.01)


def test_steps_of_the_other_algorithms():
    perceptron, logistic = cl.Perceptron(*APART), cl.Logistic(*MOONS, l2=0.1)
    for problem, steps in ((perceptron, perceptron_steps(perceptron)), (logistic, gradient_descent_steps(logistic))):
        last = list(steps)[-1]
        np.testing.assert_allclose(dict(contours(plots.step(problem, last)))[0] @ last.w + last.b, 0, atol=1e-9)


def test_convergence_and_gap_show_the_steps_values():
    steps = smo()
    ax = plots.convergence(iter(steps), optimum=svm().objective)
    assert drawn(ax, "primal").tolist() == [[step.number, step.primal_value] for step in steps]
    assert drawn(ax, "dual")[:, 1].tolist() == [step.dual_value for step in steps]
    assert plots.gap(steps).lines[0].get_ydata().tolist() == [step.gap for step in steps]


def test_paths_are_sorted_by_C():
    fits = path()
    assert drawn(plots.margin_path(fits), "width").tolist() == sorted([fit.problem.C, fit.margin] for fit in fits)
    curves = drawn(plots.alpha_path(fits), "class 1").reshape(-1, 4, 2)
    at_largest_C = fits[0].alpha[MOONS[1] == 1]
    assert set(at_largest_C[at_largest_C > 0.01]) <= set(curves[:, 2, 1])


def test_the_star_lies_in_both_hulls():
    ax = plots.witness(cl.HardMarginSVM(*MOONS))
    (star,) = (line.get_xydata()[0] for line in ax.lines if line.get_marker() == "*" and len(line.get_xdata()))
    hulls = [Outline(patch.get_xy()) for patch in ax.findobj(Polygon)]
    assert [hull.contains_point(star, radius=1e-9) for hull in hulls] == [True, True]


def test_the_direction_separates_and_points_to_the_positive_class():
    problem = cl.Logistic(*APART)
    with pytest.raises(cl.SeparationError) as caught:
        cl.solve(problem)
    ax, (w, b) = plots.witness(problem, caught.value), caught.value.witness
    np.testing.assert_allclose(dict(contours(ax))[0] @ w + b, 0, atol=1e-9)
    (arrow,) = ax.texts
    assert arrow.xyann @ w + b == pytest.approx(0, abs=1e-9)
    assert arrow.xy @ w + b > 0


def test_other_witnesses():
    assert len(contours(plots.witness(cl.Softmax(*IRIS)))) == 1  # two classes overlap, and share a region
    twins = cl.HardMarginSVM([[0, 0], [0, 0], [1, 1]], [0, 1, 1], kernel=kernels.RBF())
    assert drawn(plots.witness(twins), "witness").tolist() == [[0, 0], [0, 0]]


WIDE = np.random.default_rng(0).normal(size=(60, 30)), MOONS[1]
REFUSALS = {
    "has 30 features": lambda: plots.boundary(cl.solve(cl.SoftMarginSVM(*WIDE))),
    "precomputed": lambda: plots.boundary(cl.solve(cl.SoftMarginSVM(np.eye(2), [0, 1], kernel=kernels.Precomputed()))),
    "13 classes": lambda: plots.samples(cl.Softmax(MOONS[0], np.arange(60) % 13)),
    "several labels": lambda: plots.boundary(cl.multilabel(MOONS[0], MOONS[0] > 0.3, l2=1)),
    "solve it first": lambda: plots.boundary(cl.Logistic(*MOONS)),
    "no classes": lambda: plots.margins(cl.solve(cl.LeastSquares(*MOONS))),
    "least-squares": lambda: plots.fit(svm()),
    "must be a logistic": lambda: plots.sigmoid(svm()),
    "strictly between": lambda: plots.sigmoid(threshold=1),
    "must be among": lambda: plots.losses("huber"),
    "one value per row": lambda: plots.lift(*MOONS),
    "has no w": lambda: plots.coefficients(svm(kernel=kernels.RBF())),
    "one Matplotlib Axes": lambda: plots.losses(ax="left"),
    "is empty": lambda: plots.convergence([]),
    "no objective": lambda: plots.convergence(perceptron_steps(cl.Perceptron(*APART))),
    "another problem": lambda: plots.step(cl.Perceptron(*XOR), smo()[0]),
    "two or more": lambda: plots.alpha_path(svm()),
    "no witness": lambda: plots.witness(cl.Perceptron(*APART)),
    "that this problem raised": lambda: plots.witness(cl.Perceptron(*XOR), ValueError()),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refuses_by_name_and_leaves_no_figure(cause):
    with pytest.raises(cl.InvalidProblemError, match=cause):
        REFUSALS[cause]()
    assert plt.get_fignums() == []


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(cl.ConvexlinError, match=r"matplotlib.*\[teaching\]"):
        plots.losses()


def test_the_gallery_draws_the_pictures_of_the_docs(tmp_path):
    root = Path(__file__).parents[2]
    runpy.run_path(root / "examples" / "gallery.py")["main"](tmp_path)
    names = {picture.name for picture in tmp_path.iterdir()}
    assert "svm.png" in names
    assert names <= {picture.name for picture in (root / "docs" / "images").iterdir()}


def test_a_nu_svm_has_its_margins_at_rho():
    fit = cl.solve(cl.NuSVM(*MOONS))
    ax = plots.boundary(fit)
    assert sorted(level for level, _ in contours(ax)) == [-fit.rho, 0, fit.rho]
    assert ax.get_title().startswith("ν-SVM")
    assert drawn(plots.margins(fit), "margin, y·f = ρ")[0, 0] == fit.rho
    assert plots.multipliers(fit).get_ylabel() == "multiplier α"
