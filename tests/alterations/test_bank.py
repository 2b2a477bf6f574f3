"""The alterations against known answers, and the wall between training and test sounds."""

import dataclasses
import json
import pickle
import shutil

import numpy as np
import pytest
import scipy
import soundfile

from emolab import catalog
from emolab.alterations import (
    Babble,
    Clipping,
    Codec,
    Gain,
    Noise,
    Room,
    Sounds,
    Speed,
    Telephone,
    Tilt,
)
from emolab.alterations.noise import KINDS
from emolab.alterations.room import is_response, simulated_response
from emolab.dsp.audio import RATE
from emolab.errors import UserError
from tests.voices import noise, sentence

SPEECH = sentence()


def build(group, name, seed=0, **settings):
    return catalog.build(catalog.read(group, name) | settings, offered={"seed": seed})


SHIPPED = {
    f"augmentation-{name}-{alteration.copy}": alteration
    for name in catalog.choices("augmentation").keys() - {"none"}
    for alteration in build("augmentation", name)
} | {
    key: one
    for name in catalog.choices("condition")
    for key, one in build("condition", name).items()
}


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def tone(hz, seconds=1.0):
    return np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE).astype(np.float32) / 2


def strongest_hz(samples):
    return abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


@pytest.fixture
def tones(tmp_path):
    """A folder of noises that can be told apart by their pitch."""
    (tmp_path / "tones").mkdir()
    for hz in range(500, 2100, 100):
        soundfile.write(tmp_path / "tones" / f"{hz}.wav", tone(hz, 0.5), RATE)
    return tmp_path / "tones"


@pytest.mark.parametrize("name", sorted(SHIPPED))
def test_a_shipped_alteration_is_repeatable_and_takes_any_clip(name):
    alteration = SHIPPED[name]
    assert alteration.side == ("train" if name.startswith("augmentation") else "test")
    again = pickle.loads(pickle.dumps(alteration))
    assert hash(again) == hash(alteration)
    assert json.loads(json.dumps(again.definition())) == alteration.definition()
    assert np.array_equal(again(SPEECH), alteration(SPEECH))
    assert not np.array_equal(alteration(SPEECH), SPEECH)
    assert not alteration(np.zeros(800, np.float32)).any()
    for clip in (noise()[:1], noise()[:50], np.ones(900, np.float32), SPEECH * 1e-20, SPEECH * 1e6):
        altered = alteration(clip)
        assert altered.dtype == np.float32
        assert altered.size
        assert np.isfinite(altered).all()


@pytest.mark.parametrize("kind", [*(Noise(kinds=kind) for kind in KINDS), Babble()], ids=str)
def test_the_same_noise_is_added_at_each_snr(kind):
    added = {snr: dataclasses.replace(kind, snr=snr)(SPEECH) - SPEECH for snr in (-5, 10)}
    for snr, sound in added.items():
        assert decibels(SPEECH) - decibels(sound) == pytest.approx(snr, abs=0.01)
    assert np.corrcoef(*added.values())[0, 1] > 0.9999


@pytest.mark.parametrize("change", [{"seed": 1}, {"side": "test"}, {"copy": 1}])
@pytest.mark.parametrize("alteration", [Noise(), Babble()], ids=["noise", "babble"])
def test_seed_side_and_copy_each_give_another_noise(alteration, change):
    other = dataclasses.replace(alteration, **change)
    assert other.definition() != alteration.definition()
    assert abs(np.corrcoef(alteration(SPEECH) - SPEECH, other(SPEECH) - SPEECH)[0, 1]) < 0.2


def test_a_simulated_room_has_its_reverberation_time_and_direct_share():
    response = simulated_response(0.6, 3, np.random.default_rng(0))
    assert 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) == pytest.approx(3)
    band = scipy.signal.butter(4, (500, 1000), "bandpass", fs=RATE, output="sos")
    # Schroeder's backward integral, from 10 to 40 dB down.
    remaining = np.cumsum(scipy.signal.sosfilt(band, response[1:])[::-1] ** 2)[::-1]
    fall = -10 * np.log10(remaining / remaining[0])
    assert 2 * np.ptp(np.searchsorted(fall, [10, 40])) / RATE == pytest.approx(0.6, rel=0.15)


def test_a_recorded_room_is_convolved_without_its_delay(tmp_path):
    response = np.zeros(4000)
    response[[1000, 1800]] = 0.5, 0.25
    soundfile.write(tmp_path / "echo.wav", response, RATE)
    heard = Room(sounds=Sounds.read(tmp_path, divide=False))(SPEECH)
    assert np.corrcoef(heard, np.convolve(SPEECH, response[984:])[: len(SPEECH)])[0, 1] > 0.9999
    assert decibels(heard) == pytest.approx(decibels(SPEECH), abs=0.01)


def test_what_does_not_decay_is_named_and_left_out_of_the_rooms(tmp_path):
    time = np.arange(2 * RATE) / RATE
    sweep = scipy.signal.chirp(time, 50, 2, 7000, "logarithmic")
    others = {
        "noise": noise(3),
        "burst": np.r_[noise(0.5), np.zeros(RATE)],
        "sweep": np.r_[sweep, np.zeros(3 * RATE)],
        "fading": sweep * np.exp(-5 * time),
        "speech": SPEECH,
        "ticks": 1.0 * (np.arange(3 * RATE) % 8000 == 0),
        "silence": np.zeros(RATE),
    }
    for name, samples in others.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, RATE)
    with pytest.raises(UserError, match=r"All files .* do not decay"):
        build("condition", "room", rooms=tmp_path, divide=False)
    for rt60, drr in (0.1, 10), (0.5, 0), (1.3, -20), (4, -30):
        response = simulated_response(rt60, drr, np.random.default_rng(0))
        soundfile.write(tmp_path / f"room {rt60}.wav", response / abs(response).max(), RATE)
    room = build("condition", "room", rooms=tmp_path, divide=False)["room"]
    assert [sound.file.count("room ") for sound in room.sounds.files] == [1] * 4
    [note] = build("augmentation", "mixed", rooms=tmp_path, divide=False)[0].notes()
    assert all(f"{name}.wav" in note for name in others)


@pytest.mark.parametrize("rt60", [0.3, 1, 2])
def test_a_response_may_be_delayed_noisy_and_cut_short(rt60):
    response = simulated_response(rt60, -10, np.random.default_rng(0))[:RATE]
    recorded = np.r_[np.zeros(5000), response / abs(response).max()]
    assert is_response(recorded + noise(len(recorded) / RATE) / 100)


@pytest.mark.parametrize("codec", Telephone.choices["codecs"])
def test_a_telephone_passes_its_band_alone(codec):
    line = Telephone(codecs=codec)
    gains = {hz: decibels(line(tone(hz))) - decibels(tone(hz)) for hz in (80, 1000, 6000)}
    assert abs(gains[1000]) < 1.5
    assert max(gains[80], gains[6000]) < -30


def test_mu_law_adds_its_known_quantisation_noise():
    plain, coded = (Telephone(codecs=codec)(tone(1013)) for codec in ("none", "mulaw"))
    assert decibels(plain) - decibels(coded - plain) == pytest.approx(38, abs=2)


def test_opus_stays_in_time_and_gets_worse_with_fewer_bits():
    poor, good = (np.corrcoef(Codec(kbps)(SPEECH), SPEECH)[0, 1] for kbps in (8, 64))
    assert 0.5 < poor < good
    assert good > 0.98


def test_gain_tilt_clipping_and_speed():
    assert Gain(-20)(SPEECH) == pytest.approx(SPEECH / 10)
    spectrum = abs(np.fft.rfft(Tilt(-3)(tone(500) + tone(2000))))
    assert 20 * np.log10(spectrum[2000] / spectrum[500]) == pytest.approx(-6, abs=0.05)
    assert Clipping(20)(tone(1000)) == pytest.approx(tone(1000).clip(-0.05, 0.05))
    faster = Speed(1.25)(tone(400))
    assert (len(faster), strongest_hz(faster)) == (RATE / 1.25, 500)


def test_a_folder_s_sounds_serve_one_side_each_whatever_else_it_holds(tones):
    def heard(side, seed):
        added = Noise(0, Sounds.read(tones), side=side, seed=seed)
        return {strongest_hz(added(clip) - clip) for clip in (noise(0.5, n) for n in range(60))}

    trained, tested = heard("train", 0), heard("test", 1)
    assert len(trained | tested) == 16
    assert trained.isdisjoint(tested)
    (tones / f"{min(trained):.0f}.wav").rename(tones / "renamed.wav")
    (tones / f"{max(trained):.0f}.wav").unlink()
    assert heard("test", 2) == tested


def test_a_folder_enters_the_definition_by_content(tones):
    def definition(folder):
        return build("augmentation", "mixed", noises=folder)[0].definition()

    moved = shutil.copytree(tones, tones.with_name("moved"))
    (moved / "500.wav").rename(moved / "z.wav")
    assert definition(moved) == definition(tones)
    soundfile.write(moved / "z.wav", tone(501), RATE)
    assert definition(moved) != definition(tones)


def test_a_long_mostly_silent_recording_still_gives_the_snr(tmp_path):
    soundfile.write(tmp_path / "long.flac", np.r_[np.zeros(50 * RATE), noise(15)], RATE)
    for copy in range(5):
        added = Noise(5, Sounds.read(tmp_path, divide=False), copy=copy)(SPEECH) - SPEECH
        assert decibels(SPEECH) - decibels(added) == pytest.approx(5, abs=0.01)


def test_unusable_folders_are_refused_with_the_cause(tmp_path):
    with pytest.raises(UserError, match=r"condition\.room\.rooms.*no audio"):
        build("condition", "room", rooms=tmp_path)
    soundfile.write(tmp_path / "one.wav", np.zeros(800), RATE)
    with pytest.raises(UserError, match="divide=false"):
        [Noise(sounds=Sounds.read(tmp_path), side=side) for side in ("train", "test")]
    with pytest.raises(UserError, match="silent"):
        Noise(sounds=Sounds.read(tmp_path, divide=False))(SPEECH)
    (tmp_path / "broken.wav").write_text("no sound")
    with pytest.raises(UserError, match=r"broken\.wav"):
        Sounds.read(tmp_path)


@pytest.mark.parametrize(
    ("group", "name", "settings", "message"),
    [
        ("condition", "noise", {"snr": "10dB"}, "snr must be a number"),
        ("condition", "noise", {"snr": [0, 10]}, "curve"),
        ("condition", "noise", {"kinds": ["colored"]}, "coloured"),
        ("condition", "speed", {"factor": 0}, "factor must be"),
        ("augmentation", "mixed", {"copies": 0}, "copies"),
    ],
)
def test_wrong_settings_are_refused(group, name, settings, message):
    with pytest.raises(UserError, match=message):
        build(group, name, **settings)


def test_the_noise_condition_names_its_curve():
    built = build("condition", "noise", snr=5, curve=[20, 5, -5])
    assert {name: one.snr for name, one in built.items()} == {
        "noise": 5,
        "noise_20db": 20,
        "noise_-5db": -5,
    }
