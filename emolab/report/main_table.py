"""Format a `MainTable`: its tables of text, and its Markdown, LaTeX, HTML and PDF files.

In all functions, `systems` has the statistics, and `rows` has the runs that they come from.
"""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.statistics.systems import MEAN, Systems
from emolab.evaluation.tasks.classes import confusion
from emolab.report.export import to_pdf
from emolab.report.figures import confusion_figure, interval_figure, scatter_figure
from emolab.report.grouping import Entry, Rows
from emolab.report.page import Section, render_page, strip_folders
from emolab.report.scores import (
    drop_empty_caveats,
    format_differences,
    format_with_sd,
    score_row,
)
from emolab.report.summary import corpus_facts
from emolab.report.tables import (
    Cell,
    escape_latex,
    escape_markdown,
    format_count,
    metric_label,
    to_latex,
    to_markdown,
)
from emolab.report.verdicts import SIGNIFICANCE, SIGNIFICANCE_LEVEL, system_verdicts

METHOD = (
    "The 95% confidence intervals come from resampling speakers. p is from a two-sided paired "
    "permutation test over speakers, and p (Holm) corrects it for the comparisons shown{}. If only "
    "one speaker was tested, utterances are resampled instead."
)
#: With more cells than this, one figure per cell would hide the rest of the page.
MAX_DETAIL_FIGURES = 12


def score_tables(systems: Systems, rows: Rows) -> dict[str, pd.DataFrame]:
    """Return the score tables by title. With several corpora, each target has its own table."""
    if not systems.has_several_corpora:
        return {"Scores": _single_corpus_table(systems, rows)}
    by_target, metric = (
        systems.results.groupby("target", sort=False),
        metric_label(systems.task),
    )
    mean_title = metric + ", the mean of the targets" * (by_target.ngroups > 1)
    tables = {}
    for target, results in by_target:
        title = f"{metric} of {target}" if target else mean_title
        tables[title] = _multi_corpus_table(systems, rows, results)
    return tables


def _single_corpus_table(systems: Systems, rows: Rows) -> pd.DataFrame:
    task, lines = systems.task, {}
    for (target, system, _), cell in systems.scored.items():
        if target == MEAN:
            low, high = cell.interval
            spread = {"low": low, "high": high, "sd": cell.spread}
            metrics = cell.scores | {f"{task.primary}_{key}": x for key, x in spread.items()}
            lines[system] = score_row(task, system, metrics, _caveat(rows[system]))
        else:
            heading = f"{task.metric.short_title} {target}"
            lines[system][heading] = format_with_sd(task, cell.score, cell.spread)
    table = pd.DataFrame(lines.values())
    return drop_empty_caveats(table[sorted(table, key=lambda column: column == "caveat")])


def _multi_corpus_table(systems: Systems, rows: Rows, results: pd.DataFrame) -> pd.DataFrame:
    task = systems.task
    # Scores that are equal after rounding are all marked as best.
    rounded = task.metric.sign * results["score"].map(task.format_score).astype(float)
    by_corpus = rounded.groupby(results["corpus"])
    is_best = (rounded == by_corpus.transform("max")) & (by_corpus.transform("size") > 1)
    cells = {
        (row.system, row.corpus): Cell(
            format_with_sd(task, row.score, row.sd), bold, row.p_holm < SIGNIFICANCE_LEVEL
        )
        for row, bold in zip(results.itertuples(), is_best, strict=True)
    }
    corpora = [*systems.corpora, MEAN]
    lines = [[name, *(cells.get((name, corpus), "") for corpus in corpora)] for name in rows]
    table = pd.DataFrame(lines, columns=["system", *systems.corpora, "mean"])
    if any(caveats := [_caveat(entries) for entries in rows.values()]):
        table.insert(table.shape[1], "caveat", caveats, allow_duplicates=True)
    return table


def _caveat(entries: Sequence[Entry]) -> str:
    """List a system's caveats. Each names its corpora, unless it holds for all of them."""
    corpora_by_caveat: dict[str, dict[str, None]] = {}
    for entry in entries:
        for caveat in filter(None, entry.run.caveats.split(", ")):
            corpora_by_caveat.setdefault(caveat, {})[entry.corpus] = None
    n_corpora = len({entry.corpus for entry in entries})
    return ", ".join(
        caveat + f" ({', '.join(corpora)})" * (len(corpora) < n_corpora)
        for caveat, corpora in corpora_by_caveat.items()
    )


def difference_table(systems: Systems) -> pd.DataFrame:
    table = systems.differences.rename(columns={"system": "run"})
    table = table.replace({"corpus": {MEAN: "mean"}, "target": {MEAN: "mean"}})
    constant = [key for key in ("corpus", "target") if systems.results[key].nunique() == 1]
    return format_differences(table.drop(columns=constant), systems.task)


def numeric_table(systems: Systems, rows: Rows) -> pd.DataFrame:
    """Return the score tables for a spreadsheet, with one number in each cell."""
    task, results, columns = systems.task, systems.results.set_index(["target", "system"]), {}
    suffixes = {"score": "", "sd": " sd", "low": " low", "high": " high", "p_holm": " p (Holm)"}
    for measure, suffix in suffixes.items():
        scale, decimals = (1, 5) if measure == "p_holm" else (task.scale, task.decimals)
        for corpus in [*systems.corpora, MEAN]:
            values = results.loc[results["corpus"] == corpus, measure].astype(float)
            if values.count():
                columns[(corpus or "mean") + suffix] = (scale * values).round(decimals)
    table = pd.DataFrame(columns, results.index.unique()).reset_index(allow_duplicates=True)
    table["caveat"] = [_caveat(rows[system]) for system in table["system"]]
    if not table["target"].any():
        return table.drop(columns="target")
    return table.replace({"target": {MEAN: "mean"}})


def corpus_table(systems: Systems, rows: Rows) -> pd.DataFrame:
    """Describe each corpus: its utterances, speakers, classes or targets, and protocol."""
    lines = []
    for corpus, utterances in systems.corpora.items():
        counts = systems.results.loc[systems.results["corpus"] == corpus, "repeats"]
        repeats = " to ".join(map(str, dict.fromkeys([counts.min(), counts.max()])))
        facts = {"corpus": corpus, **corpus_facts(utterances)}
        lines.append(facts | {"protocol": _describe_protocols(rows, corpus), "repeats": repeats})
    table = pd.DataFrame(lines)
    return table if (table["repeats"] != "1").any() else table.drop(columns="repeats")


def _describe_protocols(rows: Rows, corpus: str) -> str:
    """List a corpus's protocols. If there are several, each names its systems."""
    by_protocol: dict[str, dict[str, None]] = {}
    for name, entries in rows.items():
        for entry in entries:
            if entry.corpus == corpus:
                by_protocol.setdefault(entry.run.protocol, {})[name] = None
    return "; ".join(
        protocol + f" ({', '.join(names)})" * (len(by_protocol) > 1)
        for protocol, names in by_protocol.items()
    )


def _settings_table(rows: Rows) -> pd.DataFrame:
    """Return the parameters in which the systems differ, without those that a search chose."""
    if len(rows) < 2:
        return pd.DataFrame()
    settings = {}
    for name, entries in rows.items():
        params = pd.DataFrame([dict(entry.run.params) for entry in entries])
        settings[name] = {
            key: strip_folders(", ".join(values.dropna().unique()))
            for key, values in params.items()
            if not key.startswith("winner.")
        }
    table = pd.DataFrame.from_dict(settings, "index")
    return table.loc[:, table.nunique() > 1].rename_axis("system").reset_index()


def legend(systems: Systems) -> str:
    has_marks = systems.has_several_corpora and len(systems.names) > 1
    sentences = {
        "Scores are in percent.": systems.task.scale == 100,
        f"A lower {systems.task.title} is better.": systems.task.metric.is_error,
        "± is the standard deviation over repeats and seeds.": systems.results["sd"].count(),
        "The mean gives each corpus the same weight.": systems.has_several_corpora,
        "Bold marks the best score of a column.": has_marks,
        f"* marks a significant difference from {systems.names[0]} ({SIGNIFICANCE}).": has_marks,
    }
    method = METHOD.format(" for the same target" * (systems.results["target"].nunique() > 1))
    return " ".join([*(text for text, applies in sentences.items() if applies), method])


def render_markdown(systems: Systems, rows: Rows) -> str:
    verdicts = list(map(escape_markdown, system_verdicts(systems)))
    parts = [f"{summary}\n" for summary in verdicts[:1]]
    for title, table in score_tables(systems, rows).items():
        heading = f"{escape_markdown(title)}\n\n" if systems.has_several_corpora else ""
        parts.append(heading + to_markdown(table))
    details = (difference_table(systems), corpus_table(systems, rows))
    parts += [to_markdown(table) for table in details if len(table)]
    parts.append("".join(f"- {verdict}\n" for verdict in verdicts[1:]))
    parts.append(escape_markdown(legend(systems)) + "\n")
    return "\n".join(filter(None, parts))


def render_latex(systems: Systems, rows: Rows) -> str:
    """Return bare tables for the paper's own `table` environment, with caption text as comments."""
    tables = score_tables(systems, rows)
    if not systems.has_several_corpora and len(differences := difference_table(systems)):
        tables["Paired differences"] = differences
    corpora = corpus_table(systems, rows).to_dict("records")
    comments = [
        f"Needs the package booktabs. {legend(systems)}",
        *("; ".join(f"{key}: {value}" for key, value in row.items()) for row in corpora),
        *system_verdicts(systems),
    ]
    parts = (f"% {escape_latex(title)}\n{to_latex(table)}" for title, table in tables.items())
    return "".join(f"% {escape_latex(line)}\n" for line in comments) + "\n\\medskip\n".join(parts)


def render_html(systems: Systems, rows: Rows) -> str:
    utterances = sum(map(len, systems.corpora.values()))
    lead = (
        f"{format_count(len(systems.names), 'system')} on {', '.join(systems.corpora)}: "
        f"{format_count(utterances, 'utterance')}, scored by {systems.task.title}."
    )
    names_by_caveat: dict[str, list[str]] = {}
    for name, entries in rows.items():
        if caveat := _caveat(entries):
            names_by_caveat.setdefault(caveat, []).append(name)
    caveats = [
        f"Caveat for {'all' if names == systems.names else ', '.join(names)}: {caveat}."
        for caveat, names in names_by_caveat.items()
    ]
    verdicts = system_verdicts(systems)
    differences = {"Paired differences": difference_table(systems)}
    setup = {"": corpus_table(systems, rows), "Settings that differ": _settings_table(rows)}
    sections = [
        Section("Scores", tables=score_tables(systems, rows), method=legend(systems)),
        Section("Differences", verdicts[1:], _overview_figures(systems), differences),
        Section("Data and settings", tables=setup),
    ]
    if details := _detail_figures(systems):
        sections.append(Section("Details by system", figures=details))
    return render_page("comparison of runs", [*verdicts[:1], lead], caveats, sections)


def render_pdf(systems: Systems) -> bytes:
    return to_pdf(*_overview_figures(systems).values(), *_detail_figures(systems).values())


def _overview_figures(systems: Systems) -> dict[str, Figure]:
    task, several = systems.task, systems.has_several_corpora

    def to_series(table: pd.DataFrame, names: pd.Series, value: str) -> dict[str, pd.DataFrame]:
        """Several corpora are the figure's rows, and the systems are then its colours."""
        table = table.assign(name=names, corpus=table["corpus"].replace(MEAN, "mean"))
        colour, row = ("name", "corpus") if several else ("corpus", "name")
        return {
            name if several else "": task.scale * group.set_index(row)[[value, "low", "high"]]
            for name, group in table[table["target"] == MEAN].groupby(colour, sort=False)
        }

    scores = to_series(systems.scores, systems.scores["system"], "score")
    figures = {"Scores": interval_figure(scores, f"{metric_label(task)}, with 95% CI")}
    if len(differences := systems.differences):
        pairs = differences["system"] + " − " + differences["baseline"]
        styles = []
        if several and not systems.all_pairs:  # each system keeps its colour from the scores
            styles = list(map(systems.names.index, differences["system"].unique()))
        series = to_series(differences, pairs, "difference")
        figures["Differences"] = interval_figure(
            series, "difference, with 95% CI", zero_line=True, styles=styles
        )
    return figures


def _detail_figures(systems: Systems) -> dict[str, Figure]:
    if len(systems.cells) > MAX_DETAIL_FIGURES:
        return {}
    figures = {}
    for system, corpus in systems.cells:
        cell = systems.scored[MEAN, system, corpus]
        title = f"{system} on {corpus}" if systems.has_several_corpora else system
        if cell.task.targets:
            figures[f"Predictions of {title}"] = figure = scatter_figure(cell)
            figure.suptitle(title, size=9)
        else:
            matrix = confusion(cell.predictions)
            figures[f"Confusion matrix of {title}"] = confusion_figure(matrix, title)
    return figures
