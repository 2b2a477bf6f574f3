"""Speaker normalisation: standardise each speaker's features by their own unlabelled rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats.contingency import association

from emolab.errors import UserError
from emolab.speakers import identified

# The limit on Cramér's V between speakers and labels. Two classes reach 0.4 if each speaker has 70%
# of their rows in one class.
MAX_ASSOCIATION = 0.4
MIN_ROWS = 3


def standardise_speakers(X: np.ndarray, speakers: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Standardise `X` by each speaker's mean and variance in `sources`.

    `sources` is `X` itself, or the original features if `X` is an augmented copy.
    """
    result = np.empty_like(X)
    for speaker in np.unique(speakers):
        values = sources[speakers == speaker]
        counts = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
        mean = np.nansum(values, axis=0) / counts
        values -= mean
        std = np.sqrt(np.nansum(values**2, axis=0) / counts)
        # A constant column holds only rounding error now, which must not be amplified.
        std[std <= 1e-12 * np.abs(mean)] = np.inf
        result[speakers == speaker] = (X[speakers == speaker] - mean) / std
    return result


def check_speakers(table: pd.DataFrame, targets: Sequence[str] = ()) -> None:
    """Refuse a corpus on which removing each speaker's mean would remove the emotion."""
    counts = pd.crosstab(table["speaker"], table["label"])
    if "" in counts.index:
        raise UserError("normalization=speaker needs a speaker column, and this corpus has none.")
    if not identified(table["speaker"]).all():
        raise UserError("normalization=speaker needs every speaker known, and some are not.")
    rows = counts.sum(axis=1)
    if rows.min() < MIN_ROWS:
        raise UserError(
            f"normalization=speaker needs {MIN_ROWS} utterances or more from each speaker, and "
            f"speaker {rows.idxmin()} has {rows.min()}. Use normalization=global."
        )
    # Ratings are split at their median, and then checked like two classes.
    halves = [table[target].dropna() > table[target].median() for target in targets]
    tables = [pd.crosstab(table["speaker"], half) for half in halves] or [counts]
    strength = max(
        association(crosstab.to_numpy()) if min(crosstab.shape) > 1 else 0 for crosstab in tables
    )
    if strength >= MAX_ASSOCIATION:
        raise UserError(
            "normalization=speaker is refused: speakers and labels are confounded (Cramér's V is "
            f"{strength:.2f}, the limit is {MAX_ASSOCIATION}). If each speaker shows mostly one "
            "emotion, removing the speaker's mean removes the emotion. Use normalization=global."
        )
