"""No fold trains on audio that it tests: not on a copy, and not on an overlapping segment."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from emolab.errors import UserError
from emolab.evaluation.protocols import Fold

# Less is the rounding of a boundary.
LEAST_OVERLAP_SECONDS = 0.05


def overlapping_segments(table: pd.DataFrame) -> np.ndarray:
    """The pairs of rows that cover some of the same stretch of one file; shape (pairs, 2)."""
    if table["start"].isna().all():
        return np.empty((0, 2), dtype=int)
    spans = table.filter(["file", "channel", "start", "end"]).fillna({"start": 0, "end": np.inf})
    pairs = []
    for _, own in spans.sort_values("start").groupby(list(spans.columns[:-2])):
        rows = own.index.to_numpy()
        reach = np.searchsorted(own["start"], own["end"] - LEAST_OVERLAP_SECONDS)
        pairs += [(rows[i], later) for i, end in enumerate(reach) for later in rows[i + 1 : end]]
    return np.array(pairs, dtype=int).reshape(-1, 2)


def without_shared_audio(
    folds: list[Fold], table: pd.DataFrame, identities: np.ndarray
) -> list[Fold]:
    """Drop from each fold's training rows those whose audio is also among its test rows."""
    pairs, kept = overlapping_segments(table), []
    audio = np.unique(identities, return_inverse=True, equal_nan=False)[1]
    for fold in folds:
        heard = np.isin(audio, audio[fold.test], kind="table")
        heard[pairs[np.isin(pairs, fold.test)[:, ::-1]]] = True
        if len(train := fold.train) and heard[train].all():
            raise UserError(
                f"Fold {fold.name} has nothing to train on: all its training audio is also among "
                "its test audio. Remove the copies, which `check` lists."
            )
        kept.append(fold.replace(train=train[~heard[train]]))
    return kept


def linked_speakers(table: pd.DataFrame, identities: np.ndarray) -> pd.Series:
    """Each row's speaker. Those with the same audio in two corpora take the first one's name."""
    if "corpus" not in table:
        return table["speaker"]
    numbers, names = pd.factorize(table["speaker"], sort=True)
    _, first, kinds = np.unique(identities, return_index=True, return_inverse=True, equal_nan=False)
    twins = first[kinds]
    across = table["corpus"].to_numpy() != table["corpus"].to_numpy()[twins]
    links = (np.ones(across.sum()), (numbers[across], numbers[twins[across]]))
    _, people = connected_components(sparse.coo_array(links, (len(names),) * 2), directed=False)
    first_names = pd.Series(names).groupby(people).transform("first")
    return pd.Series(first_names.to_numpy()[numbers], table.index, name="speaker")
