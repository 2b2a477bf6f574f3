"""Whether a recording lacks its bass, as after a telephone line.

A high voice has no bass either. So only a low voice shows it, by its missing fundamental.
"""

import functools
from typing import NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from emolab.dsp.audio import RATE
from emolab.dsp.framing import hann

_FRAMES, _WINDOW, _SIZE = 32, 1024, 1280
_BINS = slice(4, 120)  # 50 to 1,500 Hz
_LAGS = slice(30, 230)  # pitch from 533 down to 70 Hz
_LOW_VOICE_HZ = 200
_PERIODIC = 0.45
_FEWEST_FRAMES = 3


class Bass(NamedTuple):
    """Of the frames with a low pitch; NaN if there are too few."""

    #: dB of the fundamental against the strongest harmonic. Near 0 in unfiltered speech.
    fundamental: float
    pitch: float


def bass(samples: np.ndarray) -> Bass:
    if len(samples) < 2 * _WINDOW:
        return Bass(np.nan, np.nan)
    starts = np.linspace(0, len(samples) - _WINDOW, _FRAMES).astype(int)
    spectra = scipy.fft.rfft(sliding_window_view(samples, _WINDOW)[starts] * _window(), _SIZE)
    heights = np.zeros((_FRAMES, _BINS.stop), np.float32)
    heights[:, _BINS] = np.abs(spectra[:, _BINS]) + 1e-12
    # Of heights and not of powers, so that one strong harmonic does not set the period.
    likeness = scipy.fft.irfft(heights, _SIZE)
    pitch = RATE / (likeness[:, _LAGS].argmax(axis=1) + _LAGS.start)
    periodic = likeness[:, _LAGS].max(axis=1) > _PERIODIC * likeness[:, 0]
    strongest = heights.max(axis=1)
    low = periodic & (pitch < _LOW_VOICE_HZ) & (strongest > strongest.max() / 30)
    if np.count_nonzero(low) < _FEWEST_FRAMES:
        return Bass(np.nan, np.nan)
    first = heights[low, np.round(pitch[low] * _SIZE / RATE).astype(int)]
    shares = np.sort(first / strongest[low])
    return Bass(20 * np.log10(shares[len(shares) * 3 // 4]), np.sort(pitch[low])[len(shares) // 2])


@functools.cache
def _window() -> np.ndarray:
    return hann(_WINDOW)
