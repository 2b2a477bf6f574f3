import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.svm import LinearSVR

import emolab.learn
from emolab.learn import SVR, RidgeRegression
from emolab.learn.tags import abilities

both = pytest.mark.parametrize("regressor", [RidgeRegression, SVR])


def table(rows, columns, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, 3 + X[:, :4].sum(axis=1) / 2 + noise * rng.normal(size=rows)


def ccc(a, b):
    return 2 * np.cov(a, b, ddof=0)[0, 1] / (a.var() + b.var() + (a.mean() - b.mean()) ** 2)


@pytest.mark.parametrize("shape", [(200, 10), (40, 90)])
def test_ridge_has_scikit_learn_s_coefficients(shape):
    X, y = table(*shape)
    weights = np.random.default_rng(1).integers(0, 4, len(y))
    weights = weights / weights[weights > 0].mean()
    variance = np.trace(np.cov(X.T, aweights=weights, ddof=0))
    theirs = linear_model.Ridge(alpha=0.5 * variance).fit(X, y, sample_weight=weights)
    ours = RidgeRegression(alpha=0.5).fit(X, y, sample_weight=7 * weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-4)


@pytest.mark.parametrize("shape", [(200, 10), (40, 90)])
def test_svr_has_liblinear_s_coefficients(shape):
    X, y = table(*shape)
    theirs = LinearSVR(
        C=1 / (2 * 0.5 * X.var(axis=0).sum()),
        epsilon=0.1 * y.std(),
        loss="squared_epsilon_insensitive",
        dual=False,
        intercept_scaling=100,
        tol=1e-10,
    ).fit(X, y)
    assert_allclose(SVR(alpha=0.5).fit(X, y).coef_, theirs.coef_, atol=5e-4)


@both
def test_new_rows_spread_as_the_ratings_do_which_raises_the_ccc(regressor):
    X, y = table(3400, 60, noise=1.5)
    fitted = regressor().fit(X[:400], y[:400], groups=np.arange(400) % 10)
    predicted, shrunk = fitted.predict(X[400:]), X[400:] @ fitted.coef_ + fitted.intercept_
    assert predicted.std() == pytest.approx(y[400:].std(), rel=0.15)
    assert ccc(predicted, y[400:]) > ccc(shrunk, y[400:]) + 0.05


@both
@pytest.mark.parametrize("seed", range(5))
def test_noise_is_not_blown_up(regressor, seed):
    X, y = table(1200, 80, noise=1e6, seed=seed)
    predicted = regressor().fit(X[:200], y[:200], groups=np.arange(200) % 8).predict(X[200:])
    assert abs(ccc(predicted, y[200:])) < 0.05
    assert predicted.std() < 0.5 * y.std()


@both
def test_what_only_tells_the_speakers_apart_earns_no_stretch(regressor):
    rng, speakers = np.random.default_rng(0), np.arange(300) % 30
    X = np.eye(30)[speakers] + rng.normal(0, 0.01, (300, 30))
    y = rng.normal(size=30)[speakers]
    assert regressor(alpha=100).fit(X, y).stretch_ > 5
    assert regressor(alpha=100).fit(X, y, groups=speakers).stretch_ <= 1


@both
def test_the_unit_of_the_ratings_is_immaterial_and_their_range_is_kept(regressor):
    X, y = table(100, 8)
    fitted = regressor().fit(X, y)
    assert_allclose(regressor().fit(X, 50 - 20 * y).predict(X), 50 - 20 * fitted.predict(X), 0, 0.5)
    assert set(fitted.predict(1e6 * X)) == {y.min(), y.max()}


@both
@pytest.mark.parametrize("rows", [1, 2, 30])
def test_constant_ratings_or_features_give_the_mean(regressor, rows):
    X, y = table(rows, 5)
    assert_allclose(regressor().fit(X, np.full(rows, 0.1)).predict(X), 0.1)
    assert_allclose(regressor().fit(0 * X, y).predict(X), y.mean(), atol=0.1)


@both
def test_the_kernel_learns_a_curve(regressor):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = np.cos(X[:, 0]) * np.cos(X[:, 1])
    assert regressor(kernel="rbf").fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.85


@pytest.mark.parametrize("name", ["Ridge", "SVM", "SFFS", "CFS"])
def test_a_twin_for_ratings_takes_its_class_twin_s_parameters(name):
    for_classes = getattr(emolab.learn, name)()
    twin = getattr(emolab.learn, abilities(for_classes).for_ratings)()
    assert twin.get_params().items() <= for_classes.get_params().items()
    assert not abilities(twin).needs_classes
