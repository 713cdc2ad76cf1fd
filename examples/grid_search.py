"""Choose C and gamma for an RBF SVM by cross-validation. Only the import of SVC differs from scikit-learn's way."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from convexlin.estimators import SVC


def main(n_jobs: int = -1) -> None:
    X, y = load_breast_cancer(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

    grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=5, n_jobs=n_jobs, error_score="raise")
    search.fit(X_train, y_train)

    best = search.best_estimator_[-1]
    print(f"C = {best.C}, gamma = {best.gamma}, with {len(best.support_)} support vectors")
    print(
        f"Accuracy: {search.best_score_:.3f} in cross-validation, {search.score(X_test, y_test):.3f} on the test rows"
    )
    print(best.certificate_)


if __name__ == "__main__":
    main()
