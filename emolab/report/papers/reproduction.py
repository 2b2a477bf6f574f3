"""The result type of a study's report, and the helpers that the reports share."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from emolab.errors import UserError
from emolab.evaluation.statistics.comparison import compare
from emolab.evaluation.tasks.classes import Classes
from emolab.report.scores import format_differences
from emolab.report.stored_run import StoredRun
from emolab.report.tables import format_interval, format_percent, to_markdown


@dataclass(frozen=True)
class Reproduction:
    """A study's report: tables by title, a caption, and figures by the name of their PNG file."""

    tables: dict[str, pd.DataFrame]
    caption: str
    figures: dict[str, Figure] = field(default_factory=dict)

    def markdown(self) -> str:
        sections = [f"## {title}\n\n{to_markdown(table)}" for title, table in self.tables.items()]
        return "\n".join([*sections, self.caption, ""])


def group_by[Key: Hashable](
    runs: Iterable[StoredRun], key: Callable[[StoredRun], Key]
) -> dict[Key, list[StoredRun]]:
    groups: dict[Key, list[StoredRun]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def group_by_task(runs: Iterable[StoredRun]) -> dict[str, list[StoredRun]]:
    """Group the runs by their test items, under names such as `emodb, 7 classes`."""
    tasks: dict[str, list[StoredRun]] = {}
    for task_runs in group_by(runs, lambda run: run.tags["test_items"]).values():
        if any(run.task.primary != "ua_recall" for run in task_runs):
            raise UserError("The paper's tables show UA recall. Unset metric, or add report=null.")
        classes = task_runs[0].classes
        description = " vs ".join(classes) if len(classes) == 2 else f"{len(classes)} classes"
        name = f"{task_runs[0].params['dataset']}, {description}"
        tasks[f"{name} ({len(tasks) + 1})" if name in tasks else name] = task_runs
    return tasks


def format_ua(metrics: Mapping[str, float]) -> str:
    interval = format_interval(Classes, metrics["ua_recall_low"], metrics["ua_recall_high"])
    return f"{format_percent(metrics['ua_recall'])} ({interval})"


def gain_cells(run: StoredRun, baseline: StoredRun | None) -> dict[str, str]:
    """Format the gain of `run` over `baseline`, with its confidence interval and paired p."""
    if baseline is None:
        return {"gain": "", "p": ""}
    pair = {"baseline": baseline.predictions, "run": run.predictions}
    cells = format_differences(compare(pair), run.task).iloc[0]
    return {"gain": f"{cells['UA difference']} ({cells['95% interval']})", "p": cells["p"]}
