"""Leakage through a script: sentences that recur between training and test rows with one label.

It is measured by a lookup table from each sentence to its training labels. Phrases that people
repeat naturally gain such a table little, and a script that is read in every emotion nothing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from emolab.errors import UserError
from emolab.evaluation.dataset import CorpusLike
from emolab.evaluation.protocols import Fold
from emolab.evaluation.sentences import SIMILARITY, sentence_ids
from emolab.evaluation.statistics.association import describe_target

#: A leak gains this share of the way from chance to a perfect score, and this many standard errors.
MIN_GAIN, MIN_Z = 0.1, 3.0
#: Phrases such as "What?" recur in any conversation, so with them the gain must be larger.
PHRASE_BYTES, MIN_GAIN_WITH_PHRASES = 20, 0.25
REMEDY = "protocol=speaker_sentence holds out sentences as well as speakers."


class SentenceLeak(NamedTuple):
    #: `label`, or the name of a rating.
    target: str
    #: The name of one of several corpora, or "" for all rows.
    within: str
    #: From 0 to 1: the lookup table's UAR, rescaled so that chance is 0, or its CCC.
    gain: float
    p: float

    def __str__(self) -> str:
        target = describe_target(self.target, self.within)
        return (
            f"The sentences repeat and predict {target}: memorising those of the training "
            f"rows gets {self.gain:.0%} of the way from chance to a perfect score."
        )


def guard_sentences(
    corpus: CorpusLike, folds: Sequence[Fold], *, reads_words: bool, allowed: bool
) -> list[str]:
    """Refuse a system that reads the words if sentences leak. Others get a note."""
    leak = find_sentence_leak(corpus, folds)
    if leak is None:
        return []
    if not reads_words:
        return [f"{leak} Speech encoders hear words too, so the score may be inflated. {REMEDY}"]
    if not allowed:
        raise UserError(
            f"{leak} This run reads the words, so its score would measure that leakage. {REMEDY} "
            "allow_confounds=true continues anyway, with a score that cannot be trusted."
        )
    return [f"{leak} This run reads the words, so its score cannot be trusted. {REMEDY}"]


def find_sentence_leak(corpus: CorpusLike, folds: Sequence[Fold]) -> SentenceLeak | None:
    """The strongest leak of any target in these folds, in all rows or in one corpus."""
    if "transcript" not in corpus.table:
        return None
    folds = [fold for fold in folds if not fold.repeat]
    transcripts, leaks = corpus.table["transcript"], list[SentenceLeak]()
    is_phrase = transcripts.str.encode("utf-8").str.len() < PHRASE_BYTES
    # Similar sentences may differ in just the word that gives the label, so equal ones count too.
    for similarity in (1, SIMILARITY):
        ids = sentence_ids(transcripts, similarity)
        without_phrases = np.where(is_phrase, -1 - np.arange(len(ids)), ids)
        for keys, minimum in ((ids, MIN_GAIN_WITH_PHRASES), (without_phrases, MIN_GAIN)):
            measured = _measure(corpus, keys, folds)
            leaks += [leak for leak in measured if leak.gain >= minimum and leak.p <= ndtr(-MIN_Z)]
    return max(leaks, key=lambda leak: leak.gain, default=None)


def _measure(corpus: CorpusLike, ids: np.ndarray, folds: Sequence[Fold]) -> Iterator[SentenceLeak]:
    table = corpus.table
    tested = np.concatenate([fold.test for fold in folds])
    subsets = {"": np.ones(len(tested), dtype=bool)}
    if "corpus" in table and table["corpus"].nunique() > 1:
        corpora = table["corpus"].to_numpy()[tested]
        subsets |= {name: corpora == name for name in pd.unique(corpora)}
    for target in corpus.targets or ["label"]:
        y = table[target].to_numpy(float) if corpus.targets else pd.factorize(table[target])[0]
        look_up, score = (_rating_lookup, _ccc) if corpus.targets else (_class_lookup, _uar_gain)
        found = np.concatenate([look_up(ids, y, fold) for fold in folds])
        for name, rows in subsets.items():
            if not np.isnan(found[rows]).all():
                gain, z = score(found[rows], y[tested][rows])
                yield SentenceLeak(target, name, float(gain), float(ndtr(-z)))


def _class_lookup(ids: np.ndarray, y: np.ndarray, fold: Fold) -> np.ndarray:
    """Each test row's chance that the table gives its class; NaN for a sentence that is new."""
    train, wanted = fold.train, np.unique(ids[fold.test])
    known = train[np.isin(ids[train], wanted)]
    counts = np.zeros((len(wanted), y.max() + 1))
    np.add.at(counts, (np.searchsorted(wanted, ids[known]), y[known]), 1)
    # The classes weigh the same, as they do in UAR.
    counts /= np.maximum(np.bincount(y[train], minlength=counts.shape[1]), 1)
    votes = counts[np.searchsorted(wanted, ids[fold.test])]
    leads = votes == votes.max(axis=1, keepdims=True)
    hits = leads[np.arange(len(leads)), y[fold.test]] / leads.sum(axis=1)
    return np.where(votes.any(axis=1), hits, np.nan)


def _uar_gain(hits: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The gain, and its z-score. New sentences are guessed, and so gain nothing."""
    sizes, known = np.bincount(y), ~np.isnan(hits)
    chance = 1 / np.count_nonzero(sizes)
    if chance == 1:
        return 0.0, 0.0
    weights = chance / sizes[y[known]]
    excess = weights @ (hits[known] - chance)
    return excess / (1 - chance), excess / np.sqrt(weights @ weights * chance * (1 - chance))


def _rating_lookup(ids: np.ndarray, y: np.ndarray, fold: Fold) -> np.ndarray:
    """Each test row's sentence's mean rating, minus the training mean; NaN if it is new."""
    ratings = pd.Series(y[fold.train], ids[fold.train])
    means = ratings.groupby(level=0).mean().reindex(ids[fold.test]) - ratings.mean()
    return means.where(~np.isnan(y[fold.test])).to_numpy()


def _ccc(found: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The CCC around the means, and its z-score. New sentences get the mean."""
    rated = ~np.isnan(y)
    found, y = np.nan_to_num(found[rated]), y[rated] - y[rated].mean()
    if not (products := found * y).any():
        return 0.0, 0.0
    return 2 * products.sum() / (found @ found + y @ y), products.sum() / np.linalg.norm(products)
