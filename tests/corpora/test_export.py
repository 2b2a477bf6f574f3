import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from emolab.corpora.cells import escape_formula, unescape_formula
from emolab.corpora.formats import export
from emolab.corpora.formats.export import check_format, write_table
from emolab.errors import UserError
from tests.corpora.trees import load, rows
from tests.weka import needs_weka, run

FORMATS = [".csv", ".parquet", ".arff"]
NAMES = ["=1+1", "<b>", "a/b", "NA", "-1", 'it\'s, "so"', "'q'", "50% {x}", "ä\\n", "@a;b"]


def weka(*arguments):
    run("-Dfile.encoding=UTF-8", *arguments)


def sample():
    features = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 3)) * [1, 1e-20, 1e20])
    features = features.set_axis(["std.a[0]", "vq.b c", "=int.x"], axis=1)
    features.iloc[2, 1] = np.nan
    features["std.undefined"] = np.nan
    features["whisper.single"] = features["std.a[0]"].astype("float32")
    table = {"file": NAMES[::-1], "speaker": ["03", "+x"] * 5, "label": NAMES}
    return pd.DataFrame(table | {"fold": list("1122334455"), "start": 0.1, "end": 0.7}), features


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_round_trip_is_exact(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_CELLS_AT_ONCE", 35)
    table, features = sample()
    write_table(pd.concat([table, features], axis=1), tmp_path / "new" / f"f{suffix}")
    corpus = load("table", tmp_path / "new" / f"f{suffix}", mapping={})  # -1 is a class
    pd.testing.assert_frame_equal(corpus.table[table.columns], table, check_exact=True)
    pd.testing.assert_frame_equal(corpus.features, features.astype("float64"), check_exact=True)
    assert corpus.notes == (
        f"Columns of f{suffix}: file, label, speaker, start, end, fold.",
        "5 feature(s).",
    )


@pytest.mark.parametrize("suffix", FORMATS)
@given(
    values=arrays(float, (3, 2), elements=st.floats(allow_infinity=False)),
    name=st.text("ab'\"\\,;=-?%{} \n\té", min_size=1).map(str.strip).filter(bool),
)
def test_any_floats_and_text_come_back(suffix, values, name, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    features = pd.DataFrame(values, columns=["g.a", "g.b"])
    write_table(features.assign(file=name, label="x"), path)
    corpus = load("table", path)
    assert corpus.table["file"].tolist() == [name] * 3
    present = ~np.isnan(values)
    assert corpus.features.to_numpy()[present].tobytes() == values[present].tobytes()
    assert corpus.features.isna().to_numpy().tolist() == (~present).tolist()


@given(st.text("'\"=+-@?1.a\t"))
def test_the_guard_can_be_undone(text):
    assert unescape_formula(escape_formula(text)) == text


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    table = {"=h": ["=1+1", "-1", "@x"], "x": [-1.5, np.nan, -np.inf], "n": [-2, 0, 2**60 + 1]}
    write_table(pd.DataFrame(table | {"ok": True}), tmp_path / "t.csv")
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["'=h", "x", "n", "ok"],
        ["'=1+1", "-1.5", "-2", "True"],
        ["-1", "", "0", "True"],
        ["'@x", "-Infinity", str(2**60 + 1), "True"],
    ]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    texts = ["=1+1", "007", "https://example.org", "<r><t>x</t></r>", "{=A1}", " ünï "]
    numbers = [-1.5, np.nan, np.inf, 0, 1e-20, 3]
    table = pd.DataFrame({"=h": texts, "x": numbers, "n": pd.array([2**60 + 1, None, 0, 1, 2, 3])})
    write_table(table.assign(ok=True), tmp_path / "t.xlsx")
    text, x, n, ok = openpyxl.load_workbook(tmp_path / "t.xlsx").active.columns
    assert [(c.value, c.data_type, c.hyperlink) for c in text] == [
        (value, "s", None) for value in ["=h", *texts]
    ]
    assert [cell.value for cell in x] == ["x", -1.5, None, "inf", 0, 1e-20, 3]
    assert [cell.value for cell in n] == ["n", str(2**60 + 1), None, 0, 1, 2, 3]
    assert ok[1].value is True


def test_a_workbook_is_read_back_and_never_cut_short(tmp_path):
    table, features = sample()
    table = table.replace("'q'", "q")  # the reader takes this for Weka's quotes
    write_table(pd.concat([table, features], axis=1), tmp_path / "t.xlsx")
    for large in pd.DataFrame(np.zeros((1, 2**14 + 1))), pd.DataFrame({"text": ["a" * 2**15]}):
        with pytest.raises(UserError, match="Excel"):
            write_table(large, tmp_path / "t.xlsx")
    corpus = load("table", tmp_path / "t.xlsx", mapping={})
    pd.testing.assert_frame_equal(corpus.table[table.columns], table)
    np.testing.assert_allclose(corpus.features, features, rtol=1e-15)


def test_a_failure_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(*_, **__):
        raise OSError(28, "No space left on device")

    (tmp_path / "t.csv").write_text("old")
    monkeypatch.setattr(export, "_write_rows", disk_full)
    with pytest.raises(UserError, match="No space left"):
        write_table(sample()[0], tmp_path / "t.csv")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("t.csv", "old")]


def test_bad_targets_are_refused_beforehand(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(UserError, match=r"\.csv, \.xlsx, \.parquet, \.arff"):
        check_format(tmp_path / "t.sav")
    with pytest.raises(UserError, match="is a folder"):
        check_format(tmp_path / "folder.csv")


@needs_weka
@pytest.mark.parametrize("step", ["AllFilter", "unsupervised.instance.NonSparseToSparse"])
def test_weka_reads_our_arff_and_we_read_its_copy(step, tmp_path):
    table, features = sample()
    features = features[["std.a[0]", "std.undefined"]]
    table = table.drop(columns="file") if "Sparse" in step else table  # Weka loses a string there
    write_table(pd.concat([table, features], axis=1), tmp_path / "ours.arff")
    weka(f"weka.filters.{step}", "-i", tmp_path / "ours.arff", "-o", tmp_path / "its.arff")
    corpus = load("table", tmp_path / "its.arff", mapping={})
    pd.testing.assert_frame_equal(corpus.table[table.columns], table)
    pd.testing.assert_frame_equal(corpus.features, features, atol=1e-6)  # it prints six decimals


@needs_weka
def test_wekas_csv_is_read(tmp_path):
    table = pd.DataFrame({"f 0": [1.5, np.nan], "label": ["very sad", "joy"]})
    write_table(table, tmp_path / "t.arff")
    weka("weka.core.converters.CSVSaver", "-i", tmp_path / "t.arff", "-o", tmp_path / "t.csv")
    corpus = load("table", tmp_path / "t.csv")
    assert rows(corpus, "file", "label") == [("1", "very sad"), ("2", "joy")]
    pd.testing.assert_frame_equal(corpus.features, table[["f 0"]])
