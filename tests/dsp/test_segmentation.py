import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emolab.dsp.audio import RATE
from emolab.dsp.segmentation import cut_at_pauses
from tests.voices import noise, vowel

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
