"""Which differences hold, in words."""

import pandas as pd

from emolab.evaluation.systems import MEAN, Systems
from emolab.evaluation.tasks.task import Task
from emolab.report.tables import p_value, span

LEVEL = 0.05


def verdicts(systems: Systems, kind: type[Task]) -> list[str]:
    """A sentence or two for each pair of systems."""
    differences = systems.differences
    pairs = differences.groupby(["system", "baseline", "target"], sort=False)
    sentences = [
        _verdict(
            kind, len(systems.corpora) > 1, system, base, f"For {target}, " if target else "", own
        )
        for (system, base, target), own in pairs
        if not target or (own["p_holm"] < LEVEL).any()
    ]
    if (differences["p_holm"] >= LEVEL).any():
        sentences.append("A difference that is not shown may still exist: see its interval.")
    for corpus, table in systems.corpora.items():
        tests, speakers = (differences["target"] == MEAN).sum(), table["speaker"].nunique()
        if 1 < speakers < 30 and tests * 2.0 ** (1 - speakers) >= LEVEL:
            sentences.append(
                f"With the {speakers} speakers of {corpus}, no p can be under "
                f"{2.0 ** (1 - speakers):.2g} even before correction, so large differences may "
                "go unshown."
            )
    return sentences


def _verdict(
    kind: type[Task],
    several_corpora: bool,
    system: str,
    base: str,
    opening: str,
    pair: pd.DataFrame,
) -> str:
    findings: dict[str, list[str]] = {"better": [], "worse": [], "": []}
    for row in pair.itertuples():
        side = "" if row.p_holm >= LEVEL else "better" if row.difference > 0 else "worse"
        size = kind.shown(row.difference, signed=True)
        if side or not several_corpora:
            interval = span(kind, row.low, row.high, signed=True)
            size += f"; 95% interval {interval}; corrected p {p_value(row.p_holm)}"
        findings[side].append(f"{f'on {row.corpus}' if row.corpus else 'in the mean'} ({size})")
    claims = {
        "better": f"{system} is better than {base}",
        "worse": f"{system} is worse than {base}",
        "": f"{'no' if opening else 'No'} difference between {system} and {base} is shown",
    }
    return " ".join(
        f"{opening}{claims[side]} {', '.join(at)}." for side, at in findings.items() if at
    )
