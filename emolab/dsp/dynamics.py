"""How several contours move, alone and together. All take the shape (contours, frames)."""

import numpy as np
import scipy

from emolab.dsp.compiling import compiled_sums
from emolab.dsp.framing import HOP_SECONDS

#: Added to each variance, so that a clip with fewer frames than contours has a logarithm too.
VARIANCE_FLOOR = 0.01


def delta(contours: np.ndarray) -> np.ndarray:
    """The slope per second of the regression line through five frames; the ends are held."""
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
    """One contour with straight lines across its gaps, and its first and last value held."""
    known = np.flatnonzero(~np.isnan(contour))
    return np.interp(np.arange(len(contour)), known, contour[known]) if len(known) else contour


def dilated_windows(contours: np.ndarray, taps: int, step: int) -> np.ndarray:
    """Around each frame, an odd number of means over `step` frames: (contours, taps, frames).

    The means lie side by side, and the ends are held. There must be at least one frame.
    """
    means = scipy.ndimage.uniform_filter1d(contours, step, mode="nearest")
    offsets = step * (np.arange(taps) - taps // 2)
    return means.take(offsets[:, None] + np.arange(contours.shape[1]), axis=1, mode="clip")


@compiled_sums
def pooled_responses(weights: np.ndarray, rows: np.ndarray, threshold: float) -> np.ndarray:
    """Of each row of `weights @ rows`: the share above `threshold`, and the mean magnitude.

    An undefined row spoils only the responses that give it weight.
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
