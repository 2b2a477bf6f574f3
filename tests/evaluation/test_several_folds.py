"""Tables agree with the headline where it is a mean over repeats or corpora."""

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score

import emolab
from emolab.errors import UserError
from emolab.evaluation.tasks.classes import Classes
from emolab.report.summary import describe_test_set
from tests.evaluation.test_ratings import lin
from tests.tables import blobs, features_of

X, Y, SPEAKERS = blobs(180, columns=4)
RATINGS = np.tanh(X)
CORPORA = np.where(SPEAKERS < 2, "small", "large")
QUICK = {"selector": "none", "classifier": "ridge", "jobs": 1}
MATRIX = {"name": "leave_corpus_out", "matrix": True}


def test_each_target_is_scored_as_the_headline_is():
    rated = features_of(X, Y, SPEAKERS, ["a", "b"], a=RATINGS[:, 0], b=Y, corpus=CORPORA)
    run = emolab.evaluate(rated, protocol="leave_corpus_out", **QUICK)
    each = [lin(own["a"], own["predicted_a"]) for _, own in run.predictions.groupby("corpus")]
    table = run.tables["by_target"]
    assert table.loc["a", "ccc"] == pytest.approx(np.mean(each))
    assert table["ccc"].mean() == pytest.approx(run.score)


def test_each_class_is_scored_as_the_headline_is():
    features = features_of(X, Y, SPEAKERS, corpus=CORPORA)
    run = emolab.evaluate(features, protocol="leave_corpus_out", **QUICK)
    corpora = run.predictions.groupby("corpus")
    each = [recall_score(own["label"], own["predicted"], average=None) for _, own in corpora]
    assert run.tables["by_class"]["recall"].tolist() == pytest.approx(np.mean(each, axis=0))


def test_repeats_do_not_multiply_the_utterances():
    protocol = {"name": "speaker_kfold", "folds": 2, "repeats": 3}
    run = emolab.evaluate(features_of(X, Y, SPEAKERS), protocol=protocol, **QUICK)
    assert run.tables["by_class"]["support"].tolist() == [60] * 3


@pytest.mark.parametrize(
    ("splitter", "repeats"),
    [
        (model_selection.GroupShuffleSplit(6, test_size=2, random_state=0), 6),
        (model_selection.LeavePGroupsOut(2), 15),
        (model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0), 3),
    ],
)
def test_overlapping_splits_weigh_as_in_scikit_learn(splitter, repeats):
    settings = QUICK | {"classifier": LogisticRegression(), "protocol": splitter}
    run = emolab.evaluate(features_of(X, Y, SPEAKERS), **settings)
    folds = run.predictions.groupby("fold")
    each = [balanced_accuracy_score(own["label"], own["predicted"]) for _, own in folds]
    assert run.score == pytest.approx(np.mean(each))
    assert len(run.by_repeat) == repeats


def test_the_matrix_leaves_blank_what_one_corpus_cannot_train():
    corpora = np.array(list("aabbcc"))[SPEAKERS]
    ratings = {"a": RATINGS[:, 0], "b": np.where(corpora == "a", np.nan, RATINGS[:, 1])}
    features = features_of(X, Y, SPEAKERS, ["a", "b"], corpus=corpora, **ratings)
    matrix = emolab.evaluate(features, protocol=MATRIX, **QUICK).tables["matrix"]
    assert matrix.isna().all(axis=1).to_dict() == dict.fromkeys(matrix.index, False) | {"a": True}


def test_the_diagonal_is_a_run_on_that_corpus_alone():
    speakers = [f"{s}" if row % 7 else f" unknown #{row}" for row, s in enumerate(SPEAKERS)]
    features = features_of(X, Y, speakers, corpus=CORPORA)
    matrix = emolab.evaluate(features, protocol=MATRIX, **QUICK).tables["matrix"]
    alone = emolab.evaluate(features.take(CORPORA == "large"), protocol="speaker_kfold", **QUICK)
    assert matrix.loc["large", "large"] == alone.score


def test_a_corpus_and_its_copy_leave_nothing_to_train_on():
    wide = np.tile(blobs(180, columns=30)[0], (2, 1))
    twice = features_of(wide, [*Y, *Y], [*SPEAKERS, *SPEAKERS], corpus=np.repeat(["a", "b"], 180))
    with pytest.raises(UserError, match="also in its test set"):
        emolab.evaluate(twice, protocol="leave_corpus_out", **QUICK)


def test_two_raters_are_also_scored_where_they_disagree():
    corpus = emolab.load_corpus("demo", raters=["r1", "r2"])
    ceiling = emolab.evaluate(emolab.extract(corpus, "std.pitch"), **QUICK).tables["ceiling"]
    first, second = (own["label"] for _, own in corpus.judgements.groupby("rater"))
    pairs = [(a, b) for a, b in zip(first, second, strict=True) if a and b]
    expected = balanced_accuracy_score(*zip(*pairs, *(pair[::-1] for pair in pairs), strict=True))
    assert ceiling.loc["label", "raters_on_all"] == pytest.approx(expected)
    assert expected < 1


def test_equal_scores_look_equal():
    assert Classes.format_score(0.8125) == Classes.format_score(0.8125 + 1e-15)
    assert Classes.format_score(-1e-15, signed=True) == "+0.0"


@pytest.mark.parametrize("role", ["dev", "test"])
def test_the_summary_says_when_the_development_set_is_scored(role):
    features = features_of(X, Y, SPEAKERS, fold=np.where(SPEAKERS < 2, role, "train"))
    summary = describe_test_set(emolab.evaluate(features, **QUICK))
    assert ("development set" in summary) == (role == "dev")
