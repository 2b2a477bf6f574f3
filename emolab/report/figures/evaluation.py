"""The figures of a run, one for each of its tables that has one."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len

from emolab.evaluation.scoring import Scored
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.report.tables import row_percentages, with_unit

CURVES = {
    "": "selected inside each training fold",
    "optimistic_": "selected on the test folds (optimistic)",
}
MOST_POINTS = 5000


def figures_of(
    run: Scored, tables: Mapping[str, pd.DataFrame], title: str = ""
) -> dict[str, Figure]:
    task, figures = run.task, {}
    if "confusion" in tables:
        figures["confusion"] = confusion_figure(tables["confusion"], title)
    if "by_target" in tables:
        figures["scatter"] = scatter(run)
    if (table := tables.get("curve")) is not None:
        curves = {CURVES[name.removesuffix(task.primary)]: table[name] for name in table}
        figures["curve"] = Figure(figsize=(6.5, 4.2))
        draw_curves(axes := figures["curve"].subplots(), curves, task=task)
        axes.legend(fontsize=8)
    if (table := tables.get("learning_curve")) is not None:
        figures["learning_curve"] = banded(task, {"": table}, "training speakers")
    if "matrix" in tables:
        figures["matrix"] = transfer_matrix(task, tables["matrix"])
    if "conditions" in tables and len(noisy := tables["conditions"].dropna(subset="snr")):
        kinds = noisy.groupby(noisy.index.str.replace(r"_[-\d.]+db$", "", regex=True))
        curves = {str(kind): own.set_index("snr").sort_index() for kind, own in kinds}
        figures["snr"] = banded(task, curves, "signal-to-noise ratio (dB)")
        [axes] = figures["snr"].axes
        axes.axhline(task.scale * run.score, color="grey", ls="--", label="clean")
        axes.legend()
    return figures


def shade(
    axes: Axes, values: np.ndarray, highest: float, text: Callable[[float], str], **font: Any
) -> None:
    """A matrix as labelled cells that stay vectors in a PDF, which those of `imshow` do not."""
    rows, columns = (np.arange(size + 1) - 0.5 for size in values.shape)
    axes.pcolormesh(columns, rows, values, cmap="Blues", vmin=0, vmax=highest)
    axes.invert_yaxis()
    for (row, column), value in np.ndenumerate(values):
        if label := text(value):
            colour = "white" if value > 0.55 * highest else "black"
            axes.text(column, row, label, ha="center", va="center", color=colour, **font)


def confusion_figure(confusion: pd.DataFrame, title: str = "") -> Figure:
    shares = row_percentages(confusion)
    rows, columns = shares.shape
    # Every run draws this, and margins by estimate take half the time of a layout engine.
    margin = 0.55 + 0.085 * max(cell_len(label[:30]) for label in shares.columns)
    cell = min(max(0.55, 2.8 / columns), 16 / columns)
    width = max(margin + cell * columns + 0.3, 0.08 * cell_len(title) + 0.3)
    height = 0.75 * margin + cell * rows + 0.7
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes(
        (
            margin / width,
            (0.75 * margin + 0.2) / height,
            cell * columns / width,
            cell * rows / height,
        )
    )
    shade(axes, shares.to_numpy(), 100, lambda share: f"{share:.0f}" if share else "")
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(columns), [label[:30] for label in shares.columns], **slanted)
    axes.set_yticks(range(rows), [label[:30] for label in shares.index])
    axes.set(xlabel="predicted (%)", ylabel="true")
    figure.text(0.5, 1 - 0.3 / height, title, ha="center", size=9)
    return figure


def draw_curves(
    axes: Axes, curves: Mapping[str, pd.Series], style: str = "-", task: Task | type[Task] = Classes
) -> None:
    for number, (name, curve) in enumerate(curves.items()):
        axes.plot(
            curve.index, task.scale * curve, style, color=f"C{number}", marker=".", label=name
        )
    axes.set(xlabel="selected features", ylabel=with_unit(task))
    axes.grid(alpha=0.3)


def scatter(run: Scored) -> Figure:
    """Each title has the score of the tables, which is a mean over repeats and held-out corpora."""
    task, predictions, scores = run.task, run.predictions, run.by_part[run.task.primary]
    figure = Figure(figsize=(3.8 * len(task.columns), 3.9), layout="constrained")
    panels = figure.subplots(1, len(task.columns), squeeze=False)[0]
    for axes, (target, predicted) in zip(panels, task.columns.items(), strict=True):
        rated = predictions[[target, predicted]].dropna()
        shown = rated.iloc[:: 1 + len(rated) // MOST_POINTS]
        axes.plot(shown[target], shown[predicted], ".", alpha=0.4 if len(shown) < 2000 else 0.15)
        if len(rated):
            ends = [rated.min(axis=None), rated.max(axis=None)]
            axes.plot(ends, ends, color="grey", linewidth=1)
            axes.set_title(f"{target}: {task.title} {task.format_score(scores[target])}")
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
    shade(axes, matrix.to_numpy(float), 1, task.format_score)
    axes.set_xticks(range(columns), matrix.columns, rotation=30, ha="right")
    axes.set_yticks(range(rows), matrix.index)
    axes.set(xlabel="tested on", ylabel="trained on", title=task.title)
    return figure
