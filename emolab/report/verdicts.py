"""Sentences that say which differences are significant, between systems and between subgroups."""

import math
from collections.abc import Iterable

import pandas as pd

from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.comparison import holm, min_p_value
from emolab.evaluation.statistics.subgroups import part_names, to_subgroups
from emolab.evaluation.statistics.systems import MEAN, Systems
from emolab.evaluation.tasks.task import Task
from emolab.report.tables import format_count, format_interval, format_p

SIGNIFICANCE_LEVEL = 0.05
SIGNIFICANCE = f"Holm, {SIGNIFICANCE_LEVEL:.0%}"
MAX_LISTED_NAMES = 12


def system_verdicts(systems: Systems) -> list[str]:
    """Return a summary of all tests, and then a sentence or two for each pair of systems."""
    if systems.differences.empty:
        return []
    differences = _mark_reachable(systems)
    pairs = differences.groupby(["system", "baseline", "target"], sort=False)
    sentences = [
        _describe_pair(systems, system, baseline, target, tests)
        for (system, baseline, target), tests in pairs
        if not target or (tests["p_holm"] < SIGNIFICANCE_LEVEL).any()
    ]
    if (differences["p_holm"] >= SIGNIFICANCE_LEVEL).any():
        sentences.append(
            "A difference that is not significant may still exist: see its confidence interval."
        )
    return [_summarize_tests(differences), *sentences]


def _mark_reachable(systems: Systems) -> pd.DataFrame:
    """Add `reachable`: whether a test would be significant if all tests had their smallest p."""
    table = systems.differences
    keys = table[["target", "baseline", "corpus"]].itertuples(index=False, name=None)
    speakers = pd.Series([systems.scored[key].units.max() + 1 for key in keys])
    min_p = speakers.map(min_p_value)
    min_p_holm = min_p.groupby(table["target"]).transform(lambda p: holm(p.to_numpy()))
    return table.assign(speakers=speakers, reachable=min_p_holm < SIGNIFICANCE_LEVEL)


def _summarize_tests(differences: pd.DataFrame) -> str:
    tests, level = differences[differences["target"] == MEAN], f"{SIGNIFICANCE_LEVEL:.0%}"
    significant = (tests["p_holm"] < SIGNIFICANCE_LEVEL).sum()
    if len(tests) == 1:
        outcome = f"The difference is {'significant' if significant else 'not significant'}"
    else:
        outcome = f"{significant or 'None'} of the {len(tests)} differences "
        outcome += f"{'are' if significant > 1 else 'is'} significant"
    if len(tests) < len(differences):
        outcome += " in the mean of the targets"
    outcome += f" at the {level} level (paired permutation test, with Holm's correction)."
    unreachable = tests[~tests["reachable"]]
    if unreachable.empty:
        return outcome

    speakers = unreachable["speakers"].max()
    or_fewer = " or fewer" if unreachable["speakers"].nunique() > 1 else ""
    corpora = ", ".join(unreachable["corpus"].replace(MEAN, "their mean").unique())
    where = f" on {corpora}" if len(unreachable) < len(tests) else ""
    min_p = min_p_value(speakers)
    if max_tests := math.ceil(SIGNIFICANCE_LEVEL / min_p) - 1:
        remedy = f"Test at most {format_count(max_tests, 'difference')} at a time, or add speakers."
    else:
        remedy = "The test needs more speakers."
    warning = (
        f"With {speakers} speakers{or_fewer} and {format_count(len(tests), 'test')}, no "
        f"difference{where} can be significant at the {level} level, however large it is: p cannot "
        f"be below {min_p:.2g} before Holm's correction. {remedy}"
    )
    return f"{warning} {outcome}" if where else warning


def _describe_pair(
    systems: Systems, system: str, baseline: str, target: str, tests: pd.DataFrame
) -> str:
    task = systems.task
    difference = f"{'the' if target else 'The'} difference between {system} and {baseline}"
    claims = {
        "better": f"{system} is significantly better than {baseline}",
        "worse": f"{system} is significantly worse than {baseline}",
        "not significant": f"{difference} is not significant",
        "too few speakers": f"{difference} cannot reach significance",
    }
    evidence: dict[str, list[str]] = {outcome: [] for outcome in claims}
    for row in tests.itertuples():
        size = task.format_score(row.difference, signed=True)
        is_significant = row.p_holm < SIGNIFICANCE_LEVEL
        if is_significant:
            outcome = "better" if task.metric.sign * row.difference > 0 else "worse"
        else:
            outcome = "not significant" if row.reachable else "too few speakers"
        if is_significant or not systems.has_several_corpora:
            interval = format_interval(task, row.low, row.high, signed=True)
            size += f"; 95% confidence interval {interval}; corrected p {format_p(row.p_holm)}"
        where = f"on {row.corpus}" if row.corpus else "in the mean"
        evidence[outcome].append(f"{where} ({size})")
    opening = f"For {target}, " if target else ""
    return " ".join(
        f"{opening}{claims[outcome]} {', '.join(items)}."
        for outcome, items in evidence.items()
        if items
    )


def gap_verdicts(scored: Scored, gaps: pd.DataFrame) -> list[str]:
    """For each column, name the weakest subgroup, and the gaps that are significant or untested."""
    return [
        " ".join([*_describe_weakest(scored, column, groups), *_describe_gaps(scored, groups)])
        for column, groups in gaps.groupby("column", sort=False)
    ]


def overall_scores(scored: Scored, column: str) -> pd.Series:
    """Score each subgroup on all the classes or targets that it has, as by_speaker.csv does."""
    groups = pd.Series(to_subgroups(scored.predictions[column])).astype(str).fillna("")
    return scored.breakdown(groups)[scored.task.primary].drop("", errors="ignore")


def _describe_weakest(scored: Scored, column: str, groups: pd.DataFrame) -> list[str]:
    task, overall = scored.task, overall_scores(scored, column)
    if len(overall) == 1:
        return [f"By {column}, there is only one group, {overall.index[0]}."]
    parts = "targets" if task.targets else "classes"
    sign = task.metric.sign
    weakest, overall_weakest = (
        groups.loc[(sign * groups["score"]).idxmin()],
        (sign * overall).idxmin(),
    )
    score, overall_score = map(task.format_score, (weakest["score"], overall[overall_weakest]))
    among = f" of the {len(groups)} largest" if len(groups) < len(overall) else ""
    sentence = f"By {column}, the weakest group{among} is {weakest['group']}"
    sentence += f", with {task.title} {score}"
    if sign * weakest["gap"] < 0:
        sentence += f", which is {_describe_gap(task, weakest['gap'])}"
    sentences = [f"{sentence}."]
    left_out = [part for part in part_names(scored) if part not in weakest["compared_on"]]
    if groups["compared_on"].nunique() > 1:
        sentences.append(
            f"The groups share too few {parts}, so they are not all compared on the same ones."
        )
    elif left_out:
        sentences.append(
            f"These scores leave out {_join_names(left_out)}, because not every group has "
            f"{'it' if len(left_out) == 1 else 'them'}."
        )
    if (among or left_out) and overall_score != score:
        is_logged = column in ("speaker", "sex", "corpus", "fold")
        file = f" (as in by_{column}.csv)" if is_logged else ""
        sentences.append(
            f"If every group is scored on all its {parts}{file}, the weakest is "
            f"{overall_weakest}, with {overall_score}."
        )
    return sentences


def _describe_gap(task: Task, gap: float) -> str:
    return f"{task.format_score(abs(gap))} {'above' if gap > 0 else 'below'} the others"


def _describe_gaps(scored: Scored, groups: pd.DataFrame) -> list[str]:
    requirement = "a test needs two speakers on each side, with a class or target in common"
    untested = groups.loc[groups["p"].isna(), "group"]
    if len(untested) == len(groups):
        return [f"No gap can be tested: {requirement}."] if len(groups) > 1 else []
    # Two groups have only one gap, which is reported for the weaker group.
    is_reported = (scored.task.metric.sign * groups["gap"] < 0) | (len(groups) > 2)
    sentences = [
        f"The group {row.group} scores {_describe_gap(scored.task, row.gap)}, which is significant "
        f"({SIGNIFICANCE}; corrected p {format_p(row.p_holm)})."
        for row in groups[(groups["p_holm"] < SIGNIFICANCE_LEVEL) & is_reported].itertuples()
    ]
    outcome = f"gap is significant ({SIGNIFICANCE})"
    if groups["least_p_holm"].min() >= SIGNIFICANCE_LEVEL:
        outcome = f"gap can be significant ({SIGNIFICANCE}), because there are too few speakers"
    if untested.empty:
        return sentences or [f"No {outcome}."]
    tested = _join_names(groups.loc[groups["p"].notna(), "group"])
    return [
        f"{len(untested)} of {len(groups)} groups {'is' if len(untested) == 1 else 'are'} "
        f"untested ({_join_names(untested)}): {requirement}.",
        *(sentences or [f"Among those tested ({tested}), no {outcome}."]),
    ]


def _join_names(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - MAX_LISTED_NAMES} more" if len(names) > MAX_LISTED_NAMES else ""
    return ", ".join(names[:MAX_LISTED_NAMES]) + more
