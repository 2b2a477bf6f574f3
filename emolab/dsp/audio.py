"""Audio files become mono float32 samples at the one analysis rate."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emolab.dsp.channels import VoiceWatch, several_voices
from emolab.dsp.decoding import Decoder, PlainDecoder, open_decoder
from emolab.dsp.samples import RATE as RATE
from emolab.dsp.samples import AudioError, Header, mono_blocks, resample, to_mono

#: Raise it whenever some file gives other samples than before: the cache is keyed by it.
DECODING_VERSION = 3
LONGEST_UTTERANCE_SECONDS = 600
# Annotation tools round times, so a segment may end a little after its file.
END_TOLERANCE_SECONDS = 0.05
#: What users are told about how a file was read. Each text follows "These utterances are".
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
    """An utterance is past the limit."""


class Span(NamedTuple):
    """Seconds within a file (NaN: the file's own), and a channel from 0 (None: the strongest)."""

    start: float = math.nan
    end: float = math.nan
    channel: int | None = None

    @property
    def begin(self) -> float:
        return 0.0 if math.isnan(self.start) else self.start

    @property
    def reach(self) -> float:
        """How far the file must be known, to tell whether the span fits it and the limit."""
        limit = self.begin + LONGEST_UTTERANCE_SECONDS + 1
        return limit if math.isnan(self.end) else min(self.end, limit)

    def seconds_within(self, duration: float, channels: int) -> float:
        """Its length in a file that is known up to `reach`, or the reason why it has none."""
        if self.channel is not None and not 0 <= self.channel < channels:
            raise AudioError(f"it has no channel {self.channel}: its {channels} count from 0")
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
    #: The names of those of FINDINGS that apply.
    findings: frozenset[str]


def read_header(path: str | Path, enough: float = math.inf) -> Header:
    """What a file holds, without decoding it. A length past `enough` seconds may be understated."""
    with open_decoder(path) as decoder:
        return decoder.header(enough)


def read_audio(
    path: str | Path, start: float = math.nan, end: float = math.nan, channel: int | None = None
) -> np.ndarray:
    """One utterance, shape (samples,)."""
    [clip] = read_clips(path, [Span(start, end, channel)])
    if isinstance(clip, AudioError):
        raise clip
    return clip.samples


def read_clips(path: str | Path, spans: list[Span]) -> Iterator[Clip | AudioError]:
    """Each span's clip or what is wrong with it, in one pass. Spans come in order of `begin`."""
    done = 0
    try:
        with open_decoder(path) as decoder:
            window = (
                decoder
                if isinstance(decoder, PlainDecoder) and decoder.seekable
                else _Window(decoder.blocks())
            )
            for span in spans:
                yield _clip(decoder, window, span)
                done += 1
    except AudioError as error:
        yield from [error] * (len(spans) - done)


def read_blocks(path: str | Path, findings: set[str] | None = None) -> Iterator[np.ndarray]:
    """A recording of any length as mono blocks, from whichever channel speaks.

    After the last block, the names of the FINDINGS that apply are added to `findings`.
    """
    with open_decoder(path) as decoder:
        watch = VoiceWatch(decoder.rate)
        yield from mono_blocks(watch.over(decoder.blocks()), decoder.rate)
        if findings is not None:
            findings |= _findings(decoder, math.inf, voices=watch.found)


def _findings(decoder: Decoder, end: float, *, voices: bool) -> frozenset[str]:
    """For audio that ends at `end` seconds, which later gaps do not affect."""
    applies = {
        "several_voices": voices,
        "gaps": decoder.first_gap < end,
        "several_tracks": decoder.several_tracks,
    }
    return frozenset(name for name in FINDINGS if applies[name])


class _Window:
    """Stretches of a signal that can only be read onwards. None begins before the one before."""

    def __init__(self, blocks: Iterable[np.ndarray]) -> None:
        self.blocks = iter(blocks)
        self.held: deque[tuple[int, np.ndarray]] = deque()
        self.known = 0

    def read(self, first: int, last: int) -> np.ndarray:
        while True:
            while len(self.held) > 1 and self.held[1][0] <= first:
                self.held.popleft()
            if self.known >= last or (block := next(self.blocks, None)) is None:
                break
            self.held.append((self.known, block))
            self.known += len(block)
        parts = [block[max(0, first - at) : max(0, last - at)] for at, block in self.held]
        return np.concatenate(parts) if parts else np.zeros((0, 1), np.float32)


def _clip(decoder: Decoder, window: PlainDecoder | _Window, span: Span) -> Clip | AudioError:
    rate = decoder.rate
    try:
        channels = window.read(round(span.begin * rate), round(span.reach * rate))
        span.seconds_within(window.known / rate, decoder.channels)
        if span.channel is not None:
            channels = channels[:, [span.channel]]
        samples = resample(to_mono(channels), rate)
        findings = _findings(decoder, span.reach, voices=several_voices(channels, rate))
        return Clip(samples, rate, findings)
    except AudioError as error:
        return error
