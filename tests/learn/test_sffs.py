import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from emolab.learn import SFFS, GaussianBayes
from emolab.learn._solvers.floating_search import floating_search
from emolab.learn.folds import inner_folds
from tests.tables import blobs


@pytest.mark.parametrize(
    ("seed", "pooling", "shrinkage"), [(0, 0.9, 0.3), (1, 0.3, 0.05), (2, 1, 0)]
)
def test_the_closed_form_picks_what_refitting_picks(seed, pooling, shrinkage):
    X, y, groups = blobs(120, 10, speakers=4, separation=0.35, seed=seed)
    closed = SFFS(7, pooling=pooling, shrinkage=shrinkage).fit(X, y, groups)
    refitted = SFFS(7, estimator=GaussianBayes(pooling, shrinkage)).fit(X, y, groups)
    assert [s.tolist() for s in closed.subsets_] == [s.tolist() for s in refitted.subsets_]
    np.testing.assert_allclose(closed.scores_, refitted.scores_, atol=1e-5)


def test_the_closed_form_does_not_drift_over_a_long_search():
    X, y, groups = blobs(300, 120, classes=5, separation=0.2)
    selector = SFFS(50).fit(X, y, groups)
    chosen, credit = X[:, selector.get_support()], np.empty(len(X))
    for held in groups == np.unique(groups)[:, None]:
        model = GaussianBayes(selector.pooling, selector.shrinkage).fit(chosen[~held], y[~held])
        credit[held] = model.predict_proba(chosen[held])[np.arange(held.sum()), y[held]]
    assert selector.scores_[-1] == pytest.approx(credit.mean(), abs=1e-4)


class Lookup:
    def __init__(self, scores, columns):
        self.scores, self.columns, self.selected = scores, columns, []

    def scores_of_additions(self):
        return np.array([self.scores[frozenset([*self.selected, c])] for c in range(self.columns)])

    def scores_of_removals(self):
        return np.array([self.scores[frozenset(self.selected) - {c}] for c in self.selected])

    def add(self, column):
        self.selected.append(column)

    def remove(self, column):
        self.selected.remove(column)


def all_subsets(columns):
    sizes = range(1, columns + 1)
    return [frozenset(s) for k in sizes for s in itertools.combinations(range(columns), k)]


def test_floating_drops_the_best_single_player_for_a_better_team():
    scores = dict.fromkeys(all_subsets(4), 0.0)
    for subset, score in [
        ((0,), 0.5),
        ((0, 1), 0.6),
        ((0, 1, 2), 0.7),
        ((1, 2), 0.8),
        ((1, 2, 3), 0.9),
    ]:
        scores[frozenset(subset)] = score
    best = floating_search(Lookup(scores, 4), 3)
    assert best == {1: (0.5, [0]), 2: (0.8, [1, 2]), 3: (0.9, [1, 2, 3])}


@given(st.lists(st.sampled_from([0.0, 0.25, 0.5, 0.75]), min_size=31, max_size=31))
def test_the_search_ends_with_a_true_score_at_every_size(values):
    scores = dict(zip(all_subsets(5), values, strict=True))
    best = floating_search(Lookup(scores, 5), 4)
    assert [len(subset) for _, subset in best.values()] == [1, 2, 3, 4]
    assert all(scores[frozenset(subset)] == score for score, subset in best.values())


def test_ties_go_to_the_first_column_and_constants_are_never_picked():
    X, y, groups = blobs(columns=1, separation=2)
    selector = SFFS(9).fit(np.hstack([0 * X, X, X, X]), y, groups)
    assert [subset.tolist() for subset in selector.subsets_] == [[1], [1, 2], [1, 2, 3]]


def test_a_feature_that_only_works_within_speakers_is_not_preferred():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(8), 30)
    y = np.where(rng.random(240) < 0.95, groups % 2, 1 - groups % 2)
    voice = np.array([0.0, 9, 1, -9, 0.5, 8, -1, 0.2])[groups] + rng.normal(0, 0.01, 240)
    X = np.column_stack([voice, y + rng.normal(0, 0.45, 240)])
    assert SFFS(1, pooling=0.0).fit(X, y, groups).get_support().tolist() == [False, True]


@pytest.mark.parametrize("options", [{"estimator": LinearSVC()}, {"max_candidates": 4}])
def test_the_informative_columns_are_found(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 8))
    y = X[:, 2] + X[:, 5] > 0
    assert SFFS(2, max_folds=3, **options).fit(X, y).get_support(indices=True).tolist() == [2, 5]


@given(st.lists(st.integers(0, 30), min_size=2, max_size=80).filter(lambda g: len(set(g)) > 1))
def test_inner_folds_keep_speakers_whole(groups):
    folds = inner_folds(np.zeros(len(groups)), groups, 10)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert sorted(set(folds)) == list(range(min(10, len(set(groups)))))
