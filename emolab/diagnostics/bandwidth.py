"""The option `bandwidth`, and what a run says about it."""

import numbers
from typing import Any

from emolab.dsp.audio import RATE
from emolab.dsp.bandwidth import Band, band_edges
from emolab.errors import UserError

LEAST_BANDWIDTH_HZ = 1000


def parse_bandwidth(bandwidth: Any) -> Band | None:
    if bandwidth in ("auto", None):
        return None
    is_pair = isinstance(bandwidth, list | tuple) and len(bandwidth) == 2
    bottom, top = bandwidth if is_pair else (0, bandwidth)
    in_hz = isinstance(bottom, numbers.Real) and isinstance(top, numbers.Real)
    if not in_hz or not LEAST_BANDWIDTH_HZ <= bottom + LEAST_BANDWIDTH_HZ <= top <= RATE / 2:
        raise UserError(
            f"bandwidth is auto, null, from {LEAST_BANDWIDTH_HZ} to {RATE // 2} Hz, or a band as "
            f"wide, such as [300,3400]; not {bandwidth!r}."
        )
    return (float(bottom), float(top)) if bottom else float(top)


def band_notes(used: Band | None, common: Band | None, *, trains: bool) -> list[str]:
    """A saved model keeps its own band, so `bandwidth=auto` is offered only if `trains`."""
    if common is None:
        return [f"All audio was analysed {_in_words(used)}."] if used else []
    cause = "Bandwidth is confounded with the label, as when one class has a lower sample rate"
    if (
        used
        and band_edges(common)[0] <= band_edges(used)[0]
        and band_edges(used)[1] <= band_edges(common)[1]
    ):
        return [f"{cause}. So all audio was analysed at the common bandwidth, {_in_words(used)}."]
    advice = f" bandwidth=auto analyses all {_in_words(common)}." if trains else ""
    return [f"{cause}, and can fake a score.{advice}"]


def _in_words(band: Band) -> str:
    bottom, top = band_edges(band)
    return f"from {bottom:g} to {top:g} Hz" if bottom else f"up to {top:g} Hz"
