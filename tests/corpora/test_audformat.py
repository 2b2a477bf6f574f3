"""The databases are written by audformat itself."""

import pandas as pd
import pytest

from emolab.errors import UserError
from tests.corpora.trees import load, rows

audformat = pytest.importorskip("audformat")


def add(db, name, index, split=None, **columns):
    db[name] = audformat.Table(index, split_id=split)
    for column, values in columns.items():
        db[name][column] = audformat.Column(scheme_id=column if column in db.schemes else None)
        db[name][column].set(values)


@pytest.mark.parametrize("storage", ["csv", "parquet"])
def test_segments_with_speakers_and_splits_from_other_tables(tmp_path, storage):
    db = audformat.Database("mine")
    db["speaker"] = audformat.MiscTable(pd.Index([3, 8], name="speaker", dtype="Int64"))
    db["speaker"]["gender"] = audformat.Column()
    db["speaker"]["gender"].set(["male", "female"])
    db.schemes["speaker"] = audformat.Scheme("int", labels="speaker")
    db.splits["a"], db.splits["b"] = audformat.Split("train"), audformat.Split("test")
    add(db, "files", audformat.filewise_index(["w/b.wav", "w/a.wav"]), speaker=[8, 3])
    segments = audformat.segmented_index(["w/a.wav"] * 2, ["0s", "1.5s"], ["1.5s", pd.NaT])
    add(db, "emotion.a", segments, "a", emotion=["anger", "joy"])
    add(db, "emotion.b", audformat.filewise_index(["w/b.wav"]), "b", emotion=["joy"])
    db.save(str(tmp_path), storage_format=storage)

    assert load("manifest", tmp_path).table.fillna(-1).to_numpy().tolist() == [
        [str(tmp_path / "w/a.wav"), 0, 1.5, "3", "anger", "train", "male"],
        [str(tmp_path / "w/a.wav"), 1.5, -1, "3", "joy", "train", "male"],
        [str(tmp_path / "w/b.wav"), -1, -1, "8", "joy", "test", "female"],
    ]
    one_table = load("manifest", tmp_path / f"db.emotion.b.{storage}")
    assert rows(one_table, "speaker", "label", "fold") == [("8", "joy", "")]


def test_rival_tables_must_be_chosen_from(tmp_path):
    db = audformat.Database("mine")
    db.schemes["speaker"] = audformat.Scheme(labels={"03": {"gender": "female"}})
    index = audformat.filewise_index(["a.wav"])
    add(db, "files", index, speaker=["03"])
    add(db, "acted", index, emotion=["anger"])
    add(db, "heard", index, emotion=["joy"])
    db.save(str(tmp_path), storage_format="csv")
    with pytest.raises(UserError, match=r"dataset\.sheet=NAME.* acted, heard"):
        load("manifest", tmp_path / "db.yaml")
    corpus = load("manifest", tmp_path / "db.yaml", sheet="heard")
    assert rows(corpus, "speaker", "label", "sex") == [("03", "joy", "female")]
