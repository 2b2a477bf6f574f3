"""Standardising each speaker's features by that speaker's own, unlabelled rows."""

import numpy as np
import pandas as pd
from scipy.stats.contingency import association

from emolab.errors import UserError

# Cramér's V of speakers against labels. Two classes, each speaker 70% in one, give 0.4.
CONFOUNDED = 0.4
FEWEST_ROWS = 3


def standardise_speakers(X: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """Zero mean and unit variance per speaker and column; missing values stay missing."""
    result = np.empty_like(X)
    for speaker in np.unique(speakers):
        own = X[speakers == speaker]
        known = np.maximum(np.count_nonzero(~np.isnan(own), axis=0), 1)
        mean = np.nansum(own, axis=0) / known
        own -= mean
        spread = np.sqrt(np.nansum(own**2, axis=0) / known)
        # What is left of a constant column is rounding error, and must not be blown up.
        result[speakers == speaker] = own / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
    return result


def check_speakers(table: pd.DataFrame) -> None:
    """Refuse a corpus on which removing each speaker's mean would remove the emotion."""
    counts = pd.crosstab(table["speaker"], table["label"])
    if "" in counts.index:
        raise UserError("normalization=speaker needs a speaker column, and this corpus has none.")
    rows = counts.sum(axis=1)
    if rows.min() < FEWEST_ROWS:
        raise UserError(
            f"normalization=speaker needs {FEWEST_ROWS} utterances or more from each speaker, and "
            f"speaker {rows.idxmin()} has {rows.min()}. Use normalization=global."
        )
    strength = association(counts.to_numpy()) if min(counts.shape) > 1 else 0
    if strength >= CONFOUNDED:
        raise UserError(
            "normalization=speaker is refused: speakers and labels are confounded (Cramér's V is "
            f"{strength:.2f}, the limit {CONFOUNDED}). Where speakers each show mostly one "
            "emotion, removing their mean removes the emotion. Use normalization=global."
        )
