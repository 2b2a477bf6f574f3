import numpy as np
import parselmouth
import pytest
import soxr
from scipy.signal import butter, sosfilt

from emolab.dsp import praat
from emolab.dsp.audio import RATE, read_audio, resample
from emolab.dsp.conditioning import condition
from emolab.dsp.framing import frame_count, frame_times
from emolab.dsp.pitch import TRACKERS, semitones, track_pitch
from tests import voices

trackers = pytest.mark.parametrize("tracker", TRACKERS)


def pitch_of(samples, tracker):
    return track_pitch(condition(samples).samples, tracker)


def telephone(samples):
    narrow = sosfilt(butter(6, (300, 3400), "band", fs=RATE, output="sos"), samples)
    return resample(soxr.resample(narrow.astype(np.float32), RATE, 8000), 8000)


SOUNDS = {
    "vowel": voices.vowel,
    "telephone": lambda f0: telephone(voices.vowel(f0)),
    "noisy": lambda f0: voices.vowel(f0) + voices.noise() / 3,
    "tone": lambda f0: np.sin(2 * np.pi * f0 * np.arange(RATE) / RATE).astype(np.float32),
}


@trackers
@pytest.mark.parametrize("sound", SOUNDS)
def test_steady_pitch_from_60_to_600_hz(tracker, sound):
    for f0 in np.geomspace(60, 600, 9):
        np.testing.assert_allclose(pitch_of(SOUNDS[sound](f0), tracker)[5:-5], f0, rtol=0.01)


@trackers
@pytest.mark.parametrize(("start", "end"), [(60, 120), (400, 100), (300, 600)])
def test_a_glide_is_followed_on_time(tracker, start, end):
    f0 = pitch_of(voices.vowel((start, end)), tracker)
    truth = start * (end / start) ** frame_times(len(f0))
    np.testing.assert_allclose(f0[5:-5], truth[5:-5], rtol=0.01)


@trackers
def test_voicing_starts_and_ends_with_the_vowel(tracker):
    samples = np.concatenate([voices.silence(0.3), voices.vowel(150, 0.4), voices.noise(0.3) / 3])
    f0 = pitch_of(samples, tracker)
    voiced = frame_times(len(f0))[~np.isnan(f0)]
    np.testing.assert_allclose(voiced[[0, -1]], (0.3, 0.7), atol=0.025)


@trackers
@pytest.mark.parametrize("formants", [(), (500, 1500, 2500, 3500), (300, 2300, 3000), (600, 1200)])
def test_noise_and_whisper_have_no_pitch(tracker, formants):
    assert np.isnan(pitch_of(voices.whisper(2, formants=formants), tracker)).all()


@trackers
@pytest.mark.parametrize("hum_hz", [60, 100])
def test_hum_in_the_pauses_is_not_voiced(tracker, hum_hz):
    voice = voices.vowel(170, 0.5)
    hum = np.sin(2 * np.pi * hum_hz * np.arange(RATE) / RATE) * voice.std() / 25
    f0 = pitch_of(np.pad(voice, RATE // 4) + hum.astype(np.float32), tracker)
    assert np.nanmin(f0) > 150


def test_semitones_are_midi_numbers():
    np.testing.assert_allclose(semitones(np.array([440, 220, 261.626])), [69, 57, 60], atol=1e-3)


@pytest.fixture(scope="module")
def speech(emodb_path):
    """Conditioned clips of all speakers."""
    return [condition(read_audio(f)).samples for f in sorted(emodb_path.rglob("*.wav"))[::9]]


def stock_praat(samples):
    """Praat's own 80 ms analysis at the full rate, at the frames nearest ours."""
    pitch = parselmouth.Sound(samples, RATE).to_pitch_ac(0.01, 75, very_accurate=True)
    times = frame_times(frame_count(samples))
    nearest = np.clip(np.rint((times - pitch.x1) / pitch.dx).astype(int), 0, pitch.nx - 1)
    f0 = pitch.selected_array["frequency"][nearest]
    return np.where((f0 > 0) & (f0 < pitch.ceiling), f0, np.nan)


def agreement(ours, theirs, tolerance):
    """The shares of voicing decisions, and of frames that both call voiced, that agree."""
    ours, theirs = np.concatenate(ours), np.concatenate(theirs)
    errors = np.abs(ours / theirs - 1)
    return np.mean(np.isnan(ours) == np.isnan(theirs)), np.mean(errors[errors >= 0] <= tolerance)


def test_rapt_agrees_with_praat_on_emodb(speech, record_property):
    voicing, close = agreement(
        [track_pitch(clip, "rapt") for clip in speech], [stock_praat(clip) for clip in speech], 0.2
    )
    record_property("voicing_agreement", float(voicing))
    assert close >= 0.95
    assert voicing >= 0.9


def test_resampling_and_fewer_candidates_keep_97_percent_within_1_percent(speech, monkeypatch):
    quick = [praat.track(clip) for clip in speech]
    monkeypatch.setattr(praat, "MAIN", praat.MAIN._replace(rate=RATE))
    monkeypatch.setattr(praat, "LOW", praat.LOW._replace(rate=RATE))
    monkeypatch.setattr(praat, "CANDIDATES", 15)
    voicing, close = agreement(quick, [praat.track(clip) for clip in speech], 0.01)
    assert close >= 0.97
    assert voicing >= 0.97


@pytest.mark.parametrize("quiet", [0, 0.003, 0.02, 0.026, 0.03, 0.034])
def test_cutting_out_pauses_leaves_praat_s_contour_as_it_is(quiet):
    # Faint vowels are the hardest pauses: perfectly periodic, and around the threshold of silence.
    pause = np.float32(quiet) * voices.vowel(200, 0.5)
    parts = [pause, voices.vowel(120, 0.3), pause, voices.vowel(260, 0.2), pause]
    samples = condition(np.concatenate(parts)).samples
    signal = praat._with_margins(samples, praat.MAIN)
    np.testing.assert_array_equal(
        praat._pitch_outside_pauses(signal, frame_count(samples)), praat._pitch(signal, praat.MAIN)
    )
