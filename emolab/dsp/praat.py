"""Pitch (Boersma 1993) and glottal pulses from Praat."""

import math
from typing import NamedTuple

import numpy as np
import parselmouth
import soxr
from parselmouth.praat import run

from emolab.dsp.audio import RATE
from emolab.dsp.framing import FRAME, HOP, HOP_SECONDS, frame_count, frame_times, padded, windows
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
#: With less low pitch than this, it is occasional creak, and only the main analysis is used.
LOW_VOICE_SHARE = 0.05
#: A share of the signal's peak. With Praat's default thresholds and costs, any three or more
#: frames that peak below it are unvoiced, however periodic they are.
SURELY_SILENT = 0.028
#: One script is quicker than a call for each step. The limits are Praat's defaults: all the time,
#: periods of 0.1 to 20 ms, neighbours within a factor of 1.3.
PERTURBATION_SCRIPT = """
sounds# = selected#()
# Praat makes a Pitch only from a Matrix, and a Matrix with a time axis from a Sound.
selectObject: sounds#[1]
Down to Matrix
To Pitch
plusObject: sounds#[2]
To PointProcess (cc)
count = Get number of points
jitter = Get jitter (local): 0, 0, 0.0001, 0.02, 1.3
plusObject: sounds#[3]
shimmer = Get shimmer (local): 0, 0, 0.0001, 0.02, 1.3, 1.6
"""


class Perturbation(NamedTuple):
    """Praat's local jitter and shimmer, as fractions, and the number of glottal pulses."""

    jitter: float
    shimmer: float
    pulses: int


def track(samples: np.ndarray) -> np.ndarray:
    """F0 in Hz of a conditioned signal, shape (frames,); NaN where unvoiced."""
    f0 = _pitch_outside_pauses(_with_margins(samples, MAIN), frame_count(samples))
    low_rate = _with_margins(samples, LOW)
    preview = _pitch(low_rate, LOW, every=3)
    if np.count_nonzero(preview < LOW_PITCH_HZ) <= LOW_VOICE_SHARE * np.count_nonzero(preview > 0):
        return f0
    low = _pitch(low_rate, LOW)
    return np.where(low < LOW_PITCH_HZ, low, f0)


def perturbation(samples: np.ndarray, f0: np.ndarray) -> Perturbation:
    """Find the pulses along a pitch contour of either tracker, and measure their irregularity."""
    if np.isnan(f0).all():
        return Perturbation(np.nan, np.nan, 0)
    contour = parselmouth.Sound(
        np.where(f0 > 0, f0, 0), 1 / HOP_SECONDS, start_time=frame_times(1)[0] - HOP_SECONDS / 2
    )
    sounds = [contour, _sound(_resample(samples, MAIN.rate), MAIN.rate), _sound(samples, RATE)]
    _, variables = run(sounds, PERTURBATION_SCRIPT, return_variables=True)
    return Perturbation(variables["jitter"], variables["shimmer"], int(variables["count"]))


def _with_margins(samples: np.ndarray, analysis: Analysis) -> np.ndarray:
    """Pad and resample the signal, so that Praat's centred frames fall on the common grid."""
    rate, floor, accurate = analysis
    covered = samples[: FRAME + HOP * (frame_count(samples) - 1)]
    margin = round((6 if accurate else 3) * RATE / floor - FRAME + HOP / 2) // 2
    return _resample(padded(covered, margin), rate)


def _pitch_outside_pauses(signal: np.ndarray, count: int) -> np.ndarray:
    """The main analysis. Pauses cost Praat as much as speech, so their middles are cut out."""
    hop = HOP * MAIN.rate // RATE
    edge = (len(signal) - count * hop) // 2
    centre, period = edge + hop // 2, int(MAIN.rate / MAIN.floor)
    # A frame's peak is that of its middle period, about the mean of its middle two.
    reach, magnitudes = period // 2 + 1, np.abs(signal)
    peaks = windows(magnitudes[centre - reach :], 2 * reach, hop, count).max(axis=1)
    means = windows(signal[centre - period :], 2 * period, hop, count).mean(axis=1)
    audible = peaks + np.abs(means) >= SURELY_SILENT * magnitudes.max()
    # Every audible frame keeps its whole window.
    around = math.ceil(edge / hop)
    analysed = _dilate(audible, around)
    f0 = np.full(count, np.nan)
    if analysed.any():
        hops = signal[edge:-edge].reshape(count, hop)[analysed]
        f0[analysed] = _pitch(np.concatenate((signal[:edge], hops.ravel(), signal[-edge:])), MAIN)
    # The frames beside a cut were silent, and their windows now span it.
    return np.where(_dilate(~analysed, around), np.nan, f0)


def _dilate(mask: np.ndarray, reach: int) -> np.ndarray:
    return np.convolve(mask, np.ones(2 * reach + 1))[reach:-reach] > 0


def _pitch(signal: np.ndarray, analysis: Analysis, every: int = 1) -> np.ndarray:
    rate, floor, accurate = analysis
    # Praat keeps at least ceiling/floor candidates, but looks for them at any frequency. So the
    # true ceiling is given only to the path finder.
    pitch = _sound(signal, rate).to_pitch_ac(
        every * HOP_SECONDS, floor, CANDIDATES, accurate, pitch_ceiling=CANDIDATES * floor
    )
    pitch.path_finder(ceiling=HIGHEST_HZ)
    # An unvoiced frame has 0, or a frequency above the ceiling.
    f0 = pitch.selected_array["frequency"]
    return np.where((f0 > 0) & (f0 < HIGHEST_HZ), f0, np.nan)


def _resample(samples: np.ndarray, rate: int) -> np.ndarray:
    return samples if rate == RATE else soxr.resample(samples, RATE, rate)


def _sound(signal: np.ndarray, rate: int) -> parselmouth.Sound:
    return parselmouth.Sound(signal, rate)
