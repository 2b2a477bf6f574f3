"""The harmonics-to-noise ratio by Boersma's (1993) autocorrelation method.

It follows Praat's `To Harmonicity (ac)` with a 160 ms Gaussian window, in batches of float32 FFTs.
"""

import numpy as np
import scipy

from emolab.dsp.audio import RATE
from emolab.dsp.framing import blockwise, frame_centres, frames
from emolab.dsp.pitch import LOWEST_HZ
from emolab.dsp.series import maxima, refine_peaks
from emolab.dsp.spectrum import periodogram

WINDOW = RATE * 160 // 1000
#: Beyond its middle 128 ms the window is below 0.0005, so that part is left out.
SIZE = 2048
LAGS = RATE // LOWEST_HZ + 2
#: Praat's: the share of the signal's peak, and the stretch in which a frame's peak is sought.
SILENCE_THRESHOLD = 0.1
PEAK_WINDOW = RATE // 75
#: Float32 cannot tell correlations nearer to 1, which caps the ratio at 60 dB.
BEST_CORRELATION = 1 - 1e-6


def harmonicity(samples: np.ndarray) -> np.ndarray:
    """HNR in dB, shape (frames,); NaN in silence and where the window does not fit."""
    framed = frames(samples, SIZE)
    magnitudes = np.abs(samples)
    peaks = frames(magnitudes, PEAK_WINDOW).max(axis=1) / magnitudes.max(initial=1e-30)
    # The correlation that a frame needs in order not to count as silent.
    needed = np.maximum(2 - peaks / SILENCE_THRESHOLD, 0)
    centres = frame_centres(len(framed))
    fits = (centres >= WINDOW // 2) & (centres <= len(samples) - WINDOW // 2)
    rows = np.flatnonzero(fits & (needed < 1))
    window = np.exp(-48 * ((np.arange(SIZE) - (SIZE - 1) / 2) / WINDOW) ** 2).astype(np.float32)
    correlation = np.zeros(len(framed))
    correlation[rows] = blockwise(lambda block: _strongest(framed[block] * window), rows)
    correlation = np.where(correlation > needed, np.minimum(correlation, BEST_CORRELATION), np.nan)
    return 10 * np.log10(correlation / (1 - correlation))


def _strongest(windowed: np.ndarray) -> np.ndarray:
    """The highest peak of each row's autocorrelation, divided by that of the window."""
    lagged = scipy.fft.irfft(periodogram(windowed, SIZE))[:, :LAGS]
    of_window = np.exp(-24 * (np.arange(LAGS) / WINDOW) ** 2).astype(np.float32)
    normalised = lagged / (lagged[:, :1] * of_window)
    row, lag = np.nonzero(maxima(normalised) & (normalised > 0))
    _, heights = refine_peaks(*(normalised[row, lag + step] for step in (-1, 0, 1)))
    strongest = np.zeros(len(windowed))
    # A changing amplitude can lift a peak above 1; Praat reflects it.
    np.maximum.at(strongest, row, np.minimum(heights, 1 / heights))
    return strongest
