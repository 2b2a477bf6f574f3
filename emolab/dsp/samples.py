"""Converting samples of any type, channel count and rate to mono float32 at 16 kHz."""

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
# Processing can push floats past 1, but integers that were cast to floats lie far beyond this.
MAX_FLOAT = 10
# The same limit for files, since recorders that write floats have far more headroom.
MAX_FLOAT_IN_FILE = 200
MAX_CHANNELS = 64
# A stream switches to another channel when that channel's recent power is twice as high.
SWITCH_FRAME_SECONDS = 0.02
SWITCH_DECAY = 0.9
SWITCH_RATIO = 2


class AudioError(UserError):
    """Audio cannot be analysed. The message gives only the cause, without a path."""


class Header(NamedTuple):
    """How an audio file is stored."""

    rate: int
    channels: int
    format: str
    #: For a compressed file, this is accurate to within the codec's padding.
    seconds: float
    #: Whether the file is shorter than its header says, as after an interrupted copy.
    truncated: bool
    #: Whether a segment can be read without decoding all that comes before it.
    seekable: bool
    #: The bit rate where the audio is most detailed. NaN for the files that libsndfile reads.
    kbps: float = math.nan
    #: Whether every packet has that bit rate, which is then the encoder's setting.
    constant_bit_rate: bool = False


def from_array(samples: ArrayLike, rate: float) -> np.ndarray:
    """Convert one utterance from a user. It has the shape (samples,) or (samples, channels)."""
    return resample(to_mono(as_floats(samples)), validate_rate(rate))


def as_floats(samples: ArrayLike) -> np.ndarray:
    """Floats of shape (samples, channels). The full scale of an integer type becomes 1."""
    array = np.asarray(samples)
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise UserError("Samples must be numbers, of shape (samples,) or (samples, channels).")
    if array.ndim == 1:
        array = array[:, None]
    elif array.shape[1] > max(MAX_CHANNELS, len(array)):
        array = array.T
    floats = array.astype(np.float32)
    if array.dtype.kind != "f":
        # Python's integers have no width, but audio samples nearly always come from 16 bits.
        full_scale = 2 ** (15 if array.itemsize == 8 else 8 * array.itemsize - 1)
        floats = floats / full_scale - (array.dtype.kind == "u")
    if MAX_FLOAT < np.abs(floats).max(initial=0) < np.inf:
        raise UserError(
            f"Samples reach {np.abs(array).max():g}, but full scale is 1. Divide them by their "
            "full scale (32768 for 16 bits), or pass them as int16 or int32."
        )
    return floats


def validate_rate(rate: float) -> float:
    if not isinstance(rate, numbers.Real) or not 1000 <= rate < np.inf:
        raise UserError(f"rate is the number of samples per second, such as 16000, not {rate!r}.")
    return rate


def to_mono(channels: np.ndarray) -> np.ndarray:
    """The strongest channel of (samples, channels). A mean would cancel speech in antiphase."""
    if not channels.size:
        raise AudioError("the audio holds no samples")
    _validate_range(channels)
    strongest = np.argmax([channel.var() for channel in channels.T]) if channels.shape[1] > 1 else 0
    return np.ascontiguousarray(channels[:, strongest])


def _validate_range(samples: np.ndarray) -> np.ndarray:
    if not np.isfinite(peak := np.abs(samples).max(initial=0)):
        raise AudioError("the audio holds NaN or infinite samples")
    if peak > MAX_FLOAT_IN_FILE:
        raise AudioError(
            f"its samples reach {peak:g}, but full scale is 1: integers were saved as floats"
        )
    return samples


def resample(samples: np.ndarray, rate: float) -> np.ndarray:
    """Resample mono samples from `rate` Hz to the analysis rate."""
    resampled = samples if rate == RATE else soxr.resample(samples, rate, RATE)
    return resampled if resampled.size else samples[:1]


def mono_blocks(blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    """Convert blocks of (samples, channels) to mono at RATE, following the strongest channel."""
    channels, blocks = validate_blocks(blocks)
    mono = (b[:, 0] for b in blocks) if channels < 2 else _follow_strongest_channel(blocks, rate)
    yield from resample_blocks(mono, rate)


def resample_blocks(blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    """Resample blocks of (samples,) or (samples, channels) from `rate` Hz to the analysis rate."""
    if rate == RATE:
        yield from blocks
        return
    stream = None
    for block in blocks:
        stream = stream or soxr.ResampleStream(rate, RATE, math.prod(block.shape[1:]))
        yield stream.resample_chunk(block)
    if stream:
        yield stream.resample_chunk(block[:0], last=True)


def validate_blocks(blocks: Iterable[np.ndarray]) -> tuple[int, Iterator[np.ndarray]]:
    """The number of channels, or 0 if there are no samples, and the blocks that are not empty."""
    nonempty = (_validate_range(block) for block in blocks if block.size)
    if (first := next(nonempty, None)) is None:
        return 0, nonempty
    channels = first.shape[1]
    return channels, (_validate_channels(b, channels) for b in itertools.chain([first], nonempty))


def _follow_strongest_channel(blocks: Iterable[np.ndarray], rate: float) -> Iterator[np.ndarray]:
    power, current = np.zeros(1), 0
    for frame in in_frames(blocks, round(SWITCH_FRAME_SECONDS * rate)):
        power = SWITCH_DECAY * power + frame.var(axis=0)
        if power.max() > SWITCH_RATIO * power[current]:
            current = int(power.argmax())
        yield frame[:, current]


def _validate_channels(block: np.ndarray, channels: int) -> np.ndarray:
    if block.shape[1] != channels:
        raise UserError(f"A block has {block.shape[1]} channel(s), but the first had {channels}.")
    return block


def in_frames(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    """Regroup blocks of any size into frames of `size` samples. The last frame may be short."""
    rest = None
    for block in blocks:
        joined = block if rest is None else np.concatenate([rest, block])
        whole = len(joined) - len(joined) % size
        yield from joined[:whole].reshape(-1, size, *joined.shape[1:])
        rest = joined[whole:]
    if rest is not None and len(rest):
        yield rest
