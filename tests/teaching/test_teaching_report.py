"""The report is read back with an HTML parser."""

import base64
import dataclasses
import subprocess
import sys
from collections import defaultdict
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import convexlin as cl
from convexlin import kernels
from convexlin.teaching import derive, report
from convexlin.teaching.reporting.maths import mathml

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(130, 60))
y = (X[:, 0] + RANDOM.normal(size=130) > 0).astype(int)
TEXTBOOK = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.open, self.tags, self.texts = [], [], defaultdict(list)
        self.feed(source)
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.open += [tag] * (tag not in ("meta", "img"))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, text):
        self.texts[self.open[-1] if self.open else ""].append(text)

    def attribute(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]

    @property
    def pictures(self):
        """The words in each plot, by its name."""
        svgs = [ElementTree.fromstring(base64.b64decode(source.partition(",")[2])) for source in self.attribute("src")]
        names = [alt.removeprefix("Plot: ") for alt in self.attribute("alt")]
        return {name: " ".join(svg.itertext()) for name, svg in zip(names, svgs, strict=True)}


def constrained():
    primal = cl.primal.formulate(cl.LeastSquares(X[:, :3], X[:, 4]))
    return primal.subject_to(primal.variables["w"] >= 0).solve()


CASES = {
    "least squares": (lambda: cl.LeastSquares(X[:, :1], y), "fit"),
    "lasso": (lambda: cl.LeastSquares(X, y, l1=0.05, intercept=False), "fit coefficients"),
    "logistic": (lambda: cl.Logistic(X[:, :2], y), "boundary margins sigmoid multipliers"),
    "softmax": (lambda: cl.Softmax(X[:, :4], np.arange(130) % 3, l2=1), "margins multipliers coefficients"),
    "25 classes": (lambda: cl.Softmax(X[:, :2], np.arange(130) % 25, l2=1), "margins multipliers"),
    "tiny": (lambda: cl.HardMarginSVM(*TEXTBOOK), "boundary margins multipliers"),
    "perceptron": (lambda: cl.Perceptron(*TEXTBOOK), "boundary margins"),
    "w = 0": (lambda: cl.SoftMarginSVM([[1], [1]], [0, 1]), "boundary margins multipliers"),
    "sparse, weighted": (
        lambda: cl.SoftMarginSVM(scipy.sparse.csr_array(X), y, loss="squared_hinge", sample_weight=np.arange(130) % 3),
        "margins multipliers coefficients",
    ),
    "RBF": (lambda: cl.SoftMarginSVM(X[:, :2], y, kernel=kernels.RBF()), "boundary margins multipliers"),
    "precomputed": (lambda: cl.SoftMarginSVM(X @ X.T, y, kernel=kernels.Precomputed()), "margins multipliers"),
    "function": (lambda: cl.SoftMarginSVM(X, y, kernel=lambda A, B: A @ B.T), "margins multipliers"),
    "side constraints": (lambda: constrained().problem, "fit coefficients"),
}


@pytest.mark.parametrize("case", CASES)
def test_every_model_gets_a_whole_page_that_loads_nothing(case):
    build, expected_plots = CASES[case]
    fit = cl.solve(build())
    source = report(fit)
    page = Page(source)
    assert page.texts["h2"] == ["Problem", "Solution", "Plots", "Derivation", "Certificate", "Samples"]
    assert page.texts["h3"] == [section.title for section in derive(fit.problem).sections]
    assert list(page.pictures) == expected_plots.split()
    assert page.texts["strong"][0] == "Certified optimal"
    assert page.texts["mi"]
    assert not any("\\" in text or "&#" in text for tag in ("mi", "mo", "mtext") for text in page.texts[tag])
    assert all(link.startswith("#") and link[1:] in page.attribute("id") for link in page.attribute("href"))
    assert all(picture.startswith("data:image/svg+xml") for picture in page.attribute("src"))
    assert not any(word in source for word in ("<script", "<link", "://", "url(", "@import"))


def test_coefficients_stand_beside_their_names():
    frame = pd.DataFrame(TEXTBOOK[0], columns=["height", "width"])
    source = report(cl.solve(cl.HardMarginSVM(frame * [1, 2], TEXTBOOK[1])))
    for name, value in (("height", "0.2"), ("width", "0.4"), ("intercept b", "−2")):
        assert f"<th>{name}</th><td>{value}</td>" in source


def test_a_small_coefficient_of_a_large_column_is_not_taken_for_rounding():
    fit = cl.solve(cl.LeastSquares([[1, 0], [0, 1e20]], [1, 1], intercept=False))
    assert "1e−20" in Page(report(fit)).texts["td"]


def test_users_text_stays_text():
    names = ["<script>alert(1)</script>", "$\\oops{$ & 宽\0"]
    labels = np.array(["_</td><iframe>", '"><svg onload=1>'])
    fit = cl.solve(cl.Softmax(pd.DataFrame(X[:, :2], columns=names), labels[y], l2=1))
    page = Page(report(fit, title="</title><iframe>&amp;"))
    assert not {"script", "iframe", "svg"} & {tag for tag, _ in page.tags}
    assert page.texts["title"] == page.texts["h1"] == ["</title><iframe>&amp;"]
    assert {names[0], *labels} <= set(page.texts["th"])
    assert all(text in page.pictures["boundary"] for text in (names[0], names[1][:-1], *labels))


def test_mathml_keeps_a_less_than_sign_as_text():
    formula = ElementTree.fromstring(mathml(r"0 < \alpha \text{<b>}"))
    assert "".join(formula.itertext()) == "0<α<b>"


def test_large_data_gives_a_small_page_that_says_what_it_leaves_out():
    many = np.random.default_rng(1).normal(size=(100_000, 60))
    source = report(cl.solve(cl.LeastSquares(many, many @ np.arange(60) + many[::-1, 0])))
    assert len(source) < 500_000
    assert "50 largest of 60 coefficients" in source
    assert "100 of 100,000 samples" in source


def test_an_uncertified_answer_is_named_at_the_top():
    fit = cl.solve(cl.HardMarginSVM(*TEXTBOOK))
    source = report(dataclasses.replace(fit, certificate=cl.verify(fit.problem, w=[1, 1], b=-4)))
    header = source.partition("<header>")[2].partition("</header>")[0]
    assert "NOT certified" in header
    assert "strong duality" in header


def test_the_page_ignores_and_keeps_the_users_matplotlib_state():
    fit = cl.solve(cl.HardMarginSVM(*TEXTBOOK))
    plain, figures = report(fit), plt.get_fignums()
    with plt.style.context("dark_background"):
        assert report(fit) == plain
        assert plt.rcParams["text.color"] == "white"
    assert plt.get_fignums() == figures


def test_refuses_a_problem():
    with pytest.raises(cl.InvalidProblemError, match="solve it first"):
        report(cl.HardMarginSVM(*TEXTBOOK))


def test_a_missing_extra_is_named_on_import():
    code = "import sys; sys.modules['latex2mathml'] = None; from convexlin.teaching import report"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ConvexlinError: This needs latex2mathml" in run.stderr
