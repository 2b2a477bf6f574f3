"""Short-time power spectra, and measures of their shape."""

from collections.abc import Sequence

import numpy as np
import scipy

from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import POWER_FLOOR, TOP_HZ, decibels
from emolab.dsp.framing import FRAME, blockwise, frames, hann
from emolab.dsp.series import line_fit

FFT_SIZE = 512
BIN_HZ = RATE / FFT_SIZE
FREQUENCIES = np.arange(round(TOP_HZ / BIN_HZ) + 1) * BIN_HZ


def periodogram(windowed: np.ndarray, size: int) -> np.ndarray:
    """The squared magnitude of each row's DFT."""
    spectra = scipy.fft.rfft(windowed, size)
    return spectra.real**2 + spectra.imag**2


def power_spectra(samples: np.ndarray, length: int = FRAME) -> np.ndarray:
    """Shape (frames, FREQUENCIES), no lower than the floor. White noise of power p reads p."""
    window = hann(length)
    window /= np.sqrt((window**2).sum())

    def analyse(block: np.ndarray) -> np.ndarray:
        return np.maximum(periodogram(block * window, FFT_SIZE)[:, : len(FREQUENCIES)], POWER_FLOOR)

    return blockwise(analyse, frames(samples, length))


def band(low_hz: float, high_hz: float) -> slice:
    """The bins from one frequency up to another."""
    return slice(round(low_hz / BIN_HZ), round(high_hz / BIN_HZ))


def band_levels(spectra: np.ndarray, edges_hz: Sequence[float]) -> np.ndarray:
    """Each band's share of the power between the outer edges in dB, shape (bands, frames)."""
    edges = [round(edge / BIN_HZ) for edge in edges_hz]
    power = np.add.reduceat(spectra, edges, axis=1)[:, :-1].T.astype(float)
    return 10 * np.log10(power / power.sum(axis=0))


def centre_of_gravity(spectra: np.ndarray) -> np.ndarray:
    """Σ f·E / Σ E in Hz (Vogt and André, equation 1)."""
    return np.einsum("ij,j->i", spectra, FREQUENCIES) / spectra.sum(axis=1)


def regression_line(
    spectra: np.ndarray, low_hz: float, high_hz: float
) -> tuple[np.ndarray, np.ndarray]:
    """The slope (dB/kHz) and the intercept (dB at 0 Hz) of each spectrum within a band."""
    bins = band(low_hz, high_hz)
    return line_fit(FREQUENCIES[bins] / 1000, decibels(spectra[:, bins]).astype(float))


def hammarberg_index(spectra: np.ndarray) -> np.ndarray:
    """The strongest peak below 2 kHz over the strongest from 2 to 5 kHz, in dB."""
    low, high = spectra[:, band(0, 2000)], spectra[:, band(2000, 5000)]
    return decibels(low.max(axis=1)) - decibels(high.max(axis=1))


def flatness(spectra: np.ndarray) -> np.ndarray:
    """The geometric over the arithmetic mean of the power, in dB."""
    return decibels(spectra).mean(axis=1) - decibels(spectra.mean(axis=1))


def percentile_width(spectra: np.ndarray) -> np.ndarray:
    """The distance in Hz between the frequencies below which 10% and 90% of the power lie."""
    cumulative = spectra.cumsum(axis=1)
    rows = np.arange(len(spectra))

    def percentile(fraction: float) -> np.ndarray:
        target = fraction * cumulative[:, -1]
        crossing = (cumulative >= target[:, None]).argmax(axis=1)
        return crossing - (cumulative[rows, crossing] - target) / spectra[rows, crossing]

    return (percentile(0.9) - percentile(0.1)) * BIN_HZ


def extremes_slope(spectra: np.ndarray) -> np.ndarray:
    """The slope from the weakest to the strongest frequency in dB/kHz; NaN if they are one."""
    # Of several bins on the floor the highest counts, since speech falls off with frequency.
    weakest = spectra.shape[1] - 1 - spectra[:, ::-1].argmin(axis=1)
    rise = decibels(spectra.max(axis=1)) - decibels(spectra.min(axis=1))
    distance = (spectra.argmax(axis=1) - weakest) * BIN_HZ / 1000
    return rise / np.where(rise > 0, distance, np.nan)
