import numpy as np
import pytest
import soundfile
from scipy.signal import fftconvolve

from emolab.dsp.audio import RATE, AudioError, Span, read_audio, read_blocks, read_clips
from tests.voices import noise, sentence, silence, vowel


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


FIRST, SECOND = np.r_[sentence(), silence(2)], np.r_[silence(2), sentence()]
HISS = noise(len(FIRST) / RATE) / 10
ROOM = noise(0.4) * np.exp(-np.arange(6400) / 900)
CHANNELS = {
    "in turns": (FIRST, 0.2 * SECOND, True),
    "in turns, each heard faintly on the other": (FIRST + SECOND / 20, SECOND + FIRST / 20, True),
    "at once": (FIRST, np.r_[vowel((210, 260, 190), 2), silence(2)][: len(FIRST)], True),
    "the same": (FIRST, FIRST, False),
    "antiphase": (FIRST, -FIRST, False),
    "a silent side": (0 * FIRST, FIRST, False),
    "a hissing side": (FIRST, HISS, False),
    "spaced microphones": (FIRST + HISS, 0.5 * np.roll(FIRST, 37) + HISS[::-1], False),
    "one far off in a room": (FIRST, fftconvolve(FIRST, ROOM)[: len(FIRST)] / 5, False),
}


@pytest.mark.parametrize("kind", CHANNELS)
def test_only_different_voices_on_the_channels_are_pointed_out(tmp_path, kind):
    left, right, several = CHANNELS[kind]
    soundfile.write(tmp_path / "a.wav", np.column_stack([left, right]), RATE, "FLOAT")
    spans = [Span(channel=channel) for channel in (None, 0, 1, 2)]
    unasked, *chosen, lacking = read_clips(tmp_path / "a.wav", spans)
    assert ("several_voices" in unasked.findings) == several
    for clip, expected in zip(chosen, (left, right), strict=True):
        np.testing.assert_array_equal(clip.samples, expected.astype("f"))
        assert not clip.findings
    assert "no channel 2" in str(lacking)


def test_integers_saved_as_floats_are_refused(tmp_path):
    soundfile.write(tmp_path / "cast.wav", 9000 * np.sin(np.arange(8000)), 16000, "FLOAT")
    with pytest.raises(AudioError, match="integers were saved as floats"):
        read_audio(tmp_path / "cast.wav")
