"""The folds of nested cross-validation: every test row gets a search that never saw it.

The outer folds are grouped into a few blocks, and each search leaves one block out. Its inner folds
are the other blocks, so the fit without blocks i and j is shared by both their searches.
"""

import dataclasses
import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab.errors import UserError
from emolab.evaluation.dataset import Dataset
from emolab.evaluation.loop import make_folds
from emolab.evaluation.protocols import (
    Fold,
    GivenFolds,
    GroupedFolds,
    RandomFolds,
    SpeakerSentenceFolds,
    Splitter,
)
from emolab.learn.folds import inner_folds

# With fewer blocks, each inner fit would have too little training data.
MIN_BLOCKS = 4


class InnerFold(NamedTuple):
    train: np.ndarray
    #: The rows, in order, that this fit predicts for all the searches that share it.
    predicted: np.ndarray
    #: The rows that this search scores.
    test: np.ndarray


class Search(NamedTuple):
    """The rows and inner folds of one search. The name of the final search is empty."""

    name: str
    rows: np.ndarray
    folds: list[InnerFold]


def plan_searches(
    data: Dataset,
    splitter: Splitter,
    count: int,
    holdout: float | None,
    seed: int,
    inner: Splitter | None = None,
) -> tuple[list[Fold], list[Search]]:
    """Return the outer folds, and the searches with up to `count` inner folds each.

    The first search is the final one, which uses the training rows of all folds. The inner folds
    are like those of the protocol `inner`, which is by default the outer one.
    """
    if not isinstance(count, int) or count < 2:
        raise UserError(f"search_folds must be a whole number, 2 or more, not {count}.")
    outer, inner = make_folds(data, splitter), inner or splitter
    if holdout is not None:
        held_out = hold_out(outer, holdout, seed)
        if isinstance(splitter, SpeakerSentenceFolds):  # merged folds would share sentences
            coarse = dataclasses.replace(splitter, folds=max(2, round(1 / holdout)))
            largest = max(make_folds(data, coarse), key=lambda fold: len(fold.test))
            held_out = largest.replace(name=held_out.name)
        outer = make_folds(data, GivenFolds([held_out]))
    if len(outer) == 1:
        return outer, [_search_within("", data, outer[0].train, inner, count)]
    trained = np.unique(np.concatenate([fold.train for fold in outer]))
    searches = [_search_within("", data, trained, inner, count)]
    for repeat, repeat_folds in itertools.groupby(outer, key=lambda fold: fold.repeat):
        folds = list(repeat_folds)
        if (
            min(len(folds), count) >= MIN_BLOCKS
            and not isinstance(inner, SpeakerSentenceFolds)
            and np.isin(trained, np.concatenate([f.test for f in folds])).all()
        ):
            searches += _block_searches(f"{repeat + 1}." if repeat else "", data, folds, count)
        else:
            searches += [
                _search_within(fold.name, data, fold.train, inner, count) for fold in folds
            ]
    return outer, searches


def hold_out(folds: list[Fold], fraction: float, seed: int) -> Fold:
    """Merge a random `fraction` of `folds` into one test fold. A single official split is kept."""
    if not isinstance(fraction, float) or not 0 < fraction < 1:
        raise UserError(f"holdout must lie between 0 and 1, not {fraction}.")
    folds = [fold for fold in folds if not fold.repeat]
    if len(folds) == 1:
        return folds[0]
    count = int(np.clip(round(fraction * len(folds)), 1, len(folds) - 1))
    test_folds = [
        folds[number] for number in np.random.default_rng(seed).permutation(len(folds))[:count]
    ]
    test = np.sort(np.concatenate([fold.test for fold in test_folds]))
    return Fold("holdout", np.setdiff1d(test_folds[0].train, test), test)


def _block_searches(prefix: str, data: Dataset, folds: list[Fold], count: int) -> list[Search]:
    tested = np.concatenate([fold.test for fold in folds])
    fold_of = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    tested, blocks = np.sort(tested), inner_folds(fold_of, fold_of, count)[np.argsort(tested)]
    numbers = range(blocks.max() + 1)

    def without(*left_out: int) -> Fold:
        is_test = np.isin(blocks, left_out)
        [fold] = make_folds(data, GivenFolds([Fold("", tested[~is_test], tested[is_test])]))
        return fold

    searches = []
    for block in numbers:
        rows, pairs = (
            without(block).train,
            [without(block, other) for other in numbers if other != block],
        )
        inner = [
            InnerFold(pair.train, pair.test, np.intersect1d(pair.test, rows)) for pair in pairs
        ]
        searches.append(Search(f"{prefix}{block + 1}", rows, inner))
    return searches


def _search_within(
    name: str, data: Dataset, rows: np.ndarray, outer: Splitter, count: int
) -> Search:
    table = data.table.assign(speaker=data.speaker_ids).iloc[rows]
    inner = _inner_protocol(outer, table, count).split(table)
    folds = make_folds(data, GivenFolds([Fold("", rows[f.train], rows[f.test]) for f in inner]))
    return Search(name, rows, [InnerFold(fold.train, fold.test, fold.test) for fold in folds])


def _inner_protocol(outer: Splitter, table: pd.DataFrame, count: int) -> Splitter:
    """Group the inner folds like the outer ones if possible, and otherwise by speaker."""
    if isinstance(outer, RandomFolds):
        return RandomFolds(count, random_state=outer.random_state)
    # With one sentence left, there is nothing to memorise.
    if isinstance(outer, SpeakerSentenceFolds) and np.ptp(outer.sentence_ids(table)):
        return dataclasses.replace(outer, folds=math.ceil(math.sqrt(count)))
    for by in (getattr(outer, "by", "speaker"), "speaker"):
        if table[by].nunique() > 1:
            return GroupedFolds(count, by)
    raise UserError(
        "tune holds out part of the corpus, and needs at least two speakers in the rest. With "
        "fewer, use protocol=kfold, whose scores overestimate the accuracy on new speakers."
    )
