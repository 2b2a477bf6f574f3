"""Which differences are significant, in words."""

import math

import pandas as pd

from emolab.evaluation.statistics.comparison import holm, min_p_value
from emolab.evaluation.statistics.systems import MEAN, Systems
from emolab.evaluation.tasks.task import Task
from emolab.report.tables import format_count, format_interval, format_p

SIGNIFICANCE_LEVEL = 0.05
SIGNIFICANCE = f"Holm, {SIGNIFICANCE_LEVEL:.0%}"


def verdicts(systems: Systems, kind: type[Task]) -> list[str]:
    """A summary of all tests, then a sentence or two for each pair of systems."""
    if systems.differences.empty:
        return []
    differences = _with_limits(systems)
    pairs = differences.groupby(["system", "baseline", "target"], sort=False)
    sentences = [
        _verdict(kind, len(systems.corpora) > 1, system, base, target, tests)
        for (system, base, target), tests in pairs
        if not target or (tests["p_holm"] < SIGNIFICANCE_LEVEL).any()
    ]
    if (differences["p_holm"] >= SIGNIFICANCE_LEVEL).any():
        sentences.append("A difference that is not significant may still exist: see its interval.")
    return [_summary(differences), *sentences]


def _with_limits(systems: Systems) -> pd.DataFrame:
    """A test is not `reachable` if it would fail even with the smallest possible p in all tests."""
    table = systems.differences
    places = table[["target", "baseline", "corpus"]].itertuples(index=False, name=None)
    speakers = pd.Series([systems.scored[place].units.max() + 1 for place in places])
    best = (
        speakers.map(min_p_value).groupby(table["target"]).transform(lambda p: holm(p.to_numpy()))
    )
    return table.assign(speakers=speakers, reachable=best < SIGNIFICANCE_LEVEL)


def _summary(differences: pd.DataFrame) -> str:
    tests = differences[differences["target"] == MEAN]
    found, band_limited = (tests["p_holm"] < SIGNIFICANCE_LEVEL).sum(), tests[~tests["reachable"]]
    if len(tests) == 1:
        outcome = f"The difference is {'significant' if found else 'not significant'}"
    else:
        outcome = f"{found or 'None'} of the {len(tests)} differences "
        outcome += f"{'are' if found > 1 else 'is'} significant"
    outcome += (
        " in the mean of the targets" * (len(tests) < len(differences))
        + f" at the {SIGNIFICANCE_LEVEL:.0%} level "
        + "(paired permutation test, with Holm's correction)."
    )
    if band_limited.empty:
        return outcome
    speakers = band_limited["speakers"].max()
    floor = min_p_value(speakers)
    corpora = ", ".join(band_limited["corpus"].replace(MEAN, "their mean").unique())
    where = f" on {corpora}" * (len(band_limited) < len(tests))
    allowed = math.ceil(SIGNIFICANCE_LEVEL / floor) - 1
    remedy = (
        f"Test at most {format_count(allowed, 'difference')} at a time, or" if allowed else "It"
    )
    return (
        f"With {speakers} speakers{' or fewer' * (band_limited['speakers'].nunique() > 1)} and "
        f"{format_count(len(tests), 'test')}, no difference{where} can be significant at the "
        f"{SIGNIFICANCE_LEVEL:.0%} level, however large: p cannot be under {floor:.2g} "
        f"before Holm's correction. {remedy} {'add' if allowed else 'needs'} more speakers."
    ) + f" {outcome}" * bool(where)


def _verdict(
    kind: type[Task], several_corpora: bool, system: str, base: str, target: str, pair: pd.DataFrame
) -> str:
    difference = f"{'the' if target else 'The'} difference between {system} and {base}"
    claims = {
        "better": f"{system} is significantly better than {base}",
        "worse": f"{system} is significantly worse than {base}",
        "not significant": f"{difference} is not significant",
        "too few speakers": f"{difference} cannot reach significance",
    }
    findings: dict[str, list[str]] = {outcome: [] for outcome in claims}
    for row in pair.itertuples():
        size = kind.format_score(row.difference, signed=True)
        if row.p_holm < SIGNIFICANCE_LEVEL:
            outcome = "better" if row.difference > 0 else "worse"
        else:
            outcome = "not significant" if row.reachable else "too few speakers"
        if row.p_holm < SIGNIFICANCE_LEVEL or not several_corpora:
            interval = format_interval(kind, row.low, row.high, signed=True)
            size += f"; 95% interval {interval}; corrected p {format_p(row.p_holm)}"
        findings[outcome].append(f"{f'on {row.corpus}' if row.corpus else 'in the mean'} ({size})")
    opening = f"For {target}, " if target else ""
    return " ".join(
        f"{opening}{claims[outcome]} {', '.join(at)}." for outcome, at in findings.items() if at
    )
