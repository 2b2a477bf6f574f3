"""Operations on contours. NaN marks a frame without a value, and nothing reaches across it."""

from typing import SupportsFloat

import numpy as np

from emolab.dsp.framing import HOP_SECONDS


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the stop of each uninterrupted stretch of true frames."""
    padded = np.concatenate(([False], mask, [False]))
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2]


def run_seconds(mask: np.ndarray) -> np.ndarray:
    """The length of each such stretch."""
    starts, stops = runs(mask)
    return (stops - starts) * HOP_SECONDS


def maxima(values: np.ndarray) -> np.ndarray:
    """Which values exceed both their neighbours along the last axis."""
    mask = np.zeros(values.shape, bool)
    inner = values[..., 1:-1]
    mask[..., 1:-1] = (inner > values[..., :-2]) & (inner > values[..., 2:])
    return mask


def minima(values: np.ndarray) -> np.ndarray:
    """Which values lie below both their neighbours along the last axis."""
    return maxima(-values)


def refine_peaks(
    before: np.ndarray, peak: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The offset and height of positive correlation peaks, between their samples.

    A cosine is laid through the three points. Unlike a parabola, it is exact for a tone of any
    frequency.
    """
    cosine = np.clip((before + after) / (2 * peak.astype(float)), -0.95, 1 - 1e-9)
    step = np.arccos(cosine)
    phase = np.arctan((after - before) / (2 * peak * np.sin(step)))
    offset = np.clip(phase / step, -0.5, 0.5)
    return offset, peak / np.cos(offset * step)


def smooth(values: np.ndarray, reach: int = 1) -> np.ndarray:
    """A triangular mean over `reach` frames to either side."""
    for _ in range(reach):
        steps = np.diff(values)
        steps[np.isnan(steps)] = 0
        values = values.copy()
        values[:-1] += steps / 4
        values[1:] -= steps / 4
    return values


def velocity(values: np.ndarray) -> np.ndarray:
    """The change per second from each frame to the next, along the last axis."""
    return np.diff(values) / HOP_SECONDS


def ratio(part: SupportsFloat, whole: SupportsFloat) -> float:
    """`part / whole`, undefined where there is no whole."""
    return float(part) / float(whole) if whole else np.nan


def share(mask: np.ndarray) -> float:
    """The fraction of true frames."""
    return ratio(np.count_nonzero(mask), len(mask))


def peak_position(values: np.ndarray) -> float:
    """Where the largest value stands among the defined ones, from 0 to 1."""
    defined = values[~np.isnan(values)]
    return float(defined.argmax() / len(defined)) if len(defined) else np.nan


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's r over the frames where both are defined."""
    both = ~np.isnan(first + second)
    if np.count_nonzero(both) < 3:
        return np.nan
    x, y = first[both] - first[both].mean(), second[both] - second[both].mean()
    return ratio((x * y).sum(), np.sqrt((x * x).sum() * (y * y).sum()))


def line_fit(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares slope and intercept of y (..., points) against x (points,)."""
    centred = x - x.mean()
    slope = np.einsum("...i,i->...", y, centred / (centred**2).sum())
    return slope, y.mean(axis=-1) - slope * x.mean()


def course(values: np.ndarray) -> tuple[float, float, float]:
    """The overall shape of a contour, in its own unit: trend, arch and the residual deviation.

    The trend is the rise of the regression line from the first defined frame to the last. The
    arch is how far the middle of the regression parabola lies above its chord.
    """
    where = np.flatnonzero(~np.isnan(values))
    if len(where) < 5:
        return np.nan, np.nan, np.nan
    time = (where - where[0]) / (where[-1] - where[0])
    both = np.stack([values[where], 4 * time * (1 - time)])
    slopes, intercepts = line_fit(time, both)
    detrended, bow = both - slopes[:, None] * time - intercepts[:, None]
    return float(slopes[0]), float(line_fit(bow, detrended)[0]), float(detrended.std())
