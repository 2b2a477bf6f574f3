"""Tables that show several runs side by side: their scores, and their paired differences."""

from collections.abc import Mapping, Sequence

import pandas as pd

from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.report.stored_run import StoredRun
from emolab.report.tables import format_interval, format_p

SECONDARY_METRICS = {"wa_recall": "WA", "macro_f1": "macro F1", "pearson": "r", "rmse": "RMSE"}


def short_metric_name(task: type[Task]) -> str:
    """Return "UA" or "CCC"."""
    return task.title.split()[0]


def format_with_sd(task: type[Task], score: float, sd: float | None) -> str:
    suffix = "" if sd is None or pd.isna(sd) else f" ± {task.format_score(sd)}"
    return task.format_score(score) + suffix


def score_row(
    task: type[Task], name: str, metrics: Mapping[str, float], caveat: str
) -> dict[str, str]:
    """Format one run's scores. `metrics` has the keys that a run logs."""
    score, low, high = (metrics[task.primary + suffix] for suffix in ("", "_low", "_high"))
    secondary = {title: metrics[key] for key, title in SECONDARY_METRICS.items() if key in metrics}
    return {
        "run": name,
        short_metric_name(task): format_with_sd(task, score, metrics.get(f"{task.primary}_sd")),
        "95% interval": format_interval(task, low, high),
        **{title: task.format_score(value) for title, value in secondary.items()},
        "caveat": caveat,
    }


def drop_empty_caveats(table: pd.DataFrame) -> pd.DataFrame:
    return table if table["caveat"].any() else table.drop(columns="caveat")


def ranking_table(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """Rank the runs within each set of test items, because only those scores are comparable."""
    ranked = sorted(
        runs, key=lambda run: (run.params["dataset"], run.tags["test_items"], -run.score)
    )
    rows = (score_row(run.task_type, run.name, run.metrics, run.caveats) for run in ranked)
    table = drop_empty_caveats(pd.DataFrame(rows))
    ranks = table.groupby([run.tags["test_items"] for run in ranked]).cumcount() + 1
    return pd.concat([ranks.rename("rank"), table], axis=1)


def format_differences(differences: pd.DataFrame, task: type[Task] = Classes) -> pd.DataFrame:
    """Format a table of paired differences, as `emolab.compare` returns it."""
    heading = f"{short_metric_name(task)} difference"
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
