import sys

import numpy as np
import pytest
import soundfile

from emolab import catalog
from emolab.errors import UserError
from emolab.features.group import Utterance

opensmile = pytest.importorskip("opensmile")

SETS = {"egemaps": ("eGeMAPSv02", 88), "compare": ("ComParE_2016", 6373)}


def build(name):
    return catalog.build(catalog.read("group", name))


def buzz(samples, peak=0.3):
    """A sawtooth at 220 Hz, which is 36 semitones above 27.5 Hz."""
    return (peak * (2 * (np.arange(samples) * 220 / 16000 % 1) - 1)).astype(np.float32)


@pytest.mark.parametrize("name", SETS)
def test_names_and_values_are_those_of_opensmile_on_the_file(name, tmp_path):
    file = tmp_path / "buzz.wav"
    soundfile.write(file, buzz(16000), 16000)
    feature_set, count = SETS[name]
    expected = opensmile.Smile(opensmile.FeatureSet[feature_set]).process_file(str(file)).iloc[0]
    group = build(name)
    assert group.column_names() == [f"{name}.{column}" for column in expected.index]
    assert len(expected) == count
    np.testing.assert_array_equal(
        group(Utterance(soundfile.read(file, dtype="float32")[0])), expected
    )


def test_samples_beyond_full_scale_do_not_wrap_round():
    group = build("egemaps")
    tone = np.sin(2 * np.pi * 220 * np.arange(16000, dtype=np.float32) / 16000)
    full, beyond = (group(Utterance(peak * tone)) for peak in (0.9999, 4))
    column = group.column_names().index("egemaps.alphaRatioV_sma3nz_amean")
    assert beyond[0] == pytest.approx(36, abs=0.1)
    assert beyond[column] == pytest.approx(full[column], abs=1)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("samples", [buzz(1), buzz(300), np.zeros(8000, np.float32)])
def test_silence_and_scraps_are_missing(name, samples):
    values = build(name)(Utterance(samples))
    assert values.shape == (SETS[name][1],)
    assert np.isnan(values).all()


def test_the_cache_key_holds_opensmiles_version():
    assert build("egemaps").definition()["opensmile"] == opensmile.__version__


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensmile", None)
    with pytest.raises(UserError, match=r"\[opensmile\]"):
        build("compare")
