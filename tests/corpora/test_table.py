import numpy as np
import pandas as pd
import pytest
from sklearn.externals import _arff as liac_arff

from emolab.errors import UserError
from tests.corpora.trees import load, rows, told
from tests.weka import EXAMPLES, WITH_NUMBERS


def read(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_text(text)
    return load("table", tmp_path / name, **options)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_metadata_is_never_a_feature(tmp_path, suffix):
    rng = np.random.default_rng(0)
    label, speaker = np.tile([0, 1, 2], 8), np.repeat([5, 9, 2, 7], 6)
    table = pd.DataFrame(
        {
            "Emotion": np.array(["sad", "joy", "anger"])[label],
            "Speaker_ID": speaker,
            "fold": speaker % 2,
            "start": rng.random(24),
            "end": 1 + rng.random(24),
            "frameTime": rng.random(24),
            "valence": rng.random(24),
            "code": label * 0.5,
            "is_joy": label == 1,
            "born": 1990 + speaker,
            "serial": np.cumsum(rng.integers(1, 4, 24)),
            "order": rng.permutation(24),
            "remark": "fine",
            "pitch": label + rng.random(24),
            "pauses": rng.integers(0, 4, 24),
            "flat": 0.0,
        }
    )
    path = tmp_path / f"t{suffix}"
    getattr(table, {".xlsx": "to_excel"}.get(suffix, f"to_{suffix[1:]}"))(path)
    corpus = load("table", path)
    assert list(corpus.features) == ["pitch", "pauses", "flat"]
    assert corpus.table["label"].tolist() == table["Emotion"].tolist()
    for name in ("frameTime", "valence", "code", "is_joy", "born", "serial", "order", "remark"):
        assert name in told(corpus)
    overruled = load("table", path, keep=["born", "val*"], ignore="p*")
    assert list(overruled.features) == ["valence", "born", "flat"]


def test_locale_numbers_and_missing_values(tmp_path):
    text = "Title\nlabel;a;b\nNA;-1,5;NA\nNone;1,2E-03;--undefined--\nx;1.234,5;inf\nx;;2\n"
    corpus = read(tmp_path, text)
    assert corpus.table["label"].tolist() == ["NA", "None", "x", "x"]
    np.testing.assert_array_equal(
        corpus.features.T, [[-1.5, 0.0012, 1234.5, np.nan], [np.nan] * 3 + [2]]
    )


def test_arff_by_hand(tmp_path):
    text = """\
% a comment, with a 'quote
@RELATION "my data"
@Attribute "f 0"\tREAL % Hz
@attribute loud {0,1}
@attribute day date "yyyy-MM-dd"
@attribute mood { 'very sad', joy}

@DATA
1.5, 1, 2020-01-01, joy
% another
{1 1}
?\t0\t?\t"very sad"
"""
    corpus = read(tmp_path, text, "t.arff")
    assert corpus.table["label"].tolist() == ["joy", "very sad", "very sad"]
    pd.testing.assert_frame_equal(corpus.features, pd.DataFrame({"f 0": [1.5, 0, np.nan]}))


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason="needs Weka's examples in $WEKA_EXAMPLES")
@pytest.mark.parametrize("name", WITH_NUMBERS)
def test_wekas_examples_as_another_reader_reads_them(name):
    path = EXAMPLES / f"{name}.arff"
    theirs = liac_arff.loads(path.read_text())
    kinds = dict(theirs["attributes"])
    expected = pd.DataFrame(theirs["data"], columns=list(kinds))
    numeric = [column for column, kind in kinds.items() if isinstance(kind, str)]
    corpus = load("table", path, keep=numeric)
    pd.testing.assert_frame_equal(
        corpus.features, expected[numeric].astype(float), check_exact=True
    )
    assert corpus.table["label"].tolist() == expected.iloc[:, -1].tolist()


def test_what_opensmile_writes(tmp_path):
    opensmile = pytest.importorskip("opensmile")
    clips = load("demo").table.iloc[[40, 0]]
    clips[["file", "label", "speaker"]].to_csv(tmp_path / "list.csv", index=False)
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02)
    expected = smile.process_files(clips["file"].tolist())
    expected.to_csv(tmp_path / "t.csv")
    expected.to_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        corpus = load("table", tmp_path / name, manifest=str(tmp_path / "list.csv"))
        assert rows(corpus, "speaker", "label") == [("f3", "anger"), ("f1", "anger")]
        assert list(corpus.features) == list(expected)
        np.testing.assert_allclose(corpus.features, expected, rtol=1e-6)
        assert corpus.table["end"].between(1, 2).all()


SMILEXTRACT = {
    "t.csv": "name;frameTime;pcm_zcr[0]\n'b';0.000000;2.5e-01\n'a';0.000000;-1.0e+00\n",
    "t.arff": "@relation openSMILE_features\n\n@attribute name string\n"
    "@attribute frameTime numeric\n@attribute pcm_zcr[0] numeric\n@attribute class numeric\n\n"
    "@data\n\n'b',0.000000,2.5e-01,?\n'a',0.000000,-1.0e+00,?\n",
}


@pytest.mark.parametrize("name", SMILEXTRACT)
def test_the_layouts_of_opensmiles_command(name, tmp_path):
    with pytest.raises(UserError, match=r"dataset\.manifest=FILE"):
        read(tmp_path, SMILEXTRACT[name], name)
    manifest = tmp_path / "list.csv"
    manifest.write_text("file,label,speaker\nw/a.wav,joy,1\nw/b.wav,sad,2\n")
    corpus = read(tmp_path, SMILEXTRACT[name], name, manifest=str(manifest))
    assert rows(corpus, "file", "label", "speaker") == [("b", "sad", "2"), ("a", "joy", "1")]
    assert corpus.features.to_dict("list") == {"pcm_zcr[0]": [0.25, -1]}
    for lines, cause in [("a.wav,x", "does not list b"), ("v/a.wav,x\nw/a.wav,y", "a twice")]:
        manifest.write_text(f"file,label\n{lines}")
        with pytest.raises(UserError, match=cause):
            read(tmp_path, SMILEXTRACT[name], name, manifest=str(manifest))


ARFF = "@relation r\n@attribute a numeric\n@attribute class {x}\n@data\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "label,a\nx,1\ny,2\nz,#DIV/0!", "'#DIV/0!' in column a at line 4"),
        ("t.csv", "label,a\nx,5%\ny,7%", "'5%' in column a"),
        ("t.csv", 'label,a,b\nx,"1,234",0.5', "ambiguous"),
        ("t.csv", "label,a,b\nx,1,2\ny,1", "Line 3 .* cut short"),
        ("t.csv", "file,label\na.wav,x", "no features.* dataset=manifest"),
        ("t.csv", "a,b\n1,2", "no labels"),
        ("t.parquet", "label,a\nx,1", "as Parquet"),
        ("t.arff", "label,a\nx,1", "Line 1"),
        ("t.arff", ARFF, "no labels"),
        ("t.arff", ARFF + "1", "Line 5 .* 1 values for 2"),
        ("t.arff", ARFF + "1,x,{2}", "instance weight"),
        ("t.arff", ARFF + "{7 1}", "sparse"),
    ],
)
def test_faults_name_their_cause(name, text, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text, name)


def test_what_opensmile_writes_by_default(tmp_path):
    (tmp_path / "list.csv").write_text("file,mood\na.wav,x\nb.wav,y\n")
    options = {"manifest": str(tmp_path / "list.csv"), "columns": {"label": "mood"}}
    corpus = read(tmp_path, SMILEXTRACT["t.arff"], "really_arff.csv", **options)
    assert rows(corpus, "file", "label") == [("b", "y"), ("a", "x")]
    with pytest.raises(UserError, match=r"named 'unknown'.*-instname"):
        read(tmp_path, "name;zcr\n'unknown';0.5\n'unknown';0.25\n", **options)


def test_ratings_are_not_features(tmp_path):
    rng = np.random.default_rng(0)
    label = np.tile([0, 1, 2], 20)

    def rating():
        return (1 + 2 * label + rng.integers(0, 6, 60) / 3).round(4)

    named = [
        "EmoAct",
        "arousal_mean",
        "act",
        "val",
        "r1_valence",
        "DomAvg",
        "emoval",
        "anger_votes",
    ]
    measured = [
        "max_val",
        "fea_1",
        "f0_val",
        "valve",
        "dom_freq",
        "intensity_mean",
        "pitch_start",
        "pitch_end",
        "duration",
    ]
    measured += [f"activation_{n}" for n in range(30)]
    table = pd.DataFrame(
        {"label": np.array(list("xyz"))[label], "pauses": rng.integers(1, 6, 60)}
        | {name: rng.random(60) for name in named}
        | {name: n + label + rng.random(60) for n, name in enumerate(measured)}
        | {"Stimmung": rating(), "q7": rating()}
    )
    # Thirds may be means of three answers, or a count in three seconds.
    with pytest.raises(UserError, match=r"dataset\.ignore=\[Stimmung,q7\]"):
        read(tmp_path, table.to_csv(index=False))
    corpus = read(tmp_path, table.to_csv(index=False), ignore=["Stimmung", "q7"])
    assert list(corpus.features) == ["pauses", *measured]
    assert all(name in told(corpus) for name in named)
    rated = read(tmp_path, table.drop(columns="label").to_csv(), targets=["q7"], ignore="Stimmung")
    assert list(rated.features) == ["pauses", *measured]
    np.testing.assert_array_equal(rated.table["q7"], table["q7"])


def test_odd_but_ordinary_cells(tmp_path):
    text = 'label,offset,pitch.au,b\nanger,0.5,223.762,"2,192.5"\nａｎｇｅｒ.,0.25,1.125,7\n'
    corpus = read(tmp_path, text)
    assert corpus.table["label"].tolist() == ["anger"] * 2
    assert corpus.features.to_numpy().tolist() == [[0.5, 223.762, 2192.5], [0.25, 1.125, 7]]
