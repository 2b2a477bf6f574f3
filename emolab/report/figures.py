"""The figures of a run, one for each of its tables that has one."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len

from emolab.evaluation.scoring import Scored
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.report.tables import metric_label, row_percentages

CURVES = {
    "": "selected inside each training fold",
    "optimistic_": "selected on the test folds (optimistic)",
}
MOST_POINTS = 5000


def evaluation_figures(
    run: Scored, tables: Mapping[str, pd.DataFrame], title: str = ""
) -> dict[str, Figure]:
    task, figures = run.task, {}
    if "confusion" in tables:
        figures["confusion"] = confusion_figure(tables["confusion"], title)
    if "by_target" in tables:
        figures["scatter"] = scatter_figure(run)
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
    axes.set(xlabel="selected features", ylabel=metric_label(task))
    axes.grid(alpha=0.3)


def scatter_figure(run: Scored) -> Figure:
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


MARKERS = "osD^v<>ph"


def interval_figure(
    series: Mapping[str, pd.DataFrame], label: str, *, zero: bool = False, looks: Sequence[int] = ()
) -> Figure:
    """Each table has a value, its low and its high, by name. One name's dots lie together.

    `looks` numbers the tables' colours and markers, where they must match another figure's.
    """
    names = list(dict.fromkeys(name for table in series.values() for name in table.index))
    labels = ["\n".join(textwrap.wrap(name, 28, max_lines=3)) for name in names]
    lines = max(text.count("\n") + 1 for text in labels)
    row = max(0.1 + 0.15 * lines, 0.08 + 0.13 * len(series))
    legend = 0.2 * len(series) * any(series)
    figure = Figure(figsize=(5.2, 0.8 + legend + row * len(names)), layout="constrained")
    axes, dots = figure.subplots(), []
    for number, table in enumerate(series.values()):
        places = pd.Index(names).get_indexer(table.index) + 0.8 * (
            (number + 0.5) / len(series) - 0.5
        )
        value, low, high = np.asarray(table, dtype=float).T
        look = looks[number] if looks else number
        axes.hlines(places, low, high, color=f"C{look}")
        dots += axes.plot(value, places, MARKERS[look % len(MARKERS)], color=f"C{look}", ms=5)
    if len(series) > 1:
        axes.set_yticks(np.arange(1, len(names)) - 0.5, minor=True)
        axes.grid(axis="y", which="minor", alpha=0.5)
    if zero:
        axes.axvline(0, color="grey", linewidth=1)
    if legend:
        figure.legend(
            dots,
            [name[:70] for name in series],
            loc="outside upper left",
            fontsize=9,
            frameon=False,
        )
    axes.set_yticks(range(len(names)), labels, fontsize=9)
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    return figure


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
    figure = interval_figure({"": scores}, f"{metric_label(task)}, 95% interval")
    lines = textwrap.wrap(title, 50, max_lines=4)
    figure.axes[0].set_title("\n".join(lines), size=10)
    figure.set_figheight(figure.get_figheight() + 0.17 * len(lines))
    return figure


def search_figures(tables: Mapping[str, pd.DataFrame], score: str) -> dict[str, Figure]:
    """From the tables `trials` and `settings`, which only a tuning has."""
    if "trials" not in tables:
        return {}
    shares = tables["settings"]["importance"]
    return {
        "history": history_figure(tables["trials"], score),
        "settings": hyperparameter_figure(shares),
    }


def history_figure(trials: pd.DataFrame, score: str) -> Figure:
    """From the columns `trial`, `pruned` and `search_score`."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    complete, pruned = trials[~trials["pruned"]], trials[trials["pruned"]]
    axes.plot(complete["trial"], complete["search_score"], "o", label="complete")
    axes.plot(pruned["trial"], pruned["search_score"], "x", color="grey", label="pruned")
    best = complete["search_score"].cummax()
    axes.step(complete["trial"], best, where="post", label="best so far")
    axes.set(xlabel="trial", ylabel=f"{score} on the search's folds")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    return figure


def hyperparameter_figure(shares: pd.Series) -> Figure:
    figure = Figure(figsize=(7, 1.2 + 0.25 * len(shares)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(shares.index)[::-1], shares.to_numpy()[::-1])
    axes.set_xlabel("importance for the search score")
    return figure


def utterance_figure(
    title: str,
    waveform: tuple[np.ndarray, np.ndarray],
    contour: tuple[np.ndarray, np.ndarray],
    histograms: list[tuple[np.ndarray, np.ndarray]],
) -> Figure:
    """Each pair is (x, y); the histograms of pitch, circular pitch and distance give bin edges."""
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
    """A panel per recording: which label holds when, darker where it is more probable; or a curve
    for each rating."""
    recordings = list(predictions.groupby("file"))
    figure = Figure(
        figsize=(11, (1 + 0.3 * (len(classes) or 5)) * len(recordings)), layout="constrained"
    )
    panels = figure.subplots(len(recordings), squeeze=False)[:, 0]
    for axes, (file, pieces) in zip(panels, recordings, strict=True):
        for lane, label in enumerate(classes):
            own = pieces[pieces["label"] == label]
            bars = list(zip(own["start"] / 60, (own["end"] - own["start"]) / 60, strict=True))
            shades = [(f"C{lane}", 0.25 + 0.75 * min(p, 1)) for p in own[f"p_{label}"]]
            axes.broken_barh(bars, (lane - 0.4, 0.8), facecolors=shades)
        for target in targets:
            axes.plot((pieces["start"] + pieces["end"]) / 120, pieces[target], ".-", label=target)
        if targets:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        else:
            axes.set(
                yticks=range(len(classes)), yticklabels=classes, ylim=(len(classes) - 0.5, -0.5)
            )
        axes.set(xlabel="minutes", xlim=(0, None))
        axes.set_title(Path(str(file)).name, loc="left", fontsize=10)
    return figure
