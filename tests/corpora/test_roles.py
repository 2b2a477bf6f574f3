"""Columns are found by what they hold. The recordings are silence of known length."""

import numpy as np
import pandas as pd
import pytest

from emolab.errors import UserError
from tests.corpora.trees import listed, load, rows, silence, told, touch

SEGMENTS = [(0.5, 2.25), (3.0, 4.5), (5.25, 8.0)]
LABELS = ["anger", "joy", "sad"]


@pytest.fixture
def folder(tmp_path):
    silence(tmp_path, "long.wav", *(f"{n}.wav" for n in "abcdef"), seconds=10)
    return silence(tmp_path, "call.wav", seconds=10, channels=2)


def segments(header, write=lambda a, b: f"{a},{b}"):
    lines = [f"long.wav,{y},{write(*span)}" for y, span in zip(LABELS, SEGMENTS, strict=True)]
    return "\n".join([f"file,label,{header}", *lines])


@pytest.mark.parametrize(
    "text",
    [
        *map(segments, ["xmin,xmax", "t_start,t_end", "start,finish", "onset,offset", "t0,t1"]),
        *map(segments, ["von,bis", "start,bis", "начало,конец", "speechBegin,speechEnd"]),
        segments("start_ms,end_ms", lambda a, b: f"{a * 1000:.0f},{b * 1000:.0f}"),
        segments("StartSample,EndSample", lambda a, b: f"{a * 1000:.0f},{b * 1000:.0f}"),
        segments("offset,duration", lambda a, b: f"{a},{b - a}"),
        segments("start,end,duration", lambda a, b: f"{a},{b},{b - a}"),
        segments("in,out", lambda a, b: f"0:0{a},0:0{b}"),
        segments("take,age,t1,t2", lambda a, b: f"1,30,{a},{b}"),
        segments(
            "Begin Time - hh:mm:ss.ms,Begin Time - msec,End Time - hh:mm:ss.ms,End Time - msec",
            lambda a, b: f"00:00:0{a},{a * 1000:.0f},00:00:0{b},{b * 1000:.0f}",
        ),
    ],
    ids=lambda text: text.partition("\n")[0],
)
def test_segments_are_cut_whatever_their_columns_are_called(text, folder):
    assert rows(listed(folder, text), "start", "end") == SEGMENTS


def test_times_that_do_not_fit_the_files(folder):
    text = segments("start,end", lambda a, b: f"{a * 1000:.0f},{b * 1000:.0f}")
    with pytest.raises(UserError, match=r"columns\.start=false.*time_unit=ms"):
        listed(folder, text)
    assert rows(listed(folder, text, time_unit="ms"), "start", "end") == SEGMENTS
    text = "file,label,start,end\na.wav,x,12:00,12:02\nb.wav,y,12:03,12:05"
    with pytest.raises(UserError, match="outside the recordings"):
        listed(folder, text)
    whole = listed(folder, text, columns={"start": False})
    assert whole.table[["start", "end"]].isna().all(axis=None)
    assert "Unused: start, end" in told(whole)


def test_what_only_looks_like_times_is_asked_about(folder):
    text = "file,label,p,q\n" + "\n".join(f"{n}.wav,x,1.5,4.25" for n in "abcdef")
    with pytest.raises(UserError, match=r"columns\.start=p dataset\.columns\.end=q"):
        listed(folder, text)
    assert listed(folder, text, columns={"start": False}).table["start"].isna().all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (segments("b,a", lambda a, b: f"{b},{a}"), "nothing tells the rows apart. Unused: b, a"),
        (segments("p,q", lambda a, b: f"{a * 1000},{b * 1000}"), r"columns\.start=NAME"),
        (segments("start,dauer", lambda a, b: f"{a},{b - a}"), r"columns\.duration=NAME"),
        ("file,label,n\na.wav,x,1\n./a.wav,x,2", "line 3"),
        ("file,label,party\ncall.wav,x,0\ncall.wav,y,1", r"columns\.channel=NAME"),
        ("file,label,channel\ncall.wav,x,1", r"first_channel=0 or 1"),
        ("file,label,channel\ncall.wav,x,2\na.wav,y,1", r"first_channel=0 or 1"),
        (segments("start_frame,end_frame"), "counts frames"),
        ("file,label,channel\ncall.wav,x,agent", r"columns\.channel=false"),
        ("file,r1,r2\na.wav,anger,joy", "r1 and r2 could each be the label"),
        ("clean,noisy,label\na.wav,b.wav,x", "clean and noisy could each be the file"),
    ],
)
def test_what_could_change_the_result_is_refused(text, cause, folder):
    with pytest.raises(UserError, match=cause):
        listed(folder, text)


def test_ordinary_columns_are_left_alone(folder):
    rng = np.random.default_rng(0)
    extra = {
        "take": [1, 1, 2, 1, 2, 1],
        "sentence": [3, 4, 5, 3, 4, 5],
        "age": [23, 23, 41, 41, 35, 35],
        "agreement": rng.uniform(0.5, 1, 6).round(2),
        "intensity": rng.uniform(2, 5, 6).round(1),
        "snr": rng.uniform(1, 9, 6).round(1),
        "duration": 10.0,
        "arousal": rng.uniform(1, 3, 6).round(1),
        "valence": rng.uniform(4, 7, 6).round(1),
        "transcript": ["This is a test.", "We train daily."] * 3,
        "start_date": "2024-05-01",
        "from": "Berlin",
        "age_from": 20,
        "age_to": 30,
        "hand": list("LRRRLR"),
        "channels": 1,
        "channel": "BBC",
        "source": "web",
        "annotator": "kim",
    }
    table = pd.DataFrame({"file": [f"{n}.wav" for n in "abcdef"], "label": LABELS * 2} | extra)
    corpus = listed(folder, table.to_csv(index=False))
    assert corpus.notes[0].startswith(
        "Columns of list.csv: file, label, transcript. Unused: take, sentence"
    )
    assert corpus.table["start"].isna().all()
    assert {"channel", "corpus", "rater"}.isdisjoint(corpus.table)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("channel", 0, 1),
        ("Channel", 1, 2),
        ("chan", "A", "B"),
        ("mic_channel", "ch1", "ch2"),
        ("side", "Left", "R"),
    ],
)
def test_channels_count_from_zero(name, first, second, folder):
    corpus = listed(folder, f"file,label,{name}\ncall.wav,x,{first}\ncall.wav,y,{second}")
    assert rows(corpus, "label", "channel") == [("x", "0"), ("y", "1")]


def test_channels_that_need_a_word_or_none(folder):
    text = "file,label,channel\ncall.wav,x,1\na.wav,y,"
    assert rows(listed(folder, text, first_channel=0), "channel") == [("",), ("1",)]
    assert "channel" not in listed(folder, text, columns={"channel": False}).table
    assert "channel" not in listed(folder, "file,label,channel\na.wav,x,A\nb.wav,y,B").table


def test_a_pasted_row_counts_once(folder):
    corpus = listed(folder, "file,label\na.wav,x\nb.wav,y\na.wav,x")
    assert len(corpus.table) == 2
    assert "repeat an earlier one, first at line 4" in told(corpus)


def test_a_row_for_each_rating(folder):
    text = "file,WorkerId,Mood,Arousal\na.wav,k,sad,1\na.wav,m,sad,2\nb.wav,k,joy,4\nb.wav,m,joy,5"
    assert rows(listed(folder, text, targets=["arousal"]), "arousal") == [(1.5,), (4.5,)]
    assert rows(listed(folder, text), "label") == [("sad",), ("joy",)]
    with pytest.raises(UserError, match="Did you mean 'Arousal'"):
        listed(folder, text, targets=["arousl"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Split_Set", ["Train", "Test1", "Test2"]),
        ("usage", ["training set", "test-clean", "TEST"]),
        ("is_test", ["False", "True", "True"]),
        ("is_train", [1, 0, 0]),
    ],
)
def test_a_split_is_found(name, values, folder):
    table = pd.DataFrame({"file": ["a.wav", "b.wav", "c.wav"], "EmoClass": list("ANS")})
    text = table.assign(**{name: values}).to_csv(index=False)
    assert rows(listed(folder, text), "label", "fold") == [
        ("A", "train"),
        ("N", "test"),
        ("S", "test"),
    ]
    assert set(listed(folder, text, columns={"fold": False}).table["fold"]) == {""}


def test_unknown_speakers_are_not_one_voice(folder):
    text = "file,label,speaker\na.wav,x,Unknown\nb.wav,y,unknown\nc.wav,x,NA\nd.wav,y,7"
    *nobody, known = listed(folder, text).table["speaker"]
    assert known == "7"
    assert len({name for name in nobody if name.startswith("unknown #")}) == 3
    assert set(listed(folder, text.replace("7", "n/a")).table["speaker"]) == {""}
    assert "NA" in set(listed(folder, text.replace("7", "JK")).table["speaker"])


@pytest.mark.parametrize("names", [("S01", "S1"), ("3", "3.0"), ("p_007a", "P7a")])
def test_one_speaker_under_two_spellings(names, folder):
    text = "file,label,speaker,corpus\na.wav,x,{},one\nb.wav,y,{},one".format(*names)
    with pytest.raises(UserError, match="may be one person"):
        listed(folder, text)
    apart = listed(folder, text[:-3] + "two", unshared_classes=True)
    assert apart.table["speaker"].tolist() == list(names)


def test_a_class_as_3_and_as_3_0(folder):
    corpus = listed(folder, "file,label\na.wav,3\nb.wav,3.0\nc.wav,1")
    assert corpus.table["label"].tolist() == ["3", "3", "1"]


@pytest.mark.parametrize(
    "text",
    [
        "file_id,emotion\nu1.flac,anger\nu2.flac,joy",
        "name,take,ref,feeling\nAnn,1,u1,anger\nAnn,1,u2,joy",
        "Utterance,key,label\nGood day.,u1,anger\nIs it?,u2,joy",
        "u1\tWell, well, well.\tanger\nu2\tNo, no, no.\tjoy",
        "u1.flac anger\nu2.flac joy",
        "My list\nu1;anger\nu2;joy",
    ],
)
def test_the_file_column_is_the_one_that_leads_to_files(text, tmp_path):
    touch(tmp_path, "s/a/u1.flac", "s/b/u2.flac", "s/1.wav")
    assert rows(listed(tmp_path, text), "file", "label") == [
        (str(tmp_path / "s/a/u1.flac"), "anger"),
        (str(tmp_path / "s/b/u2.flac"), "joy"),
    ]


def test_a_name_that_fits_two_files(tmp_path):
    touch(tmp_path, "raw/a.wav", "clean/a.wav", "clean/a.mp3")
    with pytest.raises(UserError, match=r"fits several files.*dataset\.audio"):
        listed(tmp_path, "file,label\na,x")
    corpus = listed(tmp_path, "file,label\na,x", audio=str(tmp_path / "clean"))
    assert rows(corpus, "file") == [(str(tmp_path / "clean/a.wav"),)]


def test_names_built_from_columns(tmp_path):
    text = "Utterance,Emotion,D,U\nGood day.,joy,0,3"
    corpus = listed(touch(tmp_path, "d0_u3.wav"), text, columns={"file": "d{D}_u{U}"})
    assert rows(corpus, "file") == [(str(tmp_path / "d0_u3.wav"),)]


@pytest.mark.parametrize(
    ("names", "folds"),
    [
        (["my_train.csv", "my_test.csv"], ["train", "test"]),
        (["train/list.csv", "dev/list.csv"], ["train", "dev"]),
        (["monday.csv", "tuesday.csv"], ["monday", "tuesday"]),
    ],
)
def test_several_files_are_folds(names, folds, tmp_path):
    paths = [touch(tmp_path, name) / name for name in names]
    paths[0].write_text("file,label,x\n/a.wav,sad,0.5")
    paths[1].write_text("x;Emotion;Path\n1,5;joy;/b.wav")
    expected = list(zip(["sad", "joy"], folds, strict=True))
    assert rows(load("manifest", paths), "label", "fold") == expected
    table = load("table", paths)
    assert rows(table, "label", "fold") == expected
    assert table.features.to_dict("list") == {"x": [0.5, 1.5]}


def test_folds_within_a_file_do_not_hide_its_name(tmp_path):
    for part in ("train", "test"):
        (tmp_path / f"{part}.csv").write_text(f"file,label,fold\n{part}.wav,x,1")
    corpus = load("manifest", [tmp_path / "train.csv", tmp_path / "test.csv"])
    assert rows(corpus, "fold", "fold_within") == [("test", "1"), ("train", "1")]


def test_a_speakers_number_and_name_are_no_choice(folder):
    text = "file,label,speaker_id,speaker_name\na.wav,x,1,Ann\nb.wav,y,2,Bo"
    assert rows(listed(folder, text), "speaker") == [("1",), ("2",)]
    with pytest.raises(UserError, match="could each be the speaker"):
        listed(folder, text.replace("Bo", "Ann"))


def test_a_table_named_like_its_one_recording(folder):
    (folder / "long.tsv").write_text("tmin\ttier\ttext\ttmax\n0.5\tA\tjoy\t2\n3\tA\tsad\t4")
    assert rows(load("manifest", folder / "long.tsv"), "file", "start", "end", "label") == [
        (str(folder / "long.wav"), 0.5, 2, "joy"),
        (str(folder / "long.wav"), 3, 4, "sad"),
    ]
