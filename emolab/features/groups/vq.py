"""Yang and Lugger's 83 voice quality features: the slope and periodicity of the glottal source."""

import dataclasses
from itertools import pairwise
from typing import Any

import numpy as np

from emolab.dsp import harmonics
from emolab.dsp.framing import FRAME, blockwise
from emolab.dsp.lpc import Formants
from emolab.dsp.pitch import semitones
from emolab.dsp.series import course, share
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.statistics import ContourGroup, Series

#: Lugger and Yang's gradients: the harmonic that each compares with H1, and what it stands for.
GRADIENTS = {
    "oqg": ("h2", "the open quotient gradient"),
    "gog": ("a1", "the glottal opening gradient"),
    "skg": ("a2", "the skewness gradient"),
    "rcg": ("a3", "the rate of closure gradient"),
}
OCTAVE_PAIRS = ("h1_h2", "h2_h4", "h1_a1", "h1_a2", "h1_a3", "h1_a4", "h2_a2", "h2_a3")
RADIATED_PAIRS = ("h1_h2", "h2_h4", "h1_a1", "h1_a2", "h1_a3")
PERIODICITY_EDGES_HZ = (0, 500, 1000, 2000, 3500, 5000)
PERIODICITIES = tuple(
    Series(
        f"periodicity_{low}_{high}hz",
        "1",
        f"the autocorrelation of {low} to {high} Hz at the pitch period",
        "mean sd",
    )
    for low, high in pairwise(PERIODICITY_EDGES_HZ)
)
TRENDS = {"cpp": "dB", "h1_h2": "dB/octave", "h1_a3": "dB/octave"}
ROBUST_STATISTICS = "median iqr p10 p90"


def _pair_label(pair: str) -> str:
    return pair.upper().replace("_", " − ")


@dataclasses.dataclass(frozen=True)
class VoiceQuality(contours.PitchedGroup, ContourGroup):
    name = "vq"
    series = (
        *(
            Series(
                name,
                "dB/kHz",
                f"{meaning}, H1 − {peak.upper()} over their distance",
                ROBUST_STATISTICS,
            )
            for name, (peak, meaning) in GRADIENTS.items()
        ),
        Series("ic", "1", "the incompleteness of closure, B1/F1", ROBUST_STATISTICS),
        *(
            Series(pair, "dB/octave", f"the source's {_pair_label(pair)} per octave", "mean sd")
            for pair in OCTAVE_PAIRS
        ),
        *(
            Series(f"raw_{pair}", "dB", f"{_pair_label(pair)} without compensation", "mean sd")
            for pair in RADIATED_PAIRS
        ),
        *(Series(f"b{k}_f{k}", "1", f"the bandwidth ratio B{k}/F{k}", "median") for k in (2, 3, 4)),
        *PERIODICITIES,
        Series("cpp", "dB", "cepstral peak prominence", "mean sd p10 p90"),
        Series("h1_share", "dB", "the first harmonic's share of the power", "mean sd p10 p90"),
        Series("jitter", "log2 st", "the deviation of pitch from adjacent frames", "mean sd"),
        Series("shimmer", "log2 dB", "the deviation of level from adjacent frames", "mean sd"),
        Series("source_step", "dB", "the change of the source's H1 − H2 between frames", "median"),
        Series("loud_cpp", "dB", "cepstral peak prominence in the loudest voicing", "mean"),
        Series("loud_h1_h2", "dB", "the source's H1 − H2 in the loudest voicing", "mean"),
        Series("loud_h1_a3", "dB/octave", "the source's H1 − A3 in the loudest voicing", "mean"),
        Series("subharmonic", "dB", "the power at F0/2 and 3·F0/2 over H1 and H2", "mean sd p90"),
    )
    scalars = (
        *(
            Column(f"{name}_trend", unit, f"rise of the regression line of {name}")
            for name, unit in TRENDS.items()
        ),
        Column("entangled_share", "1", "share of voiced frames where F0 is not below F1 − B1"),
        Column("break_share", "1", "share of voiced frames where pitch leaps over 3 semitones"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        pitch = contours.f0(utterance, self.pitch)
        voiced = ~np.isnan(pitch)
        f0 = pitch[voiced]
        spectra = harmonics.harmonic_spectra(contours.signal(utterance).samples, pitch)
        formants = contours.formants(utterance, self.pitch)
        has_formants = ~np.isnan(formants.frequencies[:, 0])
        formants = Formants(formants.frequencies[has_formants], formants.bandwidths[has_formants])
        source_measures = _gradients(
            harmonics.glottal_source(spectra[has_formants], f0[has_formants], formants)
        )
        ratios = (formants.bandwidths / formants.frequencies).T
        source_measures.update(zip(("ic", "b2_f2", "b3_f3", "b4_f4"), ratios, strict=True))
        measured = source_measures | _periodicity(spectra, f0)
        # The statistics ignore the frames' positions, so only these must go back on the grid.
        for name in TRENDS:
            values = (
                contours.spread(measured[name], has_formants)
                if name in source_measures
                else measured[name]
            )
            measured[name] = contours.spread(values, voiced)

        level = contours.only(contours.level(utterance, FRAME), voiced)
        loud = level > np.fmax.reduce(level, initial=-np.inf) - 6
        pitch_semitones = semitones(pitch)
        steps = np.diff(pitch_semitones)
        margin = formants.frequencies[:, 0] - formants.bandwidths[:, 0]
        return {
            **measured,
            **{f"loud_{name}": measured[name][loud] for name in TRENDS},
            **{f"{name}_trend": course(measured[name])[0] for name in TRENDS},
            "jitter": _perturbation(pitch_semitones),
            "shimmer": _perturbation(level),
            "source_step": np.abs(np.diff(measured["h1_h2"])),
            "entangled_share": share(f0[has_formants] >= margin),
            "break_share": share(np.abs(steps[~np.isnan(steps)]) > 3),
        }


def _gradients(source: harmonics.Source) -> dict[str, np.ndarray]:
    hz, radiated, compensated = (dict(zip(harmonics.PEAKS, part.T, strict=True)) for part in source)
    gradients = {
        name: (compensated["h1"] - compensated[peak]) / (hz[peak] - hz["h1"]) * 1000
        for name, (peak, _) in GRADIENTS.items()
    }
    for pair in OCTAVE_PAIRS:
        low, high = pair.split("_")
        octaves = np.log2(hz[high] / hz[low])
        gradients[pair] = (compensated[low] - compensated[high]) / contours.only(
            octaves, octaves > 0
        )
    for pair in RADIATED_PAIRS:
        low, high = pair.split("_")
        gradients[f"raw_{pair}"] = radiated[low] - radiated[high]
    return gradients


def _periodicity(spectra: np.ndarray, f0: np.ndarray) -> dict[str, np.ndarray]:
    bands = blockwise(
        lambda block, f0: harmonics.band_periodicity(block, f0, PERIODICITY_EDGES_HZ), spectra, f0
    )
    first = harmonics.harmonic_levels(spectra, f0, np.ones((1, 1)))[:, 0]
    halves = harmonics.harmonic_levels(spectra, f0 / 2, np.array([[1, 2, 3, 4]]))
    return {
        **{series.name: band for series, band in zip(PERIODICITIES, bands.T, strict=True)},
        "cpp": blockwise(harmonics.cepstral_prominence, spectra, f0),
        "h1_share": first - 10 * np.log10(spectra.sum(axis=1)),
        "subharmonic": (halves[:, ::2] - halves[:, 1::2]).mean(axis=1),
    }


def _perturbation(contour: np.ndarray) -> np.ndarray:
    """The distance of each value from the mean of its neighbours, in log2; 0.01 is noise."""
    return np.log2(np.abs(np.diff(contour, 2)) / 2 + 0.01)
