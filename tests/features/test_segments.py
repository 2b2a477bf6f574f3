import dataclasses

import numpy as np
import pandas as pd
import pytest
import soundfile

from emolab._runtime.parallel import Workers
from emolab.corpora.files import audio_files
from emolab.corpora.patterns import match_names
from emolab.dsp.audio import RATE
from emolab.dsp.ffmpeg import FFmpegDecoder
from emolab.features import extraction
from emolab.features.group import Column, FeatureGroup
from tests.recordings import decode, encode
from tests.voices import noise


@dataclasses.dataclass(frozen=True)
class First(FeatureGroup):
    name = "first"

    def columns(self):
        return [Column("sample", "1", "the first sample")]

    def __call__(self, utterance):
        return utterance.samples[:1]


def firsts(cache, jobs=1, **columns):
    table = pd.DataFrame({"start": np.nan, "end": np.nan, **columns})
    extracted = extraction.extract(table, [First()], cache=cache, workers=Workers(jobs))
    assert not extracted.problems
    return extracted.tables[0]["first.sample"].tolist()


@pytest.mark.parametrize("jobs", [1, 2])
def test_many_segments_of_a_compressed_file_cost_one_pass(tmp_path, monkeypatch, jobs):
    file = encode(tmp_path / "raw.aac", noise(20))
    starts = np.random.default_rng(0).integers(0, 17 * RATE, 200)
    blocks = FFmpegDecoder.blocks

    def counted(self):
        with (tmp_path / "passes").open("a") as passes:
            passes.write("x")
        return blocks(self)

    monkeypatch.setattr(FFmpegDecoder, "blocks", counted)
    found = firsts(tmp_path, jobs, file=str(file), start=starts / RATE, end=starts / RATE + 2)
    assert found == decode(file)[0][starts].tolist()
    assert len((tmp_path / "passes").read_text()) <= 1 + jobs  # one warms up the workers


def test_each_row_gets_its_channel_also_from_the_cache(tmp_path):
    channels = np.column_stack([noise(1, 1), 2 * noise(1, 2)])
    soundfile.write(file := str(tmp_path / "call.wav"), channels, RATE, "FLOAT")
    for asked in ["1"], ["0", "1", ""], ["", "1", "0"]:
        expected = [channels[0, int(channel or 1)] for channel in asked]
        assert firsts(tmp_path, file=file, channel=asked) == expected


def test_values_from_an_earlier_way_of_decoding_are_not_served(tmp_path, monkeypatch):
    soundfile.write(file := str(tmp_path / "a.wav"), noise(), RATE, "FLOAT")
    with monkeypatch.context() as earlier:
        earlier.setattr(extraction, "DECODING_VERSION", 0)
        earlier.setattr(First, "__call__", lambda self, utterance: np.ones(1))
        earlier.setattr(First, "__module__", "emolab.own")  # so that its code is not in the key
        assert firsts(tmp_path, file=[file]) == [1]
    monkeypatch.setattr(First, "__module__", "emolab.own")
    assert firsts(tmp_path, file=[file]) == [noise()[0]]


def test_a_folder_gives_its_audio_whatever_the_names(tmp_path):
    (folder := tmp_path / "v1.0").mkdir()
    for name in "video.mp4", "browser.webm":
        encode(folder / name, noise())
    for name in "memo.dat", "bare":
        encode(folder / name, noise(), "memo.m4a")
    (folder / "README").write_text("Recorded in spring.\n" * 50)
    (folder / "weights.bin").write_bytes(noise().tobytes())
    assert len(audio_files(tmp_path)) == 4
    found = match_names("mine", tmp_path, "v1.0/(?P<label>[a-z]+)", "v1.0/name")
    assert found.table["label"].tolist() == ["bare", "browser", "memo", "video"]
