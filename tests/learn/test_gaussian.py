import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

from emolab.errors import UserError
from emolab.learn import GaussianBayes, GMMBayes
from emolab.learn._solvers.covariance import VARIANCE_FLOOR
from tests.tables import blobs


def textbook_posteriors(X, y, test, pooling, shrinkage):
    members = [X[y == label] for label in np.unique(y)]
    own = [np.atleast_2d(np.cov(rows.T, bias=True)) for rows in members]
    pooled = sum(len(rows) * cov for rows, cov in zip(members, own, strict=True)) / len(X)
    diagonal = np.diag(pooled.diagonal() + VARIANCE_FLOOR * X.var(axis=0))
    base = (1 - shrinkage) * pooled + shrinkage * diagonal
    densities = [
        multivariate_normal(rows.mean(axis=0), (1 - pooling) * cov + pooling * base).logpdf(test)
        for rows, cov in zip(members, own, strict=True)
    ]
    return softmax(np.array(densities).T, axis=1)


@pytest.mark.parametrize(
    ("columns", "pooling", "shrinkage"), [(5, 0, 0), (5, 0.6, 0.2), (40, 0.9, 0.1), (150, 0.5, 0.5)]
)
def test_posteriors_are_the_textbook_ones(columns, pooling, shrinkage):
    X, y, _ = blobs(120, columns, separation=0.2)
    model = GaussianBayes(pooling, shrinkage).fit(X[:90], y[:90])
    expected = textbook_posteriors(X[:90], y[:90], X[90:], pooling, shrinkage)
    np.testing.assert_allclose(model.predict_proba(X[90:]), expected, atol=1e-5)


def test_full_pooling_is_linear_discriminant_analysis():
    X, y, _ = blobs(separation=0.3)
    lda = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    ours = GaussianBayes(1.0, 0.0).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), lda.predict_proba(X), atol=1e-5)


def test_the_amount_follows_the_data():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    only_spread_differs = rng.normal(size=(2000, 4)) * (1 + 2 * y[:, None])
    only_means_differ = rng.normal(size=(80, 40)) + 0.5 * y[:80, None]
    assert GaussianBayes().fit(only_spread_differs, y).pooling_ <= 0.25
    assert GaussianBayes().fit(only_means_differ, y[:80]).pooling_ >= 0.75


def test_dependent_and_constant_features_do_no_harm():
    X, y, _ = blobs(columns=4, separation=3)
    X = np.column_stack([X, X[:, 0] - X[:, 1], np.ones(len(X))])
    model = GaussianBayes().fit(X, y)
    X[:, -1] = 1e6
    assert (model.predict(X) == y).mean() > 0.9


def test_priors_are_uniform_unless_asked():
    X, y = np.tile([[-1.0], [1.0]], (10, 1)), np.array(["a"] * 16 + ["b"] * 4)
    for priors, expected in [("uniform", 0.5), ("empirical", 0.8), ({"a": 1, "b": 3}, 0.25)]:
        model = GaussianBayes(priors=priors).fit(X, y)
        assert model.predict_proba([[0]])[0, 0] == pytest.approx(expected)
    with pytest.raises(UserError, match="each of: a, b"):
        GaussianBayes(priors={"a": 1}).fit(X, y)


@pytest.fixture
def two_modes_and_one():
    rng = np.random.default_rng(0)
    modes = rng.normal(size=(400, 2)) + np.repeat([[-5, 0], [5, 0]], 200, axis=0)
    return np.vstack([modes, rng.normal(size=(400, 2))]), np.repeat([0, 1], 400)


def test_a_mixture_finds_each_class_s_order(two_modes_and_one):
    assert GMMBayes(criterion="bic").fit(*two_modes_and_one).n_components_.tolist() == [2, 1]
    assert GMMBayes(criterion="aic").fit(*two_modes_and_one).n_components_[0] >= 2


def test_unregularised_mixtures_are_scikit_learn_s(two_modes_and_one):
    X, y = two_modes_and_one
    ours = GMMBayes(criterion="bic", pooling=0.0, shrinkage=0.0).fit(X, y)
    theirs = [GaussianMixture(2 - c, random_state=0).fit(X[y == c]) for c in (0, 1)]
    expected = softmax(np.array([mixture.score_samples(X) for mixture in theirs]).T, axis=1)
    np.testing.assert_allclose(ours.predict_proba(X), expected, atol=1e-3)


def test_one_component_is_the_single_gaussian():
    X, y, groups = blobs(separation=0.3)
    np.testing.assert_allclose(
        GMMBayes(max_components=1).fit(X, y, groups).predict_proba(X),
        GaussianBayes().fit(X, y, groups).predict_proba(X),
    )
