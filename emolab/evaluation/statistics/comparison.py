"""Paired comparisons of runs that predicted the same test items."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from emolab.errors import UserError
from emolab.evaluation.predictions import infer_task, item_keys, parse_numeric_columns
from emolab.evaluation.result import Evaluation
from emolab.evaluation.scoring import Scored, jackknife_sums, primary_score
from emolab.evaluation.tasks.ratings import PREDICTED
from emolab.evaluation.tasks.task import Task
from emolab.evaluation.uncertainty import jackknife_error

# With up to 14 speakers, every assignment is tried and the test is exact.
PERMUTATIONS = 20_000


class Difference(NamedTuple):
    difference: float
    low: float
    high: float
    p: float
    error: float


def compare(
    runs: Mapping[str, Evaluation | pd.DataFrame], *, all_pairs: bool = False
) -> pd.DataFrame:
    """Each run's headline score less the first run's, with a paired test over speakers.

    Parameters
    ----------
    runs : mapping of str to Evaluation or DataFrame
        Evaluations, or their tables of predictions, on the same test items.
    all_pairs : bool
        Compare each run with every earlier one.

    Returns
    -------
    DataFrame
        `run`, `baseline`, `difference`, its 95% interval `low` to `high`, `p` and `p_holm`.
        With several ratings, each pair has a row for each `target` and for their mean.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> runs = {
    ...     name: emolab.evaluate(features, selector="none", classifier=name, jobs=1)
    ...     for name in ("gaussian", "ridge")
    ... }
    >>> emolab.compare(runs)[["run", "baseline"]].to_dict("records")
    [{'run': 'ridge', 'baseline': 'gaussian'}]
    """
    if not isinstance(runs, Mapping) or not runs:
        raise UserError("compare takes the runs by name, as in {'baseline': a, 'ours': b}.")
    tables = {name: index_by_item(_predictions_of(name, run)) for name, run in runs.items()}
    first, *others = tables
    for name in others:
        _check_same_items(first, name, tables[first], tables[name])
    pairs = itertools.combinations(tables, 2) if all_pairs else itertools.product([first], others)
    task = infer_task(tables[first])
    parts = {"mean": task, **task.by_target()} if len(task.targets) > 1 else {"": task}
    rows = [
        (run, base, target, *paired_difference(tables[run], tables[base], part))
        for base, run in pairs
        for target, part in parts.items()
    ]
    table = pd.DataFrame(rows, columns=["run", "baseline", "target", *Difference._fields])
    table["p_holm"] = table.groupby("target")["p"].transform(lambda p: holm(p.to_numpy()))
    return table.drop(columns=["error"] if len(parts) > 1 else ["error", "target"])


def _predictions_of(name: str, run: object) -> pd.DataFrame:
    """A user's own table is checked for all that pairing and scoring need."""
    if isinstance(run, Evaluation):
        return run.predictions
    if not isinstance(run, pd.DataFrame) or run.empty:
        raise UserError(f"'{name}' must be an evaluation, or a table with a row per prediction.")
    table = run.rename(columns=str)
    targets = [column.removeprefix(PREDICTED) for column in table if column.startswith(PREDICTED)]
    if "predicted" in table or not targets:
        truths, outputs, targets = ["label"], ["predicted"], []
    else:
        truths, outputs = targets, [PREDICTED + target for target in targets]
    needed = ["file", "speaker", *truths, *outputs]
    if missing := [column for column in needed if column not in table]:
        raise UserError(
            f"'{name}' has no column {', '.join(missing)}. A table of predictions needs file and "
            "speaker, with label and predicted, or with a rating X and predicted_X."
        )
    for column in outputs if targets else [*truths, *outputs]:
        if (table[column].isna() | (table[column] == "")).any():
            raise UserError(f"'{name}' has blank cells in the column {column}.")
    text = {column: table[column].astype(str).fillna("") for column in ("file", "speaker")}
    try:
        return parse_numeric_columns(table.assign(**text))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"In '{name}', the times, ratings and p_<class> columns must be numbers, and label "
            f"and predicted must be of one type: {error}"
        ) from error


def index_by_item(predictions: pd.DataFrame) -> pd.DataFrame:
    """Indexed by what tells an utterance in any run, wherever its corpus lies."""
    return (
        parse_numeric_columns(predictions)
        .set_axis(item_keys(predictions))
        .sort_index(kind="stable")
    )


def paired_difference(
    run: pd.DataFrame, baseline: pd.DataFrame, task: Task | None = None, *, test: bool = True
) -> Difference:
    """For predictions with the same index values. Both are scored by the baseline's speakers."""
    task = task or infer_task(baseline)
    base, other = Scored(task, baseline), Scored(task, run)
    once = ~baseline.index.duplicated()
    places = baseline.index[once].get_indexer(run.index)
    theirs = base.sums(base.units, base.strata)
    ours = other.sums(base.units[once][places], base.strata[once][places])
    difference = float(
        primary_score(task, ours.sum(axis=0)) - primary_score(task, theirs.sum(axis=0))
    )
    if len(ours) < 2:
        return Difference(difference, -1.0, 1.0, 1.0, 1.0)
    left_out = primary_score(task, jackknife_sums(ours)) - primary_score(
        task, jackknife_sums(theirs)
    )
    error, t = jackknife_error(left_out)
    p = _swap_p(task, ours, theirs) if test else np.nan
    low, high = max(difference - t * error, -1), min(difference + t * error, 1)
    return Difference(difference, low, high, p, error)


def _swap_p(task: Task, ours: np.ndarray, theirs: np.ndarray) -> float:
    """Two-sided: how often swapping the two runs within speakers gives as large a difference."""
    totals, moves = (ours.sum(axis=0), theirs.sum(axis=0)), theirs - ours

    def difference(moved: np.ndarray) -> np.ndarray:
        return primary_score(task, totals[0] + moved) - primary_score(task, totals[1] - moved)

    moves = moves[np.abs(difference(moves) - difference(0 * moves[0])) > 1e-12]
    if len(moves) < 2:
        return 1.0
    result = stats.permutation_test(
        (np.ones(len(moves)),),
        # Rounded, so that equal differences count as equal.
        lambda signs, axis: difference(np.tensordot(signs < 0, moves, 1)).round(12),
        permutation_type="samples",
        vectorized=True,
        n_resamples=PERMUTATIONS,
        batch=500,
        rng=0,
    )
    return float(result.pvalue)


def min_p_value(speakers: int) -> float:
    """The paired test's p if every speaker favours the same run."""
    return max(2.0 ** (1 - speakers), 2 / (PERMUTATIONS + 1))


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down correction for several tests."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _check_same_items(first: str, second: str, a: pd.DataFrame, b: pd.DataFrame) -> None:
    ours, theirs = a.index.unique(), b.index.unique()
    if not ours.equals(theirs):
        raise UserError(
            f"'{first}' and '{second}' cannot be paired: they have different test items "
            f"({len(ours)} and {len(theirs)} utterances, {ours.isin(theirs).sum()} of them with "
            "the same file name, times, speaker and label or ratings)."
        )
