import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.stats import entropy

from emolab.learn import MDLDiscretizer


def bits(labels):
    return entropy(np.unique(labels, return_counts=True)[1], base=2)


def cuts_by_definition(x, y):
    """Every list of cuts that the paper's rule allows, since it does not settle ties."""
    distinct = np.unique(x)
    cuts = (distinct[:-1] + distinct[1:]) / 2
    after = [np.mean(x < c) * bits(y[x < c]) + np.mean(x > c) * bits(y[x > c]) for c in cuts]
    allowed = []
    for cut in cuts[np.isclose(after, min(after, default=0), rtol=0, atol=1e-12)]:
        whole, left, right = (len(set(part)) * bits(part) for part in (y, y[x < cut], y[x > cut]))
        cost = np.log2(len(x) - 1) + np.log2(3 ** len(set(y)) - 2) - whole + left + right
        if bits(y) - min(after) <= max(cost / len(x), 0):
            allowed.append([])
            continue
        lower, upper = (cuts_by_definition(x[side], y[side]) for side in (x < cut, x > cut))
        allowed += [[*low, cut, *high] for low in lower for high in upper]
    return allowed or [[]]


@given(st.integers(0, 10_000), st.integers(2, 4), st.sampled_from([0.1, 0.3, 1]))
def test_cuts_follow_the_definition(seed, n_classes, noise):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=40)
    x = np.round(3 * (y + noise * rng.normal(size=40)))
    (cuts,) = MDLDiscretizer().fit(x[:, None], y).cut_points_
    assert cuts.tolist() in cuts_by_definition(x, y)


def test_a_value_on_a_cut_goes_down_and_a_missing_one_stays_missing():
    x = np.repeat([0.0, 2, 4, np.nan], 10)[:, None]
    fitted = MDLDiscretizer().fit(x, np.repeat(list("abca"), 10))
    assert_array_equal(fitted.cut_points_[0], [1, 3])
    codes = fitted.transform([[-9], [1], [1.001], [3], [9], [np.nan]])
    assert_array_equal(codes.ravel(), [0, 0, 1, 1, 2, np.nan])


@pytest.mark.parametrize("column", [[7.0] * 40, [np.nan] * 40, np.arange(40.0)])
def test_a_useless_column_is_kept_as_one_interval(column):
    X = np.column_stack([column, [0, 1] * 20])
    fitted = MDLDiscretizer().fit(X, ["a", "b"] * 20)
    assert [len(cuts) for cuts in fitted.cut_points_] == [0, 1]
    assert fitted.transform([[3, 1]]).tolist() == [[0, 1]]


def test_neighbouring_float32_values_are_parted():
    low = np.nextafter(np.float32(1), np.float32(2))
    X = np.repeat([low, np.nextafter(low, np.float32(2))], 10)[:, None]
    y = np.repeat([0, 1], 10)
    assert_array_equal(MDLDiscretizer().fit_transform(X, y).ravel(), y)
