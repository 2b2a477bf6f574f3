import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import normalized_mutual_info_score as su

from emolab.errors import UserError
from emolab.learn import CFS, MDLDiscretizer
from emolab.learn._solvers.nominal import Nominal
from emolab.learn._solvers.symmetrical_uncertainty import Uncertainty


def noisy_codes(seed, rows, columns):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    noise = rng.integers(rng.integers(2, 7, columns), size=(rows, columns))
    return np.where(rng.random((rows, columns)) < rng.random(columns), y[:, None], noise), y


@given(st.integers(0, 1000), st.sampled_from([30, 63, 64, 65, 300]))
def test_uncertainty_is_normalised_mutual_information(seed, rows):
    X, y = noisy_codes(seed, rows, 3)
    uncertainty = Uncertainty(Nominal.of(X.T, rows))
    assert_allclose(uncertainty.with_labels(y), [su(y, x) for x in X.T], atol=1e-6)
    assert_allclose(uncertainty.with_column(1), [su(X[:, 1], x) for x in X.T], atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_patient_search_finds_the_best_of_all_subsets(seed):
    X, y = noisy_codes(seed, 200, 6)
    relevance = [su(y, x) for x in X.T]
    pairs = {(i, j): su(X[:, i], X[:, j]) for i, j in combinations(range(6), 2)}

    def merit(subset):
        overlap = sum(pairs[pair] for pair in combinations(subset, 2))
        return sum(relevance[i] for i in subset) / np.sqrt(len(subset) + 2 * overlap)

    best = max((s for k in range(1, 7) for s in combinations(range(6), k)), key=merit)
    fitted = CFS(patience=200, locally_predictive=False, discrete=True).fit(X, y)
    assert tuple(fitted.get_support(indices=True)) == best
    assert fitted.merit_ == pytest.approx(merit(best), abs=1e-6)


def test_noise_and_constants_are_left_out_and_values_pass_uncut():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=400)
    X = rng.normal(size=(400, 6))
    X[:, 0], X[:, 2], X[:, 5] = 1, X[:, 2] + 6 * (y // 2), X[:, 5] + 6 * (y % 2)
    assert_array_equal(CFS().fit_transform(X, y.astype(str)), X[:, [2, 5]])


def test_a_feature_too_weak_for_any_cut_is_still_found():
    y = np.repeat([0, 1], 12)
    X = np.column_stack([np.arange(24) % 12, np.arange(24) % 12 + 3 * y])
    assert not any(map(len, MDLDiscretizer(better_encoding=True).fit(X, y).cut_points_))
    assert CFS().fit(X, y).get_support().tolist() == [False, True]


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("locally_predictive", [False, True])
def test_one_column_is_kept_when_all_are_constant(discrete, locally_predictive):
    selector = CFS(discrete=discrete, locally_predictive=locally_predictive)
    assert selector.fit_transform(np.zeros((10, 4)), [0, 1] * 5).shape == (10, 1)


def test_memory_does_not_grow_with_the_pairs_of_columns():
    X, y = noisy_codes(0, 64, 6000)
    CFS(discrete=True).fit(X[:, :2], y)  # compiles
    tracemalloc.start()
    CFS(discrete=True).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patience": 0}, "patience must be"),
        ({"discrete": [True]}, "each of the 2 columns"),
        ({"discrete": [0, 1]}, "each of the 2 columns"),
        ({"discrete": [True, False]}, "whole numbers from 0"),
        ({"discrete": [False, True]}, "whole numbers from 0"),
    ],
)
def test_mistakes_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        CFS(**options).fit([[0.5, -1], [1, 0]], ["a", "b"])
