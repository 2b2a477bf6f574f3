"""Mel-frequency cepstral coefficients."""

import functools

import numpy as np
import scipy

from emolab.dsp.conditioning import DB_PER_LOG, TOP_HZ
from emolab.dsp.spectrum import FREQUENCIES

COEFFICIENTS = 12
FILTERS = 24
#: Filters are applied this many at a time, to just the runs of this many bins that they cover.
FILTERS_AT_A_TIME, BINS_AT_A_TIME = 6, 16


def mel_levels(spectra: np.ndarray) -> np.ndarray:
    """The level in each mel filter in dB, shape (24, frames)."""
    power = [np.einsum("ij,kj->ik", spectra[:, bins], gains) for bins, gains in _filter_blocks()]
    return DB_PER_LOG * np.log(np.concatenate(power, axis=1, dtype=float)).T


def cepstra(levels: np.ndarray) -> np.ndarray:
    """Coefficients 0 to 12 in dB, shape (13, frames): the orthonormal DCT-II of the mel levels."""
    return scipy.fft.dct(levels.T, norm="ortho")[:, : COEFFICIENTS + 1].T


def mfcc(spectra: np.ndarray) -> np.ndarray:
    """Coefficients 1 to 12 in dB, shape (12, frames)."""
    return cepstra(mel_levels(spectra))[1:]


@functools.cache
def _filter_blocks() -> list[tuple[slice, np.ndarray]]:
    blocks = []
    for filters in np.split(_mel_filters(), FILTERS // FILTERS_AT_A_TIME):
        runs = np.flatnonzero(filters.any(axis=0)) // BINS_AT_A_TIME
        bins = slice(runs[0] * BINS_AT_A_TIME, (runs[-1] + 1) * BINS_AT_A_TIME)
        blocks.append((bins, filters[:, bins].copy()))
    return blocks


def _mel_filters() -> np.ndarray:
    """Triangles of height 1, evenly spaced in log(1 + f/700) from 0 Hz to the top of the band."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(TOP_HZ / 700), FILTERS + 2))
    triangles = [np.interp(FREQUENCIES, corners[k : k + 3], (0, 1, 0)) for k in range(FILTERS)]
    return np.array(triangles, np.float32)
