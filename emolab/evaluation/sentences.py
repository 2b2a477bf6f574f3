"""Grouping transcripts into sentences, despite the variations of speakers and transcribers."""

import functools
import re
import unicodedata

import numpy as np
import pandas as pd
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy import sparse
from scipy.sparse.csgraph import connected_components

#: The share of their letters that two transcripts of one sentence have in common, in order.
SIMILARITY = 0.8
#: Shorter texts must be equal, since one letter can make them another phrase.
MIN_LETTERS = 12
_HASHES = 32
_NOT_LETTERS = re.compile(r"[\W_]+")


def normalize_sentences(transcripts: pd.Series) -> pd.Series:
    """Remove case, accents, spaces and punctuation."""
    letters = {
        text: _NOT_LETTERS.sub("", unicodedata.normalize("NFKD", text).casefold())
        for text in transcripts.dropna().unique()
    }
    return transcripts.map(letters).astype("str").fillna("")


def sentence_ids(transcripts: pd.Series, similarity: float = SIMILARITY) -> np.ndarray:
    """A number for each row, equal for rows of one sentence. A blank row shares its with none."""
    letters = normalize_sentences(transcripts)
    ids, texts = pd.factorize(letters, sort=True)
    if similarity < 1:
        ids = _cluster(tuple(texts), similarity)[ids]
    return np.where(letters == "", len(texts) + np.arange(len(ids)), ids)


@functools.lru_cache(maxsize=1)
def _cluster(texts: tuple[str, ...], similarity: float) -> np.ndarray:
    """Link similar texts, and number the connected components."""
    rows = np.flatnonzero([len(text) >= MIN_LETTERS for text in texts])
    long = np.array(texts, dtype=object)[rows]
    pairs = np.empty((2, 0), dtype=int)
    if len(long) > 1:
        pairs = _candidate_pairs(_min_hashes(long))
        scores = cpdist(*long[pairs], scorer=Indel.normalized_similarity, dtype=np.float64)
        pairs = pairs[:, scores >= similarity]
    links = sparse.coo_array((np.ones(pairs.shape[1]), rows[pairs]), (len(texts),) * 2)
    return connected_components(links, directed=False)[1]


def _min_hashes(texts: np.ndarray) -> np.ndarray:
    """MinHash signatures of the texts' letter trigrams (Broder 1997), shape (texts, hashes)."""
    letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    trigrams = (letters[:-2] * 0x9E3779B1 + letters[1:-1]) * 0x85EBCA6B + letters[2:]
    trigrams ^= trigrams >> 15
    ends = np.cumsum([len(text) for text in texts])
    # The last two trigrams of a text would reach into the next one.
    trigrams[ends[:-1] - 1] = trigrams[ends[:-1] - 2] = trigrams[ends[:-1] - 3]
    factors = np.random.default_rng(0).integers(2**32, size=_HASHES, dtype=np.uint32) | 1
    starts = np.r_[0, ends[:-1]]
    return np.column_stack([np.minimum.reduceat(trigrams * factor, starts) for factor in factors])


def _candidate_pairs(hashes: np.ndarray) -> np.ndarray:
    """Neighbours in several sort orders that share hashes, shape (2, pairs). Time is O(n log n)."""
    found = []
    for first in range(_HASHES):
        order = np.lexsort(hashes[:, (first + np.arange(3)) % _HASHES].T)
        shared = (hashes[order[1:]] == hashes[order[:-1]]).sum(axis=1)
        pairs = np.sort([order[:-1], order[1:]], axis=0)[:, shared >= _HASHES / 8]
        found.append(pairs[0] * len(hashes) + pairs[1])
    return np.array(np.divmod(np.unique(np.concatenate(found)), len(hashes)))
