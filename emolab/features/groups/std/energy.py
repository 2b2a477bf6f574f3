"""Intensity: its level, its movement, and its distribution over frequency."""

import dataclasses
from itertools import pairwise
from typing import Any

import numpy as np

from emolab.dsp import spectrum
from emolab.dsp.conditioning import TOP_HZ
from emolab.dsp.energy import modulation_depths
from emolab.dsp.framing import FRAME
from emolab.dsp.pitch import semitones
from emolab.dsp.series import correlation, course, peak_position, smooth, velocity
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.statistics import ContourGroup, Series

#: About two critical bands each.
VOICED_EDGES_HZ = (0, 250, 500, 750, 1000, 1400, 2000, 2700, 3700, 5000, TOP_HZ)
UNVOICED_EDGES_HZ = (0, 500, 1000, 2000, 4000, TOP_HZ)
#: The rates of phrases, of stress, of syllables and of phones.
MODULATION_EDGES_HZ = (1, 2, 4, 8, 16, 32)
FLUX_EDGES_HZ = (0, 400, 800, 1300, 2000, 3000, 4500, TOP_HZ)


def _bands(kind: str, edges: tuple[int, ...], statistics: str) -> tuple[Series, ...]:
    meaning = "the share of {} to {} Hz in the power of {} frames"
    return tuple(
        Series(f"{kind}_{low}_{high}hz", "dB", meaning.format(low, high, kind), statistics)
        for low, high in pairwise(edges)
    )


VOICED_BANDS = _bands("voiced", VOICED_EDGES_HZ, "mean sd")
UNVOICED_BANDS = _bands("unvoiced", UNVOICED_EDGES_HZ, "mean")
MODULATIONS = tuple(
    Column(f"modulation_{low}_{high}hz", "dB", f"RMS swing of the level at {low} to {high} Hz")
    for low, high in pairwise(MODULATION_EDGES_HZ)
)


@dataclasses.dataclass(frozen=True)
class Energy(contours.PitchedGroup, ContourGroup):
    name = "std.energy"
    series = (
        Series("level", "dB FS", "the level of speech", "mean median max p10 p90 sd iqr skew"),
        Series("voiced", "dB", "voiced frames' level relative to the loudest", "mean p90 sd skew"),
        Series("unvoiced", "dB", "unvoiced frames' level relative to the loudest", "mean p90 sd"),
        Series("nuclei", "dB", "syllable peaks' level relative to the loudest", "mean sd"),
        Series("rise_speed", "log2 dB/s", "the steepness of rises in level", "mean p90"),
        Series("fall_speed", "log2 dB/s", "the steepness of falls in level", "mean p90"),
        *VOICED_BANDS,
        *UNVOICED_BANDS,
        Series("alpha", "dB", "voiced power at 1-5 kHz over that below 1 kHz", "mean p10 p90"),
        Series("nuclei_alpha", "dB", "that alpha ratio at syllable peaks", "mean"),
        Series("hammarberg", "dB", "the voiced peak below 2 kHz over that at 2-5 kHz", "mean sd"),
        Series("low_slope", "dB/kHz", "the voiced spectrum's slope at 60-500 Hz", "mean sd"),
        Series("mid_slope", "dB/kHz", "the voiced spectrum's slope at 500-1500 Hz", "mean sd"),
        Series("high_slope", "dB/kHz", "the voiced spectrum's slope at 1.5-7 kHz", "mean"),
        Series("centroid", "log2 Hz", "the voiced spectrum's centre of gravity", "mean sd"),
        Series("flatness", "dB", "the voiced spectrum's flatness", "mean sd"),
        Series("voiced_flux", "log2 dB", "the change of spectral shape in voicing", "mean sd"),
        Series("unvoiced_flux", "log2 dB", "the change of spectral shape when unvoiced", "mean"),
    )
    scalars = (
        *MODULATIONS,
        Column("trend", "dB", "rise of the voiced level's regression line over the utterance"),
        Column("arch", "dB", "height of the voiced level's regression parabola above its chord"),
        Column("max_position", "1", "position of the loudest frame within the speech"),
        Column("alpha_trend", "dB", "rise of the alpha ratio's regression line"),
        Column("pitch_correlation", "1", "correlation of level with pitch"),
        Column("alpha_correlation", "1", "correlation of level with the alpha ratio"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        voicing = contours.voicing(utterance, self.pitch)
        level = contours.level(utterance, FRAME)
        slope = velocity(smooth(level))[voicing.speech[1:]]
        voiced_level = contours.only(level, voicing.voiced)
        trend, arch, _ = course(voiced_level)
        depths = modulation_depths(level[voicing.span], MODULATION_EDGES_HZ)
        balance = _balance(contours.spectra(utterance, FRAME), voicing)
        alpha = contours.spread(balance["alpha"], voicing.voiced)
        nuclei = contours.nuclei(utterance, self.pitch)
        return {
            "level": level[voicing.speech] + contours.signal(utterance).peak_level,
            "voiced": voiced_level,
            "unvoiced": level[voicing.unvoiced],
            "nuclei": level[nuclei],
            "nuclei_alpha": alpha[nuclei],
            # Movement of under 1 dB/s is none, and its logarithm would be an outlier.
            "rise_speed": np.log2(slope[slope > 1]),
            "fall_speed": np.log2(-slope[slope < -1]),
            **balance,
            **{column.name: depth for column, depth in zip(MODULATIONS, depths, strict=True)},
            "trend": trend,
            "arch": arch,
            "max_position": peak_position(level[voicing.span]),
            "alpha_trend": course(alpha)[0],
            "pitch_correlation": correlation(level, semitones(contours.f0(utterance, self.pitch))),
            "alpha_correlation": correlation(level, alpha),
        }


@dataclasses.dataclass(frozen=True)
class RelativeEnergy(Energy):
    """Without the five columns that move with the recording gain."""

    series = (Energy.series[0]._replace(statistics="sd iqr skew"), *Energy.series[1:])

    def definition(self) -> dict[str, Any]:
        return super().definition() | {"absolute_level": False}


def _balance(spectra: np.ndarray, voicing: contours.Voicing) -> dict[str, np.ndarray]:
    voiced = spectra[voicing.voiced]
    shares = [
        *spectrum.band_levels(voiced, VOICED_EDGES_HZ),
        *spectrum.band_levels(spectra[voicing.unvoiced], UNVOICED_EDGES_HZ),
    ]
    below, above = spectrum.band_levels(voiced, (0, 1000, 5000))
    change = np.diff(spectrum.band_levels(spectra, FLUX_EDGES_HZ)).std(axis=0)
    flux = np.log2(change + 0.1)
    return {
        **{band.name: row for band, row in zip(VOICED_BANDS + UNVOICED_BANDS, shares, strict=True)},
        "alpha": above - below,
        "hammarberg": spectrum.hammarberg_index(voiced),
        "low_slope": spectrum.regression_line(voiced, 60, 500)[0],
        "mid_slope": spectrum.regression_line(voiced, 500, 1500)[0],
        "high_slope": spectrum.regression_line(voiced, 1500, TOP_HZ)[0],
        "centroid": np.log2(spectrum.centre_of_gravity(voiced)),
        "flatness": spectrum.flatness(voiced),
        "voiced_flux": flux[voicing.voiced[1:]],
        "unvoiced_flux": flux[voicing.unvoiced[1:]],
    }
