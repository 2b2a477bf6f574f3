"""Linear prediction, and the formants that it finds."""

import functools
from typing import NamedTuple

import numpy as np

from emolab.dsp.compiling import compiled, compiled_sums
from emolab.dsp.roots import upper_roots
from emolab.dsp.spectrum import BIN_HZ, weighted_sums

FORMANTS = 4
CEILING_HZ = 5000
#: Five resonances, and one real pole for the slope of the source.
ORDER = 11
LOWEST_FORMANT_HZ = 150
#: A pole wider than this, or than its own frequency, shapes the slope of the spectrum. It counts
#: only where formants are lacking.
WIDEST_FORMANT_HZ = 700


class Formants(NamedTuple):
    """In Hz, shape (frames, 4); NaN in a frame where four were not found."""

    frequencies: np.ndarray
    bandwidths: np.ndarray


@compiled_sums
def autocorrelation(rows: np.ndarray, order: int) -> np.ndarray:
    """Lags 0 to `order` of each row, shape (rows, order + 1)."""
    lags = np.empty((len(rows), order + 1))
    for i in range(len(rows)):
        for lag in range(order + 1):
            row, shifted = rows[i], rows[i, lag:]
            total = rows.dtype.type(0)
            for j in range(len(shifted)):
                total += row[j] * shifted[j]
            lags[i, lag] = total
    return lags


@compiled
def levinson(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverse filters (frames, order + 1), each beginning with 1, and their residual powers."""
    filters, residuals = np.zeros(correlation.shape), np.empty(len(correlation))
    for frame in range(len(correlation)):
        lags, terms = correlation[frame], filters[frame]
        terms[0], residual = 1, lags[0]
        for order in range(1, len(lags)):
            error = 0.0
            for k in range(order):
                error += terms[k] * lags[order - k]
            reflection = -error / residual
            for k in range(order // 2 + 1):
                low, high = terms[k], terms[order - k]
                terms[k], terms[order - k] = low + reflection * high, high + reflection * low
            residual *= 1 - reflection * reflection
        residuals[frame] = residual
    return filters, residuals


def formants(spectra: np.ndarray) -> Formants:
    """The first four formants of each power spectrum.

    Selective linear prediction: the band below the ceiling is pre-emphasised and transformed to
    the autocorrelation of a signal sampled at twice the ceiling, so nothing is resampled.
    """
    correlation = weighted_sums(spectra, _cosines())
    # A floor 45 dB down keeps poles from crowding at the edge of a telephone's band.
    correlation[:, 0] *= 1 + 3e-5
    return _resonances(upper_roots(levinson(correlation)[0]))


@functools.cache
def _cosines() -> np.ndarray:
    angles = np.linspace(0, np.pi, round(CEILING_HZ / BIN_HZ) + 1)
    weights = np.abs(1 - 0.97 * np.exp(-1j * angles)) ** 2
    weights[[0, -1]] /= 2
    return weights * np.cos(np.outer(np.arange(ORDER + 1), angles))


def _resonances(poles: np.ndarray) -> Formants:
    frequency = np.angle(poles) * CEILING_HZ / np.pi
    bandwidth = -np.log(np.maximum(np.abs(poles), 1e-9)) * 2 * CEILING_HZ / np.pi
    width = bandwidth / np.clip(frequency, LOWEST_FORMANT_HZ, WIDEST_FORMANT_HZ)
    width[(frequency < LOWEST_FORMANT_HZ) | (frequency > CEILING_HZ - 50)] = np.inf
    widest = np.maximum(np.sort(width)[:, FORMANTS - 1 : FORMANTS], 1)
    lowest = np.argsort(np.where(width <= widest, frequency, np.inf))[:, :FORMANTS]
    found = (part[np.arange(len(poles))[:, None], lowest] for part in (frequency, bandwidth))
    return Formants(*(np.where(np.isinf(widest), np.nan, part) for part in found))
