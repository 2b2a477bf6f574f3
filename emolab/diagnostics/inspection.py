"""What the decoded audio itself shows: silence, clipping, brevity, bandwidth and copies."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab._runtime.digests import digest
from emolab.diagnostics.duplicates import copy_pairs, shared_identities
from emolab.dsp.audio import FINDINGS, RATE
from emolab.dsp.bandwidth import bandwidth
from emolab.dsp.bass import bass
from emolab.dsp.fingerprint import FRAMES, fingerprint
from emolab.features.group import Column, FeatureGroup, Utterance

SILENT_PEAK = 1e-4  # -80 dB of full scale: dither at most
SHORT_SECONDS = 0.1
CLIPPED_SHARE = 0.005


@dataclasses.dataclass(frozen=True)
class Inspection(FeatureGroup):
    """Cached like features, so that a warm run knows its audio without decoding it."""

    name = "audio"
    version = 3
    needs_float64 = True

    def columns(self) -> Sequence[Column]:
        return (
            Column("seconds", "s", "length"),
            Column("peak", "full scale", "half the distance from the lowest sample to the highest"),
            Column("clipped", "share", "samples within 1% of the largest magnitude"),
            Column("identity", "", "52 bits of the samples' hash, equal for the same audio"),
            Column("level", "full scale", "the samples' standard deviation"),
            *(Column(name, "", f"1 if {text}") for name, text in FINDINGS.items()),
            Column("cutoff", "Hz", "where the spectrum falls off a cliff, if it does"),
            Column("reach", "Hz", "how far up there is certainly sound"),
            Column("fundamental", "dB", "of a low voice, against its strongest harmonic"),
            Column("pitch", "Hz", "of the frames that show that"),
            *(Column(f"frame{i}", "", "see dsp.fingerprint") for i in range(2 * FRAMES)),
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
                samples.std(),
                *(name in utterance.findings for name in FINDINGS),
                *bandwidth(samples),
                *bass(samples),
                *fingerprint(samples),
            ]
        )


def fingerprints(audio: pd.DataFrame) -> np.ndarray:
    """All that it takes to know each row's audio again, from the columns of `Inspection`.

    They can be stored, and compared with later ones of the same `Inspection.version`.
    """
    return audio[["audio.identity", *(f"audio.frame{i}" for i in range(2 * FRAMES))]].to_numpy()


def identities(prints: np.ndarray, overlaps: np.ndarray | None = None) -> np.ndarray:
    """A number per row of `fingerprints` that its copies share.

    `overlaps` are pairs of rows known to share a stretch of one file. Taking them for copies would
    chain all the sliding windows of a recording into one.
    """
    pairs = copy_pairs(prints[:, 1:])
    if overlaps is not None:
        digits = [len(prints), 1]
        pairs = pairs[~np.isin(pairs @ digits, np.sort(overlaps) @ digits)]
    return shared_identities(prints[:, 0], pairs)


def duplicates_of(stored: np.ndarray, prints: np.ndarray) -> np.ndarray:
    """The mask of the rows of `prints` whose audio is among `stored`; both are `fingerprints`."""
    # Older models hold fingerprints that end before the levels.
    lacking = prints.shape[1] - stored.shape[1]
    stored = np.pad(stored, ((0, 0), (0, lacking)), constant_values=np.nan)
    shared = identities(np.concatenate([stored, prints]))
    return np.isin(shared[len(stored) :], shared[: len(stored)])


def suspects(audio: pd.DataFrame) -> pd.DataFrame:
    """A boolean column per kind of suspect utterance, from the columns of `Inspection`."""
    silent = audio["audio.peak"] < SILENT_PEAK
    short = audio["audio.seconds"] < SHORT_SECONDS
    return pd.DataFrame(
        {
            "silent": silent,
            "very short": short,
            "clipped": (audio["audio.clipped"] > CLIPPED_SHARE) & ~silent & ~short,
            **{text: audio[f"audio.{name}"] == 1 for name, text in FINDINGS.items()},
        }
    )
