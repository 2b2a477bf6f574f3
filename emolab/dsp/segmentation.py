"""A recording of any length is cut into utterances at its pauses, as it arrives."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from emolab.dsp.audio import RATE

FRAME = RATE // 25  # 40 ms
MEMORY = 250  # frames over which the quietest and the loudest level are remembered
MARGIN = 3  # frames kept on either side of the speech
SHORTEST = 4  # frames of speech; less is a click
ABOVE_NOISE_DB = 10
BELOW_PEAK_DB = 35
QUIETEST_SPEECH_DB = -70


class Piece(NamedTuple):
    start: float
    end: float
    samples: np.ndarray


def holds_speech(samples: np.ndarray) -> bool:
    return len(samples) >= RATE // 10 and bool(np.ptp(samples) >= 2e-4)


def cut_at_pauses(
    blocks: Iterable[np.ndarray], *, pause: float = 0.4, longest: float = 15.0
) -> Iterator[Piece]:
    """Yield each utterance as soon as `pause` seconds of quiet have followed it.

    One that reaches `longest` seconds is cut at the quietest point of its second half. Only the
    open utterance is held in memory, and the cuts do not depend on the sizes of the blocks.
    """
    pause_frames = max(MARGIN, round(pause * RATE / FRAME))
    longest_frames = max(2 * SHORTEST, round(longest * RATE / FRAME))
    recent: deque[float] = deque(maxlen=MEMORY)
    frames: list[np.ndarray] = []
    levels: list[float] = []
    first = 0  # the number of frames[0] in the whole recording

    def speech() -> np.ndarray:
        # All held frames are judged anew, as the noise may only be known after the first words.
        threshold = max(min(recent) + ABOVE_NOISE_DB, max(recent) - BELOW_PEAK_DB)
        return np.flatnonzero(np.array(levels) > max(threshold, QUIETEST_SPEECH_DB))

    def release(count: int, active: np.ndarray) -> Iterator[Piece]:
        nonlocal first
        active = active[active < count]
        if len(active) >= SHORTEST:
            begin = max(0, int(active[0]) - MARGIN)
            samples = np.concatenate(frames[begin : min(count, active[-1] + 1 + MARGIN)])
            start = (first + begin) * FRAME
            yield Piece(start / RATE, (start + len(samples)) / RATE, samples)
        del frames[:count], levels[:count]
        first += count

    for frame in _frames(blocks):
        frames.append(frame)
        levels.append(10 * float(np.log10(frame.var() + 1e-12)))
        recent.append(levels[-1])
        active = speech()
        if not len(active):
            yield from release(max(0, len(frames) - 25), active)
        elif len(frames) - 1 - active[-1] >= pause_frames:
            yield from release(active[-1] + 1 + MARGIN, active)
        elif len(frames) - active[0] >= longest_frames:
            half = len(frames) - longest_frames // 2
            yield from release(half + int(np.argmin(levels[half:])), active)
    if frames:
        yield from release(len(frames), speech())


def _frames(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    rest = np.zeros(0, dtype=np.float32)
    for block in blocks:
        rest = np.concatenate([rest, block])
        whole = len(rest) - len(rest) % FRAME
        yield from rest[:whole].reshape(-1, FRAME)
        rest = rest[whole:]
