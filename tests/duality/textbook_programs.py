"""The problems of a course on duality, each in the several ways that people write it."""

import cvxpy as cp
import numpy as np

rng = np.random.default_rng(0)
n, d = 12, 5
X = rng.normal(size=(n, d))
y = np.sign(X[:, 0] + rng.normal(size=n))
z = rng.normal(size=n)
A = rng.uniform(0.1, 1, size=(3, d))
b = A @ np.full(d, 1 / d)
c = rng.uniform(1, 2, size=d)
h = rng.uniform(1, 2, size=n)
m = rng.uniform(0, 1, size=d)
S = X.T @ X / n
K = X @ X.T
F, G = S - np.diag(c), np.outer(c, c) + np.eye(d)

C = cp.Parameter(name="C", nonneg=True, value=0.7)
lam = cp.Parameter(name="λ", nonneg=True, value=0.8)
w, x, b0, t = cp.Variable(d, name="w"), cp.Variable(d, name="x"), cp.Variable(name="b₀"), cp.Variable(name="t")
xi, r, beta = cp.Variable(n, name="ξ"), cp.Variable(n, name="r"), cp.Variable(n, name="β")
xi_plus, x_plus = cp.Variable(n, name="ξ", nonneg=True), cp.Variable(d, name="x", nonneg=True)
M, M_plus = cp.Variable((d, d), name="M", symmetric=True), cp.Variable((d, d), name="M", PSD=True)
mix = cp.Variable(3, name="p")
NAMES = {"X": X, "y": y, "z": z, "A": A, "b": b, "c": c, "h": h, "m": m, "S": S, "K": K, "F": F, "G": G}


def low(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def high(objective, *constraints):
    return cp.Problem(cp.Maximize(objective), list(constraints))


margins, ridge = cp.multiply(y, X @ w + b0), cp.sum_squares(w) / 2
rows = range(n)

#: Each name has the ways of writing one problem. They have one dual, up to its letters.
PROGRAMS = {
    "svm": [
        low(ridge + C * cp.sum(xi), margins >= 1 - xi, xi >= 0),
        low(0.5 * cp.norm(w) ** 2 + C * cp.sum(xi_plus), margins + xi_plus >= 1),
        low(ridge + C * cp.sum(cp.pos(1 - margins))),
        low(cp.quad_form(w, np.eye(d)) / 2 + cp.sum(C * cp.maximum(0, 1 - margins))),
        low(cp.sum(w**2) / 2 + C * cp.norm1(cp.pos(1 - margins))),
        low(ridge + C * cp.sum(xi), np.diag(y) @ (X @ w + b0) >= 1 - xi, xi >= 0),
        low(ridge + C * cp.sum(cp.neg(margins - 1))),
        low(ridge + C * sum(cp.pos(1 - y[i] * (X[i] @ w + b0)) for i in rows)),
        low(ridge + C * cp.sum(xi), *(y[i] * (X[i] @ w + b0) >= 1 - xi[i] for i in rows), *(xi[i] >= 0 for i in rows)),
    ],
    "squared hinge": [
        low(ridge + C * cp.sum_squares(cp.pos(1 - margins))),
        low(ridge + C * cp.sum_squares(xi), margins >= 1 - xi, xi >= 0),
    ],
    "kernel svm": [
        low(cp.quad_form(beta, K, assume_PSD=True) / 2 + C * cp.sum(cp.pos(1 - cp.multiply(y, K @ beta + b0))))
    ],
    "logistic": [low(ridge + C * cp.sum(cp.logistic(-margins)))],
    "svr": [low(ridge + C * cp.sum(cp.pos(cp.abs(X @ w + b0 - z) - 0.1)))],
    "lasso": [
        low(cp.sum_squares(X @ w - z) / 2 + lam * cp.norm1(w)),
        low(0.5 * cp.norm(z - X @ w) ** 2 + lam * cp.sum(cp.abs(w))),
    ],
    "lasso with residuals": [low(cp.sum_squares(r) / 2 + lam * cp.norm(w, 1), r == X @ w - z)],
    "ridge": [low(cp.sum_squares(X @ w - z) + lam * cp.sum_squares(w))],
    "standard lp": [low(c @ x, A @ x == b, x >= 0), low(c.T @ x_plus, A @ x_plus == b)],
    "inequality lp": [low(c @ x, X @ x <= h), low(cp.sum(cp.multiply(c, x)), *(X[i] @ x <= h[i] for i in rows))],
    "maximised lp": [high(c @ x, A @ x <= b, x >= 0), high(c @ x_plus, b >= A @ x_plus)],
    "lp by entries": [high(3 * x[0] + 5 * x[1], x[0] <= 4, 2 * x[1] <= 12, 3 * x[0] + 2 * x[1] <= 18, x >= 0)],
    "least squared norm": [low(cp.sum_squares(x), A @ x == b), low(cp.square(cp.norm2(x)), A @ x - b == 0)],
    "least norm": [low(cp.norm(x), A @ x == b)],
    "least 1-norm": [low(cp.norm(x, 1), A @ x == b)],
    "qp": [low(cp.quad_form(x, S) / 2 + c @ x, X @ x <= h)],
    "chebyshev": [
        low(cp.norm(X @ w - z, "inf")),
        low(cp.max(cp.abs(X @ w - z))),
        low(t, cp.norm_inf(X @ w - z) <= t),
    ],
    "chebyshev by abs": [low(t, cp.abs(X @ w - z) <= t)],
    "chebyshev as an lp": [low(t, X @ w - z <= t, X @ w - z >= -t), low(t, X @ w - t <= z, -X @ w - t <= -z)],
    "maximum entropy": [
        high(cp.sum(cp.entr(x)), A @ x <= b, cp.sum(x) == 1),
        high(cp.sum(cp.entr(x)), A @ x <= b, cp.sum(x) == 1, x >= 0),
        high(cp.sum(cp.entr(x_plus)), A @ x_plus <= b, np.ones(d) @ x_plus == 1),
        high(-cp.sum(cp.rel_entr(x, 1)), A @ x <= b, cp.sum(x) == 1),
    ],
    "water filling": [
        high(cp.sum(cp.log(m + x)), x >= 0, cp.sum(x) == 1),
        high(cp.sum(cp.log(m + x_plus)), cp.sum(x_plus) == 1),
        high(sum(cp.log(m[i] + x[i]) for i in range(d)), x >= 0, cp.sum(x) == 1),
    ],
    "analytic centre": [low(-cp.sum(cp.log(h - X @ x)))],
    "portfolio": [
        high(m @ x - C * cp.quad_form(x, S), cp.sum(x) == 1, x >= 0),
        high(m.T @ x_plus - C * (x_plus.T @ S @ x_plus), cp.sum(x_plus) == 1),
    ],
    "least risk": [low(cp.quad_form(x, S), m @ x >= 0.5, cp.sum(x) == 1)],
    "bounded risk": [high(m @ x, cp.quad_form(x, S) <= 0.6, cp.sum(x) == 1)],
    "ball by squares": [
        low(t, cp.sum(cp.square(X - cp.reshape(x, (1, d), order="F")), axis=1) <= t),
        low(t, cp.sum_squares(X - x, axis=1) <= t),
        low(t, *(cp.sum_squares(point - x) <= t for point in X)),
        low(t, *(cp.norm(x - point) ** 2 <= t for point in X)),
    ],
    "ball by a maximum": [low(cp.max(cp.hstack([cp.sum_squares(x - point) for point in X])))],
    "ball by norms": [low(t, cp.norm(X - x, axis=1) <= t), low(t, *(cp.norm(point - x) <= t for point in X))],
    "ball by cones": [low(t, *(cp.SOC(t, point - x) for point in X))],
    "standard sdp": [
        low(cp.trace(F @ M), cp.trace(G @ M) == 1, M >> 0),
        low(cp.trace(F @ M_plus), cp.trace(G @ M_plus) == 1),
        low(cp.sum(cp.multiply(F, M_plus)), cp.sum(cp.multiply(G, M_plus)) == 1),
    ],
    "max cut": [
        high(cp.trace(S @ M_plus), cp.diag(M_plus) == 1),
        high(cp.trace(S @ M), M >> 0, *(M[i, i] == 1 for i in range(d))),
    ],
    "matrix game": [high(t, A.T @ mix >= t, mix >= 0, total(mix) == 1) for total in (cp.sum, sum)],
    "matrix inequality": [low(t - 3 * b0, t * np.eye(d) - F - b0 * G >> 0)],
    "largest eigenvalue": [low(cp.lambda_max(F + t * G) - 3 * t)],
    "covariance selection": [low(cp.trace(S @ M) - cp.log_det(M) + lam * cp.sum(cp.abs(M)))],
    "total variation": [low(cp.sum_squares(r - z) / 2 + lam * cp.tv(r))],
    "group lasso": [low(cp.sum_squares(X @ w - z) / 2 + lam * (cp.norm(w[:2]) + cp.norm(w[2:])))],
}
