"""Corpora without labels: they load, are checked and extracted, and are refused for scoring."""

import json
import shutil

import pandas as pd
import pytest
from praatio import textgrid

import emolab
from emolab import UserError
from emolab.corpora.loading import load_unlabelled
from tests.corpora.trees import rows, silence, touch

TURNS = [(0.5, 2.0, "SPEAKER_00", "How are you?"), (2.5, 4.0, "SPEAKER_01", "Not too bad.")]
RTTM = "".join(f"SPEAKER x 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for a, b, who, _ in TURNS)


def cues(text):
    return "\n\n".join(
        f"00:00:0{a:.3f} --> 00:00:0{b:.3f}\n{text.format(who, words)}"
        for a, b, who, words in TURNS
    )


def save_textgrid(path, **tiers):
    grid = textgrid.Textgrid()
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, 5))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


WHISPER = [dict(zip(("start", "end", "speaker", "text"), turn, strict=True)) for turn in TURNS]


@pytest.mark.parametrize(
    "files",
    [
        {".rttm": RTTM},
        {".srt": cues("[{}]: {}")},
        {".vtt": "WEBVTT\n\n" + cues("<v {}>{}")},
        {".json": json.dumps({"text": "", "segments": WHISPER})},
        {".srt": cues("{1}"), ".rttm": RTTM},
    ],
    ids="+".join,
)
def test_segments_with_the_speakers_of_each_recording(files, tmp_path):
    silence(tmp_path, "a.wav", "b.wav", "c.wav", seconds=5)
    for suffix, content in files.items():
        for stem in "ab":
            (tmp_path / f"{stem}{suffix}").write_text(content)
    corpus = emolab.load_corpus("folder", path=tmp_path)
    turns = [(a, b, f"{stem}:{who}") for stem in "ab" for a, b, who, _ in TURNS]
    assert rows(corpus, "start", "end", "speaker")[:4] == turns
    assert corpus.table["file"][4] == str(tmp_path / "c.wav") and pd.isna(corpus.table["start"][4])
    if list(files) != [".rttm"]:
        assert list(corpus.table["transcript"][:2]) == ["How are you?", "Not too bad."]
    assert load_unlabelled(tmp_path).table.equals(corpus.table)
    assert len(load_unlabelled(tmp_path / f"a{next(iter(files))}").table) == 2


def test_textgrids(tmp_path):
    path = silence(tmp_path, "a.wav", seconds=5) / "a.TextGrid"
    first, second = ([(a, b, words)] for a, b, _, words in TURNS)
    save_textgrid(path, Ann=first, Bob=second, words=[(0.5, 0.7, "how")])
    expected = [("Ann", "How are you?"), ("Bob", "Not too bad.")]
    assert rows(emolab.load_corpus(path), "speaker", "transcript") == expected
    save_textgrid(path, original=first + second, english=first + second)
    with pytest.raises(UserError, match=r"dataset\.columns\.transcript=english"):
        load_unlabelled(path)
    assert len(load_unlabelled(path, columns={"transcript": "original"}).table) == 2


@pytest.mark.parametrize(
    ("names", "qualified"),
    [
        (["SPEAKER_00", "SPEAKER_01"] * 4, True),
        ([f"SPEAKER_{n:02}" for n in range(8)], False),
        (["speaker1", "speaker2"] * 4, False),
    ],
)
def test_in_a_labelled_corpus_only_diarized_names_belong_to_a_recording(names, qualified, tmp_path):
    files = [str(tmp_path / f"{n // 2}.wav") for n in range(8)]
    table = pd.DataFrame({"file": files, "start": [0, 1] * 4, "end": [1, 2] * 4, "speaker": names})
    speakers = emolab.load_corpus(table.assign(label=["sad", "joy"] * 4)).table["speaker"]
    assert list(speakers) == [f"{n // 2}:" * qualified + name for n, name in enumerate(names)]


@pytest.mark.parametrize("files", [["a.wav"], ["a.wav", "x/y/b.wav"], ["day1/a.wav", "day2/b.wav"]])
def test_folders_that_are_no_classes(files, tmp_path):
    corpus = emolab.load_corpus("folder", path=touch(tmp_path, *files))
    assert rows(corpus, "file", "label") == [(str(tmp_path / file), "") for file in files]


def test_a_pattern_without_a_label(tmp_path):
    touch(tmp_path, "ann/1.wav", "bob/2.wav")
    corpus = emolab.load_corpus("folder", path=tmp_path, pattern="{speaker}/*")
    assert rows(corpus, "speaker", "label") == [("ann", ""), ("bob", "")]
    assert rows(load_unlabelled(tmp_path), "label") == [("",), ("",)]


def test_labels_are_neither_guessed_nor_validated(tmp_path):
    written = pd.DataFrame(
        {
            "Clip": ["z", "a", "z"],
            "emotion": ["anger;fear", "", "#N/A"],
            "label": ["1", "2", "3"],
            "participant": ["03", "", "3"],
            "fold": ["train", "", "other"],
        }
    )
    written.to_csv(path := touch(tmp_path, "a.wav", "z.wav") / "list.csv", index=False)
    corpus = load_unlabelled(path)
    assert corpus.as_listed.equals(written)
    assert rows(corpus, "file", "speaker", "label") == [
        (str(tmp_path / f"{clip}.wav"), speaker, "")
        for clip, speaker in zip("zaz", ["03", "", "3"], strict=True)
    ]
    assert list(load_unlabelled(path, without={"label_original": 1}).as_listed["Clip"]) == [
        "a",
        "z",
    ]
    both = load_unlabelled([path, "demo"])
    assert len(both.as_listed) == len(both.table) == 123 and not both.table["label"].any()


def test_a_list_is_checked_and_extracted_but_not_scored(bare_project, demo, demo_features):
    for name, row in [("z", 7), ("a", 100)]:
        shutil.copy(demo.table["file"][row], f"{name}.wav")
    lines = {"ID": ["007", "008", "009"], "FileName": ["z.wav", "gone.wav", "a.wav"], "Emotion": ""}
    pd.DataFrame(lines).to_csv("list.csv", index=False)
    bare_project("extract dataset=list.csv features=std.zcr skip_bad_files=true out=out.csv")
    out = pd.read_csv("out.csv", dtype={"ID": str})
    assert list(out.columns[:3]) == list(lines) and list(out["ID"]) == ["007", "009"]
    expected = demo_features.values.loc[[7, 100], out.columns[3:]]
    assert out.iloc[:, 3:].to_numpy() == pytest.approx(expected.to_numpy())
    assert "120 utterances, 6 speakers, no labels" in bare_project("check dataset.labels=false")

    corpus = emolab.load_corpus("list.csv", without={"ID": "008"})
    features, model = (
        emolab.extract(corpus, "std.zcr"),
        emolab.train(demo_features, selector="none"),
    )
    for attempt in (
        emolab.evaluate,
        emolab.train,
        emolab.tune,
        lambda _: emolab.test(model, corpus),
    ):
        with pytest.raises(UserError, match="need labels"):
            attempt(features)
