"""Bands that hold 50% and 80% of households' spending on food, and widen with their income.

Data: Engel's (1857) 235 Belgian households, from Koenker and Bassett (1982), as bundled with statsmodels.
"""

import matplotlib.pyplot as plt
from statsmodels.datasets import engel

import convexlin as cl

households = engel.load_pandas().data.sort_values("income")
X, food = households[["income"]], households["foodexp"]

median = cl.Quantile(X, food)
fits = {q: cl.solve(median.replace(q=q)) for q in (0.1, 0.25, 0.5, 0.75, 0.9)}
for q, fit in fits.items():
    below = (food < fit.predict(X)).mean()
    print(f"q = {q:4}: {fit.b:5.1f} + {fit.w[0]:.3f}·income, above {below:.0%} of them; gap {fit.certificate.gap:.0e}")

figure, ax = plt.subplots()
for low, high in (0.1, 0.9), (0.25, 0.75):
    ax.fill_between(X["income"], fits[low].predict(X), fits[high].predict(X), color="C0", alpha=0.2)
ax.plot(X["income"], fits[0.5].predict(X), X["income"], food, "k.")
ax.set(xlabel="income, francs a year", ylabel="spending on food")
figure.savefig("quantile_bands.png")
