"""RAPT, the robust algorithm for pitch tracking (Talkin 1995).

Peaks of the normalised cross-correlation (NCCF) of a decimated signal are refined at the full
rate. Dynamic programming then picks, for each frame, one of them or the unvoiced state.
"""

import numba
import numpy as np
import soxr

from emolab.dsp.audio import RATE
from emolab.dsp.conditioning import POWER_FLOOR, frame_power
from emolab.dsp.energy import background
from emolab.dsp.framing import FRAME, blockwise, frame_centres, frame_count, frames, hann, padded
from emolab.dsp.lpc import autocorrelation, levinson
from emolab.dsp.pitch import HIGHEST_HZ, LOWEST_HZ
from emolab.dsp.series import maxima, refine_peaks

DECIMATION = 6
#: 15 ms, twice Talkin's, so that it holds about a period of the lowest voices.
WINDOW = 240
#: Instead of using Talkin's fixed A_FACT, correlation is damped in frames that are near the
#: background, so that hum is not voiced. The bounds are 40 and 25 dB below the loudest frame.
QUIET_MARGIN = 3
QUIET_POWER_BOUNDS = (1e-4, 3e-3)
REFINED_LAGS = 7
PADDING = 100 * DECIMATION
LPC_ORDER = 18

# Talkin's constants, with his names.
CAND_TR = 0.3
LAG_WT = 0.3
FREQ_WT = 2.0  # His 0.02, divided by the frame step.
DOUBL_C = 0.35
VTRAN_C = 0.005
VTR_A_C = 0.5
VTR_S_C = 0.5


def track(samples: np.ndarray) -> np.ndarray:
    """F0 in Hz of a conditioned signal, shape (frames,); NaN where unvoiced."""
    count = frame_count(samples)
    power = frame_power(frames(samples)).astype(float)
    quiet = float(np.clip(QUIET_MARGIN * background(power), *QUIET_POWER_BOUNDS))
    frame, lag, strength = _candidates(samples, quiet)
    best = np.zeros(count)
    np.maximum.at(best, frame, strength)
    # Each frame's states lie side by side: the unvoiced one, then its candidates.
    before = np.searchsorted(frame, np.arange(count))
    bounds = np.append(before + np.arange(count), count + len(frame))
    voiced = np.arange(len(frame)) + frame + 1
    costs, lags = np.empty(bounds[-1]), np.full(bounds[-1], np.nan)
    costs[bounds[:-1]] = best
    costs[voiced], lags[voiced] = 1 - strength * (1 - LAG_WT * lag * LOWEST_HZ / RATE), lag
    onset, offset = _voicing_costs(samples, power)
    return RATE / lags[_viterbi(bounds, costs, np.log(lags), onset, offset)]


def _candidates(samples: np.ndarray, quiet: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The frame, lag and NCCF of every candidate, in the order of the frames."""
    signal = padded(samples, PADDING)
    centres = frame_centres(frame_count(samples)) + PADDING
    shortest, longest = RATE // HIGHEST_HZ // DECIMATION - 1, RATE // LOWEST_HZ // DECIMATION + 2
    coarse = _nccf(
        soxr.resample(signal, DECIMATION, 1),
        (centres - WINDOW * 3 // 4) // DECIMATION,
        np.full(len(centres), shortest),
        longest - shortest + 1,
        WINDOW // DECIMATION,
        quiet,
    )
    threshold = np.maximum(CAND_TR * coarse.max(axis=1, keepdims=True), 0.1)
    frame, column = divmod(np.flatnonzero(maxima(coarse) & (coarse > threshold)), coarse.shape[1])
    offset, _ = refine_peaks(*(coarse[frame, column + step] for step in (-1, 0, 1)))
    guess = np.rint((shortest + column + offset) * DECIMATION).astype(np.int64)

    # Smoothing widens the peaks, so that a period between two lags does not lose to its double.
    quarter = signal * 0.25
    smoothed = quarter[:-2] + signal[1:-1] * 0.5 + quarter[2:]
    first = guess - REFINED_LAGS // 2
    starts = centres[frame] - (WINDOW + guess) // 2
    fine = _nccf(smoothed, starts, first, REFINED_LAGS, WINDOW, quiet)
    column = fine[:, 1:-1].argmax(axis=1) + 1
    rows = np.arange(len(fine))
    offset, strength = refine_peaks(
        *(np.maximum(fine[rows, column + step], 1e-3) for step in (-1, 0, 1))
    )
    lag = first + column + offset
    keep = (lag >= RATE / HIGHEST_HZ) & (lag <= RATE / LOWEST_HZ)
    return frame[keep], lag[keep], np.minimum(strength[keep], 1)


def _voicing_costs(samples: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The costs of starting and of ending voicing at each frame.

    Both are low where the spectrum changes; a rising level favours a start, a falling one an end.
    """
    window = hann(FRAME)
    emphasised = frames(np.append(samples[:1], samples[1:] - 0.97 * samples[:-1]))
    correlation = blockwise(lambda block: autocorrelation(block * window, LPC_ORDER), emphasised)
    correlation[:, 0] += 1e-4 * correlation[:, 0] + POWER_FLOOR * FRAME
    filters, residual = levinson(correlation)
    now = np.arange(len(filters))
    earlier, later = np.maximum(now - 1, 0), np.minimum(now + 1, now[-1])
    terms = autocorrelation(filters, LPC_ORDER)[earlier] * correlation[later]
    itakura = (2 * terms.sum(axis=1) - terms[:, 0]) / residual[later]
    stationarity = 0.2 / (np.maximum(itakura, 1) - 0.8)
    amplitude = np.sqrt(power + POWER_FLOOR)
    rise = amplitude[later] / amplitude[earlier]
    change = VTRAN_C + VTR_S_C * stationarity
    return change + VTR_A_C / rise, change + VTR_A_C * rise


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _nccf(
    signal: np.ndarray,
    starts: np.ndarray,
    first_lags: np.ndarray,
    lags: int,
    width: int,
    quiet: float,
) -> np.ndarray:
    """Row i is the NCCF of the window at starts[i], for `lags` lags from first_lags[i] on.

    At the power `quiet`, the correlation is damped by √2.
    """
    result = np.empty((len(starts), lags), np.float32)
    damping = (quiet * width) ** 2
    for row in range(len(starts)):
        window = signal[starts[row] :]
        energy = np.float32(0)
        for j in range(width):
            energy += window[j] * window[j]
        for column in range(lags):
            shifted = window[first_lags[row] + column :]
            product = shifted_energy = np.float32(0)
            for j in range(width):
                product += window[j] * shifted[j]
                shifted_energy += shifted[j] * shifted[j]
            result[row, column] = product / np.sqrt(energy * shifted_energy + damping)
    return result


@numba.njit(cache=True)
def _viterbi(
    bounds: np.ndarray,
    costs: np.ndarray,
    log_lags: np.ndarray,
    onset: np.ndarray,
    offset: np.ndarray,
) -> np.ndarray:
    """The best path. Frame i has the states bounds[i] to bounds[i + 1]; the first is unvoiced.

    `costs` holds the local costs and is overwritten with the cumulative ones.
    """
    count = len(bounds) - 1
    origin = np.empty(len(costs), np.int64)
    for frame in range(1, count):
        was_unvoiced, unvoiced = bounds[frame - 1], bounds[frame]
        for state in range(unvoiced, bounds[frame + 1]):
            least = costs[was_unvoiced] + (0.0 if state == unvoiced else onset[frame])
            origin[state] = was_unvoiced
            for previous in range(was_unvoiced + 1, unvoiced):
                jump = abs(log_lags[state] - log_lags[previous])
                glide = FREQ_WT * min(jump, DOUBL_C + abs(jump - np.log(2.0)))
                total = costs[previous] + (offset[frame] if state == unvoiced else glide)
                if total < least:
                    least, origin[state] = total, previous
            costs[state] += least
    path = np.empty(count, np.int64)
    last = bounds[count - 1]
    for state in range(last, bounds[count]):
        if costs[state] < costs[last]:
            last = state
    for frame in range(count - 1, -1, -1):
        path[frame] = last
        last = origin[last]
    return path
