"""Splitting a signal into frames. All contours share one grid, with a hop of 10 ms."""

import functools
from collections.abc import Callable

import numpy as np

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
    """A view (frames, length), centred on the grid. The signal is padded with zeros."""
    margin = max(0, (length - FRAME + 1) // 2)
    first = margin + (FRAME - length) // 2
    return windows(padded(samples, margin)[first:], length, HOP, frame_count(samples))


def windows(samples: np.ndarray, length: int, hop: int, count: int) -> np.ndarray:
    """A read-only view (count, length), made in a tenth of `sliding_window_view`'s time."""
    strides = hop * samples.itemsize, samples.itemsize
    if not count:
        return np.zeros((0, length), samples.dtype)
    view = np.ndarray((count, length), samples.dtype, np.ascontiguousarray(samples), 0, strides)
    view.flags.writeable = False
    return view


def padded(samples: np.ndarray, margin: int) -> np.ndarray:
    """Add `margin` zeros at both ends. `np.pad` takes several times as long."""
    zeros = np.zeros(margin, samples.dtype)
    return np.concatenate((zeros, samples, zeros)) if margin else samples


@functools.cache
def hann(length: int) -> np.ndarray:
    """The periodic Hann window."""
    window = np.hanning(length + 1)[:-1].astype(np.float32)
    window.flags.writeable = False
    return window


def blockwise(analysis: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """Compute `analysis(*arrays)` in blocks of rows, to limit memory and stay in the CPU cache."""
    starts = range(0, max(len(arrays[0]), 1), BLOCK_FRAMES)
    return np.concatenate(
        [analysis(*(array[start : start + BLOCK_FRAMES] for array in arrays)) for start in starts]
    )
