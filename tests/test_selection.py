"""Cross-validation, against folds that are built and solved one by one."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import convexlin as cl
from convexlin.selection.folds import folds_of
from convexlin.selection.grids import least_zeroing, pattern

X, y = (part[:120] for part in load_diabetes(return_X_y=True, as_frame=True))
A, b = X.to_numpy(), y.to_numpy()
rng = np.random.default_rng(0)
weights, offset = rng.integers(0, 3, len(y)), rng.normal(0, 0.3, len(y))
wine, kinds = load_wine(return_X_y=True)
wine = (wine - wine.mean(axis=0)) / wine.std(axis=0)
STRENGTHS = {name: 1 + place for place, name in enumerate(X.columns[2:])}

ZEROED = {
    "free columns": lambda: cl.LeastSquares(X, y, l1=STRENGTHS, l2=0.01, sample_weight=weights, offset=30 * offset),
    "bounds": lambda: cl.Poisson(X, y, offset=offset, bounds=(None, 0)),
    "bounds that exclude 0": lambda: cl.LeastSquares(X, y, bounds={"s5": (5, None)}),
    "ties": lambda: cl.Quantile(X, y // 100, q=0.6),
    "hinge": lambda: cl.Model(wine, kinds == 1, loss=cl.losses.Hinge()),
    "order": lambda: cl.Logistic(X, y > 150).subject_to(lambda w, b: [w[2] <= w[1], w[8] <= w[0]]),
    "a fixed sum": lambda: cl.LeastSquares(X, y).subject_to(lambda w, b: [sum(w) == 100]),
    "softmax": lambda: cl.Softmax(scipy.sparse.csr_array(wine), kinds),
    "groups": lambda: cl.Model(X, y, loss=cl.losses.Huber(30), penalty=cl.penalties.GroupLasso([[0, 1], [4, 5]], 1)),
}


@pytest.mark.parametrize("case", ZEROED)
def test_the_grid_starts_where_w_stops_changing(case):
    problem = ZEROED[case]()
    name = "strength" if case == "groups" else "l1"
    least = least_zeroing(problem, name) * pattern(problem, name)
    far, at, below = (cl.solve(problem.replace(**{name: factor * least})).w for factor in (50, 1, 0.99))
    assert np.abs(at - far).max() <= 1e-6 * np.abs(far).max() + 1e-9
    assert np.abs(below - far).max() > 1e-4


def test_the_least_strength_of_the_lasso_has_its_closed_form():
    search = cl.cross_validate(cl.LeastSquares(X, y), l1="auto", count=3, folds=2)
    assert search.values[0] == pytest.approx(2 * np.abs(A.T @ (b - b.mean())).max() / len(b), rel=1e-8)


def test_each_fold_keeps_weights_offsets_and_constraints():
    def build(rows, value):
        l1 = {name: value * strength for name, strength in STRENGTHS.items()}
        options = {"sample_weight": weights[rows], "offset": offset[rows], "bounds": {"s3": (0, None)}}
        problem = cl.Poisson(X.iloc[rows].abs() + 1, b[rows], l1=l1, **options)
        return problem.subject_to(lambda w, b: [w[2] <= w[1], b >= 4])

    everything, values = np.arange(len(b)), [0.001, 0.1, 0.01]
    search = cl.cross_validate(build(everything, 1), l1=values, folds=KFold(3))
    assert search.values.tolist() == [0.1, 0.01, 0.001]
    totals = np.zeros(3)
    for number, (training, held_out) in enumerate(KFold(3).split(A)):
        for k, value in enumerate(search.values):
            mean = cl.solve(build(training, value)).predict(np.abs(A[held_out]) + 1, offset=offset[held_out])
            halves = mean - b[held_out] + b[held_out] * np.log(b[held_out] / mean)
            assert search.losses[number, k] == pytest.approx(np.average(halves, weights=weights[held_out]), rel=1e-5)
            totals[k] += halves @ weights[held_out]
    assert search.mean == pytest.approx(totals / weights.sum(), rel=1e-5)
    assert search.fit.objective == pytest.approx(cl.solve(build(everything, search.best)).objective)


def test_both_choices_are_certified_fits_that_save(tmp_path):
    seen = []
    search = cl.cross_validate(cl.LeastSquares(X, y), count=12, folds=4, progress=lambda *count: seen.append(count))
    assert seen == [(done, 48) for done in range(1, 49)]
    limit = search.mean.min() + search.losses[:, search.best_index].std(ddof=1) / 2
    assert search.one_se == search.values[search.mean <= limit].max() > search.best
    assert (search.fit.options["l1"], search.one_se_fit.options["l1"]) == (search.best, search.one_se)
    assert search.fit.certificate.ok
    search.fit.save(tmp_path / "best.cvl")
    assert cl.load(tmp_path / "best.cvl").predict(X) == pytest.approx(search.fit.predict(X))
    assert f"{search.best:.4g}" in repr(search)


def test_a_precomputed_kernel_and_threads_change_nothing():
    rbf, options = cl.kernels.RBF(0.1), {"count": 4, "folds": 3, "measure": "error"}
    direct = cl.cross_validate(cl.SoftMarginSVM(wine, kinds == 1, kernel=rbf), **options)
    gram = cl.SoftMarginSVM(rbf(wine, wine), kinds == 1, kernel=cl.kernels.Precomputed())
    assert cl.cross_validate(gram, C="auto", n_jobs=2, **options).losses == pytest.approx(direct.losses)
    assert direct.mean[0] > 0.3 > 0.05 > direct.mean.min()


def test_a_nu_svm_is_judged_by_its_errors():
    search = cl.cross_validate(cl.NuSVM(wine, kinds == 1), count=4, folds=3)
    assert (search.name, search.measure) == ("nu", "error")
    assert search.fit.options["nu"] == search.best
    assert search.mean.min() < 0.05
    with pytest.raises(cl.InvalidProblemError, match="has no labels"):
        cl.cross_validate(cl.OneClassSVM(wine))


def test_a_nu_that_predicts_nothing_is_never_chosen():
    noisy = cl.NuSVM(100 * A[:, [2, 3]], b + 60 * np.random.default_rng(1).normal(size=len(b)) < 170)
    search = cl.cross_validate(noisy, count=8, folds=3)
    assert np.isinf(search.mean[-1])
    assert search.fit.rho > 0
    assert search.one_se_fit.rho > 0
    with pytest.raises(cl.InvalidProblemError, match="so small that w = 0"):
        cl.cross_validate(noisy, nu=[0.01, 0.02], folds=3)
    with pytest.raises(cl.InvalidProblemError, match="cannot be the loss"):
        cl.cross_validate(noisy, measure="loss")


@pytest.mark.parametrize(("fixed", "varied"), [("l1", "l2"), ("l2", "l1")])
def test_a_free_column_stays_free_under_the_other_strength(fixed, varied):
    search = cl.cross_validate(cl.LeastSquares(X, y, **{fixed: STRENGTHS}), **{varied: [1e9]}, folds=2)
    assert search.fit.w[:2] == pytest.approx(cl.solve(cl.LeastSquares(A[:, :2], b)).w, rel=1e-6)


def test_a_convex_constraint_and_a_loss_in_cvxpy_hold_in_every_fold():
    def build(rows, l2):
        penalty = cl.penalties.ElasticNet(l2=l2)
        problem = cl.Model(A[rows], b[rows] / 100, loss=lambda y, f: cp.abs(y - f), penalty=penalty)
        return problem.subject_to(lambda w, b: [cp.norm(w) <= 2])

    training, held_out = np.arange(80), np.arange(80, 120)
    search = cl.cross_validate(build(slice(None), 0), l2=[1e-4, 0.1], folds=[(training, held_out)])
    for value, loss in zip(search.values, search.losses[0], strict=True):
        errors = cl.solve(build(training, value)).predict(A[held_out]) - b[held_out] / 100
        assert loss == pytest.approx(np.abs(errors).mean(), rel=1e-5)
    assert np.linalg.norm(search.fit.w) == pytest.approx(2, rel=1e-5)
    assert cl.path(build(slice(None), 0), l2=[search.best])[0].objective == pytest.approx(search.fit.objective)
    with pytest.raises(cl.InvalidProblemError, match="needs a list of values"):
        cl.cross_validate(build(slice(None), 0))


def test_a_constraint_on_the_slacks_has_no_folds():
    page = cl.primal.formulate(cl.SoftMarginSVM(A, b > 150))
    problem = page.subject_to(page.variables["xi"][0] <= 0).solve().problem
    with pytest.raises(cl.InvalidProblemError, match="in xi, which would mean other rows"):
        cl.cross_validate(problem, C=[1, 2])


def test_a_ridge_grid_follows_the_units_of_X():
    small, large = (cl.cross_validate(cl.LeastSquares(unit * A, b), l2="auto", count=8) for unit in (1, 1000))
    assert large.mean == pytest.approx(small.mean)
    assert 0 < small.best_index < 7


def test_folds_are_stratified_and_keep_groups_whole():
    rare = cl.Logistic(A, np.arange(120) < 10)
    assert [np.sum(fold.held_out < 10) for fold in folds_of(rare, A, 5)] == [2] * 5
    groups = np.arange(120) % 15
    for problem, folds in (rare, 3), (cl.LeastSquares(A, b), 3), (rare, GroupKFold(3)):
        for fold in folds_of(problem, A, folds, groups):
            assert set(groups[fold.training]).isdisjoint(groups[fold.held_out])
    assert all(fold.training.max() < fold.held_out.min() for fold in folds_of(rare, A, TimeSeriesSplit(3)))


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"folds": 1}, "folds must be a whole number"),
        ({"folds": 500}, "folds cannot divide"),
        ({"folds": [([0, 1], [])]}, "folds must leave rows"),
        ({"folds": [(range(80), range(70, 120))]}, "folds both train on row 70"),
        ({"folds": TimeSeriesSplit(2), "groups": np.arange(120) % 7}, "groups are split by fold 0"),
        ({"groups": [1, 2]}, "groups must have one label"),
        ({"C": "auto"}, "C is not an option"),
        ({"l1": "auto", "l2": [1]}, "l1 must be a list"),
        ({"l1": [-1.0]}, "l1 must be at least 0"),
        ({"measure": "error"}, "measure must be"),
        ({"measure": lambda y, f: y[:2]}, "measure must return"),
        ({"count": 0}, "count must be"),
    ],
)
def test_refusals(options, complaint):
    with pytest.raises(cl.InvalidProblemError, match=complaint):
        cl.cross_validate(cl.LeastSquares(X, y), **options)


def test_an_error_names_its_fold():
    with pytest.raises(cl.InvalidProblemError, match="Without fold 0: y lacks one of its classes"):
        cl.cross_validate(cl.Softmax(wine, kinds), l2=[1], folds=KFold(3))


def test_the_plot_shows_the_curve_and_both_choices():
    from matplotlib.figure import Figure

    from convexlin.teaching import plots

    search = cl.cross_validate(cl.LeastSquares(X, y), count=6, folds=3)
    curve, best, simpler = plots.cross_validation(search, ax=Figure().subplots()).lines
    assert np.array_equal(curve.get_ydata(), search.mean)
    assert (best.get_xdata()[0], simpler.get_xdata()[0]) == (search.best, search.one_se)
