"""An SVM whose scores may covary only so much with a protected attribute, on simulated applicants.

The covariance of the group ``g`` with the score ``Xw + b`` is linear in ``w``, so bounding it keeps the problem
convex. Its price, where that is unique, is the rate at which the objective would fall if the bound were eased.
"""

import numpy as np

import convexlin as cl

rng = np.random.default_rng(0)
applicants = 600
group = rng.random(applicants) < 0.4
skill, postcode = rng.standard_normal(applicants), rng.standard_normal(applicants) + 1.5 * group
X = np.column_stack([skill, postcode])
hired = skill + 0.7 * postcode + 0.6 * rng.standard_normal(applicants) > 0.5

primal = cl.primal.formulate(cl.SoftMarginSVM(X, hired, C=1))
covariance = ((group - group.mean()) @ X / applicants) @ primal.variables["w"]

print(f"{'bound':>6}{'accuracy':>10}{'gap in hiring rate':>20}{'price':>9}")
for bound in (1.0, 0.2, 0.1, 0.0):
    fit = primal.subject_to(covariance <= bound, covariance >= -bound).solve()
    fit.certificate.require()
    chosen = fit.predict(X)
    gap = chosen[group].mean() - chosen[~group].mean()
    print(f"{bound:6.1f}{(chosen == hired).mean():10.3f}{gap:20.3f}{fit.prices[0] - fit.prices[1]:9.1f}")
