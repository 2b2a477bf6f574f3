"""The pictures that a run logs, one for each of its tables that has one."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emolab.evaluation.result import Evaluation
from emolab.evaluation.tasks.task import Task
from emolab.report.figures import confusion_picture, curve_picture, png

CURVES = {
    "": "selected inside each training fold",
    "optimistic_": "selected on the test folds (optimistic)",
}
MOST_POINTS = 5000


def pictures_of(evaluation: Evaluation, title: str) -> dict[str, bytes]:
    task, tables, pictures = evaluation.task, evaluation.tables, {}
    if "confusion" in tables:
        pictures["confusion.png"] = confusion_picture(evaluation.confusion, title)
    if "by_target" in tables:
        pictures["scatter.png"] = png(scatter(task, evaluation.predictions))
    if (table := tables.get("curve")) is not None:
        curves = {CURVES[name.removesuffix(task.primary)]: table[name] for name in table}
        pictures["curve.png"] = curve_picture(curves, task)
    if (table := tables.get("learning_curve")) is not None:
        pictures["learning_curve.png"] = png(banded(task, {"": table}, "training speakers"))
    if "matrix" in tables:
        pictures["matrix.png"] = png(transfer_matrix(task, tables["matrix"]))
    if "conditions" in tables and len(noisy := tables["conditions"].dropna(subset="snr")):
        kinds = noisy.groupby(noisy.index.str.replace(r"_[-\d.]+db$", "", regex=True))
        curves = {str(kind): own.set_index("snr").sort_index() for kind, own in kinds}
        figure = banded(task, curves, "signal-to-noise ratio (dB)")
        figure.axes[0].axhline(task.scale * evaluation.score, color="grey", ls="--", label="clean")
        figure.axes[0].legend()
        pictures["snr.png"] = png(figure)
    return pictures


def scatter(task: Task, predictions: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(3.8 * len(task.columns), 3.9), layout="constrained")
    panels = figure.subplots(1, len(task.columns), squeeze=False)[0]
    for axes, (target, predicted) in zip(panels, task.columns.items(), strict=True):
        rated = predictions[[target, predicted]].dropna()
        shown = rated.iloc[:: 1 + len(rated) // MOST_POINTS]
        axes.plot(shown[target], shown[predicted], ".", alpha=0.4 if len(shown) < 2000 else 0.15)
        if len(rated):
            ends = [rated.min(axis=None), rated.max(axis=None)]
            axes.plot(ends, ends, color="grey", linewidth=1)
            score = task.shown(task.parts()[target].scores(rated)[task.primary])
            axes.set_title(f"{target}: {task.title} {score}")
        axes.set(xlabel="rated", ylabel="predicted", aspect="equal")
    return figure


def banded(task: Task, curves: dict[str, pd.DataFrame], along: str) -> Figure:
    """The score against each table's index, in the band of its interval."""
    figure = Figure(figsize=(6.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, table in curves.items():
        score, low, high = task.scale * table[[task.primary, "low", "high"]].to_numpy().T
        axes.plot(table.index, score, marker="o", label=name)
        axes.fill_between(table.index, low, high, alpha=0.2)
        axes.set_xticks(table.index)
    axes.set(xlabel=along, ylabel=f"{task.title}, with its 95% interval")
    axes.grid(alpha=0.3)
    return figure


def transfer_matrix(task: Task, matrix: pd.DataFrame) -> Figure:
    rows, columns = matrix.shape
    figure = Figure(figsize=(2.4 + 0.9 * columns, 1.5 + 0.6 * rows), layout="constrained")
    axes = figure.subplots()
    axes.imshow(matrix.to_numpy(float), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), score in np.ndenumerate(matrix.to_numpy(float)):
        colour = "white" if score > 0.55 else "black"
        axes.text(column, row, task.shown(score), ha="center", va="center", color=colour)
    axes.set_xticks(range(columns), matrix.columns, rotation=30, ha="right")
    axes.set_yticks(range(rows), matrix.index)
    axes.set(xlabel="tested on", ylabel="trained on", title=task.title)
    return figure
