"""Pitch histograms and their correlations (Yang and Lugger, section 4).

Pitches are on the scale of equation 1, with L steps per octave; a histogram has q bins per step
and sums to 1.
"""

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

    Equation 8 keeps its value when the three pitches swap roles, and all those cells of the triad
    histogram share a class. A chord and its mirror image, such as major and minor, do not.
    """
    low, high = sorted((first, second))
    a, b, c = low, high - low, size - high
    return min((a, b, c), (b, c, a), (c, a, b))


def _rotations(circular: np.ndarray) -> np.ndarray:
    bins = np.arange(len(circular))
    return circular[(bins[:, None] + bins) % len(circular)]
