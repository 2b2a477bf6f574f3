"""The sound of any audio or video file, through PyAV.

Compressed audio is always decoded from its start. Its time stamps are rounded and its decoders
have memory, so a seek would give other samples than the whole file holds at that place.
"""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer

from emolab.dsp.decoding import Header
from emolab.dsp.samples import AudioError

BLOCK_SAMPLES = 16_384
HEADERLESS_SUFFIXES = (".raw", ".pcm")
HEADERLESS = "raw samples have no header to give their rate and type: convert them to WAV"
UNREADABLE = "cannot be decoded: it is damaged, cut off, or not audio"
# Playlists, which can wait for ever, and a format that one raw recording in 70 is taken for.
FORMATS = ",".join(av.formats_available - {"hls", "dash", "concat", "imf", "sdp", "ea_cdata"})


@contextmanager
def open_ffmpeg(file: BinaryIO, *, ignore_length: bool) -> Iterator[FFmpegDecoder]:
    options = {
        "protocol_whitelist": "none",  # so no file can lead to another, or to the network
        "format_whitelist": FORMATS,
        "ignore_length": str(int(ignore_length)),
    }
    unreadable = HEADERLESS if Path(file.name).suffix.lower() in HEADERLESS_SUFFIXES else UNREADABLE
    file.seek(0)
    try:
        # Only the reader of WAV takes ignore_length.
        with warnings.catch_warnings(action="ignore", category=av.UnusedOptionWarning):
            container = av.open(file, "r", container_options=options)
    except (av.FFmpegError, OSError) as error:
        raise AudioError(unreadable) from error
    with container:
        if not container.streams.audio:
            silent_film = container.streams.video and unreadable == UNREADABLE
            raise AudioError("it has no sound track, or is damaged" if silent_film else unreadable)
        yield FFmpegDecoder(container, unreadable)


class FFmpegDecoder:
    """It reads the file once: for its header, or for its blocks."""

    def __init__(self, container: InputContainer, unreadable: str) -> None:
        self.container = container
        self.stream = container.streams.audio[0]
        if self.stream.codec_context is None:
            raise AudioError("cannot be decoded: its codec is unknown or encrypted")
        # A forked worker that inherits FFmpeg's threads hangs when it frees their owner.
        self.stream.codec_context.thread_count = 1
        self.codec = self.stream.codec_context.codec.canonical_name
        if self.codec == f"pcm_{container.format.name}":  # FFmpeg would assume a rate
            raise AudioError(HEADERLESS)
        self.packets = self._packets()
        self.counted = 0  # the packets' durations so far
        self.frames = self._frames()
        if (first := next(self.frames, None)) is None:
            raise AudioError(unreadable)
        # Headers can be wrong about these, as those of HE-AAC are.
        self.rate, self.layout, self.channels = first.rate, first.layout, first.layout.nb_channels
        self.frames = itertools.chain([first], self.frames)

    def _packets(self) -> Iterator[av.Packet]:
        # A file that is cut off ends in an error. PyAV raises IndexError on a stream that is new.
        with suppress(av.InvalidDataError, av.EOFError, IndexError):
            for packet in self.container.demux(self.stream):
                if packet.size:
                    self.counted += packet.duration or 0
                    yield packet

    def _frames(self) -> Iterator[av.AudioFrame]:
        for packet in itertools.chain(self.packets, [None]):
            with suppress(av.FFmpegError):  # as in a player, a damaged packet costs only itself
                yield from self.stream.decode(packet)

    def header(self, enough: float) -> Header:
        tick = float(self.stream.time_base or 0)
        for _ in self.packets:
            if self.counted * tick > enough:
                break
        seconds = self.counted * tick
        name = self.container.format.name.split(",")[0]
        # Other formats, and an MP3 without the frame that states its delay, only estimate it.
        stated = name in ("flac", "mov") or (name == "mp3" and self.stream.start_time)
        announced = min(enough, (self.stream.duration or 0) * tick) if stated else 0
        kind = f"{name} {self.codec}".upper()
        return Header(self.rate, self.channels, kind, seconds, seconds < announced - 0.1, False)

    def blocks(self) -> Iterator[np.ndarray]:
        # Files that were joined can change their rate or their channels on the way.
        kinds = itertools.groupby(self.frames, lambda f: (f.format.name, f.layout.name, f.rate))
        for _, frames in kinds:
            converter = av.AudioResampler("flt", self.layout, self.rate, BLOCK_SAMPLES, threads=1)
            for frame in itertools.chain(frames, [None]):
                for block in converter.resample(frame):
                    yield block.to_ndarray().reshape(-1, self.channels)
