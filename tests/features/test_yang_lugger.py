import numpy as np
import pytest

from emolab.dsp.harmonics import formant_gain
from emolab.dsp.harmony import DISSONANCES
from emolab.errors import UserError
from emolab.features.contours import pitch_contour
from emolab.features.group import Utterance
from emolab.features.groups.harmony import Intervals
from tests import voices
from tests.features.papers import features_of


def melody(semitones, root=130.0):
    """Equally long notes. The root lies in the middle of a histogram bin."""
    middle = 440 * 2 ** ((np.floor(60 * np.log2(root / 440)) + 0.5) / 60)
    notes = [voices.vowel(middle * 2 ** (step / 12), 0.5) for step in semitones]
    return np.concatenate([part for note in notes for part in (note, voices.silence(0.1))])


def test_a_rise_a_plateau_and_a_fall():
    values = features_of(voices.vowel((110, 220, 220, 110), 1.5), "std.pitch")
    expected = {
        "all.min": 45.3,
        "all.max": 57,
        "plateau.median": 57,
        "rise.mean": 51,
        "fall.mean": 51,
        "rise_speed.mean": np.log2(24),
        "fall_speed.mean": np.log2(24),
        "rise_size.max": np.log2(12),
        "fall_size.max": np.log2(12),
        "plateau_length.mean": -1,
    }
    for name, truth in expected.items():
        assert values[f"std.pitch.{name}"] == pytest.approx(truth, abs=0.3), name
    assert values["std.pitch.rise_share"] == pytest.approx(1 / 3, abs=0.03)


def test_durations_leave_out_the_silence_at_the_ends():
    voice, hiss, pause = voices.vowel(150, 0.5), voices.noise(0.25), voices.silence(0.25)
    values = features_of(np.concatenate([pause, voice, hiss, pause, voice, pause]), "std.duration")
    for name, seconds in {"voiced.mean": 0.5, "unvoiced.max": 0.25, "pause.max": 0.25}.items():
        assert 2 ** values[f"std.duration.{name}"] == pytest.approx(seconds, abs=0.03)
    assert 2 ** values["std.duration.span"] == pytest.approx(1.5, abs=0.04)
    assert values["std.duration.pause_share"] == pytest.approx(1 / 6, abs=0.02)


def test_level_band_and_zero_crossings_of_a_tone():
    tone = 0.1 * np.sin(2 * np.pi * 400 * np.arange(16_000, dtype=np.float32) / 16_000)
    values = features_of(tone, "std")
    assert values["std.energy.level.median"] == pytest.approx(-23.01, abs=0.05)
    assert values["std.energy.voiced_250_500hz.mean"] == pytest.approx(0, abs=0.05)
    assert 2 ** values["std.zcr.voiced.median"] == pytest.approx(800, rel=0.01)


@pytest.mark.parametrize("f0", [70, 100, 125])
@pytest.mark.parametrize("slope", [-3, -6, -12])
def test_gradients_recover_the_slope_of_the_source(f0, slope):
    # Built from its harmonics, so that the vocal tract is exactly four formants.
    hz = np.arange(f0, 5000, f0)[:, None]
    tract = formant_gain(hz, np.array(voices.FORMANTS[:4]), np.array(voices.BANDWIDTHS[:4]))
    levels = slope * np.log2(hz / f0) + tract.sum(axis=1, keepdims=True)
    waves = 10 ** (levels / 20) * np.sin(2 * np.pi * hz * np.arange(16_000) / 16_000)
    values = features_of(waves.sum(axis=0).astype(np.float32), "vq")
    assert values["vq.oqg.median"] == pytest.approx(-slope / f0 * 1000, rel=0.1)
    assert values["vq.h2_h4.mean"] == pytest.approx(-slope, abs=1)
    formants = zip(("gog", "skg", "rcg"), voices.FORMANTS, voices.BANDWIDTHS, strict=False)
    for name, frequency, bandwidth in formants:
        number = round(frequency / f0)
        # Ak keeps the gain of its own formant; only the other three are taken out.
        truth = -slope * np.log2(number) - formant_gain(number * f0, frequency, bandwidth)
        measured = values[f"vq.{name}.median"] * (number - 1) * f0 / 1000
        assert measured == pytest.approx(truth, abs=3), name
    assert values["vq.ic.median"] == pytest.approx(80 / 700, abs=f0 / 2 / 700)
    assert values["vq.entangled_share"] == 0


def test_gradients_stay_defined_where_pitch_reaches_the_first_formant():
    values = features_of(voices.vowel((330, 400), formants=(330, 2300, 3000, 3800)), "vq")
    assert values["vq.entangled_share"] > 0.7
    assert values.filter(regex="oqg|gog|skg|rcg").abs().lt(100).sum() == 16


def test_breath_lowers_periodicity():
    clear, breathy = (
        features_of(voices.vowel(140) + voices.noise() * g, "vq") for g in (0.01, 0.3)
    )
    np.testing.assert_allclose(clear.filter(regex="periodicity.*mean"), 1, atol=0.05)
    assert breathy["vq.periodicity_3500_5000hz.mean"] < 0.3
    assert breathy["vq.cpp.mean"] < clear["vq.cpp.mean"] - 3


def test_a_fifth_falls_into_the_bin_of_the_fourth():
    values = features_of(melody([0, 7]), "int")
    assert values["int.h25"] == pytest.approx(0.25, abs=0.03)
    assert values["int.dis"] == pytest.approx(values["int.h25"] * np.sqrt(4 * 3), rel=0.25)


def test_the_papers_dissonances():
    np.testing.assert_allclose(Intervals().dissonances[:4], [1, 34.5, 24.5, 19.5], atol=0.02)


@pytest.mark.parametrize("shifted", [[12, 16, 19], [0, 16, 7]])
def test_octave_shifts_leave_the_intervals_unchanged(shifted):
    moved, original = (
        features_of(melody(shifted), "int+tri"),
        features_of(melody([0, 4, 7]), "int+tri"),
    )
    np.testing.assert_allclose(moved, original, atol=0.01, rtol=0.05)


@pytest.mark.parametrize("dissonance", DISSONANCES)
def test_options_shape_the_interval_features(dissonance):
    values = features_of(melody([0, 6]), "int", L=24, q=2, tolerance=0.01, dissonance=dissonance)
    assert len(values) == 25
    assert values.iloc[:-1].idxmax() == "int.h24"
    assert values["int.dis"] > 0


@pytest.mark.parametrize(
    "option", [{"L": 0}, {"q": 2.5}, {"q": True}, {"tolerance": 0}, {"dissonance": "tenney"}]
)
def test_bad_interval_options_are_refused(option):
    with pytest.raises(UserError, match=next(iter(option))):
        Intervals(**option)


@pytest.mark.parametrize("q", [1, 4, 5])
@pytest.mark.parametrize(
    ("chord", "notes"),
    [
        ("major", [0, 4, 7]),
        ("minor", [0, 3, 7]),
        ("diminished", [0, 3, 6]),
        ("augmented", [0, 4, 8]),
    ],
)
def test_a_broken_chord_is_recognised(chord, notes, q):
    values = features_of(melody(notes), "tri", q=q)
    # Of the 27 triples of three notes, 6 hold all three.
    assert values.pop(f"tri.{chord}") == pytest.approx(6 / 27, abs=0.02)
    assert values.sum() < 0.02


def test_contour_and_histograms_for_figures():
    utterance = Utterance(melody([0, 7], root=220))
    times, f0 = pitch_contour(utterance)
    assert f0[np.searchsorted(times, [0.25, 0.85])] == pytest.approx([221.3, 331.6], rel=0.005)
    edges, pitch, circular, interval = Intervals().histograms(utterance)
    assert sorted(edges[np.argsort(pitch)[-2:]]) == [57, 64]
    assert sorted(np.argsort(circular)[-2:]) == [4 * 5, 9 * 5]
    assert sorted(np.argsort(interval)[-3:]) == [0, 25, 35]
