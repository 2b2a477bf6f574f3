"""Pitch (Boersma 1993) and glottal pulses from Praat."""

from typing import NamedTuple

import numpy as np
import parselmouth
import soxr
from parselmouth.praat import call

from emolab.dsp.audio import RATE
from emolab.dsp.framing import FRAME, HOP, HOP_SECONDS, frame_count, frame_times
from emolab.dsp.pitch import HIGHEST_HZ, LOWEST_HZ

#: Pitch needs no more, and Praat takes half the time.
PITCH_RATE = 8000
#: Praat's Gaussian window spans six periods of its floor, so this floor means 80 ms.
USUAL_FLOOR_HZ = 75
WINDOW_PERIODS = 6
#: Per frame. Refining them is most of the work, and Praat's usual 15 find no better path.
CANDIDATES = 5
#: A voice is low if a quick first look finds this share of its pitch below the usual floor.
LOW_VOICE_SHARE = 0.05
QUICK_RATE = 2000
QUICK_STEP_SECONDS = 0.03


class Perturbation(NamedTuple):
    """Praat's local jitter and shimmer, as fractions, and the number of glottal pulses."""

    jitter: float
    shimmer: float
    pulses: int


def track(samples: np.ndarray) -> np.ndarray:
    """F0 in Hz of a conditioned signal, shape (frames,); NaN where unvoiced."""
    floor = LOWEST_HZ if _is_low_voice(samples) else USUAL_FLOOR_HZ
    return boersma_pitch(samples, floor, PITCH_RATE)


def boersma_pitch(samples: np.ndarray, floor: float, rate: int) -> np.ndarray:
    """Praat's accurate autocorrelation pitch, on our grid, of the signal resampled to `rate`."""
    # Praat centres its frames in the sound. With these margins they fall on the grid.
    covered = samples[: FRAME + HOP * (frame_count(samples) - 1)]
    margin = round(WINDOW_PERIODS * RATE / floor - FRAME + HOP / 2) // 2
    pitch = _sound(np.pad(covered, margin), rate).to_pitch_ac(
        HOP_SECONDS, floor, CANDIDATES, very_accurate=True, pitch_ceiling=CANDIDATES * floor
    )
    # Praat keeps at least ceiling/floor candidates, though it seeks them at any frequency. So the
    # true ceiling is given only now.
    pitch.path_finder(ceiling=HIGHEST_HZ)
    return _frequencies(pitch)


def perturbation(samples: np.ndarray, f0: np.ndarray) -> Perturbation:
    """Find the pulses along a pitch contour of either tracker, and measure their irregularity."""
    if np.isnan(f0).all():
        return Perturbation(np.nan, np.nan, 0)
    sound = _sound(samples, RATE)
    # Praat makes a Pitch only from a Matrix, and a Matrix with a time axis from a Sound.
    contour = parselmouth.Sound(
        np.nan_to_num(f0), 1 / HOP_SECONDS, start_time=frame_times(1)[0] - HOP_SECONDS / 2
    )
    pitch = call(call(contour, "Down to Matrix"), "To Pitch")
    pulses = call([sound, pitch], "To PointProcess (cc)")
    # Praat's defaults: all the time, periods of 0.1 to 20 ms, neighbours within a factor of 1.3.
    limits = (0, 0, 0.0001, 0.02, 1.3)
    return Perturbation(
        call(pulses, "Get jitter (local)", *limits),
        call([sound, pulses], "Get shimmer (local)", *limits, 1.6),
        call(pulses, "Get number of points"),
    )


def _is_low_voice(samples: np.ndarray) -> bool:
    pitch = _sound(np.pad(samples, FRAME), QUICK_RATE).to_pitch_ac(
        QUICK_STEP_SECONDS, LOWEST_HZ, pitch_ceiling=HIGHEST_HZ
    )
    f0 = _frequencies(pitch)
    voiced = f0[~np.isnan(f0)]
    # A little above the floor, since Praat also loses a voice that wavers about it.
    return bool(np.count_nonzero(voiced < 1.02 * USUAL_FLOOR_HZ) > LOW_VOICE_SHARE * len(voiced))


def _frequencies(pitch: parselmouth.Pitch) -> np.ndarray:
    # An unvoiced frame reads 0, or a frequency above the ceiling.
    f0 = pitch.selected_array["frequency"]
    return np.where((f0 > 0) & (f0 < HIGHEST_HZ), f0, np.nan)


def _sound(samples: np.ndarray, rate: int) -> parselmouth.Sound:
    resampled = samples if rate == RATE else soxr.resample(samples, RATE, rate)
    return parselmouth.Sound(resampled.astype(float), rate)
