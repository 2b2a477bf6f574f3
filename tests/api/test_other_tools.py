"""Folds for another tool, and its predictions as a run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, mean_absolute_error

import emolab
from emolab.corpora.corpus import Corpus
from emolab.corpora.row_matching import AMBIGUOUS, NOT_FOUND, match_rows
from emolab.errors import UserError
from tests.tables import blobs, features_of, prepare

X, Y, SPEAKERS = blobs(rows=36, columns=3, speakers=3)
NAMES = np.array(["anger", "happiness", "sadness"])
GUESSES = np.where(np.arange(36) % 5, NAMES[Y], "sadness")
FILES = [f"{row}.wav" for row in range(36)]
TOOL = pd.DataFrame({"file": FILES, "predicted": GUESSES})


def corpus_of(targets=None, **columns):
    table = pd.DataFrame({"file": FILES, "label": NAMES[Y], "speaker": SPEAKERS.astype(str)})
    values = pd.DataFrame(X).add_prefix("f")
    return prepare("made", Corpus("made", table.assign(**columns), values), targets=targets)


@pytest.fixture(scope="module")
def corpus():
    return corpus_of()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([r"D:\copy\a\one.wav", "./b/one.flac", "two"], [0, 1, 2]),
        (["one.wav", "three.wav", "b/two.wav"], [AMBIGUOUS, NOT_FOUND, NOT_FOUND]),
        (["/data/a/two.wav", "/data/c/two.wav"], [2, NOT_FOUND]),
        ([("two.wav", 0, 1.5), ("two.wav", 1.5, 3)], [2, 2]),
        ([("call", 1.23, 2), ("call", 0, 1.24), ("call", 1.3, 2)], [4, 3, NOT_FOUND]),
        (["call", ("call", 0, 2)], [AMBIGUOUS, NOT_FOUND]),
        ([("pair", 0, 1, "1"), ("pair", 0, 1)], [6, AMBIGUOUS]),
        (["same", "train/same"], [8, 7]),
    ],
)
def test_rows_are_matched_by_the_end_of_the_path_and_the_segment(rows, expected):
    def table_of(rows):
        keys = ("file", "start", "end", "channel")
        blank = dict(zip(keys, ("", np.nan, np.nan, ""), strict=True))
        rows = [(row,) if isinstance(row, str) else row for row in rows]
        return pd.DataFrame([blank | dict(zip(keys, row, strict=False)) for row in rows])

    table = table_of(
        [
            *("/data/a/one.wav", "/data/b/one.wav", "/data/a/two.wav"),
            *(("/data/a/call.wav", 0, 1.2345), ("/data/a/call.wav", 1.2345, 2)),
            *(("/data/a/pair.wav", None, None, "0"), ("/data/a/pair.wav", None, None, "1")),
            *("/data/train/same.wav", "/data/test/same.wav"),
        ]
    )
    is_tested = ~table["file"].str.contains("train").to_numpy()
    assert match_rows(table, table_of(rows), is_tested).tolist() == expected


def test_an_awkward_file_scores_as_in_scikit_learn(corpus, tmp_path):
    spelled = {"anger": "Angry", "happiness": "1", "sadness": "SADNESS"}
    rows = [f"C:\\x\\{file};{spelled[guess]}" for file, guess in TOOL[::-1].to_numpy()]
    text = "\n".join(["Results", "", "Filename;Guess", *rows, "extra.wav;1"])
    (tmp_path / "tool.csv").write_text(text, "utf-16")
    options = {"columns": {"predicted": "Guess"}, "mapping": {1: "happiness"}}
    run = emolab.score(corpus, tmp_path / "tool.csv", metric="weighted_f1", **options)
    assert run.score == pytest.approx(f1_score(NAMES[Y], GUESSES, average="weighted"))
    assert run.speaker_independent is None
    assert any("match no utterance" in note and "extra.wav" in note for note in run.notes)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TOOL[2:], "2 of the 36 test utterances have no prediction: 0.wav, 1.wav"),
        (TOOL.assign(predicted=["", *GUESSES[1:]]), "have no prediction: 0.wav"),
        (pd.concat([TOOL, TOOL[3:4]]), "several predictions: 3.wav"),
        (TOOL.replace("anger", "fear"), r"the corpus lacks: 'fear' \(9 rows\)"),
        (TOOL[["file"]].assign(p_anger=0.0, p_sadness=0.1), "do not sum to 1"),
        (TOOL.assign(p_anger=3.2), "not all probabilities"),
        (TOOL.assign(p_anger=1.0), "none for the predicted happiness, sadness"),
        # The true classes must never be scored as predictions.
        (TOOL[["file"]].assign(label=NAMES[Y], guess=GUESSES), "no column predicted"),
        (TOOL[["file"]].assign(label=NAMES[Y], p_anger=1, p_sadness=0), "most probable"),
    ],
)
def test_a_faulty_table_is_refused_by_name(corpus, table, message):
    with pytest.raises(UserError, match=message):
        emolab.score(corpus, table)


def test_missing_rows_and_unknown_classes_can_be_allowed(corpus):
    run = emolab.score(
        corpus, TOOL[1:].replace("anger", "fear"), skip_missing=True, keep_unknown=True
    )
    assert run.data.skipped["file"].tolist() == ["0.wav"]
    assert run.confusion.loc["anger", "fear"] == 9


def test_only_the_test_rows_of_a_split_are_needed():
    corpus = corpus_of(fold=np.where(SPEAKERS == 0, "test", "train"))
    whole, part = (emolab.score(corpus, table) for table in (TOOL, TOOL[SPEAKERS == 0]))
    pd.testing.assert_frame_equal(whole.predictions, part.predictions)
    assert any("24 prediction(s) are outside the test set" in note for note in whole.notes)


def test_ratings_are_scored_but_the_true_ones_are_refused():
    corpus, table = corpus_of(["a"], a=X[:, 0]), TOOL[["file"]].assign(a=X[:, 1])
    run = emolab.score(corpus, table, metric="mae")
    assert run.score == pytest.approx(mean_absolute_error(X[:, 0], X[:, 1]))
    assert emolab.score(corpus, run.predictions).scores == pytest.approx(run.scores)
    with pytest.raises(UserError, match="the corpus's own ratings"):
        emolab.score(corpus, table.assign(a=X[:, 0], guess=X[:, 1]))


def test_the_folds_are_those_of_evaluate_and_its_predictions_come_back():
    values = blobs(rows=36, columns=24, speakers=3)[0]
    values[-3] = values[0]  # the last speaker has a row of the first
    features = features_of(values, Y, SPEAKERS)
    protocol = {"name": "speaker_kfold", "folds": 3, "repeats": 2}
    run = emolab.evaluate(features, selector="none", protocol=protocol, jobs=1)
    table = emolab.folds(features.corpus, protocol=protocol, jobs=1)
    for result in run.results:
        roles = table[f"fold_{result.fold.name}"]
        assert np.flatnonzero(roles == "train").tolist() == result.fold.train.tolist()
        assert np.flatnonzero(roles == "test").tolist() == result.fold.test.tolist()
    assert (table.filter(like="fold_") == "").sum().sum() == 4
    scored = emolab.score(features.corpus, run.predictions)
    assert (scored.scores, scored.interval) == (run.scores, run.interval)
    assert emolab.compare({"ours": run, "theirs": scored})["difference"][0] == 0


def test_the_commands_make_a_run_for_compare_and_explain(project):
    project("folds out=folds.csv")
    table = pd.read_csv("folds.csv")
    assert table.filter(like="fold_").eq("test").sum(axis=1).eq(1).all()
    # As `predict` writes it.
    guesses = table["label"].mask(table.index % 4 == 0, "anger")
    shares = 0.1 + 0.6 * pd.get_dummies(guesses).add_prefix("p_")
    table[["file"]].assign(start=0, end=1.2, label=guesses).join(shares).to_csv(
        "a.csv", index=False
    )
    assert "cannot vouch for its folds" in project("score predictions=a.csv name=a")
    [run] = project.scored()
    assert run.data.tags["speaker_independent"] == "unknown"
    assert run.data.metrics["wa_recall"] == pytest.approx((guesses == table["label"]).mean())
    project("score experiment=a name=b", f"predictions={project.artifact(run, 'predictions.csv')}")
    project("compare a b out=table.md")
    assert Path("table.md").read_text().count("unverified folds") == 2
    assert "come from another tool" in project("explain a clips=1")
