"""Linear prediction, and the formants that it finds."""

from typing import NamedTuple

import numpy as np

from emolab.dsp.spectrum import BIN_HZ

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


def autocorrelation(rows: np.ndarray, order: int) -> np.ndarray:
    """Lags 0 to `order` of each row, shape (rows, order + 1)."""
    length = rows.shape[1]
    lags = [np.einsum("ij,ij->i", rows[:, k:], rows[:, : length - k]) for k in range(order + 1)]
    return np.array(lags, float).T


def levinson(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverse filters (frames, order + 1), each beginning with 1, and their residual powers."""
    lags = np.ascontiguousarray(correlation.T)
    filters = np.zeros_like(lags)
    filters[0] = 1
    residual = lags[0].copy()
    for order in range(1, len(lags)):
        reflection = -np.einsum("ij,ij->j", filters[:order], lags[order:0:-1]) / residual
        filters[1 : order + 1] += reflection * filters[order - 1 :: -1]
        residual *= 1 - reflection**2
    return filters.T, residual


def formants(spectra: np.ndarray) -> Formants:
    """The first four formants of each power spectrum.

    Selective linear prediction: the band below the ceiling is pre-emphasised and transformed to
    the autocorrelation of a signal sampled at twice the ceiling, so nothing is resampled.
    """
    # Numba is slow to load, and a run from the cache needs only the columns.
    from emolab.dsp.roots import upper_roots

    angles = np.linspace(0, np.pi, round(CEILING_HZ / BIN_HZ) + 1)
    weights = np.abs(1 - 0.97 * np.exp(-1j * angles)) ** 2
    weights[[0, -1]] /= 2
    cosines = weights * np.cos(np.outer(np.arange(ORDER + 1), angles))

    correlation = np.einsum("ij,kj->ik", spectra[:, : len(angles)].astype(float), cosines)
    # A floor 45 dB down keeps poles from crowding at the edge of a telephone's band.
    correlation[:, 0] *= 1 + 3e-5
    return _resonances(upper_roots(np.ascontiguousarray(levinson(correlation)[0])))


def _resonances(poles: np.ndarray) -> Formants:
    frequency = np.angle(poles) * CEILING_HZ / np.pi
    bandwidth = -np.log(np.maximum(np.abs(poles), 1e-9)) * 2 * CEILING_HZ / np.pi
    width = bandwidth / np.clip(frequency, LOWEST_FORMANT_HZ, WIDEST_FORMANT_HZ)
    width[(frequency < LOWEST_FORMANT_HZ) | (frequency > CEILING_HZ - 50)] = np.inf
    widest = np.maximum(np.sort(width)[:, FORMANTS - 1 : FORMANTS], 1)
    lowest = np.argsort(np.where(width <= widest, frequency, np.inf))[:, :FORMANTS]
    found = (np.take_along_axis(part, lowest, 1) for part in (frequency, bandwidth))
    return Formants(*(np.where(np.isinf(widest), np.nan, part) for part in found))
