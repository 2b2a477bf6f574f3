"""Paired significance tests between runs that predicted the same test items."""

import itertools
from collections.abc import Iterable, Mapping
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

#: With up to 14 speakers, this covers every permutation, and the test is exact.
PERMUTATIONS = 20_000


class Difference(NamedTuple):
    """A difference in the primary metric, with its 95% confidence interval and p-value."""

    difference: float
    low: float
    high: float
    p: float
    #: The standard error of the difference.
    error: float


def compare(
    runs: Mapping[str, Evaluation | pd.DataFrame],
    *,
    all_pairs: bool = False,
    metric: str | None = None,
) -> pd.DataFrame:
    """Compare each run's primary metric with the first run's, by a paired test over speakers.

    Parameters
    ----------
    runs : mapping of str to Evaluation or DataFrame
        Evaluations, or their tables of predictions, on the same test items.
    all_pairs : bool
        Compare each run with every earlier run, not only with the first.
    metric : str, optional
        The metric to compare. By default, the evaluations' primary metric, which must be the same.

    Returns
    -------
    DataFrame
        `run`, `baseline`, `difference`, its 95% confidence interval from `low` to `high`, `p`, and
        `p_holm`, which is `p` after Holm's correction. With several ratings, each pair of runs has
        a row for each `target` and a row for their mean.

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
        raise UserError("compare takes a dict of runs by name, such as {'baseline': a, 'ours': b}.")
    tables = {name: index_by_item(_checked_predictions(name, run)) for name, run in runs.items()}
    first, *others = tables
    for name in others:
        _check_same_items(first, name, tables[first], tables[name])
    pairs = itertools.combinations(tables, 2) if all_pairs else itertools.product([first], others)
    evaluated = (run.task for run in runs.values() if isinstance(run, Evaluation))
    task = infer_task(tables[first]).with_metric(metric or shared_metric(evaluated))
    tasks = {"mean": task, **task.by_target()} if len(task.targets) > 1 else {"": task}
    rows = [
        (run, base, target, *paired_difference(tables[run], tables[base], target_task))
        for base, run in pairs
        for target, target_task in tasks.items()
    ]
    table = pd.DataFrame(rows, columns=["run", "baseline", "target", *Difference._fields])
    table["p_holm"] = table.groupby("target")["p"].transform(lambda p: holm(p.to_numpy()))
    return table.drop(columns=["error"] if len(tasks) > 1 else ["error", "target"])


def shared_metric(tasks: Iterable[Task]) -> str | None:
    """The primary metric of all these tasks, or None if there are none. They must agree."""
    keys = list(dict.fromkeys(task.primary for task in tasks))
    if len(keys) > 1:
        raise UserError(
            f"These runs have different primary metrics: {', '.join(keys)}. Choose the one to "
            f"compare, as in metric={keys[0]}."
        )
    return keys[0] if keys else None


def _checked_predictions(name: str, run: object) -> pd.DataFrame:
    """Return a run's predictions. A user's table must have all that pairing and scoring need."""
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
            f"'{name}' has no column {', '.join(missing)}. A table of predictions needs the "
            "columns file and speaker, and either label and predicted, or X and predicted_X for "
            "each rating X."
        )
    for column in outputs if targets else [*truths, *outputs]:
        if (table[column].isna() | (table[column] == "")).any():
            raise UserError(f"'{name}' has blank cells in the column {column}. Fill them in.")
    text = {column: table[column].astype(str).fillna("") for column in ("file", "speaker")}
    try:
        return parse_numeric_columns(table.assign(**text))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"In '{name}', the times, ratings and p_<class> columns must be numbers, and label "
            f"and predicted must be of one type: {error}"
        ) from error


def index_by_item(predictions: pd.DataFrame) -> pd.DataFrame:
    """Index and sort by a key that identifies an utterance in any run and in any folder."""
    return (
        parse_numeric_columns(predictions)
        .set_axis(item_keys(predictions))
        .sort_index(kind="stable")
    )


def paired_difference(
    run: pd.DataFrame, baseline: pd.DataFrame, task: Task, *, test: bool = True
) -> Difference:
    """Return `run`'s primary metric minus `baseline`'s. Without `test`, its p is NaN.

    The tables must have the same index values. Both are resampled by the baseline's speakers.
    """
    base = Scored(task, baseline)
    is_first = ~baseline.index.duplicated()
    positions = baseline.index[is_first].get_indexer(run.index)
    units, strata = base.units[is_first][positions], base.strata[is_first][positions]
    run_sums, base_sums = Scored(task, run).sums(units, strata), base.sums(base.units, base.strata)
    difference = float(_score_difference(task, run_sums.sum(axis=0), base_sums.sum(axis=0)))
    limit = np.inf if task.metric.is_error else 1.0
    if len(run_sums) < 2:
        return Difference(difference, -limit, limit, 1.0, limit)
    leave_one_out = _score_difference(task, jackknife_sums(run_sums), jackknife_sums(base_sums))
    error, t = jackknife_error(leave_one_out)
    p = _permutation_p(task, run_sums, base_sums) if test else np.nan
    low, high = max(difference - t * error, -limit), min(difference + t * error, limit)
    return Difference(difference, low, high, p, error)


def paired_gain(
    run: pd.DataFrame, baseline: pd.DataFrame, task: Task, *, test: bool = True
) -> Difference:
    """Like `paired_difference`, but positive where `run` is better, also for an error."""
    change = paired_difference(run, baseline, task, test=test)
    if not task.metric.is_error:
        return change
    return change._replace(difference=-change.difference, low=-change.high, high=-change.low)


def _score_difference(task: Task, run_sums: np.ndarray, base_sums: np.ndarray) -> np.ndarray:
    return primary_score(task, run_sums) - primary_score(task, base_sums)


def _permutation_p(task: Task, run_sums: np.ndarray, base_sums: np.ndarray) -> float:
    """Return the two-sided p of a permutation test that swaps the two runs within speakers."""
    run_total, base_total = run_sums.sum(axis=0), base_sums.sum(axis=0)
    # What a swap of each speaker moves from one total to the other.
    moves = base_sums - run_sums

    def difference(moved: np.ndarray) -> np.ndarray:
        return _score_difference(task, run_total + moved, base_total - moved)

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
    """Return the paired test's smallest p, which it gives if all speakers favour the same run."""
    return max(2.0 ** (1 - speakers), 2 / (PERMUTATIONS + 1))


def holm(p: np.ndarray) -> np.ndarray:
    """Adjust p-values for multiple comparisons by Holm's step-down method."""
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def _check_same_items(first: str, second: str, a: pd.DataFrame, b: pd.DataFrame) -> None:
    a_items, b_items = a.index.unique(), b.index.unique()
    if not a_items.equals(b_items):
        raise UserError(
            f"'{first}' and '{second}' cannot be paired: they have different test items "
            f"({len(a_items)} and {len(b_items)} utterances, {a_items.isin(b_items).sum()} of "
            "them with the same file name, times, speaker and label or ratings). Evaluate both "
            "on the same utterances."
        )
