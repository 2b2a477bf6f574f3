"""Pitch on three scales (section 3.1)."""

import dataclasses
from typing import Any

import numpy as np

from emolab.dsp.series import peak_position, ratio
from emolab.features import contours
from emolab.features.group import Column, Utterance
from emolab.features.groups.vogt.derived import between_extrema, declare, orders_and_extrema
from emolab.features.statistics import STATISTICS, ContourGroup, summarise

PER_SCALE = ("values", "maxima", "minima", "difference", "slope", "d1", "d2")
NORMALISED = ("mean", "median", "q1", "q3")


@dataclasses.dataclass(frozen=True)
class Pitch(contours.PitchedGroup, ContourGroup):
    name = "vogt.pitch"
    pitch: str = "praat"
    series = (
        # The time between extrema is the same on every scale, and counts once.
        *declare("raw.", "Hz", "pitch", (*PER_SCALE, "distance")),
        *declare("log.", "ln Hz", "log pitch", PER_SCALE),
        *declare("centred.", "ln Hz", "log pitch less its median", PER_SCALE),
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
        raw, logged = (dict(zip(STATISTICS, row, strict=True)) for row in summarise([f0, log]))
        scales = {"raw": f0, "log": log, "centred": log - logged["median"]}
        derived = orders_and_extrema(np.array(list(scales.values())))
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
