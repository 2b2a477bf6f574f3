"""Every format gives the one table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import parselmouth
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from parselmouth.praat import call

from emolab.corpora import manifest
from emolab.corpora import table as feature_table
from emolab.errors import UserError
from tests.corpora.trees import listed, load, rows, silence, told, touch
from tests.tables import prepare

TABLE = pd.DataFrame(
    {"file": ["a.wav", "b.wav"], "label": ["colère", "NA"], "speaker": ["03", "8"], "x": [0.5, 2]}
)
WRITERS = {
    **{
        f"{orient}.json": lambda path, orient=orient: TABLE.to_json(path, orient=orient, indent=1)
        for orient in ("records", "index", "columns", "split", "table")
    },
    "lists.json": lambda path: path.write_text(json.dumps(TABLE.to_dict("list"))),
    "lines.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "lines.txt": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "t.parquet": TABLE.to_parquet,
    "parquet.csv": TABLE.to_parquet,
    "workbook.csv": lambda path: path.write_bytes(_workbook(path)),
}


def _workbook(path):
    TABLE.to_excel(path.with_suffix(".xlsx"), index=False)
    return path.with_suffix(".xlsx").read_bytes()


@pytest.mark.parametrize("name", WRITERS)
def test_as_a_manifest_and_as_a_feature_table(name, tmp_path):
    WRITERS[name](tmp_path / name)
    listing, table = load("manifest", tmp_path / name), load("table", tmp_path / name)
    assert rows(listing, "label", "speaker") == [("colère", "03"), ("NA", "8")]
    assert listing.table["file"].tolist() == [str(tmp_path / file) for file in TABLE["file"]]
    assert rows(table, "file", "label", "speaker") == rows_of(TABLE)
    assert table.features.to_dict("list") == {"x": [0.5, 2]}


def rows_of(table):
    return list(table.iloc[:, :3].itertuples(index=False, name=None))


def test_nested_records_and_vectors(tmp_path):
    record = {"audio": {"path": "a.wav"}, "meta": {"emotion": ["joy"]}, "vector": [0.5, 1.5]}
    (tmp_path / "t.json").write_text(json.dumps({"train": [record], "test": [record]}))
    corpus = load("table", tmp_path / "t.json")
    assert rows(corpus, "file", "label", "fold") == [("a.wav", "joy", f) for f in ("train", "test")]
    assert corpus.features.iloc[0].to_dict() == {"vector_0": 0.5, "vector_1": 1.5}


def test_parquet_that_holds_its_audio(tmp_path, monkeypatch):
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "cache"))
    clips = [{"bytes": b"one", "path": "../../a.flac"}, {"bytes": b"two", "path": None}]
    features = {"label": {"names": ["sad", "joy"], "_type": "ClassLabel"}}
    table = pa.table(
        {"file": ["/gone/1.wav", "/gone/2.wav"], "audio": clips, "label": [1, 0]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pq.write_table(table, tmp_path / "t.parquet")
    found = rows(load("manifest", tmp_path / "t.parquet"), "file", "label")
    assert [(Path(file).read_bytes(), y) for file, y in found] == [(b"one", "joy"), (b"two", "sad")]
    assert {Path(file).parent for file, _ in found} == {tmp_path / "cache/audio"}


@pytest.mark.parametrize(("word", "encoding"), [("生气", "gb2312"), ("гнев", "cp1251")])
def test_text_that_is_not_unicode_is_said_to_be_so(word, encoding, tmp_path):
    (tmp_path / "t.csv").write_bytes(f"file,label\na.wav,{word}\n".encode(encoding))
    assert "dataset.encoding" in told(load("manifest", tmp_path / "t.csv"))
    named = load("manifest", tmp_path / "t.csv", encoding=encoding)
    assert rows(named, "label") == [(word,)]
    assert "dataset.encoding" not in told(named)


MARKED = [(0.5, 2.0, "colère"), (3.0, 4.25, 'so "sad"')]
EAF = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/x/my%20talk.wav"/></HEADER>
<TIME_ORDER>{slots}</TIME_ORDER>
<TIER TIER_ID="words" PARTICIPANT="ann">{words}</TIER>
<TIER TIER_ID="emotion" PARTICIPANT="ann" PARENT_REF="words">{labels}</TIER>
</ANNOTATION_DOCUMENT>"""


def elan(path):
    slots = words = labels = ""
    value = "<ANNOTATION_VALUE>{}</ANNOTATION_VALUE>".format
    for n, (start, end, label) in enumerate(MARKED):
        for slot, time in ((f"s{n}", start), (f"e{n}", end)):
            slots += f'<TIME_SLOT TIME_SLOT_ID="{slot}" TIME_VALUE="{time * 1000:.0f}"/>'
        words += (
            f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="w{n}" TIME_SLOT_REF1="s{n}" '
            f'TIME_SLOT_REF2="e{n}">{value("hello")}</ALIGNABLE_ANNOTATION></ANNOTATION>'
        )
        labels += (
            f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="l{n}" ANNOTATION_REF="w{n}">'
            f"{value(label)}</REF_ANNOTATION></ANNOTATION>"
        )
    path.write_text(EAF.format(slots=slots, words=words, labels=labels), "utf-8")


def praat(path, command="Save as text file", tiers="speaker Emotion bell"):
    """Written by Praat itself, which chooses UTF-16 for such labels."""
    grid = parselmouth.TextGrid(0, 5, tiers, "bell")
    call(grid, "Set interval text", 1, 1, "ann")
    call(grid, "Insert point", 3, 1, "ding")
    for n, (start, end, label) in enumerate(MARKED):
        call(grid, "Insert boundary", 2, start)
        call(grid, "Insert boundary", 2, end)
        call(grid, "Set interval text", 2, 2 * n + 2, label)
    call(grid, command, str(path))


def audacity(path):
    lines = [f"{a:f}\t{b:f}\t{label}\r\n\\\t100.0\t900.0\r\n" for a, b, label in MARKED]
    path.write_bytes("".join([*lines, "4.500000\t4.500000\tpoint\r\n"]).encode())


@pytest.mark.parametrize(
    ("suffix", "write", "speaker"),
    [
        (".TextGrid", praat, "ann"),
        (".TextGrid", lambda path: praat(path, "Save as short text file"), "ann"),
        (".eaf", elan, "ann"),
        (".txt", audacity, ""),
    ],
)
def test_annotations_beside_their_recordings(suffix, write, speaker, tmp_path):
    silence(tmp_path, "a.1.wav", "b.flac", "c.wav", seconds=5)
    (tmp_path / "c.txt").write_text("A transcript.")
    for stem in ("a.1", "b"):
        write(tmp_path / f"{stem}{suffix}")
    expected = [
        (str(tmp_path / f), *mark, speaker) for f in ("a.1.wav", "b.flac") for mark in MARKED
    ]
    columns = ("file", "start", "end", "label", "speaker")
    assert rows(load("manifest", tmp_path / f"a.1{suffix}"), *columns) == expected[:2]
    for name in ("manifest", "folder"):
        corpus = load(name, tmp_path)
        assert rows(corpus, *columns) == expected
        assert "1 recording(s) without annotations" in told(corpus)
    for corpus in (
        load("folder", tmp_path, pattern="{speaker}"),
        load("manifest", tmp_path, columns={"speaker": "recording"}),
    ):
        assert rows(corpus, "speaker", "start") == [(s, t) for s in ("a.1", "b") for t in (0.5, 3)]


def test_the_recording_and_the_tier_must_be_clear(tmp_path):
    elan(tmp_path / "notes.eaf")
    with pytest.raises(UserError, match=r"no recording named my talk\.wav"):
        load("manifest", tmp_path / "notes.eaf")
    assert len(load("manifest", touch(tmp_path, "my talk.wav") / "notes.eaf").table) == 2
    path = tmp_path / "my talk.TextGrid"
    praat(path, tiers="who how bell")
    with pytest.raises(UserError, match=r"how, who .* dataset\.columns\.label=how"):
        load("manifest", path)
    corpus = load("manifest", path, columns={"label": "how", "speaker": "who"})
    assert rows(corpus, "start", "end", "label", "speaker") == [(*mark, "ann") for mark in MARKED]


def test_a_kaldi_folder(tmp_path):
    files = {
        "wav.scp": "r1 my talk.wav",
        "segments": "u1 r1 0.5 2\nu2 r1 3 -1",
        "utt2spk": "u2 bob\nu1 ann",
        "utt2emo": "u1 joy\nu2 sad",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    table = load("manifest", tmp_path).table.fillna(-1)
    assert table.iloc[:, :5].to_numpy().tolist() == [
        [str(tmp_path / "my talk.wav"), 0.5, 2, "ann", "joy"],
        [str(tmp_path / "my talk.wav"), 3, -1, "bob", "sad"],
    ]
    (tmp_path / "wav.scp").write_text("r1 sox a.sph -t wav - |")
    with pytest.raises(UserError, match="commands, which are not run"):
        load("manifest", tmp_path / "wav.scp")


def test_label_studios_regions(tmp_path):
    regions = [{"start": a, "end": b, "channel": 0, "labels": [label]} for a, b, label in MARKED]
    tasks = [{"audio": "a.wav", "label": regions}, {"audio": "b.wav"}]
    cells = pd.DataFrame({"audio": ["a.wav", "b.wav"], "label": [json.dumps(regions), ""]})
    for text in (json.dumps(tasks), cells.to_csv(index=False)):
        assert rows(listed(tmp_path, text), "start", "end", "label") == MARKED
    with pytest.raises(UserError, match="Label Studio's full export"):
        listed(tmp_path, json.dumps([{"data": {"audio": "a.wav"}, "annotations": []}]))


def test_a_feature_table_without_a_header(tmp_path):
    values = np.random.default_rng(0).normal(size=(4, 3))
    pd.DataFrame(values).assign(y=["joy", "sad"] * 2).to_csv(
        tmp_path / "t.csv", header=False, index=False
    )
    corpus = load("table", tmp_path / "t.csv")
    np.testing.assert_array_equal(corpus.features, values)
    assert corpus.table["label"].tolist() == ["joy", "sad"] * 2


def test_a_dataframe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = TABLE.astype({"label": "category"}).assign(
        file=[Path("a.wav"), Path("b.wav")],
        start=pd.to_timedelta([0, 1.5], "s"),
        end=pd.to_timedelta([1.5, None], "s"),
    )
    frame = frame.set_index(["file", "start", "end"])
    found = prepare("mine", manifest.load(frame)).table.fillna(-1)
    assert found.iloc[:, :5].to_numpy().tolist() == [
        [str(tmp_path / "a.wav"), 0, 1.5, "03", "colère"],
        [str(tmp_path / "b.wav"), 1.5, -1, "8", "NA"],
    ]
    assert feature_table.load(frame).features.to_dict("list") == {"x": [0.5, 2]}
    assert list(frame) == ["label", "speaker", "x"]
