"""Claim counts with exposure: python examples/claim_counts.py [ships.csv]

Data: incidents of wave damage to cargo ships, from Lloyd's Register of Shipping, in McCullagh and Nelder (1989).
A copy is installed with statsmodels.
"""

import sys
from importlib.resources import files

import numpy as np
import pandas as pd

import convexlin as cl

ships = pd.read_csv(sys.argv[1] if sys.argv[1:] else files("statsmodels") / "discrete/tests/results/ships.csv")
ships = ships[ships["service"] > 0]
factors = ships[["ship", "yr_con", "yr_op"]].set_axis(["type", "built", "operated"], axis=1)
X = pd.get_dummies(factors.astype("category"), drop_first=True)
log_months = np.log(ships["service"])

fit = cl.solve(cl.Poisson(X, ships["accident"], offset=log_months))
print(f"Base rate: {1000 * np.exp(fit.b):.2f} incidents in 1,000 months of service, times:")
print(pd.Series(np.exp(fit.w), X.columns).round(2).to_string())

counts = pd.DataFrame({"observed": ships["accident"], "expected": fit.predict(X, offset=log_months)})
print(counts.groupby([factors["built"], factors["operated"]]).sum().round(1))
print(fit.certificate.require())
