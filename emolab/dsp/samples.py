"""Samples of any type, channel count and rate become mono float32 at the one analysis rate."""

import itertools
import math
import numbers
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from emolab.errors import UserError

RATE = 16_000
# Processing can push floats past 1, but integers cast to floats lie far beyond this.
LARGEST_FLOAT = 10
# Recorders that write floats leave far more headroom.
LARGEST_IN_A_FILE = 200
MOST_CHANNELS = 64
# A stream moves to another channel once that has lately had twice the power.
FOLLOWING_SECONDS = 0.02
FOLLOWING_DECAY = 0.9
FOLLOWING_LEAD = 2


class AudioError(UserError):
    """Audio cannot be analysed. The message is the cause alone, without a path."""


class Header(NamedTuple):
    rate: int
    channels: int
    format: str
    #: Of a compressed file, to within its codec's padding.
    seconds: float
    #: Whether the file holds less than it announces, as after a broken copy.
    truncated: bool
    #: Whether a segment can be read without decoding all that comes before it.
    seekable: bool
    #: The bit rate where the audio is most detailed. NaN for the files that libsndfile reads.
    kbps: float = math.nan
    #: Whether every packet has that bit rate, which is then the encoder's setting.
    constant_bit_rate: bool = False


def from_array(samples: ArrayLike, rate: float) -> np.ndarray:
    """One utterance as a user passes it, shape (samples,) or (samples, channels)."""
    return resample(to_mono(as_floats(samples)), _checked(rate))


def from_stream(blocks: Iterable[ArrayLike], rate: float) -> Iterator[np.ndarray]:
    """`from_array` for a signal that arrives in pieces."""
    return mono_blocks(map(as_floats, blocks), _checked(rate))


def as_floats(samples: ArrayLike) -> np.ndarray:
    """Shape (samples, channels), with the full scale of an integer type at 1."""
    array = np.asarray(samples)
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise UserError("Samples must be numbers, of shape (samples,) or (samples, channels).")
    if array.ndim == 1:
        array = array[:, None]
    elif array.shape[1] > max(MOST_CHANNELS, len(array)):
        array = array.T
    floats = array.astype(np.float32)
    if array.dtype.kind != "f":
        # Python's own integers have no width; those of audio nearly always come from 16 bits.
        full_scale = 2 ** (15 if array.itemsize == 8 else 8 * array.itemsize - 1)
        floats = floats / full_scale - (array.dtype.kind == "u")
    if LARGEST_FLOAT < np.abs(floats).max(initial=0) < np.inf:
        raise UserError(
            f"Samples reach {np.abs(array).max():g}, but full scale is 1. Divide them by theirs "
            "(32768 for 16 bits), or pass them as int16 or int32."
        )
    return floats


def _checked(rate: float) -> float:
    if not isinstance(rate, numbers.Real) or not 1000 <= rate < np.inf:
        raise UserError(f"rate is the number of samples per second, such as 16000, not {rate!r}.")
    return rate


def to_mono(channels: np.ndarray) -> np.ndarray:
    """The strongest channel of (samples, channels): a mean would cancel speech in antiphase."""
    if not channels.size:
        raise AudioError("the audio holds no samples")
    _in_range(channels)
    strongest = np.argmax([channel.var() for channel in channels.T]) if channels.shape[1] > 1 else 0
    return np.ascontiguousarray(channels[:, strongest])


def _in_range(samples: np.ndarray) -> np.ndarray:
    if not np.isfinite(peak := np.abs(samples).max(initial=0)):
        raise AudioError("the audio holds NaN or infinite samples")
    if peak > LARGEST_IN_A_FILE:
        raise AudioError(
            f"its samples reach {peak:g}, but full scale is 1: integers were saved as floats"
        )
    return samples


def resample(samples: np.ndarray, rate: float) -> np.ndarray:
    """Mono samples at `rate` Hz, brought to the analysis rate."""
    resampled = samples if rate == RATE else soxr.resample(samples, rate, RATE)
    return resampled if resampled.size else samples[:1]


def mono_blocks(blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    """Blocks of (samples, channels) as mono at the analysis rate, from the channel that speaks."""
    mono = _following_the_strongest(map(_in_range, blocks), rate)
    if rate == RATE:
        yield from mono
        return
    stream = soxr.ResampleStream(rate, RATE, 1)
    yield from map(stream.resample_chunk, mono)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def _following_the_strongest(blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    filled = (block for block in blocks if block.size)
    if (first := next(filled, None)) is None:
        return
    filled = (_with_channels(block, first.shape[1]) for block in itertools.chain([first], filled))
    if first.shape[1] == 1:
        yield from (block[:, 0] for block in filled)
        return
    power, followed = np.zeros(first.shape[1]), 0
    for frame in in_frames(filled, round(FOLLOWING_SECONDS * rate)):
        power = FOLLOWING_DECAY * power + frame.var(axis=0)
        if power.max() > FOLLOWING_LEAD * power[followed]:
            followed = int(power.argmax())
        yield frame[:, followed]


def _with_channels(block: np.ndarray, channels: int) -> np.ndarray:
    if block.shape[1] != channels:
        raise UserError(f"A block has {block.shape[1]} channel(s), but the first had {channels}.")
    return block


def in_frames(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """The same samples in frames of `size`, whatever the blocks' sizes. The last may be short."""
    rest = None
    for block in blocks:
        joined = block if rest is None else np.concatenate([rest, block])
        whole = len(joined) - len(joined) % size
        yield from joined[:whole].reshape(-1, size, *joined.shape[1:])
        rest = joined[whole:]
    if rest is not None and len(rest):
        yield rest
