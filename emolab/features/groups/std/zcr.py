"""The zero-crossing rate of each frame."""

import dataclasses
from typing import Any

import numpy as np

from emolab.dsp.audio import RATE
from emolab.dsp.energy import zero_crossings
from emolab.dsp.framing import FRAME, frames
from emolab.features import contours
from emolab.features.group import Utterance
from emolab.features.statistics import ContourGroup, Series


@dataclasses.dataclass(frozen=True)
class ZeroCrossingRate(contours.PitchedGroup, ContourGroup):
    name = "std.zcr"
    series = (
        Series("speech", "log2 1/s", "the zero-crossing rate of speech", "mean sd p10 p90"),
        Series("voiced", "log2 1/s", "the zero-crossing rate of voiced frames", "mean median sd"),
        Series("unvoiced", "log2 1/s", "the zero-crossing rate of unvoiced frames", "mean sd"),
        Series("step", "octave", "the zero-crossing rate's change between frames", "mean"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        voicing = contours.voicing(utterance, self.pitch)
        counts = frames(zero_crossings(contours.signal(utterance).samples)).sum(axis=1)
        rate = contours.only(np.log2(np.maximum(counts, 1) * RATE / FRAME), voicing.speech)
        return {
            "speech": rate,
            "voiced": rate[voicing.voiced],
            "unvoiced": rate[voicing.unvoiced],
            "step": np.abs(np.diff(rate)),
        }
