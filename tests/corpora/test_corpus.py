from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emolab.corpora.corpus import COLUMNS, Corpus
from emolab.errors import UserError
from emolab.evaluation.dataset import check_labelled
from tests.corpora.trees import told
from tests.tables import prepare


def prepared(labels=None, mapping=None, **columns):
    size = len(next(iter(columns.values())))
    table = pd.DataFrame({"file": [f"/{n}.wav" for n in range(size)], "label": "a"} | columns)
    return prepare("mine", table, labels=labels, mapping=mapping)


def test_file_and_label_are_enough():
    table = prepared(file=[Path("b.wav"), Path("x/../a.wav")], label=[1, 0], age=[3.0, None]).table
    assert list(table.columns) == [*COLUMNS, "age"]
    assert table["file"].tolist() == [str(Path.cwd() / "a.wav"), str(Path.cwd() / "b.wav")]
    assert table[["speaker", "label", "fold", "age"]].to_numpy().tolist() == [
        ["", "0", "", ""],
        ["", "1", "", "3"],
    ]
    assert np.isnan(table[["start", "end"]].to_numpy()).all()
    assert isinstance(table.index, pd.RangeIndex)


@given(st.permutations(range(6)))
def test_row_order_does_not_matter(order):
    table = pd.DataFrame(
        {"file": list("aaabbc"), "start": [10, 9, 9, 1, 0, None], "label": list("xyzxyz")}
    )
    result = prepare("mine", table.iloc[order]).table
    assert result["label"].tolist() == list("yzxyxz")


def test_features_stay_with_their_rows():
    table = pd.DataFrame({"file": list("dcba"), "label": ["x", "", "y", "z"]}, index=[7, 7, 2, 1])
    features = pd.DataFrame({"f": [1, 2, np.inf, 4]})
    corpus = prepare("mine", Corpus("", table, features), mapping={"x": None})
    assert corpus.table["file"].tolist() == ["b", "a"]
    np.testing.assert_array_equal(corpus.features["f"], [np.nan, 4])
    assert "1 row(s) without a label: c" in told(corpus)
    assert "1 infinite" in told(corpus)
    last = corpus.take([False, True])
    assert (last.table.loc[0, "file"], last.features.loc[0, "f"]) == ("a", 4)


def test_spellings_are_merged_and_said():
    corpus = prepared(
        label=["Anger", "Anger", "anger\u00a0", "cole\u0300re", "colère"],
        speaker=["S1", "s1", "S2", "S2", "S2"],
        fold=["Training", "devel", "VAL", "eval", "test"],
        sex=["F", "f", "männlich", "Male", "diverse"],
    )
    assert corpus.table["label"].tolist() == ["anger"] * 3 + ["colère"] * 2
    assert corpus.table["speaker"].tolist() == ["s1", "s1", "S2", "S2", "S2"]
    assert corpus.table["fold"].tolist() == ["train", "dev", "dev", "test", "test"]
    assert corpus.table["sex"].tolist() == ["female", "female", "male", "male", "diverse"]
    assert "'Anger' as 'anger'" in told(corpus)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"speaker": ["a", None]}, r"speaker is blank on 1 of 2 rows, first at row 2 \(/1.wav"),
        ({"speaker": ["03", "3"]}, "may be one person"),
        ({"speaker": ["a", "#N/A"]}, "formula that failed"),
        ({"fold": ["1", ""]}, "fold is blank"),
        ({"fold": ["train", "tset"]}, "'tset' at row 2"),
        ({"label": ["", None]}, "no row with a label"),
        ({"file": ["a.wav", ""]}, "No file is named at row 2"),
        ({"start": [2], "end": [1]}, "runs from 2 to 1"),
        ({"start": [-1]}, "start at 0 or later"),
        ({"end": [1]}, "an end but no start"),
        ({"start": ["soon"]}, "'soon' .* is not a time"),
        ({"start": ["0.5"], "end": ["1,234"]}, "'1,234' .* is ambiguous"),
    ],
)
def test_faults_name_their_cause(columns, cause):
    with pytest.raises(UserError, match=cause):
        check_labelled(prepared(**columns))


def test_a_loader_must_give_files_or_transcripts():
    with pytest.raises(UserError, match="file or transcript"):
        prepare("mine", pd.DataFrame({"label": ["a"]}))


@pytest.mark.parametrize(
    "time",
    [
        1261.5,
        "1261,5",
        "1,261.5",
        "1.261,5",
        "1 261,5",
        "21:01.5",
        "0:21:01,5",
        pd.Timedelta(seconds=1261.5),
    ],
)
def test_ways_to_write_a_time(time):
    assert prepared(start=[time]).table["start"].tolist() == [1261.5]


EMOTIONS = ["anger", "Happy", "sad", "neutral", "disgust"]


@pytest.mark.parametrize(
    ("labels", "mapping", "expected"),
    [
        (["sad", "ANGER"], None, ["anger", "sad"]),
        ("sad", None, ["sad"]),
        (None, "activation", ["high", "high", "low", "low", "low"]),
        (EMOTIONS[:4], "valence", ["negative", "positive", "negative", "positive"]),
        (EMOTIONS[:3], "common", ["anger", "happiness", "sadness"]),
        (None, {"anger": "sad", "sad": 1, "disgust": None}, ["sad", "Happy", "1", "neutral"]),
        (["sad"], {"disgust": None}, ["sad"]),
    ],
)
def test_labels_apply_before_the_mapping(labels, mapping, expected):
    assert prepared(labels, mapping, label=EMOTIONS).table["label"].tolist() == expected


def test_labels_as_yaml_hands_them_over():
    corpus = prepared([3, True, -1, "None"], label=["03", "yes", "no", "-1", "None"])
    assert corpus.table["label"].tolist() == ["03", "yes", "-1", "None"]


@pytest.mark.parametrize(
    ("labels", "mapping", "cause"),
    [
        (["angr"], None, "Did you mean 'anger'"),
        (None, {"angr": "x"}, "Did you mean 'anger'"),
        (None, "valance", "Did you mean 'valence'"),
        (None, "valence", "does not know rest"),
        (None, {"hot": ["anger"]}, "several names"),
        (["anger"], {"anger": None}, "leave no class"),
    ],
)
def test_mistaken_class_choices(labels, mapping, cause):
    with pytest.raises(UserError, match=cause):
        prepared(labels, mapping, label=["anger", "rest"])


def test_a_class_is_merged_into_another_however_that_is_spelled():
    table = pd.DataFrame({"file": list("abc"), "label": ["Excited", "Happy", "Sad"]})
    corpus = prepare("made", table, mapping={"excited": "happy"})
    assert corpus.table["label"].tolist() == ["Happy", "Happy", "Sad"]
