"""The contours that several groups share, each computed once per utterance.

All share one grid: a value every 10 ms, for each 25 ms frame that fits. A silent utterance has
no frames, so every feature that is derived from them is undefined.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from emolab.dsp import energy, lpc, spectrum
from emolab.dsp.conditioning import Signal, condition
from emolab.dsp.framing import FRAME, frame_times
from emolab.dsp.pitch import TRACKERS, track_pitch
from emolab.errors import unknown
from emolab.features.group import FeatureGroup, Utterance, once


@dataclasses.dataclass(frozen=True)
class PitchedGroup(FeatureGroup):
    """A group whose values depend on the pitch tracker, if only through voicing."""

    pitch: str = "rapt"

    def __post_init__(self) -> None:
        if self.pitch not in list(TRACKERS):
            raise unknown("pitch tracker", self.pitch, TRACKERS)


class Voicing(NamedTuple):
    """Masks over the frames. Leading and trailing silence is in none of them."""

    voiced: np.ndarray
    unvoiced: np.ndarray
    pause: np.ndarray

    @property
    def speech(self) -> np.ndarray:
        return self.voiced | self.unvoiced

    @property
    def span(self) -> np.ndarray:
        """From the first frame of speech to the last."""
        return self.speech | self.pause


@once
def signal(utterance: Utterance) -> Signal:
    """The samples, band-limited and scaled."""
    return condition(utterance.samples)


@once
def f0(utterance: Utterance, tracker: str) -> np.ndarray:
    """F0 in Hz; NaN where unvoiced."""
    return track_pitch(signal(utterance).samples, tracker)


def pitch_contour(utterance: Utterance, tracker: str = "rapt") -> tuple[np.ndarray, np.ndarray]:
    """The frames' times in seconds, and their F0 in Hz with NaN where unvoiced."""
    frequencies = f0(utterance, tracker)
    return frame_times(len(frequencies)), frequencies


@once
def level(utterance: Utterance, length: int) -> np.ndarray:
    """The level in dB relative to the loudest 25 ms, in frames of `length` samples."""
    return energy.levels(signal(utterance).samples, length)


@once
def activity(utterance: Utterance, length: int) -> np.ndarray:
    """Which frames are speech, judged by their level alone."""
    return energy.speech_activity(level(utterance, length))


@once
def spectra(utterance: Utterance, length: int) -> np.ndarray:
    """Power spectra of frames of `length` samples."""
    return spectrum.power_spectra(signal(utterance).samples, length)


@once
def voicing(utterance: Utterance, tracker: str) -> Voicing:
    """Which frames are voiced, unvoiced or pause."""
    voiced = ~np.isnan(f0(utterance, tracker))
    speech = voiced | activity(utterance, FRAME)
    span = np.logical_or.accumulate(speech) & np.logical_or.accumulate(speech[::-1])[::-1]
    return Voicing(voiced, speech & ~voiced, span & ~speech)


@once
def nuclei(utterance: Utterance, tracker: str) -> np.ndarray:
    """The frame of each syllable's peak."""
    return energy.syllable_nuclei(level(utterance, FRAME), voicing(utterance, tracker).voiced)


@once
def formants(utterance: Utterance, tracker: str) -> lpc.Formants:
    """The first four formants, for the voiced frames only."""
    return lpc.formants(spectra(utterance, FRAME)[voicing(utterance, tracker).voiced])


def only(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The contour with NaN wherever the mask is false."""
    return np.where(mask, values, np.nan)


def spread(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Put the values of the masked frames back on the whole grid, with NaN elsewhere."""
    contour = np.full((len(mask), *values.shape[1:]), np.nan)
    contour[mask] = values
    return contour
