"""`main_table`: a paper's table of systems by corpora, with significance tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from emolab._runtime.files import write_output
from emolab.corpora.formats.export import write_table
from emolab.errors import UserError
from emolab.evaluation.result import Evaluation
from emolab.evaluation.statistics.comparison import shared_metric
from emolab.evaluation.statistics.systems import Systems, concat_repeats
from emolab.report import main_table as report
from emolab.report.export import checked_path, file_format
from emolab.report.grouping import Rows, assign_columns, check_comparable
from emolab.report.stored_run import StoredRun
from emolab.report.tables import to_markdown
from emolab.report.verdicts import system_verdicts

FORMATS = (".md", ".csv", ".xlsx", ".tex", ".html", ".pdf")
RENDERERS = {
    ".md": report.render_markdown,
    ".tex": report.render_latex,
    ".html": report.render_html,
}
Evaluations = Evaluation | Sequence[Evaluation]


@dataclass(frozen=True, eq=False, repr=False)
class MainTable:
    """The result of `main_table`. It prints as Markdown.

    Attributes
    ----------
    results : DataFrame
        A row for each `target`, `system` and `corpus`, where "" stands for the mean of all. It has
        the `score`, its `sd` over `repeats`, its 95% confidence interval from `low` to `high`, and
        its `difference` from the first system's score, with the corrected p-value `p_holm`.
    legend : str
        How to read the table, for use in a caption.
    rows : dict
        For each system, the predictions of each of its evaluations on each corpus.
    all_pairs : bool
        Whether each system is tested against every earlier one, not only against the first.
    metric : str or None
        The metric that was requested; None stands for the runs' primary metric.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", jobs=1)
    >>> emolab.main_table({"ZCR": evaluation}).results[["system", "corpus"]].to_dict("records")
    [{'system': 'ZCR', 'corpus': 'demo'}]
    """

    rows: Rows
    all_pairs: bool = False
    metric: str | None = None

    def __post_init__(self) -> None:
        check_comparable(self.rows)
        self._metric_key()  # an ambiguous or unknown metric is refused at once

    def __repr__(self) -> str:
        return "\n".join(map(to_markdown, self.score_tables().values()))

    @cached_property
    def systems(self) -> Systems:
        cells: dict[tuple[str, str], list[pd.DataFrame]] = {}
        for name, entries in self.rows.items():
            for entry in entries:
                cells.setdefault((name, entry.corpus), []).append(entry.predictions)
        tables = {key: concat_repeats(cell) for key, cell in cells.items()}
        return Systems(tables, self.all_pairs, self._metric_key())

    def _metric_key(self) -> str:
        tasks = [entry.run.task for entries in self.rows.values() for entry in entries]
        return tasks[0].with_metric(self.metric or shared_metric(tasks)).primary

    @property
    def results(self) -> pd.DataFrame:
        return self.systems.results

    @property
    def legend(self) -> str:
        return report.legend(self.systems)

    def score_tables(self) -> dict[str, pd.DataFrame]:
        """Return the scores as they are printed, by the title of each table."""
        return report.score_tables(self.systems, self.rows)

    def differences(self) -> pd.DataFrame:
        """Return the paired differences as they are printed, with confidence intervals and p."""
        return report.difference_table(self.systems)

    def corpora(self) -> pd.DataFrame:
        """Return each corpus's utterances, speakers, classes or targets, and protocol, as text."""
        return report.corpus_table(self.systems, self.rows)

    def numbers(self) -> pd.DataFrame:
        """Return the score tables for a spreadsheet, with one number in each cell."""
        return report.numeric_table(self.systems, self.rows)

    def verdicts(self) -> list[str]:
        """Say which differences are significant: a summary, then sentences on each pair."""
        return system_verdicts(self.systems)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a .md, .csv, .xlsx, .tex or .html file, or the figures as a .pdf.

        Parameters
        ----------
        path : str or Path
            The file to write. Its suffix chooses the format.
        overwrite : bool
            Replace an existing file.
        """
        file = checked_path(path, overwrite)
        suffix = file_format(file, FORMATS)
        if suffix in (".csv", ".xlsx"):
            write_table(self.numbers(), file)
            return
        if suffix == ".pdf":
            content = report.render_pdf(self.systems)
        else:
            content = RENDERERS[suffix](self.systems, self.rows).encode()
        with write_output(file) as stream:
            stream.write(content)


def main_table(
    systems: Mapping[str, Evaluations | Mapping[str, Evaluations]],
    *,
    all_pairs: bool = False,
    metric: str | None = None,
) -> MainTable:
    """Tabulate systems by corpora, with the mean, the best in bold, and significance marks.

    Parameters
    ----------
    systems : mapping of str to Evaluation, list or dict
        The name of each row, with its evaluations on any corpora. Several evaluations on one
        corpus count as repeats. In a dict of evaluations, the keys name the corpora. The first row
        is the baseline.
    all_pairs : bool
        Test each system against every earlier one, not only against the first.
    metric : str, optional
        The metric to show. By default, the evaluations' primary metric, which must be the same.

    Returns
    -------
    MainTable
        Its `save` writes the same files as `python -m emolab compare`.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> def repeats(classifier):
    ...     settings = {"selector": "none", "classifier": classifier, "protocol": "speaker_kfold"}
    ...     return [emolab.evaluate(features, seed=seed, jobs=1, **settings) for seed in (0, 1)]
    >>> table = emolab.main_table({"Bayes": repeats("naive_bayes"), "Ridge": repeats("ridge")})
    >>> table.results["repeats"].tolist()
    [2, 2]
    """
    runs = []
    for name, row in systems.items():
        for corpus, cell in row.items() if isinstance(row, Mapping) else [("", row)]:
            evaluations = cell if isinstance(cell, Sequence) else [cell]
            runs += [StoredRun.from_evaluation(str(name), each, corpus) for each in evaluations]
    if not runs:
        raise UserError("main_table needs at least one evaluation.")
    rows: Rows = {}
    for entry in assign_columns(runs):
        rows.setdefault(entry.run.name, []).append(entry)
    return MainTable(rows, all_pairs, metric)
