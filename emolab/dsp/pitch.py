"""The pitch trackers, their common range, and the semitone scale."""

import pkgutil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import POWER_FLOOR, frame_power
from emolab.dsp.framing import FRAME, blockwise, frame_centres, frame_count

#: A margin around 60 to 600 Hz, so that the ends of that range are tracked too.
LOWEST_HZ = 55
HIGHEST_HZ = 650
#: Named rather than imported, since Numba and Praat are slow to load.
TRACKERS = {"rapt": "emolab.dsp.rapt:track", "praat": "emolab.dsp.praat:track"}
#: A formant 80 Hz wide has lost seven eighths of its amplitude after this many samples (8 ms).
RINGING = RATE // 125
VOICE_CORRELATION = 0.65
FEWEST_VOICED_FRAMES = 4


def track_pitch(samples: np.ndarray, tracker: str) -> np.ndarray:
    """F0 in Hz of a conditioned signal, shape (frames,); NaN where unvoiced."""
    if not frame_count(samples):
        return np.zeros(0)
    f0 = pkgutil.resolve_name(TRACKERS[tracker])(samples)
    # The clearest tenth of the frames decides, so that a rough voice keeps its whole contour.
    lasting = lasting_correlation(samples, f0) > VOICE_CORRELATION
    is_voice = np.count_nonzero(lasting) >= max(len(lasting) / 10, FEWEST_VOICED_FRAMES)
    return f0 if is_voice else np.full(len(f0), np.nan)


def lasting_correlation(samples: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """For each voiced frame, the signal's correlation with itself whole periods (8 ms) later.

    In whisper, noise rings in a formant, and both trackers take that for a high pitch. But ringing
    dies away within a few periods, while a voice still resembles itself.
    """
    voiced = ~np.isnan(f0)
    periods = RATE / f0[voiced]
    lags = np.rint(np.ceil(RINGING / periods) * periods).astype(int)
    windows = sliding_window_view(np.pad(samples, FRAME), FRAME)

    def correlate(starts: np.ndarray, lags: np.ndarray) -> np.ndarray:
        early, late = windows[starts], windows[starts + lags]
        scale = np.sqrt(frame_power(early) * frame_power(late)) + POWER_FLOOR
        return np.einsum("ij,ij->i", early, late) / FRAME / scale

    return blockwise(correlate, frame_centres(len(f0))[voiced] + (FRAME - lags) // 2, lags)


def semitones(frequency: np.ndarray, per_octave: int = 12) -> np.ndarray:
    """Yang and Lugger's equation 1 with the MIDI reference: 440 Hz is 69."""
    return per_octave * np.log2(frequency / 440) + 69
