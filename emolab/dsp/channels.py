"""Detecting different voices on a recording's channels, such as the two sides of a call."""

from collections.abc import Iterable, Iterator

import numpy as np

FRAME_SECONDS, BAND_BINS = 0.128, 4
# A channel has a voice if, for this many frames, its power is this many times above its noise
# and at most this many times below the loudest channel.
VOICE_FRAMES, VOICE_ABOVE_NOISE, VOICE_BELOW_LOUDEST = 2, 10, 1000
# It is a second voice if this share of its power lies where it dominates by this factor.
DOMINANT_SHARE, DOMINANT_RATIO = 0.3, 10
# The share of a frame's power that reverberation may carry into the next frame.
ECHO = 0.3
STRETCH_SECONDS = 10


class MultiVoiceDetector:
    """`has_several_voices` for a recording of any length, in constant memory."""

    def __init__(self, rate: float) -> None:
        self.rate, self.found = rate, False
        self.loudest: list[np.ndarray] = []
        self.power = 0.0

    def observe(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the blocks unchanged. After the last one, `found` holds the result."""
        pending: list[np.ndarray] = []
        for block in blocks:
            yield block
            if block.shape[1] > 1 and not self.found:
                pending.append(block)
                if sum(map(len, pending)) >= STRETCH_SECONDS * self.rate:
                    self._analyse(pending)
                    pending = []
        if pending:
            self._analyse(pending)

    def _analyse(self, stretch: list[np.ndarray]) -> None:
        # The loudest stretch so far is included, because two people may speak minutes apart.
        self.found = has_several_voices(np.concatenate([*self.loudest, *stretch]), self.rate)
        if (power := sum(float(block.var()) * len(block) for block in stretch)) > self.power:
            self.loudest, self.power = stretch, power


def has_several_voices(channels: np.ndarray, rate: float) -> bool:
    """Takes (samples, channels). False for ordinary stereo, a silent channel, or antiphase.

    Two microphones that record one voice have their power at the same times and frequencies,
    whatever the delay and gain between them. Two voices seldom do, even if they speak at once.
    """
    size = round(FRAME_SECONDS * rate)
    count = len(channels) // size
    if channels.shape[1] < 2 or count < VOICE_FRAMES:
        return False
    frames = np.ascontiguousarray(channels[: count * size].T).reshape(-1, count, size)
    frames = frames - frames.mean(axis=2, keepdims=True)
    power = np.sort(np.einsum("cfs,cfs->cf", frames, frames))
    loud, noise = power[:, -VOICE_FRAMES], power[:, count // 20]
    voiced = (loud > VOICE_ABOVE_NOISE * noise) & (loud * VOICE_BELOW_LOUDEST > loud.max())
    main = int(power.sum(axis=1).argmax())
    others = (frames[other] for other in np.flatnonzero(voiced) if other != main)
    return any(_dominant_share(other, frames[main]) > DOMINANT_SHARE for other in others)


def _dominant_share(other: np.ndarray, main: np.ndarray) -> float:
    if abs(np.vdot(other, main)) > 0.9 * np.linalg.norm(other) * np.linalg.norm(main):
        return 0.0  # the same waveform, as in most stereo files: no spectra are needed
    other_power, main_power = _band_power(other), _band_power(main)
    main_total = main_power.sum(axis=0)
    for frame in range(1, len(main_power)):
        main_power[frame] = np.maximum(main_power[frame], ECHO * main_power[frame - 1])
    # Each band is divided by its total, because microphones and rooms colour the sound.
    dominates = other_power * main_total > DOMINANT_RATIO * main_power * other_power.sum(axis=0)
    return float(other_power[dominates].sum() / other_power.sum())


def _band_power(frames: np.ndarray) -> np.ndarray:
    power = np.abs(np.fft.rfft(frames * np.hanning(frames.shape[1]).astype(np.float32))) ** 2
    return np.add.reduceat(power, np.arange(0, power.shape[1], BAND_BINS), axis=1, dtype=float)
