"""Each tool either serves a composed model, or says why it cannot."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from composed_models import AMOUNTS, COUNTS, LABELS, MODELS, OFFSET, PRESETS, TARGETS, X
from matplotlib.figure import Figure
from scipy.optimize import lsq_linear

import convexlin as cl
from convexlin import losses
from convexlin.penalties import ElasticNet
from convexlin.teaching import (
    grade,
    grade_solver,
    gradient_descent_steps,
    perceptron_steps,
    plots,
    report,
    sample_table,
    smo_steps,
)


@pytest.fixture(autouse=True)
def _offscreen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def drawn(ax, label):
    (line,) = (line for line in ax.lines if line.get_label() == label)
    return line.get_xydata()


def scores_of(fit):
    problem = fit.problem
    return fit.decision_function(X) + (0 if problem.offset is None else problem.offset)


@pytest.mark.parametrize("name", MODELS)
def test_the_table_has_the_offset_and_the_meaning_of_alpha(name):
    problem = MODELS[name]
    fit = cl.solve(problem)
    table, f = sample_table(fit), scores_of(fit)
    assert table.score == pytest.approx(f)
    assert ("θ" in table.notes[0]) == np.array_equal(table.alpha, fit.point.theta)
    if problem.classes is None:
        assert table.residual == pytest.approx(problem.y - fit.link.mean(f))
    else:
        wrong = f.argmax(axis=1) != problem.y if f.ndim == 2 else (f >= 0) != (problem.y > 0)
        assert np.array_equal(table.role == "misclassified", wrong)
    assert "3 of 8" in table.text(max_rows=3)


@pytest.mark.parametrize("name", [name for name in MODELS if "preset" in name or "Hinge" in name or "offset" in name])
def test_the_report(name):
    problem = MODELS[name]
    page = report(cl.solve(problem))
    assert "Certified optimal" in page
    assert "<img" in page
    assert "\\" not in page.partition("<main>")[2]  # no LaTeX command is left untranslated
    assert ("<th>offset</th>" in page) == (problem.offset is not None)
    assert ("with bounds" in page) == (problem.bounds is not None)
    assert ("by column" in page) == name.endswith(("free column", "by column"))
    assert "The margin is" not in page or "Hinge" in name


@pytest.mark.parametrize("loss", TARGETS, ids=str)
def test_the_plots_of_a_fit_have_its_offset(loss):
    fit = cl.solve(MODELS[f"{loss.name}, ridge, offset"])
    f, y = scores_of(fit), fit.problem.y
    if fit.classes is None:
        assert drawn(plots.fit(fit), "fit")[:, 1] == pytest.approx(np.sort(fit.link.mean(f)))
        return
    if f.ndim == 1:
        expected = np.column_stack([y * f, y * fit.alpha])[y < 0]
        assert drawn(plots.multipliers(fit), "y = −1") == pytest.approx(expected)
    else:
        assert drawn(plots.multipliers(fit), "sample")[:, 1] == pytest.approx(fit.alpha[np.arange(8), y])
    with pytest.raises(cl.InvalidProblemError, match="offset"):
        plots.boundary(fit)


def test_a_composed_svm_rings_the_support_vectors_of_both_classes():
    fit = cl.solve(cl.Model(X, LABELS, loss=losses.Hinge(), penalty=ElasticNet(l2=1 / 8)))
    named = cl.solve(cl.SoftMarginSVM(X, LABELS))
    assert np.array_equal(drawn(plots.boundary(fit), "support vector"), X[named.support])


@pytest.mark.parametrize("loss", TARGETS, ids=str)
@pytest.mark.parametrize(("variant", "option"), [("ridge, offset", "l2"), ("group", "strength")])
def test_the_plots_of_a_path(loss, variant, option):
    fits = cl.path(MODELS[f"{loss.name}, {variant}"], **{option: [1, 0.1, 0.01]})
    rising = fits[::-1]
    ax = plots.coefficient_path(fits, ax=Figure().add_subplot())
    expected = [np.linalg.norm(fit.w[0]) if fit.w.ndim == 2 else fit.w[0] for fit in rising]
    assert drawn(ax, "x₁") == pytest.approx(np.column_stack([[0.01, 0.1, 1], expected]))
    ax = plots.alpha_path(fits, ax=Figure().add_subplot())
    assert ax.get_xlabel() == option
    own = [fit.alpha[np.arange(8), fit.problem.y] if fit.w.ndim == 2 else fit.alpha for fit in fits]
    assert {*np.ravel(own)} - {0} <= {height for line in ax.lines for height in line.get_ydata()}
    if "Hinge" in loss.name and option == "l2":
        widths = drawn(plots.margin_path(fits), "width of the margin")[:, 1]
        assert widths == pytest.approx([2 / np.linalg.norm(fit.w) for fit in rising])
    else:
        with pytest.raises(cl.InvalidProblemError, match="no margin"):
            plots.margin_path(fits)


def test_a_path_that_reaches_zero_shows_it():
    ax = plots.coefficient_path(cl.path(cl.LeastSquares(X, AMOUNTS), l1=[0, 0.1, 1]))
    assert ax.get_xlim()[0] <= 0
    with pytest.raises(cl.InvalidProblemError, match="kernel"):
        plots.coefficient_path(cl.path(MODELS["Poisson, kernel"], l2=[1, 2]))


@pytest.mark.parametrize("name", MODELS)
def test_a_right_answer_passes_and_a_wrong_one_fails(name):
    problem = MODELS[name]
    fit = cl.solve(problem)
    right = {"alpha": fit.alpha, "b": fit.b} if fit.w is None else {"w": fit.w, "b": fit.b}
    assert grade(problem, **right).ok
    for part in right:
        assert not grade(problem, **right | {part: 1.2 * right[part] + 0.05 * np.arange(1, 4)[: np.size(fit.b)]}).ok
    for part in right:
        if fit.unique[part]:
            assert grade(problem, **{part: np.round(right[part], 4)}, digits=4).ok
            assert not grade(problem, **{part: np.round(right[part], 4) + 2e-4}, digits=4).ok


def test_marking_agrees_with_hand_work_and_refuses_to_guess():
    counts = cl.Model(np.zeros((8, 1)), COUNTS, loss=losses.Poisson(), penalty=ElasticNet(l2=1), offset=OFFSET)
    assert grade(counts, b=round(np.log(COUNTS.sum() / np.exp(OFFSET).sum()), 3), digits=3).ok
    assert not grade(counts, b=round(np.log(COUNTS.mean()), 3), digits=3).ok
    median = cl.Model([[0], [0], [1], [1], [1]], [0, 1, 2, 3, 7], loss=losses.Quantile(0.5))
    assert all(grade(median, w=[w], b=b).ok for w, b in [(3, 0), (2, 1), (2.5, 0.5)])
    for asked in ({"b": 0.5}, {"w": [2], "b": 0.5, "digits": 1}):
        with pytest.raises(cl.InvalidProblemError, match="not known to be unique"):
            grade(median, **asked)


def test_a_solver_is_held_to_its_bounds():
    def solver(X, y, bounds):
        lower = [-np.inf if bounds is None else bounds[0]] * X.shape[1] + [-np.inf]
        z = lsq_linear(np.column_stack([X, np.ones(len(X))]), y, (lower, np.inf), tol=1e-14).x
        return z[:-1], z[-1]

    assert grade_solver(solver, cl.LeastSquares, bounds=(0, None)).ok
    assert not grade_solver(lambda X, y, bounds: solver(X, y, None), cl.LeastSquares, bounds=(0, None)).ok


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (cl.Model, {"loss": losses.Huber()}, "one of the classes"),
        (cl.LeastSquares, {"offset": [0, 1]}, "an offset"),
        (cl.LeastSquares, {"l1": [0.1]}, "by column"),
        (cl.Logistic, {"bounds": {0: (0, 1)}}, "by column"),
        (cl.Logistic, {"bounds": ([0], None)}, "by column"),
    ],
)
def test_a_solver_s_options_cannot_depend_on_the_data(model, options, cause):
    with pytest.raises(cl.InvalidProblemError, match=cause):
        grade_solver(print, model, **options)


@pytest.mark.parametrize("algorithm", [gradient_descent_steps, perceptron_steps, smo_steps])
def test_the_algorithms_refuse_by_name(algorithm):
    for name, problem in MODELS.items():
        is_its_model = algorithm is gradient_descent_steps and name.startswith("preset Logistic")
        cause = name.partition(", ")[2] if is_its_model else f"not a {type(problem).__name__}"
        with pytest.raises(cl.InvalidProblemError, match=cause):
            algorithm(problem)


def test_a_step_is_not_drawn_on_a_model_with_an_offset():
    step = next(gradient_descent_steps(cl.Logistic(X, PRESETS[cl.Logistic])))
    with pytest.raises(cl.InvalidProblemError, match="with an offset"):
        plots.step(MODELS["preset Logistic, an offset"], step)
