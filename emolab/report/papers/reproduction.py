"""What the report of a study gives, and what the reports share."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.statistics.comparison import compare
from emolab.report.scores import difference_table
from emolab.report.stored_run import StoredRun
from emolab.report.tables import to_markdown


@dataclass(frozen=True)
class Reproduction:
    """Tables by title, figures by the name of their PNG, and how to read them."""

    tables: dict[str, pd.DataFrame]
    caption: str
    figures: dict[str, Figure] = field(default_factory=dict)

    def markdown(self) -> str:
        sections = [f"## {title}\n\n{to_markdown(table)}" for title, table in self.tables.items()]
        return "\n".join([*sections, self.caption, ""])


def grouped[Key: Hashable](
    runs: Iterable[StoredRun], key: Callable[[StoredRun], Key]
) -> dict[Key, list[StoredRun]]:
    groups: dict[Key, list[StoredRun]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups


def by_task(runs: Iterable[StoredRun]) -> dict[str, list[StoredRun]]:
    """The runs on the same test items, under a name such as `emodb, 7 classes`."""
    tasks: dict[str, list[StoredRun]] = {}
    for own in grouped(runs, lambda run: run.tags["test_items"]).values():
        classes = own[0].classes
        listed = " vs ".join(classes) if len(classes) == 2 else f"{len(classes)} classes"
        name = f"{own[0].params['dataset']}, {listed}"
        tasks[f"{name} ({len(tasks) + 1})" if name in tasks else name] = own
    return tasks


def gain(run: StoredRun, baseline: StoredRun | None) -> dict[str, str]:
    """Table cells: the nested gain of `run` over `baseline`, with its interval and paired p."""
    if baseline is None:
        return {"gain": "", "p": ""}
    pair = {"baseline": baseline.predictions, "run": run.predictions}
    cells = difference_table(compare(pair)).iloc[0]
    return {"gain": f"{cells['UA difference']} ({cells['95% interval']})", "p": cells["p"]}
