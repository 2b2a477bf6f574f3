from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import scale

from emolab.learn import RatingCFS, RatingSFFS
from emolab.learn._solvers.floating_search import LeastSquaresCriterion
from tests import weka


def correlated(seed, rows=120, columns=12):
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(rows, 4))
    X = causes @ rng.normal(size=(4, columns)) + rng.normal(size=(rows, columns))
    return X * rng.uniform(0.1, 50, columns) + 9, causes.sum(axis=1) + rng.normal(size=rows)


@pytest.mark.parametrize("shrinkage", [0, 0.3])
def test_the_criterion_is_the_r2_of_refitting(shrinkage):
    (X, y), folds = correlated(0), np.arange(120) % 7 % 4
    criterion = LeastSquaresCriterion(X, y, folds, size=5, shrinkage=shrinkage)

    def refitted(columns):
        errors = []
        for held in folds == np.arange(4)[:, None]:
            train, test = X[~held][:, columns], X[held][:, columns]
            cov = np.cov(train.T, y[~held], ddof=0)
            cov = (1 - shrinkage) * cov + shrinkage * np.diag(np.diag(cov))
            coef = np.linalg.solve(cov[:-1, :-1], cov[:-1, -1])
            errors += list((test - train.mean(axis=0)) @ coef + y[~held].mean() - y[held])
        return 1 - np.mean(np.square(errors)) / y.var()

    for column in (3, 0, 7, 11, 0, 5, 11):
        (criterion.remove if column in criterion.selected else criterion.add)(column)
        chosen = criterion.selected
        others = [c for c in range(12) if c not in chosen]
        added = [refitted([*chosen, c]) for c in others]
        assert_allclose(criterion.scores_of_additions()[others], added, atol=1e-4)
        if len(chosen) > 1:
            removed = [refitted([c for c in chosen if c != left]) for left in chosen]
            assert_allclose(criterion.scores_of_removals(), removed, atol=1e-4)


def test_closed_form_and_refitting_choose_alike_and_score_as_scikit_learn():
    (X, y), speakers = correlated(1, columns=8), np.arange(120) % 3
    closed = RatingSFFS(4, shrinkage=0).fit(X, y, speakers)
    refitted = RatingSFFS(4, estimator=LinearRegression()).fit(X, y, speakers)
    assert list(map(list, closed.subsets_)) == list(map(list, refitted.subsets_))
    assert_allclose(closed.scores_, refitted.scores_, atol=1e-5)
    held = cross_val_predict(
        LinearRegression(), closed.transform(X), y, cv=PredefinedSplit(speakers)
    )
    assert closed.scores_[-1] == pytest.approx(1 - np.mean((held - y) ** 2) / y.var(), abs=1e-5)


@pytest.mark.parametrize(
    "selector", [RatingSFFS(2, max_candidates=10), RatingCFS(locally_predictive=False)]
)
def test_planted_columns_are_found_among_noise_and_constants(selector):
    X = np.random.default_rng(0).normal(size=(300, 80))
    X[:, :3] = 0.1
    y = X[:, 20] - X[:, 61]
    assert selector.fit(X * np.geomspace(1e-3, 1e3, 80), y).get_support(True).tolist() == [20, 61]


@pytest.mark.parametrize("seed", range(3))
def test_a_patient_cfs_finds_the_best_of_all_subsets(seed):
    X, y = correlated(seed, columns=7)
    r = np.abs(np.corrcoef(X.T, y))

    def merit(subset):
        return r[-1, subset].sum() / np.sqrt(r[np.ix_(subset, subset)].sum())

    best = max((s for k in range(1, 8) for s in combinations(range(7), k)), key=merit)
    fitted = RatingCFS(patience=300, locally_predictive=False).fit(X, y)
    assert tuple(fitted.get_support(indices=True)) == best
    assert fitted.merit_ == pytest.approx(merit(best))


@weka.needs_weka
@pytest.mark.parametrize("seed", range(4))
def test_cfs_chooses_as_weka_does_on_standardised_features(seed):
    X, y = correlated(seed, columns=40)
    X[np.random.default_rng(seed).random(X.shape) < 0.05 * (seed % 2)] = np.nan
    X = scale(X) / np.nan_to_num(scale(X)).std(axis=0)  # Weka counts a gap as the mean
    X[:, 5] = 1
    columns, merit = weka.cfs(weka.Table(X, y, np.zeros(40, dtype=int), rated=True))
    fitted = RatingCFS().fit(X, y)
    assert fitted.get_support(indices=True).tolist() == columns
    assert fitted.merit_ == pytest.approx(merit, abs=6e-4)
