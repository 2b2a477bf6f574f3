"""The cross-validated score of any estimator on every neighbouring subset, by refitting it."""

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor

from emolab.learn.folds import balanced_weights


class RefitCriterion:
    """The class-balanced mean posterior of the true class; recall, if there are no posteriors.

    For a regressor it is R².
    """

    def __init__(
        self, X: np.ndarray, y: np.ndarray, folds: np.ndarray, estimator: BaseEstimator
    ) -> None:
        self.X, self.y, self.folds, self.estimator = X, y, folds, estimator
        self.selected: list[int] = []

    def scores_of_additions(self) -> np.ndarray:
        scores = np.zeros(self.X.shape[1])
        for column in np.setdiff1d(np.arange(len(scores)), self.selected):
            scores[column] = self._score([*self.selected, column])
        return scores

    def scores_of_removals(self) -> np.ndarray:
        chosen = self.selected
        return np.array([self._score([c for c in chosen if c != left]) for left in chosen])

    def add(self, column: int) -> None:
        self.selected.append(column)

    def remove(self, column: int) -> None:
        self.selected.remove(column)

    def _score(self, columns: list[int]) -> float:
        X = self.X[:, sorted(columns)]
        credit = np.empty(len(X))
        for fold in np.unique(self.folds):
            held = self.folds == fold
            model = clone(self.estimator).fit(X[~held], self.y[~held])
            if is_regressor(model):
                errors = model.predict(X[held]) - self.y[held]
                credit[held] = 1 - errors**2 / (self.y.var() or 1.0)
            elif hasattr(model, "predict_proba"):
                true = self.y[held, None] == model.classes_
                credit[held] = (model.predict_proba(X[held]) * true).sum(axis=1)
            else:
                credit[held] = model.predict(X[held]) == self.y[held]
        if is_regressor(self.estimator):
            return float(credit.mean())
        return float(balanced_weights(self.y) @ credit)
