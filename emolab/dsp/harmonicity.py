"""The harmonics-to-noise ratio by Boersma's (1993) autocorrelation method.

It follows Praat's `To Harmonicity (ac)` with a 160 ms Gaussian window, in batches of float32 FFTs.
"""

import functools
import math

import numpy as np
import scipy

from emolab._runtime.compiling import compiled
from emolab.dsp.audio import RATE
from emolab.dsp.framing import frame_centres, frames
from emolab.dsp.pitch import LOWEST_HZ
from emolab.dsp.spectrum import transforms

WINDOW = RATE * 160 // 1000
#: Beyond its middle 128 ms the window is below 0.0005, so that part is left out.
SIZE = 2048
LAGS = RATE // LOWEST_HZ + 2
#: As in Praat: a share of the signal's peak, and the window in which a frame's peak is found.
SILENCE_THRESHOLD = 0.1
PEAK_WINDOW = RATE // 75
#: Float32 cannot resolve correlations nearer to 1, which limits the ratio at 60 dB.
MAX_CORRELATION = 1 - 1e-6


def harmonicity(samples: np.ndarray) -> np.ndarray:
    """HNR in dB, shape (frames,); NaN in silence and where the window does not fit."""
    magnitudes = np.abs(samples)
    peaks = frames(magnitudes, PEAK_WINDOW).max(axis=1) / magnitudes.max(initial=1e-30)
    # The correlation that a frame needs in order not to count as silent.
    needed = np.maximum(2 - peaks / SILENCE_THRESHOLD, 0)
    centres = frame_centres(len(peaks))
    fits = (centres >= WINDOW // 2) & (centres <= len(samples) - WINDOW // 2)
    rows = np.flatnonzero(fits & (needed < 1))
    window, window_correlation = _window()
    correlation = np.zeros(len(peaks))
    lagged = map(_autocorrelations, transforms(samples, centres[rows], window, SIZE))
    correlation[rows] = np.concatenate(
        [_highest_peaks(block, window_correlation) for block in lagged]
    )
    correlation = np.where(correlation > needed, np.minimum(correlation, MAX_CORRELATION), np.nan)
    return 10 * np.log10(correlation / (1 - correlation))


def _autocorrelations(spectra: np.ndarray) -> np.ndarray:
    _square_in_place(spectra.view(np.float32).ravel())
    return scipy.fft.irfft(spectra)


@compiled
def _square_in_place(parts: np.ndarray) -> None:
    for k in range(len(parts) // 2):
        real, imaginary = parts[2 * k], parts[2 * k + 1]
        parts[2 * k], parts[2 * k + 1] = real * real + imaginary * imaginary, 0


@functools.cache
def _window() -> tuple[np.ndarray, np.ndarray]:
    """The window as a row, and its autocorrelation."""
    window = np.exp(-48 * ((np.arange(SIZE) - (SIZE - 1) / 2) / WINDOW) ** 2)
    window_correlation = np.exp(-24 * (np.arange(LAGS) / WINDOW) ** 2)
    return window[None].astype(np.float32), window_correlation.astype(np.float32)


@compiled
def _highest_peaks(lagged: np.ndarray, window_correlation: np.ndarray) -> np.ndarray:
    """The highest peak of each row of autocorrelations, after dividing by the window's."""
    strongest = np.zeros(len(lagged))
    normalised = np.empty(len(window_correlation), np.float32)
    for row in range(len(lagged)):
        for lag in range(len(window_correlation)):
            normalised[lag] = lagged[row, lag] / (lagged[row, 0] * window_correlation[lag])
        for lag in range(1, len(window_correlation) - 1):
            before, peak, after = normalised[lag - 1], normalised[lag], normalised[lag + 1]
            if (peak > before) & (peak > after) & (peak > 0):
                # The height that `refine_peaks` gives, without its trigonometry.
                cosine = min(max((before + after) / (2.0 * peak), -0.95), 1 - 1e-9)
                squared_tangent = ((after - before) / (2.0 * peak)) ** 2 / (1 - cosine * cosine)
                height = peak * math.sqrt(min(1 + squared_tangent, 2 / (1 + cosine)))
                # A changing amplitude can lift a peak above 1; Praat reflects it.
                strongest[row] = max(strongest[row], min(height, 1 / height))
    return strongest
