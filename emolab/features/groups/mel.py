"""Features of the mel spectrogram: MFCCs, deltas, their covariance, and modulations."""

import dataclasses
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from emolab.dsp.framing import FRAME
from emolab.dsp.modulation import ripple_depths
from emolab.dsp.series import delta, log_covariance
from emolab.dsp.spectrum import COEFFICIENTS, FILTERS, cepstra, mel_levels
from emolab.features import contours
from emolab.features.group import Column, FeatureGroup, Utterance, once
from emolab.features.statistics import ContourGroup, Series

CEPSTRA = {f"c{k:02}": f"MFCC {k}" for k in range(COEFFICIENTS + 1)}
DELTAS = {f"delta_{name}": f"the slope of {meaning}" for name, meaning in CEPSTRA.items()}
#: Typical magnitudes of an MFCC and of its delta. Dividing by them puts both on one scale.
CEPSTRUM_DB, DELTA_DB_PER_SECOND = 5, 150
UPPER_TRIANGLE = np.triu_indices(len(CEPSTRA | DELTAS))
#: Cycles per mel band, from the broadest ripple to the finest.
RIPPLES = {"flat": 0.0} | {
    f"{direction}_{rank}": sign * density
    for rank, density in enumerate((0.06, 0.12, 0.24, 0.4), 1)
    for direction, sign in [("rising", 1), ("falling", -1)]
}
RATES_HZ = (2, 4, 8, 16, 32)
REGION_BANDS = 4
RIPPLE_FLOOR_DB = 0.002


@once
def levels(utterance: Utterance) -> np.ndarray:
    return mel_levels(contours.spectra(utterance, FRAME))


@once
def coefficients(utterance: Utterance) -> np.ndarray:
    return cepstra(levels(utterance))


@dataclasses.dataclass(frozen=True)
class Cepstrum(contours.PitchedGroup, ContourGroup):
    name = "mel.cepstrum"
    series = tuple(
        Series(f"{kind}_{name}", "dB", f"{meaning} in {frames}", statistics)
        for kind, frames, statistics in [
            ("voiced", "voiced frames", "mean sd p10 median p90"),
            ("unvoiced", "unvoiced frames", "mean sd"),
            ("loud", "the louder half of the speech", "mean sd"),
        ]
        for name, meaning in CEPSTRA.items()
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        voicing = contours.voicing(utterance, self.pitch)
        level = contours.level(utterance, FRAME)
        middle = np.median(level[voicing.speech]) if voicing.speech.any() else np.inf
        loud = voicing.speech & (level >= middle)
        masks = {"voiced": voicing.voiced, "unvoiced": voicing.unvoiced, "loud": loud}
        return {
            f"{kind}_{name}": row
            for kind, mask in masks.items()
            for name, row in zip(CEPSTRA, coefficients(utterance)[:, mask], strict=True)
        }


@dataclasses.dataclass(frozen=True)
class Change(contours.PitchedGroup, ContourGroup):
    name = "mel.change"
    series = tuple(
        Series(f"{kind}_b{band:02}", unit, f"the {kind} of mel band {band}'s level", statistics)
        for kind, unit, statistics in [
            ("slope", "dB/s", "p10 q1 median q3 p90 sd skew"),
            ("curvature", "dB/s²", "iqr sd skew"),
        ]
        for band in range(1, FILTERS + 1)
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        slopes = delta(levels(utterance))
        rows = np.vstack([slopes, delta(slopes)])[:, contours.voicing(utterance, self.pitch).speech]
        return {series.name: row for series, row in zip(self.series, rows, strict=True)}


@dataclasses.dataclass(frozen=True)
class Covariance(contours.PitchedGroup):
    name = "mel.covariance"

    def columns(self) -> list[Column]:
        meanings = CEPSTRA | DELTAS
        return [
            Column(f"{a}_{b}", "1", f"log-covariance of {meanings[a]} and {meanings[b]} in speech")
            for a, b in combinations_with_replacement(meanings, 2)
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        static = coefficients(utterance)
        rows = np.vstack([static / CEPSTRUM_DB, delta(static) / DELTA_DB_PER_SECOND])
        speech = contours.voicing(utterance, self.pitch).speech
        return log_covariance(rows[:, speech])[UPPER_TRIANGLE]


@dataclasses.dataclass(frozen=True)
class Modulation(contours.PitchedGroup):
    name = "mel.modulation"

    def columns(self) -> list[Column]:
        return [
            Column(
                f"{ripple}_{rate}hz_b{first:02}",
                "log2 dB",
                f"depth of ripples of {density} cycles per band at {rate} Hz, "
                f"in mel bands {first} to {first + REGION_BANDS - 1}",
            )
            for (ripple, density), rate, first in product(
                RIPPLES.items(), RATES_HZ, range(1, FILTERS + 1, REGION_BANDS)
            )
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        voicing = contours.voicing(utterance, self.pitch)
        if not voicing.speech.any():
            return np.full(len(self.columns()), np.nan)
        spectrogram, is_speech = levels(utterance)[:, voicing.span], voicing.speech[voicing.span]
        depths = ripple_depths(spectrogram, is_speech, list(RIPPLES.values()), RATES_HZ)
        return np.log2(depths.reshape(-1, REGION_BANDS).mean(axis=1) + RIPPLE_FLOOR_DB)


def parts(pitch: str = "rapt") -> list[FeatureGroup]:
    return [part(pitch) for part in (Cepstrum, Change, Covariance, Modulation)]
