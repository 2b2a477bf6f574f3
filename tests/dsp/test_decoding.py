import socket
import struct

import numpy as np
import pytest
import soundfile

from emolab.dsp.audio import (
    RATE,
    AudioError,
    Span,
    TooLongError,
    read_audio,
    read_blocks,
    read_clips,
    read_header,
)
from emolab.dsp.samples import resample
from tests.recordings import KINDS, decode, encode
from tests.voices import noise, sentence, silence

SPEECH = np.concatenate([sentence(), silence(1), sentence()])
SECONDS = len(SPEECH) / RATE


def joined_blocks(file):
    return np.concatenate(list(read_blocks(file)))


@pytest.mark.parametrize("name", KINDS)
def test_clips_segments_and_blocks_are_the_samples_that_are_there(tmp_path, capfd, name):
    file = encode(tmp_path / name, SPEECH)
    stored, rate = decode(file)
    capfd.readouterr()
    whole, header = read_audio(file), read_header(file)
    np.testing.assert_array_equal(whole, resample(stored, rate))
    assert len(whole) / RATE == pytest.approx(SECONDS, abs=0.15)
    assert np.linalg.norm(whole) == pytest.approx(np.linalg.norm(SPEECH), rel=0.25)
    np.testing.assert_allclose(joined_blocks(file), whole, atol=1e-5)
    assert (header.rate, header.channels, header.truncated) == (rate, 1, False)
    assert header.seconds == pytest.approx(len(stored) / rate, abs=0.1)

    starts = np.sort(np.random.default_rng(0).uniform(0, SECONDS - 1.5, 12))
    spans = [Span(start, start + (1.3, 0.1)[place % 2]) for place, start in enumerate(starts)]
    for span, clip in zip(spans, read_clips(file, spans), strict=True):
        expected = stored[round(span.start * rate) : round(span.end * rate)]
        np.testing.assert_array_equal(clip.samples, resample(expected, rate))
        assert not clip.findings
    with pytest.raises(AudioError, match="past the end"):
        read_audio(file, 1, SECONDS + 1)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["talk.mp3", "no length.mp3", "browser.webm", "a.flac", "a.wav"])
def test_a_file_that_is_cut_off_gives_its_beginning(tmp_path, capfd, name):
    file, samples = tmp_path / name, noise(8)
    encode(file, samples) if name in KINDS else soundfile.write(file, samples, RATE)
    whole = read_audio(file)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    for part in read_audio(file), joined_blocks(file):
        assert len(part) / RATE == pytest.approx(4, abs=0.5)
        np.testing.assert_allclose(part[: 3 * RATE], whole[: 3 * RATE], atol=1e-5)
    assert read_header(file).truncated == (name in ("talk.mp3", "a.flac", "a.wav"))
    assert capfd.readouterr().err == ""


def test_joined_files_are_read_through_a_change_of_rate(tmp_path):
    parts = [encode(tmp_path / name, SPEECH).read_bytes() for name in ("no length.mp3", "talk.mp3")]
    (tmp_path / "both.mp3").write_bytes(b"".join(parts))
    assert len(read_audio(tmp_path / "both.mp3")) / RATE == pytest.approx(2 * SECONDS, abs=0.3)


def test_a_telephone_wav_is_read_though_it_cannot_seek(tmp_path):
    soundfile.write(tmp_path / "call.wav", SPEECH, 8000, "GSM610")
    stored = soundfile.read(tmp_path / "call.wav", 10**6, dtype="float32")[0]
    np.testing.assert_array_equal(read_audio(tmp_path / "call.wav"), resample(stored, 8000))
    segment = read_audio(tmp_path / "call.wav", 1.5, 3)
    np.testing.assert_array_equal(segment, resample(stored[12000:24000], 8000))


def test_an_amr_call_gives_20_ms_a_frame(tmp_path):
    (tmp_path / "call.amr").write_bytes(b"#!AMR\n" + 50 * (b"\x3c" + bytes(range(31))))
    assert len(read_audio(tmp_path / "call.amr")) == RATE


def test_a_wav_without_samples_is_called_empty(tmp_path):
    soundfile.write(tmp_path / "a.wav", silence(0), RATE)
    with pytest.raises(AudioError, match="empty"):
        read_audio(tmp_path / "a.wav")


def without_length(flac):
    data = bytearray(flac.read_bytes())
    data[21] &= 0xF0
    data[22:26] = bytes(4)
    flac.write_bytes(data)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24"])
def test_a_flac_without_its_length_is_read_whole(tmp_path, subtype):
    soundfile.write(file := tmp_path / "piped.flac", SPEECH, RATE, subtype)
    expected = soundfile.read(file, dtype="float32")[0]
    without_length(file)
    np.testing.assert_array_equal(read_audio(file), expected)


def test_the_limit_holds_where_no_header_gives_the_length(tmp_path):
    soundfile.write(file := tmp_path / "piped.flac", np.zeros(900 * 1000), 1000)
    without_length(file)
    assert 601 <= read_header(file, enough=601).seconds < 610
    with pytest.raises(TooLongError):
        read_audio(file)
    assert len(read_audio(file, 890)) == 10 * RATE


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("stated", [0, 4800, 0xFFFFFFFF])
def test_a_wav_whose_header_was_never_finished_is_read_whole(tmp_path, stated, subtype):
    soundfile.write(file := tmp_path / "take.wav", noise(2), RATE, subtype)
    expected, data = soundfile.read(file, dtype="float32")[0], bytearray(file.read_bytes())
    at = data.index(b"data") + 4
    struct.pack_into("<I", data, 4, min(0xFFFFFFFF, at - 4 + stated))
    struct.pack_into("<I", data, at, stated)
    file.write_bytes(data)
    np.testing.assert_array_equal(read_audio(file), expected)
    assert not read_header(file).truncated


@pytest.mark.filterwarnings("error")
def test_tags_in_any_encoding_pass_without_a_word(tmp_path):
    file = encode(tmp_path / "memo.m4a", SPEECH)
    clean = read_audio(file)
    file.write_bytes(
        file.read_bytes().replace(b"Lavf", b"\xc4rg\xff").replace(b"Sound", b"T\xf6ne!")
    )
    assert np.array_equal(read_audio(file), clean)


@pytest.mark.parametrize("tag", [b"LIST" + struct.pack("<I", 9000), b"ID3\x04\0\0\0\0"])
def test_tags_after_the_samples_of_a_wav_are_no_sound(tmp_path, tag):
    soundfile.write(file := tmp_path / "a.wav", noise(1)[1:], RATE, "PCM_U8")
    file.write_bytes(file.read_bytes() + tag + bytes(9000))
    assert len(read_audio(file)) == RATE - 1


@pytest.mark.parametrize(
    ("name", "opening", "cause"),
    [
        ("take.raw", b"", "no header"),
        ("take.pcm", b"\x04\x00", "no header"),
        ("take.ul", b"", "no header"),
        ("take.wav", b"\x04\x00", "not audio"),
    ],
)
def test_raw_samples_are_never_guessed_at(tmp_path, name, opening, cause):
    (tmp_path / name).write_bytes(opening + (noise() * 3000).astype("<i2").tobytes())
    with pytest.raises(AudioError, match=cause):
        read_audio(tmp_path / name)


@pytest.mark.parametrize("name", ["talk.mp3", "memo.m4a", "browser.webm", "message.opus"])
def test_damage_gives_samples_or_its_cause_and_no_chatter(tmp_path, capfd, name):
    file, rng = encode(tmp_path / name, SPEECH[:RATE]), np.random.default_rng(0)
    data = np.frombuffer(file.read_bytes(), np.uint8)
    capfd.readouterr()
    file.write_bytes(data[:200])
    with pytest.raises(AudioError, match="damaged, cut off"):
        read_audio(file)
    for _ in range(25):
        file.write_bytes(np.where(rng.random(len(data)) < 0.004, ~data, data))
        [clip] = read_clips(file, [Span()])
        assert isinstance(clip, AudioError) or np.isfinite(clip.samples).all()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.wav"])
def test_a_playlist_leads_to_no_other_file_and_no_server(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    other = encode(tmp_path / "raw.aac", SPEECH)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in other.name, other, f"http://127.0.0.1:{server.getsockname()[1]}/raw.aac":
            for text in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{target}\n#EXT-X-ENDLIST\n",
                f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{target}\n",
                f"ffconcat version 1.0\nfile '{target}'\n",
            ):
                (tmp_path / name).write_text(text)
                with pytest.raises(AudioError):
                    read_audio(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()
