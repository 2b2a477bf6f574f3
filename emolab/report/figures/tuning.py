"""The trials of a search."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from emolab.report.export import png


def search_figures(tables: Mapping[str, pd.DataFrame], score: str) -> dict[str, Figure]:
    """From the tables `trials` and `settings`, which only a tuning has."""
    if "trials" not in tables:
        return {}
    shares = tables["settings"]["importance"]
    return {"history": _history(tables["trials"], score), "settings": _settings(shares)}


def history_picture(trials: pd.DataFrame, score: str) -> bytes:
    return png(_history(trials, score))


def importance_picture(shares: pd.Series) -> bytes:
    return png(_settings(shares))


def _history(trials: pd.DataFrame, score: str) -> Figure:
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


def _settings(shares: pd.Series) -> Figure:
    figure = Figure(figsize=(7, 1.2 + 0.25 * len(shares)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(shares.index)[::-1], shares.to_numpy()[::-1])
    axes.set_xlabel("importance for the search score")
    return figure
