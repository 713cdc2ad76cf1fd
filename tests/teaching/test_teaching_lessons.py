"""Every lesson runs. Each exercise rejects the blank answer, and accepts one that was worked out without a solver."""

import ast
import re
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import nbformat
import pytest

from convexlin.teaching import Grade

LESSONS = sorted((Path(__file__).parents[2] / "examples" / "lessons").glob("*.ipynb"))
ANSWERS = {
    "1-least-squares": [
        ["1.4", "0.9", "[0.1, 0.7, -1.7, 0.9]"],
        ["1.17", "1.25"],
        ["np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]"],
    ],
    "2-perceptron": [["[2, 2]", "-3"], ["[2, 2, -4]", "-1"], ["[0.33, 0.33]"]],
    "3-logistic": [
        ["2.197", "-1.099"],
        ["[[-0.693, 0, 0.693]]", "[0.693, 0, 0]"],
        ["0.401", "[0.401, 0.401]"],
    ],
    "4-widest-margin": [
        ["[1, 1]", "-1", "[1, 0.5, 0.5, 0]"],
        ["[0, 0.5, 0, 0.5]"],
        ["cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2", "[alpha >= 0, y @ alpha == 0]"],
    ],
    "5-soft-margins": [
        ["1", "-2"],
        ["[0.5, 0.5]", "0.3"],
        ["(y - X @ w)[np.where(y > 0, alpha < C, alpha > 0)].max()"],
    ],
    "6-kernels": [["[0, 0.667]", "-1.667"], ["[0.125] * 4", "0"], ["[1.582] * 2", "0"]],
    "7-smo": [
        ["[0.25, 0.25]"],
        ["[0.1, 0.1]", "[0.2, 0.2]", "-1.2"],
        ["K[i, i] + K[j, j] - 2 * K[i, j]", "min(up[i], down[j])"],
    ],
    "8-when-optimal-is-wrong": [
        ["y * alpha"],
        ["[0.5, 0.5]", "-2", "[0.25, 0, 0.25]"],
        ["0.5", "-500_000_001"],
    ],
}


def run(source, namespace):
    """Execute a cell, and return the value of its last expression, as a notebook would show it."""
    tree = ast.parse(source)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<cell>", "exec"), namespace)
    return eval(compile(ast.Expression(last.value), "<cell>", "eval"), namespace) if last else None


def test_every_lesson_has_answers():
    assert [lesson.stem for lesson in LESSONS] == list(ANSWERS)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_lesson(lesson):
    matplotlib.use("Agg")
    notebook, namespace, answers = nbformat.read(lesson, as_version=4), {}, list(ANSWERS[lesson.stem])
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        assert not cell.outputs
        shown = run(cell.source, namespace)
        plt.close("all")
        if "exercise" in cell.metadata.get("tags", ()):
            assert isinstance(shown, Grade)
            assert not shown.ok
            pieces, blanks = re.split(r"(?<== )\.\.\.", cell.source), [*answers.pop(0), ""]
            run("".join(piece + blank for piece, blank in zip(pieces, blanks, strict=True)), namespace).require()
    assert not answers
    assert notebook.cells[-1].metadata.tags == ["exercise"]


def test_novikoff_s_bound_holds_in_the_lesson(capsys):
    cells = [cell.source for cell in nbformat.read(LESSONS[1], as_version=4).cells if cell.cell_type == "code"]
    namespace = {}
    run(cells[0], namespace)
    run(next(cell for cell in cells if "gamma =" in cell), namespace)
    # R² = 4² + 3² + 1, and the shortest padded separator is (½, ½, −2).
    assert capsys.readouterr().out == f"17 updates; the bound is {26 * 4.5:.0f}\n"
