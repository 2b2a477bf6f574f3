"""Inter-rater agreement, and the reference that each rater is scored against.

`judgements` has one row per rater and utterance, with the columns `item`, `rater`, and `label` or
ratings. A numeric column holds ratings, and any other column holds classes. "" and NaN mean that
the rater gave no answer.
"""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype


def alphas(judgements: pd.DataFrame | None) -> dict[str, float]:
    """Return Krippendorff's alpha of each annotated column for which it is defined."""
    if judgements is None:
        return {}
    columns = judgements.columns.drop(["item", "rater"])
    by_column = {name: krippendorff_alpha(judgements, name) for name in columns}
    return {name: value for name, value in by_column.items() if not np.isnan(value)}


def krippendorff_alpha(judgements: pd.DataFrame, column: str) -> float:
    """Return Krippendorff's alpha: the interval form for ratings, the nominal form for classes.

    It is 1 − Dₒ/Dₑ, where Dₒ is the mean distance between two answers for the same item, and Dₑ
    the mean distance between any two answers. Items with a single answer do not count. The result
    is NaN if all answers are equal, or if no item has two.
    """
    answers = _pairable_answers(judgements, column)
    values, items = answers["given"], answers["item"]
    if values.nunique() < 2:
        return np.nan
    sizes = items.groupby(items).size()
    observed = (_summed_distances(values, items) / (sizes - 1)).sum()
    expected = _summed_distances(values, pd.Series(0, values.index)).sum() / (len(values) - 1)
    return float(1 - observed / expected)


def against_others(judgements: pd.DataFrame, column: str) -> pd.DataFrame:
    """Pair each answer with the consensus of the item's other raters.

    The result has the columns `item`, `rater`, `given` and `reference`. The reference is the other
    raters' mean rating, or the class that most of them chose. If their vote is tied, the answer
    has no reference and is left out.
    """
    answers = _pairable_answers(judgements, column)
    if is_numeric_dtype(answers["given"]):
        ratings = answers.groupby("item")["given"]
        sum_of_others = ratings.transform("sum") - answers["given"]
        return answers.assign(reference=sum_of_others / (ratings.transform("size") - 1))
    return answers.merge(_majority_without_one(answers), on=["item", "given"])


def _pairable_answers(judgements: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the answers of the items that have at least two, in the column `given`."""
    answers = judgements[["item", "rater"]].assign(given=judgements[column])
    answers = answers[answers["given"].notna() & (answers["given"] != "")]
    return answers[answers["item"].duplicated(keep=False)].reset_index(drop=True)


def _summed_distances(values: pd.Series, groups: pd.Series) -> pd.Series:
    """Sum the distances of all ordered pairs in each group, without forming the pairs."""
    sizes = values.groupby(groups).size()
    if is_numeric_dtype(values):
        return 2 * sizes**2 * values.groupby(groups).var(ddof=0)
    equal_pairs = values.groupby([groups, values]).size() ** 2
    return sizes**2 - equal_pairs.groupby(level=0).sum()


def _majority_without_one(answers: pd.DataFrame) -> pd.DataFrame:
    """For each item and class, find the sole winner after one vote for that class is removed."""
    tally = answers.groupby(["item", "given"]).size().reset_index(name="votes")
    # Removing one vote cannot bring an item's fourth class into the first two.
    leaders = tally.sort_values("votes", ascending=False).groupby("item").head(3)
    pairs = tally[["item", "given"]].merge(
        leaders.rename(columns={"given": "reference"}), on="item"
    )
    pairs["votes"] -= pairs["given"] == pairs["reference"]
    best = pairs[pairs["votes"] == pairs.groupby(["item", "given"])["votes"].transform("max")]
    return best.drop_duplicates(["item", "given"], keep=False).drop(columns="votes")
