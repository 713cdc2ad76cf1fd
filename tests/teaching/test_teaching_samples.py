import numpy as np
import pandas as pd
import pytest

import convexlin as cl
from convexlin.kernels import RBF
from convexlin.teaching import sample_table

rng = np.random.default_rng(0)
Y = np.repeat([-1, 1], 60)
X = rng.normal(size=(120, 2)) + 0.7 * Y[:, None]


def test_all_four_roles_by_hand():
    """With w = 1 and b = 0, these multipliers give Σαy = 0 and Σαyx = 1."""
    table = sample_table(cl.solve(cl.SoftMarginSVM([[-3], [-1], [1], [0.5], [0.25]], [-1, -1, 1, 1, -1], C=1)))
    roles = ["outside the margin", "on the margin", "on the margin", "inside the margin", "misclassified"]
    assert table.role.tolist() == roles
    assert table.margin == pytest.approx([3, 1, 1, 0.5, -0.25])
    assert table.alpha == pytest.approx([0, 0.375, 0.375, 1, 1])
    assert table.slack == pytest.approx([0, 0, 0, 0.5, 1.25])
    assert not table.cap_slackness.any()
    assert table.notes == ("Support vectors (α > 0) that are not on the margin: rows 3, 4.",)


@pytest.mark.parametrize("options", [{}, {"kernel": RBF()}, {"loss": "squared_hinge"}, {"sample_weight": Y + 2.0}])
def test_the_columns_agree_with_their_definitions(options):
    fit = cl.solve(cl.SoftMarginSVM(X, Y, **options))
    table, margin = sample_table(fit), Y * fit.decision_function(X)
    assert table.margin == pytest.approx(margin, abs=1e-7)
    assert table.slack == pytest.approx(np.maximum(1 - margin, 0), abs=1e-7)
    assert not table.slackness.round(9).any()
    assert np.array_equal(table.role == "misclassified", fit.predict(X) != Y)
    assert np.array_equal(np.flatnonzero(table.support), fit.support)
    assert len(pd.DataFrame(table.columns)) == len(table) == 120


def test_on_the_margin_is_not_the_same_as_support():
    table = sample_table(cl.solve(cl.HardMarginSVM([[0, 0], [2, 0], [2, 1]], [0, 1, 1])))
    assert table.on_margin.all()
    assert table.support.tolist() == [True, True, False]
    assert table.notes == ("On the margin, yet α = 0, so not support vectors: row 2.",)


def test_it_says_what_is_not_unique():
    square = sample_table(cl.solve(cl.HardMarginSVM([[0, 0], [0, 1], [2, 0], [2, 1]], [0, 0, 1, 1])))
    assert "α is not unique" in str(square)
    assert "b is not" not in str(square)
    assert "every b in [-1, 0.5]" in str(sample_table(cl.solve(cl.SoftMarginSVM([[0], [1]], [0, 1], C=0.5))))


def test_an_uncertified_solution_shows_its_slackness():
    raw = cl.dual.formulate(cl.SoftMarginSVM(X, Y)).solve("SCS", polish=False, eps=1e-2)
    table = sample_table(raw)
    assert "NOT certified" in table.notes[-1]
    assert np.abs(table.slackness).max() > 0


def test_the_other_models():
    fit = cl.solve(cl.LeastSquares(X, Y))
    assert sample_table(fit).score + sample_table(fit).alpha == pytest.approx(Y)
    assert set(sample_table(cl.solve(cl.Logistic(X, Y))).role) == {"classified correctly", "misclassified"}
    softmax = sample_table(cl.solve(cl.Softmax(X, np.arange(120) // 40)))
    assert np.array_equal(softmax.margin < 0, softmax.role == "misclassified")
    assert "α2 is the probability of 2" in str(softmax)
    assert (sample_table(cl.solve(cl.Perceptron(X + 5 * Y[:, None], Y))).margin >= 1).all()


def test_long_tables_keep_the_margin_and_labels_stay_text():
    table = sample_table(cl.solve(cl.SoftMarginSVM(X, np.where(Y > 0, "<b>&", "a\n\x1b[2J"))))
    page = table._repr_html_()
    assert page.count("<tr>") == 41
    assert page.count("<td>on the margin") == table.on_margin.sum() > 0
    assert "40 of 120" in page
    assert "<b>" not in page
    assert "&lt;b&gt;&amp;" in page
    assert "\x1b" not in str(table)
    assert table.html(max_rows=None).count("<tr>") == 121
    with pytest.raises(cl.InvalidProblemError, match="max_rows"):
        table.html(max_rows=0)
    with pytest.raises(cl.InvalidProblemError, match="must be a Solution"):
        sample_table(cl.SoftMarginSVM(X, Y))
