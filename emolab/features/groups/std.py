"""Yang and Lugger's 192 standard features (their section 3.1)."""

import dataclasses
from itertools import pairwise
from typing import Any

import numpy as np

from emolab.dsp import spectrum
from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import TOP_HZ
from emolab.dsp.energy import modulation_depths, zero_crossings
from emolab.dsp.framing import FRAME, HOP_SECONDS, frames
from emolab.dsp.pitch import semitones
from emolab.dsp.series import (
    correlation,
    course,
    peak_position,
    ratio,
    run_seconds,
    runs,
    share,
    smooth,
    velocity,
)
from emolab.features import contours
from emolab.features.group import Column, FeatureGroup, Utterance
from emolab.features.statistics import ContourGroup, Series

#: Slower movement, in semitones per second, is a plateau.
PLATEAU_SLOPE = 8
#: The first and the last 100 ms of voicing stand for the boundary tones.
BOUNDARY_FRAMES = 10
PITCH_STATISTICS = "mean median min max range sd iqr"


@dataclasses.dataclass(frozen=True)
class Pitch(contours.PitchedGroup, ContourGroup):
    name = "std.pitch"
    series = (
        Series("all", "st", "pitch", f"{PITCH_STATISTICS} p10 p90 skew"),
        Series("rise", "st", "pitch in rises", PITCH_STATISTICS),
        Series("plateau", "st", "pitch on plateaus", PITCH_STATISTICS),
        Series("fall", "st", "pitch in falls", PITCH_STATISTICS),
        Series("slope", "st/s", "the slope of pitch", "median iqr"),
        Series("rise_speed", "log2 st/s", "the steepness of rises", "mean sd"),
        Series("fall_speed", "log2 st/s", "the steepness of falls", "mean sd"),
        Series("rise_length", "log2 s", "the length of rises", "mean"),
        Series("plateau_length", "log2 s", "the length of plateaus", "mean"),
        Series("fall_length", "log2 s", "the length of falls", "mean"),
        Series("rise_size", "log2 st", "the excursion of rises", "mean max"),
        Series("fall_size", "log2 st", "the excursion of falls", "mean max"),
        Series("onset", "st", "pitch above its mean in the first 100 ms of voicing", "median"),
        Series("offset", "st", "pitch above its mean in the last 100 ms of voicing", "median"),
        Series("reset", "st", "the size of pitch steps across unvoiced gaps", "median"),
        Series("bend", "st/s", "the absolute change of slope between frames", "median"),
    )
    scalars = (
        Column("rise_share", "1", "share of voiced frames in rises"),
        Column("fall_share", "1", "share of voiced frames in falls"),
        Column("trend", "st", "rise of the regression line over the utterance (declination)"),
        Column("arch", "st", "height of the regression parabola above its chord"),
        Column("residual", "st", "standard deviation of pitch about the regression line"),
        Column("max_position", "1", "position of the highest pitch among the voiced frames"),
        Column("min_position", "1", "position of the lowest pitch among the voiced frames"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        pitch = semitones(contours.f0(utterance, self.pitch))
        smoothed = smooth(pitch, 2)
        slope = velocity(smoothed)
        moving = ~np.isnan(slope)
        movements = {
            "rise": slope > PLATEAU_SLOPE,
            "plateau": np.abs(slope) <= PLATEAU_SLOPE,
            "fall": slope < -PLATEAU_SLOPE,
        }
        voiced = ~np.isnan(pitch)
        centred = pitch[voiced] - (pitch[voiced].mean() if voiced.any() else 0)
        starts, stops = runs(voiced)
        measured: dict[str, Any] = {
            "all": pitch,
            "slope": slope,
            "onset": centred[:BOUNDARY_FRAMES],
            "offset": centred[-BOUNDARY_FRAMES:],
            "reset": np.abs(smoothed[starts[1:]] - smoothed[stops[:-1] - 1]),
            "bend": np.abs(np.diff(slope)),
            "max_position": peak_position(smoothed),
            "min_position": peak_position(-smoothed),
            **dict(zip(("trend", "arch", "residual"), course(pitch), strict=True)),
        }
        for kind, mask in movements.items():
            measured[kind] = pitch[1:][mask]
            measured[f"{kind}_length"] = np.log2(run_seconds(mask))
        for kind in ("rise", "fall"):
            mask = movements[kind]
            starts, stops = runs(mask)
            measured[f"{kind}_speed"] = np.log2(np.abs(slope[mask]))
            measured[f"{kind}_size"] = np.log2(np.abs(smoothed[stops] - smoothed[starts]))
            measured[f"{kind}_share"] = share(mask[moving])
        return measured


#: About two critical bands each.
VOICED_EDGES_HZ = (0, 250, 500, 750, 1000, 1400, 2000, 2700, 3700, 5000, TOP_HZ)
UNVOICED_EDGES_HZ = (0, 500, 1000, 2000, 4000, TOP_HZ)
#: The rates of phrases, of stress, of syllables and of phones.
MODULATION_EDGES_HZ = (1, 2, 4, 8, 16, 32)
FLUX_EDGES_HZ = (0, 400, 800, 1300, 2000, 3000, 4500, TOP_HZ)


def _band_series(kind: str, edges: tuple[int, ...], statistics: str) -> tuple[Series, ...]:
    meaning = "the share of {} to {} Hz in the power of {} frames"
    return tuple(
        Series(f"{kind}_{low}_{high}hz", "dB", meaning.format(low, high, kind), statistics)
        for low, high in pairwise(edges)
    )


VOICED_BANDS = _band_series("voiced", VOICED_EDGES_HZ, "mean sd")
UNVOICED_BANDS = _band_series("unvoiced", UNVOICED_EDGES_HZ, "mean")
MODULATIONS = tuple(
    Column(f"modulation_{low}_{high}hz", "dB", f"RMS modulation of level at {low} to {high} Hz")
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
        Series("nuclei_alpha", "dB", "the alpha ratio at syllable peaks", "mean"),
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
        balance = _spectral_balance(contours.spectra(utterance, FRAME), voicing)
        alpha = contours.spread(balance["alpha"], voicing.voiced)
        nuclei = contours.nuclei(utterance, self.pitch)
        return {
            "level": level[voicing.speech] + contours.signal(utterance).peak_level,
            "voiced": voiced_level,
            "unvoiced": level[voicing.unvoiced],
            "nuclei": level[nuclei],
            "nuclei_alpha": alpha[nuclei],
            # A slope of under 1 dB/s is left out, because its logarithm would be an outlier.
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
    """`Energy` without the five columns that depend on the recording gain."""

    series = (Energy.series[0]._replace(statistics="sd iqr skew"), *Energy.series[1:])

    def definition(self) -> dict[str, Any]:
        return super().definition() | {"absolute_level": False}


def _spectral_balance(spectra: np.ndarray, voicing: contours.Voicing) -> dict[str, np.ndarray]:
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


FORMANT_NUMBERS = (1, 2, 3, 4)


@dataclasses.dataclass(frozen=True)
class Formant(contours.PitchedGroup, ContourGroup):
    name = "std.formant"
    series = (
        *(
            Series(f"f{k}", "log2 Hz", f"formant {k}", "mean median sd p10 p90")
            for k in FORMANT_NUMBERS
        ),
        *(
            Series(f"b{k}", "log2 Hz", f"the bandwidth of formant {k}", "mean sd")
            for k in FORMANT_NUMBERS
        ),
        *(
            Series(f"f{k}_step", "octave", f"formant {k}'s movement between frames", "median")
            for k in FORMANT_NUMBERS[:3]
        ),
        Series("vowel_space", "octave", "the distance from the mean of F1 and F2", "mean"),
    )

    def measure(self, utterance: Utterance) -> dict[str, Any]:
        voiced = contours.voicing(utterance, self.pitch).voiced
        tracks = contours.formants(utterance, self.pitch)
        frequencies = np.log2(contours.spread(tracks.frequencies, voiced)).T
        vowels = frequencies[:2, ~np.isnan(frequencies[0])]
        centre = vowels.sum(axis=1, keepdims=True) / max(vowels.shape[1], 1)
        measured = {"vowel_space": np.hypot(*(vowels - centre))}
        for k, frequency, bandwidth in zip(
            FORMANT_NUMBERS, frequencies, tracks.bandwidths.T, strict=True
        ):
            measured[f"f{k}"] = frequency
            measured[f"b{k}"] = np.log2(bandwidth)
            measured[f"f{k}_step"] = np.abs(np.diff(frequency))
        return measured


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


def parts(pitch: str = "rapt", absolute_level: bool = True) -> list[FeatureGroup]:
    energy = Energy if absolute_level else RelativeEnergy
    return [part(pitch) for part in (energy, Pitch, Duration, Formant, ZeroCrossingRate)]
