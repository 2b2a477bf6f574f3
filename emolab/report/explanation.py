"""All that is shown of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.calibration import calibration_bins
from emolab.evaluation.statistics.subgroups import part_names
from emolab.report.figures import (
    calibration_figure,
    evaluation_figures,
    gap_figure,
    importance_figures,
    search_figures,
)
from emolab.report.stored_run import StoredRun


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    run: StoredRun
    scored: Scored
    #: Those of `Evaluation.tables`, and of the probe `Importance` where it could be asked.
    tables: Mapping[str, pd.DataFrame]
    #: From `emolab.evaluation.statistics.subgroups`.
    gaps: pd.DataFrame
    #: The worst, each once, with where it lies and its `mp3` or None.
    errors: pd.DataFrame
    notes: Sequence[str] = field(default_factory=list)
    why_no_importance: str = ""

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return calibration_bins(self.scored)

    def figures(self) -> dict[str, dict[str, Figure]]:
        """Draw the page's figures.

        Returns
        -------
        dict of str to dict of str to Figure
            By section and name.
        """
        task, bins = self.scored.task, self.calibration
        by_column = self.gaps.groupby("column", sort=False)
        return {
            "scores": evaluation_figures(self.scored, self.tables),
            "calibration": {"calibration": calibration_figure(task, bins)} if len(bins) else {},
            "importance": {} if self.why_no_importance else importance_figures(task, self.tables),
            "groups": {
                f"by_{column}": gap_figure(task, own, self.gap_title(own))
                for column, own in by_column
            },
            "search": search_figures(self.tables, task.title),
        }

    def gap_title(self, groups: pd.DataFrame) -> str:
        """A title that says so if the groups' scores leave classes out.

        Parameters
        ----------
        groups : DataFrame
            The rows of `gaps` for one column.

        Returns
        -------
        str
        """
        [parts, *others] = groups["compared_on"].unique()
        title = f"By {groups['column'].iloc[0]}"
        if others:
            kind = "targets" if self.scored.task.targets else "classes"
            return f"{title}, not all on the same {kind}"
        return title + f", on {', '.join(parts)}" * (list(parts) != part_names(self.scored))
