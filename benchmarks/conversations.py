"""Turns found in synthetic stereo calls that are built from real clips.

python -m benchmarks.conversations CORPUS [CALLS]
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy.signal import fftconvolve

import emolab
from emolab.dsp.audio import RATE, read_audio
from emolab.dsp.channels import MultiVoiceDetector
from emolab.dsp.turns import cut_channels
from emolab.dsp.vad import Segment


class Line(NamedTuple):
    """How a call is recorded. Levels are in dB."""

    crosstalk: float = -20
    #: The level of the second speaker, relative to the first.
    second: float = 0
    #: The noise on each channel, relative to the first speaker.
    noise: tuple[float, float] = (-50, -50)
    #: The seconds between turns. Negative gaps are overlaps.
    gaps: tuple[float, float] = (0.1, 0.8)
    delay: float = 0.0
    reverberant: bool = False


LINES = {
    "crosstalk at -20 dB": Line(),
    "turns overlap by up to 0.7 s": Line(gaps=(-0.7, 0)),
    "one speaker is 15 dB softer": Line(second=-15, gaps=(-0.3, 0.5)),
    "the crosstalk is 0.2 s late": Line(delay=0.2),
    "noise at -20 dB on one channel": Line(noise=(-50, -20)),
    "reverberant crosstalk at -10 dB": Line(crosstalk=-10, reverberant=True),
}
type Turn = tuple[float, float, int]


def make_call(clips: list[np.ndarray], line: Line, seed: int = 0) -> tuple[np.ndarray, list[Turn]]:
    """Put the clips on alternating channels. Also returns each one's start, end and channel."""
    random, turns, at = np.random.default_rng(seed), [], RATE // 2
    dry = np.zeros((sum(map(len, clips)) + RATE * (len(clips) + 2), 2))
    for number, clip in enumerate(clips):
        loud = np.flatnonzero(np.abs(clip) > 0.03 * np.abs(clip).max())
        clip, channel = clip[loud[0] : loud[-1]], number % 2
        dry[at : at + len(clip), channel] += clip / clip.std() * 10 ** (channel * line.second / 20)
        turns.append((at / RATE, (at + len(clip)) / RATE, channel))
        at += len(clip) + round(random.uniform(*line.gaps) * RATE)
    dry = dry[: at + 2 * RATE]
    leak = np.roll(dry[:, ::-1], round(line.delay * RATE), axis=0)
    if line.reverberant:
        room = random.normal(size=(RATE // 2, 2)) * np.exp(-np.arange(RATE // 2) / 1100)[:, None]
        leak = fftconvolve(leak, room / np.linalg.norm(room, axis=0), axes=0)[: len(dry)]
    noise = random.normal(size=dry.shape) * 10 ** (np.array(line.noise) / 20)
    return (0.04 * (dry + 10 ** (line.crosstalk / 20) * leak + noise)).astype(np.float32), turns


def count_turns(segments: list[Segment], turns: list[Turn]) -> tuple[int, int]:
    """The turns that are half covered on their channel, and the segments that are mostly none."""
    overlap = np.array(
        [
            [max(0, min(end, s.end) - max(start, s.start)) * (s.channel == side) for s in segments]
            for start, end, side in turns
        ]
    )
    found = overlap.sum(axis=1) > [(end - start) / 2 for start, end, _ in turns]
    false = overlap.sum(axis=0) < [(s.end - s.start) / 2 for s in segments]
    return int(found.sum()), int(false.sum())


def main(corpus: str, calls: int = 10) -> None:
    table = emolab.load_corpus(corpus).table
    for name, line in LINES.items():
        found = false = 0
        for seed in range(calls):
            random = np.random.default_rng(seed)
            pair = random.choice(table["speaker"].unique(), 2, replace=False)
            files = [random.choice(table["file"][table["speaker"] == s], 4) for s in pair]
            call, turns = make_call(list(map(read_audio, np.ravel(files, "F"))), line, seed)
            detector, blocks = MultiVoiceDetector(RATE), np.array_split(call, len(call) // RATE)
            if any(map(detector.add, blocks)) or detector.check():
                counts = count_turns(list(cut_channels(blocks)), turns)
                found, false = found + counts[0], false + counts[1]
        print(f"{name}: {found} of {8 * calls} turns found, {false} false")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
