"""Solve an SVM's primal and its dual separately, and check one against the other."""

from sklearn.datasets import load_breast_cancer

import convexlin as cl

svm = cl.SoftMarginSVM(*load_breast_cancer(return_X_y=True), C=1.0)

primal = cl.primal.formulate(svm).solve()
dual = cl.dual.formulate(svm).solve()

print(cl.verify(svm, primal=primal, dual=dual, tol=1e-8).require())
print(f"{len(dual.support)} support vectors, a margin of {primal.margin:.4f}, and b = {primal.b:.6f}")

print("\nThe same w with a careless b:")
print(cl.verify(svm, w=primal.w, b=round(primal.b), alpha=dual.alpha))
