"""Reading audio files, or segments of them, as mono float32 samples at 16 kHz."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emolab.dsp.channels import MultiVoiceDetector, has_several_voices
from emolab.dsp.decoding import Decoder, SoundFileDecoder, open_decoder
from emolab.dsp.samples import RATE as RATE
from emolab.dsp.samples import (
    AudioError,
    Header,
    mono_blocks,
    resample,
    resample_blocks,
    to_mono,
    validate_blocks,
)

#: Part of the cache's key. Increase it whenever some file decodes to other samples than before.
DECODING_VERSION = 3
LONGEST_UTTERANCE_SECONDS = 600
# Annotation tools round times, so a segment may end a little after its file.
END_TOLERANCE_SECONDS = 0.05
#: Notes for the user on how a file was read. Each text continues "These utterances are".
FINDINGS = {
    "several_voices": (
        "different on each channel, and only the loudest is analysed (choose with a column "
        "`channel`)"
    ),
    "gaps": (
        "from a file with gaps (lost packets, damage or a late start), which are read as silence"
    ),
    "several_tracks": "from a file with several sound tracks, of which the default one is read",
}


class TooLongError(AudioError):
    """An utterance is longer than LONGEST_UTTERANCE_SECONDS."""


class Span(NamedTuple):
    """A segment of a file, in seconds. NaN stands for the file's start or end.

    Channels count from 0, and None stands for the strongest.
    """

    start: float = math.nan
    end: float = math.nan
    channel: int | None = None

    @property
    def begin(self) -> float:
        return 0.0 if math.isnan(self.start) else self.start

    @property
    def reach(self) -> float:
        """How far the file must be read to tell whether the span fits it and is not too long."""
        limit = self.begin + LONGEST_UTTERANCE_SECONDS + 1
        return limit if math.isnan(self.end) else min(self.end, limit)

    def seconds_within(self, duration: float, channels: int) -> float:
        """The span's length in a file that was read up to `reach`. Raises if it is invalid."""
        if self.channel is not None and not 0 <= self.channel < channels:
            raise AudioError(f"it has no channel {self.channel}: it has {channels}, counted from 0")
        if not duration:
            raise AudioError("the file is empty: it holds no samples")
        seconds = (duration if math.isnan(self.end) else min(self.end, duration)) - self.begin
        if seconds > LONGEST_UTTERANCE_SECONDS:
            raise TooLongError(
                f"longer than {LONGEST_UTTERANCE_SECONDS // 60} minutes, the limit for one "
                "utterance: cut it with the columns start and end of a manifest"
            )
        if self.start >= duration or self.end > duration + END_TOLERANCE_SECONDS:
            raise AudioError(f"start or end lies past the end of the file, at {duration:.2f} s")
        return seconds


class Clip(NamedTuple):
    samples: np.ndarray
    stored_rate: float
    #: The keys of the FINDINGS that apply.
    findings: frozenset[str]
    #: The same audio before resampling.
    stored_samples: np.ndarray


def read_header(path: str | Path, enough: float = math.inf) -> Header:
    """Describe a file without decoding it. A length over `enough` seconds may be understated."""
    with open_decoder(path) as decoder:
        return decoder.header(enough)


def read_audio(
    path: str | Path, start: float = math.nan, end: float = math.nan, channel: int | None = None
) -> np.ndarray:
    """Read one utterance, shape (samples,)."""
    [clip] = read_clips(path, [Span(start, end, channel)])
    if isinstance(clip, AudioError):
        raise clip
    return clip.samples


def read_clips(path: str | Path, spans: list[Span]) -> Iterator[Clip | AudioError]:
    """Yield each span's clip or its error, in one pass. `spans` must be sorted by `begin`."""
    done = 0
    try:
        with open_decoder(path) as decoder:
            reader = (
                decoder
                if isinstance(decoder, SoundFileDecoder) and decoder.seekable
                else _ForwardReader(decoder.blocks())
            )
            for span in spans:
                yield _read_clip(decoder, reader, span)
                done += 1
    except AudioError as error:
        yield from [error] * (len(spans) - done)


def read_blocks(
    path: str | Path, findings: set[str] | None = None, *, mono: bool = True
) -> Iterator[np.ndarray]:
    """Read a recording of any length as mono blocks that follow the strongest channel.

    With `mono=False` they have the shape (samples, channels). After the last block, the names of
    the FINDINGS about gaps and sound tracks that apply are added to `findings`.
    """
    with open_decoder(path) as decoder:
        if mono:
            yield from mono_blocks(decoder.blocks(), decoder.rate)
        else:
            yield from resample_blocks(validate_blocks(decoder.blocks())[1], decoder.rate)
        if findings is not None:
            findings |= _findings(decoder, math.inf, voices=False)


def is_conversation(path: str | Path) -> bool:
    """Whether a recording's channels hold different voices. It is read until they are found."""
    with open_decoder(path) as decoder:
        if decoder.channels < 2:
            return False
        detector = MultiVoiceDetector(decoder.rate)
        return any(map(detector.add, validate_blocks(decoder.blocks())[1])) or detector.check()


def _findings(decoder: Decoder, end: float, *, voices: bool) -> frozenset[str]:
    """The findings for audio that ends at `end` seconds. Later gaps do not affect it."""
    applies = {
        "several_voices": voices,
        "gaps": decoder.first_gap < end,
        "several_tracks": decoder.several_tracks,
    }
    return frozenset(name for name in FINDINGS if applies[name])


class _ForwardReader:
    """Reads segments of a signal that cannot seek. The segments' starts must not decrease."""

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self.blocks = iter(blocks)
        self.buffer: deque[tuple[int, np.ndarray]] = deque()
        self.known_samples = 0

    def read(self, first: int, last: int) -> np.ndarray:
        while True:
            while len(self.buffer) > 1 and self.buffer[1][0] <= first:
                self.buffer.popleft()
            if self.known_samples >= last or (block := next(self.blocks, None)) is None:
                break
            self.buffer.append((self.known_samples, block))
            self.known_samples += len(block)
        parts = [block[max(0, first - at) : max(0, last - at)] for at, block in self.buffer]
        return np.concatenate(parts) if parts else np.zeros((0, 1), np.float32)


def _read_clip(
    decoder: Decoder, reader: SoundFileDecoder | _ForwardReader, span: Span
) -> Clip | AudioError:
    rate = decoder.rate
    try:
        channels = reader.read(round(span.begin * rate), round(span.reach * rate))
        span.seconds_within(reader.known_samples / rate, decoder.channels)
        if span.channel is not None:
            channels = channels[:, [span.channel]]
        mono = to_mono(channels)
        findings = _findings(decoder, span.reach, voices=has_several_voices(channels, rate))
        return Clip(resample(mono, rate), rate, findings, mono)
    except AudioError as error:
        return error
