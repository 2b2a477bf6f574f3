import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import KBinsDiscretizer

from emolab.errors import UserError
from emolab.learn import QuantileDiscretizer


def test_cuts_are_scikit_learns_where_nothing_ties():
    X = np.random.default_rng(0).lognormal(size=(200, 4))
    theirs = KBinsDiscretizer(8, quantile_method="averaged_inverted_cdf").fit(X)
    with_gaps = np.vstack([X, np.full((30, 4), np.nan)])
    ours = QuantileDiscretizer(8).fit(with_gaps)
    assert_allclose(ours.cut_points_, [edges[1:-1] for edges in theirs.bin_edges_])


@given(st.lists(st.sampled_from([0, 1, 2, 2.5, 9, np.nan]), min_size=1), st.integers(2, 9))
def test_no_interval_is_empty_and_only_a_constant_stays_uncut(values, bins):
    x = np.array(values, dtype=float)
    fitted = QuantileDiscretizer(bins).fit(x[:, None])
    codes, known = fitted.transform(x[:, None]).ravel(), ~np.isnan(x)
    intervals = len(fitted.cut_points_[0]) + 1
    assert_array_equal(np.isnan(codes), ~known)
    assert intervals <= bins
    assert (intervals > 1) == (len(set(x[known])) > 1)
    assert not known.any() or set(codes[known]) == set(range(intervals))


@pytest.mark.parametrize("bins", [1, 2.5, "many", None])
def test_bad_bins_are_refused(bins):
    with pytest.raises(UserError, match="bins must be"):
        QuantileDiscretizer(bins).fit([[0], [1]])
