"""Duration, voiced segments and voice quality (sections 3.3, 3.6 and 3.7)."""

import dataclasses
from typing import Any

import numpy as np

from emolab.dsp.audio import RATE
from emolab.dsp.energy import zero_crossings
from emolab.dsp.framing import SHORT_FRAME
from emolab.dsp.harmonicity import harmonicity
from emolab.dsp.series import ratio, run_seconds, share
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.statistics import ContourGroup, Series


@dataclasses.dataclass(frozen=True)
class Duration(contours.PitchedGroup, ContourGroup):
    name = "vogt.duration"
    pitch: str = "praat"
    scalars = (
        Column("length", "s", "length of the utterance"),
        Column("zcr", "1/s", "zero crossings per second"),
        Column("pause_share", "1", "share of frames that are not speech, by their energy"),
        Column("unvoiced_share", "1", "share of frames without pitch"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        return {
            "length": len(utterance.samples) / RATE,
            "zcr": share(zero_crossings(contours.signal(utterance).samples)) * RATE,
            "pause_share": share(~contours.activity(utterance, SHORT_FRAME)),
            "unvoiced_share": share(np.isnan(contours.f0(utterance, self.pitch))),
        }


@dataclasses.dataclass(frozen=True)
class VoicedSegments(contours.PitchedGroup, ContourGroup):
    name = "vogt.voiced_segments"
    pitch: str = "praat"
    series = (
        Series("voiced", "s", "the length of voiced segments"),
        Series("unvoiced", "s", "the length of unvoiced segments"),
    )
    scalars = (Column("count_share", "1", "voiced segments per frame"),)

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        unvoiced = np.isnan(contours.f0(utterance, self.pitch))
        lengths = run_seconds(~unvoiced)
        return {
            "voiced": lengths,
            "unvoiced": run_seconds(unvoiced),
            "count_share": ratio(len(lengths), len(unvoiced)),
        }


@dataclasses.dataclass(frozen=True)
class VoiceQuality(contours.PitchedGroup, ContourGroup):
    name = "vogt.voice_quality"
    pitch: str = "praat"
    series = (Series("hnr", "dB", "the harmonics-to-noise ratio"),)
    scalars = (
        Column("jitter", "1", "mean difference of consecutive periods over the mean period"),
        Column("shimmer", "1", "mean difference of consecutive amplitudes over the mean amplitude"),
        Column("pulse_rate", "1/s", "glottal pulses per second"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        # Praat is slow to load, and a run from the cache needs only the columns.
        from emolab.dsp.praat import perturbation

        samples = contours.signal(utterance).samples
        jitter, shimmer, pulses = perturbation(samples, contours.f0(utterance, self.pitch))
        return {
            "hnr": harmonicity(samples),
            "jitter": jitter,
            "shimmer": shimmer,
            "pulse_rate": ratio(pulses, len(samples) / RATE),
        }
