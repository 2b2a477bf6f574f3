"""emolab's results beside those of Yang & Lugger (2010)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emolab.report.figures import draw_selection_curves
from emolab.report.papers.reproduction import (
    Reproduction,
    format_ua,
    gain_cells,
    group_by,
    group_by_task,
)
from emolab.report.stored_run import StoredRun
from emolab.report.tables import format_percent, row_percentages

CAPTION = (
    "UA recall in percent. Nested: the features are selected inside each training fold. The 95% "
    "confidence intervals and p (paired, uncorrected) come from resampling speakers. Optimistic: "
    "the features are selected on the test folds, as the paper seems to have done. This leakage "
    "overstates the accuracy. "
    "The paper had 694 utterances, of which EmoDB's first release holds 489."
)
# The rows of the paper's Tables 2 and 3, in percent. The paper calls fear "anxiety".
CLASSES = ["happiness", "boredom", "neutral", "sadness", "anger", "fear"]
CONFUSIONS = {
    "std+vq": [
        [51.8, 0, 1.8, 0, 32.1, 14.3],
        [0, 77.7, 8.0, 12.5, 0, 1.8],
        [3.9, 11.5, 67.3, 4.8, 2.9, 9.6],
        [0, 5.7, 5.0, 86.0, 0, 3.3],
        [21.9, 0.7, 0, 0, 71.5, 5.8],
        [13.2, 0.8, 2.5, 5.0, 7.4, 71.1],
    ],
    "std+vq+int": [
        [52.7, 0.9, 1.8, 0, 33.9, 10.7],
        [4.5, 84.8, 0.9, 3.6, 0, 6.3],
        [8.7, 13.5, 52.9, 6.7, 2.9, 15.4],
        [0.8, 5.8, 1.7, 87.6, 0, 4.1],
        [8.0, 0, 0, 0, 86.1, 5.8],
        [6.6, 1.7, 5.0, 2.5, 7.4, 76.9],
    ],
}
# The gain from each feature group, as the paper's text describes it.
GAINS = {
    tuple(sorted(CLASSES)): {"std+vq": "about +4, to 70.9", "std+vq+int": "about +2, to 73.5"},
    ("anger", "happiness"): {"std+vq": "about +4", "std+vq+int": "about +2"},
    ("fear", "sadness"): {"std+vq": "no gain", "std+vq+int": "a gain"},
    ("anger", "boredom"): {"std+vq": "not needed", "std+vq+int": "not needed"},
    ("anger", "fear"): {"std+vq": "little", "std+vq+int": "little"},
    ("boredom", "sadness"): {"std+vq": "little", "std+vq+int": "little"},
}


def feature_groups(runs: list[StoredRun], picture: str) -> Reproduction:
    """Figs. 5 and 6: recall against subset size as feature groups are added."""
    tasks = group_by_task(runs)
    tables = {
        task: pd.DataFrame(
            {
                "features": run.params["features"],
                **_score_cells(run, previous),
                "paper": GAINS.get(tuple(run.classes), {}).get(run.params["features"], ""),
            }
            for run, previous in zip(task_runs, [None, *task_runs], strict=False)
        )
        for task, task_runs in tasks.items()
    }
    caption = f"{CAPTION} Each gain is in the nested score, relative to the row above."
    return Reproduction(tables, caption, {picture: _curve_figure(tasks, "features")})


def classifiers(runs: list[StoredRun]) -> Reproduction:
    """Check the paper's remark that mixtures bring no remarkable gain over single Gaussians."""
    tasks = group_by_task(runs)
    tables = {
        task: pd.DataFrame(
            {
                "classifier": run.params["classifier"],
                **_score_cells(run, task_runs[0] if run is not task_runs[0] else None),
                "mean order": _mean_order(run),
                "paper": "no remarkable gain" if run.params["classifier"] == "gmm" else "",
            }
            for run in task_runs
        )
        for task, task_runs in tasks.items()
    }
    return Reproduction(tables, CAPTION, {"gaussian_gmm.png": _curve_figure(tasks, "classifier")})


def confusions(runs: list[StoredRun]) -> Reproduction:
    """Tables 2 and 3: the confusion matrices."""
    tables = {}
    for task, task_runs in group_by_task(runs).items():
        for features, [run, *_] in group_by(task_runs, lambda run: run.params["features"]).items():
            matrices = {"nested": row_percentages(run.confusion)}
            if "optimistic_ua_recall" in run.metrics:
                counts = run.table("optimistic_confusion.csv").set_index("true \\ predicted")
                matrices["optimistic"] = row_percentages(counts.astype(int))
            order = run.classes
            if order == sorted(CLASSES) and features in CONFUSIONS:
                order = CLASSES
                matrices["paper"] = pd.DataFrame(CONFUSIONS[features], CLASSES, CLASSES)
            ordered = [matrix.loc[order, order].to_numpy() for matrix in matrices.values()]
            cells = [
                [label, *(" / ".join(f"{share:.1f}" for share in shares) for shares in row)]
                for label, row in zip(order, np.stack(ordered, axis=2), strict=True)
            ]
            means = " / ".join(f"{matrix.diagonal().mean():.1f}" for matrix in ordered)
            title = f"{task}, {features}: {' / '.join(matrices)}; UA {means}"
            tables[title] = pd.DataFrame(cells, columns=["true \\ predicted", *order])
    return Reproduction(tables, CAPTION)


def _score_cells(run: StoredRun, baseline: StoredRun | None) -> dict[str, str]:
    return {
        "nested": format_ua(run.metrics),
        **gain_cells(run, baseline),
        "optimistic": format_percent(run.metrics.get("optimistic_ua_recall", np.nan)),
    }


def _mean_order(run: StoredRun) -> str:
    orders = [value for key, value in run.metrics.items() if key.startswith("chosen/order of ")]
    return f"{np.mean(orders or [1]):.2f}"


def _curve_figure(tasks: dict[str, list[StoredRun]], label: str) -> Figure:
    columns = min(3, len(tasks))
    rows = -(-len(tasks) // columns)
    figure = Figure(figsize=(max(7, 4.3 * columns), 0.8 + 3.6 * rows), layout="constrained")
    for number, (task, runs) in enumerate(tasks.items(), 1):
        axes = figure.add_subplot(rows, columns, number, title=task)
        with_curve = [run for run in runs if "ua_recall_by_size" in run.metrics]
        draw_selection_curves(axes, {run.params[label]: run.curve() for run in with_curve})
        axes.legend(loc="lower right")
        optimistic = [run for run in with_curve if "optimistic_ua_recall" in run.metrics]
        draw_selection_curves(
            axes, {run.name: run.curve("optimistic_ua_recall") for run in optimistic}, ":"
        )
    figure.suptitle("Solid: nested.  Dotted: optimistic, selected on the test folds.")
    return figure
