import numpy as np
import pandas as pd
import pytest

import emolab
from emolab.evaluation.protocols import GroupedFolds, LeaveOneSpeakerOut, OwnFolds
from emolab.tuning.folds import plan_searches
from tests.tables import blobs, features_of

FIXED = {"selector": "none", "discretization": "none", "balancing": "none", "jobs": 1}


def test_a_test_speaker_s_labels_change_nothing_that_their_search_chose():
    X, y, speakers = blobs(separation=0.4)
    X = np.c_[X, X[:, :4] ** 2 * (1 + y[:, None])]  # so that the baseline is not always best
    before, after = (
        emolab.tune(features_of(X, labels, speakers), trials=13, **FIXED)
        for labels in (y, np.where(speakers == 2, (y + 1) % 3, y))
    )
    winners = [own.evaluation.tables["winners"].loc["s2"].dropna() for own in (before, after)]
    assert winners[0].equals(winners[1])
    theirs = [own.evaluation.predictions.query("speaker == 's2'") for own in (before, after)]
    assert theirs[0].filter(like="p_").equals(theirs[1].filter(like="p_"))
    assert not before.trials.equals(after.trials)  # the search on all rows did see them


@pytest.mark.parametrize(
    "splitter", [LeaveOneSpeakerOut(), GroupedFolds(2), GroupedFolds(4, repeats=2)]
)
def test_every_fold_has_a_search_within_its_training_rows(splitter):
    X, y, speakers = blobs(speakers=8)
    X[3] = X[0]  # a copy, under another speaker
    outer, searches = plan_searches(features_of(X, y, speakers), splitter, 5, None, 0)
    assert all(any(np.isin(s.rows, fold.train).all() for s in searches) for fold in outer)
    for search in searches:
        for fold in search.folds:
            assert np.isin(np.r_[fold.train, fold.test], search.rows).all()
            assert set(speakers[fold.train]).isdisjoint(speakers[fold.test])
            assert not ({0, 3} & set(fold.train) and {0, 3} & set(fold.test))


def test_rows_sorted_by_speaker_share_no_fit_with_another_fold():
    X, y, speakers = blobs(48, speakers=4, separation=0.3)
    order = np.argsort(speakers, kind="stable")
    features = features_of(X[order], y[order], speakers[order])
    [score] = emolab.tune(features, trials=1, **FIXED).trials["search_score"]
    assert score == pytest.approx(emolab.evaluate(features, classifier="ridge", **FIXED).score)


def test_an_official_test_set_is_in_no_search():
    X, y, speakers = blobs()
    features = features_of(X, y, speakers, fold=np.where(speakers < 2, "test", "train"))
    [fold], [search] = plan_searches(features, OwnFolds(), 5, None, 0)
    assert set(speakers[fold.test]) == {0, 1}
    assert set(speakers[search.rows]) == {2, 3, 4, 5}


def test_shuffled_labels_score_at_chance_and_the_search_s_own_best_above():
    X, y, speakers = blobs(600, 30, classes=2, speakers=10)
    features = features_of(X, np.random.default_rng(0).permutation(y), speakers)
    tuning = emolab.tune(features, trials=10, **FIXED)
    assert tuning.evaluation.score == pytest.approx(0.5, abs=0.05)
    assert tuning.trials["search_score"].max() > tuning.evaluation.score
    assert tuning.trials["pruned"].any()


def test_a_clearly_better_set_up_wins_and_the_baseline_is_an_ordinary_run():
    X, _, speakers = blobs(separation=0, columns=3)
    features = features_of(X, (X[:, 0] * X[:, 1] > 0).astype(int), speakers)
    space = {"classifier": {"ridge": {"kernel": ["rbf"]}}}
    tuning = emolab.tune(features, search=space, trials=2, **FIXED)
    assert tuning.winner["classifier"]["kernel"] == "rbf"
    assert tuning.gain.low > 0
    assert tuning.stability.to_dict() == {"classifier": 1, "ridge.kernel": 1}
    plain = emolab.evaluate(features, classifier="ridge", **FIXED)
    pd.testing.assert_frame_equal(tuning.baseline.predictions, plain.predictions)
