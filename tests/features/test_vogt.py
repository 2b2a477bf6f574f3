import numpy as np
import pytest
from scipy.signal import lfilter

from emolab.errors import UserError
from emolab.features.groups.vogt import between_extrema, derivatives_and_extrema
from tests import voices
from tests.features.papers import features_of, paper_groups

NAN = np.nan


def test_derived_series_of_a_contour_with_a_gap():
    contour = np.array([1, 4, 2, 3, NAN, 9, 5, 8])
    derived = derivatives_and_extrema(contour) | between_extrema(contour)
    expected = {
        "maxima": [4],
        "minima": [2, 5],
        "d1": [300, -200, 100, -400, 300],
        "d2": [-5e4, 3e4, 7e4],
        "d1_minima": [-200],
        "difference": [2, 3],
        "distance": [0.01, 0.04],
        "slope": [-200, 75],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(derived[name][~np.isnan(derived[name])], values, err_msg=name)


@pytest.mark.parametrize("tracker", ["praat", "rapt"])
def test_pitch_of_a_zigzag(tracker):
    values = features_of(voices.vowel((150, 200, 150, 200, 150), 2), "vogt", pitch=tracker)
    expected = {
        "pitch.raw.values.median": np.sqrt(150 * 200),
        "pitch.raw.values.max": 200,
        "pitch.raw.distance.max": 0.5,
        "pitch.log.d1.q3": np.log(200 / 150) / 0.5,
        "pitch.centred.values.max": np.log(200 / 150) / 2,
        "pitch.rising_share": 0.5,
        "duration.length": 2,
        "voiced_segments.voiced.max": 2,
        "voice_quality.pulse_rate": 50 / np.log(200 / 150),
    }
    for name, truth in expected.items():
        assert values[f"vogt.{name}"] == pytest.approx(truth, rel=0.06), name


def test_pauses_and_unvoiced_frames():
    parts = [voices.vowel(150, 0.5), voices.noise(0.25), voices.silence(0.25)]
    values = features_of(np.concatenate(parts), "vogt.duration")
    assert values["vogt.duration.pause_share"] == pytest.approx(0.25, abs=0.02)
    assert values["vogt.duration.unvoiced_share"] == pytest.approx(0.5, abs=0.02)


def test_adaptation_takes_a_microphones_colour_out_of_the_cepstrum():
    plain = voices.vowel((120, 180)) + voices.noise() / 10
    coloured = lfilter([1, -0.6], 1, plain).astype(np.float32)

    def shift(**options):
        before, after = (
            features_of(clip, "vogt.cepstrum", **options) for clip in (plain, coloured)
        )
        return (after - before).filter(regex=r"values\.(median|q1|q3)").abs().max()

    assert shift() < 0.5
    assert shift(adapt_channel=False) > 10


def test_a_bad_switch_is_refused():
    with pytest.raises(UserError, match="adapt_channel must be true or false"):
        paper_groups("vogt", adapt_channel="no")
