"""The 10 ms grid on which every contour lies."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emolab.dsp.audio import RATE

HOP = RATE // 100
HOP_SECONDS = HOP / RATE
#: 25 ms, Yang and Lugger's frame. Frames of this length define the grid.
FRAME = RATE * 25 // 1000
#: 16 ms, Vogt and André's frame for energy and spectra.
SHORT_FRAME = RATE * 16 // 1000
BLOCK_FRAMES = 128


def frame_count(samples: np.ndarray) -> int:
    """How many whole 25 ms frames fit."""
    return max(0, 1 + (len(samples) - FRAME) // HOP)


def frame_centres(count: int) -> np.ndarray:
    """The middle of each frame, in samples."""
    return FRAME // 2 + HOP * np.arange(count)


def frame_times(count: int) -> np.ndarray:
    """The middle of each frame, in seconds."""
    return frame_centres(count) / RATE


def frames(samples: np.ndarray, length: int = FRAME) -> np.ndarray:
    """A view (frames, length), centred on the grid; zeros lie beyond the signal's ends."""
    padded = np.zeros(len(samples) + 2 * length + FRAME, samples.dtype)
    padded[length : length + len(samples)] = samples
    first = length + (FRAME - length) // 2
    return sliding_window_view(padded, length)[first::HOP][: frame_count(samples)]


def hann(length: int) -> np.ndarray:
    """The periodic Hann window."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def blockwise(analysis: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """`analysis(*arrays)` a few rows at a time, to bound memory and stay in the CPU cache."""
    starts = range(0, max(len(arrays[0]), 1), BLOCK_FRAMES)
    return np.concatenate(
        [analysis(*(array[start : start + BLOCK_FRAMES] for array in arrays)) for start in starts]
    )
