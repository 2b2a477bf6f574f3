import numpy as np
import pytest

from emolab.dsp import energy, series
from emolab.dsp.framing import FRAME, HOP, SHORT_FRAME, blockwise, frame_centres, frames

NAN = np.nan


@pytest.mark.parametrize("length", [SHORT_FRAME, FRAME, 1024])
def test_frames_of_any_length_share_their_centres(length):
    framed = frames(np.arange(FRAME + 3 * HOP + 7), length)
    np.testing.assert_array_equal(framed[:, length // 2], frame_centres(4))


def test_blocks_join_up():
    np.testing.assert_array_equal(blockwise(np.add, np.arange(999), np.ones(999)), range(1, 1000))


def test_extrema_are_strict_and_stop_at_gaps():
    values = np.array([1, 3, 1, 2, 2, 1, 5, NAN, 0, 1])
    assert np.flatnonzero(series.maxima(values)).tolist() == [1]
    highs, lows = series.extrema(values)
    np.testing.assert_array_equal(highs, [NAN, 3, *[NAN] * 8])
    np.testing.assert_array_equal(lows, [NAN, NAN, 1, NAN, NAN, 1, *[NAN] * 4])


def test_smoothing_stops_at_gaps():
    smoothed = series.smooth(np.array([0, 0, 4, 0, 0, NAN, 9, 9]))
    np.testing.assert_array_equal(smoothed, [0, 1, 2, 1, 0, NAN, 9, 9])


@pytest.mark.parametrize("step", [0.1, 1, 2.5])
def test_a_refined_peak_is_exact_for_a_tone(step):
    points = 0.8 * np.cos(step * (np.array([[-1], [0], [1]]) - 0.3))
    np.testing.assert_allclose(series.refine_peaks(*points), [[0.3], [0.8]])


def test_the_course_of_a_tilted_arch():
    time = np.linspace(0, 1, 101)
    arch = 3 * 4 * time * (1 - time)
    padded = np.pad(50 - 2 * time + arch, 9, constant_values=NAN)
    np.testing.assert_allclose(series.course(padded), (-2, 3, arch.std()))


def test_a_level_that_swings_five_times_a_second():
    level = -10 - 8 * np.cos(2 * np.pi * 5 * np.arange(400) / 100)
    nuclei = energy.syllable_nuclei(level, np.ones(400, bool))
    np.testing.assert_array_equal(nuclei, np.arange(10, 400, 20))
    assert len(energy.syllable_nuclei(level / 20, np.ones(400, bool))) == 1
    depths = energy.modulation_depths(level, (1, 4, 8, 16))
    np.testing.assert_allclose(depths, (0, 8 / np.sqrt(2), 0), atol=0.8)
