import librosa
import numpy as np
import pytest

from emolab.dsp import spectrum
from emolab.dsp.audio import RATE, read_audio
from emolab.dsp.conditioning import POWER_FLOOR, condition
from emolab.dsp.framing import FRAME, SHORT_FRAME, hann
from emolab.dsp.spectrum import mfcc
from tests import voices


def tones(*frequencies):
    waves = np.sin(2 * np.pi * np.outer(frequencies, np.arange(RATE) / RATE))
    return waves.sum(axis=0).astype(np.float32)


def test_white_noise_reads_its_power():
    assert spectrum.power_spectra(voices.noise(5)).mean() == pytest.approx(0.01, rel=0.02)


def test_shape_of_two_equal_tones():
    spectra = spectrum.power_spectra(tones(1000, 3000))
    np.testing.assert_allclose(spectrum.centre_of_gravity(spectra), 2000, atol=1)
    np.testing.assert_allclose(spectrum.percentile_width(spectra), 2000, atol=60)
    np.testing.assert_allclose(spectrum.hammarberg_index(spectra), 0, atol=0.01)
    np.testing.assert_allclose(spectrum.band_levels(spectra, (0, 2000, 7000)), -3.01, atol=0.01)


def test_slopes_of_a_straight_spectrum():
    spectra = 10 ** ((5 - 4 * spectrum.FREQUENCIES[None] / 1000) / 10)
    np.testing.assert_allclose(spectrum.regression_line(spectra, 500, 3000), [[-4], [5]])
    np.testing.assert_allclose(spectrum.extremes_slope(spectra), -4)
    assert spectrum.flatness(spectra) < spectrum.flatness(np.ones_like(spectra)) == 0


def mfcc_error(clip):
    """The largest difference from librosa, set to the same frames, floor and filters."""
    samples = condition(clip).samples
    ours = mfcc(spectrum.power_spectra(samples, SHORT_FRAME))
    shifted = np.pad(samples, ((512 - FRAME) // 2, 512))
    stft = librosa.stft(shifted, n_fft=512, hop_length=160, win_length=SHORT_FRAME, center=False)
    power = np.maximum(np.abs(stft) ** 2 / (hann(SHORT_FRAME) ** 2).sum(), POWER_FLOOR)
    mel = librosa.feature.melspectrogram(
        S=power, sr=RATE, n_mels=24, fmax=7000, htk=True, norm=None
    )
    theirs = librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=13)
    return np.abs(ours - theirs[1:, : ours.shape[1]]).max()


def test_mfccs_equal_librosas():
    assert mfcc_error(voices.sentence()) < 0.01


def test_mfccs_equal_librosas_on_emodb(emodb_path):
    assert max(mfcc_error(read_audio(f)) for f in sorted(emodb_path.rglob("*.wav"))[::50]) < 0.01
