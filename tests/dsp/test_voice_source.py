"""Formants, harmonics, HNR, jitter and shimmer."""

import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call
from scipy.linalg import solve_toeplitz
from scipy.signal import freqs

from emolab.dsp import harmonics, lpc
from emolab.dsp.audio import RATE, read_audio
from emolab.dsp.conditioning import condition
from emolab.dsp.framing import frame_count, frame_times
from emolab.dsp.harmonicity import harmonicity
from emolab.dsp.lpc import upper_roots
from emolab.dsp.pitch import track_pitch
from emolab.dsp.praat import perturbation
from emolab.dsp.spectrum import power_spectra
from tests import voices


def test_levinson_solves_the_normal_equations():
    correlation = lpc.autocorrelation(voices.whisper().astype(float).reshape(4, -1), 8)
    for lags, inverse, residual in zip(correlation, *lpc.levinson(correlation), strict=True):
        np.testing.assert_allclose(-inverse[1:], solve_toeplitz(lags[:-1], lags[1:]), rtol=1e-6)
        assert residual == pytest.approx(inverse @ lags)


@pytest.mark.parametrize("f0", [80, 120, 200])
@pytest.mark.parametrize(
    "truth",
    [(700, 1200, 2600, 3500, 4500), (400, 2100, 2800, 3700, 4600), (500, 900, 2400, 3300, 4400)],
)
def test_formants_of_synthetic_vowels(f0, truth):
    found = lpc.formants(power_spectra(condition(voices.vowel(f0, formants=truth)).samples))
    # No analysis places a formant better than its harmonics sample it.
    np.testing.assert_allclose(np.median(found.frequencies, 0), truth[:4], atol=f0 / 4, rtol=0.01)


def test_roots_equal_numpys():
    rng = np.random.default_rng(0)
    spectra = 10 ** (rng.uniform(0, 3, (2000, 1)) * rng.normal(size=(2000, 12)))
    lags = np.fft.irfft(spectra.repeat(8, axis=1))[:, :12]
    polynomials = np.ascontiguousarray(lpc.levinson(lags + np.eye(1, 12) * lags / 1e5)[0])
    for polynomial, found in zip(polynomials, upper_roots(polynomials), strict=True):
        roots = np.roots(polynomial)
        expected = np.sort(roots[roots.imag > 0])
        np.testing.assert_allclose(np.sort(found[found != 0]), expected, atol=1e-6)


def test_bandwidths_of_a_low_voice():
    found = lpc.formants(power_spectra(condition(voices.vowel(70)).samples))
    np.testing.assert_allclose(np.median(found.bandwidths, 0)[:3], voices.BANDWIDTHS[:3], rtol=0.15)


def test_a_formants_gain_is_that_of_a_pair_of_poles():
    hz = np.linspace(0, 4000, 50)
    denominator = np.poly([-45 + 600j, -45 - 600j])
    expected = 20 * np.log10(np.abs(freqs([denominator[-1]], denominator, hz)[1]))
    np.testing.assert_allclose(harmonics.formant_gain(hz, 600, 90), expected, atol=1e-9)


@pytest.mark.parametrize("f0", [60, 133, 290, 600])
def test_harmonic_levels_follow_the_source(f0):
    samples = condition(voices.glottal_source(f0, slope=-6).astype(np.float32)).samples
    pitch = np.full(frame_count(samples), float(f0))
    numbers = np.array([[1, 2, 4, 8]])
    levels = harmonics.harmonic_levels(harmonics.harmonic_spectra(samples, pitch), pitch, numbers)
    np.testing.assert_allclose(np.diff(levels[5:-5]), -6, atol=0.3)


@pytest.mark.parametrize("truth", [0, 10, 20, 30])
def test_hnr_of_a_vowel_in_noise(truth):
    voice, hiss = condition(voices.vowel(130)).samples, condition(voices.noise()).samples
    mixed = voice / voice.std() + hiss / hiss.std() * 10 ** (-truth / 20)
    assert np.nanmean(harmonicity(mixed)) == pytest.approx(truth, abs=1)


def test_jitter_and_shimmer_of_a_known_pulse_train():
    periods, heights = np.tile([158, 162], 50), np.tile([1, 1, 0.9, 0.9], 25)
    pulses = np.zeros(periods.sum() + 1)
    pulses[periods.cumsum()] = heights
    samples = condition(voices.resonate(pulses, bandwidths=(250, 300, 300))).samples
    found = perturbation(samples, np.full(frame_count(samples), 100.0))
    assert found.jitter == pytest.approx(4 / 160, rel=0.05)
    assert found.shimmer == pytest.approx(0.05 / 0.95, rel=0.1)
    assert found.pulses == pytest.approx(100, abs=4)


@pytest.fixture(scope="module")
def speech(emodb_path):
    return [read_audio(file) for file in sorted(emodb_path.rglob("*.wav"))[::18]]


def hnr_beside_praat(clip):
    """Praat's frames and ours; the clip is cut so that they coincide."""
    clip = clip[: (len(clip) - 80) // 160 * 160 + 80]
    theirs = parselmouth.Sound(clip, RATE).to_harmonicity_ac(0.01, 75, 0.1, 6)
    ours = harmonicity(condition(clip).samples)
    nearest = np.rint((theirs.xs() - frame_times(1)) / 0.01).astype(int)
    return ours[nearest], np.where(theirs.values[0] == -200, np.nan, theirs.values[0])


def perturbation_beside_praat(clip):
    sound = parselmouth.Sound(clip, RATE)
    pulses = call([sound, sound.to_pitch_ac(0.01, 75, very_accurate=True)], "To PointProcess (cc)")
    samples = condition(clip).samples
    return perturbation(samples, track_pitch(samples, "praat")), (
        call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3),
        call([sound, pulses], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6),
        call(pulses, "Get number of points"),
    )


def test_hnr_agrees_with_praat_on_emodb(speech):
    ours, theirs = np.hstack([hnr_beside_praat(clip) for clip in speech[::2]])
    assert np.mean(np.isnan(ours) == np.isnan(theirs)) > 0.95
    assert np.nanmedian(np.abs(ours - theirs)) < 0.1
    assert np.nanpercentile(np.abs(ours - theirs), 90) < 1


def test_jitter_shimmer_and_pulses_agree_with_praat_on_emodb(speech):
    ours, theirs = np.swapaxes([perturbation_beside_praat(clip) for clip in speech], 0, 1)
    errors = np.abs(ours / theirs - 1)
    assert np.all(np.median(errors, axis=0) < 0.06)
    assert np.all(np.percentile(errors, 90, axis=0) < 0.2)
