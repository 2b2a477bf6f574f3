"""The page on one run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.calibration import calibration_error
from emolab.evaluation.statistics.subgroups import MAX_SUBGROUPS
from emolab.report.explanation import Findings
from emolab.report.page import Card, Section, html, without_folders
from emolab.report.pages.importance import importance_section
from emolab.report.subgroups import gap_verdicts, overall_scores
from emolab.report.summary import (
    describe_score,
    described,
    further_scores,
    how_averaged,
    readable_tables,
)
from emolab.report.tables import Cell, format_count, format_interval, format_p, format_percent
from emolab.report.verdicts import SIGNIFICANCE, SIGNIFICANCE_LEVEL

GAPS = (
    "Each group is compared with the other rows of its column, on the {parts} that the groups "
    "share. * marks a significant gap ({significance}): a t-test on the jackknife over speakers, "
    "corrected for all the tests here. The interval of a single speaker resamples utterances. A "
    "column shows its {most} largest groups at most."
)
SEARCH = (
    "These are the trials of the final search, which chose the winner. Their best score is the "
    "highest of many, and so is optimistic: report the nested score at the top of this page."
)
CLASS_MEAN = (
    "The CCC of the true class's mean is not the model's. It is a baseline that knows each "
    "utterance's class, and predicts that class's mean rating."
)
CEILING = (
    "The human ceiling scores the model against the consensus of all raters but one, as it scores "
    "each rater. So the model's {title} there differs from the one above."
)
POOLED = (
    "A group's score pools its utterances, while the score at the top is a mean over repeats or "
    "held-out corpora."
)


def as_html(findings: Findings) -> str:
    run, scored, figures = findings.run, findings.scored, findings.figures()
    facts = described(scored.predictions[~scored.predictions.index.duplicated()])
    facts = {"corpus": run.corpus, "protocol": run.protocol, **facts}
    system = ", ".join(
        f"{key} {run.params.get(f'winner.{key}', run.params[key])}"
        for key in ("features", "selector", "classifier")
        if key in run.params
    )
    lead = [
        describe_score(scored),
        " ".join(f"{key.capitalize()}: {value}." for key, value in facts.items()),
    ]
    if run.is_tuning:
        lead.append("This is a nested search: each fold used the winner of its own search.")
    if system:
        lead.append(f"{'The winner of the final search' if run.is_tuning else 'System'}: {system}.")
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
        text = classes.drop(columns="support").map(format_percent).rename(columns={"f1": "F1"})
        text.insert(0, "utterances", classes["support"])
        tables = {"By class, in percent": text.rename_axis("class").reset_index(), **tables}
    further = ", ".join(further_scores(scored))
    lines = [*how_averaged(scored), *([f"{further}."] if further else [])]
    if "class_mean_ccc" in findings.tables.get("by_target", ()):
        lines.append(CLASS_MEAN)
    if "ceiling" in findings.tables:
        lines.append(CEILING.format(title=scored.task.title))
    return Section("Scores", lines, figures, tables)


def _calibration(findings: Findings, figures: Mapping[str, Figure]) -> Section:
    method = "A calibrated model lies on the diagonal. Larger dots hold more utterances."
    return Section(
        "Calibration", calibration_verdicts(findings), figures, method=method if figures else ""
    )


def calibration_verdicts(findings: Findings) -> list[str]:
    bins = findings.calibration
    if findings.scored.task.targets:
        return [
            f"For {target}, in ten bins of similar predictions, the mean prediction misses the "
            f"mean rating by {calibration_error(own):.2f} on average."
            for target, own in bins.groupby("target", sort=False)
        ]
    if bins.empty:
        return ["This classifier is always certain, or gives no probabilities."]
    confidence, accuracy = np.average(bins[["predicted", "observed"]], 0, bins["rows"])
    # Two standard errors of the accuracy, and one point at least.
    utterances = findings.scored.predictions.index.nunique()
    margin = max(2 * np.sqrt(accuracy * (1 - accuracy) / utterances), 0.01)
    verdict = "On average, the model is neither clearly too sure nor too unsure"
    if abs(confidence - accuracy) > margin:
        verdict = f"The model is {'over' if confidence > accuracy else 'under'}confident"
    return [
        f"{verdict}: the predicted class gets a mean probability of {format_percent(confidence)}%, "
        "and is "
        f"right for {format_percent(accuracy)}% of the utterances. The expected "
        f"calibration error, in ten bins, is {format_percent(calibration_error(bins))} points."
    ]


def _errors(findings: Findings) -> Section:
    task, errors, cards = findings.scored.task, findings.errors, []
    for row in errors.to_dict("records"):
        if task.targets:
            rated = [(t, row[t], row[p]) for t, p in task.columns.items() if pd.notna(row[t])]
            title = f"Off by {row['error_in_sd']:.1f} standard deviations"
            claim = "; ".join(f"{t} rated {x:.3g}, predicted {y:.3g}" for t, x, y in rated)
        else:
            title = f"{row['label']}, taken for {row['predicted']}"
            claim = f"with a probability of {format_percent(row['confidence'])}%"
        cards.append(Card(title, [claim, row["place"]], row["mp3"]))
    count, silent = findings.tables["errors"].index.nunique(), errors["mp3"].isna().sum()
    kind = "off by over a standard deviation of the ratings" if task.targets else "wrong"
    lines = [f"{format_count(count, 'utterance')} had a prediction that was {kind}."]
    if cards:
        worst = "worst" if task.targets else "most confident"
        lines[0] += f" Here are the {len(cards)} {worst}: some may be mislabelled."
    if silent:
        lines.append(f"{silent} of them have no player, as their audio is not at hand.")
    return Section("Errors", lines, cards=cards)


def _groups(findings: Findings, figures: Mapping[str, Figure]) -> Section:
    scored = findings.scored
    parts = "targets" if scored.task.targets else "classes"
    tables = {
        findings.gap_title(own): _group_table(scored, own, parts)
        for _, own in findings.gaps.groupby("column", sort=False)
    }
    method = GAPS.format(parts=parts, significance=SIGNIFICANCE, most=MAX_SUBGROUPS)
    method += f" {POOLED}" * bool(how_averaged(scored))
    return Section("Groups", gap_verdicts(scored, findings.gaps), figures, tables, method=method)


def _group_table(scored: Scored, groups: pd.DataFrame, parts: str) -> pd.DataFrame:
    task, overall = scored.task, overall_scores(scored, groups["column"].iloc[0])
    table = pd.DataFrame(
        {
            "group": row.group,
            task.title: task.format_score(row.score),
            "95% interval": format_interval(task, row.low, row.high),
            "gap": Cell(
                task.format_score(row.gap, signed=True), *[row.p_holm < SIGNIFICANCE_LEVEL] * 2
            ),
            "p (Holm)": format_p(row.p_holm) or "untested",
            f"on all its {parts}": task.format_score(overall[row.group]),
            "speakers": row.speakers,
            "utterances": row.utterances,
            "compared on": ", ".join(row.compared_on),
        }
        for row in groups.itertuples()
    )
    needless = {
        "p (Holm)": not groups["p"].count(),
        f"on all its {parts}": table[task.title].equals(table[f"on all its {parts}"]),
        "speakers": (groups["speakers"] == 1).all(),
        "compared on": groups["compared_on"].nunique() == 1,
    }
    return table.drop(columns=[name for name, holds in needless.items() if holds])
