"""A fingerprint of a recording that survives gain, filters, resampling, lossy codecs and cuts.

Each of the loudest frames gets a short code of how far the phases of its low harmonics advance
in the next 40 to 160 ms. Codecs keep those phases, and a gain or a filter cancels from them, while
no speaker repeats a pitch contour closely enough to bring them back.

Music behind different speech does repeat the phases. So each frame's level in each band is kept
too, because the levels follow the speech.
"""

import functools

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from emolab.dsp.framing import hann

#: The frames that a fingerprint keeps, and the bits of each one's code.
FRAMES = 64
BITS = 36
_LEVEL_BITS = 6  # of each band's level, in whole dB below the loudest

_DECIMATION = 5
_WINDOW, _HOP = 384, 64  # 120 ms and 20 ms
_FIRST_BIN, _BANDS, _BINS_PER_BAND = 18, 8, 16  # 150 to 1,217 Hz
_LAGS = np.array([2, 5, 8])  # in hops
_LEAST_POWER = 1e-4  # of the loudest frame's


def fingerprint(samples: np.ndarray) -> np.ndarray:
    """Shape (2 × FRAMES,): each frame's number × 2^BITS + code, and then each one's packed levels.

    Frames are in order of time, and NaN stands for those that a short clip lacks.
    """
    spectra = _spectra(samples)
    parts = spectra.view(np.float32)
    level = np.sqrt(np.einsum("ij,ij->i", parts, parts))
    power = level[: -_LAGS[-1]] * level[_LAGS[-1] :]
    loudest = np.sort(np.argsort(-power, kind="stable")[:FRAMES])
    loudest = loudest[power[loudest] > _LEAST_POWER * power.max(initial=0)]

    earlier = loudest[:, None] + (_LAGS[-1] - _LAGS) // 2
    bands = spectra.reshape(len(spectra), _BANDS, _BINS_PER_BAND)
    advances = np.einsum("flbk,flbk->flb", bands[earlier].conj(), bands[earlier + _LAGS])
    # Strong bands, which codecs keep best, weigh more, but none decides alone.
    advances /= np.sqrt(np.abs(advances)) + 1e-20
    directions = _directions()
    bits = advances.view(np.float32).reshape(-1, len(directions)) @ directions > 0
    kept = np.full((2, FRAMES), np.nan)
    kept[0, : len(loudest)] = loudest * 2.0**BITS + bits @ 2.0 ** np.arange(BITS)
    kept[1, : len(loudest)] = _packed_levels(bands[loudest + _LAGS[-1] // 2])
    return kept.ravel()


def _packed_levels(bands: np.ndarray) -> np.ndarray:
    """A number for each frame, from spectra of shape (frames, bands, bins)."""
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
    slow = blocks[:-1] @ rising + blocks[1:] @ (_DECIMATION - rising)
    spectra = scipy.fft.rfft(sliding_window_view(slow, _WINDOW)[::_HOP] * _window())
    return np.ascontiguousarray(spectra[:, _FIRST_BIN : _FIRST_BIN + _BANDS * _BINS_PER_BAND])


@functools.cache
def _window() -> np.ndarray:
    return hann(_WINDOW)


@functools.cache
def _directions() -> np.ndarray:
    """Orthogonal and random, so that the share of unequal bits is the angle between two frames."""
    size = 2 * len(_LAGS) * _BANDS
    # The legacy generator, whose stream NumPy never changes.
    basis, triangle = np.linalg.qr(np.random.RandomState(0).randn(size, BITS))
    return (basis * np.sign(triangle.diagonal())).astype(np.float32)
