import dataclasses
import itertools

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import emolab
from emolab import catalog
from emolab.errors import UserError
from emolab.evaluation.choices import make_learner
from emolab.evaluation.fit_cache import FitCache
from emolab.evaluation.loop import cross_validate, make_folds
from emolab.evaluation.protocols import LeaveOneSpeakerOut
from tests.tables import blobs, features_of

SMALL_SFFS = {"name": "sffs", "n_features": 4}


def test_the_loop_equals_scikit_learn_s():
    X, y, speakers = blobs(separation=0.4)
    ours = emolab.evaluate(features_of(X, y, speakers), selector="none", classifier=SVC())
    pipeline = make_pipeline(StandardScaler(), SVC())
    theirs = cross_val_predict(pipeline, X, y, groups=speakers, cv=LeaveOneGroupOut())
    assert ours.predictions["predicted"].tolist() == [f"c{c}" for c in theirs]


@pytest.mark.parametrize(
    "steps",
    [
        {"selector": SMALL_SFFS},
        {
            "selector": "cfs",
            "discretization": "mdl",
            "balancing": "smote",
            "classifier": "naive_bayes",
        },
        {"selector": "none", "normalization": "speaker", "classifier": "svm"},
        {"selector": SMALL_SFFS, "classifier": "cascade"},
    ],
)
def test_the_fitted_model_knows_nothing_of_the_test_speaker(steps):
    X, y, speakers = blobs()
    X[::7, 0] = np.nan

    def model_without_speaker_0(changed_speaker):
        rows = speakers == changed_speaker
        features = features_of(
            np.where(rows[:, None], X * 9 + 4, X), np.where(rows, 2 - y, y), speakers
        )
        train = features.subset(LeaveOneSpeakerOut().split(features.table)[0].train)
        return joblib.hash(make_learner(features.corpus, **steps).fit(train).pipelines)

    assert model_without_speaker_0(None) == model_without_speaker_0(0) != model_without_speaker_0(1)


def test_noise_scores_at_chance_when_nested_and_far_above_when_not():
    X, y, speakers = blobs(180, 300, separation=0)
    features = features_of(X, np.random.default_rng(0).permutation(y), speakers)
    selector = {"name": "sffs", "n_features": 15}
    evaluation = emolab.evaluate(features, selector=selector, optimistic=True)
    assert evaluation.scores["ua_recall"] == pytest.approx(1 / 3, abs=0.1)
    assert evaluation.tables["curve"]["optimistic_ua_recall"][15] > 0.5


GRID = ("discretization", "selector", "balancing", "classifier")


@pytest.mark.parametrize(
    "choices", list(itertools.product(*map(catalog.choices, GRID))), ids="-".join
)
def test_every_combination_is_sound_or_refused(choices):
    X, y, speakers = blobs(120, 6, speakers=2, separation=3)
    X[::11, 1], X[:, 2] = np.nan, 1.0
    kept = (y > 0) | (np.arange(len(y)) < 60)
    features = features_of(X[kept], y[kept], speakers[kept])
    steps = dict(zip(GRID, choices, strict=True))
    if steps["classifier"] == "gmm" and steps["discretization"] != "none":
        with pytest.raises(UserError, match="needs continuous features"):
            make_learner(features.corpus, **steps)
        return
    evaluation = emolab.evaluate(features, jobs=1, **steps)
    assert evaluation.scores["ua_recall"] > 0.8
    np.testing.assert_allclose(evaluation.predictions.filter(like="p_").sum(axis=1), 1)


@pytest.mark.parametrize("classifier", catalog.choices("classifier"))
def test_a_tiny_class_of_one_speaker_is_handled_and_said(classifier):
    X, y, speakers = blobs(120, 6, speakers=3, separation=3)
    y[:2] = 7
    evaluation = emolab.evaluate(
        features_of(X, y, speakers), selector=SMALL_SFFS, balancing="smote", classifier=classifier
    )
    assert (evaluation.predictions.query("fold == 's0'")["p_c7"] == 0).all()
    assert evaluation.scores["wa_recall"] > 0.8
    notes = "\n".join(evaluation.notes)
    assert "c7 is absent from the training rows, and cannot be predicted, in fold s0" in notes
    assert "c7 has 5 training rows or fewer in fold s1, s2" in notes


def test_a_copy_is_never_on_both_sides():
    X, y, speakers = blobs()
    X[3] = X[0]
    assert speakers[3] != speakers[0]
    features = features_of(X, y, speakers)
    for result in emolab.evaluate(features, selector="none").results:
        assert not ({0, 3} & set(result.fold.train) and {0, 3} & set(result.fold.test))
    assert "duplicates" in features.corpus.notes[-1]


def test_equal_rows_of_a_coarse_table_are_not_copies():
    X, y, speakers = blobs(columns=2, separation=2)
    features = features_of(X.round(), y, speakers)
    results = emolab.evaluate(features, selector="none").results
    assert {len(result.fold.train) + len(result.fold.test) for result in results} == {240}


def test_jobs_change_nothing():
    features = features_of(*blobs(separation=0.4))
    steps = {"selector": SMALL_SFFS, "balancing": "undersample", "classifier": "gmm"}
    one, two = (emolab.evaluate(features, jobs=jobs, **steps) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.predictions, two.predictions, check_exact=True)


def test_the_curve_holds_what_a_run_with_that_subset_gives():
    X, y, speakers = blobs(separation=0.5)
    X[:, 3] += 3 * y
    evaluation = emolab.evaluate(features_of(X, y, speakers), selector=SMALL_SFFS)
    alone = emolab.evaluate(features_of(X[:, [3]], y, speakers), selector="none")
    assert evaluation.curve[1] == pytest.approx(alone.scores["ua_recall"])
    assert evaluation.curve[4] == pytest.approx(evaluation.scores["ua_recall"])
    assert evaluation.selected["made.f3"] == 6


class CountingSelector(BaseEstimator):
    fits = 0

    def fit(self, X, y):
        CountingSelector.fits += 1
        return self

    def get_support(self):
        return np.arange(12) < 3

    def transform(self, X):
        return X[:, :3]


def test_a_selection_is_shared_by_classifiers_but_not_by_other_data(tmp_path):
    X, y, speakers = blobs()
    counts = []
    for rows, classifier in [(X, "gaussian"), (X, "ridge"), (X**3, "ridge")]:
        features = features_of(rows, y, speakers)
        recipe = make_learner(features.corpus, selector=CountingSelector(), classifier=classifier)
        recipe = dataclasses.replace(recipe, fit_cache=FitCache(tmp_path))
        cross_validate(recipe, features, LeaveOneSpeakerOut())
        counts.append(CountingSelector.fits)
    assert counts == [6, 6, 12]


def test_speaker_normalization_removes_the_voice():
    X, y, speakers = blobs(columns=3, separation=2)
    features = features_of(
        X + 30 * np.random.default_rng(0).normal(size=(6, 3))[speakers], y, speakers
    )
    plain, normalised = (
        emolab.evaluate(features, selector="none", normalization=name).scores["ua_recall"]
        for name in ("global", "speaker")
    )
    assert plain < 0.7 < 0.8 < normalised


def test_speaker_normalization_is_refused_where_it_would_remove_the_emotion():
    X, y, speakers = blobs()
    mostly_one_emotion = np.where(np.arange(len(y)) % 5, speakers % 3, y)
    with pytest.raises(UserError, match="confounded"):
        emolab.evaluate(features_of(X, mostly_one_emotion, speakers), normalization="speaker")


def test_speaker_normalization_holds_up_with_one_test_row_per_speaker():
    features = features_of(*blobs(separation=3))
    protocol = {"name": "kfold", "folds": 60}
    steps = {"selector": "none", "normalization": "speaker", "classifier": "naive_bayes"}
    assert emolab.evaluate(features, protocol=protocol, **steps).scores["ua_recall"] > 0.9


@pytest.mark.parametrize("classifier", ["gaussian", "ridge"])
def test_synthetic_rows_do_not_sway_the_regularisation(classifier):
    X, y, speakers = blobs(600, 30, separation=0.3)
    kept = (y == 0) | (np.arange(600) < 150)
    features = features_of(X[kept], y[kept], speakers[kept])
    plain, balanced = (
        emolab.evaluate(features, selector="none", classifier=classifier, balancing=name).tables[
            "chosen_settings"
        ]
        for name in ("none", "smote")
    )
    assert plain.size
    assert plain.equals(balanced)


def test_overlapping_segments_are_never_on_both_sides():
    X, y, speakers = blobs(36)
    features = features_of(X, y, speakers, start=np.arange(36.0), end=np.arange(36) + 1.01)
    features.table["file"] = "one.wav"
    features.table.loc[2, "end"] = 3.5
    folds = make_folds(features, LeaveOneSpeakerOut())
    assert [set(range(36)) - {*fold.train, *fold.test} for fold in folds[:3]] == [{3}, {2}, set()]


def test_a_user_s_search_gets_the_speakers_and_keeps_its_seed():
    search = GridSearchCV(SVC(random_state=7), {"C": [0.1, 1]}, cv=LeaveOneGroupOut())
    features = features_of(*blobs())
    recipe = make_learner(features.corpus, selector="none", classifier=search, seed=1)
    fitted = recipe.fit(features.subset()).pipelines["label"][-1][1]
    assert (fitted.n_splits_, fitted.estimator.random_state) == (6, 7)


def test_a_cascade_that_knows_none_of_the_classes_says_so():
    evaluation = emolab.evaluate(features_of(*blobs()), selector="none", classifier="cascade")
    assert "single stage" in evaluation.notes[0]
