"""Evaluations become a paper's main table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from emolab._runtime.files import write_output
from emolab.api.reporting import as_run, checked_path
from emolab.corpora.formats.export import write_table
from emolab.errors import UserError
from emolab.evaluation.result import Evaluation
from emolab.report.arranging import Rows, entries
from emolab.report.main_table import Comparison
from emolab.report.pages import comparison as pages
from emolab.report.tables import to_markdown

FORMATS = (".md", ".csv", ".tex", ".html", ".pdf")
Evaluations = Evaluation | Sequence[Evaluation]


@dataclass(frozen=True, eq=False, repr=False)
class MainTable(Comparison):
    """The outcome of `main_table`. It prints as Markdown.

    Attributes
    ----------
    results : DataFrame
        For each `target`, `system` and `corpus`, where "" is the mean of all: `score`, its `sd`
        over `repeats`, its interval `low` to `high`, and its `difference` from the first system's,
        with `p_holm`.
    legend : str
        How to read the table, for a caption.
    rows : dict
        By system, what each of its evaluations predicted for each corpus.
    all_pairs : bool
        Whether each system is tested against every earlier one.

    Examples
    --------
    >>> features = emolab.extract(emolab.load_corpus("demo"), "std.zcr", jobs=1)
    >>> evaluation = emolab.evaluate(features, selector="none", jobs=1)
    >>> emolab.main_table({"ZCR": evaluation}).results[["system", "corpus"]].to_dict("records")
    [{'system': 'ZCR', 'corpus': 'demo'}]
    """

    def __repr__(self) -> str:
        return "\n".join(map(to_markdown, self.score_tables().values()))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a .md, .csv, .tex or .html file, or the figures as a .pdf.

        Parameters
        ----------
        path : str or Path
            Its ending chooses the format.
        overwrite : bool
            Replace a file of that name.
        """
        file, suffix = checked_path(path, FORMATS, overwrite)
        if suffix == ".csv":
            write_table(self.numbers(), file)
            return
        texts = {".md": pages.as_markdown, ".tex": pages.as_latex, ".html": pages.as_html}
        content = texts[suffix](self).encode() if suffix in texts else pages.as_pdf(self)
        with write_output(file) as stream:
            stream.write(content)


def main_table(
    systems: Mapping[str, Evaluations | Mapping[str, Evaluations]], *, all_pairs: bool = False
) -> MainTable:
    """Systems by corpora, with their mean, the best in bold, and marks for paired significance.

    Parameters
    ----------
    systems : mapping of str to Evaluation, list or dict
        Each row's name, with its evaluations on any corpora. Several on one corpus are repeats.
        A dict of them names the corpora. The first row is the baseline.
    all_pairs : bool
        Test each system against every earlier one.

    Returns
    -------
    MainTable
        Its `save` writes what `python -m emolab compare` does.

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
    runs = [
        as_run(str(name), evaluation, corpus)
        for name, given in systems.items()
        for corpus, own in (given.items() if isinstance(given, Mapping) else [("", given)])
        for evaluation in (own if isinstance(own, Sequence) else [own])
    ]
    if not runs:
        raise UserError("main_table needs an evaluation or more.")
    rows: Rows = {}
    for entry in entries(runs):
        rows.setdefault(entry.run.name, []).append(entry)
    return MainTable(rows, all_pairs)
