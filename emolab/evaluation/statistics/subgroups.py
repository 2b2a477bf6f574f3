"""Scores for groups of utterances, such as women's and men's, and whether a gap is chance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from emolab.errors import unknown
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.comparison import holm
from emolab.evaluation.tasks.task import Task
from emolab.evaluation.uncertainty import jackknife_error

MOST_GROUPS = 60
#: A column with more different numbers is a measure, and is cut into quarters.
MOST_CODES = 12
NAMING = ("speaker", "corpus", "fold")
COLUMNS = [
    *("column", "group", "speakers", "utterances", "compared_on"),
    *("score", "low", "high", "gap", "p", "least_p"),
]


def gaps(run: Scored, columns: Sequence[str]) -> pd.DataFrame:
    """A row for each group of each column, with its `gap` to that column's other rows.

    Scores are on the classes or targets that all of the column's groups have. Where they share
    fewer than two, each group takes those that it shares with the other rows. `p` needs two
    speakers on each side, and `p_holm` corrects it for all the tests of the table. `least_p_holm`
    is the smallest value that so few speakers allow.
    """
    terms, rows = run.task.sums(run.predictions), []
    terms = terms * run.predictions.index.nunique() / len(terms)  # repeats add no utterances
    for column in columns:
        if column not in run.predictions:
            raise unknown("column", column, run.predictions.columns)
        rows += [
            {"column": column, **row} for row in _rows(run, terms, grouped(run.predictions[column]))
        ]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"p": float, "least_p": float})
    # Two groups make one comparison, which stands on both rows.
    two = table.groupby("column")["group"].transform("size") == 2
    second = two & table["column"].duplicated()

    def corrected(p: pd.Series) -> pd.Series:
        tests = p[~second].dropna()
        adjusted = pd.Series(holm(tests.to_numpy()), tests.index).reindex(table.index)
        return adjusted.mask(second, adjusted.shift())

    least = table.pop("least_p")
    return table.assign(p_holm=corrected(table["p"]), least_p_holm=corrected(least))


def grouped(values: pd.Series) -> pd.Categorical:
    """Blank cells belong to no group."""
    text = values.astype(str).mask(values.isna() | (values == ""))
    numbers = pd.to_numeric(text, errors="coerce")
    if numbers.count() < text.count() or not np.isfinite(numbers.dropna()).all():
        return pd.Categorical(text)
    if values.name in NAMING or numbers.nunique() <= MOST_CODES:
        return pd.Categorical(text, text.iloc[np.argsort(numbers.to_numpy())].dropna().unique())
    quarters = np.searchsorted(numbers.quantile([0.25, 0.5, 0.75]), numbers)
    ends = numbers.groupby(quarters).agg(["min", "max"]).dropna()
    names = {n: f"{low:g} to {high:g}" for n, low, high in ends.itertuples()}
    named = pd.Series(quarters).map(names).mask(numbers.isna().to_numpy())
    return pd.Categorical(named, list(dict.fromkeys(names.values())))


def _rows(run: Scored, terms: np.ndarray, groups: pd.Categorical) -> list[dict]:
    task, known, parts = run.task, groups.codes >= 0, np.array(part_names(run))
    codes, terms = groups.codes[known], terms[known]
    speakers = pd.factorize(run.predictions["speaker"])[0][known]
    utterances = pd.factorize(run.predictions.index)[0][known]
    largest = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MOST_GROUPS])
    has = {code: terms[codes == code, :, 0].any(axis=0) for code in largest}
    common, rows = np.all(list(has.values()), axis=0), []
    for code in largest:
        inside = codes == code
        shared = common if common.sum() > 1 else has[code] & terms[~inside, :, 0].any(axis=0)
        used = shared if shared.any() else has[code]
        counts = terms[:, used, 0].any(axis=1)
        kept = terms[:, used]
        own = inside & counts
        voices = [len(set(speakers[side])) for side in (own, ~inside & counts)]
        total = kept[own].sum(axis=0)
        units = (speakers if voices[0] > 1 else utterances)[own]
        score, left_out = float(task.score(total)), task.score(total - _by(units, kept[own]))
        row = {
            "group": str(groups.categories[code]),
            "speakers": voices[0],
            "utterances": len(set(utterances[own])),
            "compared_on": tuple(parts[used].tolist()),
            "score": score,
            **task.interval(score, left_out, total[:, 0])._asdict(),
        }
        if voices[1]:
            row["gap"] = score - float(task.score(kept[~inside].sum(axis=0)))
        if min(voices) > 1:
            # Speakers who happen to score alike are not worth more than their utterances.
            error = max(
                _gap_error(task, kept[counts], inside[counts], units[counts])
                for units in (speakers, utterances)
            )
            t = abs(row["gap"]) / max(error, 1e-9)
            # Perfect against hopeless has no error, and is no rarer than the speakers' order.
            row["least_p"] = 2 ** (1.0 - len(set(speakers[counts])))
            row["p"] = max(2 * special.stdtr(min(voices) - 1, -t), row["least_p"])
        rows.append(row)
    return rows


def part_names(run: Scored) -> list[str]:
    """The classes or targets that the headline is the mean of, in the order of its sums."""
    return list(run.task.targets) or sorted(set(run.predictions["label"]))


def _gap_error(task: Task, terms: np.ndarray, inside: np.ndarray, units: np.ndarray) -> float:
    """A unit is left out of both sides at once, so a speaker may have rows on each."""
    sides = (_by(units, terms * side[:, None, None]) for side in (inside, ~inside))
    own, others = (task.score(sums.sum(axis=0) - sums) for sums in sides)
    return jackknife_error(own - others)[0]


def _by(units: np.ndarray, terms: np.ndarray) -> np.ndarray:
    sums = pd.DataFrame(terms.reshape(len(terms), -1)).groupby(units).sum()
    return sums.to_numpy().reshape(-1, *terms.shape[1:])
