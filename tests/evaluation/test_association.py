import numpy as np
import pandas as pd
import pytest
import scipy

from emolab.evaluation.statistics.association import association


def test_strengths_are_the_textbook_measures():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=20_000)
    x, y = (pd.Series(hidden + rng.normal(size=len(hidden))) for _ in range(2))
    three, four = (pd.qcut(v, k, labels=False).astype(str) for v, k in ((x, 3), (y, 4)))
    kruskal = scipy.stats.kruskal(*(group for _, group in y.groupby(three))).statistic
    truths = [
        (x, -y, scipy.stats.spearmanr(x, y).statistic),
        (three, four, scipy.stats.contingency.association(pd.crosstab(three, four))),
        (y, three, np.sqrt(kruskal / (len(y) - 1))),
    ]
    for one, other, truth in truths:
        assert association(one, other).strength == pytest.approx(truth, abs=1e-3)
        assert association(other, one).p <= 0.001


def test_p_is_fisher_s_for_a_small_table():
    one, other = pd.Series(list("aaaaabbbbb")), pd.Series(list("xxxxyyyyyy"))
    exact = scipy.stats.fisher_exact(pd.crosstab(one, other)).pvalue
    assert association(one, other).p == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize(("rows", "kinds"), [(6, 2), (12, 6), (40, 30), (300, 200)])
def test_chance_is_no_association_however_sparse_the_table(rows, kinds):
    rng = np.random.default_rng(rows)
    found = [
        association(
            pd.Series(rng.integers(kinds, size=rows)), pd.Series(rng.integers(3, size=rows))
        )
        for _ in range(60)
    ]
    assert sum(p <= 0.05 for _, p in found) <= 6


def test_blanks_constants_and_unique_values_tell_nothing():
    labels = pd.Series(list("ab") * 20)
    for values in (["", "x"] * 20, [np.nan, 1.0] * 20, [""] * 40, list(map(str, range(40)))):
        assert association(pd.Series(values), labels) == (0, 1)
