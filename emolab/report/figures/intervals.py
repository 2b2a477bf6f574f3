"""Estimates as dots on the bars of their intervals."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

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
