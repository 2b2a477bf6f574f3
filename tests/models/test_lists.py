"""Lists of files, segments and texts as the input of `predict`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import emolab
from emolab.dsp.audio import RATE, read_audio
from emolab.serving import AudioModel
from tests.voices import sentence

TEXTS = ["i am so glad today", "this is awful news"]
PROBABILITIES = ["p_anger", "p_happiness", "p_neutral", "p_sadness"]


class Glad(emolab.FeatureGroup):
    name, reads = "glad", ("transcript",)

    def columns(self):
        return [emolab.Column("said", "1", "whether the word occurs")]

    def __call__(self, utterance):
        return np.array([float("glad" in utterance.transcript)])


class HeardGlad(Glad):
    reads = ("audio", "transcript")


@pytest.fixture(scope="module")
def model(demo):
    return emolab.train(emolab.extract(demo, "std.zcr"), selector="none")


def train_on_words(demo, group):
    table = demo.table[demo.table["label"].isin(["anger", "happiness"])][::3]
    words = [f"{TEXTS[label == 'anger']} {n}" for n, label in enumerate(table["label"])]
    features = emolab.extract(emolab.load_corpus(table.assign(transcript=words)), [group])
    return emolab.train(features, selector="none", classifier="ridge")


@pytest.fixture
def folder(demo, tmp_path, monkeypatch):
    """Two clips, and a recording with one from 0 to 2 s and the other from 3 to 5 s."""
    monkeypatch.chdir(tmp_path)
    Path("wav").mkdir()
    talk = np.zeros(6 * RATE, "f")
    for name, file, start in zip("ab", demo.table["file"][[0, 119]], (0, 3 * RATE), strict=True):
        shutil.copy(file, f"wav/{name}.wav")
        clip = read_audio(file)[: 2 * RATE]
        talk[start : start + len(clip)] = clip
    soundfile.write("talk.wav", talk, RATE)
    return tmp_path


def test_a_test_list_gives_its_submission(model, folder):
    Path("test.csv").write_text("id,file,label\n007,b.wav,?\n008,a.wav,?\n009,b.wav,?\n")
    found = model.predict("test.csv", dataset={"audio": "wav"})
    assert list(found) == ["id", "file", "label", "start", "end", *PROBABILITIES]
    assert found[["id", "file"]].sum(axis=1).tolist() == ["007b.wav", "008a.wav", "009b.wav"]
    expected = model.predict("wav").loc[[1, 0, 1], "label":].reset_index(drop=True)
    pd.testing.assert_frame_equal(found[expected.columns], expected)


def test_the_user_s_cells_are_never_overwritten_nor_shifted(model, folder):
    rows = {
        "path": ["wav/b.wav", "wav/gone.wav", "wav/a.wav"],
        "label": list("xyz"),
        "age": [7, 8, 9],
    }
    table = pd.DataFrame(rows | {"start": "0:00.1", "end": 0.9, "speaker": ["ann", "", ""]})
    found = model.predict(table, skip_bad_files=True)
    kept = table.drop(index=1).reset_index(drop=True)
    kept = kept.rename(columns={"label": "label_original", "start": "start_original"})
    pd.testing.assert_frame_equal(found.iloc[:, :6], kept)
    assert found["start"].tolist() == [0.1, 0.1]
    assert [Path(file).name for file in found["file"]] == ["b.wav", "a.wav"]


SEGMENTS = {
    "talk.rttm": "SPEAKER talk 1 3 2 <NA> <NA> SPEAKER_01 <NA> <NA>\n"
    "SPEAKER talk 1 0 2 <NA> <NA> SPEAKER_00 <NA> <NA>\n",
    "talk.srt": f"1\n00:00:03,000 --> 00:00:05,000\n{TEXTS[0]}\n\n"
    f"2\n00:00:00,000 --> 00:00:02,000\n{TEXTS[1]}\n",
    "talk.vtt": f"WEBVTT\n\n00:03.000 --> 00:05.000\n<v SPEAKER_01>{TEXTS[0]}\n\n"
    f"00:00.000 --> 00:02.000\n<v SPEAKER_00>{TEXTS[1]}\n",
    "talk.json": json.dumps(
        {
            "segments": [
                {"start": 3, "end": 5, "text": TEXTS[0], "speaker": "SPEAKER_01"},
                {"start": 0, "end": 2, "text": TEXTS[1], "speaker": "SPEAKER_00"},
            ]
        }
    ),
    "talk.TextGrid": 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n6\n<exists>\n1\n'
    '"IntervalTier"\n"speaker"\n0\n6\n2\n3\n5\n"SPEAKER_01"\n0\n2\n"SPEAKER_00"\n',
}


@pytest.mark.parametrize("name", SEGMENTS)
def test_segments_are_rows_with_their_speakers(model, folder, name):
    Path(name).write_text(SEGMENTS[name])
    found = model.predict(f"*{Path(name).suffix}")
    talk = read_audio("talk.wav")
    expected = [
        model.predict_samples(talk[s * RATE : (s + 2) * RATE]) for s in found["start"].astype(int)
    ]
    assert found["start"].tolist() == ([3, 0] if name == "talk.json" else [0, 3])
    np.testing.assert_allclose(found[PROBABILITIES], pd.DataFrame(expected)[PROBABILITIES])
    if name != "talk.srt":
        assert found.sort_values("start")["speaker"].str[-10:].tolist() == [
            "SPEAKER_00",
            "SPEAKER_01",
        ]
        assert model.summarize(found)["speaking_seconds"].tolist() == [2, 2]


def test_transcripts_reach_the_feature_groups(demo, folder):
    model, expected = train_on_words(demo, HeardGlad()), ["happiness", "anger"]
    for name in "talk.srt", "talk.json":
        Path(name).write_text(SEGMENTS[name])
        assert model.predict(name).sort_values("start")["label"].tolist() == expected[::-1]
    samples = read_audio("wav/a.wav")
    assert [model.predict_samples(samples, transcript=t)["label"] for t in TEXTS] == expected
    request = {"audio": [Path("wav/a.wav").read_bytes()] * 2, "transcript": TEXTS}
    assert AudioModel(model).predict(request)["label"].tolist() == expected
    assert "got none" in model.predict("wav/a.wav").attrs["notes"][0]
    with pytest.raises(emolab.UserError, match="reads audio"):
        model.predict(pd.DataFrame({"transcript": TEXTS}))


def test_a_model_of_the_words_needs_no_audio(demo):
    model = train_on_words(demo, Glad())
    found = model.predict(pd.DataFrame({"n": [3, 2, 1], "text": [*TEXTS, ""]}))
    assert list(found) == ["n", "text", "label", "p_anger", "p_happiness"]
    assert found["label"].tolist() == ["happiness", "anger", ""]
    assert AudioModel(model).predict({"transcript": TEXTS})["label"].equals(found["label"][:2])
    with pytest.raises(emolab.UserError, match="only transcripts"):
        model.predict_samples(sentence())


def test_unclear_input_is_refused(model, folder):
    Path("list.txt").write_text("wav/b.wav\nwav/a.wav\n")
    assert [Path(file).name for file in model.predict("list.txt")["file"]] == ["b.wav", "a.wav"]
    for source, dataset, said in [
        (["list.txt", "talk.wav"], None, "not both"),
        ("*.rttm", None, "nothing matches"),
        ("wav", {"audio": "wav"}, "not a list"),
        ("list.txt", {"adio": "wav"}, "Did you mean 'audio'"),
    ]:
        with pytest.raises(emolab.UserError, match=said):
            model.predict(source, dataset=dataset)
