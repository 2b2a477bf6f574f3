"""Prevent leakage through duplicates and overlapping segments between training and test rows."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from emolab.errors import UserError
from emolab.evaluation.protocols import Fold

# A shorter overlap is taken as a rounding error in the segment boundaries.
MIN_OVERLAP_SECONDS = 0.05


def overlapping_segments(table: pd.DataFrame) -> np.ndarray:
    """The pairs of rows whose segments of one file overlap; shape (pairs, 2)."""
    if table["start"].isna().all():
        return np.empty((0, 2), dtype=int)
    spans = table.filter(["file", "channel", "start", "end"]).fillna({"start": 0, "end": np.inf})
    pairs = []
    for _, segments in spans.sort_values("start").groupby(list(spans.columns[:-2])):
        rows = segments.index.to_numpy()
        first_disjoint = np.searchsorted(segments["start"], segments["end"] - MIN_OVERLAP_SECONDS)
        pairs += [
            (rows[i], later) for i, end in enumerate(first_disjoint) for later in rows[i + 1 : end]
        ]
    return np.array(pairs, dtype=int).reshape(-1, 2)


def without_shared_audio(
    folds: list[Fold], table: pd.DataFrame, identities: np.ndarray
) -> list[Fold]:
    """Drop from each fold's training rows those whose audio is also among its test rows."""
    pairs, result = overlapping_segments(table), []
    audio = np.unique(identities, return_inverse=True, equal_nan=False)[1]
    for fold in folds:
        is_shared = np.isin(audio, audio[fold.test], kind="table")
        is_shared[pairs[np.isin(pairs, fold.test)[:, ::-1]]] = True
        if len(train := fold.train) and is_shared[train].all():
            raise UserError(
                f"Fold {fold.name} has nothing to train on: all its training audio is also in its "
                "test set. Remove the duplicates, which `check` lists."
            )
        result.append(fold.replace(train=train[~is_shared[train]]))
    return result


def linked_speakers(table: pd.DataFrame, identities: np.ndarray) -> pd.Series:
    """Each row's speaker. Speakers who share audio across corpora get the first of their names."""
    if "corpus" not in table:
        return table["speaker"]
    numbers, names = pd.factorize(table["speaker"], sort=True)
    _, first, audio = np.unique(identities, return_index=True, return_inverse=True, equal_nan=False)
    originals = first[audio]
    in_other_corpus = table["corpus"].to_numpy() != table["corpus"].to_numpy()[originals]
    links = (
        np.ones(in_other_corpus.sum()),
        (numbers[in_other_corpus], numbers[originals[in_other_corpus]]),
    )
    _, people = connected_components(sparse.coo_array(links, (len(names),) * 2), directed=False)
    first_names = pd.Series(names).groupby(people).transform("first")
    return pd.Series(first_names.to_numpy()[numbers], table.index, name="speaker")
