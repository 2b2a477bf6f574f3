"""Measurements for the checks: each clip's length, level, clipping, bandwidth and fingerprint."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd

from emolab._runtime.digests import samples_hash
from emolab.dsp.audio import FINDINGS, RATE
from emolab.dsp.bandwidth import estimate_bandwidth, estimate_bass
from emolab.dsp.fingerprint import FRAMES, fingerprint
from emolab.features.group import Column, FeatureGroup, Utterance

SILENT_PEAK = 1e-4  # -80 dB FS, which is no more than dither
SHORT_SECONDS = 0.1
CLIPPED_SHARE = 0.005


@dataclasses.dataclass(frozen=True)
class Inspection(FeatureGroup):
    """It is cached like features, so that a later run can check the audio without decoding it."""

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
            Column("cutoff", "Hz", "frequency at which the spectrum drops sharply, if it does"),
            Column("reach", "Hz", "highest frequency that certainly has sound"),
            Column("fundamental", "dB", "a low voice's F0 against its strongest harmonic"),
            Column("pitch", "Hz", "median F0 of the frames with a low voice"),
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
                samples_hash(samples),
                samples.std(),
                *(name in utterance.findings for name in FINDINGS),
                *estimate_bandwidth(samples),
                *estimate_bass(samples),
                *fingerprint(samples),
            ]
        )


def fingerprints(audio: pd.DataFrame) -> np.ndarray:
    """The columns of `Inspection` that identify each row's audio: its hash, then its fingerprint.

    They can be stored, and compared with later ones of the same `Inspection.version`.
    """
    return audio[["audio.identity", *(f"audio.frame{i}" for i in range(2 * FRAMES))]].to_numpy()


def suspects(audio: pd.DataFrame) -> pd.DataFrame:
    """A boolean column for each kind of suspect utterance, from the columns of `Inspection`."""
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


def utterance_names(rows: pd.DataFrame) -> list[str]:
    """Each row's file, followed by its start time if it is a later segment."""
    return [
        file if np.isnan(start) or not start else f"{file} at {start:g} s"
        for file, start in zip(rows["file"], rows["start"], strict=True)
    ]
