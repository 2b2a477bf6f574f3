"""Tables that show several runs side by side: their scores, and their paired differences."""

from collections.abc import Mapping, Sequence

import pandas as pd

from emolab.evaluation.tasks.task import Task
from emolab.report.stored_run import StoredRun
from emolab.report.tables import format_interval, format_p

#: The metrics that are shown beside the primary one.
SECONDARY_METRICS = ("ua_recall", "wa_recall", "macro_f1", "ccc", "pearson", "rmse")


def format_with_sd(task: Task, score: float, sd: float | None) -> str:
    suffix = "" if sd is None or pd.isna(sd) else f" ± {task.format_score(sd)}"
    return task.format_score(score) + suffix


def score_row(task: Task, name: str, metrics: Mapping[str, float], caveat: str) -> dict[str, str]:
    """Format one run's scores. `metrics` has the keys that a run logs."""
    score, low, high = (metrics[task.primary + suffix] for suffix in ("", "_low", "_high"))
    secondary = {
        task.metrics[key].short_title: metrics[key]
        for key in SECONDARY_METRICS
        if key in metrics and key != task.primary
    }
    return {
        "run": name,
        task.metric.short_title: format_with_sd(task, score, metrics.get(f"{task.primary}_sd")),
        "95% interval": format_interval(task, low, high),
        **{title: task.format_score(value) for title, value in secondary.items()},
        "caveat": caveat,
    }


def drop_empty_caveats(table: pd.DataFrame) -> pd.DataFrame:
    return table if table["caveat"].any() else table.drop(columns="caveat")


def rank_runs(runs: Sequence[StoredRun]) -> list[tuple[int, StoredRun]]:
    """Rank the runs with the same test items and metric, because only those are comparable."""

    groups: dict[tuple[str, str], list[StoredRun]] = {}
    for run in sorted(runs, key=lambda run: (run.params["dataset"], run.tags["test_items"])):
        groups.setdefault((run.tags["test_items"], run.task.primary), []).append(run)
    return [
        ranked
        for group in groups.values()
        for ranked in enumerate(sorted(group, key=lambda run: -run.task.metric.sign * run.score), 1)
    ]


def ranking_table(ranked: Sequence[tuple[int, StoredRun]]) -> pd.DataFrame:
    table = pd.DataFrame(
        {"rank": rank, **score_row(run.task, run.name, run.metrics, run.caveats)}
        for rank, run in ranked
    )
    if len(set(titles := [run.task.title for _, run in ranked])) > 1:
        table.insert(1, "by", titles)
    return drop_empty_caveats(table)


def format_differences(differences: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Format a table of paired differences, as `emolab.compare` returns it."""
    heading = f"{task.metric.short_title} difference"
    return pd.DataFrame(
        {
            "run": row["run"],
            "against": row["baseline"],
            **{key: row[key] for key in ("corpus", "target") if key in row},
            heading: task.format_score(row["difference"], signed=True),
            "95% interval": format_interval(task, row["low"], row["high"], signed=True),
            "p": format_p(row["p"]),
            "p (Holm)": format_p(row["p_holm"]),
        }
        for _, row in differences.iterrows()
    )
