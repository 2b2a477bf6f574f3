"""A comparison as Markdown, LaTeX, HTML and PDF."""

import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.statistics.systems import MEAN
from emolab.evaluation.tasks.classes import confusion
from emolab.report.export import to_pdf
from emolab.report.figures import confusion_figure, interval_figure, scatter_figure
from emolab.report.main_table import Comparison
from emolab.report.page import Section, html, without_folders
from emolab.report.tables import (
    escape_latex,
    escape_markdown,
    format_count,
    metric_label,
    to_latex,
    to_markdown,
)

#: With more systems and corpora, a figure for each would bury the rest.
MOST_DETAILS = 12


def as_markdown(comparison: Comparison) -> str:
    tables = comparison.score_tables()
    scores = [
        f"{escape_markdown(title)}\n\n" * comparison.several_corpora + to_markdown(table)
        for title, table in tables.items()
    ]
    further = (to_markdown(t) for t in (comparison.differences(), comparison.corpora()) if len(t))
    verdicts = list(map(escape_markdown, comparison.verdicts()))
    summary, pairs = (f"{line}\n" for line in verdicts[:1]), [f"- {v}\n" for v in verdicts[1:]]
    parts = [*summary, *scores, *further, "".join(pairs), escape_markdown(comparison.legend) + "\n"]
    return "\n".join(filter(None, parts))


def as_latex(comparison: Comparison) -> str:
    """Bare tables, for the paper's own `table` and caption. Comments give the words for that."""
    tables = comparison.score_tables()
    if not comparison.several_corpora and len(differences := comparison.differences()):
        tables["Paired differences"] = differences
    corpora = comparison.corpora().to_dict("records")
    facts = ["; ".join(f"{key}: {value}" for key, value in row.items()) for row in corpora]
    words = [f"Needs the package booktabs. {comparison.legend}", *facts, *comparison.verdicts()]
    parts = (f"% {escape_latex(title)}\n{to_latex(table)}" for title, table in tables.items())
    return "".join(f"% {escape_latex(line)}\n" for line in words) + "\n\\medskip\n".join(parts)


def as_html(comparison: Comparison) -> str:
    systems, (overview, details) = comparison.systems, _figures(comparison)
    utterances = sum(map(len, systems.corpora.values()))
    lead = (
        f"{format_count(len(systems.names), 'system')} on {', '.join(systems.corpora)}: "
        f"{format_count(utterances, 'utterance')}, scored by {comparison.task_type.title}."
    )
    caveats: dict[str, list[str]] = {}
    for name in filter(comparison.caveat, systems.names):
        caveats.setdefault(comparison.caveat(name), []).append(name)
    warnings = [
        f"Caveat for {'all' if names == systems.names else ', '.join(names)}: {caveat}."
        for caveat, names in caveats.items()
    ]
    verdicts = comparison.verdicts()
    sections = [
        Section("Scores", tables=comparison.score_tables(), method=comparison.legend),
        Section(
            "Differences",
            verdicts[1:],
            overview,
            {"Paired differences": comparison.differences()},
        ),
        Section(
            "What was tested",
            tables={"": comparison.corpora(), "Settings that differ": _settings(comparison)},
        ),
        *([Section("Each system", figures=details)] if details else []),
    ]
    return html("comparison of runs", [*verdicts[:1], lead], warnings, sections)


def as_pdf(comparison: Comparison) -> bytes:
    return to_pdf(*(figure for own in _figures(comparison) for figure in own.values()))


def _figures(comparison: Comparison) -> tuple[dict[str, Figure], dict[str, Figure]]:
    systems, kind, several = comparison.systems, comparison.task_type, comparison.several_corpora

    def series(table: pd.DataFrame, names: pd.Series, value: str) -> dict[str, pd.DataFrame]:
        """On several corpora, these are the rows and the systems are the colours."""
        table = table.assign(name=names, corpus=table["corpus"].replace(MEAN, "mean"))
        groups = table[table["target"] == MEAN].groupby("name" if several else "corpus", sort=False)
        along = "corpus" if several else "name"
        return {
            name * several: kind.scale * own.set_index(along)[[value, "low", "high"]]
            for name, own in groups
        }

    scores = series(systems.scores, systems.scores["system"], "score")
    overview = {"Scores": interval_figure(scores, f"{metric_label(kind)}, 95% interval")}
    if len(gains := systems.differences):
        pairs = gains["system"] + " − " + gains["baseline"]
        # Against one baseline, a system keeps the look that it has among the scores.
        keeps = several and not comparison.all_pairs
        looks = list(map(systems.names.index, gains["system"].unique())) if keeps else []
        overview["Differences"] = interval_figure(
            series(gains, pairs, "difference"), "difference, 95% interval", zero=True, looks=looks
        )
    details = {}
    for system, corpus in systems.cells if len(systems.cells) <= MOST_DETAILS else ():
        own, title = systems.scored[MEAN, system, corpus], system + f" on {corpus}" * several
        if own.task.targets:
            details[f"Predictions of {title}"] = figure = scatter_figure(own)
            figure.suptitle(title, size=9)
        else:
            details[f"Confusion matrix of {title}"] = confusion_figure(
                confusion(own.predictions), title
            )
    return overview, details


def _settings(comparison: Comparison) -> pd.DataFrame:
    """A row for each system. The settings that only follow from another choice are left out."""
    rows = {}
    for name, entries in comparison.rows.items():
        params = pd.DataFrame([dict(entry.run.params) for entry in entries])
        rows[name] = {
            k: without_folders(", ".join(own.dropna().unique()))
            for k, own in params.items()
            if not k.startswith("winner.")
        }
    table = pd.DataFrame.from_dict(rows, "index")
    return (
        table.loc[:, table.nunique() > 1].rename_axis("system").reset_index()
        if len(rows) > 1
        else pd.DataFrame()
    )
