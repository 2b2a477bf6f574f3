import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from emolab.errors import UserError
from emolab.learn import NaiveBayes
from tests.weka import awkward


def test_nominal_features_match_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.choice(list("abc"), 300, p=[0.6, 0.3, 0.1])
    X = rng.integers([1, 2, 5], size=(300, 3)) + (y == "b")[:, None]
    ours = NaiveBayes(priors="uniform", discrete=True).fit(X, y)
    assert_allclose(
        ours.predict_proba(X), CategoricalNB(fit_prior=False).fit(X, y).predict_proba(X)
    )


def test_finely_spaced_numbers_approach_gaussian_naive_bayes():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4000)
    X = rng.normal(size=(4000, 3)) * (1 + y[:, None]) + y[:, None]
    assert_allclose(
        NaiveBayes().fit(X, y).predict_proba(X), GaussianNB().fit(X, y).predict_proba(X), atol=5e-3
    )


def test_an_unseen_code_counts_as_seen_zero_times():
    fitted = NaiveBayes(priors="uniform", discrete=True).fit([[0], [0], [2], [2]], list("aaab"))
    # Three levels: 1/(3 + 3) against 1/(1 + 3).
    assert_allclose(fitted.predict_proba([[1], [3], [40]]), [[0.4, 0.6]] * 3)


@pytest.mark.parametrize(("priors", "expected"), [("empirical", 4 / 6), ("uniform", 0.5)])
def test_a_row_without_values_gets_the_priors(priors, expected):
    X = [[0, 0.1], [1, 0.2], [0, 0.4], [1, 0.9]]
    fitted = NaiveBayes(priors=priors, discrete=[True, False]).fit(X, list("aaab"))
    assert_allclose(fitted.predict_proba([[np.nan, np.nan]]), [[expected, 1 - expected]])


def test_the_order_of_thousands_of_columns_does_not_matter():
    table = awkward(1, columns=3000)
    first, second = (
        NaiveBayes(discrete=table.discrete[order])
        .fit(table.X[:60, order], table.y[:60])
        .predict_log_proba(table.X[60:, order])
        for order in (slice(None), slice(None, None, -1))
    )
    assert np.isfinite(first).all()
    assert_allclose(first, second, atol=1e-6)


def test_mistyped_priors_are_refused():
    with pytest.raises(UserError, match="Did you mean 'uniform'"):
        NaiveBayes(priors="unifrom").fit([[0], [1]], [0, 1])
