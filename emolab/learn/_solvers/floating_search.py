"""Sequential floating forward search (Pudil, Novovičová and Kittler, 1994), for any criterion."""

from typing import Protocol

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor

from emolab._runtime.progress import advance
from emolab.learn.folds import balanced_weights

# Scores closer than this are tied: the lowest column wins, and no backward step is taken.
TIE = 1e-6


class Criterion(Protocol):
    """Scores the neighbours of the current subset; higher is better."""

    selected: list[int]

    def scores_of_additions(self) -> np.ndarray:
        """One score per column; those of selected columns are ignored."""

    def scores_of_removals(self) -> np.ndarray:
        """One score per entry of `selected`."""

    def add(self, column: int) -> None: ...

    def remove(self, column: int) -> None: ...


def floating_search(criterion: Criterion, size: int) -> dict[int, tuple[float, list[int]]]:
    """The best score and subset found at each size up to `size`.

    A backward step must beat the best subset of the smaller size, so the search ends.
    """
    best: dict[int, tuple[float, list[int]]] = {}

    def beats_record(score: float, length: int) -> bool:
        return length not in best or score > best[length][0] + TIE

    while len(criterion.selected) < size:
        advance(len(best) / size)
        scores = criterion.scores_of_additions()
        scores[criterion.selected] = -np.inf
        column = int(np.argmax(scores >= scores.max() - TIE))
        criterion.add(column)
        if beats_record(scores[column], len(criterion.selected)):
            best[len(criterion.selected)] = float(scores[column]), sorted(criterion.selected)
        while len(criterion.selected) > 2:
            scores = criterion.scores_of_removals()
            if not beats_record(scores.max(), len(criterion.selected) - 1):
                break
            criterion.remove(int(np.array(criterion.selected)[scores >= scores.max() - TIE].min()))
            best[len(criterion.selected)] = float(scores.max()), sorted(criterion.selected)
    return best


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
