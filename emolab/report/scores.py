"""Runs on the same test items side by side: their scores, and their paired differences."""

from collections.abc import Mapping, Sequence

import pandas as pd

from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.report.stored_run import StoredRun
from emolab.report.tables import format_interval, format_p

FURTHER = {"wa_recall": "WA", "macro_f1": "macro F1", "pearson": "r", "rmse": "RMSE"}


def short_metric_name(kind: type[Task]) -> str:
    """UA, or CCC."""
    return kind.title.split()[0]


def with_spread(kind: type[Task], score: float, sd: float | None) -> str:
    return kind.format_score(score) + (
        "" if sd is None or pd.isna(sd) else f" ± {kind.format_score(sd)}"
    )


def score_row(
    kind: type[Task], name: str, metrics: Mapping[str, float], caveat: str
) -> dict[str, str]:
    """`metrics` has the keys that a run logs."""
    score, low, high = (metrics[kind.primary + end] for end in ("", "_low", "_high"))
    return {
        "run": name,
        short_metric_name(kind): with_spread(kind, score, metrics.get(f"{kind.primary}_sd")),
        "95% interval": format_interval(kind, low, high),
        **{
            title: kind.format_score(metrics[key])
            for key, title in FURTHER.items()
            if key in metrics
        },
        "caveat": caveat,
    }


def without_blank_caveats(table: pd.DataFrame) -> pd.DataFrame:
    return table if table["caveat"].any() else table.drop(columns="caveat")


def ranking_table(runs: Sequence[StoredRun]) -> pd.DataFrame:
    """Best first within each set of test items, since other scores are not comparable."""
    ranked = sorted(
        runs,
        key=lambda run: (run.params["dataset"], run.tags["test_items"], -run.score),
    )
    rows = (score_row(run.task_type, run.name, run.metrics, run.caveats) for run in ranked)
    table = without_blank_caveats(pd.DataFrame(rows))
    ranks = table.groupby([run.tags["test_items"] for run in ranked]).cumcount() + 1
    return pd.concat([ranks.rename("rank"), table], axis=1)


def difference_table(differences: pd.DataFrame, kind: type[Task] = Classes) -> pd.DataFrame:
    """From the rows of `emolab.evaluation.statistics.comparison.compare`."""
    rows = [
        {
            "run": row["run"],
            "against": row["baseline"],
            **{key: row[key] for key in ("corpus", "target") if key in row},
            f"{short_metric_name(kind)} difference": kind.format_score(
                row["difference"], signed=True
            ),
            "95% interval": format_interval(kind, row["low"], row["high"], signed=True),
            "p": format_p(row["p"]),
            "p (Holm)": format_p(row["p_holm"]),
        }
        for _, row in differences.iterrows()
    ]
    return pd.DataFrame(rows)
