"""The page on one run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.calibration import calibration_error
from emolab.evaluation.gaps import MOST_GROUPS
from emolab.evaluation.tasks.task import Task
from emolab.report.explanation import Findings
from emolab.report.pages.importance import importance_section
from emolab.report.pages.page import Card, Section, html, without_folders
from emolab.report.summary import further_scores, headline, how_averaged
from emolab.report.tables import Marked, counted, p_value, percent, span
from emolab.report.tables.evaluation import described, readable_tables
from emolab.report.verdicts import LEVEL

GAPS = (
    "Each group is compared with the other rows of its column, on the {parts} that the groups "
    "share. * marks a gap that chance does not explain, with p (Holm) < {level}: a t-test on the "
    "jackknife over speakers, corrected for all the tests here. It needs two speakers on each "
    "side. The interval of a single speaker resamples utterances. A column shows its {most} "
    "largest groups at most."
)
SEARCH = (
    "These are the trials of the search on all rows, which chose the winner. Their best score is "
    "the highest of many, and so too high: report the one at the top of this page."
)
UNTESTED = (
    "no gap can be tested: that needs two speakers on each side, with a class or target in common."
)


def as_html(findings: Findings) -> str:
    run, scored, figures = findings.run, findings.scored, findings.figures()
    facts = described(scored.predictions[~scored.predictions.index.duplicated()])
    facts = {"corpus": run.corpus, "protocol": run.protocol, **facts}
    system = [
        f"{key} {run.params[key]}"
        for key in ("features", "selector", "classifier")
        if key in run.params
    ]
    lead = [
        headline(scored),
        " ".join(f"{key.capitalize()}: {value}." for key, value in facts.items()),
        *(
            [f"{'The winner on all rows' if run.is_tuning else 'System'}: {', '.join(system)}."]
            if system
            else []
        ),
    ]
    caveats = [
        *([f"Caveat: {run.caveats}."] if run.caveats else []),
        *map(without_folders, findings.notes),
    ]
    sections = [
        _scores(findings, figures["scores"]),
        importance_section(findings, figures["importance"]),
        _errors(findings),
        _groups(findings, figures["groups"]),
        _calibration(findings, figures["calibration"]),
        *(
            [Section("The search", figures=figures["search"], method=SEARCH)]
            if figures["search"]
            else []
        ),
    ]
    return html(f"the run {run.name}", lead, caveats, sections)


def _scores(findings: Findings, figures: Mapping[str, Figure]) -> Section:
    scored = findings.scored
    tables = readable_tables(
        scored.task, {n: t for n, t in findings.tables.items() if n != "confusion"}
    )
    if (classes := findings.tables.get("by_class")) is not None:
        text = classes.drop(columns="support").map(percent).rename(columns={"f1": "F1"})
        text.insert(0, "utterances", classes["support"])
        tables = {"By class, in percent": text.rename_axis("class").reset_index(), **tables}
    further = ", ".join(further_scores(scored))
    return Section(
        "Scores", [*how_averaged(scored), *([f"{further}."] if further else [])], figures, tables
    )


def _calibration(findings: Findings, figures: Mapping[str, Figure]) -> Section:
    bins = findings.calibration
    if findings.scored.task.parts():
        lines = [
            f"For {target}, in ten bins of like predictions, the mean prediction misses the mean "
            f"rating by {calibration_error(own):.2f} on average."
            for target, own in bins.groupby("target", sort=False)
        ]
    elif bins.empty:
        lines = ["This classifier is always certain, or gives no probabilities."]
    else:
        said, right = np.average(bins[["predicted", "observed"]], 0, bins["rows"])
        lines = [
            f"The predicted class gets a probability of {percent(said)}% on average, and is right "
            f"for {percent(right)}% of the utterances. The expected calibration error, in ten "
            f"bins, is {percent(calibration_error(bins))} points."
        ]
    method = (
        "On the diagonal, outputs can be taken at their word. Larger dots hold more utterances."
    )
    return Section("Calibration", lines, figures, method=method if figures else "")


def _errors(findings: Findings) -> Section:
    task, errors, cards = findings.scored.task, findings.errors, []
    for row in errors.to_dict("records"):
        if task.parts():
            rated = [(t, row[t], row[p]) for t, p in task.columns.items() if pd.notna(row[t])]
            title = f"Off by {row['error_in_sd']:.1f} standard deviations"
            claim = "; ".join(f"{t} rated {x:.3g}, predicted {y:.3g}" for t, x, y in rated)
        else:
            title = f"{row['label']}, taken for {row['predicted']}"
            claim = f"with a probability of {percent(row['confidence'])}%"
        cards.append(Card(title, [claim, row["place"]], row["mp3"]))
    count, silent = findings.tables["errors"].index.nunique(), errors["mp3"].isna().sum()
    kind = "off by over a standard deviation of the ratings" if task.parts() else "wrong"
    lines = [f"{counted(count, 'utterance')} had a prediction that was {kind}."]
    if cards:
        worst = "worst" if task.parts() else "most confident"
        lines[0] += f" Here are the {len(cards)} {worst}: some may be mislabelled."
    if silent:
        lines.append(f"{silent} of them have no player, as their audio is not at hand.")
    return Section("Errors", lines, cards=cards)


def _groups(findings: Findings, figures: Mapping[str, Figure]) -> Section:
    task = findings.scored.task
    tables = {
        findings.gap_title(own): _group_table(task, own)
        for _, own in findings.gaps.groupby("column", sort=False)
    }
    method = GAPS.format(
        parts="targets" if task.parts() else "classes", level=LEVEL, most=MOST_GROUPS
    )
    return Section("Groups", gap_verdicts(task, findings.gaps), figures, tables, method=method)


def gap_verdicts(task: Task, gaps: pd.DataFrame) -> list[str]:
    lines = []
    for column, own in gaps.groupby("column", sort=False):
        if not own["p"].count():
            lines += [f"By {column}, {UNTESTED}"] * (column != "speaker")
            continue
        marked = own[(own["p_holm"] < LEVEL) & ((own["gap"] < 0) | (len(own) > 2))]
        lines += [
            f"By {column}, {row.group} scores {task.shown(abs(row.gap))} "
            f"{'above' if row.gap > 0 else 'below'} the others, which chance does not explain "
            f"(corrected p {p_value(row.p_holm)})."
            for row in marked.itertuples()
        ] or [f"By {column}, chance may explain every gap."]
    return lines


def _group_table(task: Task, groups: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame(
        {
            "group": row.group,
            task.title: task.shown(row.score),
            "95% interval": span(task, row.low, row.high),
            "gap": Marked(task.shown(row.gap, signed=True), *[row.p_holm < LEVEL] * 2),
            "p (Holm)": p_value(row.p_holm),
            "speakers": row.speakers,
            "utterances": row.utterances,
            "compared on": ", ".join(row.compared_on),
        }
        for row in groups.itertuples()
    )
    needless = {
        "p (Holm)": not groups["p"].count(),
        "speakers": (groups["speakers"] == 1).all(),
        "compared on": groups["compared_on"].nunique() == 1,
    }
    return table.drop(columns=[name for name, holds in needless.items() if holds])
