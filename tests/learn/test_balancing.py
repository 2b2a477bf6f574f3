from collections import Counter

import numpy as np
import pytest
import skops.io
from hypothesis import given
from hypothesis import strategies as st
from imblearn import over_sampling
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from emolab import catalog
from emolab.errors import UserError
from emolab.learn import SMOTE, Oversampler, Undersampler

GROWING = [SMOTE(), SMOTE(discrete=True), Oversampler()]


def table(sizes, columns=40, seed=0):
    """Codes, which also serve as numbers, for shuffled classes A, B, C..."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    X = rng.binomial(4, rng.uniform(0.2, 0.8, (len(sizes), columns))[labels])
    return X.astype(float), np.array(list("ABCDE"))[labels]


@pytest.mark.parametrize("balancer", GROWING, ids=repr)
@given(sizes=st.lists(st.integers(1, 8), min_size=1, max_size=4))
def test_classes_of_any_size_grow_equal_behind_the_original_rows(balancer, sizes):
    X, y = table(sizes, columns=5)
    new_X, new_y = balancer.fit_resample(X, y)
    assert Counter(new_y) == dict.fromkeys(y, max(sizes))
    assert_array_equal(new_X[: len(X)], X)
    assert_array_equal(balancer.sample_indices_[: len(X)], range(len(X)))
    for row, label in zip(new_X, new_y, strict=True):
        assert ((X[y == label].min(axis=0) <= row) & (row <= X[y == label].max(axis=0))).all()


@pytest.mark.parametrize(("balancer", "size"), [(Oversampler(), 30), (Undersampler(), 1)])
def test_random_samplers_give_the_rows_that_they_name(balancer, size):
    X, y = table([30, 1, 9])
    new_X, new_y = balancer.fit_resample(X, y)
    assert Counter(new_y) == dict.fromkeys("ABC", size)
    assert_array_equal(new_X, X[balancer.sample_indices_])


@pytest.mark.parametrize(
    ("balancer", "expected"),
    [
        (SMOTE(factors={"A": 2, "B": 1.9, "absent": 2}), [60, 19, 4]),
        (SMOTE(factors={"C": 2}, discrete=True), [30, 10, 8]),
        (Oversampler(factors={"absent": 2}), [30, 10, 4]),
        (Undersampler(factors={"A": 0.5, "C": 0.01}), [15, 10, 1]),
    ],
)
def test_factors_resize_the_named_classes(balancer, expected):
    _, y = balancer.fit_resample(*table([30, 10, 4]))
    assert np.unique(y, return_counts=True)[1].tolist() == expected


def test_a_numeric_key_names_a_class_read_as_text():
    assert len(Oversampler(factors={1: 3}).fit_resample([[0], [1]], ["0", "1"])[1]) == 4


@pytest.mark.parametrize(
    ("discrete", "library"), [(False, over_sampling.SMOTE), (True, over_sampling.SMOTEN)]
)
def test_smote_gives_the_librarys_rows(discrete, library):
    X, y = table([1500, 600, 12], columns=16)
    X += 0 if discrete else np.random.default_rng(1).normal(size=X.shape)
    ours = SMOTE(discrete=discrete, random_state=np.random.RandomState(3)).fit_resample(X, y)
    theirs = library(random_state=np.random.RandomState(3)).fit_resample(X, y)
    assert_allclose(ours[0], theirs[0])
    assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("discrete", [False, True])
def test_a_synthetic_row_is_traced_to_its_own_speaker(discrete):
    # Class B is two speakers, whose codes differ both in value and in what they say of the class.
    X, y = table([60, 20])
    speaker = np.where(y == "B", np.arange(80) % 2, 0)
    X[speaker == 1] += 20
    balancer = SMOTE(discrete=discrete)
    new_X, _ = balancer.fit_resample(X, y)
    assert set(speaker[balancer.sample_indices_[80:]]) == {0, 1}
    assert_array_equal(speaker[balancer.sample_indices_], speaker[cdist(new_X, X).argmin(axis=1)])


@pytest.mark.parametrize("balancer", [*GROWING, Undersampler()], ids=repr)
def test_the_seed_decides_the_rows(balancer):
    X, y = table([40, 15])
    first, other, again = (
        balancer.set_params(random_state=seed).fit_resample(X, y)[0] for seed in (0, 1, 0)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("balancer", "message"),
    [
        (SMOTE(factors={"A": 0.5}), "1 or more"),
        (SMOTE(factors={"A": "twice"}), "1 or more"),
        (Oversampler(factors=2), "1 or more"),
        (Undersampler(factors={"A": 2}), r"in \(0, 1\]"),
        (SMOTE(k_neighbors=0), "k_neighbors"),
        (SMOTE(discrete=[True]), "true or false"),
        (SMOTE(discrete=True), "Discretise the features first"),
    ],
)
def test_mistakes_are_refused(balancer, message):
    with pytest.raises(UserError, match=message):
        balancer.fit_resample([[0.5], [1], [2]], list("AAB"))


@pytest.mark.parametrize("discretization", ["mdl", "quantile"])
@pytest.mark.parametrize("balancing", ["smote", "oversample", "undersample"])
def test_the_configured_chain_learns_and_survives_saving(discretization, balancing):
    choices = {
        "discretization": discretization,
        "selector": "cfs",
        "balancing": balancing,
        "classifier": "naive_bayes",
    }
    chain = make_pipeline(*(catalog.build(catalog.read(*choice)) for choice in choices.items()))
    chain.set_params(**{key: True for key in chain.get_params() if key.endswith("__discrete")})
    X, y = table([200, 80, 40])
    assert chain.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9

    trusted = [f"{type(part).__module__}.{type(part).__name__}" for part in (chain, *chain)]
    loaded = skops.io.loads(skops.io.dumps(chain), trusted=trusted)
    assert_array_equal(loaded.predict_proba(X), chain.predict_proba(X))
