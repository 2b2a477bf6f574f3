"""The voice report of phonetics and voice clinics, measured by Praat with its standard settings."""

import contextlib
import dataclasses
import warnings
from collections.abc import Iterator

import numpy as np
import parselmouth
from parselmouth.praat import call

from emolab.dsp.energy import syllable_nuclei
from emolab.dsp.framing import HOP_SECONDS
from emolab.errors import UserError
from emolab.features.group import Column, FeatureGroup, Utterance

#: The standard settings of `Voice report`: the largest ratios of neighbouring cycles.
PERIOD_FACTOR, AMPLITUDE_FACTOR = 1.3, 1.6
#: The standard settings of `To TextGrid (silences)`.
INTENSITY_FLOOR_HZ, SILENCE_DB, MIN_SOUNDING_SECONDS = 100, -25, 0.1

type Measures = Iterator[tuple[str, float]]


@dataclasses.dataclass(frozen=True)
class VoiceReport(FeatureGroup):
    """Pitch, intensity, voice quality, formants and timing, in the units that Praat shows."""

    name = "praat"
    pitch_floor: float = 75
    pitch_ceiling: float = 600
    formant_ceiling: float = 5500
    min_pause: float = 0.3

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if not isinstance(value, int | float) or not 0 < value < np.inf:
                raise UserError(f"group.praat.{name} must be a positive number, not '{value}'.")
        if not 10 <= self.pitch_floor < self.pitch_ceiling:
            raise UserError("group.praat.pitch_floor must be from 10 Hz to below pitch_ceiling.")
        if not 1000 <= self.formant_ceiling <= 24_000:
            raise UserError("group.praat.formant_ceiling is in Hz, from 1000 to 24000.")

    def columns(self) -> list[Column]:
        pauses = f"pauses of {self.min_pause:g} s or more"
        return [
            Column("duration", "s", "length of the utterance"),
            Column("pitch_mean", "Hz", "mean F0"),
            Column("pitch_median", "Hz", "median F0"),
            Column("pitch_sd", "Hz", "standard deviation of F0"),
            Column("pitch_min", "Hz", "lowest F0"),
            Column("pitch_max", "Hz", "highest F0"),
            Column("intensity_mean", "dB", "mean intensity, averaged as energy; not calibrated"),
            Column("intensity_voiced_sd", "dB", "standard deviation of voiced frames' intensity"),
            Column("jitter", "%", "local jitter"),
            Column("shimmer", "%", "local shimmer"),
            Column("hnr", "dB", "mean harmonics-to-noise ratio, by To Harmonicity (cc)"),
            Column("hnr_voiced", "dB", "mean harmonics-to-noise ratio, by Voice report"),
            *(Column(f"f{n}", "Hz", f"mean of formant {n} in voiced frames") for n in (1, 2, 3)),
            Column("speech_rate", "1/s", "syllables per second, from the first sound to the last"),
            Column("articulation_rate", "1/s", f"syllables per second without {pauses}"),
            Column("pause_count", "1", f"number of {pauses}"),
            Column("pause_time", "s", f"total length of {pauses}"),
        ]

    def __call__(self, utterance: Utterance) -> np.ndarray:
        # Resampling changes jitter, shimmer and HNR, so Praat gets the samples as they are stored.
        sound = parselmouth.Sound(utterance.stored_samples, utterance.stored_rate)
        values = {"duration": sound.duration}
        if sound.values.min() < sound.values.max():
            # Praat refuses a sound that is shorter than a window. The rest is then undefined.
            with contextlib.suppress(parselmouth.PraatError), warnings.catch_warnings():
                warnings.simplefilter("ignore", parselmouth.PraatWarning)
                for name, value in self._measure(sound):
                    values[name] = value
        return np.array([values.get(column.name, np.nan) for column in self.columns()])

    def _measure(self, sound: parselmouth.Sound) -> Measures:
        pitch = sound.to_pitch(None, self.pitch_floor, self.pitch_ceiling)
        is_voiced = pitch.count_voiced_frames() > 0
        if is_voiced:
            yield from _pitch_measures(sound, pitch, self.pitch_floor)
            harmonicity = sound.to_harmonicity_cc(minimum_pitch=self.pitch_floor)
            yield "hnr", call(harmonicity, "Get mean", 0, 0)
            yield from _formant_means(sound, pitch, self.formant_ceiling)
        intensity = sound.to_intensity(INTENSITY_FLOOR_HZ)
        yield "intensity_mean", call(intensity, "Get mean", 0, 0, "energy")
        # Over all frames it would measure the silence, which is at -300 dB if it is digital.
        levels = np.array([intensity.get_value(t) for t in pitch.xs()[_voiced_frames(pitch)]])
        if np.isfinite(levels).sum() > 1:
            yield "intensity_voiced_sd", np.nanstd(levels, ddof=1)
        sounding = _sounding_intervals(sound, self.min_pause)
        if not len(sounding):
            return
        span, speaking = sounding[-1, 1] - sounding[0, 0], np.diff(sounding).sum()
        yield "pause_count", len(sounding) - 1
        yield "pause_time", np.sum(sounding[1:, 0] - sounding[:-1, 1])
        if is_voiced:
            syllables = _count_syllables(intensity, pitch, sounding)
            yield "speech_rate", syllables / span
            yield "articulation_rate", syllables / speaking


def _pitch_measures(sound: parselmouth.Sound, pitch: parselmouth.Pitch, floor: float) -> Measures:
    yield "pitch_mean", call(pitch, "Get mean", 0, 0, "Hertz")
    yield "pitch_median", call(pitch, "Get quantile", 0, 0, 0.5, "Hertz")
    yield "pitch_sd", call(pitch, "Get standard deviation", 0, 0, "Hertz")
    yield "pitch_min", call(pitch, "Get minimum", 0, 0, "Hertz", "Parabolic")
    yield "pitch_max", call(pitch, "Get maximum", 0, 0, "Hertz", "Parabolic")
    pulses = call([sound, pitch], "To PointProcess (cc)")
    periods = 0, 0, 0.8 / pitch.ceiling, 1.25 / floor, PERIOD_FACTOR  # as `Voice report` sets them
    yield "jitter", 100 * call(pulses, "Get jitter (local)", *periods)
    yield "shimmer", 100 * call([sound, pulses], "Get shimmer (local)", *periods, AMPLITUDE_FACTOR)
    correlation = pitch.selected_array["strength"][_voiced_frames(pitch)].clip(1e-15, 1 - 1e-15)
    yield "hnr_voiced", np.mean(10 * np.log10(correlation / (1 - correlation)))


def _voiced_frames(pitch: parselmouth.Pitch) -> np.ndarray:
    f0 = pitch.selected_array["frequency"]
    return (f0 > 0) & (f0 < pitch.ceiling)


def _formant_means(sound: parselmouth.Sound, pitch: parselmouth.Pitch, ceiling: float) -> Measures:
    formants = sound.to_formant_burg(maximum_formant=ceiling)
    times = pitch.xs()[_voiced_frames(pitch)]
    for number in (1, 2, 3):
        values = np.array([formants.get_value_at_time(number, time) for time in times])
        if not np.isnan(values).all():
            yield f"f{number}", np.nanmean(values)


def _sounding_intervals(sound: parselmouth.Sound, min_pause: float) -> np.ndarray:
    """The start and end of each stretch between pauses, shape (stretches, 2)."""
    settings = INTENSITY_FLOOR_HZ, 0, SILENCE_DB, min_pause, MIN_SOUNDING_SECONDS
    grid = call(sound, "To TextGrid (silences)", *settings, "", "sounding")
    intervals = [
        [call(grid, f"Get {edge} time of interval", 1, number) for edge in ("start", "end")]
        for number in range(1, call(grid, "Get number of intervals", 1) + 1)
        if call(grid, "Get label of interval", 1, number)
    ]
    return np.array(intervals).reshape(-1, 2)


def _count_syllables(
    intensity: parselmouth.Intensity, pitch: parselmouth.Pitch, sounding: np.ndarray
) -> int:
    """Count the voiced peaks of the intensity, after de Jong and Wempe (2009)."""
    times = np.arange(intensity.xmin, intensity.xmax, HOP_SECONDS)
    level = np.interp(times, intensity.xs(), intensity.values[0])
    voiced = np.interp(times, pitch.xs(), _voiced_frames(pitch)) >= 0.5
    is_sounding = np.searchsorted(sounding.ravel(), times, "right") % 2 == 1
    return len(syllable_nuclei(level, voiced & is_sounding & (level > level.max() + SILENCE_DB)))
