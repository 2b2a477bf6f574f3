"""The series that Vogt and André derive from a contour, and their declarations."""

from collections.abc import Iterable

import numpy as np

from emolab.dsp.framing import HOP_SECONDS
from emolab.dsp.series import extrema, velocity
from emolab.features.statistics import Series

#: By name: the unit and the meaning, given those of the contour.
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


def declare(prefix: str, unit: str, meaning: str, names: Iterable[str]) -> list[Series]:
    return [
        Series(prefix + name, DERIVED[name][0].format(unit), DERIVED[name][1].format(meaning))
        for name in names
    ]


def orders_and_extrema(values: np.ndarray) -> dict[str, np.ndarray]:
    """Contours (..., frames), their two derivatives, and the extrema of each, with NaN between."""
    first = velocity(values)
    derived = {"values": values, "d1": first, "d2": velocity(first)}
    for prefix, contour in zip(("", "d1_", "d2_"), list(derived.values()), strict=True):
        derived[f"{prefix}maxima"], derived[f"{prefix}minima"] = extrema(contour)
    return derived


def between_extrema(values: np.ndarray) -> dict[str, np.ndarray]:
    """From each local extremum of a contour to the next."""
    [turns] = (~np.isnan(np.fmax(*extrema(values)))).nonzero()
    heights = values[turns]
    change, seconds = heights[1:] - heights[:-1], (turns[1:] - turns[:-1]) * HOP_SECONDS
    return {"difference": np.abs(change), "distance": seconds, "slope": change / seconds}
