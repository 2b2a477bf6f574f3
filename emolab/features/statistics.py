"""Statistical functionals, which turn contours of any length into a fixed list of columns."""

import dataclasses
import functools
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from emolab._runtime.compiling import compiled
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
_FRACTIONS = np.array(list(QUANTILES.values()))
#: Vogt and André's nine statistics, in their order.
NINE = "mean min max range sd median q1 q3 iqr"


def summarise(contours: Sequence[np.ndarray]) -> np.ndarray:
    """All STATISTICS of each contour, shape (contours, statistics), ignoring NaN values.

    Quantiles are interpolated linearly, and the moments are those of the population.
    """
    lengths = np.fromiter(map(len, contours), int, len(contours))
    return _summarise_joined(np.concatenate(contours, dtype=float), lengths)


def summarise_blocks(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """The same for 2-D arrays with equally many rows; shape (blocks, rows, statistics)."""
    lengths = np.repeat([block.shape[1] for block in blocks], len(blocks[0]))
    summary = _summarise_joined(np.concatenate(blocks, axis=None, dtype=float), lengths)
    return summary.reshape(len(blocks), -1, len(STATISTICS))


def _summarise_joined(joined: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    table = np.empty((len(lengths), lengths.max()))
    counts = _pack(joined, lengths, table)
    table.sort()
    summary = np.full((len(table), len(STATISTICS)), np.nan)
    _summarise_sorted(table, counts, _FRACTIONS, summary)
    return summary


@compiled
def _pack(joined: np.ndarray, lengths: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Count each contour's defined values and put them in its row. Infinity fills the rest."""
    counts, start = np.empty(len(table), np.int64), 0
    for i in range(len(table)):
        count = 0
        for value in joined[start : start + lengths[i]]:
            table[i, count] = value
            count += not math.isnan(value)
        table[i, count:] = np.inf
        counts[i], start = count, start + lengths[i]
    return counts


@compiled
def _summarise_sorted(
    table: np.ndarray, counts: np.ndarray, fractions: np.ndarray, summary: np.ndarray
) -> None:
    for i in range(len(table)):
        values, row, count = table[i], summary[i], counts[i]
        if not count:
            continue
        for k in range(len(fractions)):
            rank = fractions[k] * (count - 1)
            below, above = values[int(rank)], values[math.ceil(rank)]
            row[k] = below + (above - below) * (rank - int(rank))
        lowest, q1, median, q3, highest = row[0], row[2], row[3], row[4], row[6]
        # Subtracting the median first makes the deviation of a constant contour exactly 0.
        shift = squares = cubes = 0.0
        for j in range(count):
            shift += values[j] - median
        shift /= count
        for j in range(count):
            deviation = values[j] - median - shift
            squares += deviation * deviation
            cubes += deviation * deviation * deviation
        sd = math.sqrt(squares / count)
        row[7], row[8], row[9], row[10] = highest - lowest, q3 - q1, median + shift, sd
        if sd:
            row[11] = cubes / count / (sd * sd * sd)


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
    """A group that declares its contours and scalars, and returns them by name from `measure`."""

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
        return np.concatenate([table[self._selected_cells], scalars])

    @functools.cached_property
    def _selected_cells(self) -> tuple[np.ndarray, ...]:
        """The rows and columns of the statistics that this group keeps."""
        cells = [
            (row, list(STATISTICS).index(statistic))
            for row, series in enumerate(self.series)
            for statistic in series.statistics.split()
        ]
        return tuple(np.array(cells).T)
