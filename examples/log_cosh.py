"""A loss of your own: log cosh, which is quadratic for small residuals and linear for large ones."""

import cvxpy as cp
import numpy as np
from scipy.special import xlog1py

import convexlin as cl


class LogCosh(cl.losses.SmoothLoss):
    """``log cosh(f − y)``. Its slope is ``tanh(f − y)``, so no outlier counts for more than 1."""

    def value(self, y, f):
        size = np.abs(f - y)
        near = np.log1p(2 * np.sinh(np.minimum(size, 20) / 2) ** 2)  # neither overflows nor cancels
        return near + np.maximum(size - 20, 0)

    def derivative(self, y, f):
        return np.tanh(f - y)

    def curvature(self, y, f):
        decay = np.exp(-2 * np.abs(f - y))
        return 4 * decay / (1 + decay) ** 2

    def slopes(self, y):
        return -1.0, 1.0

    def conjugate(self, y, g):
        """``g·f − value`` at ``f = y + artanh g``."""
        return g * y + (xlog1py(1 + g, g) + xlog1py(1 - g, -g)) / 2

    def primal_form(self, y, f):
        return cp.logistic(2 * (f - y)) - (f - y) - np.log(2), []

    def dual_form(self, y, g):
        return cp.multiply(y, g) - (cp.entr(1 + g) + cp.entr(1 - g)) / 2, []


def main():
    cl.losses.check(LogCosh())

    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    y = X @ [2, -1, 0] + 0.3 * rng.standard_normal(200)
    y[:10] += 50
    problem = cl.Model(X, y, loss=LogCosh(), penalty=cl.penalties.ElasticNet(l1=0.02))

    fit = cl.solve(problem)
    print("log cosh:     ", fit.w.round(2))
    print("least squares:", cl.solve(cl.LeastSquares(X, y)).w.round(2))
    print(cl.verify(problem, w=fit.w, b=fit.b, alpha=fit.alpha))

    dual = cl.dual.formulate(problem)
    print(f"The dual's optimum in CVXPY is {dual.cvxpy.solve():.6f}, and the primal's {fit.objective:.6f}.")


if __name__ == "__main__":
    main()
