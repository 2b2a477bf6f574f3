"""Whether outputs can be taken at their word."""

import numpy as np
import pandas as pd

from emolab.evaluation.scoring import Scored

BINS = 10


def calibration(run: Scored) -> pd.DataFrame:
    """In bins of `predicted`, what was `observed`, and the number of `rows`, for each `target`.

    For classes these are the probability of the predicted class and the share of right predictions,
    in tenths of the range; for ratings the means, in tenths of the rows. It is empty for a
    classifier that gives no probabilities.
    """
    table, bins = run.predictions, {}
    for target in run.task.targets:
        rated = table[[run.task.columns[target], target]].dropna()
        predicted, truth = rated.to_numpy().T
        bins[target] = _binned(predicted, truth, np.ceil(BINS * rated.iloc[:, 0].rank(pct=True)))
    if not bins:
        probabilities = table.filter(regex="^p_")
        places = probabilities.columns.get_indexer("p_" + table["predicted"])
        confidence = probabilities.to_numpy(float)[np.arange(len(table)), places]
        right = (table["label"] == table["predicted"]).to_numpy()
        bins["label"] = _binned(confidence, right, np.minimum(confidence * BINS, BINS - 1) // 1)
        if probabilities.isin([0, 1]).all(axis=None):
            bins["label"] = bins["label"][:0]
    return pd.concat(bins, names=["target", "bin"]).reset_index("target").reset_index(drop=True)


def calibration_error(bins: pd.DataFrame) -> float:
    """The mean distance of predicted from observed: the expected calibration error."""
    return float(np.average((bins["predicted"] - bins["observed"]).abs(), weights=bins["rows"]))


def _binned(predicted: np.ndarray, observed: np.ndarray, bins: np.ndarray) -> pd.DataFrame:
    groups = pd.DataFrame({"predicted": predicted, "observed": observed}).groupby(np.asarray(bins))
    return groups.mean().assign(rows=groups.size())
