"""Selection on the folds that are then reported, as Yang & Lugger seem to have done.

The test speakers help to choose the features, so the scores are biased upward. This exists only to
reproduce the paper, and its scores are never called `ua_recall`.
"""

import dataclasses
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin

from emolab.evaluation.loop import FoldLoop


class FixedSubsets(SelectorMixin, BaseEstimator):
    """A selector whose subsets are given."""

    def __init__(self, subsets: list[np.ndarray]) -> None:
        self.subsets = subsets

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.n_features_in_, self.subsets_ = X.shape[1], self.subsets
        return self

    def _get_support_mask(self) -> np.ndarray:
        return np.isin(np.arange(self.n_features_in_), self.subsets_[-1])


def with_selection_on_all_rows(loop: FoldLoop) -> FoldLoop:
    """The same loop, with its selector replaced by what that selector finds on the whole corpus."""
    steps, _ = loop.fit(np.arange(len(loop.rows.X)))
    selector = FixedSubsets(dict(steps)["selector"].subsets_)
    recipe = dataclasses.replace(loop.recipe, selector=selector)
    return dataclasses.replace(loop, recipe=recipe)
