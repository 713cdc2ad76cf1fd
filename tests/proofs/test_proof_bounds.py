"""Enclosures, compared with optima that are known exactly or to 80 digits."""

import decimal
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from reference_data import data_file, published
from sklearn.datasets import load_breast_cancer, load_svmlight_file

import convexlin as cl
from convexlin.kernels import RBF, Laplacian, Polynomial
from convexlin.proofs import NoProofError


@pytest.fixture(autouse=True)
def _many_digits():
    with decimal.localcontext(prec=80):
        yield


def proved(problem):
    proof = cl.prove(cl.solve(problem))
    assert proof.exact is None
    assert 0 <= proof.upper - proof.lower <= proof.lower / 10**7
    return proof


def noisy_data(seed, n=25):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, np.append([True, False], X[2:, 0] + rng.normal(size=n - 2) > 0), rng


@pytest.mark.parametrize("seed", range(40))
def test_two_points_under_a_radial_kernel(seed):
    """With ``q = 1 − k(x, z)``, the dual is ``2α − α²(q + ridge)`` on an interval."""
    rng = np.random.default_rng(seed)
    scale, C = 10.0 ** rng.integers(-6, 7), 10.0 ** rng.integers(-8, 9)
    X, power, loss = rng.normal(size=(2, 3)) * scale, 1 + seed % 2, ("hinge", "squared_hinge")[seed // 2 % 2]
    kernel = (Laplacian, RBF)[power - 1](10.0 ** rng.integers(-3, 3) / scale**power)
    q = 1 - (-Decimal(kernel.gamma) * sum(abs(Decimal(x) - Decimal(z)) ** power for x, z in X.T)).exp()
    q += 0 if loss == "hinge" else 1 / (2 * Decimal(C))
    alpha = min(1 / q, Decimal(C)) if loss == "hinge" else 1 / q
    proof = proved(cl.SoftMarginSVM(X, [0, 1], C=C, kernel=kernel, loss=loss))
    assert proof.lower <= Fraction(2 * alpha - alpha**2 * q) <= proof.upper


@pytest.mark.parametrize(("x", "l2"), [(1, 0.3), (1e-6, 1e-8), (1e6, 1e-8), (1e3, 1e3)])
def test_two_points_under_the_logistic_loss(x, l2):
    proof = proved(cl.Logistic([[-x], [x]], [0, 1], l2=l2))
    curvature, low, high = Decimal(l2) / Decimal(x) ** 2, Decimal(0), Decimal(100)
    for _ in range(200):  # bisect for the margin at which the slope is 0
        margin = (low + high) / 2
        low, high = (margin, high) if curvature * margin < 1 / (1 + margin.exp()) else (low, margin)
    assert proof.lower <= Fraction((1 + (-margin).exp()).ln() + curvature * margin**2 / 2) <= proof.upper


@pytest.mark.parametrize("seed", range(40))
def test_bounds_from_a_wrong_active_set_hold_the_exact_optimum(seed):
    X, y, rng = noisy_data(seed)
    options = {
        "kernel": Polynomial(2) if seed % 3 else None,
        "intercept": seed % 5 > 0,
        "sample_weight": rng.random(25),
    }
    fit = cl.solve(cl.SoftMarginSVM(X, y, C=3.0, loss=("hinge", "squared_hinge")[seed % 2], **options))
    alpha = fit.alpha + 10.0 ** -rng.integers(1, 4) * rng.random(25)
    alpha[rng.choice(fit.support)] = 0
    with pytest.raises(NoProofError) as refusal:
        cl.prove(replace(fit, alpha=alpha), time_limit=0)
    bounds = refusal.value.proof
    assert bounds.exact is None
    assert "time_limit" in bounds.reason
    assert bounds.lower < cl.prove(fit).exact.objective <= bounds.upper


@pytest.mark.parametrize("kernel", [RBF(0.01), Laplacian(0.3)])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("C", [1e-8, 1.0, 1e8])
@pytest.mark.parametrize("intercept", [True, False])
def test_radial_kernels_with_duplicates_and_weights(kernel, loss, C, intercept):
    X, y, rng = noisy_data(0)
    X[-3:], X[:, 1] = X[:3], X[:, 1] * (X[:, 1] > 0)
    weights = np.append([1, 1], rng.integers(0, 3, 23))
    options = {"C": C, "kernel": kernel, "loss": loss, "intercept": intercept}
    weighted = proved(cl.SoftMarginSVM(scipy.sparse.csr_array(X), y, sample_weight=weights, **options))
    repeated = proved(cl.SoftMarginSVM(X.repeat(weights, axis=0), y.repeat(weights), **options))
    assert max(weighted.lower, repeated.lower) <= min(weighted.upper, repeated.upper)


@pytest.mark.parametrize(
    "build",
    [
        lambda X, y: cl.Logistic(X, y, l2=1e-8),
        lambda X, y: cl.Logistic(X, y, l2=1e-3, l1=1e-2, intercept=False, sample_weight=np.arange(569) % 3),
        lambda X, y: cl.Logistic(X[10:25], y[10:25], l2=1e-4),
        lambda X, y: cl.SoftMarginSVM(X[:150], y[:150], kernel=Laplacian(1e-3)),
        lambda X, y: cl.HardMarginSVM(X[:100], y[:100], kernel=RBF(1e-4)),
        lambda X, y: cl.SoftMarginSVM(X[:40] * 1e90, y[:40], kernel=RBF(1e9)),
        lambda X, y: cl.SoftMarginSVM(X[:40] * 0, y[:40], kernel=Laplacian(1)),
    ],
)
@pytest.mark.parametrize("tol", [1e-8, 1e-3])
def test_breast_cancer_is_enclosed_narrowly_even_from_a_loose_fit(build, tol):
    fit = cl.solve(build(*load_breast_cancer(return_X_y=True)), tol=tol)
    proof = cl.prove(fit)
    assert 0 <= proof.relative_width <= 1e-7
    assert float(proof.upper) == pytest.approx(fit.objective, rel=tol + 1e-7)
    assert float(proof.lower + proof.solution_gap) == pytest.approx(fit.objective, rel=1e-9)


def test_printed_bounds_are_rounded_outward():
    proof = cl.Proof(model="model", lower=Fraction(2, 3), upper=Fraction(4, 3), reason="because")
    assert "0.66666666666666666 ≤ optimal value ≤ 1.3333333333333334" in str(proof)
    assert "Exact" not in str(proof)


def test_heart_scale_matches_libsvm():
    proof = proved(cl.SoftMarginSVM(*load_svmlight_file(data_file("libsvm/heart_scale")), kernel=RBF(1 / 13)))
    assert float(proof.upper) == pytest.approx(-published("heart_scale_rbf")["published"]["obj"], rel=1e-6)
