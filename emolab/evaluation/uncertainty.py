"""Intervals that treat speakers, not utterances, as the independent observations.

Speakers are resampled by the jackknife, and its standard error is used with Student's t. A
percentile bootstrap cannot reach past the best and the worst speaker, so with the few speakers of
an emotion corpus it is far too narrow.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from emolab.evaluation.metrics import hits_and_totals, mean_recall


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
    """Wilson's 95% interval, at the number of independent trials that the speakers are worth."""
    hits, totals = unit_counts(predictions)
    if len(hits) < 2:
        return Interval(0.0, 1.0)
    recall, error, t = _jackknife(hits, totals)
    # Speakers who happen to score alike are not worth more than their utterances.
    trials = totals.shape[1] ** 2 / (1 / totals.sum(axis=0)).sum()
    if error > 0 and 0 < recall < 1:
        trials = min(trials, recall * (1 - recall) / error**2)
    centre = recall + t**2 / (2 * trials)
    reach = t * np.sqrt(recall * (1 - recall) / trials + (t / (2 * trials)) ** 2)
    bounds = (centre + np.array([-reach, reach])) / (1 + t**2 / trials)
    return Interval(*np.clip(bounds, [0, recall], [recall, 1]).tolist())


def difference_interval(gained: np.ndarray, totals: np.ndarray) -> Interval:
    """The 95% interval of a paired difference, from one run's hits less the other's."""
    if len(gained) < 2:
        return Interval(-1.0, 1.0)
    difference, error, t = _jackknife(gained, totals)
    return Interval(max(difference - t * error, -1.0), min(difference + t * error, 1.0))


def _jackknife(hits: np.ndarray, totals: np.ndarray) -> tuple[float, float, float]:
    """The mean recall, its standard error over the units (rows), and the 97.5% point of t."""
    all_hits, all_totals, freedom = hits.sum(axis=0), totals.sum(axis=0), len(hits) - 1
    without_each = mean_recall(all_hits - hits, all_totals - totals)
    error = np.sqrt(freedom * without_each.var())
    return float(mean_recall(all_hits, all_totals)), float(error), special.stdtrit(freedom, 0.975)
