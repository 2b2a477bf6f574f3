"""Times in a file are a player's times."""

import itertools

import av
import numpy as np
import pytest

from emolab.dsp.audio import (
    RATE,
    Span,
    TooLongError,
    read_audio,
    read_blocks,
    read_clips,
    read_header,
)
from emolab.dsp.ffmpeg import with_gaps
from tests.recordings import encode, remux, with_tracks
from tests.voices import noise, silence, vowel

#: Faint noise, and a vowel from 7 to 8 s.
SOUND = noise(10) / 20 + np.r_[silence(7), vowel(150), silence(2)]
SOURCES = {
    "a.webm": "browser.webm",
    "a.mkv": "memo.m4a",
    "a.mp4": "memo.m4a",
    "a.ts": "raw.aac",
    "a.flv": "memo.m4a",
}


def vowel_time(samples):
    return np.argmax(abs(samples) > 0.1) / RATE


def read(file):
    [clip] = read_clips(file, [Span()])
    return clip


def pair(folder, name, retime, **options):
    """A file as it was recorded, and the same after `retime`."""
    source = encode(folder / SOURCES[name], SOUND)
    return remux(folder / f"plain {name}", source), remux(folder / name, source, retime, **options)


def assert_vowel_at(file, seconds, tolerance=0.02):
    whole, findings = read(file), set()
    assert vowel_time(whole.samples) == pytest.approx(seconds, abs=tolerance)
    blocks = np.concatenate(list(read_blocks(file, findings)))
    np.testing.assert_allclose(blocks, whole.samples, atol=1e-5)
    assert whole.findings == findings == {"gaps"}
    segment = read_audio(file, seconds - 0.5, seconds + 1.5)
    assert vowel_time(segment) == pytest.approx(0.5, abs=tolerance)
    assert read_header(file).seconds == pytest.approx(len(whole.samples) / RATE, abs=0.1)


@pytest.mark.parametrize("name", SOURCES)
def test_a_dropout_is_silence(tmp_path, name):
    plain, file = pair(tmp_path, name, lambda time: None if 2 <= time < 5 else time)
    assert_vowel_at(file, vowel_time(read_audio(plain)))
    if name != "a.ts":  # where several frames share one timestamp
        assert not read_audio(file, 2.2, 4.8).any()
    assert not read(plain).findings


@pytest.mark.parametrize("every", [7, 120])
def test_single_lost_packets_do_not_add_up(tmp_path, every):
    numbers = itertools.count(1)
    plain, file = pair(tmp_path, "a.webm", lambda time: time if next(numbers) % every else None)
    assert_vowel_at(file, vowel_time(read_audio(plain)), tolerance=0.03)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_times_count_from_the_start_of_the_picture(tmp_path, name):
    plain, file = pair(tmp_path, name, lambda time: time + 3, picture_from=1)
    assert_vowel_at(file, vowel_time(read_audio(plain)) + 2, tolerance=0.05)
    assert not read_header(file).truncated


@pytest.mark.parametrize("place", [0, 0.2])
@pytest.mark.parametrize("name", ["memo.m4a", "video.mkv"])
def test_damaged_frames_keep_their_time(tmp_path, name, place):
    file = encode(tmp_path / name, SOUND)
    expected, data = vowel_time(read_audio(file)), file.read_bytes()
    with av.open(str(file)) as container:
        packets = [bytes(packet) for packet in container.demux(audio=0)]
    for packet in packets[round(place * len(packets)) :][: len(packets) // 5]:
        data = data.replace(packet, b"\xff" * len(packet))
    file.write_bytes(data)
    assert_vowel_at(file, expected)


@pytest.mark.parametrize("name", ["talk.mp3", "raw.aac", "mp3 inside.wav", "message.opus"])
def test_overwritten_bytes_keep_their_time(tmp_path, name):
    file = encode(tmp_path / name, SOUND)
    expected, data = vowel_time(read_audio(file)), bytearray(file.read_bytes())
    tenth = len(data) // 10
    data[2 * tenth : 3 * tenth] = bytes(tenth)
    file.write_bytes(data)
    assert_vowel_at(file, expected, tolerance=0.07)


def test_jitter_and_a_clock_that_starts_late_change_nothing(tmp_path):
    random = np.random.default_rng(0)
    plain, file = pair(tmp_path, "a.webm", lambda time: 100 + time + random.uniform(0, 0.019))
    np.testing.assert_array_equal(read_audio(file)[: 9 * RATE], read_audio(plain)[: 9 * RATE])
    assert not read(file).findings


@pytest.mark.parametrize(
    "delays",
    [
        np.random.default_rng(0).uniform(0, 0.08, 300),
        np.r_[np.zeros(100), 500, np.zeros(100)],
        np.r_[np.zeros(100), -500, np.zeros(100)],
        np.repeat([0, 1e7], 100),
        np.repeat([0, -2], 100),
    ],
    ids=["jitter", "one late", "one early", "reset forwards", "reset backwards"],
)
def test_wrong_timestamps_make_no_gap_and_hide_none(delays):
    delays = np.r_[delays, np.full(60, delays[-1] + 1)]
    timed = [(number, 0.02 * number + delay, 0.02) for number, delay in enumerate(delays)]
    gaps = {number: gap for gap, number in with_gaps(timed, None) if gap}
    assert gaps == {len(delays) - 60: pytest.approx(1, abs=0.08)}


def test_a_very_long_gap_is_never_held_in_memory(tmp_path):
    _, file = pair(tmp_path, "a.webm", lambda time: time + 3000 * (time > 5))
    assert read_header(file).seconds == pytest.approx(3010, abs=0.1)
    assert max(map(len, itertools.islice(read_blocks(file), 100))) < 2 * RATE
    with pytest.raises(TooLongError):
        read_audio(file, 0, 3010)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
@pytest.mark.parametrize("default", [None, 0, 2])
def test_the_default_sound_track_is_read(tmp_path, name, default):
    tracks = [np.r_[noise(1 + number) / 20, vowel(150)] for number in range(3)]
    clip = read(with_tracks(tmp_path / name, tracks, default))
    assert vowel_time(clip.samples) == pytest.approx(1 + (default or 0), abs=0.1)
    assert clip.findings == {"several_tracks"}
