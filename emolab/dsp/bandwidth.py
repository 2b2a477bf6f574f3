"""The bandwidth that is really in a recording, and a filter that leaves a lower one."""

import functools
from typing import NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from emolab.dsp.audio import RATE

#: Resamplers and codecs fall by this much within CLIFF_HZ, and stay down. A voice rarely does.
CLIFF_DB = 20
CLIFF_HZ = 625
#: Below this, speech is strong and its formants steep, so a cliff must be twice as deep.
FORMANTS_HZ = 3000
#: The width of the slopes of `band_pass`.
SLOPE_HZ = 200

#: In Hz: the top of a band, or its bottom and top.
Band = float | tuple[float, float]

_FRAMES, _WINDOW, _BINS_PER_BAND = 32, 512, 4
_BAND_HZ = _BINS_PER_BAND * RATE / _WINDOW
_LOWEST_HZ, _HIGHEST_HZ = 1500, 7000
_DITHER_DB = -92  # a little above the dither of 16-bit samples
_MIRRORED_RATES = (8000, 11025)
_NOISE = 1e-3  # of the signal's RMS


class Bandwidth(NamedTuple):
    """In Hz. Dull or faint speech has a low `reach` but no `cutoff`."""

    #: Where the spectrum falls off a cliff; NaN if it does not, up to about 7 kHz.
    cutoff: float
    #: How far up there is certainly sound.
    reach: float


def bandwidth(samples: np.ndarray) -> Bandwidth:
    """What the spectrum shows of the bandwidth, whatever the file's header said."""
    if len(samples) < 4 * _WINDOW:
        return Bandwidth(np.nan, np.nan)
    starts = np.linspace(0, len(samples) - _WINDOW, _FRAMES).astype(int)
    spectra = scipy.fft.rfft(sliding_window_view(samples, _WINDOW)[starts] * _window())
    if mirror := _mirror(spectra):
        return Bandwidth(mirror, mirror)
    levels = _levels(spectra)
    ceiling = np.maximum.accumulate(levels[::-1])[::-1]
    span = round(CLIFF_HZ / _BAND_HZ)
    bands = np.arange(round(_LOWEST_HZ / _BAND_HZ), round(_HIGHEST_HZ / _BAND_HZ) + 1)
    # The least of a few bands, so that the flank of a formant or a harmonic is no cliff.
    plateau = sliding_window_view(levels, span).min(axis=1)[bands - span + 1]
    falls = plateau - ceiling[bands + span]
    cliffs = falls >= np.where(bands * _BAND_HZ < FORMANTS_HZ, 2 * CLIFF_DB, CLIFF_DB)
    if not cliffs.any():
        return Bandwidth(np.nan, np.count_nonzero(ceiling > _DITHER_DB) * _BAND_HZ)
    cutoff = np.count_nonzero(ceiling > plateau[cliffs.argmax()] - 6) * _BAND_HZ
    return Bandwidth(cutoff, cutoff)


def _mirror(spectra: np.ndarray) -> float | None:
    """Upsampling by straight lines or repeats leaves no cliff, but a mirror image of the band."""
    loudest = np.argsort(np.abs(spectra[:, ::8]).sum(axis=1))[-_FRAMES // 4 :]
    ripple = np.diff(np.log(np.abs(spectra[loudest]) + 1e-12))
    for rate in _MIRRORED_RATES:
        twice = round(rate * _WINDOW / RATE)
        below = ripple[:, twice // 2 - 64 : twice // 2]
        above = ripple[:, twice - twice // 2 :][:, 63::-1]
        if -2 * np.vdot(below, above) > 0.5 * (np.vdot(below, below) + np.vdot(above, above)):
            return rate / 2 - _BAND_HZ
    return None


def _levels(spectra: np.ndarray) -> np.ndarray:
    """dB FS of white noise as dense as each band, in the frames where that band is strong."""
    parts = spectra[:, :-1].view(spectra.real.dtype).reshape(_FRAMES, -1, 2 * _BINS_PER_BAND)
    power = np.einsum("fbk,fbk->bf", parts, parts) / _BINS_PER_BAND
    # Not the strongest: a click or a clipped peak fills every band.
    return 10 * np.log10(np.sort(power)[:, -_FRAMES // 6] + 1e-20)


@functools.cache
def _window() -> np.ndarray:
    window = np.kaiser(_WINDOW, 10)
    return (window / np.linalg.norm(window)).astype(np.float32)


def band_edges(band: Band) -> tuple[float, float]:
    """The bottom and the top, also of the list that JSON or YAML makes of a pair."""
    bottom, top = (0, band) if np.ndim(band) == 0 else np.asarray(band)
    return float(bottom), float(top)  # type: ignore[arg-type]


def band_pass(samples: np.ndarray, bottom: float, top: float) -> np.ndarray:
    """Nothing of `samples` outside the band, and a faint fixed noise throughout.

    Without the noise, features of the empty band would measure rounding errors.
    """
    size = scipy.fft.next_fast_len(len(samples) + RATE // 10, real=True)
    hz = scipy.fft.rfftfreq(size, 1 / RATE)
    rise = np.clip(np.minimum(top - hz, hz - bottom if bottom else np.inf) / SLOPE_HZ, 0, 1)
    mean = samples.mean(dtype=np.float64)
    spectrum = scipy.fft.rfft(samples - mean, size) * np.sin(np.pi / 2 * rise) ** 2
    passed = scipy.fft.irfft(spectrum, size)[: len(samples)]
    # The legacy generator, whose stream NumPy never changes.
    noise = np.random.RandomState(0).randn(len(samples))
    return (passed + _NOISE * passed.std() * noise).astype(np.float32)
