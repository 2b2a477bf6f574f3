"""Pitch (F0) tracking: the choice of tracker, the rejection of whisper, and semitones."""

import math
import pkgutil

import numpy as np

from emolab._runtime.compiling import compiled_sums
from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import POWER_FLOOR
from emolab.dsp.framing import FRAME, frame_centres, frame_count, padded

#: A margin around 60 to 600 Hz, so that the ends of that range are tracked too.
LOWEST_HZ = 55
HIGHEST_HZ = 650
#: Named rather than imported, since Numba and Praat are slow to load.
TRACKERS = {"rapt": "emolab.dsp.rapt:track", "praat": "emolab.dsp.praat:track"}
#: A formant 80 Hz wide has lost seven eighths of its amplitude after this many samples (8 ms).
RINGING = RATE // 125
VOICE_CORRELATION = 0.65
MIN_VOICED_FRAMES = 4


def track_pitch(samples: np.ndarray, tracker: str) -> np.ndarray:
    """F0 in Hz of a conditioned signal, shape (frames,); NaN where unvoiced."""
    if not frame_count(samples):
        return np.zeros(0)
    f0 = pkgutil.resolve_name(TRACKERS[tracker])(samples)
    # The most periodic tenth of the frames decides, so that a rough voice keeps its whole contour.
    periodic = _long_lag_correlation(samples, f0) > VOICE_CORRELATION
    is_voice = np.count_nonzero(periodic) >= max(len(periodic) / 10, MIN_VOICED_FRAMES)
    return f0 if is_voice else np.full(len(f0), np.nan)


def _long_lag_correlation(samples: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """Each voiced frame's autocorrelation at a whole number of periods, and at least 8 ms.

    In whisper, noise makes a formant ring, and both trackers mistake that for a high pitch. Such
    ringing decays within a few periods, while a voice stays correlated.
    """
    voiced = ~np.isnan(f0)
    periods = RATE / f0[voiced]
    lags = np.rint(np.ceil(RINGING / periods) * periods).astype(int)
    starts = frame_centres(len(f0))[voiced] + (FRAME - lags) // 2
    return _correlations(padded(samples, FRAME), starts, lags, FRAME, POWER_FLOOR)


@compiled_sums
def _correlations(
    samples: np.ndarray, starts: np.ndarray, lags: np.ndarray, width: int, floor: float
) -> np.ndarray:
    correlations = np.empty(len(starts))
    for row in range(len(starts)):
        early, late = samples[starts[row] :], samples[starts[row] + lags[row] :]
        product = early_energy = late_energy = np.float32(0)
        for j in range(min(width, len(late))):
            product += early[j] * late[j]
            early_energy += early[j] * early[j]
            late_energy += late[j] * late[j]
        correlations[row] = product / (math.sqrt(early_energy * late_energy) + floor * width)
    return correlations


def semitones(frequency: np.ndarray, per_octave: int = 12) -> np.ndarray:
    """Yang and Lugger's equation 1 with the MIDI reference: 440 Hz is 69."""
    return per_octave * np.log2(frequency / 440) + 69
