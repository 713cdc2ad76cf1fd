"""The gap means the same whatever the objective's sign or size, and a dual value above the primal is an error."""

from dataclasses import dataclass

import numpy as np
import pytest
import scipy.linalg
from definitions import data_for_loss
from models import failed

import convexlin as cl
from convexlin.penalties import ElasticNet


@dataclass(frozen=True)
class LoweredPoisson(cl.losses.Poisson):
    drop: float = 0.0

    def value(self, y, f):
        return super().value(y, f) - self.drop

    def conjugate(self, y, g):
        return super().conjugate(y, g) + self.drop


@dataclass(frozen=True)
class WrongConjugate(cl.losses.Poisson):
    error: float = 0.0

    def conjugate(self, y, g):
        return super().conjugate(y, g) + self.error


@pytest.mark.parametrize("penalty", [None, ElasticNet(l2=0.1), ElasticNet(l1=0.03)], ids=str)
@pytest.mark.parametrize("drop", [2.0, 100.0])
def test_a_negative_objective_with_a_gap_fails(drop, penalty):
    X, y = data_for_loss("poisson")
    problem = cl.Model(X, y, loss=LoweredPoisson(drop), penalty=penalty)
    fit = cl.solve(problem)

    def objective(w):
        f = X @ w + fit.b
        cost = 0 if penalty is None else penalty.l1 * np.abs(w).sum() + penalty.l2 * (w @ w) / 2
        return np.mean(np.exp(f) - y * f + y * np.log(np.maximum(y, 1)) - y) + cost - drop

    assert fit.objective == pytest.approx(objective(fit.w), rel=1e-12)
    certificate = cl.verify(problem, w=1.1 * fit.w, b=fit.b, alpha=fit.alpha)
    assert certificate.primal_value < 0
    assert certificate.gap == pytest.approx(objective(1.1 * fit.w) - objective(fit.w), rel=1e-6)
    assert certificate.relative_gap > 0
    assert "strong_duality" in failed(certificate)


def test_an_objective_of_zero_is_certified():
    X, y = data_for_loss("poisson")
    least = cl.solve(cl.Model(X, y, loss=cl.losses.Poisson())).objective
    assert cl.solve(cl.Model(X, y, loss=LoweredPoisson(least))).objective == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("options", [{}, {"bounds": (0, None)}, {"kernel": cl.kernels.RBF(0.5)}], ids=str)
@pytest.mark.parametrize("error", [1e-6, 0.1])
def test_a_wrong_conjugate_is_never_certified(error, options):
    X, y = data_for_loss("poisson")
    with pytest.raises(cl.WeakDualityError, match="conjugate of the WrongConjugate loss"):
        cl.solve(cl.Model(X, y, loss=WrongConjugate(-error), penalty=ElasticNet(l2=0.1), **options))
    with pytest.raises(cl.NotCertifiedError, match="above the dual bound"):
        cl.solve(cl.Model(X, y, loss=WrongConjugate(error), penalty=ElasticNet(l2=0.1), **options))


def line_with_noise(noise, level=0.0):
    rng = np.random.default_rng(5)
    X, w = rng.uniform(-3, 3, (80, 3)), np.array([np.pi, -np.e, 2**0.5])
    return X, X @ w + level + noise * rng.standard_normal(80), w


@pytest.mark.parametrize("level", [0, 1e3])
@pytest.mark.parametrize("noise", [1e-3, 1e-5, 1e-7])
def test_a_fit_with_little_noise_is_not_exact(noise, level):
    X, y, _ = line_with_noise(noise, level)
    design = np.column_stack([X, np.ones(80)])
    best = scipy.linalg.lstsq(design, y)[0]
    worse = best + np.array([noise, 0, 0, 0])
    assert np.sum((y - design @ worse) ** 2) > 2 * np.sum((y - design @ best) ** 2)
    assert cl.verify(cl.LeastSquares(X, y), w=best[:-1], b=best[-1]).ok
    assert "strong_duality" in failed(cl.verify(cl.LeastSquares(X, y), w=worse[:-1], b=worse[-1]))


@pytest.mark.parametrize("loss", [cl.losses.Huber(1.0), cl.losses.Quantile(0.5)], ids=str)
@pytest.mark.parametrize("noise", [1e-3, 1e-5, 1e-7])
def test_nor_is_a_robust_one(noise, loss):
    X, y, w = line_with_noise(noise)
    assert not cl.verify(cl.Model(X, y, loss=loss), w=w + 3 * noise, b=0).ok


@pytest.mark.parametrize("b", [0, 1 / 3])
@pytest.mark.parametrize("loss", [cl.losses.Squared(), cl.losses.Huber(1.0), cl.losses.Quantile(0.3)], ids=str)
def test_an_exact_fit_passes_to_ten_digits_and_not_to_four(loss, b):
    X, y, w = line_with_noise(0, b)
    problem = cl.Model(X, y, loss=loss, intercept=bool(b))
    cl.verify(problem, w=w.round(9), b=round(b, 10)).require()
    assert not cl.verify(problem, w=w.round(3), b=round(b, 4)).ok


@pytest.mark.parametrize("loss", [cl.losses.Quantile(0.3), cl.losses.EpsilonInsensitive(0.0)], ids=str)
@pytest.mark.parametrize("l2", [1e-14, 1.0])
def test_a_constant_target_under_a_ridge_is_an_exact_fit(loss, l2):
    X = line_with_noise(0)[0]
    fit = cl.solve(cl.Model(X, np.full(80, 0.7), loss=loss, penalty=ElasticNet(l2=l2)))
    assert fit.predict(X) == pytest.approx(0.7, rel=1e-9)
