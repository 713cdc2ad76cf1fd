"""Each check can fail, and the bounds hold whatever the point."""

import json

import numpy as np
import pytest
from models import LINEAR, MODELS, OPTIMISING, build, data_for, failed

import convexlin as cl

SVMS = [name for name in OPTIMISING if MODELS[name][0] in (cl.HardMarginSVM, cl.SoftMarginSVM)]


def corrupted(name, **changes):
    """The checks that fail once parts of the true solution are changed."""
    problem = build(name)
    fit = cl.solve(problem)
    parts = {"w": fit.w, "b": fit.b, "alpha": fit.alpha}
    assert cl.verify(problem, **parts).ok or (fit.w is None and isinstance(problem, cl.Perceptron))
    certificate = cl.verify(
        problem, **parts | {part: change(np.array(parts[part])) for part, change in changes.items()}
    )
    assert not certificate.ok
    return failed(certificate)


def at_largest(change):
    def changed(values):
        place = np.unravel_index(np.abs(values).argmax(), values.shape)
        values[place] = change(values[place])
        return values

    return changed


@pytest.mark.parametrize("name", LINEAR)
def test_scaled_w(name):
    expected = {"stationarity", "w_recovery"} if name in SVMS else {"complementary_slackness"}
    assert corrupted(name, w=lambda w: 1.01 * w) >= expected | {"strong_duality"}


@pytest.mark.parametrize("name", OPTIMISING)
def test_shifted_b(name):
    shift = np.array([0.05, 0, 0]) if "Softmax" in name else 0.05
    assert corrupted(name, b=lambda b: b + shift) >= {"complementary_slackness", *["b_recovery"] * (name in SVMS)}


@pytest.mark.parametrize("name", OPTIMISING)
def test_flipped_multiplier(name):
    assert "dual_feasibility" in corrupted(name, alpha=at_largest(lambda value: -value))


@pytest.mark.parametrize("name", OPTIMISING)
def test_broken_equality(name):
    assert corrupted(name, alpha=at_largest(lambda value: 0.9 * value)) >= {"dual_feasibility"}


@pytest.mark.parametrize("name", [name for name in OPTIMISING if "Softmax" not in name])
def test_signed_multipliers(name):
    y = data_for(name)[1]
    assert "dual_feasibility" in corrupted(name, alpha=lambda alpha: np.sign(y - y.mean()) * alpha)


@pytest.mark.parametrize("part", ["w", "b", "alpha"])
@pytest.mark.parametrize("name", [*LINEAR, "perceptron"])
def test_nan(name, part):
    expected = "dual_feasibility" if part == "alpha" else "primal_feasibility"
    assert expected in corrupted(name, **{part: at_largest(lambda value: np.nan)})


def test_perceptron():
    assert "primal_feasibility" in corrupted("perceptron", w=lambda w: -w)
    assert "primal_feasibility" in corrupted("perceptron", b=lambda b: b + 1e3)
    assert "dual_feasibility" in corrupted("perceptron", alpha=lambda alpha: alpha + 0.1)


def test_multiplier_above_its_cap():
    assert "dual_feasibility" in corrupted("soft", alpha=lambda alpha: 1.5 * alpha)


def test_small_gap_is_no_verdict():
    svm = cl.SoftMarginSVM([[-1], [0], [0], [1]], [-1, -1, 1, 1], C=1e8)
    certificate = cl.verify(svm, w=[2], b=0)
    assert certificate.relative_gap < 1e-8
    assert "complementary_slackness" in failed(certificate)


def test_small_gap_does_not_show_that_an_optimum_exists():
    problem = cl.Logistic([[-1], [0], [0], [1]], [-1, -1, 1, 1])
    alpha = 1 / (1 + np.exp([40.0, 0, 0, 40]))
    assert "strong_duality" in failed(cl.verify(problem, w=[40], b=0, alpha=alpha))


@pytest.mark.parametrize("name", OPTIMISING)
def test_dual_bound_never_exceeds_the_optimum(name):
    problem, rng = build(name), np.random.default_rng(1)
    fit = cl.solve(problem)
    for size in 10.0 ** np.arange(-12, 2):
        w = None if fit.w is None else fit.w + size * rng.standard_normal(fit.w.shape)
        certificate = cl.verify(problem, w=w, b=fit.b, alpha=fit.alpha + size * rng.standard_normal(fit.alpha.shape))
        assert certificate.dual_value <= fit.objective * (1 + 1e-12)
        assert certificate.primal_value >= fit.objective * (1 - 1e-12)


@pytest.mark.parametrize("name", [name for name in LINEAR if name != "hard"])
def test_gap_of_a_primal_point_is_its_suboptimality(name):
    problem = build(name)
    fit = cl.solve(problem)
    certificate = cl.verify(problem, w=1.1 * fit.w, b=fit.b)
    assert certificate.gap == pytest.approx(certificate.primal_value - fit.objective, rel=1e-6)
    assert certificate.derived == ("alpha",)
    if certificate.w_error_bound is not None:
        assert certificate.w_error_bound >= 0.1 * np.linalg.norm(fit.w)


@pytest.mark.parametrize("name", SVMS)
def test_gap_of_a_dual_point_is_its_suboptimality(name):
    problem = build(name)
    fit = cl.solve(problem)
    certificate = cl.verify(problem, alpha=0.9 * fit.alpha)
    assert certificate.primal_value == pytest.approx(fit.objective, rel=1e-9)
    assert certificate.gap == pytest.approx(fit.objective - certificate.dual_value, rel=1e-6)
    assert certificate.gap > 1e-3


@pytest.mark.parametrize("name", LINEAR)
def test_each_part_of_the_optimum_passes_alone(name):
    problem = build(name)
    fit = cl.solve(problem)
    for given in (
        {"w": fit.w},
        {"w": fit.w.tolist(), "b": fit.b},
        {"alpha": fit.alpha},
        {"primal": fit},
        {"dual": fit},
    ):
        cl.verify(problem, **given).require()


def test_interval_of_b_with_unbalanced_classes():
    svm = cl.SoftMarginSVM([[-1], [2], [5]], [-1, 1, 1], C=0.1)
    verdicts = [cl.verify(svm, w=[0.3], b=b, alpha=[0.1, 0.1, 0]).ok for b in (-0.7, -0.5, 0, 0.4, 0.41)]
    assert verdicts == [False, True, True, True, False]


def test_certificate_says_what_failed_and_where():
    svm = cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    certificate = cl.verify(svm, w=[0.5, 0.5], b=-1.5, alpha=[0.25, 0, 0.25])
    assert certificate.checks["primal_feasibility"].worst == (2,)
    assert "a margin y·f is below 1, at sample 2" in str(certificate)
    assert "NOT certified" in certificate._repr_html_()
    with pytest.raises(AssertionError, match=r"b is -1\.5, but for this w it must be -2"):
        certificate.require()
    restored = cl.Certificate.from_dict(json.loads(json.dumps(certificate.to_dict(), allow_nan=False)))
    assert str(restored) == str(certificate)
