"""Reverberation, by convolution with a simulated or a recorded room impulse response."""

import dataclasses
import functools
from typing import ClassVar

import numpy as np
import scipy

from emolab.alterations.base import Amount, Seeded, draw, match_rms
from emolab.alterations.sounds import Sound, Sounds
from emolab.dsp.audio import RATE

#: These frequencies separate the bands, each of which decays at its own rate.
BAND_EDGES_HZ = (350, 1400, 2800, 5600)
#: A recorded response starts this long before it first reaches a fifth of its peak.
LEAD_SAMPLES = 16
NO_RESPONSE = "do not decay like a room impulse response"


@dataclasses.dataclass(frozen=True)
class Room(Seeded):
    """Applies an impulse response from `sounds` or, without them, a simulated one.

    The length and the power stay the same. Files in `sounds` that are not impulse responses are
    left out, and `notes` names them.

    `rt60` is the time in seconds in which the simulated reverberation decays by 60 dB, and `drr`
    is the direct-to-reverberant energy ratio in dB.
    """

    limits: ClassVar = {"rt60": (0.02, 20), "drr": (-60, 60)}

    rt60: Amount = (0.3, 0.9)
    drr: Amount = (-6.0, 6.0)
    sounds: Sounds | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sounds:
            object.__setattr__(self, "sounds", self.sounds.select(_is_response_file, NO_RESPONSE))
            self.sounds.for_side(self.side)  # raises early if there are none

    def notes(self) -> list[str]:
        return list(self.sounds.notes) if self.sounds else []

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if self.sounds:
            response = _from_onset(self.sounds.draw(self.side, random).first_piece())
        else:
            response = simulated_response(draw(self.rt60, random), draw(self.drr, random), random)
        reverberant = scipy.signal.oaconvolve(samples, response[: len(samples)])
        return match_rms(reverberant[: len(samples)], samples)


def _from_onset(samples: np.ndarray) -> np.ndarray:
    onset = np.argmax(abs(samples) >= abs(samples).max() / 5)
    return samples[max(0, onset - LEAD_SAMPLES) :].astype(float)


@functools.cache
def _is_response_file(sound: Sound) -> bool:
    return is_response(sound.first_piece())


def is_response(samples: np.ndarray) -> bool:
    """Whether a sound is like an impulse response: it starts at all frequencies and decays."""
    if not samples.any():
        return False
    response = _from_onset(samples)
    energy = response**2 / np.sum(response**2)
    # 99% of the energy takes twice as long as 50% in a steady sound, and 6.6 times in a decay.
    half, most = np.searchsorted(np.cumsum(energy), [0.5, 0.99]) - LEAD_SAMPLES
    decays = most >= 3 * half and energy[max(len(energy), RATE) // 2 :].sum() < 0.05
    # In speech and ticking, the energy rises again. That is allowed only 30 dB down, as noise.
    tenths = np.add.reduceat(energy, np.arange(0, len(energy), RATE // 10)).clip(min=1e-3)
    rises_again = (tenths > 3 * np.minimum.accumulate(tenths)).any()
    # A sweep, a tone or a bark starts at few frequencies: its spectral flatness is low.
    start = response[:1024]
    power = abs(scipy.fft.rfft(start * np.hanning(2048)[1024:][: len(start)], 1024)) ** 2
    band = power[200 * 1024 // RATE : 3400 * 1024 // RATE] + 1e-20
    flat = np.exp(np.log(band).mean()) > 0.1 * max(band.mean(), power.mean())
    return bool(decays and not rises_again and flat)


def simulated_response(rt60: float, drr: float, random: np.random.Generator) -> np.ndarray:
    """A direct sound, then reflections that grow denser and become exponentially decaying noise.

    `rt60` applies around 700 Hz. Walls and air shorten it towards the high bands.
    """
    seconds = np.arange(round(1.2 * rt60 * RATE)) / RATE
    # In a room, the number of reflections a second grows with the square of time.
    density = np.clip((seconds / random.uniform(0.02, 0.08)) ** 2, 0.01, 1)
    reflections = random.normal(size=len(seconds)) * (random.random(len(seconds)) < density)
    spectrum = scipy.fft.rfft(reflections / np.sqrt(density))
    bands = np.digitize(scipy.fft.rfftfreq(len(seconds), 1 / RATE), BAND_EDGES_HZ)
    damping = random.uniform(0.7, 1)
    response = np.zeros(len(seconds))
    for band in range(len(BAND_EDGES_HZ) + 1):
        decay = 10 ** (-3 * seconds / (rt60 * damping ** (band - 1)))
        response += scipy.fft.irfft(spectrum * (bands == band), len(seconds)) * decay
    response[0] = 0
    response[0] = np.linalg.norm(response) * 10 ** (drr / 20) or 1.0
    return response
