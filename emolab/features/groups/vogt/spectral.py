"""Energy, spectrum and cepstrum, all from 16 ms frames (sections 3.2, 3.4 and 3.5)."""

import dataclasses
from typing import Any

import numpy as np

from emolab.dsp import spectrum
from emolab.dsp.cepstrum import COEFFICIENTS, mfcc
from emolab.dsp.conditioning import TOP_HZ
from emolab.dsp.framing import SHORT_FRAME
from emolab.dsp.series import maxima, peak_position, share
from emolab.errors import UserError
from emolab.features import contours
from emolab.features.group import Column, FeatureGroup, Utterance
from emolab.features.groups.vogt.derived import (
    BETWEEN_EXTREMA,
    DERIVED,
    between_extrema,
    declare,
    orders_and_extrema,
)
from emolab.features.statistics import NINE, STATISTICS, ContourGroup, Series, summarise_blocks

CEPSTRA = {f"c{k:02}.": f"MFCC {k}" for k in range(1, COEFFICIENTS + 1)}
CEPSTRA["average."] = "the average of the MFCCs"
PER_CEPSTRUM = [name for name in DERIVED if name not in BETWEEN_EXTREMA]
_NINE = [list(STATISTICS).index(name) for name in NINE.split()]


#: Quieter frames are mostly floor or dither, and have no spectrum to speak of.
AUDIBLE_DB = -50


def _silence_as_gaps(values: np.ndarray, utterance: Utterance) -> np.ndarray:
    return contours.only(values, contours.level(utterance, SHORT_FRAME) > AUDIBLE_DB)


def _less_speech_mean(values: np.ndarray, utterance: Utterance) -> np.ndarray:
    """Subtract the mean over the speech frames: pauses say nothing of the gain or the channel."""
    speech = contours.activity(utterance, SHORT_FRAME)
    return values - (values[..., speech].mean(axis=-1, keepdims=True) if speech.any() else np.nan)


@dataclasses.dataclass(frozen=True)
class Energy(ContourGroup):
    name = "vogt.energy"
    series = tuple(declare("", "dB", "mean-adjusted energy", DERIVED))
    scalars = (
        Column("max_position", "1", "position of the highest energy among the frames"),
        Column("maxima_share", "1", "local maxima of energy per frame"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        energy = _less_speech_mean(contours.level(utterance, SHORT_FRAME), utterance)
        return {
            **orders_and_extrema(energy),
            **between_extrema(energy),
            "max_position": peak_position(energy),
            "maxima_share": share(maxima(energy)),
        }


@dataclasses.dataclass(frozen=True)
class Spectrum(ContourGroup):
    name = "vogt.spectrum"
    series = (
        Series("width", "Hz", "the distance from the spectrum's 10th to its 90th percentile"),
        Series("extremes_slope", "dB/kHz", "the slope from the weakest to the strongest frequency"),
        Series("slope", "dB/kHz", "the slope of the spectrum's regression line"),
        Series("intercept", "dB", "the intercept of the spectrum's regression line"),
        Series("centre", "Hz", "the spectrum's centre of gravity"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        spectra = contours.spectra(utterance, SHORT_FRAME)
        slope, intercept = spectrum.regression_line(spectra, 0, TOP_HZ)
        measured = {
            "width": spectrum.percentile_width(spectra),
            "extremes_slope": spectrum.extremes_slope(spectra),
            "slope": slope,
            "intercept": intercept,
            "centre": spectrum.centre_of_gravity(spectra),
        }
        return {name: _silence_as_gaps(values, utterance) for name, values in measured.items()}


@dataclasses.dataclass(frozen=True)
class Cepstrum(FeatureGroup):
    name = "vogt.cepstrum"
    adapt_channel: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.adapt_channel, bool):
            raise UserError(f"adapt_channel must be true or false, not {self.adapt_channel!r}.")

    def columns(self) -> list[Column]:
        return [
            column
            for prefix, meaning in CEPSTRA.items()
            for series in declare(prefix, "dB", meaning, PER_CEPSTRUM)
            for column in series.columns()
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        cepstra = _silence_as_gaps(mfcc(contours.spectra(utterance, SHORT_FRAME)), utterance)
        if self.adapt_channel:
            cepstra = _less_speech_mean(cepstra, utterance)
        derived = orders_and_extrema(np.vstack([cepstra, cepstra.mean(axis=0)]))
        summary = summarise_blocks([derived[name] for name in PER_CEPSTRUM])
        return summary[..., _NINE].swapaxes(0, 1).ravel()
