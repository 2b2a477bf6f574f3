"""Pitch (Boersma 1993) and glottal pulses from Praat."""

from typing import NamedTuple

import numpy as np
import parselmouth
import soxr
from parselmouth.praat import call

from emolab.dsp.audio import RATE
from emolab.dsp.framing import FRAME, HOP, HOP_SECONDS, frame_count, frame_times
from emolab.dsp.pitch import HIGHEST_HZ, LOWEST_HZ

#: Per frame. Refining them is most of the work, and Praat's usual 15 find nearly the same path.
CANDIDATES = 4


class Analysis(NamedTuple):
    """A window spans six periods of the floor if it is accurate (Gaussian), else three (Hann)."""

    rate: int
    floor: float
    accurate: bool


#: Vogt and André's 80 ms frames. Pitch and pulses need no higher rate, and take half the time.
MAIN = Analysis(8000, 75, accurate=True)
#: For the pitch that is too low for those frames.
LOW = Analysis(2000, LOWEST_HZ, accurate=False)
#: A little above the main floor, since Praat also loses a voice that wavers about it.
LOW_PITCH_HZ = 77
#: With less low pitch than this, it is a trace of creak and the main analysis stands alone.
LOW_VOICE_SHARE = 0.05


class Perturbation(NamedTuple):
    """Praat's local jitter and shimmer, as fractions, and the number of glottal pulses."""

    jitter: float
    shimmer: float
    pulses: int


def track(samples: np.ndarray) -> np.ndarray:
    """F0 in Hz of a conditioned signal, shape (frames,); NaN where unvoiced."""
    f0 = _pitch(samples, MAIN)
    glance = _pitch(samples, LOW, every=3)
    if np.count_nonzero(glance < LOW_PITCH_HZ) <= LOW_VOICE_SHARE * np.count_nonzero(glance > 0):
        return f0
    low = _pitch(samples, LOW)
    return np.where(low < LOW_PITCH_HZ, low, f0)


def perturbation(samples: np.ndarray, f0: np.ndarray) -> Perturbation:
    """Find the pulses along a pitch contour of either tracker, and measure their irregularity."""
    if np.isnan(f0).all():
        return Perturbation(np.nan, np.nan, 0)
    # Praat makes a Pitch only from a Matrix, and a Matrix with a time axis from a Sound.
    contour = parselmouth.Sound(
        np.nan_to_num(f0), 1 / HOP_SECONDS, start_time=frame_times(1)[0] - HOP_SECONDS / 2
    )
    pitch = call(call(contour, "Down to Matrix"), "To Pitch")
    pulses = call([_sound(samples, MAIN.rate), pitch], "To PointProcess (cc)")
    # Praat's defaults: all the time, periods of 0.1 to 20 ms, neighbours within a factor of 1.3.
    limits = (0, 0, 0.0001, 0.02, 1.3)
    return Perturbation(
        call(pulses, "Get jitter (local)", *limits),
        call([_sound(samples, RATE), pulses], "Get shimmer (local)", *limits, 1.6),
        call(pulses, "Get number of points"),
    )


def _pitch(samples: np.ndarray, analysis: Analysis, every: int = 1) -> np.ndarray:
    rate, floor, accurate = analysis
    # Praat centres its frames in the sound. With these margins they fall on our grid.
    covered = samples[: FRAME + HOP * (frame_count(samples) - 1)]
    margin = round((6 if accurate else 3) * RATE / floor - FRAME + HOP / 2) // 2
    # Praat keeps at least ceiling/floor candidates, though it seeks them at any frequency. So the
    # true ceiling is given only to the path finder.
    pitch = _sound(np.pad(covered, margin), rate).to_pitch_ac(
        every * HOP_SECONDS, floor, CANDIDATES, accurate, pitch_ceiling=CANDIDATES * floor
    )
    pitch.path_finder(ceiling=HIGHEST_HZ)
    # An unvoiced frame reads 0, or a frequency above the ceiling.
    f0 = pitch.selected_array["frequency"]
    return np.where((f0 > 0) & (f0 < HIGHEST_HZ), f0, np.nan)


def _sound(samples: np.ndarray, rate: int) -> parselmouth.Sound:
    resampled = samples if rate == RATE else soxr.resample(samples, RATE, rate)
    return parselmouth.Sound(resampled.astype(float), rate)
