import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from emolab.dsp.audio import RATE, AudioError, read_audio, read_blocks
from emolab.dsp.segmentation import cut_at_pauses
from tests.voices import noise, vowel


def tone(rate, seconds=0.5):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [
        *[("a.wav", kind, 16000) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT")],
        ("a.WAV", "ULAW", 8000),
        ("a.flac", "PCM_24", 96000),
        ("a.ogg", "VORBIS", 48000),
        ("a.MP3", "MPEG_LAYER_III", 44100),
    ],
)
def test_formats_and_rates_give_the_same_tone(tmp_path, name, subtype, rate):
    soundfile.write(tmp_path / name, tone(rate), rate, subtype)
    samples = read_audio(tmp_path / name)
    assert samples.dtype == np.float32
    np.testing.assert_allclose(samples[500:7500], tone(RATE)[500:7500], atol=0.03)


@pytest.mark.parametrize("gains", [(1, 0), (0, 1), (1, -1), (1, 1)])
def test_stereo_is_analysed_as_its_speech(tmp_path, gains):
    soundfile.write(tmp_path / "a.wav", np.outer(tone(RATE), gains), RATE, "FLOAT")
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav"), tone(RATE), atol=1e-6)


def test_a_segment_is_those_samples(tmp_path):
    soundfile.write(tmp_path / "a.wav", noise(), RATE, "FLOAT")
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav", 0.25, 0.5), noise()[4000:8000])
    with pytest.raises(AudioError, match="past the end"):
        read_audio(tmp_path / "a.wav", 500, 900)


def test_blocks_add_up_to_the_whole(tmp_path):
    soundfile.write(tmp_path / "a.wav", tone(44100, 3.3), 44100, "FLOAT")
    joined = np.concatenate(list(read_blocks(tmp_path / "a.wav")))
    np.testing.assert_allclose(joined, read_audio(tmp_path / "a.wav"), atol=1e-5)


SPEECH = [(0.0, 1.0), (2.0, 3.5), (9.0, 9.6)]


def recording(gain=1.0):
    samples = 0.02 * noise(11)
    for start, end in SPEECH:
        samples[round(start * RATE) : round(end * RATE)] += vowel(140, end - start)
    return gain * samples


@pytest.mark.parametrize("gain", [1, 0.02])
def test_a_recording_is_cut_at_its_pauses(gain):
    samples = recording(gain)
    pieces = list(cut_at_pauses([samples]))
    np.testing.assert_allclose([piece[:2] for piece in pieces], SPEECH, atol=0.17)
    for start, end, piece in pieces:
        np.testing.assert_array_equal(piece, samples[round(start * RATE) : round(end * RATE)])


@given(st.integers(50, 50_000))
def test_the_cuts_do_not_depend_on_the_blocks(size):
    samples = recording()
    blocks = (samples[first : first + size] for first in range(0, len(samples), size))
    assert [p[:2] for p in cut_at_pauses(blocks)] == [p[:2] for p in cut_at_pauses([samples])]


def test_an_utterance_comes_out_as_soon_as_its_pause_has_passed():
    blocks = iter(recording().reshape(-1, RATE // 50))
    next(cut_at_pauses(blocks, pause=0.4))
    assert 11 - len(list(blocks)) / 50 == pytest.approx(1.4, abs=0.05)


@pytest.mark.parametrize("samples", [np.zeros(5 * RATE, np.float32), noise(5), noise(0)])
def test_silence_and_steady_noise_hold_no_utterance(samples):
    assert list(cut_at_pauses([samples])) == []


def test_speech_without_pauses_is_cut_at_the_limit_and_loses_nothing():
    swelling = vowel(140, 40) * (1.05 + np.sin(np.arange(40 * RATE) * 2 * np.pi * 3 / RATE))
    lengths = [piece.end - piece.start for piece in cut_at_pauses([swelling], longest=15)]
    assert max(lengths) <= 15.2
    assert sum(lengths) == pytest.approx(40, abs=0.3)
