"""Choosing a decoder from a file's content, whatever its name.

libsndfile reads WAV, FLAC and similar formats, because it opens them 25 times as fast and can seek
to a sample. FFmpeg reads everything else, and also those files whose header has a wrong length.
"""

import math
import os
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
import soundfile

from emolab.dsp.samples import AudioError, Header

SOUNDFILE_SIGNATURES = (
    b"RIFF",
    b"RIFX",
    b"RF64",
    b"riff",
    b"fLaC",
    b"FORM",
    b".snd",
    b"caff",
    b"NIST",
)
# Fewer bytes than this after a WAV's samples are padding.
PADDING_BYTES = 4096


class Decoder(Protocol):
    rate: int
    channels: int
    several_tracks: bool
    #: The time in seconds of the first gap that `blocks` has filled with silence, or infinity.
    first_gap: float

    def header(self, enough: float) -> Header:
        """If the length has to be counted from packets, counting stops after `enough` seconds."""

    def blocks(self) -> Iterator[np.ndarray]:
        """Yield all samples as float32 of shape (samples, channels). It works only once."""


class SoundFileDecoder:
    several_tracks, first_gap = False, math.inf

    def __init__(self, sound: soundfile.SoundFile) -> None:
        self.sound = sound
        self.rate, self.channels, self.seekable = sound.samplerate, sound.channels, sound.seekable()
        self.known_samples = sound.frames

    def header(self, enough: float) -> Header:
        sound = self.sound
        sizes = re.search(r"(?m)^ *(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info)
        # A recorder that streams writes the largest possible size into the header.
        truncated = sizes is not None and int(sizes[2]) < int(sizes[1]) < 0x7FFF0000
        kind, seconds = f"{sound.format} {sound.subtype}", sound.frames / self.rate
        return Header(self.rate, self.channels, kind, seconds, truncated, self.seekable)

    def blocks(self) -> Iterator[np.ndarray]:
        while len(block := self._read_next(self.rate)):
            yield block

    def read(self, first: int, last: int) -> np.ndarray:
        first = min(first, self.known_samples)
        with _report_damage():
            self.sound.seek(first)
        return self._read_next(max(0, min(last, self.known_samples) - first))

    def _read_next(self, count: int) -> np.ndarray:
        with _report_damage():
            return self.sound.read(count, dtype="float32", always_2d=True)


@contextmanager
def _report_damage() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise AudioError(f"cannot be decoded, as it is damaged: {error.error_string}") from error


@contextmanager
def open_decoder(path: str | Path) -> Iterator[Decoder]:
    """Open a file for reading. Every failure raises an `AudioError`."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(Path(path).open("rb"))
            signature = file.read(64)
        except FileNotFoundError as error:
            raise AudioError("the file is missing") from error
        except OSError as error:
            raise AudioError(f"cannot be read: {error.strerror}") from error
        if not signature:
            raise AudioError("the file is empty")
        if signature.startswith(b"version https://git-lfs"):
            raise AudioError("a Git LFS pointer, not audio (run git lfs pull)")
        unfinished = signature.startswith(b"RIFF") and _is_unfinished_wav(file)
        if (
            signature.startswith(SOUNDFILE_SIGNATURES)
            and not unfinished
            and (sound := _open_soundfile(path, stack))
        ):
            yield sound
            return
        from emolab.dsp.ffmpeg import open_ffmpeg  # slow to import; not needed for WAV and FLAC

        yield stack.enter_context(open_ffmpeg(file, ignore_length=unfinished))


def _open_soundfile(path: str | Path, stack: ExitStack) -> SoundFileDecoder | None:
    """Open a file with libsndfile. None unless it finds the file's true length."""
    try:
        sound = stack.enter_context(soundfile.SoundFile(path))
        if sound.format == "FLAC":
            sound.seek(sound.frames - 1)  # fails if the file is cut off, or states no length
            sound.seek(0)
    except soundfile.LibsndfileError, TypeError:  # TypeError for a name that ends in .raw
        return None
    unstated = not sound.frames and Path(path).stat().st_size > PADDING_BYTES
    return None if unstated or "MPEG" in sound.subtype else SoundFileDecoder(sound)


def _is_unfinished_wav(file: BinaryIO) -> bool:
    """Whether a WAV's samples continue past their stated end, as after a recorder's crash."""
    size, name, length = file.seek(0, os.SEEK_END), b"", 0
    end = 12
    while name != b"data":
        file.seek(end)
        if len(chunk := file.read(8)) < 8:
            return False
        name, length = struct.unpack("<4sI", chunk)
        if not name.strip(b"\0"):
            return False
        end += 8 + length + length % 2
    if size - end <= (PADDING_BYTES if length else 8):
        return False
    # Some writers leave out the byte that pads a chunk to an even size.
    file.seek(end - length % 2)
    following = file.read(9).removeprefix(b"\0" * (length % 2)).ljust(8)
    if following.startswith((b"ID3", b"APETAGEX")):
        return False
    name, length = struct.unpack_from("<4sI", following)
    return not (re.fullmatch(rb"[\w ]{4}", name) and length <= size - end)
