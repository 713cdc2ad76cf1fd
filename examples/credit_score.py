"""A credit score whose signs can be explained to an applicant, on simulated loans.

Late payments and missed payments mostly go together, so a free fit on a small book may reward one of them.
Constraining the signs rules that out, and the price says how strongly the data object.
"""

import numpy as np

import convexlin as cl

rng = np.random.default_rng(0)
loans = 300
late = rng.poisson(1.5, loans)
columns = {
    "income": rng.lognormal(0, 0.4, loans),
    "years employed": rng.gamma(2, 3, loans),
    "debt ratio": rng.beta(2, 4, loans),
    "late payments": late,
    "missed payments": rng.binomial(late, 0.8),
}
X = np.column_stack(list(columns.values()))
defaulted = rng.random(loans) < 1 / (1 + np.exp(1.5 - X @ [-0.8, -0.05, 3.0, 0.5, 0.05]))

primal = cl.primal.formulate(cl.Logistic(X, defaulted))
signs = np.array([-1, -1, 1, 1, 1])  # the direction in which each column may move the risk

free = primal.solve()
fit = primal.subject_to(np.diag(signs) @ primal.variables["w"] >= 0).solve()

print(f"{'':16}{'free':>8}{'signed':>8}{'price':>9}")
for name, before, after, price in zip(columns, free.w, fit.w, fit.prices[0], strict=True):
    print(f"{name:16}{before:8.3f}{after:8.3f}{price:9.5f}")
print(f"Mean log loss: {free.objective:.5f} free, {fit.objective:.5f} with the signs")
print(fit.certificate.require())
