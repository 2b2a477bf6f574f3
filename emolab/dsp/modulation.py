"""Spectro-temporal modulations, or ripples, of a spectrogram (Chi, Ru and Shamma 2005)."""

import functools
from collections.abc import Sequence

import numpy as np
import scipy

from emolab._runtime.compiling import compiled_sums
from emolab.dsp.framing import HOP_SECONDS

#: The standard deviation of a filter's gain.
WIDTH_OCTAVES = 0.5
#: The same for the filter of density 0, in cycles per band.
FLAT_WIDTH = 0.025
#: Keeps the slowest filter's tails from wrapping around.
PADDING_FRAMES = 50
#: Frames that are filtered across the bands at a time, so that they stay in the processor's cache.
BLOCK_FRAMES = 128
#: Frames are padded to a multiple of this, since a remainder would not use vector instructions.
LANES = 32


def ripple_depths(
    levels: np.ndarray, selected: np.ndarray, densities: Sequence[float], rates_hz: Sequence[float]
) -> np.ndarray:
    """The mean envelope of each log-Gabor filter's output, shape (densities, rates, bands).

    `levels` has the shape (bands, frames), and the mask `selected` picks at least one frame. A
    density is in cycles per band: positive for ripples that rise in frequency, negative for those
    that fall, and 0 if all bands move together. For a matching ripple, the result is its amplitude.
    """
    bands, frames = levels.shape
    size = scipy.fft.next_fast_len(frames + PADDING_FRAMES)
    centred = (levels - levels.mean(axis=1, keepdims=True)).astype(np.float32)
    spectrum = scipy.fft.fft(2 * centred, size)
    # The filters are separable. Time comes first, as it then takes one transform for each rate.
    in_time = _log_gabor(scipy.fft.fftfreq(size, HOP_SECONDS), np.array(rates_hz)[:, None])
    across, [indices] = _across_bands(bands, tuple(densities)), selected.nonzero()
    sums = np.zeros((len(rates_hz), len(across)))
    parts = np.zeros((2, bands, len(indices) + -len(indices) % LANES), np.float32)
    for total, gain in zip(sums, in_time, strict=True):
        waves = scipy.fft.ifft(spectrum * gain, overwrite_x=True).take(indices, axis=1)
        parts[0, :, : len(indices)], parts[1, :, : len(indices)] = waves.real, waves.imag
        for first in range(0, len(indices), BLOCK_FRAMES):
            real, imaginary = parts[..., first : first + BLOCK_FRAMES].copy()
            _add_envelopes(across, real, imaginary, total)
    return sums.reshape(len(rates_hz), -1, bands).swapaxes(0, 1) / len(indices)


@functools.cache
def _across_bands(bands: int, densities: tuple[float, ...]) -> np.ndarray:
    """The filters over frequency as one matrix, shape (densities × bands, bands)."""
    # A ripple that rises has opposite signs of frequency on the two axes.
    across = -scipy.fft.fftfreq(2 * bands)
    gains = [_log_gabor(across, d) if d else _bell(across / FLAT_WIDTH) for d in densities]
    responses = scipy.fft.ifft(np.array(gains, float))
    distances = np.subtract.outer(np.arange(bands), np.arange(bands))
    return np.ascontiguousarray(responses[:, distances].reshape(-1, bands), np.complex64)


@compiled_sums
def _add_envelopes(
    filters: np.ndarray, real: np.ndarray, imaginary: np.ndarray, sums: np.ndarray
) -> None:
    """Add the row sums of |filters @ (real + i·imaginary)| to `sums`."""
    bands, frames = real.shape
    x, y = np.empty(frames, np.float32), np.empty(frames, np.float32)
    for row in range(len(filters)):
        x[:] = y[:] = 0
        for band in range(bands):
            a, b = filters[row, band].real, filters[row, band].imag
            for t in range(frames):
                u, v = real[band, t], imaginary[band, t]
                x[t] += a * u - b * v
                y[t] += a * v + b * u
        total = 0.0
        for t in range(frames):
            total += np.sqrt(x[t] * x[t] + y[t] * y[t])
        sums[row] += total


def _log_gabor(frequencies: np.ndarray, centre: float | np.ndarray) -> np.ndarray:
    """A gain that is Gaussian over octaves, and 0 for frequencies of the other sign."""
    return _bell(np.log2(np.maximum(frequencies / centre, 1e-9)) / WIDTH_OCTAVES)


def _bell(deviations: np.ndarray) -> np.ndarray:
    # Cut off, since gains too small for a normal float32 slow the FFT down.
    return np.where(np.abs(deviations) < 6, np.exp(-(deviations**2) / 2), 0).astype(np.float32)
