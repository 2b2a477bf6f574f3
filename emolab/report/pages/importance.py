"""The section on the features that matter."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.tasks.task import Task
from emolab.report.explanation import Findings
from emolab.report.page import Section
from emolab.report.tables import format_interval

TITLE = "What matters"
#: For each class or target: so many features, of which so many from one group.
MOST_FEATURES, MOST_OF_A_GROUP = 5, 3
#: A feature is listed down to this share of the strongest one's effect.
WEAKEST = 0.25
METHOD = (
    "This is permutation importance: in each fold, one group's features in the test rows are "
    "replaced by those of other rows. The drop is what the score then loses, and its interval "
    "resamples speakers. It shows what this model relies on: the drop may be small because another "
    "group holds the same information. An effect is how far {output} moves in those swaps with one "
    "standard deviation of a feature, while the rest of its group moves along with it. The medians "
    "are those of the tested utterances, in the feature's unit."
)
CONTRARY = (
    "Some directions are marked as contrary to the medians. The direction is how the model "
    "responds when the other groups stay fixed, and the medians describe the data. They differ "
    "where the model uses a feature to correct for others, or where its values are skewed."
)


def importance_section(findings: Findings, figures: Mapping[str, Figure]) -> Section:
    if findings.why_no_importance:
        return Section(TITLE, [f"Importance is not shown: {findings.why_no_importance}"])
    task, groups = findings.scored.task, findings.tables["group_importance"]
    folds, effects = groups["folds"].iloc[0], findings.tables["effects"]
    tables = {"": group_table(task, groups)} | {
        f"What speaks for {'higher ' * bool(task.targets)}{output}": _features(task, own, folds)
        for output, own in strongest(effects).groupby("output")
    }
    output = "the predicted rating" if task.targets else "a class's probability, in points,"
    lines = [verdict(task, groups), *[CONTRARY] * bool(_is_contrary(strongest(effects)).any())]
    return Section(TITLE, lines, figures, tables, method=METHOD.format(output=output))


def verdict(task: Task, groups: pd.DataFrame) -> str:
    sure = groups[groups["low"] > 0][:3]
    named = (
        f"{name} (a drop of {task.format_score(row['fall'])}, with some drop in "
        f"{row['folds_hurt']:.0f} "
        f"of {row['folds']:.0f} folds)"
        for name, row in sure.iterrows()
    )
    if sure.empty:
        return "No single group is needed: no drop's 95% interval lies above 0."
    return f"The model relies most on {', then '.join(named)}."


def group_table(task: Task, groups: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": row.Index,
            f"drop in {task.title}": task.format_score(row.fall, signed=True),
            "95% interval": format_interval(task, row.low, row.high, signed=True),
            "folds with a drop": f"{row.folds_hurt} of {row.folds}",
            "features": row.features,
        }
        for row in groups.itertuples()
    )


def strongest(effects: pd.DataFrame) -> pd.DataFrame:
    sizes = effects["effect"].abs()
    strong = effects[
        (sizes > 0) & (sizes >= WEAKEST * sizes.groupby(effects["output"]).transform("max"))
    ]
    return (
        strong.groupby(["output", "group"])
        .head(MOST_OF_A_GROUP)
        .groupby("output")
        .head(MOST_FEATURES)
    )


def _is_contrary(effects: pd.DataFrame) -> pd.Series:
    return effects["effect"] * (effects["median"] - effects["median_elsewhere"]) < 0


def _features(task: Task, effects: pd.DataFrame, folds: int) -> pd.DataFrame:
    sides = ("median, upper half", "lower half") if task.targets else ("median here", "elsewhere")
    table = pd.DataFrame(
        {
            "feature": row.feature,
            "direction": ("higher" if row.effect > 0 else "lower")
            + ", contrary to the medians" * contrary,
            "effect": task.format_score(row.effect, signed=True),
            "folds that agree": f"{row.folds_agreeing} of {folds}",
            sides[0]: f"{row.median:.3g}",
            sides[1]: f"{row.median_elsewhere:.3g}",
            "unit": row.unit,
            "meaning": row.meaning,
        }
        for row, contrary in zip(effects.itertuples(), _is_contrary(effects), strict=True)
    )
    return table if table["meaning"].any() else table.drop(columns=["unit", "meaning"])
