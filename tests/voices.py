"""Synthetic sounds whose pitch, formants and source slope are known."""

import numpy as np
from scipy.signal import lfilter

from emolab.dsp.audio import RATE

FORMANTS = (700, 1500, 2500, 3500, 4500)
BANDWIDTHS = (80, 100, 120, 150, 200)


def resonate(source, formants=FORMANTS, bandwidths=BANDWIDTHS):
    for frequency, bandwidth in zip(formants, bandwidths, strict=False):
        pole = np.exp((-np.pi * bandwidth + 2j * np.pi * frequency) / RATE)
        denominator = np.poly([pole, pole.conjugate()]).real
        source = lfilter([denominator.sum()], denominator, source)
    return (0.5 * source / np.abs(source).max()).astype(np.float32)


def glottal_source(f0, seconds=1.0, slope=-6):
    """Harmonics that fall by `slope` dB per octave. Several `f0` are joined by even glides."""
    knots = np.log(np.atleast_1d(f0))
    position = np.linspace(0, len(knots) - 1, round(seconds * RATE))
    contour = np.exp(np.interp(position, np.arange(len(knots)), knots))
    phase = 2 * np.pi * np.cumsum(contour) / RATE
    numbers = range(1, int(7800 / contour.max()) + 1)
    return sum(10 ** (slope * np.log2(k) / 20) * np.sin(k * phase) for k in numbers)


def vowel(f0, seconds=1.0, slope=-6, formants=FORMANTS):
    return resonate(glottal_source(f0, seconds, slope), formants)


def noise(seconds=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * RATE)).astype(np.float32)


def whisper(seconds=1.0, seed=0, formants=FORMANTS):
    return resonate(noise(seconds, seed), formants)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def sentence():
    """Three vowels, a fricative and a pause, with digital silence at both ends."""
    vowels = [
        vowel(f0, 0.4, formants=(first, second, 2500, 3500, 4500)) * np.hanning(6400) ** 0.5
        for f0, first, second in [
            ((120, 170, 150), 700, 1200),
            ((180, 150, 150, 160, 140, 170), 400, 2000),
            ((140, 100), 500, 900),
        ]
    ]
    breathy = [sound + noise(0.4, seed) / 50 for seed, sound in enumerate(vowels)]
    hiss = np.diff(noise(0.15)) / 4
    parts = [silence(0.2), breathy[0], hiss, breathy[1], silence(0.2), breathy[2], silence(0.2)]
    return np.concatenate(parts).astype(np.float32)
