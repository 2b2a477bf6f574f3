"""Figures of results. They open no window, and do not change Matplotlib's settings."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from rich.cells import cell_len

from emolab.evaluation.scoring import Scored
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.report.tables import metric_label, row_percentages

#: The legend of each column of the table `curve`, by the column's prefix.
CURVE_LABELS = {
    "": "selected inside each training fold",
    "optimistic_": "selected on the test folds (optimistic)",
}
DEFAULT_TASK = Classes(())
MAX_SCATTER_POINTS = 5000
MAX_TIMELINE_PANELS = 40
MARKERS = "osD^v<>ph"


# The figures that a run logs


def evaluation_figures(
    scored: Scored, tables: Mapping[str, pd.DataFrame], title: str = ""
) -> dict[str, Figure]:
    """Draw a figure for each of a run's tables that has one, and return them by name."""
    task, figures = scored.task, {}
    if "confusion" in tables:
        figures["confusion"] = confusion_figure(tables["confusion"], title)
    if "by_target" in tables:
        figures["scatter"] = scatter_figure(scored)
    if (table := tables.get("curve")) is not None:
        curves = {CURVE_LABELS[name.removesuffix(task.primary)]: table[name] for name in table}
        figures["curve"] = Figure(figsize=(6.5, 4.2))
        draw_selection_curves(axes := figures["curve"].subplots(), curves, task=task)
        axes.legend(fontsize=8)
    if (table := tables.get("learning_curve")) is not None:
        figures["learning_curve"] = _band_figure(task, {"": table}, "training speakers")
    if (table := tables.get("layer_curve")) is not None:
        figures["layer_curve"] = _band_figure(task, {"": table}, "encoder layer")
    if "training_curves" in tables:
        figures["training_curves"] = _training_figure(task, tables["training_curves"])
    if "matrix" in tables:
        figures["matrix"] = _cross_corpus_figure(task, tables["matrix"])
    if "conditions" in tables and len(noisy := tables["conditions"].dropna(subset="snr")):
        by_noise = noisy.groupby(noisy.index.str.replace(r"_[-\d.]+db$", "", regex=True))
        curves = {str(noise): rows.set_index("snr").sort_index() for noise, rows in by_noise}
        figures["snr"] = _band_figure(task, curves, "signal-to-noise ratio (dB)")
        [axes] = figures["snr"].axes
        axes.axhline(task.scale * scored.score, color="grey", ls="--", label="clean")
        axes.legend()
    return figures


def confusion_figure(confusion: pd.DataFrame, title: str = "") -> Figure:
    shares = row_percentages(confusion)
    rows, columns = shares.shape
    # Every run draws this figure. Estimating the margins takes half the time of a layout engine.
    margin = 0.55 + 0.085 * max(cell_len(label[:30]) for label in shares.columns)
    cell = min(max(0.55, 2.8 / columns), 16 / columns)
    width = max(margin + cell * columns + 0.3, 0.08 * cell_len(title) + 0.3)
    height = 0.75 * margin + cell * rows + 0.7
    figure = Figure(figsize=(width, height))
    left, bottom = margin / width, (0.75 * margin + 0.2) / height
    axes = figure.add_axes((left, bottom, cell * columns / width, cell * rows / height))
    _draw_heatmap(axes, shares.to_numpy(), 100, lambda share: f"{share:.0f}" if share else "")
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(columns), [label[:30] for label in shares.columns], **slanted)
    axes.set_yticks(range(rows), [label[:30] for label in shares.index])
    axes.set(xlabel="predicted (%)", ylabel="true")
    figure.text(0.5, 1 - 0.3 / height, title, ha="center", size=9)
    return figure


def scatter_figure(scored: Scored) -> Figure:
    """Plot predictions against ratings. The titles show the same mean scores as the tables."""
    task, scores = scored.task, scored.by_part[scored.task.primary]
    figure = Figure(figsize=(3.8 * len(task.columns), 3.9), layout="constrained")
    panels = figure.subplots(1, len(task.columns), squeeze=False)[0]
    for axes, (target, predicted) in zip(panels, task.columns.items(), strict=True):
        rated = scored.predictions[[target, predicted]].dropna()
        points = rated.iloc[:: 1 + len(rated) // MAX_SCATTER_POINTS]
        axes.plot(points[target], points[predicted], ".", alpha=0.4 if len(points) < 2000 else 0.15)
        if len(rated):
            limits = [rated.min(axis=None), rated.max(axis=None)]
            axes.plot(limits, limits, color="grey", linewidth=1)
            axes.set_title(f"{target}: {task.title} {task.format_score(scores[target])}")
        axes.set(xlabel="rated", ylabel="predicted", aspect="equal")
    return figure


def draw_selection_curves(
    axes: Axes, curves: Mapping[str, pd.Series], style: str = "-", task: Task = DEFAULT_TASK
) -> None:
    """Plot scores against the number of selected features."""
    for number, (name, curve) in enumerate(curves.items()):
        axes.plot(
            curve.index, task.scale * curve, style, color=f"C{number}", marker=".", label=name
        )
    axes.set(xlabel="selected features", ylabel=metric_label(task))
    axes.grid(alpha=0.3)


def _training_figure(task: Task, curves: pd.DataFrame) -> Figure:
    """A panel for each metric, with a line for each fold."""
    figure = Figure(figsize=(3.6 * curves.shape[1], 3.4), layout="constrained")
    for axes, name in zip(
        figure.subplots(1, curves.shape[1], squeeze=False)[0], curves, strict=True
    ):
        is_score = name == "validation_score"
        values = curves[name] * (task.scale if is_score else 1)
        for _, fold in values.groupby("fold"):
            axes.plot(fold.droplevel("fold"), color="C0", alpha=0.5, marker=".")
        axes.set(
            xlabel="epoch",
            ylabel=f"validation {task.title}" if is_score else name.replace("_", " "),
        )
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.3)
    return figure


def _band_figure(task: Task, curves: dict[str, pd.DataFrame], xlabel: str) -> Figure:
    """Plot each table's score against its index, with the confidence interval as a band."""
    figure = Figure(figsize=(6.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, table in curves.items():
        score, low, high = task.scale * table[[task.primary, "low", "high"]].to_numpy().T
        axes.plot(table.index, score, marker="o", label=name)
        axes.fill_between(table.index, low, high, alpha=0.2)
        axes.set_xticks(table.index)
    axes.set(xlabel=xlabel, ylabel=f"{task.title}, with 95% confidence interval")
    axes.grid(alpha=0.3)
    return figure


def _cross_corpus_figure(task: Task, matrix: pd.DataFrame) -> Figure:
    rows, columns = matrix.shape
    figure = Figure(figsize=(2.4 + 0.9 * columns, 1.5 + 0.6 * rows), layout="constrained")
    axes = figure.subplots()
    vmax = matrix.max(axis=None) if task.metric.is_error else 1
    _draw_heatmap(axes, matrix.to_numpy(float), vmax, task.format_score)
    axes.set_xticks(range(columns), matrix.columns, rotation=30, ha="right")
    axes.set_yticks(range(rows), matrix.index)
    axes.set(xlabel="tested on", ylabel="trained on", title=task.title)
    return figure


def _draw_heatmap(
    axes: Axes, values: np.ndarray, vmax: float, to_label: Callable[[float], str], **font: Any
) -> None:
    """Draw a matrix of labelled cells. Unlike those of `imshow`, they stay vectors in a PDF."""
    rows, columns = (np.arange(size + 1) - 0.5 for size in values.shape)
    axes.pcolormesh(columns, rows, values, cmap="Blues", vmin=0, vmax=vmax)
    axes.invert_yaxis()
    for (row, column), value in np.ndenumerate(values):
        if label := to_label(value):
            colour = "white" if value > 0.55 * vmax else "black"
            axes.text(column, row, label, ha="center", va="center", color=colour, **font)


# The figures of `compare` and `explain`


def interval_figure(
    series: Mapping[str, pd.DataFrame],
    label: str,
    *,
    zero_line: bool = False,
    styles: Sequence[int] = (),
) -> Figure:
    """Draw a forest plot: each estimate is a dot on the bar of its confidence interval.

    Each table has the columns value, low and high. Rows with the same name are drawn together.
    `styles` numbers the tables' colours and markers, so that they can match another figure's.
    """
    names = list(dict.fromkeys(name for table in series.values() for name in table.index))
    labels = ["\n".join(textwrap.wrap(name, 28, max_lines=3)) for name in names]
    lines = max(text.count("\n") + 1 for text in labels)
    row_height = max(0.1 + 0.15 * lines, 0.08 + 0.13 * len(series))
    legend_height = 0.2 * len(series) * any(series)
    height = 0.8 + legend_height + row_height * len(names)
    figure = Figure(figsize=(5.2, height), layout="constrained")
    axes, dots = figure.subplots(), []
    for number, table in enumerate(series.values()):
        offset = 0.8 * ((number + 0.5) / len(series) - 0.5)
        y = pd.Index(names).get_indexer(table.index) + offset
        value, low, high = np.asarray(table, dtype=float).T
        style = styles[number] if styles else number
        axes.hlines(y, low, high, color=f"C{style}")
        dots += axes.plot(value, y, MARKERS[style % len(MARKERS)], color=f"C{style}", ms=5)
    if len(series) > 1:
        axes.set_yticks(np.arange(1, len(names)) - 0.5, minor=True)
        axes.grid(axis="y", which="minor", alpha=0.5)
    if zero_line:
        axes.axvline(0, color="grey", linewidth=1)
    if legend_height:
        legend = [name[:70] for name in series]
        figure.legend(dots, legend, loc="outside upper left", fontsize=9, frameon=False)
    axes.set_yticks(range(len(names)), labels, fontsize=9)
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    return figure


def calibration_figure(task: Task, bins: pd.DataFrame) -> Figure:
    """Draw a reliability diagram. A dot's area shows its bin's share of the rows."""
    figure = Figure(figsize=(3.7, 3.6), layout="constrained")
    axes, lines = figure.subplots(), []
    limits = np.percentile(bins[["predicted", "observed"]], [0, 100]) if task.targets else [0, 1]
    axes.plot(limits, limits, color="grey", linewidth=1)
    for _, curve in bins.groupby("target", sort=False):
        lines += axes.plot(curve["predicted"], curve["observed"], linewidth=1)
        areas = 4 + 300 * curve["rows"] / curve["rows"].sum()
        axes.scatter(curve["predicted"], curve["observed"], areas, color=lines[-1].get_color())
    if task.targets:
        axes.legend(lines, bins["target"].unique())
        axes.set(xlabel="mean prediction", ylabel="mean rating")
    else:
        axes.set(xlabel="probability of the predicted class", ylabel="accuracy")
    axes.grid(alpha=0.3)
    return figure


def importance_figures(task: Task, tables: Mapping[str, pd.DataFrame]) -> dict[str, Figure]:
    drops = task.scale * tables["group_importance"][["fall", "low", "high"]]
    label = f"{task.metric.worsening} in {task.title}, with 95% CI"
    figures = {"importance": interval_figure({"": drops}, label, zero_line=True)}
    if (by_part := tables["importance_by_part"]).shape[1] > 1:
        figures["importance_by_part"] = _importance_heatmap(task, by_part)
    return figures


def _importance_heatmap(task: Task, drops: pd.DataFrame) -> Figure:
    (rows, columns), values = drops.shape, drops.to_numpy()
    names = [name[-28:] for name in drops.index]
    width = 1.2 + 0.07 * max(map(cell_len, names)) + 0.42 * columns
    figure = Figure(figsize=(width, 1.15 + 0.25 * rows), layout="constrained")
    axes, decimals = figure.subplots(), task.decimals - 1

    def to_label(drop: float) -> str:
        return f"{round(task.scale * drop, decimals):z.{decimals}f}"

    _draw_heatmap(axes, values, max(values.max(), 0.05), to_label, size=9)
    parts = [name[:20] for name in drops.columns]
    axes.set_xticks(range(columns), parts, rotation=35, ha="right", rotation_mode="anchor", size=9)
    axes.set_yticks(range(rows), names, size=9)
    where = "by target" if task.targets else f"in each class's {task.title.split()[-1]}"
    axes.set_title(f"{task.metric.worsening} {where}", size=10)
    return figure


def subgroup_figure(task: Task, subgroups: pd.DataFrame, title: str) -> Figure:
    scores = task.scale * subgroups.set_index("group")[["score", "low", "high"]]
    figure = interval_figure({"": scores}, f"{metric_label(task)}, with 95% CI")
    lines = textwrap.wrap(title, 50, max_lines=4)
    figure.axes[0].set_title("\n".join(lines), size=10)
    figure.set_figheight(figure.get_figheight() + 0.17 * len(lines))
    return figure


# Hyperparameter searches


def history_figure(trials: pd.DataFrame, task: Task) -> Figure:
    """Plot each trial's score. `trials` needs the columns `trial`, `pruned` and `search_score`."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    complete, pruned = trials[~trials["pruned"]], trials[trials["pruned"]]
    axes.plot(complete["trial"], complete["search_score"], "o", label="complete")
    axes.plot(pruned["trial"], pruned["search_score"], "x", color="grey", label="pruned")
    best = complete["search_score"].agg("cummin" if task.metric.is_error else "cummax")
    axes.step(complete["trial"], best, where="post", label="best so far")
    axes.set(xlabel="trial", ylabel=f"{task.title} on the search's folds")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return figure


def hyperparameter_figure(importances: pd.Series) -> Figure:
    figure = Figure(figsize=(7, 1.2 + 0.25 * len(importances)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(importances.index)[::-1], importances.to_numpy()[::-1])
    axes.set_xlabel("hyperparameter importance")
    return figure


# Recordings


def utterance_figure(
    title: str,
    waveform: tuple[np.ndarray, np.ndarray],
    contour: tuple[np.ndarray, np.ndarray],
    histograms: list[tuple[np.ndarray, np.ndarray]],
) -> Figure:
    """Plot one utterance as in Figs. 3 and 4 of Yang & Lugger (2010).

    Each pair is (x, y). The three histograms are of pitch, circular pitch and circular distance,
    and their x holds the bin edges.
    """
    figure = Figure(figsize=(10, 7), layout="constrained")
    axes = figure.subplot_mosaic("www;ppp;abc")
    axes["w"].plot(*waveform, linewidth=0.4)
    axes["w"].set(title=title, ylabel="amplitude")
    axes["w"].margins(x=0)
    axes["p"].plot(*contour, ".", markersize=3)
    axes["p"].sharex(axes["w"])
    axes["p"].set(xlabel="time (s)", ylabel="pitch (Hz)")
    labels = ("pitch (semitones)", "circular pitch (semitones)", "circular distance (semitones)")
    for panel, label, (edges, shares) in zip("abc", labels, histograms, strict=True):
        axes[panel].stairs(shares, edges, fill=True)
        axes[panel].set(xlabel=label, ylabel="share")
    return figure


def timeline_figure(predictions: pd.DataFrame, classes: list[str], targets: list[str]) -> Figure:
    """Plot the predictions over time, with one panel per recording.

    Each speaker has a lane of bars in the colours of the classes, which are darker where the class
    is more probable. Without speakers, each class has a lane. Ratings are curves, in a panel per
    speaker.
    """
    rows = predictions.assign(speaker=predictions.get("speaker", ""))
    rows["speaker"] = rows["speaker"].astype("str").fillna("")
    panels = list(rows.groupby(["file", "speaker"] if targets else ["file"]))[:MAX_TIMELINE_PANELS]
    heights = [1 + 0.3 * max(len(classes) or 5, part["speaker"].nunique()) for _, part in panels]
    figure = Figure(figsize=(11, min(sum(heights), 100)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    minutes = rows.groupby("file")["end"].max() / 60
    for axes, ((file, *speaker), segments) in zip(grid, panels, strict=True):
        if targets:
            segments = segments.sort_values("start")
            middles = (segments["start"] + segments["end"]) / 120
            axes.plot(middles, segments[targets], ".-", label=targets)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        else:
            _draw_lanes(axes, segments, classes)
        axes.set(xlabel="minutes", xlim=(0, 1.01 * minutes[file]))
        title = ", ".join(filter(None, [Path(str(file)).name, *speaker]))
        axes.set_title(title, loc="left", fontsize=10)
    return figure


def _draw_lanes(axes: Axes, segments: pd.DataFrame, classes: list[str]) -> None:
    by = "speaker" if (segments["speaker"] != "").any() else "label"
    lanes = classes if by == "label" else sorted(set(segments["speaker"]))
    palette = colormaps["tab10" if len(classes) <= 10 else "turbo"].resampled(max(10, len(classes)))
    colours = {label: palette(number)[:3] for number, label in enumerate(classes)}
    for (lane, label), rows in segments[segments["label"] != ""].groupby([by, "label"]):
        bars = list(zip(rows["start"] / 60, (rows["end"] - rows["start"]) / 60, strict=True))
        shades = [(colours[label], 0.25 + 0.75 * min(p, 1)) for p in rows[f"p_{label}"]]
        axes.broken_barh(bars, (lanes.index(lane) - 0.4, 0.8), facecolors=shades)
    axes.set(yticks=range(len(lanes)), yticklabels=lanes, ylim=(len(lanes) - 0.5, -0.5))
    if by == "speaker":
        patches = [Patch(color=colour) for colour in colours.values()]
        axes.legend(patches, classes, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
