"""Selection on the folds that are then reported, as Yang & Lugger seem to have done.

The test speakers help to choose the features, so the scores are biased upward. This exists only to
reproduce the paper, and its scores are never called `ua_recall`.
"""

import dataclasses
from typing import Self

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin

from emolab.evaluation.dataset import Dataset, Part
from emolab.evaluation.probes.subset_sizes import SubsetSizes
from emolab.evaluation.recipe import Recipe, RecipeFit
from emolab.evaluation.result import Evaluation
from emolab.learn.tags import Abilities, Declared


class FixedSubsets(SelectorMixin, Declared):
    """A selector whose subsets are given."""

    abilities = Abilities(ranks_subsets=True)

    def __init__(self, subsets: list[np.ndarray]) -> None:
        self.subsets = subsets

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.n_features_in_, self.subsets_ = X.shape[1], self.subsets
        return self

    def _get_support_mask(self) -> np.ndarray:
        return np.isin(np.arange(self.n_features_in_), self.subsets_[-1])


class Optimistic:
    """Fits each fold again, with what the recipe's selector finds on the whole corpus."""

    def __init__(self, recipe: Recipe, data: Dataset) -> None:
        [steps] = recipe.fit(data.part()).pipelines.values()
        selector = FixedSubsets(dict(steps)["selector"].subsets_)
        self.recipe = dataclasses.replace(recipe, selector=selector)

    def __call__(self, fitted: RecipeFit, train: Part, test: Part) -> dict[int, pd.DataFrame]:
        return SubsetSizes()(self.recipe.fit(train), train, test)

    def tables(self, found: list[dict], evaluation: Evaluation) -> dict[str, pd.DataFrame]:
        curve = SubsetSizes().tables(found, evaluation)["curve"].add_prefix("optimistic_")
        whole = evaluation.with_outputs([own[max(own)] for own in found])
        confusion = {f"optimistic_{n}": t for n, t in whole.tables.items() if n == "confusion"}
        return {"curve": curve, **confusion}
