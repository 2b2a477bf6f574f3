"""Timing: the lengths of voiced, unvoiced and silent stretches, and the rate of speech."""

import dataclasses
from typing import Any

import numpy as np

from emolab.dsp.framing import HOP_SECONDS
from emolab.dsp.series import ratio, run_seconds, runs, share
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.statistics import ContourGroup, Series


@dataclasses.dataclass(frozen=True)
class Duration(contours.PitchedGroup, ContourGroup):
    name = "std.duration"
    series = (
        Series("voiced", "log2 s", "the length of voiced stretches", "mean median sd max"),
        Series("unvoiced", "log2 s", "the length of unvoiced stretches", "mean sd max"),
        Series("pause", "log2 s", "the length of pauses", "mean max"),
        Series("speech", "log2 s", "the length of stretches between pauses", "mean max"),
        Series("syllable", "log2 s", "the time between syllable peaks", "mean sd"),
    )
    scalars = (
        Column("span", "log2 s", "time from the first frame of speech to the last"),
        Column("voiced_share", "1", "share of the speech frames that are voiced"),
        Column("pause_share", "1", "share of the span that is pause"),
        Column("voiced_rate", "1/s", "voiced stretches per second of the span"),
        Column("pause_rate", "1/s", "pauses per second of the span"),
        Column("syllable_rate", "1/s", "syllable peaks per second of the span"),
        Column("articulation_rate", "1/s", "syllable peaks per second of voicing"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        voicing = contours.voicing(utterance, self.pitch)
        nuclei = contours.nuclei(utterance, self.pitch)
        span = np.count_nonzero(voicing.span) * HOP_SECONDS
        masks = {**voicing._asdict(), "speech": voicing.speech}
        return {
            **{kind: np.log2(run_seconds(mask)) for kind, mask in masks.items()},
            "syllable": np.log2(np.diff(nuclei) * HOP_SECONDS),
            "span": np.log2(span or np.nan),
            "voiced_share": share(voicing.voiced[voicing.speech]),
            "pause_share": share(voicing.pause[voicing.span]),
            "voiced_rate": ratio(len(runs(voicing.voiced)[0]), span),
            "pause_rate": ratio(len(runs(voicing.pause)[0]), span),
            "syllable_rate": ratio(len(nuclei), span) if len(nuclei) else np.nan,
            "articulation_rate": ratio(len(nuclei), np.count_nonzero(voicing.voiced) * HOP_SECONDS),
        }
