"""The same cut points, subsets and predictions as Weka."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

import emolab
from emolab.learn import CFS, MDLDiscretizer, NaiveBayes
from tests import weka

pytestmark = weka.needs_weka
SEEDS = [0, 1, 2, 3]


def load(source):
    return weka.example(source) if isinstance(source, str) else weka.awkward(source)


def assert_same_cuts(table, better_encoding=False):
    """Returns Weka's discretised table."""
    theirs, cuts = weka.discretize(table, *["-E"] * better_encoding)
    numeric = np.flatnonzero(~table.discrete)
    ours = MDLDiscretizer(better_encoding=better_encoding).fit(table.X[:, numeric], table.y)
    assert_array_equal(ours.transform(table.X[:, numeric]), theirs.X[:, numeric])
    for column, our_cuts in zip(numeric, ours.cut_points_, strict=True):
        assert_allclose(our_cuts, cuts[column], atol=1e-6, rtol=0, strict=True)
    return theirs


def assert_same_subset(table, *options, search="", **parameters):
    """Returns the columns."""
    columns, merit = weka.cfs(table, *options, search=search)
    ours = CFS(discrete=table.discrete, **parameters).fit(table.X, table.y)
    assert ours.get_support(indices=True).tolist() == columns
    assert ours.merit_ == pytest.approx(merit, abs=5.1e-4)
    return columns


def assert_same_predictions(table, held_out):
    train, test = table.rows(~held_out), table.rows(held_out)
    labels, probabilities = weka.naive_bayes(train, test)
    ours = NaiveBayes(discrete=table.discrete, min_levels=table.levels).fit(train.X, train.y)
    assert_array_equal(ours.predict(test.X), labels)
    assert_allclose(ours.predict_proba(test.X), probabilities, atol=1e-6, rtol=0)


@pytest.mark.parametrize("source", weka.WITH_NUMBERS + SEEDS)
def test_cut_points(source):
    assert_same_cuts(load(source))


@pytest.mark.parametrize("source", ["glass", *SEEDS[:2]])
def test_cut_points_with_better_encoding(source):
    assert_same_cuts(load(source), better_encoding=True)


def test_cut_points_where_rounding_settles_ties():
    # Taking the first of two equally good cuts would differ from Weka in 11 of these columns.
    y = np.repeat([0, 1, 2], 15)
    X = y[:, None] + 0.35 * np.random.default_rng(0).normal(size=(45, 200))
    assert_same_cuts(weka.Table.numeric(X, y))


@pytest.mark.parametrize(
    "source", [s for s in weka.WITH_NUMBERS + weka.ALL_NOMINAL + SEEDS if s != "unbalanced"]
)
def test_subset(source):
    assert_same_subset(load(source))


@pytest.mark.parametrize("patience", [1, 12])
def test_subset_with_other_options(patience):
    assert_same_subset(
        weka.example("soybean"),
        "-L",
        search=f"-N {patience}",
        patience=patience,
        locally_predictive=False,
    )


def test_subset_without_any_cut_differs_unless_discretised_first():
    table = weka.example("unbalanced")
    assert weka.cfs(table) == ([0], 0)
    assert CFS().fit(table.X, table.y).merit_ > 0
    assert assert_same_subset(weka.discretize(table)[0]) == [0]


@pytest.mark.parametrize("source", weka.WITH_NUMBERS + weka.ALL_NOMINAL + SEEDS)
def test_predictions(source):
    table = load(source)
    assert_same_predictions(table, np.arange(len(table.y)) % 3 == 0)


def test_the_papers_chain_on_emodb(emodb_path):
    features = emolab.extract(emolab.load_corpus("emodb", path=emodb_path), "vogt")
    standardised = StandardScaler().fit_transform(features.values.to_numpy(float))
    numeric = weka.Table.numeric(standardised, features.table["label"])
    speakers = features.table["speaker"].to_numpy()
    held_out = np.isin(speakers, np.unique(speakers)[:3])

    nominal = assert_same_cuts(numeric)
    columns = assert_same_subset(nominal)
    for table in (numeric, nominal):
        selected = replace(table, X=table.X[:, columns], levels=table.levels[columns])
        assert_same_predictions(selected, held_out)
        assert_same_predictions(table, held_out)
