"""Paired comparisons of runs that predicted the same test items."""

import itertools
from collections.abc import Mapping
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd
from scipy import stats

from emolab.errors import UserError
from emolab.evaluation.result import Evaluation
from emolab.evaluation.uncertainty import difference_interval, unit_counts

# With up to 14 speakers, every assignment is tried and the test is exact.
PERMUTATIONS = 20_000


def compare(
    runs: Mapping[str, Evaluation | pd.DataFrame], *, all_pairs: bool = False
) -> pd.DataFrame:
    """Each run's UA recall less the first run's (or less each earlier run's).

    A run is an evaluation or its table of predictions.

    Columns: run, baseline, difference, low, high, p, p_holm.
    """
    aligned = {
        name: _in_item_order(run.predictions if isinstance(run, Evaluation) else run)
        for name, run in runs.items()
    }
    first, *others = aligned
    for name in others:
        _check_same_items(first, name, aligned[first], aligned[name])
    counts = {name: unit_counts(predictions) for name, predictions in aligned.items()}
    pairs = itertools.combinations(aligned, 2) if all_pairs else itertools.product([first], others)
    rows = []
    for baseline, run in pairs:
        gained, totals = counts[run][0] - counts[baseline][0], counts[run][1]
        shares = (gained / totals.sum(axis=0)).mean(axis=1)  # each speaker's part of the difference
        rows.append(
            (run, baseline, shares.sum(), *difference_interval(gained, totals), sign_flip_p(shares))
        )
    table = pd.DataFrame(rows, columns=["run", "baseline", "difference", "low", "high", "p"])
    return table.assign(p_holm=holm(table["p"].to_numpy()))


def sign_flip_p(shares: np.ndarray) -> float:
    """Two-sided: how often swapping the two runs within speakers gives as large a difference."""
    shares = shares[shares != 0]
    if len(shares) < 2:
        return 1.0
    result = stats.permutation_test(
        (shares,), np.sum, permutation_type="samples", n_resamples=PERMUTATIONS, batch=500, rng=0
    )
    return float(result.pvalue)


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down correction for several tests."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _in_item_order(predictions: pd.DataFrame) -> pd.DataFrame:
    """An item is known by its file's name, not its folder, so a corpus may have moved."""
    names = [PureWindowsPath(file).name for file in predictions["file"]]
    parts = predictions.reindex(columns=["start", "end", "speaker", "label"]).to_numpy().tolist()
    items = [repr([name, *part]) for name, part in zip(names, parts, strict=True)]
    return predictions.assign(item=items).sort_values("item", kind="stable", ignore_index=True)


def _check_same_items(first: str, second: str, a: pd.DataFrame, b: pd.DataFrame) -> None:
    if a["item"].tolist() != b["item"].tolist():
        shared = int(a["item"].isin(b["item"]).sum())
        raise UserError(
            f"'{first}' and '{second}' cannot be paired: they have different test items "
            f"({len(a)} and {len(b)} utterances, {shared} of them with the same file name, times, "
            "speaker and label)."
        )
