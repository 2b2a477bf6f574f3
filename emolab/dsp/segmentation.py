"""A recording of any length is cut into utterances at its pauses, as it arrives."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from emolab.dsp.samples import RATE, in_frames
from emolab.dsp.speech import FRAME, SHORTEST, speaking, steady

MARGIN = 4  # frames kept on either side of the speech
HANGOVER = 4  # frames for which the detector may go on reporting speech that has ended


class Piece(NamedTuple):
    start: float
    end: float
    samples: np.ndarray


def cut_at_pauses(
    blocks: Iterable[np.ndarray], *, pause: float = 0.4, longest: float = 15.0
) -> Iterator[Piece]:
    """Yield each utterance as soon as `pause` seconds without speech have followed it.

    One that reaches `longest` seconds is cut at the quietest point of its second half. Only the
    open utterance is held in memory, and the cuts do not depend on the sizes of the blocks.
    """
    pause_frames = max(MARGIN, round(pause * RATE / FRAME))
    longest_frames = max(2 * SHORTEST, round(longest * RATE / FRAME))
    held: list[np.ndarray] = []
    first = 0  # the number of held[0] in the whole recording
    spoken: list[int] = []  # the numbers of the held frames that are speech

    def release(stop: int) -> Iterator[Piece]:
        nonlocal first
        count = sum(number < stop for number in spoken)
        if count >= SHORTEST and _enough_unsteady(held, np.array(spoken[:count]) - first):
            samples = np.concatenate(held[: min(stop, spoken[count - 1] + 1 + MARGIN) - first])
            yield Piece(first * FRAME / RATE, (first * FRAME + len(samples)) / RATE, samples)
        del held[: stop - first], spoken[:count]
        first = stop

    frames, heard = itertools.tee(f for f in in_frames(blocks, FRAME) if len(f) == FRAME)
    for number, (frame, speech) in enumerate(zip(frames, speaking(heard), strict=True)):
        held.append(frame)
        if speech:
            spoken.append(number)
        if not spoken:
            yield from release(max(first, number + 1 - MARGIN))
        elif _has_paused(held, number - spoken[-1], pause_frames):
            yield from release(spoken[-1] + 1 + MARGIN)
        elif len(held) >= longest_frames:
            half = len(held) // 2
            yield from release(first + half + int(np.argmin(np.var(held[half:], axis=1))))
    yield from release(first + len(held))


def _has_paused(frames: list[np.ndarray], unspoken: int, pause: int) -> bool:
    """Whether the last `pause` frames are a pause, if the last `unspoken` hold no speech."""
    if unspoken >= pause:
        return True
    if unspoken < max(MARGIN, pause - HANGOVER):
        return False
    # The frames before those belong to the pause too, if all are evenly quieter than the speech.
    levels = np.std(frames, axis=1)
    return bool(levels[-pause:].max() <= 2 * np.median(levels[-pause:]) < levels.max())


def _enough_unsteady(frames: list[np.ndarray], spoken: np.ndarray) -> bool:
    return bool(np.sum(~steady(np.std(frames, axis=1))[spoken]) >= SHORTEST)
