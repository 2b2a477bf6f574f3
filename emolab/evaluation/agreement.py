"""How far raters agree, and what each is to be scored against.

`judgements` has a row per rater and utterance, with the columns `item`, `rater`, and `label` or
ratings. A column of numbers holds ratings, and any other classes. "" and NaN are no judgement.
"""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype


def alphas(judgements: pd.DataFrame | None) -> dict[str, float]:
    """Krippendorff's alpha of each judged column for which it is defined."""
    if judgements is None:
        return {}
    found = {name: alpha(judgements, name) for name in judgements.columns.drop(["item", "rater"])}
    return {name: value for name, value in found.items() if not np.isnan(value)}


def alpha(judgements: pd.DataFrame, column: str) -> float:
    """Krippendorff's alpha: interval for ratings, nominal for classes.

    It is 1 − Dₒ/Dₑ: the mean distance between two judgements of one item, over that between any
    two. Items with a single judgement do not count. NaN if nothing varies or nothing is paired.
    """
    given = _paired(judgements, column)
    values, items = given["given"], given["item"]
    if values.nunique() < 2:
        return np.nan
    sizes = items.groupby(items).size()
    observed = (_distances(values, items) / (sizes - 1)).sum()
    expected = _distances(values, pd.Series(0, values.index)).sum() / (len(values) - 1)
    return float(1 - observed / expected)


def against_others(judgements: pd.DataFrame, column: str) -> pd.DataFrame:
    """`item`, `rater`, `given` and `reference`, for each judgement that has a reference.

    That is the consensus of the item's other raters: their mean rating, or the class that most of
    them chose. Where they are tied, there is none.
    """
    given = _paired(judgements, column)
    if is_numeric_dtype(given["given"]):
        ratings = given.groupby("item")["given"]
        others = ratings.transform("sum") - given["given"]
        return given.assign(reference=others / (ratings.transform("size") - 1))
    return given.merge(_majority_without_one(given), on=["item", "given"])


def _paired(judgements: pd.DataFrame, column: str) -> pd.DataFrame:
    given = judgements[["item", "rater"]].assign(given=judgements[column])
    given = given[given["given"].notna() & (given["given"] != "")]
    return given[given["item"].duplicated(keep=False)].reset_index(drop=True)


def _distances(values: pd.Series, groups: pd.Series) -> pd.Series:
    """For each group, the summed distances of all ordered pairs, without forming the pairs."""
    sizes = values.groupby(groups).size()
    if is_numeric_dtype(values):
        return 2 * sizes**2 * values.groupby(groups).var(ddof=0)
    alike = values.groupby([groups, values]).size() ** 2
    return sizes**2 - alike.groupby(level=0).sum()


def _majority_without_one(given: pd.DataFrame) -> pd.DataFrame:
    """For each item and class given to it, the clear winner once one such vote is withdrawn."""
    tally = given.groupby(["item", "given"]).size().reset_index(name="votes")
    # Withdrawing one vote cannot bring an item's fourth class into the first two.
    leaders = tally.sort_values("votes", ascending=False).groupby("item").head(3)
    pairs = tally[["item", "given"]].merge(
        leaders.rename(columns={"given": "reference"}), on="item"
    )
    pairs["votes"] -= pairs["given"] == pairs["reference"]
    best = pairs[pairs["votes"] == pairs.groupby(["item", "given"])["votes"].transform("max")]
    return best.drop_duplicates(["item", "given"], keep=False).drop(columns="votes")
