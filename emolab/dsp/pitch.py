"""The pitch trackers, their common range, and the semitone scale."""

import pkgutil

import numpy as np

from emolab.dsp.framing import frame_count

#: A margin around 60 to 600 Hz, so that the ends of that range are tracked too.
LOWEST_HZ = 55
HIGHEST_HZ = 650
#: Named rather than imported, since Numba and Praat are slow to load.
TRACKERS = {"rapt": "emolab.dsp.rapt:track", "praat": "emolab.dsp.praat:track"}


def track_pitch(samples: np.ndarray, tracker: str) -> np.ndarray:
    """F0 in Hz of a conditioned signal, shape (frames,); NaN where unvoiced."""
    if not frame_count(samples):
        return np.zeros(0)
    return pkgutil.resolve_name(TRACKERS[tracker])(samples)


def semitones(frequency: np.ndarray, per_octave: int = 12) -> np.ndarray:
    """Yang and Lugger's equation 1 with the MIDI reference: 440 Hz is 69."""
    return per_octave * np.log2(frequency / 440) + 69
