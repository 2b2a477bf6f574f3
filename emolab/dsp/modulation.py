"""Ripples of a spectrogram in time and frequency (Chi, Ru and Shamma 2005)."""

from collections.abc import Sequence

import numpy as np
import scipy

from emolab.dsp.framing import HOP_SECONDS

#: The standard deviation of a filter's gain.
WIDTH_OCTAVES = 0.5
#: That of the filter for density 0, in cycles per band.
FLAT_WIDTH = 0.025
#: Keeps the slowest filter's tails from wrapping around.
PADDING_FRAMES = 50


def ripple_depths(
    levels: np.ndarray, counted: np.ndarray, densities: Sequence[float], rates_hz: Sequence[float]
) -> np.ndarray:
    """The mean envelope behind each log-Gabor filter, shape (densities, rates, bands).

    `levels` has the shape (bands, frames), and the mask `counted` picks one frame or more. A
    density is in cycles per band: positive for ripples that rise in frequency, negative for those
    that fall, and 0 for all bands swinging together. A matching ripple reads its amplitude.
    """
    bands, frames = levels.shape
    shape = 2 * bands, scipy.fft.next_fast_len(frames + PADDING_FRAMES)
    swings = (levels - levels.mean(axis=1, keepdims=True)).astype(np.float32)
    spectrum = scipy.fft.fft2(2 * swings, shape)
    # A ripple that rises has opposite signs of frequency on the two axes.
    across, along = -scipy.fft.fftfreq(shape[0]), scipy.fft.fftfreq(shape[1], HOP_SECONDS)
    in_time = np.array([_log_gabor(along, rate) for rate in rates_hz])[:, None]
    weights = (counted / counted.sum()).astype(np.float32)
    depths = []
    for density in densities:
        gain = _log_gabor(across, density) if density else _bell(across / FLAT_WIDTH)
        rippled = scipy.fft.ifft(spectrum * gain[:, None], axis=0)[:bands]
        envelopes = np.abs(scipy.fft.ifft(rippled * in_time)[..., :frames])
        depths.append(np.einsum("rbt,t->rb", envelopes, weights))
    return np.array(depths, float)


def _log_gabor(frequencies: np.ndarray, centre: float) -> np.ndarray:
    """A gain that is Gaussian over octaves, and 0 for frequencies of the other sign."""
    return _bell(np.log2(np.maximum(frequencies / centre, 1e-9)) / WIDTH_OCTAVES)


def _bell(deviations: np.ndarray) -> np.ndarray:
    # Cut off, since gains too small for a normal float32 slow the FFT down.
    return np.where(np.abs(deviations) < 6, np.exp(-(deviations**2) / 2), 0).astype(np.float32)
