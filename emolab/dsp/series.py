"""Operations on contours. NaN marks a frame without a value, and no operation crosses it."""

from typing import SupportsFloat

import numpy as np
import scipy

from emolab._runtime.compiling import compiled, compiled_sums
from emolab.dsp.framing import HOP_SECONDS


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the stop of each uninterrupted stretch of true frames."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    [edges] = (padded[1:] != padded[:-1]).nonzero()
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


def extrema(values: np.ndarray) -> np.ndarray:
    """The local maxima and minima of a contour or of each row, shape (2, ...); NaN elsewhere."""
    found = _extrema(np.ascontiguousarray(values[None] if values.ndim == 1 else values, float))
    return found.reshape(2, *values.shape)


@compiled
def _extrema(rows: np.ndarray) -> np.ndarray:
    count, length = rows.shape
    found = np.empty((2, count, length))
    for row in range(count if length else 0):
        highs, lows = found[0, row], found[1, row]
        highs[0] = highs[-1] = lows[0] = lows[-1] = np.nan
        for j in range(length - 2):
            before, value, after = rows[row, j], rows[row, j + 1], rows[row, j + 2]
            highs[j + 1] = value if (value > before) & (value > after) else np.nan
            lows[j + 1] = value if (value < before) & (value < after) else np.nan
    return found


def refine_peaks(
    before: np.ndarray, peak: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The offset and height of positive correlation peaks, between their samples.

    A cosine is fitted through the three points. Unlike a parabola, it is exact for a tone of any
    frequency.
    """
    cosine = np.clip((before + after) / (2 * peak.astype(float)), -0.95, 1 - 1e-9)
    step = np.arccos(cosine)
    phase = np.arctan((after - before) / (2 * peak * np.sqrt((1 - cosine) * (1 + cosine))))
    offset = np.clip(phase / step, -0.5, 0.5)
    return offset, peak / np.cos(offset * step)


def smooth(values: np.ndarray, reach: int = 1) -> np.ndarray:
    """A triangular moving average over `reach` frames to either side."""
    for _ in range(reach):
        steps = values[1:] - values[:-1]
        steps[np.isnan(steps)] = 0
        values = values.copy()
        values[:-1] += steps / 4
        values[1:] -= steps / 4
    return values


def velocity(values: np.ndarray) -> np.ndarray:
    """The change per second from each frame to the next, along the last axis."""
    return (values[..., 1:] - values[..., :-1]) / HOP_SECONDS


def ratio(part: SupportsFloat, whole: SupportsFloat) -> float:
    """`part / whole`, or NaN if `whole` is 0."""
    return float(part) / float(whole) if whole else np.nan


def share(mask: np.ndarray) -> float:
    """The fraction of true frames."""
    return ratio(np.count_nonzero(mask), len(mask))


def peak_position(values: np.ndarray) -> float:
    """The position of the largest value among the defined ones, from 0 to 1."""
    defined = values[~np.isnan(values)]
    return float(defined.argmax() / len(defined)) if len(defined) else np.nan


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Pearson's r over the frames where both are defined."""
    both = ~np.isnan(first + second)
    if np.count_nonzero(both) < 3:
        return np.nan
    x, y = first[both] - first[both].mean(), second[both] - second[both].mean()
    return ratio((x * y).sum(), np.sqrt((x * x).sum() * (y * y).sum()))


def course(values: np.ndarray) -> tuple[float, float, float]:
    """The overall shape of a contour, in its own unit: trend, arch and the residual deviation.

    The trend is the rise of the regression line from the first defined frame to the last. The
    arch is how far the middle of the regression parabola lies above its chord.
    """
    [where] = (~np.isnan(values)).nonzero()
    if len(where) < 5:
        return np.nan, np.nan, np.nan
    return _course((where - where[0]) / (where[-1] - where[0]), values[where])


@compiled
def _course(time: np.ndarray, values: np.ndarray) -> tuple[float, float, float]:
    count = len(time)
    mean_time = mean_value = mean_bow = 0.0
    for i in range(count):
        mean_time += time[i]
        mean_value += values[i]
        mean_bow += 4 * time[i] * (1 - time[i])
    mean_time, mean_value, mean_bow = mean_time / count, mean_value / count, mean_bow / count
    spread = trend = tilt = 0.0
    for i in range(count):
        offset = time[i] - mean_time
        spread += offset * offset
        trend += offset * (values[i] - mean_value)
        tilt += offset * 4 * time[i] * (1 - time[i])
    trend, tilt = trend / spread, tilt / spread
    # The residuals of the values are regressed on the residuals of the parabola.
    shared = bow_power = residual_power = 0.0
    for i in range(count):
        offset = time[i] - mean_time
        residual = values[i] - mean_value - trend * offset
        bow = 4 * time[i] * (1 - time[i]) - mean_bow - tilt * offset
        shared += bow * residual
        bow_power += bow * bow
        residual_power += residual * residual
    return trend, shared / bow_power, (residual_power / count) ** 0.5


#: Added to each variance, so that a clip with fewer frames than contours has a logarithm too.
VARIANCE_FLOOR = 0.01


def delta(contours: np.ndarray) -> np.ndarray:
    """The slope per second of the regression line through five frames. Edge values repeat."""
    weights = np.arange(-2, 3) / (10 * HOP_SECONDS)
    return scipy.ndimage.correlate1d(contours, weights, mode="nearest")


def log_covariance(contours: np.ndarray) -> np.ndarray:
    """The matrix logarithm of the covariance, undefined for fewer than two frames.

    Covariances lie on a curved cone. Their logarithms fill a flat space (Arsigny et al. 2007),
    which suits a linear classifier.
    """
    count, frames = contours.shape
    if frames < 2:
        return np.full((count, count), np.nan)
    centred = contours - contours.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(np.einsum("it,jt->ij", centred, centred) / frames)
    return np.einsum("ik,k,jk->ij", axes, np.log(variances + VARIANCE_FLOOR), axes)


def bridge(contour: np.ndarray) -> np.ndarray:
    """Interpolate linearly across a contour's gaps, and repeat its first and last value."""
    known = np.flatnonzero(~np.isnan(contour))
    return np.interp(np.arange(len(contour)), known, contour[known]) if len(known) else contour


def dilated_windows(contours: np.ndarray, taps: int, step: int) -> np.ndarray:
    """Around each frame, an odd number of means over `step` frames: (contours, taps, frames).

    The means are adjacent, and edge values repeat. There must be at least one frame.
    """
    means = scipy.ndimage.uniform_filter1d(contours, step, mode="nearest")
    offsets = step * (np.arange(taps) - taps // 2)
    return means.take(offsets[:, None] + np.arange(contours.shape[1]), axis=1, mode="clip")


@compiled_sums
def pooled_responses(weights: np.ndarray, rows: np.ndarray, threshold: float) -> np.ndarray:
    """For each row of `weights @ rows`: the share above `threshold`, and the mean magnitude.

    An undefined row affects only the responses in which its weight is not 0.
    """
    frames = rows.shape[1]
    pooled, response = np.empty((len(weights), 2)), np.empty(frames)
    for kernel in range(len(weights)):
        response[:] = 0
        for row in range(len(rows)):
            weight = weights[kernel, row]
            if weight != 0:
                for frame in range(frames):
                    response[frame] += weight * rows[row, frame]
        above, size = 0, 0.0
        for frame in range(frames):
            above += response[frame] > threshold
            size += abs(response[frame])
        pooled[kernel, 0] = np.nan if np.isnan(size) else above / frames
        pooled[kernel, 1] = size / frames
    return pooled
