"""Calibration: whether predicted probabilities and ratings match what is observed."""

import numpy as np
import pandas as pd

from emolab.evaluation.scoring import Scored

BINS = 10


def calibration_bins(scored: Scored) -> pd.DataFrame:
    """Return a reliability diagram's bins: `target`, mean `predicted`, mean `observed`, `rows`.

    For classes, `predicted` is the probability of the predicted class, `observed` is the accuracy,
    and the bins have equal widths. For ratings, the bins hold equal numbers of rows. The table is
    empty for a classifier that gives no probabilities.
    """
    table, bins = scored.predictions, {}
    for target in scored.task.targets:
        rated = table[[scored.task.columns[target], target]].dropna()
        predicted, truth = rated.to_numpy().T
        bins[target] = _bin_means(predicted, truth, np.ceil(BINS * rated.iloc[:, 0].rank(pct=True)))
    if not bins:
        probabilities = table.filter(regex="^p_")
        columns = probabilities.columns.get_indexer("p_" + table["predicted"])
        confidence = probabilities.to_numpy(float)[np.arange(len(table)), columns]
        correct = (table["label"] == table["predicted"]).to_numpy()
        bin_numbers = np.minimum(confidence * BINS, BINS - 1) // 1
        bins["label"] = _bin_means(confidence, correct, bin_numbers)
        if probabilities.isin([0, 1]).all(axis=None):
            bins["label"] = bins["label"][:0]
    return pd.concat(bins, names=["target", "bin"]).reset_index("target").reset_index(drop=True)


def calibration_error(bins: pd.DataFrame) -> float:
    """Return the expected calibration error: the mean distance of predicted from observed."""
    return float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["rows"]))


def _bin_means(predicted: np.ndarray, observed: np.ndarray, bins: np.ndarray) -> pd.DataFrame:
    groups = pd.DataFrame({"predicted": predicted, "observed": observed}).groupby(np.asarray(bins))
    return groups.mean().assign(rows=groups.size())
