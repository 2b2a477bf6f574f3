"""Reverberation, by a simulated or a recorded room response."""

import dataclasses
from typing import ClassVar

import numpy as np
import scipy

from emolab.alterations.base import Amount, Seeded, as_loud, draw
from emolab.alterations.sounds import Sounds
from emolab.dsp.audio import RATE

#: Below each of these frequencies in Hz, and above the last, a band decays at its own rate.
BAND_EDGES_HZ = (350, 1400, 2800, 5600)
#: A recorded response starts this long before it first reaches a fifth of its peak.
LEAD_SAMPLES = 16


@dataclasses.dataclass(frozen=True)
class Room(Seeded):
    """A response from `sounds`, or without them a simulated one. Length and power are kept.

    `rt60` is the time in seconds for the simulated reverberation to fall by 60 dB, and `drr` the
    energy of the direct sound over that of the reverberation, in dB.
    """

    limits: ClassVar = {"rt60": (0.02, 20), "drr": (-60, 60)}

    rt60: Amount = (0.3, 0.9)
    drr: Amount = (-6.0, 6.0)
    sounds: Sounds | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sounds:
            self.sounds.of(self.side)

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if self.sounds:
            response = self.sounds.opening(self.side, random).astype(float)
            onset = np.argmax(abs(response) >= abs(response).max() / 5)
            response = response[max(0, onset - LEAD_SAMPLES) :]
        else:
            response = simulated_response(draw(self.rt60, random), draw(self.drr, random), random)
        heard = scipy.signal.oaconvolve(samples, response[: len(samples)])
        return as_loud(heard[: len(samples)], samples)


def simulated_response(rt60: float, drr: float, random: np.random.Generator) -> np.ndarray:
    """A direct sound, then reflections that thicken into exponentially decaying noise.

    `rt60` holds around 700 Hz. Walls and air shorten it towards the high bands.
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
