"""What the decoded audio itself shows: silence, clipping, brevity and copies."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab.digest import digest
from emolab.dsp.audio import RATE
from emolab.features.copies import SKETCH_SIZE, shared_identities, sketch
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
            *(Column(f"sketch{i}", "1", "see features.copies") for i in range(SKETCH_SIZE)),
        )

    def __call__(self, utterance: Utterance) -> np.ndarray:
        samples = utterance.samples
        low, high = float(samples.min()), float(samples.max())
        magnitude = max(-low, high)
        at_ceiling = np.count_nonzero(np.abs(samples) >= 0.99 * magnitude) / len(samples)
        return np.array(
            [
                len(samples) / RATE,
                (high - low) / 2,
                at_ceiling,
                int(digest(samples)[:13], 16),
                *sketch(samples),
            ]
        )


def identities(audio: pd.DataFrame) -> np.ndarray:
    """A number per row that its copies share, from the columns of `Inspection`."""
    exact, seconds = audio["audio.identity"].to_numpy(), audio["audio.seconds"].to_numpy()
    return shared_identities(exact, seconds, audio.filter(like="audio.sketch").to_numpy())


def suspects(audio: pd.DataFrame) -> pd.DataFrame:
    """A boolean column per kind of suspect utterance, from the columns of `Inspection`."""
    silent = audio["audio.peak"] < SILENT_PEAK
    short = audio["audio.seconds"] < SHORT_SECONDS
    return pd.DataFrame(
        {
            "silent": silent,
            "very short": short,
            "clipped": (audio["audio.clipped"] > CLIPPED_SHARE) & ~silent & ~short,
        }
    )


def speechless(audio: pd.DataFrame) -> np.ndarray:
    return suspects(audio)[["silent", "very short"]].any(axis=1).to_numpy()
