"""Pitch histograms and their correlations (Yang and Lugger, section 4).

Pitches are on the scale of equation 1, with L steps per octave; a histogram has q bins per step
and sums to 1.
"""

import math
from collections.abc import Callable

import numpy as np


def pitch_histogram(pitches: np.ndarray, q: int) -> tuple[np.ndarray, np.ndarray]:
    """p(s): the lower edges of the bins from the lowest pitch to the highest, and their shares."""
    bins = np.floor(pitches * q).astype(int)
    if not len(bins):
        return np.zeros(0), np.zeros(0)
    shares = np.bincount(bins - bins.min()) / len(bins)
    return (bins.min() + np.arange(len(shares))) / q, shares


def circular_histogram(pitches: np.ndarray, L: int, q: int) -> np.ndarray:
    """Equations 3 and 4: all octaves folded into one, shape (L·q,); NaN without pitches."""
    if not len(pitches):
        return np.full(L * q, np.nan)
    return np.bincount(np.floor(pitches * q).astype(int) % (L * q), minlength=L * q) / len(pitches)


def interval_histogram(circular: np.ndarray) -> np.ndarray:
    """Equation 5: the distribution of the circular distance between two pitches."""
    return np.einsum("kl,l->k", _rotations(circular), circular)


def triad_histogram(circular: np.ndarray) -> np.ndarray:
    """Equation 8: the joint distribution of the distances of two pitches from a third."""
    rotated = _rotations(circular)
    return np.einsum("jl,kl->jk", rotated * circular, rotated)


def triad_class(first: int, second: int, size: int) -> tuple[int, int, int]:
    """A chord as its three gaps around an octave of `size` bins, in their least rotation.

    Equation 8 is symmetric in the three pitches, so the cells of the triad histogram that differ
    only in their order share a class. Mirror images, such as major and minor, do not.
    """
    low, high = sorted((first, second))
    a, b, c = low, high - low, size - high
    return min((a, b, c), (b, c, a), (c, a, b))


def _rotations(circular: np.ndarray) -> np.ndarray:
    bins = np.arange(len(circular))
    return circular[(bins[:, None] + bins) % len(circular)]


def rational(ratio: float, tolerance: float) -> tuple[int, int]:
    """N and D of the first convergent within `tolerance` of `ratio`, as MATLAB's `rat` finds it.

    The continued fraction rounds to the nearest integer, not down. Only that reproduces Table 1.
    """
    numerator, last_numerator, denominator, last_denominator = 1, 0, 0, 1
    rest = ratio
    while True:
        term = round(rest)
        numerator, last_numerator = term * numerator + last_numerator, numerator
        denominator, last_denominator = term * denominator + last_denominator, denominator
        if rest == term or abs(numerator / denominator - ratio) <= tolerance:
            return abs(numerator), abs(denominator)
        rest = 1 / (rest - term)


def euler_gradus(numerator: int, denominator: int) -> float:
    """Euler's gradus suavitatis: 1 + Σ (p − 1) over the prime factors p of N·D."""
    gradus = 1
    for rest in (numerator, denominator):
        factor = 2
        while rest > 1:
            if rest % factor:
                factor += 1
            else:
                rest //= factor
                gradus += factor - 1
    return gradus


#: Each takes the ratio's N and D. The first is the paper's.
DISSONANCES: dict[str, Callable[[int, int], float]] = {
    "geometric_mean": lambda n, d: math.sqrt(n * d),
    "tenney_height": lambda n, d: math.log2(n * d),
    "euler_gradus": euler_gradus,
    # The share of the two tones' harmonics that do not coincide.
    "harmonic_mismatch": lambda n, d: 1 - 1 / (n + d - 1),
}
