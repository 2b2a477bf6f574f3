"""What annotation tools, surveys, transcribers and data hubs write. The recordings are silent."""

import json

import numpy as np
import pandas as pd
import pytest

from emolab import load_corpus
from emolab.errors import UserError
from tests.corpora.trees import listed, load, rows, silence, told, touch

SEGMENTS = [(0.25, 2.5, "sad"), (3.0, 5.75, "joy")]


@pytest.fixture
def folder(tmp_path):
    return silence(tmp_path, "a.wav", "b.wav", "c.wav", seconds=10)


def csv(records):
    return pd.DataFrame(records).to_csv(index=False)


def test_a_transcript_has_a_row_for_each_segment(folder):
    words = [{"word": "so", "start": 0.3, "end": 0.5}, {"word": "what", "start": 1, "end": 2}]
    segments = [{"start": a, "end": b, "emotion": y, "words": words} for a, b, y in SEGMENTS]
    (folder / "a.json").write_text(json.dumps({"segments": segments, "word_segments": words}))
    assert rows(load("manifest", folder / "a.json"), "start", "end", "label") == SEGMENTS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.srt",
            "1\r\n00:00:00,250 --> 00:00:02,500\r\n{}\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:05,750\r\n{}",
        ),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE x\n\n00:00.250 --> 00:02.500 align:left\n<i>{}</i>\n\n"
            "two\n00:03.000 --> 00:05.750\n{}\n",
        ),
        (
            "all.rttm",
            "SPEAKER a 1 0.25 2.25 <NA> <NA> {} <NA> <NA>\nSPEAKER b 1 3 2.75 <NA> <NA> {} <NA>",
        ),
    ],
)
def test_subtitles_and_rttm(name, text, folder):
    (folder / name).write_text(text.format("sad", "joy"), newline="")
    corpus = load("manifest", folder / name)
    assert rows(corpus, "start", "end", "label") == SEGMENTS
    assert corpus.table["file"].nunique() == (2 if name == "all.rttm" else 1)
    (folder / name).write_text(text.format("Hello", "SPEAKER_01"), newline="")
    with pytest.raises(UserError, match="no emotion names"):
        load("manifest", folder / name)


@pytest.mark.parametrize("rater", ["annotator", "labelled_by", "kto"])
def test_regions_of_several_annotators_are_votes(rater, folder):
    def regions(shift, second):
        spans = [(0.5, 2, "sad"), (2, 4, second)]
        return json.dumps(
            [{"start": a + shift, "end": b + shift, "labels": [y]} for a, b, y in spans]
        )

    drawn = [regions(0, "joy"), regions(0.125, "joy"), regions(0.25, "fear")]
    text, columns = csv({"audio": "a.wav", rater: [1, 2, 3], "label": drawn}), None
    if rater == "kto":
        with pytest.raises(UserError, match=r"columns\.rater=kto"):
            listed(folder, text)
        columns = {"rater": rater}
    corpus = listed(folder, text, columns=columns)
    assert rows(corpus, "start", "end", "label") == [(0.625, 2.125, "sad"), (2.125, 4.125, "joy")]
    assert len(corpus.judgements) == 6


def test_sliding_windows_are_not_merged(folder):
    windows = {"start": [0, 1, 2], "end": [4, 5, 6], "rater": list("pqp"), "label": list("xyx")}
    assert len(listed(folder, csv({"file": "a.wav"} | windows)).table) == 3


@pytest.mark.parametrize(
    "cell",
    [
        "sad joy",
        "x\ny",
        "sad;joy",
        "joy, fear",
        "sad+joy",
        "['sad', 'joy']",
        '{"choices": ["x", "y"]}',
        "1,3",
    ],
)
def test_several_labels_in_a_cell(cell, folder):
    files = [f"{n}.wav" for n in range(5)]
    text = csv({"file": files, "label": ["x", "y", "1", "3", cell]})
    with pytest.raises(UserError, match="several labels"):
        listed(folder, text)
    assert cell.replace("\n", " ") in set(listed(folder, text, mapping={}).table["label"])


@pytest.mark.parametrize(
    "cells",
    [
        ['[{"rating": 1}]', '[{"rating": 2}]', '[{"number": 5}]'],
        ["1 - calm", "2", "5 = very agitated"],
        ["calm (1)", "2", "5 (agitated)"],
        ["calm - 1", "2", "very agitated: 5"],
    ],
)
def test_ratings_with_something_around_them(cells, folder):
    text = csv({"file": ["a.wav", "b.wav", "c.wav"], "arousal": cells})
    assert listed(folder, text, targets="arousal").table["arousal"].tolist() == [1, 2, 5]


def test_ratings_in_words(folder):
    text = "file,arousal\na.wav,Not at all\nb.wav,very\nc.wav,0 - cannot say"
    with pytest.raises(UserError, match=r"dataset\.levels"):
        listed(folder, text, targets="arousal")
    options = {"levels": {"not at all": 1, "very": 4}, "missing": "0 - cannot say"}
    assert rows(listed(folder, text, targets="arousal", **options), "arousal") == [(1,), (4,)]


def test_a_sex_that_raters_judged_is_unused(folder):
    text = "file,rater,gender,a\na.wav,p,Male,1\na.wav,q,Female,2\nb.wav,p,Male,3\nb.wav,q,Male,4"
    corpus = listed(folder, text, targets="a")
    assert rows(corpus, "a") == [(1.5,), (3.5,)]
    assert "sex" not in corpus.table


def test_filters_apply_before_the_vote(folder):
    heard = {"audio": ["sad", "sad", "joy"], "video": ["joy", "joy", "joy"]}
    votes = [
        {"file": file, "rater": rater, "shown": shown, "label": label}
        for file in ("a.wav", "b.wav")
        for shown in heard
        for rater, label in zip("pqr", heard[shown], strict=True)
    ]
    for options in [{"where": {"shown": "audio"}}, {"without": {"shown": "video"}}]:
        assert listed(folder, csv(votes), **options).table["label"].tolist() == ["sad"] * 2
    options = {"where": {"shown": "audio"}, "without": {"rater": ["p", "q"]}}
    assert listed(folder, csv(votes), **options).table["label"].tolist() == ["joy"] * 2
    other = pd.DataFrame({"file": ["/x.wav", "/y.wav"], "label": "sad", "shown": [*heard]})
    both = load_corpus([str(folder / "list.csv"), other], where={"shown": "audio"})
    assert both.table["label"].tolist() == ["sad"] * 3


def test_traces_and_surveys_are_named(folder):
    trace = {"file": "a.wav", "time": np.arange(50) * 0.04, "x": np.sin(np.arange(50))}
    with pytest.raises(UserError, match=r"continuous traces: time has a row every 0\.04 s"):
        listed(folder, csv(trace), targets="x")
    with pytest.raises(UserError, match="a column for each recording"):
        listed(folder, "ResponseId,a,b,c\nR_1,sad,joy,sad")


def test_split_folders_are_folds(tmp_path):
    touch(tmp_path, "train/sad_1.wav", "train/joy_2.wav", "test/sad_3.wav")
    with pytest.raises(UserError, match="not classes"):
        load("folder", tmp_path)
    expected = [("test", "sad"), ("train", "joy"), ("train", "sad")]
    assert rows(load("folder", tmp_path, pattern="{label}_*"), "fold", "label") == expected
    touch(tmp_path / "deep", "train/sad/1.wav", "train/joy/2.wav", "test/sad/3.wav")
    assert rows(load("folder", tmp_path / "deep"), "fold", "label") == expected


def test_a_folder_of_parquet_shards(tmp_path):
    (tmp_path / "data").mkdir()
    names = ["test-00000-of-00001", "train-00000-of-00002", "train-00001-of-00002"]
    for name, label in zip(names, "xyz", strict=True):
        table = pd.DataFrame({"file": [f"/{label}.wav"], "label": label})
        table.to_parquet(tmp_path / f"data/{name}.parquet")
    assert load("manifest", tmp_path).table["fold"].tolist() == ["test", "train", "train"]
    (tmp_path / f"data/{names[0]}.parquet").unlink()
    assert rows(load("manifest", tmp_path), "label", "fold") == [("y", ""), ("z", "")]


def test_a_test_set_without_labels_is_said_to_be_unscored(folder):
    corpus = listed(folder, "file,label,split\na.wav,x,train\nb.wav,y,devel\nc.wav,?,Test")
    assert corpus.table["fold"].tolist() == ["train", "dev"]
    assert "scores the development set, dev" in told(corpus)


def test_speakers_from_file_names_and_a_table_of_them(folder):
    touch(folder, "03_a.wav", "08_a.wav", "10_a.wav")
    (folder / "people.csv").write_text("No.;Gender;Age\n3;m;31\n8;f;34\n9;f;3")
    text = "file,label\n03_a.wav,x\n08_a.wav,y\n10_a.wav,y"
    with pytest.raises(UserError, match="needs one column named speaker"):
        listed(folder, text, pattern="{speaker}_*", speakers=folder / "people.csv")
    (folder / "people.csv").write_text("speaker;Gender;Age\n3;m;31\n8;f;34\n9;f;3")
    corpus = listed(folder, text, pattern="{speaker}_*", speakers=folder / "people.csv")
    expected = [("03", "male", "31"), ("08", "female", "34"), ("10", "", "")]
    assert rows(corpus, "speaker", "sex", "Age") == expected
    assert "lacks the speaker(s) 10" in told(corpus)
    with pytest.raises(UserError, match=r"a\.wav is not named like"):
        listed(folder, text + "\na.wav,x", pattern="{speaker}_*")


@pytest.mark.parametrize(
    ("answer", "low", "high"),
    [
        ("6 - don't know", "1 - calm", "5 - agitated"),
        ("0 - not applicable", "1", "5"),
        ("6 - en tiedä", "1 - tyyni", "5 - kiihtynyt"),
        ("0 - ei koske", "1 - tyyni", "5 - kiihtynyt"),
        ("6 - en tiedä", "1", "5"),
    ],
)
def test_a_numbered_non_answer_is_no_rating(answer, low, high):
    table = pd.DataFrame({"file": [f"/{n}.wav" for n in "abcd"], "a": [low, "2", high, answer]})
    with pytest.raises(UserError, match=rf"'{answer}'.*dataset\.missing=\[{answer[0]}\]"):
        load_corpus(table, targets="a")
    assert load_corpus(table, targets="a", missing=answer[0]).table["a"].tolist() == [1, 2, 5]


def test_no_advice_deletes_a_point_of_the_scale():
    table = pd.DataFrame({"file": ["/a.wav", "/b.wav"], "a": ["calm 1", "2"]})
    with pytest.raises(UserError, match=r"dataset\.levels") as error:
        load_corpus(table, targets="a")
    assert "missing" not in str(error.value)


@pytest.mark.parametrize("options", [{"targets": "x"}, {}])
def test_traces_with_a_start_and_an_end(options, folder):
    start = np.arange(50) * 40
    trace = {"file": "a.wav", "start_ms": start, "end_ms": start + 40}
    trace |= {"x": np.sin(start), "label": ["sad", "joy"] * 25}
    with pytest.raises(UserError, match="continuous traces"):
        listed(folder, csv(trace), **options)
    assert len(listed(folder, csv(trace | {"end_ms": start + 3000}), **options).table) == 50


def test_numbered_folders_are_no_classes(tmp_path):
    for name in ("fold", "session"):
        touch(tmp_path / name, f"{name}1/a.wav", f"{name}2/b.wav")
        with pytest.raises(UserError, match="not classes"):
            load("folder", tmp_path / name)
    assert load("folder", tmp_path / "session", pattern="{label}/*").table["label"].nunique() == 2
    touch(tmp_path / "deep", "fold1/sad/a.wav", "fold2/joy/b.wav")
    expected = [("fold1", "sad"), ("fold2", "joy")]
    assert rows(load("folder", tmp_path / "deep"), "fold", "label") == expected
