"""Rows for a search to work on, and rows that it must never see."""

import numpy as np
import pandas as pd

from emolab.errors import UserError
from emolab.evaluation.protocols import Fold, GroupedFolds, RandomFolds, Splitter


def hold_out(folds: list[Fold], share: float, seed: int) -> Fold:
    """One fold that tests a random `share` of `folds`; a corpus's one official split is kept."""
    if not 0 < share < 1:
        raise UserError(f"holdout must lie between 0 and 1, not {share}.")
    if len(folds) == 1:
        return folds[0]
    count = int(np.clip(round(share * len(folds)), 1, len(folds) - 1))
    held = [folds[number] for number in np.random.default_rng(seed).permutation(len(folds))[:count]]
    test = np.sort(np.concatenate([fold.test for fold in held]))
    return Fold("holdout", np.setdiff1d(held[0].train, test), test)


def search_protocol(outer: Splitter, seen: pd.DataFrame, folds: int) -> Splitter:
    """Folds of the rows that the search sees: grouped as the outer ones are, else by speaker."""
    if isinstance(outer, RandomFolds):
        return RandomFolds(folds, outer.random_state)
    by = getattr(outer, "by", "speaker")
    if seen[by].nunique() < 2:
        raise UserError(
            f"tune holds out some of the corpus and needs two values of {by} or more in the rest. "
            "With fewer, use protocol=kfold, whose scores overstate the accuracy on new speakers."
        )
    return GroupedFolds(folds, by)
