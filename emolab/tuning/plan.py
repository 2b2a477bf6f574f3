"""Which rows each search works on, so that every test row has a search that never saw it.

The outer folds are gathered into a few blocks, and each search leaves one block out. Its inner
folds are the other blocks, so the fit without blocks i and j serves both of their searches.
"""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab.errors import UserError
from emolab.evaluation.dataset import Dataset
from emolab.evaluation.loop import make_folds
from emolab.evaluation.protocols import Fold, GivenFolds, GroupedFolds, RandomFolds, Splitter
from emolab.learn.folds import inner_folds

# With fewer, the blocks would leave each inner fit too little to train on.
FEWEST_BLOCKS = 4


class InnerFold(NamedTuple):
    train: np.ndarray
    #: The rows that any search wants of this fit, in order, and those that this search scores.
    predicted: np.ndarray
    test: np.ndarray


class Search(NamedTuple):
    """The search whose winner is written has no name."""

    name: str
    rows: np.ndarray
    folds: list[InnerFold]


def plan_searches(
    data: Dataset, splitter: Splitter, count: int, holdout: float | None, seed: int
) -> tuple[list[Fold], list[Search]]:
    """The outer folds, and the searches with up to `count` inner folds. The first sees all."""
    if not isinstance(count, int) or count < 2:
        raise UserError(f"search_folds must be a whole number from 2, not {count}.")
    outer = make_folds(data, splitter)
    if holdout is not None:
        outer = make_folds(data, GivenFolds([hold_out(outer, holdout, seed)]))
    if len(outer) == 1:
        return outer, [_within("", data, outer[0].train, splitter, count)]
    trained = np.unique(np.concatenate([fold.train for fold in outer]))
    searches = [_within("", data, trained, splitter, count)]
    for repeat, own in itertools.groupby(outer, key=lambda fold: fold.repeat):
        folds = list(own)
        if (
            min(len(folds), count) >= FEWEST_BLOCKS
            and np.isin(trained, np.concatenate([f.test for f in folds])).all()
        ):
            searches += _by_blocks(f"{repeat + 1}." if repeat else "", data, folds, count)
        else:
            searches += [_within(own.name, data, own.train, splitter, count) for own in folds]
    return outer, searches


def hold_out(folds: list[Fold], share: float, seed: int) -> Fold:
    """One fold that tests a random `share` of `folds`; a corpus's one official split is kept."""
    if not isinstance(share, float) or not 0 < share < 1:
        raise UserError(f"holdout must lie between 0 and 1, not {share}.")
    folds = [fold for fold in folds if not fold.repeat]
    if len(folds) == 1:
        return folds[0]
    count = int(np.clip(round(share * len(folds)), 1, len(folds) - 1))
    held = [folds[number] for number in np.random.default_rng(seed).permutation(len(folds))[:count]]
    test = np.sort(np.concatenate([fold.test for fold in held]))
    return Fold("holdout", np.setdiff1d(held[0].train, test), test)


def _by_blocks(prefix: str, data: Dataset, folds: list[Fold], count: int) -> list[Search]:
    tested = np.concatenate([fold.test for fold in folds])
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    tested, blocks = np.sort(tested), inner_folds(fold_of, fold_of, count)[np.argsort(tested)]
    numbers = range(blocks.max() + 1)

    def without(*left_out: int) -> Fold:
        held = np.isin(blocks, left_out)
        [fold] = make_folds(data, GivenFolds([Fold("", tested[~held], tested[held])]))
        return fold

    searches = []
    for own in numbers:
        rows, pairs = without(own).train, [without(own, other) for other in numbers if other != own]
        inner = [
            InnerFold(pair.train, pair.test, np.intersect1d(pair.test, rows)) for pair in pairs
        ]
        searches.append(Search(f"{prefix}{own + 1}", rows, inner))
    return searches


def _within(name: str, data: Dataset, rows: np.ndarray, outer: Splitter, count: int) -> Search:
    seen = data.table.assign(speaker=data.speaker_ids).iloc[rows]
    inner = _inner_protocol(outer, seen, count).split(seen)
    folds = make_folds(data, GivenFolds([Fold("", rows[f.train], rows[f.test]) for f in inner]))
    return Search(name, rows, [InnerFold(fold.train, fold.test, fold.test) for fold in folds])


def _inner_protocol(outer: Splitter, seen: pd.DataFrame, count: int) -> Splitter:
    """Grouped as the outer folds are where that can be, else by speaker."""
    if isinstance(outer, RandomFolds):
        return RandomFolds(count, random_state=outer.random_state)
    for by in (getattr(outer, "by", "speaker"), "speaker"):
        if seen[by].nunique() > 1:
            return GroupedFolds(count, by)
    raise UserError(
        "tune holds out some of the corpus and needs two speakers or more in the rest. With "
        "fewer, use protocol=kfold, whose scores overstate the accuracy on new speakers."
    )
