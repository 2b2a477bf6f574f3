"""The result of `explain`: the analysis of one run, and the page that shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from emolab._runtime.files import write_output
from emolab.errors import unknown
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.calibration import calibration_bins
from emolab.report import sections
from emolab.report.export import checked_path, file_format, to_pdf
from emolab.report.figures import (
    calibration_figure,
    evaluation_figures,
    history_figure,
    hyperparameter_figure,
    importance_figures,
    subgroup_figure,
)
from emolab.report.page import render_page, strip_folders
from emolab.report.stored_run import StoredRun
from emolab.report.summary import corpus_facts, describe_score

FORMATS = (".html", ".pdf")


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of `explain`.

    Attributes
    ----------
    tables : dict of str to DataFrame
        The run's tables, and three on permutation importance. `group_importance` has each feature
        group's drop in score, or rise in error, in the column `fall`. `importance_by_part` has it
        by class or target. `effects` has the effect of each feature on each class's probability or
        on each rating, with the strongest first.
    gaps : DataFrame
        The score of each subgroup, and its `gap` to the other utterances. `p_holm` is the gap's
        corrected p-value, or NaN if the subgroup cannot be tested.
    calibration : DataFrame
        Bins of similar outputs, with the mean `predicted` and `observed` value in each.
    errors : DataFrame
        The worst errors. Each has its file and times in `place`, and its audio or None in `mp3`.
    notes : list of str
        What a reader of the scores should know.
    why_no_importance : str
        The reason why `tables` has no importance, or "" if it has.
    run, scored : StoredRun, Scored
        The run's name and settings, and its predictions with their scores.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", jobs=1)
    >>> explanation = emolab.explain(evaluation, importance=False, clips=0)
    >>> explanation.gaps.query("column == 'sex'")["group"].tolist()
    ['female', 'male']
    """

    run: StoredRun
    scored: Scored
    tables: Mapping[str, pd.DataFrame]
    gaps: pd.DataFrame
    errors: pd.DataFrame
    notes: Sequence[str] = field(default_factory=list)
    why_no_importance: str = ""

    def __repr__(self) -> str:
        return f"<Explanation of {self.run.name}>"

    @cached_property
    def calibration(self) -> pd.DataFrame:
        return calibration_bins(self.scored)

    def figures(self) -> dict[str, dict[str, Figure]]:
        """Draw the page's figures, and return them by section and name."""
        scored, task, tables, bins = self.scored, self.scored.task, self.tables, self.calibration
        search = {}
        if "trials" in tables:
            search["history"] = history_figure(tables["trials"], task)
            search["settings"] = hyperparameter_figure(tables["settings"]["importance"])
        return {
            "scores": evaluation_figures(scored, tables),
            "calibration": {"calibration": calibration_figure(task, bins)} if len(bins) else {},
            "importance": {} if self.why_no_importance else importance_figures(task, tables),
            "groups": {
                f"by_{column}": subgroup_figure(task, rows, sections.subgroup_title(scored, rows))
                for column, rows in self.gaps.groupby("column", sort=False)
            },
            "search": search,
        }

    def save(
        self, path: str | Path, *, figure: str | None = None, overwrite: bool = False
    ) -> list[str]:
        """Write the page as .html, or its figures as .pdf with one figure per page.

        Parameters
        ----------
        path : str or Path
            The file to write. Its suffix chooses the format.
        figure : str, optional
            Put only the figure of this name in the PDF.
        overwrite : bool
            Replace an existing file.

        Returns
        -------
        list of str
            The names of the figures in the PDF.
        """
        file = checked_path(path, overwrite)
        figures: dict[str, Figure] = {}
        if file_format(file, FORMATS) == ".pdf":
            for section_figures in self.figures().values():
                figures |= section_figures
            if figure and figure not in figures:
                raise unknown("figure", figure, figures)
            figures = {figure: figures[figure]} if figure else figures
        content = to_pdf(*figures.values()) if figures else self._render_html().encode()
        with write_output(file) as stream:
            stream.write(content)
        return list(figures)

    def _render_html(self) -> str:
        scored, task, tables, figures = self.scored, self.scored.task, self.tables, self.figures()
        caveats = [f"Caveat: {self.run.caveats}."] if self.run.caveats else []
        caveats += map(strip_folders, self.notes)
        body = [
            sections.scores_section(scored, tables, figures["scores"]),
            sections.importance_section(
                task, tables, figures["importance"], self.why_no_importance
            ),
            sections.errors_section(task, self.errors, tables["errors"].index.nunique()),
            sections.subgroups_section(scored, self.gaps, figures["groups"]),
            sections.calibration_section(scored, self.calibration, figures["calibration"]),
        ]
        if figures["search"]:
            body.append(sections.search_section(figures["search"]))
        return render_page(f"the run {self.run.name}", self._lead(), caveats, body)

    def _lead(self) -> list[str]:
        """Return the page's opening lines: the score, the test data and the system."""
        run, predictions = self.run, self.scored.predictions
        facts = {"corpus": run.corpus, "protocol": run.protocol}
        facts |= corpus_facts(predictions[~predictions.index.duplicated()])
        lines = [
            describe_score(self.scored),
            " ".join(f"{key.capitalize()}: {value}." for key, value in facts.items()),
        ]
        if run.is_tuning:
            lines.append("This is a nested search: each fold used the winner of its own search.")
        system = ", ".join(
            f"{key} {run.params.get(f'winner.{key}', run.params[key])}"
            for key in ("features", "selector", "classifier")
            if key in run.params
        )
        if system:
            label = "The winner of the final search" if run.is_tuning else "System"
            lines.append(f"{label}: {system}.")
        return lines
