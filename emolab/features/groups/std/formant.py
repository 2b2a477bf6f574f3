"""Articulation: the frequencies and bandwidths of four formants in voiced frames."""

import dataclasses
from typing import Any

import numpy as np

from emolab.features import contours
from emolab.features.group import Utterance
from emolab.features.statistics import ContourGroup, Series

NUMBERS = (1, 2, 3, 4)


@dataclasses.dataclass(frozen=True)
class Formant(contours.PitchedGroup, ContourGroup):
    name = "std.formant"
    series = (
        *(Series(f"f{k}", "log2 Hz", f"formant {k}", "mean median sd p10 p90") for k in NUMBERS),
        *(Series(f"b{k}", "log2 Hz", f"the bandwidth of formant {k}", "mean sd") for k in NUMBERS),
        *(
            Series(f"f{k}_step", "octave", f"formant {k}'s movement between frames", "median")
            for k in NUMBERS[:3]
        ),
        Series("vowel_space", "octave", "the distance from the mean of F1 and F2", "mean"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        voiced = contours.voicing(utterance, self.pitch).voiced
        found = contours.formants(utterance, self.pitch)
        frequencies = np.log2(contours.spread(found.frequencies, voiced)).T
        vowels = frequencies[:2, ~np.isnan(frequencies[0])]
        centre = vowels.sum(axis=1, keepdims=True) / max(vowels.shape[1], 1)
        measured = {"vowel_space": np.hypot(*(vowels - centre))}
        for k, frequency, bandwidth in zip(NUMBERS, frequencies, found.bandwidths.T, strict=True):
            measured[f"f{k}"] = frequency
            measured[f"b{k}"] = np.log2(bandwidth)
            measured[f"f{k}_step"] = np.abs(np.diff(frequency))
        return measured
