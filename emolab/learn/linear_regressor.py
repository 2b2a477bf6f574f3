"""What `RidgeRegression` and `SVR` share: all but the loss."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from emolab.learn._solvers.calibration import fit_stretch
from emolab.learn._solvers.inputs import as_blocks
from emolab.learn._solvers.linear_model import LinearModel
from emolab.learn.folds import inner_folds
from emolab.learn.parameters import (
    check_parameters,
)


class LinearRegressor(RegressorMixin, LinearModel):
    """An L2-penalised linear regressor whose predictions spread as widely as the ratings.

    Least squares shrinks its predictions toward the mean, which the concordance correlation
    punishes. They are stretched back, and kept within the range of the training ratings.
    """

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty and the stretch on inner folds, then fit on all rows.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The ratings.
        groups : array of shape (rows,), optional
            What inner folds keep whole, such as the speakers.
        sample_weight : array of shape (rows,), optional
            Weighs the rows.

        Returns
        -------
        self
        """
        check_parameters(self)
        rows, ratings = as_blocks(self, X, y, y_numeric=True)
        rows, ratings, groups, given = self._weighed(rows, ratings, groups, sample_weight)
        ratings = ratings.astype(np.float64)
        weights = np.ones(len(rows)) if given is None else given / given.mean()
        self.mean_ = float(np.average(ratings, weights=weights))
        self.range_ = (float(ratings.min()), float(ratings.max()))
        unit = np.sqrt(np.average((ratings - self.mean_) ** 2, weights=weights)) or 1.0
        targets = (ratings - self.mean_) / unit
        folds = inner_folds(targets, groups, self.folds)
        subsets = folds != np.arange(folds.max() + 1)[:, None]

        def calibrate(scores: np.ndarray) -> tuple[float, float]:
            # A fold's training mean falls as its held-out mean rises, which would swamp weak
            # scores. So both are taken from that mean.
            shares = subsets * weights / (subsets @ weights)[:, None]
            centred = scores[:, 0] - np.vecdot(shares, scores[:, 0])[:, None]
            held_out = centred[folds, np.arange(len(folds))]
            return fit_stretch(held_out, targets - (shares @ targets)[folds], weights)

        self.stretch_ = self._fit_scores(
            rows, targets[None], weights, subsets, calibrate if len(subsets) > 1 else None
        )
        self.coef_, self.intercept_ = unit * self.coef_[0], unit * self.intercept_[0] + self.mean_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The rating of each row, within the range of the training ratings.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows,)
        """
        scores = self._scores(X)
        return np.clip(self.mean_ + self.stretch_ * (scores - self.mean_), *self.range_)

    def findings(self) -> dict[str, float]:
        return {"stretch": self.stretch_}
