"""emolab's results beside those of Vogt & André (2009), which are all on FAU AIBO."""

import pandas as pd

from emolab.report.papers.reproduction import Reproduction, format_ua, gain_cells, group_by_task
from emolab.report.stored_run import StoredRun
from emolab.report.tables import format_percent

CAPTION = (
    "The paper's results are on FAU AIBO. They are for 2 classes if ours have 2, and otherwise for "
    "5. On another corpus, only the direction of an effect can be compared."
)
TYPES = ["pitch", "energy", "duration", "spectrum", "cepstrum", "voiced_segments", "voice_quality"]
# Table 2, by classes and discretization.
SELECTED = {
    (2, "none"): [15, 17, 0, 15, 24, 4, 3],
    (2, "mdl"): [16, 17, 0, 15, 24, 4, 3],
    (5, "none"): [27, 22, 0, 21, 75, 4, 5],
    (5, "mdl"): [26, 23, 0, 21, 74, 5, 5],
}
# Table 3, by classes, discretization and balancing: UA and WA recall, UA and WA precision.
SCORES = {
    (2, "none", "none"): (66.4, 66.6, 64.0, 71.3),
    (2, "mdl", "none"): (66.3, 64.4, 63.6, 71.6),
    (2, "mdl", "smote"): (66.3, 64.3, 63.7, 71.6),
    (5, "none", "none"): (35.9, 23.8, 28.7, 57.8),
    (5, "mdl", "none"): (39.0, 43.7, 30.9, 58.7),
    (5, "mdl", "smote"): (39.4, 41.1, 30.6, 59.2),
}


def selected_types(runs: list[StoredRun]) -> Reproduction:
    """Table 2: how many features of each type CFS selects."""
    tables = {}
    for task, task_runs in group_by_task(runs).items():
        columns: dict[str, list] = {"type": [*TYPES, "all"]}
        for run in task_runs:
            discretization = run.params["discretization"]
            selected = run.table("selected_by_type.csv").set_index("type")["selected"]
            counts = [float(selected.get(f"vogt.{kind}", 0)) for kind in TYPES]
            columns[f"ours, {discretization}"] = [
                f"{count:.1f}" for count in (*counts, sum(counts))
            ]
            if paper := SELECTED.get((_paper_class_count(run), discretization)):
                columns[f"paper, {discretization}"] = [*paper, sum(paper)]
        tables[f"{task}: selected features by discretization"] = pd.DataFrame(columns)
    return Reproduction(tables, f"Our counts are means over the folds. {CAPTION}")


def preprocessing(runs: list[StoredRun]) -> Reproduction:
    """Table 3: the effect of discretization and of balancing."""
    tables = {
        task: pd.DataFrame(
            _score_cells(run, None if run is task_runs[0] else task_runs[0]) for run in task_runs
        )
        for task, task_runs in group_by_task(runs).items()
    }
    caption = (
        "Scores are in percent. Each gain is in UA recall, relative to the first row. The 95% "
        "confidence intervals and p (paired, uncorrected) come from resampling speakers. "
        f"{CAPTION}"
    )
    return Reproduction(tables, caption)


def _score_cells(run: StoredRun, baseline: StoredRun | None) -> dict[str, str]:
    steps = {step: run.params[step] for step in ("discretization", "balancing")}
    others = (
        format_percent(run.metrics[key]) for key in ("wa_recall", "ua_precision", "wa_precision")
    )
    paper = SCORES.get((_paper_class_count(run), steps["discretization"], steps["balancing"]), ())
    return {
        **steps,
        "UA recall": format_ua(run.metrics),
        **gain_cells(run, baseline),
        "WA recall / UA, WA precision": " / ".join(others),
        "paper: the same four scores": " / ".join(map(str, paper)),
    }


def _paper_class_count(run: StoredRun) -> int:
    return 2 if len(run.classes) == 2 else 5
