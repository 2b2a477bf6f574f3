"""What `SVM`, `Ridge` and `Logistic` share: all but the loss."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from emolab.learn._solvers.calibration import fit_sharpness
from emolab.learn._solvers.inputs import as_blocks
from emolab.learn._solvers.linear_model import LinearModel
from emolab.learn.folds import balanced_weights, inner_folds
from emolab.learn.parameters import (
    check_parameters,
)
from emolab.learn.tags import Abilities


class LinearClassifier(ClassifierMixin, LinearModel):
    """A class-balanced, L2-penalised linear classifier with calibrated probabilities.

    The penalty is chosen by the inner folds' log loss, which is far less noisy than their recall.
    """

    abilities = Abilities(needs_classes=True, takes_blocks=True)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty and calibrate on inner folds, then fit on all rows.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.
        y : array of shape (rows,)
            The classes.
        groups : array of shape (rows,), optional
            What inner folds keep whole, such as the speakers.
        sample_weight : array of shape (rows,), optional
            Weighs the rows within each class.

        Returns
        -------
        self
        """
        check_parameters(self)
        rows, labels = as_blocks(self, X, y)
        check_classification_targets(labels)
        rows, labels, groups, given = self._weighed(rows, labels, groups, sample_weight)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        members = codes == np.arange(len(self.classes_))[:, None]
        weights = len(rows) * balanced_weights(codes, given)
        folds = inner_folds(codes, groups, self.folds)
        subsets = folds != np.arange(folds.max() + 1)[:, None]
        # A held-out row whose class is missing from the other folds says nothing of the penalty.
        (judged,) = np.nonzero((subsets @ members.T)[folds, codes])

        def calibrate(scores: np.ndarray) -> tuple[float, float]:
            held_out = scores[folds[judged], :, judged].T.astype(float, order="C")
            own_weights = None if given is None else given[judged]
            return fit_sharpness(held_out, members[:, judged], own_weights)

        self.sharpness_ = self._fit_scores(
            rows, members, weights, subsets, calibrate if len(judged) else None
        )
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.
        """
        return softmax(self._scores(X) * self.sharpness_, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class of each row.

        Parameters
        ----------
        X : array of shape (rows, features)
            The features.

        Returns
        -------
        array of shape (rows,)
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
