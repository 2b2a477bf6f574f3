"""`mel` and `rocket` on synthetic sounds whose course is known."""

import numpy as np
import pytest

from emolab.dsp.audio import RATE
from emolab.features.groups import rocket
from tests import voices
from tests.features.papers import features_of

pytestmark = pytest.mark.filterwarnings("error")
SENTENCE = voices.sentence()
SECONDS = np.arange(3 * RATE) / RATE


def shaped(decibels):
    """A buzz in all bands, under an envelope. At 200 Hz every frame holds the same periods."""
    return (voices.glottal_source(200, 3, slope=0) * 10 ** (decibels / 20)).astype(np.float32)


def test_the_counts_are_the_documented():
    values = features_of(SENTENCE, "mel+rocket")
    parts = ["mel.cepstrum", "mel.change", "mel.covariance", "mel.modulation", "rocket"]
    assert [len(values.filter(like=part)) for part in parts] == [117, 240, 351, 270, 640]


def test_the_cepstrum_tells_a_dull_vowel_from_the_hiss_beside_it():
    sound = np.concatenate([voices.vowel(150), np.diff(voices.noise()) / 4])
    values = features_of(sound, "mel.cepstrum")
    assert values["mel.cepstrum.voiced_c01.mean"] > 0 > values["mel.cepstrum.unvoiced_c01.mean"]
    assert values["mel.cepstrum.loud_c01.mean"] == pytest.approx(
        values["mel.cepstrum.voiced_c01.mean"], rel=0.05
    )


def test_a_crescendo_has_its_slope_in_the_bands():
    values = features_of(shaped(4 * SECONDS), "mel.change")
    np.testing.assert_allclose(values.filter(regex=r"slope_b...median"), 4, atol=0.1)


def test_a_tremolo_shows_at_its_rate_and_in_the_variance_of_mfcc_0():
    values = features_of(shaped(3 * np.sin(2 * np.pi * 4 * SECONDS)), "mel")
    assert values.filter(regex="modulation.*b09").idxmax() == "mel.modulation.flat_4hz_b09"
    # All 24 bands swing by 3 dB, so MFCC 0 has the variance 24 · 3² / 2.
    assert values["mel.covariance.c00_c00"] == pytest.approx(np.log(24 * 4.5 / 5**2), abs=0.15)


@pytest.mark.parametrize("octaves", [1, -1])
def test_a_glide_gives_each_pitch_kernel_its_response_to_a_ramp(octaves):
    values = features_of(voices.vowel((200, 200 * 2.0**octaves), 3), "rocket")
    per_tap = 2 * (12 * octaves / 300) / rocket.CONTOURS["pitch"]
    expected = rocket.kernels()["pitch",][:, 0] @ (per_tap * np.arange(9))
    sizes = values.filter(regex=r"\.pitch\.k._180ms.size")
    np.testing.assert_allclose(
        2**sizes - rocket.MIN_RESPONSE, np.abs(expected), rtol=0.1, atol=0.01
    )
    clear = np.abs(expected) > 0.04
    shares = values.filter(regex=r"\.pitch\.k._180ms.share")
    assert clear.any()
    np.testing.assert_allclose(shares[clear], expected[clear] > 0, atol=0.1)


def test_a_flat_contour_gives_no_response():
    values = features_of(voices.vowel(200), "rocket")
    assert values.filter(regex=r"\.pitch\..*share").tolist() == [0] * 32


def test_noise_lacks_only_what_needs_a_voice():
    values = features_of(voices.noise(), "mel+rocket")
    assert values.isna().tolist() == values.index.str.contains(r"\.voiced_|\.pitch").tolist()


def test_silence_around_the_speech_changes_nothing():
    padded = np.concatenate([voices.silence(1), SENTENCE, voices.silence(2)])
    np.testing.assert_allclose(
        features_of(padded, "mel+rocket"), features_of(SENTENCE, "mel+rocket"), 0.02, 0.02
    )
