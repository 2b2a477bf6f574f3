"""Level, pauses, syllables and zero crossings of a conditioned signal."""

import numpy as np

from emolab.dsp.conditioning import POWER_FLOOR, decibels
from emolab.dsp.framing import FRAME, HOP_SECONDS, frames, hann
from emolab.dsp.series import maxima, smooth

#: The threshold for speech lies this far above the background, but within these bounds, which are
#: relative to the loudest frame.
SPEECH_MARGIN_DB = 6
SPEECH_THRESHOLD_BOUNDS_DB = (-35, -15)
SYLLABLE_DIP_DB = 2


def levels(samples: np.ndarray, length: int = FRAME) -> np.ndarray:
    """The Hann-weighted power of each frame in dB, shape (frames,)."""
    framed, weights = frames(samples, length), hann(length)
    return decibels(np.einsum("ij,ij,j->i", framed, framed, weights / weights.sum())).astype(float)


def background(level: np.ndarray) -> float:
    """The background's level or power: the 5th percentile over the frames."""
    return float(np.sort(level)[len(level) // 20]) if len(level) else np.nan


def speech_activity(level: np.ndarray) -> np.ndarray:
    """Which frames are loud enough to be speech."""
    return level > np.clip(background(level) + SPEECH_MARGIN_DB, *SPEECH_THRESHOLD_BOUNDS_DB)


def syllable_nuclei(level: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """The frames of the voiced peaks of the level that are separated by a dip."""
    envelope = smooth(level, 4)
    nuclei: list[int] = []
    dip = np.inf
    peaks = np.flatnonzero(maxima(envelope) & voiced).tolist()
    for previous, peak in zip([0, *peaks], peaks, strict=False):
        dip = min(dip, envelope[previous:peak].min())
        if not nuclei or min(envelope[nuclei[-1]], envelope[peak]) - dip >= SYLLABLE_DIP_DB:
            nuclei.append(peak)
        elif envelope[peak] > envelope[nuclei[-1]]:
            nuclei[-1] = peak
        else:
            continue
        dip = np.inf
    return np.array(nuclei, int)


def modulation_depths(level: np.ndarray, edges_hz: tuple[float, ...]) -> np.ndarray:
    """The RMS modulation of the level, in dB, in each band of modulation frequency."""
    if len(level) < 5:
        return np.full(len(edges_hz) - 1, np.nan)
    size = max(2 * len(level), 512)
    power = np.abs(np.fft.rfft(level - level.mean(), size)) ** 2 * 2 / (size * len(level))
    edges = np.rint(np.multiply(edges_hz, size * HOP_SECONDS)).astype(int)
    return np.sqrt(np.add.reduceat(power, edges)[:-1])


def zero_crossings(samples: np.ndarray) -> np.ndarray:
    """Whether the signal crosses zero just before each sample. Silence has no crossings."""
    above = samples > POWER_FLOOR**0.5
    return np.concatenate((above[:1] & False, above[1:] != above[:-1]))
