"""Any loss with any penalty goes through a file and comes back."""

import datetime
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import convexlin as cl
from convexlin import losses
from convexlin.kernels import RBF, Polynomial, Precomputed
from convexlin.penalties import ElasticNet, GroupLasso

rng = np.random.default_rng(3)
X, NEW = rng.normal(size=(37, 3)), rng.normal(size=(9, 3))
AMOUNT = np.exp(X[:, 0] / 2 + rng.normal(size=37) / 3)
SIDE = np.where(X[:, 0] + rng.normal(size=37) > 0, "up", "down")
THREE = np.array(["a", "b", "c"])[np.arange(37) % 3]


@dataclass(frozen=True)
class Counts(losses.Poisson):
    secret: str = "a note on the training rows"


class Choices(losses.Softmax):
    pass


TARGETS = {
    losses.Squared(): AMOUNT,
    losses.Huber(0.4): AMOUNT,
    losses.Quantile(0.3): AMOUNT,
    losses.EpsilonInsensitive(0.1): AMOUNT,
    losses.Poisson(): AMOUNT,
    losses.Gamma(): AMOUNT,
    losses.Tweedie(1.5): AMOUNT,
    losses.Binomial(): AMOUNT / (1 + AMOUNT),
    losses.Logistic(): SIDE,
    losses.Hinge(): SIDE,
    losses.SquaredHinge(): SIDE,
    losses.Softmax(): THREE,
    Counts(): AMOUNT,
    Choices(): THREE,
}
SETTINGS = {
    "ridge": {"penalty": ElasticNet(l2=0.1)},
    "lasso": {"penalty": ElasticNet(l1=[0, 0.02, 0.05])},
    "groups": {"penalty": GroupLasso([[0, 1], [2]], 0.03)},
    "bounds": {"penalty": ElasticNet(l2=0.1), "bounds": (0, None)},
    "kernel": {"penalty": ElasticNet(l2=0.1), "kernel": RBF(0.5)},
}


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(fit, duals=False):
        fit.save(tmp_path / "model", duals=duals)
        model = cl.load(tmp_path / "model")
        model.save(tmp_path / "again", duals=duals)
        assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()
        assert type(model) is type(fit)
        return model

    return through_a_file


def assert_same_predictions(model, fit, new, **options):
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(fit, method):
            ours, theirs = (getattr(one, method)(new, **options) for one in (model, fit))
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("loss", TARGETS, ids=lambda loss: loss.name)
def test_every_pair_predicts_the_same_once_loaded(loss, setting, reloaded):
    shape = (3,) if TARGETS[loss] is THREE else ()
    offsets = np.random.default_rng(0).normal(size=(46, *shape)) / 5
    fit = cl.solve(cl.Model(X, TARGETS[loss], loss=loss, offset=offsets[:37], **SETTINGS[setting]))
    model = reloaded(fit)
    assert_same_predictions(model, fit, NEW)
    assert_same_predictions(model, fit, NEW, offset=offsets[37:])
    assert model.link == loss.link
    assert model.had_offset
    is_ours = hasattr(losses, loss.name)
    assert model.options == {"loss": loss if is_ours else loss.name, "penalty": SETTINGS[setting]["penalty"]}
    assert cl.verify(fit.problem, primal=model).ok
    np.testing.assert_array_equal(reloaded(fit, duals=True).alpha, fit.alpha)


@pytest.mark.parametrize(("preset", "y"), [(cl.LeastSquares, AMOUNT), (cl.Logistic, SIDE), (cl.Softmax, THREE)])
def test_the_regressions_keep_their_kernels(preset, y, reloaded):
    for rows, new, kernel in [(scipy.sparse.csr_array(X), NEW, RBF(0.3)), (X @ X.T, NEW @ X.T, Precomputed())]:
        fit = cl.solve(preset(rows, y, l2=0.1, kernel=kernel))
        assert_same_predictions(reloaded(fit), fit, new)


DAY = datetime.date(2024, 5, 1)


@pytest.mark.parametrize(
    ("given", "loaded"),
    [
        (np.array([0, 0.5, 1], np.float32), np.array([0, 0.5, 1])),
        ((None, 0.5, np.int64(1)), (None, 0.5, 1)),
        ({"b": np.float32(0.5), 0: 1}, {"b": 0.5, 0: 1}),
        ({DAY: 2.0}, {"2024-05-01": 2.0}),
        (pd.Series({"b": 0.5, "a": 1.0}), {"b": 0.5, "a": 1.0}),
        (range(3), np.arange(3)),
    ],
    ids=["array", "tuple", "dict", "date", "series", "range"],
)
def test_strengths_by_column_state_the_same_problem_again(given, loaded, reloaded):
    frame = pd.DataFrame(X, columns=["a", "b", "2024-05-01"])
    fit = cl.solve(cl.LeastSquares(frame, AMOUNT, l2=given))
    model = reloaded(fit)
    assert repr(model.options["l2"]) == repr(loaded)
    np.testing.assert_array_equal(cl.solve(cl.LeastSquares(frame, AMOUNT, **model.options)).w, fit.w)


def test_neither_the_offset_nor_what_a_loss_holds_is_written(tmp_path):
    offset = np.random.default_rng(1).normal(size=37)
    cl.solve(cl.Model(X, AMOUNT, loss=Counts(), offset=offset, bounds=(0, 0.1))).save(tmp_path / "model")
    with np.load(tmp_path / "model") as stored:
        assert set(stored) == {"model.json", "coefficients", "b"}
        assert b"training rows" not in stored["model.json"]
        assert not any(f"{value:.12f}"[:10].encode() in stored["model.json"] for value in offset)


def test_a_link_of_ones_own_is_refused_whatever_its_name(tmp_path):
    class Doubled(losses.Poisson):
        link = losses.Link("log", lambda mean: np.log(mean / 2), lambda f: 2 * np.exp(f))

    with pytest.raises(cl.InvalidProblemError, match="link of its own"):
        cl.solve(cl.Model(X, AMOUNT, loss=Doubled())).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_several_fits_of_a_composed_model(reloaded):
    grouped = cl.Model(X, AMOUNT, loss=losses.Poisson(), penalty=GroupLasso([[0], [1, 2]], 1))
    fits = cl.path(grouped, strength=[0.1, 0.01])
    for model, fit in zip(reloaded(fits), fits, strict=True):
        assert_same_predictions(model, fit, NEW)
        assert model.options == fit.options
    for fit in (
        cl.one_vs_rest(cl.Model, X, THREE, loss=losses.Hinge(), penalty=ElasticNet(l1=0.01)),
        cl.one_vs_rest(cl.Logistic, X, THREE, l2=0.1, kernel=RBF()),
        cl.multilabel(X, X[:, :2] > 0, l2=0.1, kernel=RBF()),
    ):
        assert_same_predictions(reloaded(fit), fit, NEW)


def test_a_row_on_which_the_kernel_overflows_gets_no_class(reloaded):
    model = reloaded(cl.solve(cl.SoftMarginSVM(X, SIDE, kernel=Polynomial(6, 0.1))))
    with pytest.raises(cl.InvalidProblemError, match=r"overflow.*row 1"):
        model.predict([[1, 1, 1], [1e60, 0, 0]])
