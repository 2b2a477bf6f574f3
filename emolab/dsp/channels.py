"""Whether a recording's channels hold different voices, as the two sides of a call do."""

from collections.abc import Iterable, Iterator

import numpy as np

FRAME_SECONDS, BAND_BINS = 0.128, 4
# A voice lasts this many frames, has this many times its channel's noise power, and is at most
# this many times weaker than the loudest channel.
VOICE_FRAMES, VOICE_ABOVE_NOISE, VOICE_BELOW_LOUDEST = 2, 10, 1000
# It is another voice if this share of its power lies where it leads by this factor.
OWN_SHARE, OWN_LEAD = 0.3, 10
# The share of a frame's power that a room may carry into the next.
ECHO = 0.3
STRETCH_SECONDS = 10


class VoiceWatch:
    """`several_voices` for a recording of any length, in constant memory."""

    def __init__(self, rate: float) -> None:
        self.rate, self.found = rate, False
        self.loudest: list[np.ndarray] = []
        self.power = 0.0

    def over(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Pass the blocks on. After the last one, `found` has the answer."""
        held: list[np.ndarray] = []
        for block in blocks:
            yield block
            if block.shape[1] > 1 and not self.found:
                held.append(block)
                if sum(map(len, held)) >= STRETCH_SECONDS * self.rate:
                    self._judge(held)
                    held = []
        if held:
            self._judge(held)

    def _judge(self, stretch: list[np.ndarray]) -> None:
        # Beside the loudest stretch so far, because the two people may speak minutes apart.
        self.found = several_voices(np.concatenate([*self.loudest, *stretch]), self.rate)
        if (power := sum(float(block.var()) * len(block) for block in stretch)) > self.power:
            self.loudest, self.power = stretch, power


def several_voices(channels: np.ndarray, rate: float) -> bool:
    """For shape (samples, channels). Not so for stereo, a silent side, or antiphase.

    Two microphones on one voice have their power at the same times and frequencies, whatever the
    delay and gain between them. Two voices seldom do, even when they speak at once.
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
    return any(_own_share(other, frames[main]) > OWN_SHARE for other in others)


def _own_share(other: np.ndarray, main: np.ndarray) -> float:
    if abs(np.vdot(other, main)) > 0.9 * np.linalg.norm(other) * np.linalg.norm(main):
        return 0.0  # the same waveform, as in most stereo files: no spectra are needed
    own, rival = _band_power(other), _band_power(main)
    rival_total = rival.sum(axis=0)
    for frame in range(1, len(rival)):
        rival[frame] = np.maximum(rival[frame], ECHO * rival[frame - 1])
    # Each band is judged against its own total, as microphones and rooms colour the sound.
    leads = own * rival_total > OWN_LEAD * rival * own.sum(axis=0)
    return float(own[leads].sum() / own.sum())


def _band_power(frames: np.ndarray) -> np.ndarray:
    power = np.abs(np.fft.rfft(frames * np.hanning(frames.shape[1]).astype(np.float32))) ** 2
    return np.add.reduceat(power, np.arange(0, power.shape[1], BAND_BINS), axis=1, dtype=float)
