"""Linear predictive coding (LPC), and formant estimation based on it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from emolab._runtime.compiling import compiled, compiled_sums
from emolab.dsp.spectrum import BIN_HZ, weighted_sums

ITERATIONS = 100
#: Convergence is cubic, so after a step this small the root is exact.
SQUARED_TOLERANCE = 1e-14


@compiled
def upper_roots(polynomials: np.ndarray) -> np.ndarray:
    """One root of each conjugate pair, for real polynomials (rows, degree + 1).

    The result has shape (rows, degree // 2) and is padded with zeros. Laguerre's method finds
    a root, which is then divided out together with its conjugate.
    """
    found = np.zeros((len(polynomials), (polynomials.shape[1] - 1) // 2), np.complex128)
    for row in range(len(polynomials)):
        terms = polynomials[row].copy()
        degree, pairs = len(terms) - 1, 0
        while degree > 1:
            # Neighbouring frames have similar roots, which saves half of the steps.
            z = found[row - 1, pairs] if row and found[row - 1, pairs] else 0.5 + 0.5j
            for iteration in range(1, ITERATIONS):
                value, slope, half_curvature = terms[0] + 0j, 0j, 0j
                for k in range(1, degree + 1):
                    half_curvature = half_curvature * z + slope
                    slope = slope * z + value
                    value = value * z + terms[k]
                spread = (degree - 1) * slope * slope - 2 * degree * value * half_curvature
                # A square root of either sign. The library's guards against overflow are slow.
                square = (degree - 1) * spread
                size = math.sqrt(square.real**2 + square.imag**2)
                major = math.sqrt((size + abs(square.real)) / 2)
                minor = square.imag / (2 * major) if major else 0.0
                radical = complex(major, minor) if square.real > 0 else complex(minor, major)
                divisor = slope + (radical if (slope.conjugate() * radical).real > 0 else -radical)
                norm = divisor.real**2 + divisor.imag**2
                step = value * divisor.conjugate() * (degree / norm) if norm else value
                # An occasional short step breaks the method's rare cycles.
                z -= step if iteration % 8 else step * iteration / ITERATIONS
                if step.real**2 + step.imag**2 < SQUARED_TOLERANCE:
                    break
            if abs(z.imag) < 1e-6:
                linear, constant, degree = -z.real, 0.0, degree - 1
            else:
                linear, constant, degree = -2 * z.real, z.real**2 + z.imag**2, degree - 2
                found[row, pairs] = complex(z.real, abs(z.imag))
                pairs += 1
            for k in range(1, degree + 1):
                terms[k] -= linear * terms[k - 1] + (constant * terms[k - 2] if k > 1 else 0.0)
    return found


FORMANTS = 4
CEILING_HZ = 5000
#: Five resonances, and one real pole for the slope of the source.
ORDER = 11
LOWEST_FORMANT_HZ = 150
#: A pole wider than this, or than its own frequency, models the slope of the spectrum. It counts
#: as a formant only if there are too few others.
WIDEST_FORMANT_HZ = 700


class Formants(NamedTuple):
    """In Hz, shape (frames, 4); NaN in a frame where four were not found."""

    frequencies: np.ndarray
    bandwidths: np.ndarray


@compiled_sums
def autocorrelation(rows: np.ndarray, order: int) -> np.ndarray:
    """Lags 0 to `order` of each row, shape (rows, order + 1)."""
    lags = np.empty((len(rows), order + 1))
    for i in range(len(rows)):
        for lag in range(order + 1):
            row, shifted = rows[i], rows[i, lag:]
            total = rows.dtype.type(0)
            for j in range(len(shifted)):
                total += row[j] * shifted[j]
            lags[i, lag] = total
    return lags


@compiled
def levinson(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inverse filters (frames, order + 1), each beginning with 1, and their residual powers."""
    filters, residuals = np.zeros(correlation.shape), np.empty(len(correlation))
    for frame in range(len(correlation)):
        lags, terms = correlation[frame], filters[frame]
        terms[0], residual = 1, lags[0]
        for order in range(1, len(lags)):
            error = 0.0
            for k in range(order):
                error += terms[k] * lags[order - k]
            reflection = -error / residual
            for k in range(order // 2 + 1):
                low, high = terms[k], terms[order - k]
                terms[k], terms[order - k] = low + reflection * high, high + reflection * low
            residual *= 1 - reflection * reflection
        residuals[frame] = residual
    return filters, residuals


def formants(spectra: np.ndarray) -> Formants:
    """The first four formants of each power spectrum.

    Selective linear prediction: the band below the ceiling is pre-emphasised and transformed to
    the autocorrelation of a signal sampled at twice the ceiling, so nothing is resampled.
    """
    correlation = weighted_sums(spectra, _cosines())
    # A floor 45 dB down keeps poles from crowding at the edge of a telephone's band.
    correlation[:, 0] *= 1 + 3e-5
    return _resonances(upper_roots(levinson(correlation)[0]))


@functools.cache
def _cosines() -> np.ndarray:
    angles = np.linspace(0, np.pi, round(CEILING_HZ / BIN_HZ) + 1)
    weights = np.abs(1 - 0.97 * np.exp(-1j * angles)) ** 2
    weights[[0, -1]] /= 2
    return weights * np.cos(np.outer(np.arange(ORDER + 1), angles))


def _resonances(poles: np.ndarray) -> Formants:
    frequency = np.angle(poles) * CEILING_HZ / np.pi
    bandwidth = -np.log(np.maximum(np.abs(poles), 1e-9)) * 2 * CEILING_HZ / np.pi
    width = bandwidth / np.clip(frequency, LOWEST_FORMANT_HZ, WIDEST_FORMANT_HZ)
    width[(frequency < LOWEST_FORMANT_HZ) | (frequency > CEILING_HZ - 50)] = np.inf
    widest = np.maximum(np.sort(width)[:, FORMANTS - 1 : FORMANTS], 1)
    lowest = np.argsort(np.where(width <= widest, frequency, np.inf))[:, :FORMANTS]
    found = (part[np.arange(len(poles))[:, None], lowest] for part in (frequency, bandwidth))
    return Formants(*(np.where(np.isinf(widest), np.nan, part) for part in found))
