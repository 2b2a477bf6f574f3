"""Decoding the audio of any audio or video file with FFmpeg, through PyAV.

Compressed audio is always decoded from its start. Its timestamps are rounded and its decoders
have state, so seeking would give other samples than decoding the whole file gives.
Where the timestamps leave a gap, silence is inserted, so that times match those of a player.
"""

import itertools
import math
import mmap
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from emolab.dsp.samples import AudioError, Header

#: In seconds. It is less than one packet of the usual codecs, and more than rounding can explain.
SHORTEST_GAP = 0.015
#: A gap delays everything after it, while jitter or a wrong timestamp ends within this many items.
LOOKAHEAD = 50
#: The shortest gap where too few items follow to tell it from jitter, and the shortest late start.
JITTER = 0.1
#: A larger jump of the timestamps, forwards or backwards, means that the clock was reset.
LONGEST_GAP, LONGEST_OVERLAP = 3600.0, 0.5

#: A packet or a frame, with its timestamp (if it has one) and its duration in seconds.
type Timed[T] = tuple[T, float | None, float]


def with_gaps[T](items: Iterable[Timed[T]], origin: float | None) -> Iterator[tuple[float, T]]:
    """Yield each item with the seconds of silence that belong before it.

    `origin` is the timestamp at which playback starts; None means the first item's.
    """
    accounted_for = 0.0
    for ahead in _windows(_delays(items, origin)):
        item, delay = ahead[0]
        gap = 0.0
        if not -LONGEST_OVERLAP <= delay - accounted_for <= SHORTEST_GAP:
            delays_ahead = [delay - accounted_for for _, delay in ahead]
            least, most = min(delays_ahead), max(delays_ahead)
            if least > LONGEST_GAP or most < -LONGEST_OVERLAP:
                accounted_for = delay
            elif least > (SHORTEST_GAP if _persists(delays_ahead) else JITTER):
                gap = least
                accounted_for += gap
        yield gap, item


def _persists(delays: list[float]) -> bool:
    """Whether a delay persists. Near the end few items are left, and their delays must be equal."""
    return len(delays) == LOOKAHEAD or (len(delays) > 4 and max(delays) - min(delays) < 0.002)


def _delays[T](items: Iterable[Timed[T]], origin: float | None) -> Iterator[tuple[T, float]]:
    """How much later each item's timestamp is than the durations before it imply."""
    elapsed = delay = 0.0
    for item, time, duration in items:
        if time is not None:
            origin = time - elapsed if origin is None else origin
            delay = time - origin - elapsed
        yield item, delay
        elapsed += duration


def _windows[T](items: Iterable[T]) -> Iterator[deque[T]]:
    """Yield a window that starts at each item and holds up to LOOKAHEAD items."""
    window: deque[T] = deque()
    for item in items:
        window.append(item)
        if len(window) == LOOKAHEAD:
            yield window
            window.popleft()
    while window:
        yield window
        window.popleft()


BLOCK_SAMPLES = 16_384
HEADERLESS_SUFFIXES = (".raw", ".pcm")
HEADERLESS = "raw samples have no header to give their rate and type: convert them to WAV"
UNREADABLE = "cannot be decoded: it is damaged, cut off, or not audio"
# Their frames carry no timestamps, so FFmpeg counts the frames that it finds.
UNTIMED = ("mp3", "aac", "wav")
SEARCH_BYTES = 2**22
# Excluded are playlists, which can block for ever, and a format that FFmpeg wrongly detects in
# one of 70 headerless recordings.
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
    with container, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if not container.streams.audio:
            video_only = container.streams.video and unreadable == UNREADABLE
            raise AudioError("it has no sound track, or is damaged" if video_only else unreadable)
        yield FFmpegDecoder(container, data, unreadable)


def _timed_by_size(
    packets: Iterator[av.Packet], codec: str, data: mmap.mmap
) -> Iterator[av.Packet]:
    """Estimate a damaged packet's duration from the bytes up to the next and the mean bit rate."""
    size = duration = largest = delay = position = 0
    for packet, following in itertools.pairwise(itertools.chain(packets, [av.Packet()])):
        extent = packet.size
        if codec == "aac" and following.size:
            # The AAC reader skips damaged bytes silently, so the packets are located in the file.
            position = max(position, data.find(bytes(packet), position, position + SEARCH_BYTES))
            found = data.find(bytes(following), position + extent, position + SEARCH_BYTES)
            extent = max(extent, found - position)
            position += extent
        if packet.pts is not None:
            packet.pts += delay
        if size and extent > 1.5 * largest and _is_damaged(packet, codec):
            delay += round(extent * duration / size) - (packet.duration or 0)
        else:
            size, duration = size + packet.size, duration + (packet.duration or 0)
            largest = max(largest, packet.size)
        yield packet


def _is_damaged(packet: av.Packet, codec: str) -> bool:
    decoder = av.CodecContext.create(codec, "r")
    decoder.thread_count = 1
    try:
        decoder.decode(packet)
    except av.FFmpegError:
        return not re.search(rb"ID3[\2-\4]\0|^TAG|APETAGEX", bytes(packet))  # joined files' tags
    return False


def _bit_rate(packets: list[tuple[int, float]]) -> tuple[float, bool]:
    """The bit rate in kbit/s and whether it is constant, from the packets' bytes and seconds.

    It is measured on the largest fifth of the packets. A variable bit rate drops in pauses and in
    soft speech, so its mean depends on the emotion as well as on the encoder's setting.
    """
    # The first and the last packet can be trimmed, or contain tags.
    ordered = sorted(packets[1:-1])
    largest = ordered[len(ordered) * 4 // 5 :]
    if not (seconds := sum(duration for _, duration in largest)):
        return math.nan, False
    # An MP3 frame at a constant bit rate may have one byte of padding.
    is_constant = ordered[-1][0] - ordered[0][0] <= 1
    return sum(size for size, _ in largest) * 8 / 1000 / seconds, is_constant


class FFmpegDecoder:
    """It can read the file only once, so call either `header` or `blocks`."""

    def __init__(self, container: InputContainer, data: mmap.mmap, unreadable: str) -> None:
        self.container = container
        tracks = container.streams.audio
        self.stream = max(tracks, key=lambda track: Disposition.default in track.disposition)
        self.several_tracks, self.first_gap = len(tracks) > 1, math.inf
        self.tick = float(self.stream.time_base or 0)
        if self.stream.codec_context is None:
            raise AudioError("cannot be decoded: its codec is unknown or encrypted")
        # A forked worker that inherits FFmpeg's threads hangs when it frees their owner.
        self.stream.codec_context.thread_count = 1
        self.codec = self.stream.codec_context.codec.canonical_name
        if self.codec == f"pcm_{container.format.name}":  # FFmpeg would assume a rate
            raise AudioError(HEADERLESS)
        self.packets = self._packets()
        if container.format.name in UNTIMED and self.codec in ("mp3", "mp2", "aac"):
            self.packets = _timed_by_size(self.packets, self.codec, data)
        self.first_packets: list[av.Packet] = []  # those that were needed to decode the first frame
        self.damaged = False
        self.frames = self._frames()
        if (first := next(self.frames, None)) is None:
            raise AudioError(unreadable)
        # Headers can be wrong about these, as those of HE-AAC are.
        self.rate, self.layout, self.channels = first.rate, first.layout, first.layout.nb_channels
        self.frames = itertools.chain([first], self.frames)
        # Playback starts with the earliest stream, which may be the picture.
        start, audio_start = (
            (container.start_time or 0) / av.time_base,
            self._time(self.first_packets[0]),
        )
        late = (
            container.start_time is not None
            and audio_start is not None
            and audio_start - start > JITTER
        )
        self.origin = start if late or self.damaged else None

    def _time(self, item: av.Packet | av.AudioFrame) -> float | None:
        return None if item.pts is None else item.pts * self.tick

    def _packets(self) -> Iterator[av.Packet]:
        # A file that is cut off ends in an error. PyAV raises IndexError on a stream that is new.
        with suppress(av.InvalidDataError, av.EOFError, IndexError):
            yield from (packet for packet in self.container.demux(self.stream) if packet.size)

    def _frames(self) -> Iterator[av.AudioFrame]:
        for packet in self.packets:
            self.first_packets.append(packet)
            if frames := self._decode(packet):
                yield from frames
                break
        for following in itertools.chain(self.packets, [None]):
            yield from self._decode(following)

    def _decode(self, packet: av.Packet | None) -> list[av.AudioFrame]:
        try:
            return self.stream.decode(packet)
        except av.FFmpegError:  # as in a player, only the damaged packet is lost
            self.damaged = True
            return []

    def header(self, enough: float) -> Header:
        sizes: list[tuple[int, float]] = []

        def timed(packet: av.Packet) -> Timed[float]:
            duration = (packet.duration or 0) * self.tick
            sizes.append((packet.size, duration))
            return duration, self._time(packet), duration

        packets, seconds = itertools.chain(self.first_packets, self.packets), 0.0
        for gap, duration in with_gaps(map(timed, packets), self.origin):
            seconds += gap + duration
            if seconds > enough:
                break
        name = self.container.format.name.split(",")[0]
        # Other formats, and an MP3 without the frame that states its delay, only estimate it.
        stated = name in ("flac", "mov") or (name == "mp3" and self.stream.start_time)
        announced = min(enough, (self.stream.duration or 0) * self.tick) if stated else 0
        kind = f"{name} {self.codec}".upper()
        truncated, bit_rate = seconds < announced - 0.1, _bit_rate(sizes)
        return Header(self.rate, self.channels, kind, seconds, truncated, False, *bit_rate)

    def blocks(self) -> Iterator[np.ndarray]:
        # In files that were concatenated, the rate or the channels can change midway.
        kinds = itertools.groupby(
            self._frames_with_silence(), lambda f: (f.format.name, f.layout.name, f.rate)
        )
        for _, frames in kinds:
            converter = av.AudioResampler("flt", self.layout, self.rate, BLOCK_SAMPLES, threads=1)
            for frame in itertools.chain(frames, [None]):
                for block in converter.resample(frame):
                    yield block.to_ndarray().reshape(-1, self.channels)

    def _frames_with_silence(self) -> Iterator[av.AudioFrame]:
        """Yield the frames, with silent frames in the gaps."""
        timed = ((frame, self._time(frame), frame.samples / frame.rate) for frame in self.frames)
        seconds = 0.0
        for gap, frame in with_gaps(timed, self.origin):
            if gap:
                self.first_gap = min(self.first_gap, seconds)
                yield from self._silence(round(gap * self.rate))
            yield frame
            seconds += gap + frame.samples / frame.rate

    def _silence(self, samples: int) -> Iterator[av.AudioFrame]:
        for done in range(0, samples, BLOCK_SAMPLES):
            zeros = np.zeros((1, min(BLOCK_SAMPLES, samples - done) * self.channels), np.float32)
            frame = av.AudioFrame.from_ndarray(zeros, "flt", self.layout)
            frame.rate = self.rate
            yield frame
