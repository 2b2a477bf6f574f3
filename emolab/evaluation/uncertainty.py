"""Intervals and tests that treat speakers, not utterances, as the independent observations."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from emolab.evaluation.metrics import hits_and_totals, mean_recall

RESAMPLES = 4000
CONFIDENCE = 0.95


class Interval(NamedTuple):
    low: float
    high: float


def resampling_unit(predictions: pd.DataFrame) -> str:
    """Speakers; utterances only where there are not two speakers to resample."""
    return "speaker" if predictions["speaker"].nunique() > 1 else "utterance"


def unit_counts(predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    by_speaker = resampling_unit(predictions) == "speaker"
    units = pd.factorize(predictions["speaker"], sort=True)[0]
    return hits_and_totals(predictions, units if by_speaker else np.arange(len(predictions)))


def ua_interval(predictions: pd.DataFrame) -> Interval:
    return bootstrap(*unit_counts(predictions))


def bootstrap(hits: np.ndarray, totals: np.ndarray) -> Interval:
    """The 95% interval of the mean recall when the units (rows) are resampled.

    Plain percentiles are too narrow for the ten or so speakers of a typical corpus, so they are
    widened to match Student's t (the expanded percentile interval of Hesterberg, 2015).
    """
    n = len(hits)
    # Equal rows are drawn together, which keeps many units cheap.
    kinds, counts = np.unique(np.hstack([hits, totals]), axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(n, counts / n, RESAMPLES) @ kinds.astype(float)
    recalls = mean_recall(*np.hsplit(drawn, 2))
    freedom = max(n - 1, 1)
    tail = special.ndtr(np.sqrt(n / freedom) * special.stdtrit(freedom, (1 - CONFIDENCE) / 2))
    return Interval(*np.quantile(recalls, [tail, 1 - tail]).tolist())
