import librosa
import numpy as np
import pytest
from scipy.linalg import logm

from emolab.dsp import series
from emolab.dsp.modulation import ripple_depths

CONTOURS = np.random.default_rng(0).normal(size=(4, 50))


def test_delta_is_librosa_s_per_second():
    expected = 100 * librosa.feature.delta(CONTOURS, width=5, mode="nearest")
    np.testing.assert_allclose(series.delta(CONTOURS), expected, atol=1e-9)


@pytest.mark.parametrize("frames", [2, 50])
def test_log_covariance_is_scipy_s(frames):
    rows = CONTOURS[:, :frames]
    expected = logm(np.cov(rows, bias=True) + series.VARIANCE_FLOOR * np.eye(4))
    np.testing.assert_allclose(series.log_covariance(rows), expected, atol=1e-9)


def test_one_frame_has_no_covariance():
    assert np.isnan(series.log_covariance(CONTOURS[:, :1])).all()


def test_gaps_are_bridged_and_ends_held():
    contour = np.array([np.nan, 1, np.nan, np.nan, 4, np.nan])
    assert series.bridge(contour).tolist() == [1, 1, 2, 3, 4, 4]


@pytest.mark.parametrize("step", [1, 2, 3, 8])
def test_dilated_windows_are_adjoining_means(step):
    windows = series.dilated_windows(CONTOURS, 5, step)
    first = 25 - 2 * step - step // 2
    expected = CONTOURS[:, first : first + 5 * step].reshape(4, 5, step).mean(axis=2)
    assert windows.shape == (4, 5, 50)
    np.testing.assert_allclose(windows[..., 25], expected)


@pytest.mark.parametrize("density", [0, 0.12, -0.12, 0.3])
@pytest.mark.parametrize("rate", [2, 8, 32])
def test_a_ripple_reads_its_amplitude_in_its_own_filter_alone(density, rate):
    densities, rates = [0, 0.12, -0.12, 0.3], [2, 8, 32]
    band, seconds = np.ogrid[:48, :6:0.01]
    # With a positive density, a crest moves to higher bands as time passes.
    levels = 3 * np.cos(2 * np.pi * (density * band - rate * seconds)) - band
    depths = ripple_depths(levels, np.abs(seconds[0] - 3) < 2, densities, rates)[..., 24]
    expected = 3 * np.outer(np.equal(densities, density), np.equal(rates, rate))
    np.testing.assert_allclose(depths, expected, atol=0.2)


def test_an_undefined_row_spoils_only_the_responses_that_weigh_it():
    rows, weights = np.vstack([CONTOURS, np.full(50, np.nan)]), np.triu(np.ones((5, 5))).T
    responses = weights[:4, :4] @ CONTOURS
    expected = np.c_[(responses > 0.1).mean(axis=1), np.abs(responses).mean(axis=1)]
    pooled = series.pooled_responses(weights.copy(), rows, 0.1)
    np.testing.assert_allclose(pooled, [*expected, [np.nan, np.nan]])
