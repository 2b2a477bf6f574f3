"""A made-up utterance whose features show whether a group still computes what it once did."""

import numpy as np

from emolab.dsp.audio import RATE

# Other processors round differently, and that may tip a few features over a threshold.
TOLERANCE = 0.05  # of a feature's standard deviation in training
DIFFERING_SHARE = 0.1


def probe_samples() -> np.ndarray:
    """A second and a half of a gliding, swelling vowel in noise."""
    time = np.arange(RATE * 3 // 2) / RATE
    pitch = 150 + 40 * np.sin(2 * np.pi * 1.3 * time)
    harmonics = np.arange(1, 30)[:, None]
    gains = sum(1 / (1 + ((harmonics * pitch - f) / 120) ** 2) for f in (600, 1400, 2500, 3500))
    vowel = (gains / harmonics * np.sin(2 * np.pi * harmonics * np.cumsum(pitch) / RATE)).sum(
        axis=0
    )
    envelope = np.clip(np.sin(2 * np.pi * 2 * time) + 0.5, 0, None)
    noise = np.random.default_rng(0).normal(0, 0.002, len(time))
    return (0.3 * envelope * vowel + noise).astype(np.float32)


def agrees(now: np.ndarray, then: np.ndarray, spread: np.ndarray) -> bool:
    tolerance = TOLERANCE * spread + 1e-4 * np.abs(then)
    same = (np.abs(now - then) <= tolerance) | (np.isnan(now) & np.isnan(then))
    return bool(np.mean(~same) <= DIFFERING_SHARE)
