"""Short-time power spectra, measures of their shape, and cepstra."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import scipy

from emolab._runtime.compiling import compiled, compiled_sums
from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import DB_PER_LOG, POWER_FLOOR, TOP_HZ, decibels
from emolab.dsp.framing import FRAME, frame_centres, frame_count, hann

FFT_SIZE = 512
BIN_HZ = RATE / FFT_SIZE
FREQUENCIES = np.arange(round(TOP_HZ / BIN_HZ) + 1) * BIN_HZ
_POWERS_OF_FREQUENCY = FREQUENCIES ** np.array([[0], [1]])
#: The samples that are transformed at a time: about what the processor's cache holds.
BLOCK_SAMPLES = 2**17


def transforms(
    samples: np.ndarray,
    centres: np.ndarray,
    tapers: np.ndarray,
    size: int,
    choices: np.ndarray | None = None,
) -> Iterator[np.ndarray]:
    """Yield the DFT around each of `centres`, as complex64, in one or more blocks of rows.

    Each frame is weighted by the row of `tapers` that `choices` names, or else by the first.
    """
    samples = np.ascontiguousarray(samples, np.float32)
    starts = centres - tapers.shape[1] // 2
    choices = np.zeros(len(starts), int) if choices is None else choices
    step = BLOCK_SAMPLES // size
    # Only the tapers' length is ever written, so the padding stays zero.
    buffer = np.zeros((min(step, len(starts)), size), np.float32)
    for first in range(0, max(len(starts), 1), step):
        rows = slice(first, first + step)
        weighted = buffer[: len(starts[rows])]
        _apply_tapers(samples, starts[rows], tapers, choices[rows], weighted)
        yield scipy.fft.rfft(weighted)


def periodograms(blocks: Iterable[np.ndarray], count: int, bins: int) -> np.ndarray:
    """The first `bins` squared magnitudes of `count` such `transforms`."""
    power, done = np.empty((count, bins), np.float32), 0
    for block in blocks:
        _square(block.view(np.float32), power[done : done + len(block)])
        done += len(block)
    return power


@compiled
def _apply_tapers(
    samples: np.ndarray,
    starts: np.ndarray,
    tapers: np.ndarray,
    choices: np.ndarray,
    weighted: np.ndarray,
) -> None:
    length = tapers.shape[1]
    for row in range(len(starts)):
        start, taper = starts[row], tapers[choices[row]]
        if 0 <= start <= len(samples) - length:
            part = samples[start:]
            for j in range(length):
                weighted[row, j] = part[j] * taper[j]
        else:
            for j in range(length):
                inside = 0 <= start + j < len(samples)
                weighted[row, j] = samples[start + j] * taper[j] if inside else 0


@compiled
def _square(parts: np.ndarray, power: np.ndarray) -> None:
    for row in range(len(power)):
        for k in range(power.shape[1]):
            real, imaginary = parts[row, 2 * k], parts[row, 2 * k + 1]
            power[row, k] = real * real + imaginary * imaginary


def power_spectra(samples: np.ndarray, length: int = FRAME) -> np.ndarray:
    """Shape (frames, FREQUENCIES), no lower than the floor. White noise of power p gives p."""
    window = hann(length) / np.sqrt((hann(length) ** 2).sum())
    centres = frame_centres(frame_count(samples))
    blocks = transforms(samples, centres, window[None], FFT_SIZE)
    power = periodograms(blocks, len(centres), len(FREQUENCIES))
    return np.maximum(power, POWER_FLOOR, out=power)


def band(low_hz: float, high_hz: float) -> slice:
    """The bins from one frequency up to another."""
    return slice(round(low_hz / BIN_HZ), round(high_hz / BIN_HZ))


def band_levels(spectra: np.ndarray, edges_hz: Sequence[float]) -> np.ndarray:
    """Each band's share of the power between the outer edges in dB, shape (bands, frames)."""
    power = band_sums(spectra, np.array([round(edge / BIN_HZ) for edge in edges_hz]))
    return DB_PER_LOG * np.log(power / power.sum(axis=0))


@compiled_sums
def band_sums(spectra: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The sum from each of the bins `edges` up to the next, shape (bands, frames)."""
    sums = np.empty((len(edges) - 1, len(spectra)))
    for row in range(len(spectra)):
        for band in range(len(edges) - 1):
            part, total = spectra[row, edges[band] : edges[band + 1]], 0.0
            for k in range(len(part)):
                total += part[k]
            sums[band, row] = total
    return sums


@compiled_sums
def weighted_sums(spectra: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Dot products of each spectrum's first bins with each row of `weights`: (frames, rows)."""
    sums = np.empty((len(spectra), len(weights)))
    for frame in range(len(spectra)):
        for row in range(len(weights)):
            total = 0.0
            for k in range(weights.shape[1]):
                total += spectra[frame, k] * weights[row, k]
            sums[frame, row] = total
    return sums


def centre_of_gravity(spectra: np.ndarray) -> np.ndarray:
    """Σ f·E / Σ E in Hz (Vogt and André, equation 1)."""
    power, moment = weighted_sums(spectra, _POWERS_OF_FREQUENCY).T
    return moment / power


def regression_line(
    spectra: np.ndarray, low_hz: float, high_hz: float
) -> tuple[np.ndarray, np.ndarray]:
    """The slope (dB/kHz) and the intercept (dB at 0 Hz) of each spectrum within a band."""
    bins = band(low_hz, high_hz)
    return regression_of_levels(FREQUENCIES[bins] / 1000, np.log(spectra[:, bins]))


def regression_of_levels(x: np.ndarray, logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares slope and intercept in dB of each row of natural logarithms of power."""
    centre = x.sum() / len(x)
    weights = np.ones((2, len(x)))
    weights[1] = x - centre
    total, moment = DB_PER_LOG * weighted_sums(logs, weights).T
    slope = moment / (weights[1] ** 2).sum()
    return slope, total / len(x) - slope * centre


def hammarberg_index(spectra: np.ndarray) -> np.ndarray:
    """The strongest peak below 2 kHz over the strongest from 2 to 5 kHz, in dB."""
    low, high = spectra[:, band(0, 2000)], spectra[:, band(2000, 5000)]
    return decibels(low.max(axis=1)) - decibels(high.max(axis=1))


def flatness(spectra: np.ndarray) -> np.ndarray:
    """The geometric over the arithmetic mean of the power, in dB."""
    return DB_PER_LOG * np.log(spectra).mean(axis=1) - decibels(spectra.mean(axis=1))


def percentile_width(spectra: np.ndarray) -> np.ndarray:
    """The distance in Hz between the frequencies below which 10% and 90% of the power lie."""
    return _percentile_width(spectra) * BIN_HZ


@compiled
def _percentile_width(spectra: np.ndarray) -> np.ndarray:
    widths = np.empty(len(spectra))
    cumulative = np.empty(spectra.shape[1], np.float32)
    for row in range(len(spectra)):
        total = np.float32(0)
        for k in range(len(cumulative)):
            total += spectra[row, k]
            cumulative[k] = total
        widths[row] = crossing = 0
        for fraction, sign in (0.1, -1), (0.9, 1):
            target = np.float32(fraction) * total
            while cumulative[crossing] < target:
                crossing += 1
            excess = (cumulative[crossing] - target) / spectra[row, crossing]
            widths[row] += sign * (crossing - excess)
    return widths


def extremes_slope(spectra: np.ndarray) -> np.ndarray:
    """The slope from the weakest to the strongest frequency in dB/kHz; NaN if they are equal."""
    # Of several bins on the floor the highest counts, since speech falls off with frequency.
    weakest = spectra.shape[1] - 1 - spectra[:, ::-1].argmin(axis=1)
    strongest, rows = spectra.argmax(axis=1), np.arange(len(spectra))
    rise = decibels(spectra[rows, strongest]) - decibels(spectra[rows, weakest])
    distance = (strongest - weakest) * BIN_HZ / 1000
    return rise / np.where(rise > 0, distance, np.nan)


COEFFICIENTS = 12
FILTERS = 24
#: For speed, filters are applied in blocks, and only to the blocks of bins that they cover.
FILTERS_AT_A_TIME, BINS_AT_A_TIME = 6, 16


def mel_levels(spectra: np.ndarray) -> np.ndarray:
    """The level in each mel filter in dB, shape (24, frames)."""
    power = [np.einsum("ij,kj->ik", spectra[:, bins], gains) for bins, gains in _filter_blocks()]
    return DB_PER_LOG * np.log(np.concatenate(power, axis=1, dtype=float)).T


def cepstra(levels: np.ndarray) -> np.ndarray:
    """Coefficients 0 to 12 in dB, shape (13, frames): the orthonormal DCT-II of the mel levels."""
    return scipy.fft.dct(levels.T, norm="ortho")[:, : COEFFICIENTS + 1].T


def mfcc(spectra: np.ndarray) -> np.ndarray:
    """Coefficients 1 to 12 in dB, shape (12, frames)."""
    return cepstra(mel_levels(spectra))[1:]


@functools.cache
def _filter_blocks() -> list[tuple[slice, np.ndarray]]:
    blocks = []
    for filters in np.split(_mel_filters(), FILTERS // FILTERS_AT_A_TIME):
        runs = np.flatnonzero(filters.any(axis=0)) // BINS_AT_A_TIME
        bins = slice(runs[0] * BINS_AT_A_TIME, (runs[-1] + 1) * BINS_AT_A_TIME)
        blocks.append((bins, filters[:, bins].copy()))
    return blocks


def _mel_filters() -> np.ndarray:
    """Triangles of height 1, evenly spaced in log(1 + f/700) from 0 Hz to the top of the band."""
    corners = 700 * np.expm1(np.linspace(0, np.log1p(TOP_HZ / 700), FILTERS + 2))
    triangles = [np.interp(FREQUENCIES, corners[k : k + 3], (0, 1, 0)) for k in range(FILTERS)]
    return np.array(triangles, np.float32)
