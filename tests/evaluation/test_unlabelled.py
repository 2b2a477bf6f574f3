"""Adaptation on synthetic Gaussian classes, whose shift, speakers and shares are known."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from emolab import catalog
from emolab.evaluation import adaptation
from emolab.evaluation.adaptation import Unlabelled
from emolab.evaluation.class_shares import estimate_shares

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


@pytest.mark.parametrize("classes", [2, 4, 7])
def test_a_shift_of_the_corpus_and_of_its_speakers_is_undone(classes):
    even = np.full(classes, 1 / classes)
    X, shifted, speakers, labels = corpus(even, shift=4, voices=0.7)
    adapted, note = Unlabelled().adapt(X, shifted, speakers)
    unshifted = recalls(labels, corpus(even)[1])[0]
    assert note is None
    assert adapted.sum(axis=1) == pytest.approx(1)
    assert recalls(labels, shifted)[0] < unshifted - 0.2
    assert recalls(labels, adapted)[0] > unshifted - 0.04


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shift", [-2, 0, 2])
def test_a_dominant_class_is_found_and_keeps_its_rows(shift, seed):
    X, given, speakers, labels = corpus([0.7, 0.1, 0.1, 0.1], shift=shift, voices=0.3, seed=seed)
    scores = np.log(given) - np.log(given).mean(axis=1, keepdims=True)
    shares = estimate_shares(scores, given.mean(axis=0))
    assert shares.dominance[0] > 0.99
    assert shares.expected[0] == pytest.approx(np.mean(labels == 0), abs=0.05)
    before, after = (recalls(labels, p) for p in (given, Unlabelled().adapt(X, given, speakers)[0]))
    assert (after > before - 0.03).all()


def test_one_class_alone_is_not_dealt_out_to_the_others():
    X, given, speakers, _ = corpus([1, 0, 0, 0], voices=0.3)
    adapted, _ = Unlabelled().adapt(X, given, speakers)
    assert np.mean(adapted.argmax(axis=1) == 0) > np.mean(given.argmax(axis=1) == 0) - 0.03


@pytest.mark.parametrize(
    "shares",
    [[0.67, 0, 0, 0.33], [0, 0.5, 0.5, 0], [0.3, 0.3, 0, 0.4], [0.4, 0.2, 0, 0.2, 0, 0, 0.2]],
)
def test_classes_that_the_corpus_lacks_are_dealt_no_rows(shares):
    X, given, speakers, labels = corpus(shares, voices=0.3)
    adapted, _ = Unlabelled().adapt(X, given, speakers)
    before, after = (np.mean(p.argmax(axis=1) == labels) for p in (given, adapted))
    assert after > before - 0.02


@pytest.mark.parametrize("width", [5, 20])
def test_a_row_is_taught_by_the_others_alone(width):
    Z, labels = np.random.default_rng(0).normal(size=(13, width)), np.arange(13) % 3
    taught = adaptation._taught(Z, labels, np.arange(12), 3)
    rows, targets = np.c_[Z, np.ones(13)], np.eye(3)[labels] - 1 / 3
    for row in range(13):
        others = np.setdiff1d(np.arange(12), row)
        ridge = Ridge(fit_intercept=False).fit(rows[others], targets[others])
        assert taught[row] == pytest.approx(ridge.predict(rows[[row]])[0])


def test_the_order_of_the_rows_does_not_matter_when_only_some_teach(monkeypatch):
    monkeypatch.setattr(adaptation, "MOST_TEACHERS", 150)
    *inputs, _ = corpus([0.3, 0.3, 0.4], shift=2, voices=0.5)
    order = np.random.default_rng(1).permutation(400)
    shuffled, _ = Unlabelled().adapt(*(array[order] for array in inputs))
    assert shuffled == pytest.approx(Unlabelled().adapt(*inputs)[0][order], abs=1e-3)


def test_missing_values_unknown_speakers_and_an_untrained_class():
    X, given, _, labels = corpus([0.5, 0.5], shift=4)
    X[::7, 5], X[:, 6], X[:, 7] = np.nan, np.nan, 1.0
    before = X.copy()
    adapted, _ = Unlabelled().adapt(X, np.c_[given, np.zeros(400)], np.full(400, ""))
    assert np.array_equal(X, before, equal_nan=True)
    assert not adapted[:, 2].any()
    assert recalls(labels, adapted)[0] > 0.95


def test_too_few_rows_or_votes_without_degrees_are_left_alone_with_a_note():
    X, given, speakers, _ = corpus([0.25] * 4)
    method = catalog.build(catalog.read("adaptation", "unlabelled"))
    for rows, probabilities, reason in [
        (47, given, "fewer than 48 utterances"),
        (400, np.full_like(given, 0.25), "alike"),
        (400, np.eye(4)[given.argmax(axis=1)], "graded"),
    ]:
        adapted, note = method.adapt(X[:rows], probabilities[:rows], speakers[:rows])
        assert np.array_equal(adapted, probabilities[:rows])
        assert reason in note
