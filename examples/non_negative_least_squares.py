"""Least squares with ``w ≥ 0``, on the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004).

A constraint's price is the rate at which the error would fall if its bound were lowered. By complementary
slackness, each coefficient is positive or has a price, never both.
"""

from sklearn.datasets import load_diabetes

import convexlin as cl

data = load_diabetes()
primal = cl.primal.formulate(cl.LeastSquares(data.data, data.target))

free = primal.solve()
fit = primal.subject_to(primal.variables["w"] >= 0).solve()

print(f"{'':6}{'free':>10}{'w >= 0':>10}{'price':>10}")
for name, before, after, price in zip(data.feature_names, free.w, fit.w, fit.prices[0], strict=True):
    print(f"{name:6}{before:10.1f}{after:10.1f}{price:10.3f}")
print(f"Mean squared error: {free.objective:.1f} free, {fit.objective:.1f} constrained")
print(fit.certificate.require())
