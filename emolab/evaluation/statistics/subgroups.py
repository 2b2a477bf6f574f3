"""Scores of subgroups, such as women and men, and significance tests of the gaps between them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from emolab.errors import unknown
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.comparison import holm
from emolab.evaluation.tasks.task import Task
from emolab.evaluation.uncertainty import jackknife_error

MAX_SUBGROUPS = 60
#: A numeric column with more distinct values is continuous, and is split at its quartiles.
MAX_CATEGORIES = 12
#: These columns hold names, even where the names are numbers.
ID_COLUMNS = ("speaker", "corpus", "fold")
COLUMNS = [
    *("column", "group", "speakers", "utterances", "compared_on"),
    *("score", "low", "high", "gap", "p", "least_p"),
]


def subgroup_gaps(scored: Scored, columns: Sequence[str]) -> pd.DataFrame:
    """Return a row for each subgroup of each column, with its `gap` to that column's other rows.

    The scores use the classes or targets that all subgroups of the column have. If they share
    fewer than two, each subgroup uses those that it shares with the other rows. `p` needs two
    speakers on each side, and `p_holm` corrects it for all the tests in the table. `least_p_holm`
    is the smallest `p_holm` that is possible with this number of speakers.
    """
    predictions, rows = scored.predictions, []
    terms = scored.task.sums(predictions)
    terms = terms * predictions.index.nunique() / len(terms)  # repeats add no utterances
    for column in columns:
        if column not in predictions:
            raise unknown("column", column, predictions.columns)
        subgroups = to_subgroups(predictions[column])
        rows += [{"column": column, **row} for row in _score_subgroups(scored, terms, subgroups)]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"p": float, "least_p": float})
    # Two subgroups make only one comparison, which is shown on both of their rows.
    is_pair = table.groupby("column")["group"].transform("size") == 2
    is_second = is_pair & table["column"].duplicated()

    def correct(p: pd.Series) -> pd.Series:
        tests = p[~is_second].dropna()
        adjusted = pd.Series(holm(tests.to_numpy()), tests.index).reindex(table.index)
        return adjusted.mask(is_second, adjusted.shift())

    least_p = table.pop("least_p")
    return table.assign(p_holm=correct(table["p"]), least_p_holm=correct(least_p))


def to_subgroups(values: pd.Series) -> pd.Categorical:
    """Assign each row to a subgroup by its value. Blank cells belong to no subgroup."""
    text = values.astype(str).mask(values.isna() | (values == ""))
    numbers = pd.to_numeric(text, errors="coerce")
    if numbers.count() < text.count() or not np.isfinite(numbers.dropna()).all():
        return pd.Categorical(text)
    if values.name in ID_COLUMNS or numbers.nunique() <= MAX_CATEGORIES:
        return pd.Categorical(text, text.iloc[np.argsort(numbers.to_numpy())].dropna().unique())
    quarters = np.searchsorted(numbers.quantile([0.25, 0.5, 0.75]), numbers)
    ranges = numbers.groupby(quarters).agg(["min", "max"]).dropna()
    names = {quarter: f"{low:g} to {high:g}" for quarter, low, high in ranges.itertuples()}
    labels = pd.Series(quarters).map(names).mask(numbers.isna().to_numpy())
    return pd.Categorical(labels, list(dict.fromkeys(names.values())))


def part_names(scored: Scored) -> list[str]:
    """Return the classes or targets that the primary metric averages, in the order of its sums."""
    return list(scored.task.targets) or sorted(set(scored.predictions["label"]))


def _score_subgroups(scored: Scored, terms: np.ndarray, subgroups: pd.Categorical) -> list[dict]:
    """`terms` is the result of `Task.sums`, with the shape (rows, parts, terms)."""
    task, known, parts = scored.task, subgroups.codes >= 0, np.array(part_names(scored))
    codes, terms = subgroups.codes[known], terms[known]
    speakers = pd.factorize(scored.predictions["speaker"])[0][known]
    utterances = pd.factorize(scored.predictions.index)[0][known]
    largest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MAX_SUBGROUPS])
    has_part = {code: terms[codes == code, :, 0].any(axis=0) for code in largest}
    in_all, rows = np.all(list(has_part.values()), axis=0), []
    for code in largest:
        inside = codes == code
        shared = in_all if in_all.sum() > 1 else has_part[code] & terms[~inside, :, 0].any(axis=0)
        compared = shared if shared.any() else has_part[code]
        used_terms = terms[:, compared]
        used_rows = used_terms[..., 0].any(axis=1)
        members = inside & used_rows
        n_inside, n_outside = len(set(speakers[members])), len(set(speakers[~inside & used_rows]))
        total = used_terms[members].sum(axis=0)
        score = float(task.score(total))
        units = (speakers if n_inside > 1 else utterances)[members]
        leave_one_out = task.score(total - _sum_by_unit(units, used_terms[members]))
        row = {
            "group": str(subgroups.categories[code]),
            "speakers": n_inside,
            "utterances": len(set(utterances[members])),
            "compared_on": tuple(parts[compared].tolist()),
            "score": score,
            **task.interval(score, leave_one_out, total[:, 0])._asdict(),
        }
        if n_outside:
            row["gap"] = score - float(task.score(used_terms[~inside & used_rows].sum(axis=0)))
        if (dof := min(n_inside, n_outside) - 1) > 0:
            # Speakers may score alike by chance, so the error over utterances is a lower limit.
            error = max(
                _gap_error(task, used_terms[used_rows], inside[used_rows], units[used_rows])
                for units in (speakers, utterances)
            )
            t = abs(row["gap"]) / max(error, 1e-9)
            # A perfect subgroup against an all-wrong one has a standard error of 0. So p is
            # limited to the smallest value of a sign test on these speakers.
            row["least_p"] = 2 ** (1.0 - len(set(speakers[used_rows])))
            row["p"] = max(2 * special.stdtr(dof, -t), row["least_p"])
        rows.append(row)
    return rows


def _gap_error(task: Task, terms: np.ndarray, inside: np.ndarray, units: np.ndarray) -> float:
    """Each unit is left out of both sides at once, because a speaker may have rows on both."""
    sides = (_sum_by_unit(units, terms * side[:, None, None]) for side in (inside, ~inside))
    inside_scores, outside_scores = (task.score(sums.sum(axis=0) - sums) for sums in sides)
    return jackknife_error(inside_scores - outside_scores)[0]


def _sum_by_unit(units: np.ndarray, terms: np.ndarray) -> np.ndarray:
    sums = pd.DataFrame(terms.reshape(len(terms), -1)).groupby(units).sum()
    return sums.to_numpy().reshape(-1, *terms.shape[1:])
