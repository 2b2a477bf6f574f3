"""The scores of subgroups, such as speakers or ages, in words."""

from collections.abc import Iterable

import pandas as pd

from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.subgroups import part_names, to_subgroups
from emolab.report.tables import format_p
from emolab.report.verdicts import SIGNIFICANCE, SIGNIFICANCE_LEVEL

MOST_NAMES = 12


def gap_verdicts(scored: Scored, gaps: pd.DataFrame) -> list[str]:
    """For each column of `gaps`: its weakest group, and which gaps are significant or untested."""
    return [
        " ".join([*_weakest(scored, column, groups), *_tests(scored, groups)])
        for column, groups in gaps.groupby("column", sort=False)
    ]


def overall_scores(scored: Scored, column: str) -> pd.Series:
    """Each group's score on all the classes or targets that it has, as in by_speaker.csv."""
    groups = pd.Series(to_subgroups(scored.predictions[column])).astype(str).fillna("")
    return scored.breakdown(groups)[scored.task.primary].drop("", errors="ignore")


def _weakest(scored: Scored, column: str, groups: pd.DataFrame) -> list[str]:
    task, overall = scored.task, overall_scores(scored, column)
    kind = "targets" if task.targets else "classes"
    if len(overall) == 1:
        return [f"By {column}, there is only one group, {overall.index[0]}."]
    weakest = groups.loc[groups["score"].idxmin()]
    among = f" of the {len(groups)} largest" * (len(groups) < len(overall))
    sentence = f"By {column}, the weakest group{among} is {weakest['group']}, with {task.title} "
    sentence += task.format_score(weakest["score"])
    if weakest["gap"] < 0:
        sentence += f", which is {task.format_score(-weakest['gap'])} below the others"
    sentences = [f"{sentence}."]
    left_out = [part for part in part_names(scored) if part not in weakest["compared_on"]]
    if groups["compared_on"].nunique() > 1:
        sentences.append(f"The groups share too few {kind} to be all compared on the same ones.")
    elif left_out:
        sentences.append(
            f"These scores leave out {_listed(left_out)}, as not every group has "
            f"{'it' if len(left_out) == 1 else 'them'}."
        )
    if (among or left_out) and task.format_score(overall.min()) != task.format_score(
        weakest["score"]
    ):
        file = f" (as in by_{column}.csv)" * (column in ("speaker", "sex", "corpus", "fold"))
        sentences.append(
            f"With every group on all its {kind}{file}, the weakest is {overall.idxmin()}, with "
            f"{task.format_score(overall.min())}."
        )
    return sentences


def _tests(scored: Scored, groups: pd.DataFrame) -> list[str]:
    needs = "a test needs two speakers on each side, with a class or target in common"
    untested = groups.loc[groups["p"].isna(), "group"]
    if len(untested) == len(groups):
        return [f"No gap can be tested: {needs}."] * (len(groups) > 1)
    marked = groups[
        (groups["p_holm"] < SIGNIFICANCE_LEVEL) & ((groups["gap"] < 0) | (len(groups) > 2))
    ]
    sentences = [
        f"The group {row.group} scores {scored.task.format_score(abs(row.gap))} "
        f"{'above' if row.gap > 0 else 'below'} the others, which is significant "
        f"({SIGNIFICANCE}; corrected p {format_p(row.p_holm)})."
        for row in marked.itertuples()
    ]
    outcome = f"gap is significant ({SIGNIFICANCE})"
    if groups["least_p_holm"].min() >= SIGNIFICANCE_LEVEL:
        outcome = f"gap can be significant ({SIGNIFICANCE}), as there are too few speakers"
    if untested.empty:
        return sentences or [f"No {outcome}."]
    tested = _listed(groups.loc[groups["p"].notna(), "group"])
    return [
        f"{len(untested)} of {len(groups)} groups {'is' if len(untested) == 1 else 'are'} "
        f"untested ({_listed(untested)}): {needs}.",
        *(sentences or [f"Among those tested ({tested}), no {outcome}."]),
    ]


def _listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - MOST_NAMES} more" * (len(names) > MOST_NAMES)
    return ", ".join(names[:MOST_NAMES]) + more
