"""Audio files become mono float32 samples at the one analysis rate."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from emolab.dsp.samples import RATE as RATE
from emolab.dsp.samples import AudioError, mono_blocks, resample, to_mono

LONGEST_UTTERANCE_SECONDS = 600
# Annotation tools round times, so a segment may end a little after its file.
END_TOLERANCE_SECONDS = 0.05


class Header(NamedTuple):
    rate: int
    channels: int
    format: str
    seconds: float
    truncated: bool


class TooLongError(AudioError):
    """An utterance is past the limit."""


@contextmanager
def open_audio(path: str | Path) -> Iterator[soundfile.SoundFile]:
    """Open a file for decoding; every failure becomes an `AudioError`."""
    try:
        with Path(path).open("rb") as file:
            opening = file.read(64)
        if not opening:
            raise AudioError("the file is empty")
        if opening.startswith(b"version https://git-lfs"):
            raise AudioError("a Git LFS pointer, not audio (run git lfs pull)")
        with soundfile.SoundFile(path) as sound:
            yield sound
    except FileNotFoundError as error:
        raise AudioError("the file is missing") from error
    except OSError as error:
        raise AudioError(f"cannot be read: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        raise AudioError(f"cannot be decoded: {error.error_string}") from error


def is_truncated(sound: soundfile.SoundFile) -> bool:
    """Whether a WAV file holds less than its header announces, as after a broken copy."""
    sizes = re.search(r"(?m)^data : (\d+) \(should be (\d+)\)", sound.extra_info)
    # A recorder that streams announces the largest size there is.
    return sizes is not None and int(sizes[2]) < int(sizes[1]) < 0x7FFF0000


def read_header(path: str | Path) -> Header:
    with open_audio(path) as sound:
        kind, seconds = f"{sound.format} {sound.subtype}", sound.frames / sound.samplerate
        return Header(sound.samplerate, sound.channels, kind, seconds, is_truncated(sound))


def segment_bounds(sound: soundfile.SoundFile, start: float, end: float) -> tuple[int, int]:
    """The frames from `start` to `end` seconds (NaN: the file's own), checked from the header."""
    duration = sound.frames / sound.samplerate
    if not sound.frames:
        raise AudioError("the file is empty: it holds no samples")
    if start >= duration or end > duration + END_TOLERANCE_SECONDS:
        raise AudioError(f"start or end lies past the end of the file, at {duration:.2f} s")
    first = 0 if math.isnan(start) else round(start * sound.samplerate)
    last = sound.frames if math.isnan(end) else min(round(end * sound.samplerate), sound.frames)
    if last - first > LONGEST_UTTERANCE_SECONDS * sound.samplerate:
        raise TooLongError(
            f"longer than {LONGEST_UTTERANCE_SECONDS // 60} minutes, the limit for one utterance: "
            "cut it with the columns start and end of a manifest"
        )
    return first, last


def read_audio(path: str | Path, start: float = math.nan, end: float = math.nan) -> np.ndarray:
    """One utterance, shape (samples,)."""
    with open_audio(path) as sound:
        first, last = segment_bounds(sound, start, end)
        sound.seek(first)
        samples = to_mono(sound.read(last - first, dtype="float32", always_2d=True))
        return resample(samples, sound.samplerate)


def read_blocks(path: str | Path) -> Iterator[np.ndarray]:
    """A recording of any length as mono blocks, each from its own strongest channel."""
    with open_audio(path) as sound:
        blocks = sound.blocks(sound.samplerate, dtype="float32", always_2d=True)
        yield from mono_blocks(blocks, sound.samplerate)
