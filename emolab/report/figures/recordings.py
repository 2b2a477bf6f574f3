"""One utterance as in Figs. 3 and 4 of Yang & Lugger, and the labels of long recordings."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emolab.report.export import png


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
