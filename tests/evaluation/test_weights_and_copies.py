"""What reaches an estimator: corpora that weigh the same, shares of votes, and altered copies."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import emolab
from emolab.evaluation.choices import make_learner
from emolab.evaluation.loop import cross_validate
from emolab.evaluation.probes.conditions import Conditions
from emolab.evaluation.protocols import RandomFolds
from emolab.evaluation.scoring import Scored
from tests.tables import blobs, features_of

PLAIN = {"selector": "none", "normalization": "none"}


class Witness(DummyClassifier):
    def fit(self, X, y, groups=None, sample_weight=None):
        self.seen_ = pd.DataFrame({"x": X[:, 0], "y": y, "group": groups, "weight": sample_weight})
        return super().fit(X, y)


def seen(features, rows=None, **settings):
    recipe = make_learner(features.corpus, classifier=Witness(), **PLAIN, **settings)
    return recipe.fit(features.subset(rows)).pipelines["label"][-1][1].seen_


def test_within_each_class_the_corpora_weigh_the_same():
    X, y, speakers = blobs()
    corpora = np.where((speakers < 1) | ((speakers < 3) & (y == 0)), "small", "large")
    features = features_of(X, y, speakers, corpus=corpora)
    np.testing.assert_allclose(seen(features).groupby(["y", corpora])["weight"].sum(), 40)
    assert seen(features, corpus_weights="size")["weight"].isna().all()


def test_a_row_trains_each_class_by_its_share_of_the_votes():
    corpus = emolab.load_corpus("demo", raters=["r1", "r2", "r3"], soft_labels=True)
    totals = seen(emolab.extract(corpus, "std.pitch")).groupby("y")["weight"].sum()
    votes = corpus.judgements.merge(corpus.table[["item"]])["label"].value_counts()
    assert (3 * totals).to_dict() == pytest.approx(votes.to_dict())


@pytest.mark.parametrize("speakers", [1, 6])
def test_a_copy_goes_wherever_its_source_goes(speakers):
    X, y, who = blobs(speakers=speakers)
    X[:, 0] = np.arange(240)
    features = features_of(X, y, who)
    features = dataclasses.replace(features, copies=(features.values + 0.25, features.values + 0.5))
    rows = seen(features, np.arange(100))
    assert rows["x"].astype(int).value_counts().to_dict() == dict.fromkeys(range(100), 3)
    assert (rows.groupby(rows["x"].astype(int))["group"].nunique() == 1).all()
    assert rows.groupby(rows["x"] % 1 == 0)["weight"].sum().tolist() == pytest.approx([150, 150])
    assert rows["group"].nunique() > 1  # or inner folds would deal the rows out one by one


def test_a_condition_is_scored_by_the_clean_fold_s_model():
    features = features_of(*blobs(separation=2))
    altered = {"same": features.values, "shuffled": features.values.sample(frac=1, random_state=0)}
    features = dataclasses.replace(features, conditions=altered)
    recipe = make_learner(features.corpus, **PLAIN)
    run = cross_validate(recipe, features, RandomFolds(3), [Conditions({})])
    same, shuffled = run.tables["conditions"].to_dict("records")
    assert (same["ua_recall"], same["fall"], same["unchanged"]) == (run.score, 0, 1)
    assert shuffled["fall"] == pytest.approx(run.score - shuffled["ua_recall"])
    assert shuffled["fall_low"] > 0.4 > shuffled["unchanged"]


def test_repeats_give_a_mean_and_a_spread_but_no_narrower_interval():
    features = features_of(*blobs(separation=0.4))
    once, thrice = (
        emolab.evaluate(
            features, protocol={"name": "kfold", "folds": 3, "repeats": n}, jobs=1, **PLAIN
        )
        for n in (1, 3)
    )
    right = thrice.predictions["label"] == thrice.predictions["predicted"]
    scores = right.groupby(thrice.predictions["repeat"]).mean()
    assert (thrice.score, thrice.spread) == pytest.approx((scores.mean(), scores.std()))
    assert scores[1] == pytest.approx(once.score)
    same = once.predictions.loc[thrice.predictions.index].assign(
        repeat=thrice.predictions["repeat"].array
    )
    assert Scored(once.task, same).interval == pytest.approx(once.interval)
    assert emolab.compare({"1": once, "3": thrice})["difference"][0] == pytest.approx(
        thrice.score - once.score
    )


def test_the_learning_curve_rises_to_the_run_s_score():
    features = features_of(*blobs(120, 20, separation=0.5))
    run = emolab.evaluate(features, learning_curve=True, jobs=1, **PLAIN)
    curve = run.tables["learning_curve"]["ua_recall"]
    assert curve.index.tolist() == [1, 2, 3, 5]
    assert curve[1] < curve[3] < curve[5] == run.score
