"""What the decoded audio itself shows: silence, clipping, brevity and copies."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.digest import digest
from emolab.dsp.audio import RATE
from emolab.features.group import Column, FeatureGroup, Utterance

SILENT_PEAK = 1e-4  # -80 dB of full scale: dither at most
SHORT_SECONDS = 0.1
CLIPPED_SHARE = 0.005


@dataclasses.dataclass(frozen=True)
class Inspection(FeatureGroup):
    """Cached like features, so that a warm run knows its audio without decoding it."""

    name = "audio"

    def columns(self) -> Sequence[Column]:
        return (
            Column("seconds", "s", "length"),
            Column("peak", "full scale", "half the distance from the lowest sample to the highest"),
            Column("clipped", "share", "samples within 1% of the largest magnitude"),
            Column("identity", "", "52 bits of the samples' hash, equal for the same audio"),
        )

    def __call__(self, utterance: Utterance) -> np.ndarray:
        samples = utterance.samples
        low, high = float(samples.min()), float(samples.max())
        magnitude = max(-low, high)
        at_ceiling = np.count_nonzero(np.abs(samples) >= 0.99 * magnitude) / len(samples)
        return np.array(
            [len(samples) / RATE, (high - low) / 2, at_ceiling, int(digest(samples)[:13], 16)]
        )


def suspects(audio: pd.DataFrame) -> pd.DataFrame:
    """A boolean column per kind of suspect utterance, from the columns of `Inspection`."""
    silent = audio["audio.peak"] < SILENT_PEAK
    short = audio["audio.seconds"] < SHORT_SECONDS
    identity = audio["audio.identity"]
    return pd.DataFrame(
        {
            "silent": silent,
            "very short": short,
            "clipped": (audio["audio.clipped"] > CLIPPED_SHARE) & ~silent & ~short,
            "duplicate": identity.duplicated(keep=False) & identity.notna(),
        }
    )
