"""Vogt and André's 1,451 features (their section 3)."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from emolab.dsp import spectrum
from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import TOP_HZ
from emolab.dsp.energy import zero_crossings
from emolab.dsp.framing import HOP_SECONDS, SHORT_FRAME
from emolab.dsp.harmonicity import harmonicity
from emolab.dsp.series import extrema, maxima, peak_position, ratio, run_seconds, share, velocity
from emolab.dsp.spectrum import COEFFICIENTS, mfcc
from emolab.errors import UserError
from emolab.features import contours
from emolab.features.group import Column, FeatureGroup, Utterance
from emolab.features.statistics import (
    NINE,
    STATISTICS,
    ContourGroup,
    Series,
    summarise,
    summarise_blocks,
)

#: The series that are derived from a contour, with templates for their unit and their meaning.
DERIVED = {
    "values": ("{}", "{}"),
    "maxima": ("{}", "the local maxima of {}"),
    "minima": ("{}", "the local minima of {}"),
    "difference": ("{}", "the absolute difference between adjacent extrema of {}"),
    "distance": ("s", "the time between adjacent extrema of {}"),
    "slope": ("{}/s", "the slope between adjacent extrema of {}"),
    "d1": ("{}/s", "the first derivative of {}"),
    "d1_maxima": ("{}/s", "the local maxima of the first derivative of {}"),
    "d1_minima": ("{}/s", "the local minima of the first derivative of {}"),
    "d2": ("{}/s²", "the second derivative of {}"),
    "d2_maxima": ("{}/s²", "the local maxima of the second derivative of {}"),
    "d2_minima": ("{}/s²", "the local minima of the second derivative of {}"),
}
BETWEEN_EXTREMA = ("difference", "distance", "slope")


def derived_series(prefix: str, unit: str, meaning: str, names: Iterable[str]) -> list[Series]:
    return [
        Series(prefix + name, DERIVED[name][0].format(unit), DERIVED[name][1].format(meaning))
        for name in names
    ]


def derivatives_and_extrema(values: np.ndarray) -> dict[str, np.ndarray]:
    """Contours (..., frames), their two derivatives, and the extrema of each, with NaN between."""
    first = velocity(values)
    derived = {"values": values, "d1": first, "d2": velocity(first)}
    for prefix, contour in zip(("", "d1_", "d2_"), list(derived.values()), strict=True):
        derived[f"{prefix}maxima"], derived[f"{prefix}minima"] = extrema(contour)
    return derived


def between_extrema(values: np.ndarray) -> dict[str, np.ndarray]:
    """The difference, time and slope from each local extremum of a contour to the next."""
    [turns] = (~np.isnan(np.fmax(*extrema(values)))).nonzero()
    heights = values[turns]
    change, seconds = heights[1:] - heights[:-1], (turns[1:] - turns[:-1]) * HOP_SECONDS
    return {"difference": np.abs(change), "distance": seconds, "slope": change / seconds}


PER_SCALE = ("values", "maxima", "minima", "difference", "slope", "d1", "d2")
NORMALISED = ("mean", "median", "q1", "q3")


@dataclasses.dataclass(frozen=True)
class Pitch(contours.PitchedGroup, ContourGroup):
    name = "vogt.pitch"
    pitch: str = "praat"
    series = (
        # The time between extrema is the same on every scale, and counts once.
        *derived_series("raw.", "Hz", "pitch", (*PER_SCALE, "distance")),
        *derived_series("log.", "ln Hz", "log pitch", PER_SCALE),
        *derived_series("centred.", "ln Hz", "log pitch minus its median", PER_SCALE),
    )
    scalars = (
        *(
            Column(f"normalised_{name}", "1", f"{STATISTICS[name]} of pitch, within its range")
            for name in NORMALISED
        ),
        Column("max_position", "1", "position of the highest pitch among the pitch values"),
        Column("min_position", "1", "position of the lowest pitch among the pitch values"),
        Column("maxima_share", "1", "local maxima per pitch value"),
        Column("minima_share", "1", "local minima per pitch value"),
        Column("rising_share", "1", "rising steps per pitch value"),
        Column("falling_share", "1", "falling steps per pitch value"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        f0 = contours.f0(utterance, self.pitch)
        log = np.log(f0)
        raw, log_summary = (dict(zip(STATISTICS, row, strict=True)) for row in summarise([f0, log]))
        scales = {"raw": f0, "log": log, "centred": log - log_summary["median"]}
        derived = derivatives_and_extrema(np.array(list(scales.values())))
        measured: dict[str, Any] = {}
        for row, (scale, values) in enumerate(scales.items()):
            measured |= {f"{scale}.{name}": rows[row] for name, rows in derived.items()}
            measured |= {f"{scale}.{name}": s for name, s in between_extrema(values).items()}
        for name in NORMALISED:
            measured[f"normalised_{name}"] = ratio(raw[name] - raw["min"], raw["range"])
        steps, count = np.diff(f0), np.count_nonzero(~np.isnan(f0))
        events = {
            "maxima": ~np.isnan(measured["raw.maxima"]),
            "minima": ~np.isnan(measured["raw.minima"]),
            "rising": steps > 0,
            "falling": steps < 0,
        }
        for name, mask in events.items():
            measured[f"{name}_share"] = ratio(np.count_nonzero(mask), count)
        return measured | {"max_position": peak_position(f0), "min_position": peak_position(-f0)}


CEPSTRA = {f"c{k:02}.": f"MFCC {k}" for k in range(1, COEFFICIENTS + 1)}
CEPSTRA["average."] = "the average of the MFCCs"
PER_CEPSTRUM = [name for name in DERIVED if name not in BETWEEN_EXTREMA]
_NINE = [list(STATISTICS).index(name) for name in NINE.split()]


#: Quieter frames are mostly the power floor or dither, so their spectrum is meaningless.
AUDIBLE_DB = -50


def _silence_as_gaps(values: np.ndarray, utterance: Utterance) -> np.ndarray:
    return contours.only(values, contours.level(utterance, SHORT_FRAME) > AUDIBLE_DB)


def _subtract_speech_mean(values: np.ndarray, utterance: Utterance) -> np.ndarray:
    """Subtract the mean over the speech frames, since pauses do not show the gain or channel."""
    speech = contours.activity(utterance, SHORT_FRAME)
    return values - (values[..., speech].mean(axis=-1, keepdims=True) if speech.any() else np.nan)


@dataclasses.dataclass(frozen=True)
class Energy(ContourGroup):
    name = "vogt.energy"
    series = tuple(derived_series("", "dB", "mean-adjusted energy", DERIVED))
    scalars = (
        Column("max_position", "1", "position of the highest energy among the frames"),
        Column("maxima_share", "1", "local maxima of energy per frame"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        energy = _subtract_speech_mean(contours.level(utterance, SHORT_FRAME), utterance)
        return {
            **derivatives_and_extrema(energy),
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
            for series in derived_series(prefix, "dB", meaning, PER_CEPSTRUM)
            for column in series.columns()
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        cepstra = _silence_as_gaps(mfcc(contours.spectra(utterance, SHORT_FRAME)), utterance)
        if self.adapt_channel:
            cepstra = _subtract_speech_mean(cepstra, utterance)
        derived = derivatives_and_extrema(np.vstack([cepstra, cepstra.mean(axis=0)]))
        summary = summarise_blocks([derived[name] for name in PER_CEPSTRUM])
        return summary[..., _NINE].swapaxes(0, 1).ravel()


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


def parts(pitch: str = "praat", adapt_channel: bool = True) -> list[FeatureGroup]:
    return [
        Pitch(pitch),
        Energy(),
        Duration(pitch),
        Spectrum(),
        Cepstrum(adapt_channel),
        VoicedSegments(pitch),
        VoiceQuality(pitch),
    ]
