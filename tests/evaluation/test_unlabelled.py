"""Adaptation on synthetic Gaussian classes, whose shift, speakers and shares are known."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from emolab import catalog
from emolab.errors import UserError
from emolab.evaluation import adaptation
from emolab.evaluation.adaptation import Unlabelled

WIDTH = 40


def corpus(shares, *, shift=0.0, voices=0.0, rows=400, seed=0):
    """Class k lies 3 along axis k, which is all that the model knows. `shift` is along axis 0."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), rows, p=shares)
    speakers = random.integers(8, size=rows)
    X = random.normal(size=(rows, WIDTH)) + 3 * np.eye(WIDTH)[labels]
    X += random.normal(0, voices, (8, WIDTH))[speakers] + shift * np.eye(WIDTH)[0]
    return X, softmax(3 * X[:, : len(shares)], axis=1), speakers.astype(str), labels


def recalls(labels, probabilities):
    predicted = probabilities.argmax(axis=1)
    return np.array([balanced_accuracy_score(labels, predicted), np.mean(labels == predicted)])


def adapt(X, probabilities, speakers, shares="even"):
    if not isinstance(shares, str | dict | None):
        shares = dict(enumerate(shares))
    classes = [str(number) for number in range(probabilities.shape[1])]
    return Unlabelled(shares).adapt(X, probabilities, speakers, classes)


@pytest.mark.parametrize("classes", [2, 4, 7])
def test_a_shift_of_the_corpus_is_undone(classes):
    even = np.full(classes, 1 / classes)
    X, shifted, speakers, labels = corpus(even, shift=4, voices=0.3)
    adapted, note = adapt(X, shifted, speakers)
    unshifted = recalls(labels, corpus(even, voices=0.3)[1])[0]
    assert note is None
    assert adapted.sum(axis=1) == pytest.approx(1)
    assert recalls(labels, shifted)[0] < unshifted - 0.2
    assert recalls(labels, adapted)[0] > unshifted - 0.04


@pytest.mark.parametrize("shift", [-3, 0, 3])
@pytest.mark.parametrize(
    "shares",
    [[0.7, 0.1, 0.1, 0.1], [1, 0, 0, 0], [0.67, 0, 0, 0.33], [0.4, 0.2, 0, 0.2, 0, 0, 0.2]],
)
def test_uneven_classes_lose_nothing_whether_or_not_their_shares_are_stated(shares, shift):
    X, given, speakers, labels = corpus(shares, shift=shift, voices=0.3)
    unchanged, note = adapt(X, given, speakers, None)
    assert unchanged is given and "adaptation.shares=even" in note
    adapted, _ = adapt(X, given, speakers, shares)
    assert (recalls(labels, adapted) > recalls(labels, given) - 0.03).all()
    assert not adapted[:, np.equal(shares, 0)].any()


def test_classes_without_a_stated_share_divide_the_rest():
    assert Unlabelled({"b": 0.7}).shares_of("abc") == pytest.approx([0.15, 0.7, 0.15])
    assert Unlabelled({"a": 0.7, "b": 0.2, "c": 0.1}).shares_of("abcd")[3] == 0


@pytest.mark.parametrize(
    "shares", ["uneven", 0.7, [0.5], {"a": 70}, {"a": -0.1}, {"x": 0.5}, {"a": 0.2, "b": 0.2}]
)
def test_shares_that_make_no_sense_are_refused(shares):
    with pytest.raises(UserError, match=r"adaptation\.shares"):
        Unlabelled(shares).shares_of("ab")


@pytest.mark.parametrize("width", [5, 20])
def test_a_row_is_predicted_from_the_others_alone(width):
    Z, targets = np.random.default_rng(0).normal(size=(13, width)), np.eye(3)[np.arange(13) % 3]
    predicted = adaptation._leave_one_out_ridge(Z, targets, np.arange(12))
    for row in range(13):
        others = np.setdiff1d(np.arange(12), row)
        ridge = Ridge(fit_intercept=False).fit(Z[others], targets[others])
        assert predicted[row] == pytest.approx(ridge.predict(Z[[row]])[0])


def test_the_order_of_the_rows_does_not_matter_when_only_some_are_fitted(monkeypatch):
    monkeypatch.setattr(adaptation, "MAX_FITTED_ROWS", 150)
    *inputs, _ = corpus([0.3, 0.3, 0.4], shift=2, voices=0.5)
    order = np.random.default_rng(1).permutation(400)
    shuffled, note = adapt(*(array[order] for array in inputs))
    assert note is None
    assert shuffled == pytest.approx(adapt(*inputs)[0][order], abs=1e-3)


def test_missing_values_and_an_untrained_class():
    X, given, speakers, labels = corpus([0.5, 0.5], shift=4)
    X[::7, 5], X[:, 6], X[:, 7] = np.nan, np.nan, 1.0
    before = X.copy()
    adapted, _ = adapt(X, np.c_[given, np.zeros(400)], speakers)
    assert np.array_equal(X, before, equal_nan=True)
    assert not adapted[:, 2].any()
    assert recalls(labels, adapted)[0] > 0.95


def test_what_cannot_or_need_not_be_adapted_is_left_alone_with_a_note():
    X, given, speakers, _ = corpus([0.25] * 4)
    method = catalog.build({**catalog.read("adaptation", "unlabelled"), "shares": "even"})
    for rows, probabilities, reason in [
        (47, given, "fewer than 48 utterances"),
        (400, np.full_like(given, 0.25), "alike"),
        (400, np.eye(4)[given.argmax(axis=1)], "graded"),
        (400, given, "agree with the stated shares"),
    ]:
        adapted, note = method.adapt(X[:rows], probabilities[:rows], speakers[:rows], "abcd")
        assert np.array_equal(adapted, probabilities[:rows])
        assert reason in note
