"""Segmenting a conversation with a speaker on each channel, without taking crosstalk for speech."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from emolab.dsp import samples
from emolab.dsp.channels import DOMINANT_RATIO, MultiVoiceDetector, band_power
from emolab.dsp.vad import Segment, Segmenter, cut_at_pauses, detect_speech, whole_frames

#: Crosstalk may come this many frames (0.32 s) after its source, as a line's echo does.
ECHO_FRAMES = 10
#: The noise level is the lowest of this many frames (5 s).
NOISE_FRAMES = 156
#: The estimate of the crosstalk's gain remembers about 30 s of speech.
LEAK_DECAY = 0.999
# A channel has its own sound in the bands that are this many times above the expected crosstalk.
# It is a voice if it is this share of the channel's power, and this many times above its noise.
ABOVE_CROSSTALK, OWN_SHARE, ABOVE_NOISE = 4, 0.3, 3
#: A stream keeps this much audio, which is more than the longest utterance.
HISTORY_SECONDS = 20


class CrosstalkGate:
    """Decides for each frame which channels have a sound of their own.

    The loudest channel has. Another one has too if it is louder than the crosstalk from the
    loudest can explain, as when two people speak at once.
    """

    def __init__(self, channels: int) -> None:
        self.spectra: deque[np.ndarray] = deque(maxlen=ECHO_FRAMES)
        self.totals = np.full((NOISE_FRAMES, channels), np.inf)
        self.count = self.leader = 0
        #: For each channel, the summed band powers of all channels while it was the loudest.
        self.while_leading: dict[int, np.ndarray] = {}

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """A mask of the channels, for the next frame of shape (samples, channels)."""
        power = band_power((frame - frame.mean(axis=0)).T)
        self.spectra.append(power)
        total = self.totals[self.count % NOISE_FRAMES] = power.sum(axis=1)
        self.count += 1
        held = np.max(self.spectra, axis=0)
        loudness = held.sum(axis=1)
        if loudness.max() > samples.SWITCH_RATIO * loudness[self.leader]:
            self.leader = int(loudness.argmax())
        leader = self.leader

        sums = LEAK_DECAY * self.while_leading.get(leader, 0) + power
        self.while_leading[leader] = sums
        crosstalk = sums / (sums[leader] + np.finfo("f").tiny) * held[leader]
        own = np.sum(power, axis=1, where=power > ABOVE_CROSSTALK * crosstalk)
        is_open = (own > OWN_SHARE * total) & (own > ABOVE_NOISE * self.totals.min(axis=0))
        # After its last word a channel stays the loudest for a moment, while another may begin.
        is_open[leader] = DOMINANT_RATIO * total[leader] >= total.max()
        return is_open


def cut_channels(blocks: Iterable[np.ndarray], *, pause: float = 0.4) -> Iterator[Segment]:
    """`cut_at_pauses` for each channel of blocks at 16 kHz. Utterances come as they end."""
    count, blocks = samples.validate_blocks(blocks)
    # The channels advance together, so that `tee` holds hardly any frames.
    frames, *copies = itertools.tee(whole_frames(blocks), count + 1)
    detectors = [detect_speech(_channel(copy, number)) for number, copy in enumerate(copies)]
    segmenters = [Segmenter(pause, channel=number) for number in range(count)]
    gate = CrosstalkGate(count)
    for frame, *speech in zip(frames, *detectors, strict=True):
        for segmenter, signal, own in zip(segmenters, frame.T, gate(frame) & speech, strict=True):
            yield from segmenter.add(signal, own)
    for segmenter in segmenters:
        yield from segmenter.finish()


def _channel(frames: Iterable[np.ndarray], number: int) -> Iterator[np.ndarray]:
    return (frame[:, number] for frame in frames)


def cut_stream(blocks: Iterable[ArrayLike], rate: float, *, pause: float) -> Iterator[Segment]:
    """Segment a user's live stream, whose channels may turn out to hold different voices.

    It is taken as one voice until they do. No utterance is yielded before that has been checked,
    and the audio since the last one is then cut again, channel by channel.
    """
    size = round(samples.SWITCH_FRAME_SECONDS * samples.validate_rate(rate))
    count, floats = samples.validate_blocks(map(samples.as_floats, blocks))
    if count < 2:
        yield from cut_at_pauses(samples.mono_blocks(floats, rate), pause=pause)
        return
    frames, detector = samples.in_frames(floats, size), MultiVoiceDetector(rate)
    history: deque[tuple[float, np.ndarray]] = deque(maxlen=round(HISTORY_SECONDS * rate / size))

    def while_one_voice() -> Iterator[np.ndarray]:
        for number, frame in enumerate(frames):
            history.append((number * size / rate, frame))
            if detector.add(frame):
                return
            yield frame

    for segment in cut_at_pauses(samples.mono_blocks(while_one_voice(), rate), pause=pause):
        if detector.check():
            break
        spoken = [frame for time, frame in history if segment.start <= time < segment.end]
        yield segment._replace(channel=_dominant_channel(np.concatenate(spoken)))
        while history and history[0][0] < segment.end:
            history.popleft()
    if detector.check() and history:
        offset = history[0][0]
        rest = itertools.chain((frame for _, frame in history), frames)
        for segment in cut_channels(samples.resample_blocks(rest, rate), pause=pause):
            start, end = (round(offset + time, 6) for time in segment[:2])
            yield segment._replace(start=start, end=end)


def _dominant_channel(channels: np.ndarray) -> int | None:
    power = channels.var(axis=0)
    return int(power.argmax()) if power.max() > DOMINANT_RATIO * np.sort(power)[-2] else None
