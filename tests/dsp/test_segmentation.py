import numpy as np
import pytest

from emolab.dsp.audio import RATE, read_audio
from emolab.dsp.vad import contains_speech, cut_at_pauses
from tests.voices import noise, sentence, silence

VOICE = sentence()[3200:-3200]
SPEECH = [(start, start + len(VOICE) / RATE) for start in (0.5, 3.5, 9.0)]
TIME = np.arange(3 * RATE) / RATE


def tones(*frequencies):
    return sum(0.1 * np.sin(2 * np.pi * frequency * TIME) for frequency in frequencies)


NOT_SPEECH = {
    "nothing": noise(0),
    "silence": silence(3),
    "an offset": silence(3) + 0.3,
    "hiss": noise(3),
    "a click": np.r_[silence(1), noise(0.02), silence(1)],
    "a tone": tones(440),
    "beeps": tones(1000) * (TIME % 0.5 < 0.2),
    "a chord": tones(262, 330, 392),
    "struck chords": tones(220, 277, 330, 440, 554) * np.exp(-4 * (TIME % 0.5)),
    "hum": tones(50, 100, 150, 250),
}


def recording(background="hiss"):
    samples = 0.1 * np.resize(NOT_SPEECH[background], 12 * RATE).astype(np.float32)
    for start, _ in SPEECH:
        samples[round(start * RATE) :][: len(VOICE)] += VOICE
    return samples


@pytest.mark.parametrize("gain", [1, 0.01])
@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_other_sound_is_not_speech(kind, gain):
    samples = (gain * NOT_SPEECH[kind]).astype(np.float32)
    assert not contains_speech(samples)
    assert list(cut_at_pauses([samples])) == []


@pytest.mark.parametrize("lead", [0, 0.51])
def test_a_buzz_is_not_a_vowel(lead):
    random = np.random.default_rng(0)
    for mains in [50, 60, 100, 120] * 5:
        buzz = sum(random.random() * tones(mains * k) for k in range(1, random.integers(6, 15)))
        samples = np.r_[silence(lead), buzz[: 2 * RATE]].astype(np.float32)
        assert not contains_speech(samples)
        assert list(cut_at_pauses([samples])) == []


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (0.001, 0), (0.01, 0.2)])
def test_the_demo_voices_are_speech_at_any_gain(demo, gain, offset):
    assert all(
        contains_speech(gain * read_audio(file) + offset) for file in demo.table["file"][::3]
    )


def test_streams_that_run_at_once_do_not_disturb_each_other():
    streams = [recording("hiss"), recording("hum")[RATE:]]
    together = zip(*(cut_at_pauses([samples]) for samples in streams), strict=True)
    apart = [[piece[:2] for piece in cut_at_pauses([samples])] for samples in streams]
    assert [(a[:2], b[:2]) for a, b in together] == list(zip(*apart, strict=True))


@pytest.mark.parametrize("gain", [1, 0.02])
@pytest.mark.parametrize("background", ["silence", "hiss", "struck chords"])
def test_a_recording_is_cut_at_its_pauses(background, gain):
    samples = gain * recording(background)
    pieces = list(cut_at_pauses([samples]))
    np.testing.assert_allclose([piece[:2] for piece in pieces], SPEECH, atol=0.3)
    for start, end, piece, _ in pieces:
        np.testing.assert_array_equal(piece, samples[round(start * RATE) : round(end * RATE)])


@pytest.mark.parametrize("decibels", [20, 40, 50])
def test_a_quiet_voice_after_a_loud_one_is_found(decibels):
    samples = np.r_[VOICE, silence(1), VOICE * 10 ** (-decibels / 20), silence(1)]
    samples += noise(len(samples) / RATE) * 1e-4
    seconds = len(VOICE) / RATE
    found = [piece[:2] for piece in cut_at_pauses([samples])]
    np.testing.assert_allclose(found, [(0, seconds), (seconds + 1, 2 * seconds + 1)], atol=0.3)


@pytest.mark.parametrize("lead", [0.1, 0.11, 0.12])
@pytest.mark.parametrize(("gap", "count"), [(0.3, 1), (0.45, 2)])
def test_only_a_pause_longer_than_the_setting_cuts(lead, gap, count):
    word = VOICE[round(0.55 * RATE) : round(0.95 * RATE)]
    samples = np.r_[silence(lead), VOICE[: round(0.95 * RATE)], silence(gap), word]
    samples += noise(len(samples) / RATE) / 100
    assert len(list(cut_at_pauses([samples], pause=0.4))) == count


@pytest.mark.parametrize("size", [50, 511, 50_000])
def test_the_cuts_do_not_depend_on_the_blocks(size):
    samples = recording()
    blocks = (samples[first : first + size] for first in range(0, len(samples), size))
    assert [p[:2] for p in cut_at_pauses(blocks)] == [p[:2] for p in cut_at_pauses([samples])]


def test_an_utterance_comes_out_as_soon_as_its_pause_has_passed():
    blocks = iter(recording().reshape(-1, RATE // 50))
    next(cut_at_pauses(blocks, pause=0.4))
    assert 0.35 < 12 - len(list(blocks)) / 50 - SPEECH[0][1] < 0.55


def test_speech_without_pauses_is_cut_at_the_limit_and_loses_nothing(demo):
    talk = np.concatenate([read_audio(file) for file in demo.table["file"][:35]])[: 40 * RATE]
    lengths = [piece.end - piece.start for piece in cut_at_pauses([talk], longest=15)]
    assert max(lengths) <= 15.2
    assert sum(lengths) == pytest.approx(40, abs=0.3)
