"""Intonation: the pitch contour as a whole, and its rises, plateaus and falls."""

import dataclasses
from typing import Any

import numpy as np

from emolab.dsp.pitch import semitones
from emolab.dsp.series import course, peak_position, run_seconds, runs, share, smooth, velocity
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.statistics import ContourGroup, Series

#: Slower movement, in semitones per second, is a plateau.
PLATEAU_SLOPE = 8
#: The first and the last 100 ms of voicing stand for the boundary tones.
BOUNDARY_FRAMES = 10
SEVEN = "mean median min max range sd iqr"


@dataclasses.dataclass(frozen=True)
class Pitch(contours.PitchedGroup, ContourGroup):
    name = "std.pitch"
    series = (
        Series("all", "st", "pitch", f"{SEVEN} p10 p90 skew"),
        Series("rise", "st", "pitch in rises", SEVEN),
        Series("plateau", "st", "pitch on plateaus", SEVEN),
        Series("fall", "st", "pitch in falls", SEVEN),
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
