"""The harmonics of voiced frames, and measures of the glottal source that are based on them."""

import functools
from typing import NamedTuple

import numpy as np
import scipy

from emolab._runtime.compiling import compiled
from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import DB_PER_LOG, POWER_FLOOR
from emolab.dsp.framing import frame_centres
from emolab.dsp.lpc import Formants
from emolab.dsp.spectrum import band_sums, periodograms, regression_of_levels, transforms

SIZE = 1024
BIN_HZ = RATE / SIZE
#: Up to 5.5 kHz: past the harmonic nearest the highest formant.
BINS = 353
#: With four periods under a Hann window, the main lobes of neighbouring harmonics just touch.
PERIODS = 4
#: The autocorrelation of that window at a lag of one period: 1/2 + 1/(2π).
WINDOW_CORRELATION = 0.659
WINDOW_STEP = 4
#: The harmonics that `glottal_source` measures: H by number, A the nearest to a formant.
PEAKS = ("h1", "h2", "h4", "a1", "a2", "a3", "a4")


class Source(NamedTuple):
    """Frequencies in Hz and levels in dB of the PEAKS, each of shape (frames, 7)."""

    frequencies: np.ndarray
    radiated: np.ndarray
    compensated: np.ndarray


def harmonic_spectra(samples: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """Power spectra (voiced frames, BINS) over four periods of the pitch."""
    voiced = ~np.isnan(f0)
    lengths = np.minimum(PERIODS * RATE / f0[voiced], SIZE)
    choices = np.rint(lengths / WINDOW_STEP).astype(int)
    centres = frame_centres(len(f0))[voiced]
    blocks = transforms(samples, centres, _windows(), SIZE, choices)
    power = periodograms(blocks, len(centres), BINS)
    power += np.float32(POWER_FLOOR / 10)
    return power


def harmonic_levels(spectra: np.ndarray, f0: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The levels in dB of the harmonics `numbers` (frames, n): all power within F0/2 of each.

    Unlike the height of a peak, this does not drop when the pitch glides within the frame.
    """
    edges = (numbers[..., None] + (-0.5, 0.5)) * f0[:, None, None] / BIN_HZ
    power = _power_between(spectra, np.minimum(edges.astype(int), BINS - 1))
    return DB_PER_LOG * np.log(np.maximum(power, POWER_FLOOR / 10))


def formant_gain(frequency: np.ndarray, centre: np.ndarray, bandwidth: np.ndarray) -> np.ndarray:
    """The gain in dB of one formant, 0 dB at 0 Hz (Fant's resonator)."""
    damping = (bandwidth / 2) ** 2
    distances = ((frequency - centre) ** 2 + damping) * ((frequency + centre) ** 2 + damping)
    return DB_PER_LOG * np.log((centre**2 + damping) ** 2 / distances)


def glottal_source(spectra: np.ndarray, f0: np.ndarray, formants: Formants) -> Source:
    """Harmonic levels corrected for the vocal tract, for frames that have all four formants.

    The gains of all formants are subtracted from H1, H2 and H4, and those of the other three
    formants from Ak.
    """
    # Never the first harmonic: a gradient from H1 to itself would be 0/0.
    nearest = np.maximum(np.rint(formants.frequencies / f0[:, None]), 2)
    numbers = np.empty((len(f0), len(PEAKS)))
    numbers[:, :3], numbers[:, 3:] = (1, 2, 4), nearest
    frequencies = numbers * f0[:, None]
    radiated = harmonic_levels(spectra, f0, numbers)
    # A pole that has locked on to one harmonic is far too narrow, and would cancel that harmonic.
    bandwidths = np.maximum(formants.bandwidths, f0[:, None] / 2)
    gains = formant_gain(
        frequencies[:, :, None], formants.frequencies[:, None], bandwidths[:, None]
    )
    gains[:, 3:] *= 1 - np.eye(4)
    return Source(frequencies, radiated, radiated - gains.sum(axis=2))


def band_periodicity(spectra: np.ndarray, f0: np.ndarray, edges_hz: tuple[int, ...]) -> np.ndarray:
    """Each band's autocorrelation at the pitch period, shape (frames, bands); 0 for noise."""
    edges = np.array([round(edge / BIN_HZ) for edge in edges_hz])
    waves = np.arange(edges[-1], dtype=np.float32) * (2 * np.pi * BIN_HZ / f0[:, None]).astype("f")
    np.cos(waves, out=waves)
    waves *= spectra[:, : edges[-1]]
    lagged = band_sums(waves, edges)
    return (lagged / band_sums(spectra, edges)).T / WINDOW_CORRELATION


def cepstral_prominence(spectra: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """CPP in dB: the cepstral peak at the period over the cepstrum's regression line.

    It is taken below 4 kHz, where a quefrency step is 1/8 ms.
    """
    logs = np.log(spectra[:, : SIZE // 4 + 1]).astype(np.complex64)
    # The line starts at 1 ms, past the spectral envelope.
    first = 8
    level = np.square(scipy.fft.irfft(logs)[:, first : SIZE // 4])
    level += np.float32(1e-8)
    np.log(level, out=level)
    slope, intercept = regression_of_levels(np.arange(float(level.shape[1])), level)
    period = np.rint(RATE / 2 / f0).astype(int) - first
    peak = level[np.arange(len(f0)), period + np.arange(-2, 3)[:, None]].max(axis=0)
    return DB_PER_LOG * peak.astype(float) - (intercept + slope * period)


@compiled
def _power_between(spectra: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For `edges` (frames, n, 2), the sum of the bins above the first and up to the second."""
    power = np.empty((len(edges), edges.shape[1]))
    for row in range(len(edges)):
        for band in range(edges.shape[1]):
            total = 0.0
            for k in range(edges[row, band, 0] + 1, edges[row, band, 1] + 1):
                total += spectra[row, k]
            power[row, band] = total
    return power


@functools.cache
def _windows() -> np.ndarray:
    """Row k: a centred Hann window of k·WINDOW_STEP samples and unit energy."""
    lengths = np.maximum(np.arange(0, SIZE + 1, WINDOW_STEP), WINDOW_STEP)[:, None]
    phase = np.clip((np.arange(SIZE) - SIZE / 2) / lengths, -0.5, 0.5)
    windows = np.cos(np.pi * phase) ** 2
    return (windows / np.sqrt((windows**2).sum(axis=1, keepdims=True))).astype(np.float32)
