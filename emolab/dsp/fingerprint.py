"""An audio fingerprint that is robust to gain, filters, resampling, lossy codecs and trimming.

Each of the loudest frames gets a short code that describes how far the phases of its low harmonics
advance in the next 40 to 160 ms. Codecs preserve these phase differences, and a gain or a filter
cancels out of them. No speaker repeats a pitch contour closely enough to reproduce them.

The same music behind different speech does reproduce them. So each frame's level in each band is
stored too, because the levels follow the speech.
"""

import functools

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from emolab.dsp.framing import hann

#: The number of frames in a fingerprint, and the number of bits in each frame's code.
FRAMES = 64
BITS = 36
_LEVEL_BITS = 6  # of each band's level, in whole dB below the loudest

_DECIMATION = 5
_WINDOW, _HOP = 384, 64  # 120 ms and 20 ms
_FIRST_BIN, _BANDS, _BINS_PER_BAND = 18, 8, 16  # 150 to 1,217 Hz
_LAGS = np.array([2, 5, 8])  # in hops
_MIN_POWER = 1e-4  # relative to the loudest frame


def fingerprint(samples: np.ndarray) -> np.ndarray:
    """Shape (2 × FRAMES,): each frame's number × 2^BITS + code, and then each one's packed levels.

    Frames are in order of time, and NaN stands for those that a short clip lacks.
    """
    spectra = _spectra(samples)
    parts = spectra.view(np.float32)
    level = np.sqrt(np.einsum("ij,ij->i", parts, parts))
    power = level[: -_LAGS[-1]] * level[_LAGS[-1] :]
    loudest = np.sort(np.argsort(-power, kind="stable")[:FRAMES])
    loudest = loudest[power[loudest] > _MIN_POWER * power.max(initial=0)]

    earlier = loudest[:, None] + (_LAGS[-1] - _LAGS) // 2
    bands = spectra.reshape(len(spectra), _BANDS, _BINS_PER_BAND)
    advances = np.einsum("flbk,flbk->flb", bands[earlier].conj(), bands[earlier + _LAGS])
    # Strong bands, which codecs preserve best, get more weight, but none dominates.
    advances /= np.sqrt(np.abs(advances)) + 1e-20
    directions = _directions()
    bits = advances.view(np.float32).reshape(-1, len(directions)) @ directions > 0
    packed = np.full((2, FRAMES), np.nan)
    packed[0, : len(loudest)] = loudest * 2.0**BITS + bits @ 2.0 ** np.arange(BITS)
    packed[1, : len(loudest)] = _packed_levels(bands[loudest + _LAGS[-1] // 2])
    return packed.ravel()


def _packed_levels(bands: np.ndarray) -> np.ndarray:
    """Pack each frame's band levels into one number. The spectra are (frames, bands, bins)."""
    decibels = 20 * np.log10(np.linalg.norm(bands, axis=2) + 1e-20)
    below = np.round(decibels.max(initial=-np.inf) - decibels).clip(max=2**_LEVEL_BITS - 1)
    return below @ 2.0 ** (_LEVEL_BITS * np.arange(_BANDS))


def unpack_levels(packed: np.ndarray) -> np.ndarray:
    """A fingerprint's levels in dB, with a last axis for the bands. A missing frame has zeros."""
    shifted = np.nan_to_num(packed).astype(np.int64)[..., None] >> _LEVEL_BITS * np.arange(_BANDS)
    return -(shifted % 2**_LEVEL_BITS)


def _spectra(samples: np.ndarray) -> np.ndarray:
    """The low bins of each frame; shape (frames, bins)."""
    # A triangular filter keeps most aliases out of the bands at little cost.
    padded = np.zeros(len(samples) + _DECIMATION * (_WINDOW + 2), np.float32)
    start = _DECIMATION * _WINDOW // 2
    padded[start : start + len(samples)] = samples / (np.abs(samples).max() or 1)
    blocks = padded[: len(padded) // _DECIMATION * _DECIMATION].reshape(-1, _DECIMATION)
    rising = np.arange(_DECIMATION, dtype=np.float32)
    decimated = blocks[:-1] @ rising + blocks[1:] @ (_DECIMATION - rising)
    spectra = scipy.fft.rfft(sliding_window_view(decimated, _WINDOW)[::_HOP] * hann(_WINDOW))
    return np.ascontiguousarray(spectra[:, _FIRST_BIN : _FIRST_BIN + _BANDS * _BINS_PER_BAND])


@functools.cache
def _directions() -> np.ndarray:
    """Random orthogonal projections: the share of unequal bits estimates the frames' angle."""
    size = 2 * len(_LAGS) * _BANDS
    # NumPy never changes the stream of its legacy generator.
    basis, triangle = np.linalg.qr(np.random.RandomState(0).randn(size, BITS))
    return (basis * np.sign(triangle.diagonal())).astype(np.float32)
