import datetime
import decimal
import enum
import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import load_svmlight_file

import convexlin as cl
from convexlin import kernels

SAMPLES = Path(__file__).parents[1] / "saved_models"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(40, 3)), rng.normal(size=(15, 3))
CLEAN = np.sign(X[:, 0] + X[:, 1])
NOISY = np.sign(X[:, 0] + rng.normal(size=40))
FAR = np.array([1e6, 0, 0])

FITS = {
    "least squares": (lambda: cl.LeastSquares(X, X[:, 0] + NOISY), NEW),
    "logistic": (lambda: cl.Logistic(X, NOISY, intercept=False), NEW),
    "softmax": (lambda: cl.Softmax(X, np.arange(40) % 3, l2=0.1), NEW),
    "hard margin": (lambda: cl.HardMarginSVM(X, CLEAN), NEW),
    "no margin": (lambda: cl.SoftMarginSVM(np.zeros((40, 3)), NOISY), NEW),
    "perceptron": (lambda: cl.Perceptron(X, CLEAN), NEW),
    "rbf far from 0": (lambda: cl.SoftMarginSVM(X + FAR, NOISY, kernel=kernels.RBF(0.5)), NEW + FAR),
    "laplacian": (lambda: cl.SoftMarginSVM(X, NOISY, kernel=kernels.Laplacian(0.5)), NEW),
    "sparse": (lambda: cl.SoftMarginSVM(scipy.sparse.csr_array(X), NOISY, kernel=kernels.Polynomial(2, 0.5, 2)), NEW),
    "precomputed": (lambda: cl.SoftMarginSVM(X @ X.T, NOISY, kernel=kernels.Precomputed()), NEW @ X.T),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.cvl"


def reloaded(fit, path, duals=False):
    fit.save(path, duals=duals)
    return cl.load(path)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def repack(path, parts, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def sample_data(name):
    file = SAMPLES / EXPECTED[name]["data"]
    if "precomputed" in name:
        sizes = pd.read_csv(file)[["height", "width"]].to_numpy()
        return sizes @ sizes.T
    return pd.read_csv(file) if file.suffix == ".csv" else load_svmlight_file(file)[0]


@pytest.mark.parametrize("name", FITS)
def test_a_loaded_model_is_the_same_model(name, path):
    build, new = FITS[name]
    fit = cl.solve(build())
    model = reloaded(fit, path, duals=True)
    assert type(model) is type(fit)
    for attribute in ("w", "b", "alpha", "objective", "classes", "solver", "support", "b_interval", "margin"):
        np.testing.assert_array_equal(getattr(model, attribute, None), getattr(fit, attribute, None), strict=True)
    for method in ("predict", "decision_function", "predict_proba"):
        if hasattr(fit, method):
            np.testing.assert_array_equal(getattr(model, method)(new), getattr(fit, method)(new), strict=True)
    assert model.certificate.to_dict() == fit.certificate.to_dict()
    with pytest.raises(cl.ConvexlinError, match="training data"):
        _ = model.problem
    first = path.read_bytes()
    model.save(path, duals=True)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 7], dtype=np.int8),
        np.array([0.5, 1.0]),
        np.array([False, True]),
        np.array(["1", "é\n"]),
        np.array([b"a", b"b"]),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
        np.array(["1", "2"], dtype=object),
        np.array([1, 10**30], dtype=object),
        np.array([False, True], dtype=object),
        np.array([decimal.Decimal("0.1"), decimal.Decimal("0.20")]),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
    ],
    ids=repr,
)
def test_labels_keep_their_type(labels, path):
    fit = cl.solve(cl.SoftMarginSVM(X, labels[(NOISY > 0).astype(int)]))
    assert repr(reloaded(fit, path).predict(NEW)) == repr(fit.predict(NEW))


def test_prices_and_column_names_are_kept(path):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    page = cl.primal.formulate(cl.LeastSquares(frame, X @ [1, -1, 2]))
    fit = page.subject_to(page.variables["w"] >= 0, page.variables["b"] == 1).solve()
    model = reloaded(fit, path)
    assert repr(model.prices) == repr(fit.prices)
    assert model.prices[0][1] > 0
    np.testing.assert_array_equal(model.predict(frame[["c", "a", "b"]]), fit.predict(frame))


def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(path):
    path.write_bytes(b"old")
    with pytest.raises(cl.InvalidProblemError, match="Python code"):
        cl.solve(cl.SoftMarginSVM(X, NOISY, kernel=lambda A, B: A @ B.T)).save(path)
    levels = np.array(list(enum.IntEnum("Level", "low high")), dtype=object)
    with pytest.raises(cl.InvalidProblemError, match="type Level"):
        cl.solve(cl.SoftMarginSVM(X, levels[(NOISY > 0).astype(int)])).save(path)
    assert path.read_bytes() == b"old"


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left on device"), cl.InvalidProblemError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_old_file_and_nothing_else(failure, raised, path, monkeypatch):
    def fail(*arguments, **options):
        raise failure

    fit = cl.solve(cl.Logistic(X, NOISY))
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "save", fail)
    with pytest.raises(raised):
        fit.save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"


@pytest.mark.skipif(os.name != "posix", reason="links and modes")
def test_saving_follows_a_link_and_keeps_a_private_file_private(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    cl.solve(cl.Logistic(X, NOISY)).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert cl.load(path).certificate.ok


def members_of(model):
    if isinstance(model, list):
        return model
    return getattr(model, "solutions", None) or [getattr(model, "solution", model)]


def predictor(model):
    return members_of(model)[-1] if isinstance(model, list) or hasattr(model, "updates") else model


@pytest.mark.parametrize("name", EXPECTED)
def test_the_committed_samples_still_open(name):
    model, expected, data = cl.load(SAMPLES / name), EXPECTED[name], sample_data(name)
    assert (type(model).__name__, members_of(model)[0].objective) == (expected["type"], expected["objective"])
    model = predictor(model)
    np.testing.assert_allclose(model.decision_function(data), expected["scores"], rtol=1e-12, atol=1e-12)
    assert model.classes is None or model.predict(data).tolist() == expected["predictions"]


@pytest.mark.parametrize("file", sorted(SAMPLES.glob("v1-*.cvl")), ids=lambda file: file.name)
def test_format_1_opens_whole(file, path):
    with np.load(file) as stored:
        description = json.loads(stored["model.json"])
        for model in (cl.load(file), reloaded(cl.load(file), path, duals=True)):
            np.testing.assert_array_equal(model.alpha, stored["alpha"])
            assert len(model.prices) == description["prices"]
            for number, price in enumerate(model.prices):
                np.testing.assert_array_equal(price, stored[f"price_{number}"])
            assert model.certificate.to_dict().items() >= description["certificate"].items()
            if description["kind"] == "svm":
                assert model.support.tolist() == np.flatnonzero(stored["alpha"]).tolist()
                assert (*model.b_interval, model.margin) == (*stored["b_interval"], stored["margin"])


def test_a_model_from_the_command_line_encodes_its_own_columns():
    model, frame = cl.load(SAMPLES / "v1-softmax.cvl"), sample_data("v1-softmax.cvl")
    numeric = frame[["height", "width"]]
    encoded = np.column_stack([(numeric - numeric.mean()) / numeric.std(ddof=0), pd.get_dummies(frame.soil)])
    for given in (frame, frame.iloc[:, ::-1].rename(columns=str.upper), frame.iloc[:, :3].to_numpy()):
        np.testing.assert_allclose(model.decision_function(given), encoded @ model.w + model.b, atol=1e-14)
    for given, complaint in [
        (encoded, "not yet encoded"),
        (frame.drop(columns="soil"), "named 'soil'"),
        (frame.assign(soil="peat"), "'peat'"),
        (frame.assign(width=np.nan), "NaN"),
        (frame.assign(width="wide"), "'width' has 'wide'"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=complaint):
            model.predict(given)


def test_foreign_newer_and_truncated_files_are_told_apart(path):
    def refused(complaint):
        with pytest.raises(cl.InvalidProblemError, match=complaint):
            cl.load(path)

    refused("cannot be read")
    with pytest.raises(cl.InvalidProblemError, match="null character"):
        cl.load(f"{path}\0")
    whole, parts = (SAMPLES / "v1-logistic.cvl").read_bytes(), members(SAMPLES / "v1-logistic.cvl")
    for content, complaint in [(b"", "empty"), (pickle.dumps({}), "not a convexlin model"), (whole[:-1], "truncated")]:
        path.write_bytes(content)
        refused(complaint)
    repack(path, {"data.npy": npy(np.ones(2))})
    refused("not a convexlin model")
    repack(path, {"model.json": json.dumps({"format": "convexlin-model", "version": 3})})
    refused("version 3.*upgrade")
    repack(path, parts, zipfile.ZIP_DEFLATED)
    refused("compressed")
    repack(path, parts | {"classes.npy": npy(np.array(["no", "yes"], dtype=object))})
    refused("allow_pickle")


def test_damaged_bytes_are_refused_or_change_nothing(path):
    name, chance = "v1-sparse-rbf-svm.cvl", np.random.default_rng(1)
    whole, data, refusals = (SAMPLES / name).read_bytes(), sample_data(name), 0
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 200))):
        damaged = bytearray(whole)
        damaged[chance.integers(len(whole))] ^= 1 << chance.integers(8)
        path.write_bytes(damaged[: chance.integers(len(whole))] if chance.random() < 0.2 else damaged)
        try:
            model = cl.load(path)
        except cl.InvalidProblemError:
            refusals += 1
        else:
            np.testing.assert_allclose(model.decision_function(data), EXPECTED[name]["scores"], rtol=1e-12)
    assert refusals > 100


def test_edited_contents_are_refused_or_give_a_usable_model(path):
    values = [None, True, -1, 0, 2, 1e9, "", "x", [], ["x"], [1], [["x", "y"]], {}, {"x": 1}]
    arrays = [np.ones(0), np.ones(()), np.ones(2), np.ones((3, 3)), np.array([5, -1, 99]), np.array(["a"]), [np.nan]]
    chance, refusals = np.random.default_rng(2), 0
    samples = [(members(SAMPLES / name), sample_data(name)) for name in EXPECTED]

    def pick(options):
        return list(options)[chance.integers(len(options))]

    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 400))):
        parts, data = pick(samples)
        if chance.random() < 0.4:
            edit = {pick(parts): npy(pick(arrays))}
        else:
            node = description = json.loads(parts["model.json"])
            while isinstance(node[key := pick(node)], dict) and node[key] and chance.random() < 0.8:
                node = node[key]
            node[key] = pick(values)
            edit = {"model.json": json.dumps(description)}
        repack(path, parts | edit)
        try:
            model = cl.load(path)
            for part in members_of(model):
                assert len(part.predict(data)) == data.shape[0]
                assert part.certificate.model in repr(part)
            assert model == [] or len(predictor(model).predict(data)) == data.shape[0]
        except cl.InvalidProblemError:
            refusals += 1
    assert refusals > 100
