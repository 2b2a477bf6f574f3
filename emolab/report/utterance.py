"""One utterance as in Figs. 3 and 4 of Yang & Lugger."""

import numpy as np
from matplotlib.figure import Figure

from emolab.report.figures import png


def utterance_picture(
    title: str,
    waveform: tuple[np.ndarray, np.ndarray],
    contour: tuple[np.ndarray, np.ndarray],
    histograms: list[tuple[np.ndarray, np.ndarray]],
) -> bytes:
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
    return png(figure)
