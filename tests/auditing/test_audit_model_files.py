"""Audits of the model files that LIBSVM and LIBLINEAR themselves write, and of damaged ones."""

import re

import numpy as np
import pytest
import scipy.sparse
from liblinear import liblinearutil
from libsvm import svmutil
from reference_data import data_file, published
from sklearn.datasets import load_svmlight_file, make_blobs
from sklearn.metrics.pairwise import rbf_kernel
from tampering import THREE, TWO, Y
from tampering import X as ROWS
from threadpoolctl import threadpool_limits

import convexlin as cl
from convexlin.adapters import load_model_file

LABELS = np.array([7, -2, 30, 1])  # the files list labels as they first occur, which is not in order


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """LIBSVM's OpenMP threads crawl on a busy machine."""
    with threadpool_limits(1, "openmp"):
        yield


def data(classes, n=90):
    X, y = make_blobs(n, 4, centers=classes, cluster_std=7, random_state=classes)
    return np.where(np.abs(X) < 2, 0, X / 7 + 0.3), LABELS[y]


def libsvm_file(folder, X, y, options):
    rows = [dict(enumerate(row)) for row in X] if "-t 4" in options else scipy.sparse.csr_matrix(X)
    model = svmutil.svm_train(svmutil.svm_problem(y, rows, isKernel="-t 4" in options), f"-q {options}")
    svmutil.svm_save_model(str(folder / "svm.model"), model)
    return folder / "svm.model"


def liblinear_file(folder, X, y, options):
    model = liblinearutil.train(y, scipy.sparse.csr_matrix(X), f"-q {options}")
    liblinearutil.save_model(str(folder / "linear.model"), model)
    return folder / "linear.model"


def assert_converged(report):
    for part in report.parts or [report]:
        assert part.verdict != "wrong"
        assert part.suboptimality < 2e-5, part
    assert report.changed_predictions == 0


def test_the_published_svmguide1_model():
    X, y = load_svmlight_file(data_file("libsvm/svmguide1"))
    report = cl.audit(load_model_file(data_file("libsvm/svmguide1.model"), C=1), X, y)
    objective = -published("svmguide1_rbf_unscaled")["published"]["obj"]
    assert report.verdict == "harmless"
    assert report.certificate.dual_value == pytest.approx(objective, abs=1e-6)
    assert report.optimum.objective == pytest.approx(objective, abs=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -r 1", "-t 2 -g 0.7 -b 1"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_converged_libsvm_model(tmp_path, kernel, classes, order):
    X, y = data(classes)
    y = y if order == 1 else np.where(y == 7, -2, np.where(y == -2, 7, y))
    model = load_model_file(libsvm_file(tmp_path, X, y, f"{kernel} -c 2 -w7 3 -e 1e-9"), C=2, class_weight={"+7": 3})
    assert_converged(cl.audit(model, X, y))
    assert_converged(cl.audit(model, scipy.sparse.csr_array(np.pad(X, ((0, 0), (0, 3)))), y.astype(float)))


def test_a_precomputed_libsvm_model(tmp_path):
    X, y = data(4)
    numbered = np.column_stack([np.arange(1, 91), rbf_kernel(X)])
    model = load_model_file(libsvm_file(tmp_path, numbered, y, "-t 4 -e 1e-9"), C=1)
    assert_converged(cl.audit(model, scipy.sparse.csr_array(numbered), y))
    assert_converged(cl.audit(model, numbered[:, 1:], y))
    with pytest.raises(cl.InvalidProblemError, match="not the data"):
        cl.audit(model, numbered[:50, 1:51], y[:50])


def test_features_numbered_from_zero(tmp_path):
    X, y = data(2)
    path = libsvm_file(tmp_path, X, y, "-e 1e-9")
    path.write_text(re.sub(r"(\d+):", lambda found: f"{int(found[1]) - 1}:", path.read_text()))
    assert_converged(cl.audit(load_model_file(path, C=1), X, y))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("bias", ["", "-B 2"])
@pytest.mark.parametrize("solver", [0, 1, 2, 3, 6, 7])
def test_a_converged_liblinear_model(tmp_path, solver, bias, classes):
    X, y = data(classes)
    path = liblinear_file(tmp_path, X, y, f"-s {solver} {bias} -c 0.05 -w7 3 -e 1e-8")
    report = cl.audit(load_model_file(path, C=0.05, class_weight={7: 3}), X, y)
    assert_converged(report)
    assert any(("intercept is penalised" if bias else "no intercept") in text for text in report.departures)
    assert cl.audit(load_model_file(path, C=0.05), X, y).verdict == "wrong"


@pytest.mark.parametrize("solver", [0, 2, 6])
def test_an_unpenalised_intercept_is_recognised(tmp_path, solver):
    X, y = data(2)
    path = liblinear_file(tmp_path, X + 2, y, f"-s {solver} -B 1 -R -c 0.3 -e 1e-8")
    report = cl.audit(load_model_file(path, C=0.3), X + 2, y)
    assert_converged(report)
    assert report.problem.intercept
    assert any("-R" in text for text in report.departures)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("tool", "options"), [("svm", "-t 0"), ("svm", "-t 1"), ("svm", "-t 2"), ("linear", "-B 2")])
def test_decisions_are_those_of_the_tool_itself(tmp_path, tool, options, classes):
    X, y = data(classes)
    rows = scipy.sparse.csr_matrix(X)
    if tool == "svm":
        path = libsvm_file(tmp_path, X, y, options)
        labels, _, scores = svmutil.svm_predict(y, rows, svmutil.svm_load_model(str(path)), "-q")
    else:
        path = liblinear_file(tmp_path, X, y, options)
        labels, _, scores = liblinearutil.predict(y, rows, liblinearutil.load_model(str(path)), "-q")
    model = load_model_file(path, C=1)
    fit = next(model.readings(X, y, None))
    np.testing.assert_allclose(fit.scores, scores, atol=1e-10)
    if classes > 2:
        assert model.classes[fit.decide(fit.scores)].tolist() == labels


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_data_narrower_or_wider_than_a_liblinear_model(tmp_path, layout):
    X, y = data(2)
    path = liblinear_file(tmp_path, X, y, "-s 2 -B 2 -e 1e-8")
    report = cl.audit(load_model_file(path, C=1), layout(np.column_stack([X, y])), y)
    assert_converged(report)
    assert any("left out" in text for text in report.departures)
    *head, bias = path.read_text().replace("nr_feature 4", "nr_feature 6").splitlines(keepends=True)
    path.write_text("".join([*head, "0 \n0 \n", bias]))
    assert_converged(cl.audit(load_model_file(path, C=1), layout(X), y))


@pytest.mark.parametrize("given", [0.5, 8])
def test_a_misremembered_C_is_named(tmp_path, given):
    X, y = data(2)
    report = cl.audit(load_model_file(libsvm_file(tmp_path, X, y, "-c 2"), C=given), X, y)
    assert report.verdict == "wrong"
    assert "C = 2 " in report.cause


def test_other_data_are_refused(tmp_path):
    X, y = data(2)
    model = load_model_file(libsvm_file(tmp_path, X, y, ""), C=1)
    for other, message in [((2 * X, y), "not the data"), ((X[:, :3], y), "uses feature 4"), ((X, y + 1), "classes")]:
        with pytest.raises(cl.InvalidProblemError, match=message):
            cl.audit(model, *other)


def test_too_many_wide_problems_are_refused(tmp_path):
    X, y = data(4)
    wide = scipy.sparse.csr_array(X)
    wide.resize(90, 10**9)
    with pytest.raises(cl.InvalidProblemError, match="past the limit"):
        cl.audit(load_model_file(libsvm_file(tmp_path, X, y, ""), C=1), wide, y)


OTHER_TYPES = [
    *[
        (libsvm_file, f"{options} {kernel}", y, given)
        for kernel in ("-t 0", "-t 2")
        for options, y, given in [
            ("-s 1 -n 0.7", THREE, {"nu": 0.7}),
            ("-s 2 -n 0.3", None, {"nu": 0.3}),
            ("-s 3 -c 0.05 -p 0.2", Y, {"C": 0.05, "epsilon": 0.2}),
            ("-s 4 -c 0.05 -n 0.3", Y, {"C": 0.05, "nu": 0.3}),
        ]
    ],
    (liblinear_file, "-s 5 -c 0.1 -B 1 -R", THREE, {"C": 0.1}),
    (liblinear_file, "-s 11 -c 0.02 -p 0.2 -B 1 -R", Y, {"C": 0.02, "epsilon": 0.2}),
    (liblinear_file, "-s 12 -c 0.02 -p 0.2 -B 2", Y, {"C": 0.02, "epsilon": 0.2}),
    (liblinear_file, "-s 13 -c 0.02 -p 0.2", Y, {"C": 0.02, "epsilon": 0.2}),
    (liblinear_file, "-s 21 -n 0.3", None, {"nu": 0.3}),
]


@pytest.mark.parametrize(("write", "options", "y", "given"), OTHER_TYPES, ids=[case[1] for case in OTHER_TYPES])
def test_the_other_types(tmp_path, write, options, y, given):
    path = write(tmp_path, ROWS, Y if y is None else y, f"{options} -e 1e-9")
    assert_converged(cl.audit(load_model_file(path, **given), ROWS, y))
    for name, value in given.items():
        assert (
            cl.audit(load_model_file(path, **given | {name: value * (0.6 if name == "nu" else 4)}), ROWS, y).verdict
            == "wrong"
        )
        with pytest.raises(cl.InvalidProblemError, match=f"{name} is needed"):
            load_model_file(path, **given | {name: None})


@pytest.mark.parametrize("kind", range(5))
def test_a_libsvm_object_holds_its_options(tmp_path, kind):
    y = TWO if kind < 2 else Y
    tight, loose = (svmutil.svm_train(y, ROWS, f"-q -s {kind} -c 2 -n 0.4 -p 0.3 -e {e}") for e in (1e-9, 1.5))
    assert_converged(cl.audit(tight, ROWS, y))
    assert cl.audit(loose, ROWS, y).verdict == "wrong"


def test_a_libsvm_model_with_no_support_vectors():
    assert cl.audit(svmutil.svm_train(Y, ROWS, "-q -s 3 -p 50"), ROWS, Y).verdict == "optimal"


def test_other_kinds_of_model_are_refused(tmp_path):
    with pytest.raises(cl.InvalidProblemError, match="Crammer"):
        load_model_file(liblinear_file(tmp_path, *data(2), "-s 4"), C=1)
    loaded = svmutil.svm_load_model(str(libsvm_file(tmp_path, ROWS, TWO, "")))
    for model in (loaded, svmutil.svm_train(TWO, ROWS, "-q -w7 2")):
        with pytest.raises(cl.InvalidProblemError, match="does not hold its options"):
            cl.audit(model, ROWS, TWO)


def test_bad_arguments_are_refused(tmp_path):
    path = libsvm_file(tmp_path, *data(2), "")
    (tmp_path / "data").write_text("+1 1:0.5\n")
    (tmp_path / "empty").touch()
    for where, options, message in [
        (tmp_path / "absent", {}, "No such file"),
        (tmp_path, {}, "cannot be read"),
        (tmp_path / "data", {}, "not LIBSVM's"),
        (tmp_path / "empty", {}, "not LIBSVM's"),
        (3, {}, "must be the path"),
        (path, {"C": 0}, "C must be greater than 0"),
        (path, {"nu": 0.5}, "nu has no part"),
        (path, {"class_weight": {5: 2}}, "not among the classes"),
        (path, {"class_weight": "balanced"}, "must map"),
        (path, {"class_weight": {7: -1}}, "at least 0"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=message):
            load_model_file(where, **{"C": 1, **options})


@pytest.mark.parametrize("write", [libsvm_file, liblinear_file])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, write):
    X, y = data(4)
    path = write(tmp_path, X, y, "")
    expected = cl.audit(load_model_file(path, C=1), X, y).to_dict()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b" \n", b"\n").replace(b"\n", b"\r\n") + b"\r\n")
    assert cl.audit(load_model_file(path, C=1), X, y).to_dict() == expected


SAMPLES = [(libsvm_file, "-t 1 -d 2"), (libsvm_file, "-t 2"), (liblinear_file, "-s 0 -B 1")]
WORDS = (
    b"0 -1 1e308 1e99 1e-320 nan inf 2147483646 99999999999999999999 1.5 : 2147483646:1 0:1 1:1e99 SV w \xff \0 \x1b[2J"
)


def mutated(text, rng):
    """The text with one to three bytes, words or lines changed, dropped or repeated."""
    for _ in range(rng.integers(1, 4)):
        pieces = re.split([rb"(.)", rb"([^\s:]+)", rb"(.*\n)"][rng.integers(3)], text)
        at = 2 * rng.integers(min(len(pieces) // 2, rng.choice([25, 10**6]))) + 1
        words = WORDS.split()
        pieces[at] = [b"", pieces[at] * 2, rng.bytes(1), *[words[rng.integers(len(words))]] * 2][rng.integers(5)]
        text = b"".join(pieces)
    return text


@pytest.mark.parametrize(("write", "options"), SAMPLES)
def test_every_truncation_is_refused(tmp_path, write, options):
    path = write(tmp_path, *data(3, 9), options)
    text = path.read_bytes().rstrip()
    for length in [*range(0, len(text) - 70, 3), *range(len(text) - 70, len(text))]:
        path.write_bytes(text[:length])
        with pytest.raises(cl.InvalidProblemError):  # a line cut between two features shows against the data
            cl.audit(load_model_file(path, C=1), *data(3, 9))


@pytest.mark.parametrize(("write", "options"), SAMPLES)
def test_a_damaged_file_gets_a_verdict_or_a_clear_error(tmp_path, write, options):
    X, y = data(3, 9)
    path, rng = write(tmp_path, X, y, options), np.random.default_rng(0)
    text, outcomes = path.read_bytes(), []
    for _ in range(200):
        path.write_bytes(mutated(text, rng))
        try:
            outcomes.append(cl.audit(load_model_file(path, C=1), X, y).verdict)
        except cl.ConvexlinError as error:
            outcomes.append(str(error))
    assert all(outcome.isprintable() and len(outcome) < 500 for outcome in outcomes)
    assert {"optimal", "harmless", "wrong"} & set(outcomes)
    assert len(set(outcomes)) > 30
