"""The playground is driven by mouse events alone, as a student drives it."""

import gc
import io
import os
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.backend_bases import CloseEvent, MouseEvent
from matplotlib.backends.backend_webagg_core import FigureCanvasWebAggCore

import convexlin as cl
from convexlin.teaching import Playground
from convexlin.teaching.interactive import window
from convexlin.teaching.interactive.board import KERNELS, MODELS, Board, Outcome
from convexlin.teaching.interactive.examples import EXAMPLES

TEXTBOOK = np.array([[3.0, 3], [4, 3], [1, 1]]), [1, 1, -1]


@pytest.fixture(autouse=True)
def _offscreen_and_unhurried(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(window, "MOVING_SECONDS", 600)
    monkeypatch.setattr(window, "RESTING_SECONDS", 600)
    yield
    plt.close("all")


class Student:
    def __init__(self, *data, **settings):
        self.app = Playground(*data, **settings)
        self.app.refresh()
        self.canvas = self.app.figure.canvas

    def send(self, name, pixel, button=1):
        MouseEvent(f"{name}_event", self.canvas, *pixel, button=button)._process()

    def at(self, point):
        return self.app.scene.ax.transData.transform(point)

    def click(self, pixel, button=1):
        self.send("button_press", pixel, button)
        self.send("button_release", pixel, button)

    def drag(self, start, end):
        self.send("button_press", self.at(start))
        self.send("motion_notify", self.at(end))
        self.send("button_release", self.at(end))

    def choose(self, group, name):
        (label,) = (label for label in getattr(self.app.controls, group).labels if label.get_text().startswith(name))
        self.click(label.get_window_extent().get_points().mean(axis=0))

    def press(self, name):
        self.click(self.app.controls.examples[name].ax.transAxes.transform((0.5, 0.5)))

    def slide(self, name, value):
        self.click(self.app.controls.sliders[name].ax.transData.transform((np.log10(value), 0.5)))

    @property
    def verdict(self):
        return self.app.readout.verdict.get_text()

    @property
    def pixels(self):
        return np.array(self.canvas.buffer_rgba())


def test_everything_follows_a_drag_before_the_button_is_up():
    student = Student(*TEXTBOOK, model="hard margin")
    app = student.app
    np.testing.assert_allclose(app.outcome.solution.w, [0.5, 0.5])
    student.send("button_press", student.at([1, 1]))
    student.send("motion_notify", student.at([3, 1]))

    np.testing.assert_allclose(app.board.X[2], [3, 1], atol=0.02)
    expected = cl.solve(cl.HardMarginSVM(app.board.X, app.board.y))
    boundary = app.scene.boundary.get_xydata()[:-1]
    np.testing.assert_allclose(boundary[:, 1], 2, atol=0.05)
    np.testing.assert_allclose(expected.decision_function(boundary), 0, atol=1e-6)
    np.testing.assert_array_equal(app.scene.rings.get_xydata(), app.board.X[expected.support])
    np.testing.assert_allclose(app.readout.heads[1].get_ydata(), expected.alpha[:2] / expected.alpha.max(), atol=1e-6)
    assert float(app.readout.cells[1].get_text()) == pytest.approx(expected.objective)
    assert student.verdict == "Certified: 7 of 7 checks"

    student.send("button_release", student.at([3, 1]))
    student.send("motion_notify", student.at([1, 2]))
    np.testing.assert_allclose(app.board.X[2], [3, 1], atol=0.02)


def test_a_drag_skips_the_full_draw_yet_leaves_the_same_pixels():
    student, draws = Student(kernel="RBF"), []
    student.canvas.mpl_connect("draw_event", draws.append)
    before = student.pixels
    student.drag(student.app.board.X[0], [2, -2])
    student.slide("C", 30)
    quick = student.pixels
    assert draws == []
    assert (quick != before).any()
    student.canvas.draw()
    np.testing.assert_array_equal(quick, student.pixels)


def test_saving_a_picture_leaves_no_trace():
    student = Student()
    before = student.pixels
    student.app.figure.savefig(io.BytesIO(), dpi=40)
    student.app.refresh()
    np.testing.assert_array_equal(before, student.pixels)


def test_add_and_remove():
    student = Student(*TEXTBOOK)
    board = student.app.board
    student.click(student.at([2, 3]))
    student.choose("tool", "adds ●")
    student.click(student.at([2, 1]))
    assert board.y.tolist() == [1, 1, -1, 1, -1]
    student.click(student.at([4, 3]), button=3)
    student.click(student.at([3, 2]), button=3)  # nothing is there
    student.choose("tool", "removes")
    student.click(student.at([1, 1]))
    np.testing.assert_allclose(student.app.outcome.solution.problem.X, [[3, 3], [2, 3], [2, 1]], atol=0.02)


def test_a_sample_cannot_be_dragged_out_of_sight():
    student = Student()
    student.drag(student.app.board.X[0], [40, -40])
    assert student.app.board.X[0].tolist() == [4, -3.5]


def test_controls_reach_the_problem():
    student = Student()
    student.choose("kernel", "RBF")
    student.slide("C", 100)
    student.slide("gamma", 0.1)
    problem = student.app.outcome.solution.problem
    assert (problem.C, problem.kernel.gamma) == pytest.approx((100, 0.1), rel=0.11)
    assert student.app.controls.sliders["C"].valtext.get_text() == f"{problem.C:g}"
    student.choose("model", "logistic, penalised")
    assert student.app.outcome.solution.problem.l2 == pytest.approx(1 / (40 * problem.C))


def test_the_witness_comes_and_goes():
    student = Student([[0, 0], [4, 0], [0, 4], [4, 4]], [-1, -1, -1, 1], model="hard margin")
    app = student.app
    student.drag([4, 4], [1, 1])
    assert student.verdict == "Not separable"
    np.testing.assert_allclose(app.scene.star.get_xydata(), app.board.X[3:])
    assert len(app.scene.hulls[0].get_xdata()) == 4
    assert len(app.scene.boundary.get_xdata()) == 0
    student.drag([1, 1], [3, 3])
    assert student.verdict.startswith("Certified")
    assert len(app.scene.star.get_xdata()) == 0


def test_separation_under_logistic_regression():
    student = Student(model="logistic")
    assert student.verdict == "No estimate exists"
    assert student.app.scene.arrow.get_visible()
    student.press("overlap")
    assert student.verdict.startswith("Certified")
    assert not student.app.scene.arrow.get_visible()


@pytest.mark.parametrize(("model", "kernel"), [*((model, "linear") for model in MODELS), ("hard margin", "RBF")])
def test_no_points_one_class_and_coincident_points(model, kernel):
    student = Student(model=model, kernel=kernel)
    student.press("clear")
    student.click(student.at([0, 0]), button=3)
    student.click(student.at([0, 0]))
    assert student.verdict == "Two classes are needed"
    student.choose("tool", "adds ●")
    student.click(student.at([1, 1]))
    assert student.verdict.startswith("No estimate" if model == "logistic" else "Certified")
    student.drag([0, 0], [9, 9])
    student.drag([1, 1], [9, 9])
    assert student.app.board.X.tolist() == [[4, 3.5], [4, 3.5]]
    assert student.verdict.startswith("Not separable" if model in ("hard margin", "perceptron") else "Certified")


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_example_under_every_kernel(kernel):
    student = Student(model="hard margin", kernel=kernel)
    for name in EXAMPLES[:-1]:
        student.press(name)
        separable = {"apart": True, "overlap": kernel in ("RBF", "Laplacian")}.get(name, kernel != "linear")
        assert student.verdict.startswith("Certified" if separable else "Not separable"), name


def test_an_answer_cut_short_is_marked_and_then_finished(monkeypatch):
    student, solve = Student(), Board.solve

    def hurried(board, seconds):
        fit = solve(board).solution
        if seconds > 1:
            return Outcome(fit)
        fit = type(fit)(**vars(fit) | {"certificate": cl.verify(fit.problem, w=2 * fit.w, b=fit.b)})
        return Outcome(fit, cl.NotCertifiedError("The time limit passed.", solution=fit))

    monkeypatch.setattr(window, "MOVING_SECONDS", 0.01)
    monkeypatch.setattr(Board, "solve", hurried)
    slider = student.app.controls.sliders["C"].ax.transAxes.transform((0.5, 0.5))
    for pixel in (student.at([0, 3]), slider):
        student.send("button_press", pixel)
        assert student.verdict.startswith("NOT certified")
        student.send("button_release", pixel)
        assert student.verdict.startswith("Certified")


def test_says_that_it_is_compiling_before_it_does(monkeypatch):
    student, seen = Student(), []
    monkeypatch.setattr(student.canvas, "required_interactive_framework", "tk")
    monkeypatch.setattr(plt, "show", lambda: None)
    monkeypatch.setattr(Board, "rehearse", lambda board: seen.append((student.verdict, student.pixels)))
    student.app.show()
    before = student.pixels
    for name in ("RBF", "linear", "RBF"):
        student.choose("kernel", name)
    ((verdict, pixels),) = seen
    assert verdict == "Preparing the solver…"
    assert (pixels != before).any()


def test_closing_the_window_during_a_wait_paints_nothing_more(monkeypatch):
    student, frames = Student(), []
    monkeypatch.setattr(Board, "rehearse", lambda board: CloseEvent("close_event", student.canvas)._process())
    monkeypatch.setattr(student.canvas, "blit", frames.append)
    student.choose("kernel", "RBF")
    assert frames == []


def test_lives_as_long_as_its_figure():
    Playground()
    gc.collect()
    figure = plt.gcf()
    MouseEvent("button_press_event", figure.canvas, *figure.axes[0].transData.transform([-3, 3]), button=1)._process()
    assert len(figure.playground.board.y) == 41


def test_a_browser_gets_one_whole_frame_for_many_moves(monkeypatch):
    browser = []

    class Socket:
        send_json = send_binary = browser.append

    def in_a_browser():
        figure = plt.Figure((11.5, 5.93))
        FigureCanvasWebAggCore.new_manager(figure, 1).web_sockets.add(Socket())
        return figure

    monkeypatch.setattr(window, "_new_figure", in_a_browser)
    student = Student()
    student.canvas.handle_event({"type": "draw"})
    browser.clear()
    student.drag(student.app.board.X[0], [2, -2])
    assert {message["type"] for message in browser} == {"draw"}
    student.canvas.handle_event({"type": "draw"})
    (frame,) = (message for message in browser if isinstance(message, bytes))
    np.testing.assert_array_equal((plt.imread(io.BytesIO(frame)) * 255).round(), student.pixels)


def test_starts_from_a_data_frame_and_leaves_it_alone():
    frame = pd.DataFrame({r"$\oops{$": [1000.0, 2000, 4000], "size": [0.1, 0.3, 0.2]})
    student = Student(frame, ["no", "no", "yes"])
    student.drag([1000, 0.1], [1500, 0.2])
    np.testing.assert_allclose(student.app.board.X[0], [1500, 0.2], rtol=0.01)
    assert frame.iloc[0].tolist() == [1000, 0.1]


@pytest.mark.parametrize(
    ("cause", "arguments"),
    [
        ("two columns", {"X": np.eye(3), "y": [0, 1, 1]}),
        ("at most 1,000 rows", {"X": np.ones((1002, 2)), "y": [0, 1] * 501}),
        ("y is missing", {"X": np.eye(2)}),
        ("model must be one of", {"model": "forest"}),
        ("kernel must be one of", {"kernel": cl.kernels.RBF()}),
        ("C must be greater", {"C": 0}),
    ],
)
def test_refuses_by_name(cause, arguments):
    with pytest.raises(cl.InvalidProblemError, match=cause):
        Playground(**arguments)
    assert plt.get_fignums() == []


def test_a_backend_that_only_draws_pictures_is_refused():
    with pytest.raises(cl.ConvexlinError, match="%matplotlib widget"):
        Playground().show()
    assert plt.get_fignums() == []


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_a_window_backend_without_a_display_is_refused():
    environment = {name: value for name, value in os.environ.items() if not name.endswith("DISPLAY")}
    code = "from convexlin.teaching import Playground; Playground().show()"
    run = subprocess.run(
        [sys.executable, "-c", code], env=environment | {"MPLBACKEND": "tkagg"}, capture_output=True, text=True
    )
    assert "ConvexlinError: The playground needs a" in run.stderr
