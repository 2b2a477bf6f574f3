"""A column per class, with its count or its share of the votes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.corpora.cells import first_place
from emolab.corpora.judgements.ratings import numbers_in
from emolab.errors import UserError

# Larger numbers under dataset.votes are weights, not a count of listeners.
_MOST_VOTES = 1000


def counts_in(cells: pd.DataFrame, classes: list[str], missing: Sequence[str]) -> pd.DataFrame:
    cells = cells.assign(**{name: cells[name].str.rstrip("% ") for name in classes})
    counts = numbers_in(cells, classes, missing).fillna(0.0)
    if (negative := (counts < 0).any(axis=1)).any():
        lowest = counts[negative].iloc[0].min()
        raise UserError(
            f"There are {lowest:g} votes at {first_place(cells, negative)}. Correct it, or take "
            f"it as blank with dataset.missing=[{lowest:g}]."
        )
    return counts


def are_shares(counts: pd.DataFrame) -> bool:
    totals = counts.sum(axis=1)
    rounded_percent = ((totals[totals > 0] - 100).abs() <= counts.shape[1] / 2).all()
    return bool((counts % 1).any(axis=None) or rounded_percent or totals.max() > _MOST_VOTES)


def single_votes(items: pd.Series, counts: pd.DataFrame) -> pd.DataFrame:
    """Counts hide who voted, so an item's raters are just numbered."""
    rows, columns = np.nonzero(counts.to_numpy())
    times = counts.to_numpy(int)[rows, columns]
    rows, columns = np.repeat(rows, times), np.repeat(columns, times)
    numbers = pd.Series(np.arange(len(rows)) - np.searchsorted(rows, rows) + 1).astype("str")
    return pd.DataFrame(
        {"item": items.array[rows], "rater": "vote " + numbers, "label": counts.columns[columns]}
    )
