"""Scores of a predictions table, pooled over its rows: fractions from 0 to 1."""

import numpy as np
import pandas as pd


def confusion(predictions: pd.DataFrame) -> pd.DataFrame:
    """Counts, with the true class down and the predicted class across."""
    both = np.concatenate(
        [predictions[side].to_numpy(dtype=str) for side in ("label", "predicted")]
    )
    classes, numbers = np.unique(both, return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(counts, tuple(numbers.reshape(2, -1)), 1)
    return pd.DataFrame(counts, index=pd.Index(classes, name="label"), columns=classes)


def per_class(predictions: pd.DataFrame) -> pd.DataFrame:
    """Support, recall, precision and F1 of each class that occurs among the true labels.

    A class that is never predicted has precision 0.
    """
    matrix = confusion(predictions)
    counts = matrix.to_numpy()
    hits, support, claimed = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    scores = {
        "support": support,
        "recall": hits / np.maximum(support, 1),
        "precision": hits / np.maximum(claimed, 1),
        "f1": 2 * hits / (support + claimed),
    }
    return pd.DataFrame(scores, index=matrix.index)[support > 0]


def scores(predictions: pd.DataFrame) -> dict[str, float]:
    """Unweighted (ua) and support-weighted (wa) averages over the classes."""
    classes = per_class(predictions)
    shares = classes["support"] / classes["support"].sum()
    return {
        "ua_recall": float(classes["recall"].mean()),
        "wa_recall": float(shares @ classes["recall"]),
        "ua_precision": float(classes["precision"].mean()),
        "wa_precision": float(shares @ classes["precision"]),
        "macro_f1": float(classes["f1"].mean()),
    }


def hits_and_totals(predictions: pd.DataFrame, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correct and all utterances, each of shape (units, classes); `units` numbers the rows'."""
    classes = pd.factorize(predictions["label"], sort=True)[0]
    hits, totals = np.zeros((2, units.max() + 1, classes.max() + 1), dtype=int)
    np.add.at(hits, (units, classes), (predictions["label"] == predictions["predicted"]).to_numpy())
    np.add.at(totals, (units, classes), 1)
    return hits, totals


def mean_recall(hits: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The mean of hits / totals along the last axis, over the classes that occur."""
    return (hits / np.maximum(totals, 1)).sum(axis=-1) / np.count_nonzero(totals, axis=-1)


def ua_recall(labels: np.ndarray, predicted: np.ndarray) -> float:
    classes = np.unique(labels, return_inverse=True)[1]
    return float(mean_recall(np.bincount(classes, labels == predicted), np.bincount(classes)))


def breakdown(predictions: pd.DataFrame, column: str) -> pd.DataFrame:
    """Utterances and recall for each value of `column`, such as speaker, sex or fold."""
    units, values = pd.factorize(predictions[column], sort=True)
    hits, totals = hits_and_totals(predictions, units)
    table = {
        "utterances": totals.sum(axis=1),
        "ua_recall": mean_recall(hits, totals),
        "wa_recall": hits.sum(axis=1) / totals.sum(axis=1),
    }
    return pd.DataFrame(table, index=pd.Index(values, name=column))
