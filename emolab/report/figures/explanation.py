"""Calibration, importance, and the scores of groups."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from rich.cells import cell_len

from emolab.evaluation.tasks.task import Task
from emolab.report.figures.evaluation import shade
from emolab.report.figures.intervals import interval_figure
from emolab.report.tables import with_unit


def calibration_figure(task: Task, bins: pd.DataFrame) -> Figure:
    """A dot's area is its bin's share of the rows."""
    figure = Figure(figsize=(3.7, 3.6), layout="constrained")
    axes, lines = figure.subplots(), []
    ends = np.percentile(bins[["predicted", "observed"]], [0, 100]) if task.targets else [0, 1]
    axes.plot(ends, ends, color="grey", linewidth=1)
    for _, own in bins.groupby("target", sort=False):
        lines += axes.plot(own["predicted"], own["observed"], linewidth=1)
        areas = 4 + 300 * own["rows"] / own["rows"].sum()
        axes.scatter(own["predicted"], own["observed"], areas, color=lines[-1].get_color())
    if task.targets:
        axes.legend(lines, bins["target"].unique())
        axes.set(xlabel="mean prediction", ylabel="mean rating")
    else:
        axes.set(xlabel="probability of the predicted class", ylabel="share that is right")
    axes.grid(alpha=0.3)
    return figure


def importance_figures(task: Task, tables: Mapping[str, pd.DataFrame]) -> dict[str, Figure]:
    falls = task.scale * tables["group_importance"][["fall", "low", "high"]]
    figures = {
        "importance": interval_figure({"": falls}, f"drop in {task.title}, 95% interval", zero=True)
    }
    if (by_part := tables["importance_by_part"]).shape[1] > 1:
        figures["importance_by_part"] = _falls_by_part(task, by_part)
    return figures


def _falls_by_part(task: Task, falls: pd.DataFrame) -> Figure:
    (rows, columns), values = falls.shape, falls.to_numpy()
    names = [name[-28:] for name in falls.index]
    width = 1.2 + 0.07 * max(map(cell_len, names)) + 0.42 * columns
    figure = Figure(figsize=(width, 1.15 + 0.25 * rows), layout="constrained")
    axes, decimals = figure.subplots(), task.decimals - 1

    def text(fall: float) -> str:
        return f"{round(task.scale * fall, decimals) + 0:.{decimals}f}"  # + 0 turns -0 into 0

    shade(axes, values, max(values.max(), 0.05), text, size=9)
    parts = [name[:20] for name in falls.columns]
    axes.set_xticks(range(columns), parts, rotation=35, ha="right", rotation_mode="anchor", size=9)
    axes.set_yticks(range(rows), names, size=9)
    axes.set_title("drop by target" if task.targets else "drop in each class's recall", size=10)
    return figure


def gap_figure(task: Task, groups: pd.DataFrame, title: str) -> Figure:
    scores = task.scale * groups.set_index("group")[["score", "low", "high"]]
    figure = interval_figure({"": scores}, f"{with_unit(task)}, 95% interval")
    lines = textwrap.wrap(title, 50, max_lines=4)
    figure.axes[0].set_title("\n".join(lines), size=10)
    figure.set_figheight(figure.get_figheight() + 0.17 * len(lines))
    return figure
