"""Detecting different voices on a recording's channels, such as the two sides of a call."""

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
        self.pending: list[np.ndarray] = []
        self.pending_samples = 0

    def add(self, block: np.ndarray) -> bool:
        """Whether several voices have been found. The last few seconds may be unchecked."""
        self.pending.append(block)
        self.pending_samples += len(block)
        return self.check() if self.pending_samples >= STRETCH_SECONDS * self.rate else self.found

    def check(self) -> bool:
        """Whether all that was added holds several voices."""
        stretch, self.pending, self.pending_samples = self.pending, [], 0
        if stretch and not self.found:
            # The loudest stretch so far is included, because two people may speak minutes apart.
            self.found = has_several_voices(np.concatenate([*self.loudest, *stretch]), self.rate)
            if (power := sum(float(block.var()) * len(block) for block in stretch)) > self.power:
                self.loudest, self.power = stretch, power
        return self.found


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
    power = np.einsum("cfs,cfs->cf", frames, frames)
    loud, noise = np.sort(power)[:, [-VOICE_FRAMES, count // 20]].T
    floors = np.maximum(VOICE_ABOVE_NOISE * noise, loud.max() / VOICE_BELOW_LOUDEST)
    main = int(power.sum(axis=1).argmax())
    return any(
        _take_turns(power[[other, main]], floors[[other, main]])
        or _dominant_share(frames[other], frames[main]) > DOMINANT_SHARE
        for other in np.flatnonzero(loud > floors)
        if other != main
    )


def _take_turns(power: np.ndarray, floors: np.ndarray) -> bool:
    """Whether each of two channels is at times far louder than the other, if only for a word."""
    dominates = (power > DOMINANT_RATIO * _with_echo(power.T).T[::-1]) & (power > floors[:, None])
    return bool((dominates[:, 1:] & dominates[:, :-1]).any(axis=1).all())


def _with_echo(power: np.ndarray) -> np.ndarray:
    """Let the power of each frame, or row, die away in those that follow."""
    power = power.copy()
    for frame in range(1, len(power)):
        power[frame] = np.maximum(power[frame], ECHO * power[frame - 1])
    return power


def _dominant_share(other: np.ndarray, main: np.ndarray) -> float:
    if abs(np.vdot(other, main)) > 0.9 * np.linalg.norm(other) * np.linalg.norm(main):
        return 0.0  # the same waveform, as in most stereo files: no spectra are needed
    other_power, main_power = band_power(other), band_power(main)
    main_total = main_power.sum(axis=0)
    main_power = _with_echo(main_power)
    # Each band is divided by its total, because microphones and rooms colour the sound.
    dominates = other_power * main_total > DOMINANT_RATIO * main_power * other_power.sum(axis=0)
    return float(other_power[dominates].sum() / other_power.sum())


def band_power(frames: np.ndarray) -> np.ndarray:
    """Power spectra, shape (frames, bands), of frames of shape (frames, samples)."""
    power = np.abs(np.fft.rfft(frames * np.hanning(frames.shape[1]).astype(np.float32))) ** 2
    return np.add.reduceat(power, np.arange(0, power.shape[1], BAND_BINS), axis=1, dtype=float)
