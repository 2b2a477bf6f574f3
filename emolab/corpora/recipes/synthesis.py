"""Source-filter babble for the demo corpus: glottal pulses through formants, with fricatives."""

from dataclasses import dataclass

import numpy as np

RATE = 16_000
# F1 to F4 in Hz of a man's /a e i o u/, and their bandwidths.
_VOWELS = np.array(
    [
        [720, 1200, 2550, 3500],
        [480, 1900, 2550, 3500],
        [300, 2200, 2950, 3600],
        [480, 880, 2500, 3400],
        [330, 850, 2350, 3400],
    ]
)
_BANDWIDTHS = np.array([90, 110, 160, 220])


@dataclass(frozen=True)
class Voice:
    pitch: float  # Hz
    formant_scale: float  # 1 for a man's vocal tract; more for a shorter one


@dataclass(frozen=True)
class Manner:
    pitch: float  # semitones above the voice's own
    movement: float  # standard deviation of the syllables' pitch, in semitones
    syllable: float  # seconds
    level: float  # dB
    open_quotient: float  # share of a period with the glottis open: low is pressed, high is soft


def utterance(voice: Voice, manner: Manner, rng: np.random.Generator) -> np.ndarray:
    """1 to 2 s of samples at RATE, within ±1."""
    goal = rng.uniform(1.0, 1.4) * RATE
    parts = [_silence(0.08)]
    syllables = 0
    while (length := sum(map(len, parts))) < goal:
        if syllables == 2:
            parts.append(_silence(0.7 * manner.syllable))
        if syllables % 2 == 0 or rng.random() < 0.3:
            parts.append(_fricative(rng))
        declination = -2 * length / goal
        parts.append(_vowel(voice, manner, declination, rng))
        syllables += 1
    speech = np.concatenate([*parts, _silence(0.08)])[: 2 * RATE]
    room = rng.normal(0, 2e-4, len(speech))
    return np.clip(0.04 * 10 ** (manner.level / 20) * speech + room, -1, 1)


def _silence(seconds: float) -> np.ndarray:
    return np.zeros(round(seconds * RATE))


def _vowel(voice: Voice, manner: Manner, shift: float, rng: np.random.Generator) -> np.ndarray:
    size = round(manner.syllable * rng.uniform(0.8, 1.25) * RATE)
    centre, glide = rng.normal(0, manner.movement, 2)
    wobble = np.interp(np.linspace(0, 19, size), np.arange(20), rng.normal(0, 0.08, 20))
    semitones = manner.pitch + shift + centre + glide * np.linspace(-0.5, 0.5, size) + wobble
    phase = np.cumsum(np.clip(voice.pitch * 2 ** (semitones / 12), 78, 480)) / RATE % 1
    # The glottal flow is x²(1 − x) while the glottis is open; the lips differentiate it.
    opening = np.minimum(phase / manner.open_quotient, 1)
    source = np.diff(opening**2 * (1 - opening), prepend=0)
    source += rng.normal(0, 0.05 * manner.open_quotient * source.std(), size)
    formants = rng.choice(_VOWELS) * voice.formant_scale * rng.normal(1, 0.03, 4)
    return _sound(source, formants, _BANDWIDTHS) * rng.uniform(0.7, 1.2)


def _fricative(rng: np.random.Generator) -> np.ndarray:
    noise = np.diff(rng.normal(size=round(rng.uniform(0.06, 0.1) * RATE)))
    return 0.2 * _sound(noise, rng.uniform(3500, 6000, 1), np.array([1500]))


def _sound(source: np.ndarray, resonances: np.ndarray, bandwidths: np.ndarray) -> np.ndarray:
    """The source through two-pole resonators, at unit power, fading in and out over 15 ms."""
    size = 1 << (len(source) + 512).bit_length()
    delay = np.exp(-2j * np.pi * np.fft.rfftfreq(size))
    poles = np.exp(np.pi * (2j * resonances - bandwidths) / RATE)[:, None]
    inverse = np.prod((1 - poles * delay) * (1 - poles.conj() * delay), axis=0)
    sound = np.fft.irfft(np.fft.rfft(source, size) / inverse)[: len(source)]
    edge = np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1])
    return sound / sound.std() * np.minimum(edge / (0.015 * RATE), 1)
