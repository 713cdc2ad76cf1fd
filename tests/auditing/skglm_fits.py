"""As a script, this writes some of skglm's fits to its output, pickled."""

import pickle
import sys
import warnings

import numpy as np
from tampering import AMOUNTS, COUNTS, THREE, TWO, WEIGHTS, X, Y


def fits():
    import numba

    numba.types.bool_ = numba.bool_ = np.bool_  # which skglm uses as a dtype, as only compiled code can
    import skglm
    from skglm import datafits, penalties, solvers

    def composed(datafit, penalty, solver=solvers.AndersonCD, **options):
        return skglm.GeneralizedLinearEstimator(datafit, penalty, solver(tol=1e-8, **options))

    groups = np.array([0, 2, 4], np.int32), np.array([0, 3, 1, 2], np.int32)
    by_group = penalties.WeightedGroupL2(0.05, np.array([1.0, 2]), *groups)
    tight = [
        (skglm.Lasso(0.05, tol=1e-8), Y),
        (skglm.ElasticNet(0.2, 0.3, positive=True, fit_intercept=False, tol=1e-8), Y),
        (skglm.WeightedLasso(0.05, np.array([0, 1, 2, 3.0]), tol=1e-8), Y),
        (skglm.GroupLasso(2, 0.1, tol=1e-8), Y),
        (skglm.GroupLasso([[0, 3], [1], [2]], 0.1, np.array([2, 0, 0.5]), positive=True, tol=1e-8), Y),
        (skglm.SparseLogisticRegression(0.05, 0.5, tol=1e-8), TWO),
        (skglm.SparseLogisticRegression(0.02, fit_intercept=False, tol=1e-8), THREE),
        (skglm.LinearSVC(0.02, tol=1e-8), TWO),
        (composed(datafits.Huber(0.4), penalties.L1(0.05)), Y),
        (composed(datafits.WeightedQuadratic(WEIGHTS), penalties.L1(0.05), fit_intercept=False), Y),
        (composed(datafits.Quadratic(), penalties.PositiveConstraint()), Y),
        (composed(datafits.Poisson(), penalties.L1_plus_L2(0.2, 0.5), solvers.ProxNewton), COUNTS),
        (composed(datafits.Gamma(), penalties.L1(0.05), solvers.ProxNewton), AMOUNTS),
        (composed(datafits.LogisticGroup(*groups), by_group, solvers.GroupProxNewton, fit_intercept=True), TWO),
    ]
    # With several classes, skglm 0.5 fits each intercept and then drops it.
    loose = [(skglm.Lasso(0.01, tol=2), Y), (skglm.SparseLogisticRegression(0.02, tol=1e-8), THREE)]
    refused = [
        (skglm.MCPRegression(0.1), "MCPenalty"),
        (composed(datafits.Quadratic(), penalties.SCAD(0.1, 3)), "SCAD"),
    ]
    return {
        "tight": [(model.fit(X, y), y) for model, y in tight],
        "loose": [(model.fit(X, y), y) for model, y in loose],
        "refused": [(model.fit(X, Y), message) for model, message in refused],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.stdout.buffer.write(pickle.dumps(fits()))
