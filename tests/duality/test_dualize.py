"""What ``dualize`` promises beyond the textbook's problems."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize
from latex2mathml.converter import convert
from numpy.testing import assert_allclose
from textbook_programs import PROGRAMS, high, low

import convexlin as cl
from convexlin.teaching import derive
from stress.duals import judge, optimum

rng = np.random.default_rng(1)
A, B, b, c = rng.normal(size=(4, 3)), rng.normal(size=(3, 3)), rng.normal(size=4), rng.normal(size=3)
x, z, t, s = cp.Variable(3, name="x"), cp.Variable(3, name="z"), cp.Variable(name="t"), cp.Variable(nonneg=True)
W, T = cp.Variable((3, 3), name="W"), cp.Variable((2, 3, 3), name="T")
near_x, near_W, near_T = (cp.sum_squares(v - rng.normal(size=v.shape)) for v in (x, W, T))
some_zeros = np.array([0, 1, 2, 0.0])

#: Each of these binds, and has just one multiplier.
CONSTRAINTS = {
    "at most": x <= -2,
    "at least": x >= 2,
    "equal": x == 2,
    "equal, turned round": cp.Constant(2) == x,
    "zero": cp.Zero(x - 2),
    "non-negative": cp.NonNeg(x - 2),
    "partly infinite": x <= np.array([np.inf, -2, -3]),
    "broadcast": np.array([np.inf, -1, 0]) >= W,
    "convex": cp.log_sum_exp(x) <= -2,
    "concave": cp.geo_mean(x) >= 2,
    "semidefinite": W >> np.eye(3),
    "semidefinite, in a batch": cp.PSD(T),
    "second-order": cp.SOC(x[0] - 2, x[1:]),
    "second-order by rows": cp.SOC(x - 1, W, axis=1),
    "exponential": cp.ExpCone(x[0] + 2, x[1], x[2]),
    "power": cp.PowCone3D(x[0], x[1], x[2] + 4, 0.3),
    "power of many": cp.PowConeND(x, W[0, 0] + 4, np.array([0.2, 0.3, 0.5])),
}

#: What the random problems do not draw.
UNUSUAL = {
    "no objective": low(0, A @ x <= 1),
    "no variables": low(3),
    "constant constraints": low(near_x, cp.Constant(1) <= 2, 0 * x == 0),
    "nothing in a slice": low(near_x + cp.sum(x[0:0]), x[1:1] >= 0),
    "weights of zero": low(near_x + some_zeros @ cp.square(A @ x - b) + some_zeros @ cp.logistic(A @ x)),
    "sparse weights": low(near_W + cp.sum(cp.multiply(sp.csr_array(B * (B > 0)), cp.square(W)))),
    "a domain with no weight": low(near_x - 0 * cp.sum(cp.log(x - 1))),
    "a singular quadratic": low(cp.quad_form(x, np.outer(c, c)) + b[:3] @ x, cp.abs(x) <= 1),
    "a concave quadratic": high(cp.quad_form(x, -A.T @ A) + c @ x),
    "a support function": low(near_x + cp.suppfunc(z, [cp.norm(z - 1) <= 1, z >= 0])(x)),
    "an inner problem": low(partial_optimize(low(cp.norm1(z), z >= x), opt_vars=[z]), cp.sum(x) == 2),
    "an indicator": low(near_x + indicator([x >= 1])),
    "a quadrature": low(near_x + t, cp.RelEntrConeQuad(x[0], x[1], t, 2, 2)),
    "batches": low(near_T + cp.norm1(A[:2] @ T) + cp.norm1(T @ c) + cp.sum(cp.max(T, axis=(0, 2)) + cp.trace(T)[0])),
    "convolutions": low(
        near_x + cp.norm1(cp.convolve(b, x) - 1) + cp.norm1(cp.convolve(cp.Parameter(2, value=b[:2]), x))
    ),
    "other diagonals": low(near_W + near_x + cp.norm1(cp.diag(W, 1)) + cp.sum(cp.abs(cp.diag(x, -1) - 1))),
    "a Lyapunov inequality": low(cp.trace(P := cp.Variable((3, 3), PSD=True)), B @ P + P @ B.T - 6 * P << -np.eye(3)),
    "columns in a loop": low(near_W, *(cp.norm(W[:, k] - c) <= k + 1 for k in (2, 0, 1))),
    "unbounded": low(c @ x),
    "infeasible": low(near_x, x >= 1, x <= 0),
}


@pytest.mark.parametrize("seed", [*range(30), 1953])
def test_a_random_problem_its_dual_and_the_dual_of_that_agree(seed):
    assert judge(seed) == "agree"


@pytest.mark.parametrize("name", UNUSUAL)
def test_an_unusual_problem_has_the_optimum_of_its_dual(name):
    dual = cl.dualize(UNUSUAL[name])
    assert dual.cvxpy.solve(solver="CLARABEL") == pytest.approx(UNUSUAL[name].solve(solver="CLARABEL"), abs=1e-5)
    assert "<math" in convert(dual.latex())


@pytest.mark.parametrize("is_maximised", [False, True])
@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_multiplier_is_the_dual_value(name, is_maximised):
    constraint = CONSTRAINTS[name]
    distance = sum(
        near for near in (near_x, near_W, near_T) if near.variables()[0].id in {v.id for v in constraint.variables()}
    )
    problem = high(-distance, constraint) if is_maximised else low(distance, constraint)
    dual = cl.dualize(problem)
    assert optimum(dual.cvxpy) == pytest.approx(optimum(problem), abs=1e-6)
    (ours,), theirs = dual.multipliers, constraint.dual_value
    for multiplier, value in zip(ours, theirs, strict=True) if isinstance(theirs, list) else [(ours, theirs)]:
        assert np.abs(value).max() > 0.01
        assert_allclose(np.ravel(multiplier.value), np.ravel(value), atol=1e-3)


LOOPS = {
    "huber": lambda k: cp.huber(D[k] @ v - k, 0.5) <= 1 + k,
    "one setting each": lambda k: cp.huber(v[k] - 3, k + 1) <= 1,
    "vectors": lambda k: cp.exp(V[k] - D[k]) <= v[k] + 1,
    "columns": lambda k: cp.sum_squares(D @ V[:, k] - v) <= k + 1,
    "steps": lambda k: V[(k + 1) % 6] == D @ V[k] / 9 + v[k],
    "both sides vary": lambda k: D[k] @ V[k] >= 1 + cp.abs(v[5 - k]),
    "rows and columns": lambda k: cp.norm1(V[k] if k % 2 else V[:, k]) <= 1,
    "a slice": lambda k: cp.max(V[k, 1:4]) <= -k,
    "mixed signs": lambda k: cp.square((-1) ** k * cp.abs(v[k])) <= 0.1,
    "cones": lambda k: cp.SOC(v[k], V[k] - D[k]),
    "no bound": lambda k: v[k] <= (np.inf if k % 2 else -1),
}
D, v, V = rng.normal(size=(6, 6)), cp.Variable(6), cp.Variable((6, 6))


@pytest.mark.parametrize("name", LOOPS)
def test_each_constraint_of_a_loop_keeps_its_multiplier(name):
    problem = low(cp.sum_squares(v - 1) + cp.sum_squares(V - D.T), *map(LOOPS[name], range(6)))
    dual = cl.dualize(problem)
    assert optimum(dual.cvxpy) == pytest.approx(optimum(problem), rel=1e-6)
    for constraint, ours in zip(problem.constraints, dual.multipliers, strict=True):
        ours, theirs = (ours[1], constraint.dual_value[1]) if name == "cones" else (ours, constraint.dual_value)
        assert_allclose(ours.value, theirs, rtol=1e-3, atol=1e-3)


def test_a_redundant_sign_leaves_no_trace():
    slack = cp.Variable(4)
    dual = cl.dualize(low(cp.sum_squares(x) + 3 * cp.norm1(slack), A @ x >= 1 - slack, slack >= 0))
    assert str(dual).splitlines()[1] == "subject to  0 ≤ λ ≤ 3"
    assert dual.multipliers[1].value.tolist() == [0] * 4


def test_parameters_stay_parameters():
    strength, curvature = cp.Parameter(nonneg=True, value=0.0), cp.Parameter((3, 3), PSD=True, value=np.eye(3))
    ceiling, floor = cp.Parameter(3, value=np.array([np.inf, 0, 1])), cp.Parameter(value=-1.0)
    v = cp.Variable(3, bounds=[floor, None])
    terms = cp.sum_squares(v - x) + strength * cp.sum_squares(x) + cp.perspective(strength * cp.norm(z - c) + 1, s)
    problem = low(near_x + terms, x <= ceiling, cp.quad_form(x, curvature) <= 9, s >= 0.1, z == x)
    dual = cl.dualize(problem)
    values = []
    for _ in range(2):
        values.append(optimum(dual.cvxpy))
        assert values[-1] == pytest.approx(optimum(problem), abs=1e-5)
        strength.value, curvature.value, ceiling.value, floor.value = 2.0, A.T @ A, np.array([-1, np.inf, 0]), 0.5
    assert values[1] > values[0] + 1


def test_the_problem_and_its_values_are_left_alone():
    v = cp.Variable(3, bounds=[0, 1])
    problem = low(cp.sum_squares(A @ v - b) + cp.inv_prod(v), cp.sum(v) <= 2)
    problem.solve()

    def state():
        return str(problem), problem.value, v.value.tolist(), problem.constraints[0].dual_value, str(v.attributes)

    before = state()
    dual = cl.dualize(problem)
    dual.cvxpy.solve()
    assert str(dual)
    assert state() == before
    assert not {one.id for one in dual.cvxpy.variables()} & {v.id}


def test_sparse_data_stay_sparse():
    n = 200_000
    X, y = sp.eye_array(n, format="csr") + sp.eye_array(n, k=1), np.arange(n)
    w = cp.Variable(n)
    dual = cl.dualize(
        low(cp.sum_squares(X @ w - y) + cp.norm1(cp.cumsum(w)) + cp.quad_form(w, X.T @ X, True), w[::2] >= 0)
    )
    matrices = [constant.value for constant in dual.cvxpy.constants() if constant.ndim == 2]
    assert len(matrices) >= 2
    assert all(sp.issparse(matrix) and matrix.nnz < 4 * n for matrix in matrices)


def test_an_array_has_the_callers_name_or_a_letter():
    prices, stock = rng.normal(size=5), rng.normal(size=(5, 6))
    amounts = cp.Variable(5)
    problem = low(-prices @ amounts, stock.T @ amounts <= cp.Constant(np.arange(6), name="limit"))
    assert str(cl.dualize(problem)).splitlines() == [
        "maximise    −limitᵀλ",
        "subject to  λ ≥ 0",
        "            stock·λ = prices",
        "where       λ ∈ ℝ⁶   multiplier of stockᵀamounts ≤ limit",
    ]
    unnamed = str(cl.dualize(problem, names={"A": stock + 1}))
    assert "Bᵀλ + a = 0" in unnamed
    assert "B ∈ ℝ⁶ˣ⁵" in unnamed


def test_an_array_does_not_take_a_variables_name():
    intercept = cp.Variable(name="b")
    assert "bᵀ" not in str(cl.dualize(low(cp.norm(A @ x + intercept - b)), names={"A": A, "b": b}))


def test_a_letter_of_the_user_is_not_used_again():
    strength = cp.Parameter(name="lambda", nonneg=True, value=1.0)
    dual = cl.dualize(low(strength * cp.norm(x), A @ x <= b))
    assert list(dual.variables) == ["μ"]
    assert r"\leq  \lambda" in dual.latex()


def test_a_name_stays_text():
    name = "}$\\input{x}<b>\x1b[2J"
    dual = cl.dualize(low(cp.Parameter(name=name, nonneg=True, value=1.0) * cp.norm(x), A @ x <= b))
    assert "\x1b" not in str(dual)
    assert not [part for part in ("$", "\\input", "<", "\x1b") if part in dual.latex()]
    assert dual.latex().count("{") == dual.latex().count("}")


def test_the_svm_in_latex():
    goal, box, balance = cl.dualize(PROGRAMS["svm"][0], names={}).latex().replace(" ", "").splitlines()[1:4]
    assert goal == r"&\text{maximise}&&\operatorname{sum}(\alpha)-\tfrac{1}{2}\VertA^{\top}(a\circ\alpha)\Vert^{2}\\"
    assert box == r"&\text{subjectto}&&0\leq\alpha\leqC\\"
    assert balance == r"&&&a^{\top}\alpha=0\\"


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (high(cp.norm(x)), {}, "not DCP"),
        (low(cp.Variable(integer=True)), {}, "integer variable"),
        (low(cp.real(cp.Parameter(complex=True)) * t), {}, "complex parameter"),
        (low(t, t <= -np.inf), {}, "Nothing satisfies"),
        (cl.LeastSquares(A, b), {}, r"cl\.dual\.formulate"),
        ("x", {}, "must be a cvxpy.Problem"),
        (low(t), {"names": [A]}, "names must map"),
    ],
)
def test_what_has_no_dual_is_refused(problem, options, message):
    with pytest.raises(cl.InvalidProblemError, match=message):
        cl.dualize(problem, **options)


def test_parameters_need_no_values():
    M, top, ridge = cp.Parameter((2, 2), name="M"), cp.Parameter(2, name="h"), cp.Parameter(nonneg=True, name="C")
    w = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(ridge * cp.sum_squares(w)), [M @ w <= top])
    dual = cl.dualize(problem)
    assert str(dual).startswith("maximise    −hᵀλ − ‖Mᵀλ‖²/(4C)")
    assert "If the data allow one" in derive(problem).sections[-1].text
    M.value, top.value, ridge.value = np.eye(2), np.array([-1.0, 1.0]), 3.0
    assert dual.cvxpy.solve(solver="CLARABEL") == pytest.approx(3.0)


def test_small_loops_over_a_matrix_read_as_one():
    points, S = np.random.default_rng(0).normal(size=(6, 3)), cp.Variable((3, 3), symmetric=True)
    ellipsoid = cp.Problem(cp.Maximize(cp.log_det(S)), [cp.quad_form(point, S) <= 1 for point in points])
    cut = cp.Problem(cp.Minimize(cp.trace(np.cov(points.T) @ S)), [S >> 0, *(S[i, i] == 1 for i in range(3))])
    for problem, formula in [(ellipsoid, "log det(Xᵀ(X∘λ𝟏ᵀ))"), (cut, "diag(ν) + ")]:
        dual = cl.dualize(problem, names={"X": points})
        assert formula in str(dual)
        assert dual.cvxpy.solve(solver="CLARABEL") == pytest.approx(problem.solve(solver="CLARABEL"), abs=1e-5)


def test_a_multiplier_that_is_the_identity_is_an_array():
    S = cp.Variable((3, 3), symmetric=True)
    assert_allclose(cl.dualize(low(cp.trace(S), S >> B + B.T)).multipliers[0].value, np.eye(3))
