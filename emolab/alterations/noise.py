"""Additive noise and babble at a given signal-to-noise ratio (SNR)."""

import dataclasses
import functools
from abc import abstractmethod
from typing import ClassVar

import numpy as np

from emolab.alterations.base import (
    Amount,
    Seeded,
    apply_filter,
    draw,
    make_generator,
    match_rms,
    rms,
)
from emolab.alterations.channel import random_response
from emolab.alterations.sounds import Sounds, random_loop
from emolab.corpora.recipes.synthesis import Manner, Voice, utterance
from emolab.dsp.audio import RATE

SYNTHETIC_VOICES = 24


def coloured(length: int, random: np.random.Generator) -> np.ndarray:
    """Stationary noise with a random slope, from white (0 dB per octave) to brown (−6)."""
    slope = random.uniform(-6, 0)
    return apply_filter(random.normal(size=length), lambda octaves: slope * octaves)


def fluctuating(length: int, random: np.random.Generator) -> np.ndarray:
    """Noise with an uneven spectrum, whose level changes 1 to 30 times a second."""
    knots = 2 + int(length / RATE * 30 ** random.random())
    levels = random.normal(0, random.uniform(0, 8), knots)
    level = np.interp(np.linspace(0, knots - 1, length), np.arange(knots), levels)
    return apply_filter(coloured(length, random), random_response(8, random)) * 10 ** (level / 20)


def bursts(length: int, random: np.random.Generator) -> np.ndarray:
    """0.5 to 15 knocks, clicks or calls a second, which decay within 2 to 200 ms."""
    source = tonal if random.random() < 0.3 else coloured
    decay = 0.002 * 100 ** random.random() * RATE
    envelope = np.full(length, 10 ** random.uniform(-3, -1.3))
    for start in random.integers(length, size=1 + int(length / RATE * 30 ** random.random() / 2)):
        burst = envelope[start : start + int(8 * decay)]
        burst += random.uniform(0.2, 1) * np.exp(-np.arange(len(burst)) / decay)
    return apply_filter(source(length, random), random_response(8, random)) * envelope


def tonal(length: int, random: np.random.Generator) -> np.ndarray:
    """A harmonic tone at 50 to 800 Hz, steady or gliding, like hum, engines or instruments."""
    knots = 2 + 3 * length // RATE
    glide = random.normal(0, random.choice([0, 0.2]), knots)
    octaves = random.uniform(0, 4) + np.interp(
        np.linspace(0, knots - 1, length), range(knots), glide
    )
    pitch = 50 * 2**octaves
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    numbers = range(1, int(np.clip(RATE / 2 / pitch.max(), 2, 13)))
    return np.sum([random.random() / k * np.sin(k * phase) for k in numbers], axis=0)


KINDS = {kind.__name__: kind for kind in (coloured, fluctuating, bursts, tonal)}


@dataclasses.dataclass(frozen=True)
class Additive(Seeded):
    """Adds a sound at `snr` dB. Both powers are measured over the whole clip."""

    limits: ClassVar = {"snr": (-60, 120)}

    snr: Amount = 10.0
    sounds: Sounds | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sounds:
            self.sounds.for_side(self.side)  # raises early if there are none

    @abstractmethod
    def sound(self, length: int, random: np.random.Generator) -> np.ndarray: ...

    def alter(self, samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
        sound = match_rms(self.sound(len(samples), random), samples)
        return samples + sound * 10 ** (-draw(self.snr, random) / 20)


@dataclasses.dataclass(frozen=True)
class Noise(Additive):
    """Adds one of the recorded `sounds` or, without them, synthetic noise of one of `kinds`."""

    choices: ClassVar = {"kinds": KINDS}

    kinds: tuple[str, ...] = ("coloured",)

    def sound(self, length: int, random: np.random.Generator) -> np.ndarray:
        if self.sounds:
            return self.sounds.excerpt(self.side, length, random)
        return KINDS[random.choice(self.kinds)](length, random)


@dataclasses.dataclass(frozen=True)
class Babble(Additive):
    """Adds equally loud talkers, from the recorded `sounds` or, without them, synthetic ones."""

    limits: ClassVar = Additive.limits | {"talkers": (1, SYNTHETIC_VOICES)}

    talkers: Amount = (3.0, 8.0)

    def sound(self, length: int, random: np.random.Generator) -> np.ndarray:
        count = round(draw(self.talkers, random))
        if self.sounds:
            signals = (self.sounds.excerpt(self.side, length, random) for _ in range(count))
        else:
            voices = random.choice(SYNTHETIC_VOICES, count, replace=False).tolist()
            signals = (
                random_loop(_synthetic_speech(self.seed, self.side, v), length, random)
                for v in voices
            )
        return sum((signal / rms(signal) for signal in signals), np.zeros(length))


@functools.lru_cache(maxsize=2 * SYNTHETIC_VOICES)
def _synthetic_speech(seed: int, side: str, number: int) -> np.ndarray:
    random = make_generator("voice", seed, side, number)
    height = random.random()
    voice = Voice(pitch=90 * 2.6**height, formant_scale=0.95 + 0.25 * height)
    manner = Manner(
        pitch=0,
        movement=random.uniform(1, 3),
        syllable=random.uniform(0.12, 0.22),
        level=0,
        open_quotient=random.uniform(0.45, 0.8),
    )
    return np.concatenate([utterance(voice, manner, random) for _ in range(4)])
