"""Preprocessing that removes a clip's DC offset, gain and band edges, which are not the voice's."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from emolab._runtime.compiling import compiled
from emolab.dsp.audio import RATE
from emolab.dsp.framing import frame_count, frames

#: Resamplers differ above this frequency, so no feature uses higher ones.
TOP_HZ = 7000
#: The gain rises from 0 to 1 and falls again between these frequencies.
BAND_EDGES_HZ = (20, 50, TOP_HZ, 7300)
#: Power this far below the loudest frame (60 dB) is silence, whether digital or dithered.
POWER_FLOOR = 1e-6
#: Converts a natural logarithm of power to dB. NumPy's log is several times as fast as its log10.
DB_PER_LOG = 10 / math.log(10)


class Signal(NamedTuple):
    """Float32 samples whose loudest frame has power 1, and that frame's true level in dB FS."""

    samples: np.ndarray
    peak_level: float


def condition(samples: np.ndarray) -> Signal:
    """Band-limit and scale. Silence and clips shorter than a frame give no samples at all."""
    if not frame_count(samples) or (low := samples.min()) == (high := samples.max()):
        return Signal(np.zeros(0, np.float32), np.nan)
    mean = samples.mean(dtype=np.float64)
    # Scaled first, so that float32 neither overflows nor underflows.
    amplitude = max(high - mean, mean - low)
    filtered = _band_pass(_scaled(samples, mean, amplitude))
    loudest = max(float(frame_power(frames(filtered)).max()), POWER_FLOOR)
    return Signal(filtered / loudest**0.5, float(10 * np.log10(loudest * amplitude**2)))


def frame_power(framed: np.ndarray) -> np.ndarray:
    """The mean square of each row."""
    return np.einsum("ij,ij->i", framed, framed) / framed.shape[1]


def decibels(power: np.ndarray) -> np.ndarray:
    """Power of a conditioned signal in dB, no lower than the floor."""
    return 10 * np.log10(np.maximum(power, POWER_FLOOR))


@compiled
def _scaled(samples: np.ndarray, mean: float, amplitude: float) -> np.ndarray:
    scaled = np.empty(len(samples), np.float32)
    for j in range(len(samples)):
        scaled[j] = (samples[j] - mean) / amplitude
    return scaled


def _band_pass(samples: np.ndarray) -> np.ndarray:
    # The padding keeps the filter's tails from wrapping around.
    size = scipy.fft.next_fast_len(len(samples) + RATE // 10, real=True)
    spectrum = scipy.fft.rfft(samples, size)
    edges = np.multiply(BAND_EDGES_HZ, size / RATE)
    # Between the two slopes the gain is 1.
    for slope in slice(math.ceil(edges[1])), slice(int(edges[2]), None):
        bins = np.arange(*slope.indices(len(spectrum)))
        spectrum[slope] *= np.interp(bins, edges, (0, 1, 1, 0)).astype(np.float32)
    return scipy.fft.irfft(spectrum, size)[: len(samples)]
