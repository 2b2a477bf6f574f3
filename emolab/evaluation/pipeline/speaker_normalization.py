"""Standardising each speaker's features by that speaker's own, unlabelled rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats.contingency import association

from emolab.errors import UserError
from emolab.speakers import identified

# Cramér's V of speakers against labels. Two classes, each speaker 70% in one, give 0.4.
CONFOUNDED = 0.4
FEWEST_ROWS = 3


def standardise_speakers(X: np.ndarray, speakers: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """By each speaker's mean and variance in `sources`, which is `X` or what it is a copy of."""
    result = np.empty_like(X)
    for speaker in np.unique(speakers):
        own = sources[speakers == speaker]
        known = np.maximum(np.count_nonzero(~np.isnan(own), axis=0), 1)
        mean = np.nansum(own, axis=0) / known
        own -= mean
        spread = np.sqrt(np.nansum(own**2, axis=0) / known)
        # What is left of a constant column is rounding error, and must not be blown up.
        spread[spread <= 1e-12 * np.abs(mean)] = np.inf
        result[speakers == speaker] = (X[speakers == speaker] - mean) / spread
    return result


def check_speakers(table: pd.DataFrame, targets: Sequence[str] = ()) -> None:
    """Refuse a corpus on which removing each speaker's mean would remove the emotion."""
    counts = pd.crosstab(table["speaker"], table["label"])
    if "" in counts.index:
        raise UserError("normalization=speaker needs a speaker column, and this corpus has none.")
    if not identified(table["speaker"]).all():
        raise UserError("normalization=speaker needs every speaker known, and some are not.")
    rows = counts.sum(axis=1)
    if rows.min() < FEWEST_ROWS:
        raise UserError(
            f"normalization=speaker needs {FEWEST_ROWS} utterances or more from each speaker, and "
            f"speaker {rows.idxmin()} has {rows.min()}. Use normalization=global."
        )
    # Ratings are judged by their upper and lower halves.
    halves = [table[target].dropna() > table[target].median() for target in targets]
    tables = [pd.crosstab(table["speaker"], half) for half in halves] or [counts]
    strength = max(association(own.to_numpy()) if min(own.shape) > 1 else 0 for own in tables)
    if strength >= CONFOUNDED:
        raise UserError(
            "normalization=speaker is refused: speakers and labels are confounded (Cramér's V is "
            f"{strength:.2f}, the limit {CONFOUNDED}). Where speakers each show mostly one "
            "emotion, removing their mean removes the emotion. Use normalization=global."
        )
