import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from emolab import catalog
from emolab._runtime import large
from emolab.learn import SVM, Logistic, Ridge

every_classifier = pytest.mark.parametrize("kind", [SVM, Ridge, Logistic])


def blobs(sizes, features, *, distance=2.0, seed=0):
    """Unit Gaussians; class i is shifted along feature i."""
    codes = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(codes), features))
    X[np.arange(len(codes)), codes] += distance
    return X, np.array(list("abcdefg"))[codes]


@pytest.mark.parametrize("most_small", [0, large.MAX_SMALL_SIZE], ids=["on disk", "in memory"])
@pytest.mark.parametrize("features", [8, 300])
@pytest.mark.parametrize(
    ("kind", "peer"),
    [
        (Ridge, lambda penalty: RidgeClassifier(alpha=penalty)),
        (Logistic, lambda penalty: LogisticRegression(C=2 / penalty, tol=1e-9, max_iter=9999)),
        # A large constant feature all but frees LIBLINEAR's intercept from the penalty.
        (
            SVM,
            lambda penalty: LinearSVC(C=0.5 / penalty, intercept_scaling=100, dual=False, tol=1e-9),
        ),
    ],
)
def test_coefficients_are_those_of_scikit_learn(kind, peer, features, most_small, monkeypatch):
    monkeypatch.setattr(large, "MAX_SMALL_SIZE", most_small)
    monkeypatch.setattr(large, "BLOCK_SIZES", (200, 200))
    X, y = blobs([60, 25, 15], features)
    weights = compute_sample_weight("balanced", y)
    variance = np.trace(np.cov(X.T, aweights=weights, ddof=0))
    ours = kind(alpha=0.5).fit(X, y)
    theirs = peer(0.5 * variance).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.005 * abs(theirs.coef_).max())
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=0.005)


@every_classifier
def test_probabilities_approach_the_true_posterior_under_equal_priors(kind):
    model = kind().fit(*blobs([1500, 400, 200], 5))
    X, _ = blobs([300] * 3, 5, seed=1)
    truth = np.exp(2 * X[:, :3]) / np.exp(2 * X[:, :3]).sum(axis=1, keepdims=True)
    assert abs(model.predict_proba(X) - truth).mean() < 0.025


@every_classifier
def test_speakers_stay_whole_in_the_inner_folds(kind):
    # Labels follow the speaker and nothing else: only folds that share speakers can predict them.
    rng = np.random.default_rng(0)
    speakers = np.repeat(np.arange(40), 6)
    X = rng.normal(size=(40, 200))[speakers] + 0.3 * rng.normal(size=(240, 200))
    y = speakers % 2
    assert kind().fit(X, y).predict_proba(X).max(axis=1).mean() > 0.95
    assert kind().fit(X, y, groups=speakers).predict_proba(X).max(axis=1).mean() < 0.7


@every_classifier
def test_the_penalty_is_weak_where_the_signal_lies_under_shared_noise(kind):
    X, y = blobs([100] * 3, 20)
    masked = X + 10 * np.random.default_rng(1).normal(size=(300, 1)) * np.linspace(-1, 1, 20)
    assert kind().fit(masked, y).alpha_ < kind().fit(X, y).alpha_


@every_classifier
def test_the_rbf_kernel_separates_rings(kind):
    X = np.random.default_rng(0).normal(size=(400, 2))
    y = np.hypot(*X.T) > 1.2
    assert kind(kernel="rbf").fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.93
    assert kind().fit(X[:200], y[:200]).score(X[200:], y[200:]) < 0.7


@every_classifier
def test_a_rare_class_is_recalled_as_well_as_a_common_one(kind):
    X, y = blobs([1000] * 2, 3, distance=1, seed=1)
    predicted = kind().fit(*blobs([1500, 100], 3, distance=1)).predict(X)
    assert np.ptp(recall_score(y, predicted, average=None)) < 0.1


@every_classifier
def test_a_common_unit_and_offset_change_nothing(kind):
    X, y = blobs([30] * 3, 10)
    moved = 1e6 * X + 1e7
    expected = kind().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(kind().fit(moved, y).predict_proba(moved), expected, atol=1e-6)


def test_a_fitted_model_keeps_no_rows():
    X, y = blobs([50] * 2, 2000)
    assert len(pickle.dumps(SVM().fit(X, y))) < X.nbytes / 20


@every_classifier
@given(
    rows=st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 3)), min_size=1, max_size=12),
    scales=st.lists(st.sampled_from([0, 1e-6, 1, 1e9]), min_size=1, max_size=15),
    kernel=st.sampled_from(["linear", "rbf"]),
)
def test_tiny_classes_and_wild_scales_give_probabilities(kind, rows, scales, kernel):
    y, speakers = map(np.array, zip(*rows, strict=True))
    X = np.random.default_rng(0).normal(size=(len(y), len(scales))) * scales
    model = kind(kernel=kernel).fit(X, y, groups=speakers)
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert list(model.predict(X)) == list(np.unique(y)[probabilities.argmax(axis=1)])


@pytest.mark.parametrize(("name", "kind"), [("svm", SVM), ("ridge", Ridge), ("logistic", Logistic)])
def test_the_config_lists_every_option_with_its_default(name, kind):
    spec = catalog.read("classifier", name)
    assert spec == {"_target_": f"emolab.learn.{kind.__name__}", **kind().get_params()}


def test_without_balancing_ridge_is_scikit_learn_s_unweighted_one():
    random = np.random.default_rng(0)
    y = random.choice(3, 300, p=[0.8, 0.15, 0.05])
    X = random.normal(size=(300, 5)) + np.eye(5)[y]
    ours = Ridge(alpha=1e-6, balanced=False).fit(X, y)
    reference = RidgeClassifier(alpha=1e-6).fit(X, y)
    np.testing.assert_allclose(ours.coef_, reference.coef_, atol=2e-3)
