"""A risk scorecard whose points can be explained: signs and rising bins by column name, and a cross-validated lasso.

Data: the 442 diabetes patients of Efron, Hastie, Johnstone and Tibshirani (2004), as bundled with scikit-learn.
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes

import convexlin as cl

patients, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
bmi = pd.get_dummies(pd.cut(patients.pop("bmi"), [0, 22, 25, 27.5, 30, 35, np.inf]), prefix="bmi", drop_first=True)
X = ((patients - patients.mean()) / patients.std()).rename(columns={"s3": "hdl", "s6": "glucose"}).join(bmi)

penalised = X.std().drop(["age", "sex"])  # each column pays by its spread, and those two not at all
signs = {"bp": (0, None), "glucose": (0, None), "hdl": (None, 0)}
problem = cl.Logistic(X, progression > progression.median(), l1=penalised, bounds=signs)
problem = problem.subject_to(lambda w, b: [w[bmi.columns[0]] >= 0, w[bmi.columns[1:]] >= w[bmi.columns[:-1]]])

search = cl.cross_validate(problem, l1="auto", folds=5, count=20)
print(search)
points = pd.Series(search.one_se_fit.w * 20 / np.log(2), X.columns).round().astype(int)
print(f"Points by standard deviation or bin; 20 double the odds of fast progression:\n{points.to_string()}")
print(search.one_se_fit.certificate.require())
