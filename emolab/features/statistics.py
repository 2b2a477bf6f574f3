"""Statistics turn contours of any length into a fixed list of columns."""

import dataclasses
import functools
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from emolab.features.group import Column, FeatureGroup, Utterance

QUANTILES = {"min": 0, "p10": 0.1, "q1": 0.25, "median": 0.5, "q3": 0.75, "p90": 0.9, "max": 1}
STATISTICS = {
    "min": "minimum",
    "p10": "10th percentile",
    "q1": "first quartile",
    "median": "median",
    "q3": "third quartile",
    "p90": "90th percentile",
    "max": "maximum",
    "range": "range",
    "iqr": "interquartile range",
    "mean": "mean",
    "sd": "standard deviation",
    "skew": "skewness",
}
#: Vogt and André's, in their order.
NINE = "mean min max range sd median q1 q3 iqr"


def summarise(contours: Sequence[np.ndarray]) -> np.ndarray:
    """All STATISTICS of each contour, shape (contours, statistics), leaving NaN values out.

    Quantiles are interpolated linearly, and the moments are those of the population.
    """
    table = np.full((len(contours), max(1, *map(len, contours))), np.nan)
    for row, contour in zip(table, contours, strict=True):
        row[: len(contour)] = contour
    table.sort()
    missing = np.isnan(table)
    counts = np.maximum(table.shape[1] - np.count_nonzero(missing, axis=1), 1)
    ranks = np.outer(list(QUANTILES.values()), counts - 1)
    rows = np.arange(len(table))
    below, above = table[rows, ranks.astype(int)], table[rows, np.ceil(ranks).astype(int)]
    quantiles = lowest, _, q1, median, q3, _, highest = below + (above - below) * (ranks % 1)

    # Measured from the median, a constant contour has no deviation at all, not a rounding error.
    table -= median[:, None]
    table[missing] = 0
    shift = table.sum(axis=1) / counts
    table -= shift[:, None]
    table[missing] = 0
    sd = np.sqrt(np.einsum("ij,ij->i", table, table) / counts)
    sd[np.isnan(median)] = np.nan
    skew = np.einsum("ij,ij,ij->i", table, table, table) / counts / np.where(sd, sd, np.nan) ** 3
    return np.array([*quantiles, highest - lowest, q3 - q1, median + shift, sd, skew]).T


class Series(NamedTuple):
    """A contour that gives a column per statistic, named `name.statistic`."""

    name: str
    unit: str
    meaning: str
    statistics: str = NINE

    def columns(self) -> list[Column]:
        return [
            Column(
                f"{self.name}.{statistic}",
                "1" if statistic == "skew" else self.unit,
                f"{STATISTICS[statistic]} of {self.meaning}",
            )
            for statistic in self.statistics.split()
        ]


@dataclasses.dataclass(frozen=True)
class ContourGroup(FeatureGroup):
    """A group that declares its contours and single numbers, and then measures them by name."""

    series: ClassVar[Sequence[Series]] = ()
    scalars: ClassVar[Sequence[Column]] = ()

    @abstractmethod
    def measure(self, utterance: Utterance) -> Mapping[str, Any]:
        """An array for each of `series` and a number for each of `scalars`."""

    def columns(self) -> list[Column]:
        return [*(column for series in self.series for column in series.columns()), *self.scalars]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        measured = self.measure(utterance)
        scalars = np.array([measured[column.name] for column in self.scalars], float)
        if not self.series:
            return scalars
        table = summarise([measured[series.name] for series in self.series])
        return np.concatenate([table[self._wanted], scalars])

    @functools.cached_property
    def _wanted(self) -> tuple[np.ndarray, ...]:
        """The rows and columns of the statistics that this group keeps."""
        cells = [
            (row, list(STATISTICS).index(statistic))
            for row, series in enumerate(self.series)
            for statistic in series.statistics.split()
        ]
        return tuple(np.array(cells).T)
