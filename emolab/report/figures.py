"""Pictures of results, as PNG bytes. No window opens, and no global state changes."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.task import Task
from emolab.report.tables import row_percentages


def png(figure: Figure) -> bytes:
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a label may hold dollar signs
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(stream, format="png", dpi=110, pil_kwargs={"compress_level": 1})
    return stream.getvalue()


def confusion_picture(confusion: pd.DataFrame, title: str = "") -> bytes:
    shares = row_percentages(confusion)
    rows, columns = shares.shape
    # Every run draws this, and margins by estimate take half the time of a layout engine.
    margin = 0.55 + 0.085 * min(max(map(len, shares.columns)), 30)
    cell = min(max(0.55, 2.8 / columns), 16 / columns)
    width = max(margin + cell * columns + 0.3, 0.08 * len(title) + 0.3)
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
    axes.imshow(shares.to_numpy(), cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        if share:
            colour = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(columns), [label[:30] for label in shares.columns], **slanted)
    axes.set_yticks(range(rows), [label[:30] for label in shares.index])
    figure.text((margin + cell * columns / 2) / width, 0.1 / height, "predicted (%)", ha="center")
    figure.text(0.1 / width, 0.55, "true", rotation=90, va="center")
    figure.text(0.5, 1 - 0.3 / height, title, ha="center", size=9)
    return png(figure)


def draw_curves(
    axes: Axes, curves: Mapping[str, pd.Series], style: str = "-", task: Task | type[Task] = Classes
) -> None:
    for number, (name, curve) in enumerate(curves.items()):
        axes.plot(
            curve.index, task.scale * curve, style, color=f"C{number}", marker=".", label=name
        )
    axes.set(xlabel="selected features", ylabel=task.title + " (%)" * (task.scale == 100))
    axes.grid(alpha=0.3)


def curve_picture(curves: Mapping[str, pd.Series], task: Task) -> bytes:
    """The test score against the size of the subset."""
    figure = Figure(figsize=(6.5, 4.2))
    axes = figure.subplots()
    draw_curves(axes, curves, task=task)
    axes.legend(fontsize=8)
    return png(figure)


def interval_picture(
    names: list[str], rows: np.ndarray, label: str, *, zero: bool = False
) -> bytes:
    """A dot with a bar for each row of (value, low, high), given as fractions."""
    figure = Figure(figsize=(9, 1 + 0.35 * len(names)), layout="constrained")
    axes = figure.subplots()
    value, low, high = 100 * rows.T
    axes.hlines(range(len(names)), low, high)
    axes.plot(value, range(len(names)), "o")
    if zero:
        axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set(xlabel=label, ylim=(len(names) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)
    return png(figure)


def timeline_picture(predictions: pd.DataFrame, classes: list[str], targets: list[str]) -> bytes:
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
    return png(figure)


def history_picture(trials: pd.DataFrame, score: str) -> bytes:
    """From the columns `trial`, `pruned` and `search_score`."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    complete, pruned = trials[~trials["pruned"]], trials[trials["pruned"]]
    axes.plot(complete["trial"], complete["search_score"], "o", label="complete")
    axes.plot(pruned["trial"], pruned["search_score"], "x", color="grey", label="pruned")
    best = complete["search_score"].cummax()
    axes.step(complete["trial"], best, where="post", label="best so far")
    axes.set(xlabel="trial", ylabel=f"{score} on the search's folds")
    axes.legend()
    return png(figure)


def importance_picture(shares: pd.Series) -> bytes:
    figure = Figure(figsize=(7, 1.2 + 0.25 * len(shares)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(shares.index)[::-1], shares.to_numpy()[::-1])
    axes.set_xlabel("importance for the search score")
    return png(figure)
