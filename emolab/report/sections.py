"""The sections of the page that `explain` writes about one run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.calibration import calibration_error
from emolab.evaluation.statistics.subgroups import MAX_SUBGROUPS, part_names
from emolab.evaluation.tasks.task import Task
from emolab.report.page import Card, Section
from emolab.report.summary import describe_averaging, describe_secondary_metrics, format_tables
from emolab.report.tables import Cell, format_count, format_interval, format_p, format_percent
from emolab.report.verdicts import SIGNIFICANCE, SIGNIFICANCE_LEVEL, gap_verdicts, overall_scores

Tables = Mapping[str, pd.DataFrame]
Figures = Mapping[str, Figure]

#: How many features are listed for each class or target, in all and from one group.
MAX_FEATURES, MAX_FEATURES_PER_GROUP = 5, 3
#: A feature is listed only if its effect is at least this fraction of the strongest effect.
MIN_RELATIVE_EFFECT = 0.25

CLASS_MEAN_NOTE = (
    "The {metric} of the true class's mean is not a score of the model. It belongs to a baseline "
    "that knows each utterance's class, and predicts the mean rating of that class."
)
CEILING_NOTE = (
    "The human ceiling scores the model in the same way as each rater: against the consensus of "
    "all raters but one. So the model's {metric} there differs from the one above."
)
IMPORTANCE_TITLE = "Feature importance"
IMPORTANCE_METHOD = (
    "This is permutation importance. In each fold, the features of one group in the test rows are "
    "replaced by those of other rows. The {change} is how much worse the score gets, and its "
    "confidence interval (CI) comes from resampling speakers. It shows what this model relies on: "
    "a {change} may be small because another group holds the same information. An effect is the "
    "change in {output} per standard deviation of a feature, while the other features of its group "
    "change with it. The medians are those of the tested utterances, in the feature's unit."
)
CONTRARY_NOTE = (
    "Some directions are marked as contrary to the medians. The direction is how the model "
    "responds when the other groups stay fixed, and the medians describe the data. They differ "
    "if the model uses a feature to correct for others, or if the feature's values are skewed."
)
SUBGROUP_METHOD = (
    "Each group is compared with the other rows of its column, on the {parts} that the groups "
    "share. * marks a significant gap ({significance}). The test is a t-test with a jackknife over "
    "speakers, corrected for all the tests on this page. For a single speaker, the confidence "
    "interval (CI) comes from resampling utterances. At most the {limit} largest groups of a "
    "column are shown."
)
POOLING_NOTE = (
    "A group's score pools its utterances, while the score at the top is a mean over repeats or "
    "held-out corpora."
)
CALIBRATION_METHOD = "A calibrated model lies on the diagonal. Larger dots hold more utterances."
SEARCH_METHOD = (
    "These are the trials of the final search, which chose the winner. Their best score is "
    "optimistic, because it is the best of many. Report the nested score at the top of the page."
)


def scores_section(scored: Scored, tables: Tables, figures: Figures) -> Section:
    # The confusion matrix is shown as a figure.
    formatted = format_tables(scored.task, {n: t for n, t in tables.items() if n != "confusion"})
    if (classes := tables.get("by_class")) is not None:
        text = classes.drop(columns="support").map(format_percent).rename(columns={"f1": "F1"})
        text.insert(0, "utterances", classes["support"])
        formatted = {"By class, in percent": text.rename_axis("class").reset_index(), **formatted}
    lines = describe_averaging(scored)
    if secondary := describe_secondary_metrics(scored):
        lines.append(", ".join(secondary) + ".")
    if f"class_mean_{scored.task.primary}" in tables.get("by_target", ()):
        lines.append(CLASS_MEAN_NOTE.format(metric=scored.task.title))
    if "ceiling" in tables:
        lines.append(CEILING_NOTE.format(metric=scored.task.title))
    return Section("Scores", lines, figures, formatted)


def importance_section(task: Task, tables: Tables, figures: Figures, why_missing: str) -> Section:
    if why_missing:
        return Section(IMPORTANCE_TITLE, [f"Importance is not shown: {why_missing}"])
    groups, effects = tables["group_importance"], _strongest_effects(tables["effects"])
    formatted = {"": importance_table(task, groups)}
    for output, rows in effects.groupby("output"):
        title = f"Features that indicate {'higher ' if task.targets else ''}{output}"
        formatted[title] = _effect_table(task, rows, groups["folds"].iloc[0])
    lines = [importance_verdict(task, groups)]
    if _is_contrary(effects).any():
        lines.append(CONTRARY_NOTE)
    unit = "the predicted rating" if task.targets else "a class's probability, in points,"
    method = IMPORTANCE_METHOD.format(output=unit, change=task.metric.worsening)
    return Section(IMPORTANCE_TITLE, lines, figures, formatted, method=method)


def importance_verdict(task: Task, groups: pd.DataFrame) -> str:
    change = task.metric.worsening
    important = [
        f"{name} (a {change} of {task.format_score(row['fall'])}, with some {change} in "
        f"{row['folds_hurt']:.0f} of {row['folds']:.0f} folds)"
        for name, row in groups[groups["low"] > 0][:3].iterrows()
    ]
    if not important:
        return (
            f"The model needs no single group: no {change} has a 95% confidence interval above 0."
        )
    return f"The model relies most on {', then '.join(important)}."


def importance_table(task: Task, groups: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": row.Index,
            f"{task.metric.worsening} in {task.title}": task.format_score(row.fall, signed=True),
            "95% interval": format_interval(task, row.low, row.high, signed=True),
            f"folds with a {task.metric.worsening}": f"{row.folds_hurt} of {row.folds}",
            "features": row.features,
        }
        for row in groups.itertuples()
    )


def _strongest_effects(effects: pd.DataFrame) -> pd.DataFrame:
    sizes = effects["effect"].abs()
    threshold = MIN_RELATIVE_EFFECT * sizes.groupby(effects["output"]).transform("max")
    strong = effects[(sizes > 0) & (sizes >= threshold)]
    varied = strong.groupby(["output", "group"]).head(MAX_FEATURES_PER_GROUP)
    return varied.groupby("output").head(MAX_FEATURES)


def _is_contrary(effects: pd.DataFrame) -> pd.Series:
    return effects["effect"] * (effects["median"] - effects["median_elsewhere"]) < 0


def _effect_table(task: Task, effects: pd.DataFrame, folds: int) -> pd.DataFrame:
    inside, outside = "median in this class", "in the others"
    if task.targets:
        inside, outside = "median, upper half", "lower half"
    table = pd.DataFrame(
        {
            "feature": row.feature,
            "direction": ("higher" if row.effect > 0 else "lower")
            + (", contrary to the medians" if contrary else ""),
            "effect": task.format_score(row.effect, signed=True),
            "folds that agree": f"{row.folds_agreeing} of {folds}",
            inside: f"{row.median:.3g}",
            outside: f"{row.median_elsewhere:.3g}",
            "unit": row.unit,
            "meaning": row.meaning,
        }
        for row, contrary in zip(effects.itertuples(), _is_contrary(effects), strict=True)
    )
    return table if table["meaning"].any() else table.drop(columns=["unit", "meaning"])


def errors_section(task: Task, worst: pd.DataFrame, n_errors: int) -> Section:
    cards = []
    for row in worst.to_dict("records"):
        if task.targets:
            title = f"Off by {row['error_in_sd']:.1f} standard deviations"
            detail = "; ".join(
                f"{target} rated {row[target]:.3g}, predicted {row[predicted]:.3g}"
                for target, predicted in task.columns.items()
                if pd.notna(row[target])
            )
        else:
            title = f"{row['label']}, predicted as {row['predicted']}"
            detail = f"with a probability of {format_percent(row['confidence'])}%"
        words = [f"“{row['transcript']}”"] if row["transcript"] else []
        cards.append(Card(title, [detail, *words, row["place"]], row["mp3"]))
    wrong = "off by more than one standard deviation of the ratings" if task.targets else "wrong"
    lines = [f"{format_count(n_errors, 'utterance')} had a prediction that was {wrong}."]
    if cards:
        order = "largest" if task.targets else "most confident"
        lines[0] += f" These are the {len(cards)} {order} errors. Some may be mislabelled."
    if without_audio := worst["mp3"].isna().sum():
        lines.append(f"{without_audio} of them have no player, because their audio is unavailable.")
    return Section("Errors", lines, cards=cards)


def subgroups_section(scored: Scored, gaps: pd.DataFrame, figures: Figures) -> Section:
    tables = {
        subgroup_title(scored, groups): _subgroup_table(scored, groups)
        for _, groups in gaps.groupby("column", sort=False)
    }
    method = SUBGROUP_METHOD.format(
        parts=_parts_noun(scored.task), significance=SIGNIFICANCE, limit=MAX_SUBGROUPS
    )
    if describe_averaging(scored):
        method += f" {POOLING_NOTE}"
    return Section("Subgroups", gap_verdicts(scored, gaps), figures, tables, method=method)


def subgroup_title(scored: Scored, groups: pd.DataFrame) -> str:
    """Name one column's subgroups, and say if their scores leave out classes or targets."""
    parts, *other_parts = groups["compared_on"].unique()
    title = f"By {groups['column'].iloc[0]}"
    if other_parts:
        return f"{title}, not all on the same {_parts_noun(scored.task)}"
    return title if list(parts) == part_names(scored) else f"{title}, on {', '.join(parts)}"


def _parts_noun(task: Task) -> str:
    return "targets" if task.targets else "classes"


def _subgroup_table(scored: Scored, groups: pd.DataFrame) -> pd.DataFrame:
    task, overall = scored.task, overall_scores(scored, groups["column"].iloc[0])
    on_all = f"on all its {_parts_noun(task)}"
    is_significant = groups["p_holm"] < SIGNIFICANCE_LEVEL
    table = pd.DataFrame(
        {
            "group": row.group,
            task.title: task.format_score(row.score),
            "95% interval": format_interval(task, row.low, row.high),
            "gap": Cell(task.format_score(row.gap, signed=True), bold=marked, starred=marked),
            "p (Holm)": format_p(row.p_holm) or "untested",
            on_all: task.format_score(overall[row.group]),
            "speakers": row.speakers,
            "utterances": row.utterances,
            "compared on": ", ".join(row.compared_on),
        }
        for row, marked in zip(groups.itertuples(), is_significant, strict=True)
    )
    is_redundant = {
        "p (Holm)": not groups["p"].count(),
        on_all: table[task.title].equals(table[on_all]),
        "speakers": (groups["speakers"] == 1).all(),
        "compared on": groups["compared_on"].nunique() == 1,
    }
    return table.drop(columns=[name for name in is_redundant if is_redundant[name]])


def calibration_section(scored: Scored, bins: pd.DataFrame, figures: Figures) -> Section:
    method = CALIBRATION_METHOD if figures else ""
    return Section("Calibration", calibration_verdicts(scored, bins), figures, method=method)


def calibration_verdicts(scored: Scored, bins: pd.DataFrame) -> list[str]:
    if scored.task.targets:
        return [
            f"For {target}, in ten bins of similar predictions, the mean prediction differs from "
            f"the mean rating by {calibration_error(target_bins):.2f} on average."
            for target, target_bins in bins.groupby("target", sort=False)
        ]
    if bins.empty:
        return ["This classifier is always certain, or gives no probabilities."]
    confidence, accuracy = np.average(bins[["predicted", "observed"]], 0, bins["rows"])
    # The margin is two standard errors of the accuracy, and at least one point.
    utterances = scored.predictions.index.nunique()
    margin = max(2 * np.sqrt(accuracy * (1 - accuracy) / utterances), 0.01)
    verdict = "On average, the model is neither clearly overconfident nor underconfident"
    if abs(confidence - accuracy) > margin:
        verdict = f"The model is {'over' if confidence > accuracy else 'under'}confident"
    return [
        f"{verdict}: the predicted class gets a mean probability of {format_percent(confidence)}%, "
        f"and is correct for {format_percent(accuracy)}% of the utterances. The expected "
        f"calibration error, in ten bins, is {format_percent(calibration_error(bins))} points."
    ]


def search_section(figures: Figures) -> Section:
    return Section("Hyperparameter search", figures=figures, method=SEARCH_METHOD)
