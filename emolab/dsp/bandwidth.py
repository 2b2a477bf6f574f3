"""Estimating the true bandwidth of a recording, and limiting it with a band-pass filter."""

import functools
from typing import NamedTuple

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from emolab.dsp.framing import hann
from emolab.dsp.samples import RATE

#: In Hz: the upper edge of a band, or its lower and upper edges.
Band = float | tuple[float, float]

#: The spectrum of a resampler or a codec drops by this much within DROP_HZ, and does not recover.
#: That of a voice rarely does.
DROP_DB = 20
DROP_HZ = 625
#: Below this frequency, speech is strong and its formants are steep, so the drop must be doubled.
FORMANTS_HZ = 3000
#: The width of the transition bands of `band_pass`.
TRANSITION_HZ = 200

_FRAMES, _WINDOW, _BINS_PER_BAND = 32, 512, 4
_BAND_HZ = _BINS_PER_BAND * RATE / _WINDOW
_LOWEST_HZ, _HIGHEST_HZ = 1500, 7000
_DITHER_DB = -92  # a little above the dither of 16-bit samples
_MIRRORED_RATES = (8000, 11025)
_NOISE = 1e-3  # relative to the signal's RMS

_BASS_WINDOW, _BASS_FFT_SIZE = 1024, 1280
_BASS_BINS = slice(4, 120)  # 50 to 1,500 Hz
_PITCH_LAGS = slice(30, 230)  # 533 down to 70 Hz
_LOW_VOICE_HZ = 200
_MIN_PERIODICITY = 0.45
_MIN_LOW_FRAMES = 3


class Bandwidth(NamedTuple):
    """In Hz. Dull or faint speech has a low `reach` but no `cutoff`."""

    #: Where the spectrum drops sharply; NaN if it has no such drop up to about 7 kHz.
    cutoff: float
    #: The highest frequency that certainly has sound.
    reach: float


class Bass(NamedTuple):
    """Measured in the frames with a low pitch; NaN if there are too few of them."""

    #: The fundamental against the strongest harmonic, in dB. It is near 0 in unfiltered speech.
    fundamental: float
    pitch: float


def estimate_bandwidth(samples: np.ndarray) -> Bandwidth:
    """Estimate the upper edge of the band from the spectrum, whatever the file's header says."""
    if len(samples) < 4 * _WINDOW:
        return Bandwidth(np.nan, np.nan)
    spectra = scipy.fft.rfft(_sample_frames(samples, _WINDOW) * _kaiser_window())
    if mirror := _mirror_frequency(spectra):
        return Bandwidth(mirror, mirror)
    levels = _band_levels(spectra)
    ceiling = np.maximum.accumulate(levels[::-1])[::-1]
    span = round(DROP_HZ / _BAND_HZ)
    bands = np.arange(round(_LOWEST_HZ / _BAND_HZ), round(_HIGHEST_HZ / _BAND_HZ) + 1)
    # The minimum of a few bands, so that the flank of a formant or a harmonic is not a drop.
    plateau = sliding_window_view(levels, span).min(axis=1)[bands - span + 1]
    drops = plateau - ceiling[bands + span]
    is_sharp = drops >= np.where(bands * _BAND_HZ < FORMANTS_HZ, 2 * DROP_DB, DROP_DB)
    if not is_sharp.any():
        return Bandwidth(np.nan, np.count_nonzero(ceiling > _DITHER_DB) * _BAND_HZ)
    cutoff = np.count_nonzero(ceiling > plateau[is_sharp.argmax()] - 6) * _BAND_HZ
    return Bandwidth(cutoff, cutoff)


def estimate_bass(samples: np.ndarray) -> Bass:
    """Measure whether a recording lacks its bass, as after a telephone line.

    A high voice has no bass in any case. Only a low voice shows the loss, by a weak fundamental.
    """
    if len(samples) < 2 * _BASS_WINDOW:
        return Bass(np.nan, np.nan)
    windowed = _sample_frames(samples, _BASS_WINDOW) * hann(_BASS_WINDOW)
    spectra = scipy.fft.rfft(windowed, _BASS_FFT_SIZE)
    magnitudes = np.zeros((_FRAMES, _BASS_BINS.stop), np.float32)
    magnitudes[:, _BASS_BINS] = np.abs(spectra[:, _BASS_BINS]) + 1e-12
    # From magnitudes instead of powers, so that one strong harmonic does not decide the period.
    correlation = scipy.fft.irfft(magnitudes, _BASS_FFT_SIZE)
    pitch = RATE / (correlation[:, _PITCH_LAGS].argmax(axis=1) + _PITCH_LAGS.start)
    periodic = correlation[:, _PITCH_LAGS].max(axis=1) > _MIN_PERIODICITY * correlation[:, 0]
    strongest = magnitudes.max(axis=1)
    low = periodic & (pitch < _LOW_VOICE_HZ) & (strongest > strongest.max() / 30)
    if np.count_nonzero(low) < _MIN_LOW_FRAMES:
        return Bass(np.nan, np.nan)
    fundamental = magnitudes[low, np.round(pitch[low] * _BASS_FFT_SIZE / RATE).astype(int)]
    ratios = np.sort(fundamental / strongest[low])
    return Bass(20 * np.log10(ratios[len(ratios) * 3 // 4]), np.sort(pitch[low])[len(ratios) // 2])


def band_edges(band: Band) -> tuple[float, float]:
    """The lower and the upper edge. A pair may also be a list, as it is in JSON or YAML."""
    bottom, top = (0, band) if np.ndim(band) == 0 else np.asarray(band)
    return float(bottom), float(top)  # type: ignore[arg-type]


def band_pass(samples: np.ndarray, bottom: float, top: float) -> np.ndarray:
    """Remove everything outside the band, and add a faint fixed noise at all frequencies.

    Without the noise, features of the empty band would measure rounding errors.
    """
    size = scipy.fft.next_fast_len(len(samples) + RATE // 10, real=True)
    hz = scipy.fft.rfftfreq(size, 1 / RATE)
    rise = np.clip(np.minimum(top - hz, hz - bottom if bottom else np.inf) / TRANSITION_HZ, 0, 1)
    mean = samples.mean(dtype=np.float64)
    spectrum = scipy.fft.rfft(samples - mean, size) * np.sin(np.pi / 2 * rise) ** 2
    filtered = scipy.fft.irfft(spectrum, size)[: len(samples)]
    # NumPy never changes the stream of its legacy generator.
    noise = np.random.RandomState(0).randn(len(samples))
    return (filtered + _NOISE * filtered.std() * noise).astype(np.float32)


def _sample_frames(samples: np.ndarray, length: int) -> np.ndarray:
    """_FRAMES frames, spread evenly over the clip."""
    starts = np.linspace(0, len(samples) - length, _FRAMES).astype(int)
    return sliding_window_view(samples, length)[starts]


def _mirror_frequency(spectra: np.ndarray) -> float | None:
    """Upsampling by linear interpolation or repetition leaves a mirror image instead of a drop."""
    loudest = np.argsort(np.abs(spectra[:, ::8]).sum(axis=1))[-_FRAMES // 4 :]
    ripple = np.diff(np.log(np.abs(spectra[loudest]) + 1e-12))
    for rate in _MIRRORED_RATES:
        rate_bin = round(rate * _WINDOW / RATE)
        below = ripple[:, rate_bin // 2 - 64 : rate_bin // 2]
        above = ripple[:, rate_bin - rate_bin // 2 :][:, 63::-1]
        if -2 * np.vdot(below, above) > 0.5 * (np.vdot(below, below) + np.vdot(above, above)):
            return rate / 2 - _BAND_HZ
    return None


def _band_levels(spectra: np.ndarray) -> np.ndarray:
    """Each band's level in its strong frames, as the dB FS of white noise of the same density."""
    parts = spectra[:, :-1].view(spectra.real.dtype).reshape(_FRAMES, -1, 2 * _BINS_PER_BAND)
    power = np.einsum("fbk,fbk->bf", parts, parts) / _BINS_PER_BAND
    # Not the strongest frame, because a click or a clipped peak fills every band.
    return 10 * np.log10(np.sort(power)[:, -_FRAMES // 6] + 1e-20)


@functools.cache
def _kaiser_window() -> np.ndarray:
    window = np.kaiser(_WINDOW, 10)
    return (window / np.linalg.norm(window)).astype(np.float32)
