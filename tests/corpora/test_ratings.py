import numpy as np
import pandas as pd
import pytest

from emolab.corpora.annotations.scales import align_scales
from emolab.corpora.corpus import Corpus
from emolab.errors import UserError
from tests.corpora.trees import load, rows, told
from tests.tables import prepare


def rated(columns, name="mine", **options):
    """As a loader hands a spreadsheet over: numbered by its lines."""
    table = pd.DataFrame(columns)
    table.insert(0, "file", [f"/{name}{n:02}.wav" for n in range(len(table))])
    return prepare(name, table.set_axis(pd.Index(table.index + 2, name="line")), **options)


def test_blanks_are_allowed_for_each_target():
    columns = {"Arousal": ["1,5", " 4 ", "NA", "−2"], "valence": ["", "2", "-", "3"], "age": 30}
    corpus = rated(columns, targets=["arousal", "valence"], scale={"valence": [1, 5]})
    assert corpus.targets == ("arousal", "valence")
    np.testing.assert_array_equal(
        corpus.table[["arousal", "valence"]], [[1.5, np.nan], [4, 2], [-2, 3]]
    )
    assert rows(corpus, "label", "age") == [("", "30")] * 3
    assert (corpus.scales, corpus.judgements) == ({"valence": (1, 5)}, None)
    assert "1 row(s) without a rating: /mine02.wav" in told(corpus)
    pd.testing.assert_frame_equal(prepare("mine", corpus).table, corpus.table)


def test_classes_are_optional_beside_ratings():
    columns = {"label": ["Sad", "", "sad", "calm"], "a": [1, 2, 3, 4]}
    assert rows(rated(columns, targets="a"), "label") == [("sad",), ("",), ("sad",), ("calm",)]
    assert rows(rated(columns, targets="a", labels="sad"), "a") == [(1,), (3,)]
    assert rows(rated(columns, targets="a", mapping={"sad": None}), "a") == [(2,), (4,)]


def test_features_stay_with_their_ratings():
    table = pd.DataFrame({"file": list("bcab"), "rater": list("pppq"), "a": [1, None, 5, 2]})
    corpus = prepare("mine", Corpus("", table, pd.DataFrame({"f": [7, 8, 9, 7]})), targets="a")
    assert rows(corpus, "file", "a") == [("b", 1.5), ("a", 5)]
    assert corpus.features["f"].tolist() == [7, 9]
    with pytest.raises(UserError, match=r"dataset.ignore=\[f\]"):
        prepare("mine", Corpus("", table, pd.DataFrame({"f": [7, 8, 9, 6]})), targets="a")


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        ([1, 5, "high"], {}, r"'high' in column a at line 4 \(/mine02.wav\).*missing=\[high\]"),
        (["sad", "calm"], {}, "holds classes"),
        ([1, 5, "inf"], {}, "not a number"),
        (["1.5", "1,234"], {}, "ambiguous"),
        *(
            ([1, 3, 5, code], {}, rf"line 5 .* from 1 to 5.*missing=\[{code}\]")
            for code in (-1, 9, 99, -99, 999)
        ),
        ([1, 5, 99, 999, -1], {}, r"missing=\[-1,99,999\]"),
        ([0, 40, 99, 100, -1], {}, r"missing=\[-1\]"),
        ([0.1, 0.4, 0.7, 0.9, -1], {}, r"missing=\[-1\]"),
        ([1, 5, 0], {"scale": [1, 5]}, "0 in column a at line 4 .* off the scale of 1 to 5"),
        ([3, 3, None], {}, "is 3 on every rated row"),
        ([None, None], {}, "no row with a rating"),
        ([1, 2], {"scale": [5, 1]}, "lowest and the highest"),
        ([1, 2], {"scale": "1-5"}, "lowest and the highest"),
        ([1, 2], {"scale": {"b": [1, 5]}}, "Unknown target or corpus"),
        ([1, 2], {"labels": ["x"]}, "has none"),
        ([1, 2], {"targets": "b"}, "Unknown column 'b'"),
        ([1, 2], {"targets": {"fold": "a"}}, r"cannot be called 'fold'.*\{rating:\[a\]\}"),
        ([1, 2], {"targets": {"x": "a", "y": "a"}}, "named twice"),
        ([1, 2], {"soft_labels": True}, "need several raters"),
    ],
)
def test_faults_name_their_cause(values, options, cause):
    with pytest.raises(UserError, match=cause):
        rated({"a": pd.Series(values, dtype=object)}, **{"targets": "a"} | options)


@pytest.mark.parametrize(
    "values", [[-1, 0, 1], [-1, 1], [-3, -1, 2], [1, 4, 7, 9], [3, 70, 88, 99], [-1, -0.2, 0.9]]
)
def test_ratings_that_only_resemble_codes(values):
    assert rated({"a": values}, targets="a").table["a"].tolist() == values


def test_the_ways_out_work():
    corpus = rated({"a": ["1", "99,0", "Skip", "5"]}, targets="a", missing=[99, "skip"])
    assert rows(corpus, "a") == [(1,), (5,)]
    assert rated({"a": [1, 5, 99]}, targets="a", scale=[0, 100]).table["a"].max() == 99


def test_ratings_in_emolab_s_own_columns():
    corpus = rated({"label": [1.5, 4]}, targets="label")
    assert rows(corpus, "label", "rating") == [("", 1.5), ("", 4)]
    corpus = rated({"end": [1.5, 4]}, targets={"final": "end"})
    assert corpus.table["end"].isna().all()
    assert rows(corpus, "final") == [(1.5,), (4,)]
    corpus = rated({"label": [1.5, 2, 4], "a": [1, 2, 3]}, targets="a")
    assert set(corpus.table["label"]) == {""}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("label", np.arange(1, 5.5, 0.5)),
        ("label", ["1,5", "2", "3,25", "4", "unsure"]),
        ("label", range(0, 100, 3)),
        ("Mean arousal", [1, 2, 3, 4, 5]),
    ],
)
def test_ratings_are_not_taken_for_classes(column, values, tmp_path):
    table = pd.DataFrame({column: values}).assign(file=lambda t: [f"{n}.wav" for n in t.index])
    table.to_csv(tmp_path / "my.csv", index=False)
    with pytest.raises(UserError, match=f"dataset.targets={column}"):
        load("manifest", tmp_path / "my.csv", columns={"label": column})
    wanted = load("manifest", tmp_path / "my.csv", columns={"label": column}, mapping={})
    assert wanted.table["label"].nunique() == len(values)


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("label", range(7)),
        ("label", ["0.0", "1.0", "2.0", "3.0"]),
        ("label", [f"{n:02}" for n in range(1, 25)]),
        ("valence", [-1, 0, 1]),
    ],
)
def test_codes_stay_classes(column, values):
    assert rated({"label": values}, label_column=column).table["label"].nunique() == len(values)


def test_stated_scales_are_mapped_onto_the_first():
    first = rated({"a": [1, 5]}, "first", targets="a", scale=[1, 5])
    second = rated({"p": [-3, 0], "q": [0, 3]}, "second", targets={"a": ["p", "q"]})
    first, second = align_scales([first, second], {"second": [-3, 3]})
    assert (rows(first, "a"), rows(second, "a")) == ([(1,), (5,)], [(2,), (4,)])
    assert second.judgements["a"].tolist() == [1, 3, 3, 5]
    assert second.scales == {"a": (1, 5)}
    assert "Mapped a of second from its scale of -3 to 3 onto 1 to 5" in told(second)
    assert rows(align_scales([first, second], {"second": [-3, 3]})[1], "a") == [(2,), (4,)]


@pytest.mark.parametrize(
    "other", [(1, 7), (1.4, 6.3), (0, 1), (-2, 2), (0, 4), (1, 10), (5, 95), (-0.8, 0.9)]
)
def test_unstated_scales_that_differ_are_refused(other):
    parts = [rated({"a": [1, 5]}, "one", targets="a"), rated({"a": other}, "two", targets="a")]
    with pytest.raises(UserError, match=r"1 to 5 in one.*dataset.scale=\{one:\[LOW,HIGH\],two"):
        align_scales(parts)


@pytest.mark.parametrize("other", [(1, 5), (2.2, 3.9), (1.3, 4.6)])
def test_a_narrower_range_is_no_other_scale(other):
    parts = [rated({"a": [1, 5]}, "one", targets="a"), rated({"a": other}, "two", targets="a")]
    assert tuple(align_scales(parts)[1].table["a"]) == other


def test_the_corpora_of_one_manifest_get_one_scale():
    columns = {"corpus": list("uuvv"), "p": [1, 5, 0, 50], "q": [3, 5, 50, 100]}
    targets = {"a": ["p", "q"]}
    with pytest.raises(UserError, match="different scales"):
        rated(columns, targets=targets)
    corpus = rated(columns, targets=targets, scale={"a": [1, 5], "v": {"a": [0, 100]}})
    assert corpus.table["a"].tolist() == [2, 5, 2, 4]
    assert corpus.judgements["a"].tolist() == [1, 3, 5, 5, 1, 3, 3, 5]
