import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import RidgeClassifier, RidgeCV
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from emolab.learn import SFFS, GaussianBayes, Ridge
from emolab.learn.folds import balanced_weights
from emolab.learn.routing import fit_with, repeated_by_weight
from tests.tables import blobs


class Listener(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, groups=None):
        self.groups_ = groups
        return self


def test_speakers_reach_the_steps_of_a_pipeline():
    X, y, speakers = blobs(separation=0.4)
    fitted = fit_with(make_pipeline(StandardScaler(), Ridge()), X, y, groups=speakers)[-1]
    scaled = StandardScaler().fit_transform(X)
    assert fitted.sharpness_ == Ridge().fit(scaled, y, speakers).sharpness_
    assert fitted.sharpness_ != Ridge().fit(scaled, y).sharpness_
    own = fit_with(make_pipeline(SFFS(3), Listener()), X, y, groups=speakers)
    assert own[-1].groups_.tolist() == speakers.tolist()
    assert own[0].scores_.tolist() == SFFS(3).fit(X, y, speakers).scores_.tolist()


def test_speakers_reach_the_splitter_of_a_search():
    X, y, speakers = blobs()
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=LeaveOneGroupOut())
    assert fit_with(search, X, y, groups=speakers, sample_weight=1 + y).n_splits_ == 6


def test_weighted_ridge_is_scikit_learn_s():
    X, y, _ = blobs()
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    used = len(y) * balanced_weights(y, weights)
    variance = np.average((X - np.average(X, 0, used)) ** 2, 0, used).sum()
    theirs = RidgeClassifier(alpha=2 * variance).fit(X, y, sample_weight=used)
    ours = Ridge(alpha=2).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)


def test_repeated_rows_stand_in_for_weights():
    assert repeated_by_weight(np.array([0.5, 1.5, 0, 1])).tolist() == [0, 1, 1, 1, 3, 3]
    X, y, speakers = blobs()
    weights = np.where(y == 0, 3.0, 1.0)
    fitted = fit_with(GaussianBayes(priors="empirical"), X, y, sample_weight=weights)
    assert fitted.priors_ == pytest.approx([0.6, 0.2, 0.2])
    assert len(repeated_by_weight(np.where(speakers, 1, 1e-9))) == 4 * len(y)


@pytest.mark.parametrize(
    "estimator",
    [RidgeCV(), RidgeCV(cv=LeaveOneGroupOut()), AdaBoostClassifier(Ridge(alpha=1), n_estimators=1)],
)
def test_estimators_with_quirks_in_their_routing_are_fitted(estimator):
    X, y, speakers = blobs(separation=3)
    assert fit_with(estimator, X, y, groups=speakers).score(X, y) > 0.9
