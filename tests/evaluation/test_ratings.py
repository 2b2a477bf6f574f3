import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mean_absolute_error, root_mean_squared_error
from sklearn.neighbors import KNeighborsRegressor

import emolab
from emolab.errors import UserError
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.comparison import paired_difference
from emolab.evaluation.tasks.ratings import Ratings
from tests.tables import blobs, features_of

TASK = Ratings(("a",))


def lin(x, y):
    """Lin's (1989) definition: one less the mean squared distance over that expected by chance."""
    x, y = np.asarray(x), np.asarray(y)
    return 1 - np.mean((x - y) ** 2) / np.mean((x[:, None] - y) ** 2)


@given(st.integers(0, 99), st.floats(-1e4, 1e4))
def test_scores_equal_their_definitions_and_skip_blanks(seed, offset):
    rng = np.random.default_rng(seed)
    x = offset + rng.normal(size=30)
    y = offset + 0.4 + 0.6 * (x - offset) + rng.normal(size=30)
    table = pd.DataFrame({"a": np.r_[x, np.nan], "predicted_a": np.r_[y, 9]})
    expected = {
        "ccc": lin(x, y),
        "pearson": stats.pearsonr(x, y).statistic,
        "rmse": root_mean_squared_error(x, y),
        "mae": mean_absolute_error(x, y),
    }
    assert {key: TASK.scores(table)[key] for key in expected} == pytest.approx(expected)


def simulated(rng, speakers, noise=0.7, each=25):
    """Speakers differ in how they are rated, and the model is biased for each in its own way."""
    who = np.repeat(np.arange(speakers), each)
    x = rng.normal(0, 0.4, speakers)[who] + rng.normal(size=len(who))
    y = 0.7 * x + rng.normal(0, 0.4, speakers)[who] + rng.normal(0, noise, len(who))
    return pd.DataFrame({"speaker": who.astype(str), "a": x, "predicted_a": y})


@pytest.mark.parametrize("speakers", [3, 6, 10, 30])
def test_the_interval_covers_the_truth(speakers):
    rng, variance = np.random.default_rng(0), 1 + 0.4**2
    truth = 2 * 0.7 * variance / (variance * (1 + 0.7**2) + 0.4**2 + 0.7**2)
    intervals = [Scored(TASK, simulated(rng, speakers)).interval for _ in range(200)]
    assert 0.92 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.99


def test_the_paired_test_equals_trying_every_swap():
    rng = np.random.default_rng(0)
    a = simulated(rng, 6)
    b = a.assign(predicted_a=a["a"] * 0.7 + rng.normal(0, 0.7, len(a)))

    def difference(swapped):
        rows = a["speaker"].isin(swapped)
        ours, theirs = (
            np.where(rows, p["predicted_a"], q["predicted_a"]) for p, q in [(a, b), (b, a)]
        )
        return lin(a["a"], ours) - lin(a["a"], theirs)

    swaps = [s for k in range(7) for s in itertools.combinations("012345", k)]
    expected = np.mean([abs(difference(s)) >= abs(difference(())) - 1e-12 for s in swaps])
    assert paired_difference(b, a, TASK)[::3] == pytest.approx((difference(()), expected))


def rated(shuffled=False, rows=240):
    X, y, speakers = blobs(rows)
    rng = np.random.default_rng(0)
    a, b = 4 + X[:, 0] / 3, np.where(np.arange(rows) % 4, 4 + X[:, 1] / 3, np.nan)
    a, b = (rng.permutation(a), rng.permutation(b)) if shuffled else (a, b)
    return features_of(X, y, speakers, targets=["a", "b"], a=a, b=b)


@pytest.mark.parametrize(
    "steps",
    [
        {"selector": {"name": "sffs", "n_features": 3}},
        {"selector": "cfs", "classifier": "svm", "normalization": "speaker"},
        {"selector": "cfs", "discretization": "quantile", "classifier": KNeighborsRegressor()},
    ],
)
def test_ratings_are_learned_and_shuffled_ones_are_not(steps):
    real, shuffled = (emolab.evaluate(rated(kind), jobs=1, **steps) for kind in (False, True))
    assert min(real.scores["ccc/a"], real.scores["ccc/b"]) > 0.8
    assert real.tables["by_target"]["ratings"].tolist() == [240, 180]
    assert abs(shuffled.score) < 0.12


def test_shuffled_ratings_stay_near_zero_through_tuning():
    assert abs(emolab.tune(rated(shuffled=True), trials=6, jobs=1).evaluation.score) < 0.12


def test_the_class_s_mean_comes_from_the_training_speakers():
    features = rated()
    table = features.table
    guesses = [
        table["a"][(table["speaker"] != speaker) & (table["label"] == label)].mean()
        for speaker, label in zip(table["speaker"], table["label"], strict=True)
    ]
    by_target = emolab.evaluate(features, selector="none", jobs=1).tables["by_target"]
    assert by_target.loc["a", "class_mean_ccc"] == pytest.approx(lin(table["a"], guesses))


@pytest.mark.parametrize(
    "steps",
    [
        {"discretization": "mdl"},
        {"balancing": "smote"},
        {"classifier": "gaussian"},
        {"classifier": "logistic"},
    ],
)
def test_a_step_that_needs_classes_is_refused(steps):
    with pytest.raises(UserError, match="needs classes"):
        emolab.evaluate(rated(), **steps)


def test_the_ceiling_scores_raters_and_model_against_the_same_consensus():
    corpus = emolab.load_corpus("demo", targets=["arousal"])
    run = emolab.evaluate(emolab.extract(corpus, "std.pitch"), selector="none", jobs=1)
    wide = corpus.judgements.pivot(index="item", columns="rater", values="arousal")
    predicted = run.predictions.set_index("item")["predicted_arousal"][wide.index]
    others = np.concatenate([wide.drop(columns=rater).mean(axis=1) for rater in wide])
    expected = [lin(others, wide.T.to_numpy().ravel()), lin(others, np.tile(predicted, 3))]
    assert run.tables["ceiling"].loc["arousal", ["raters", "model"]].tolist() == pytest.approx(
        expected
    )


def test_the_ceiling_is_averaged_over_held_out_corpora_as_the_score_is(demo):
    rng = np.random.default_rng(0)
    table = demo.table[["file", "speaker"]].assign(corpus=demo.table["sex"])
    is_male = (table["corpus"] == "male").to_numpy()
    truth = rng.normal(size=120) + 3 * is_male
    table["r1"], table["r2"] = truth + rng.normal(size=(2, 120))
    corpus = emolab.load_corpus(table, targets={"arousal": ["r1", "r2"]}, scale=[-9, 9])
    features = emolab.extract(corpus, "std.pitch")
    each = {
        name: lin(np.r_[rows["r1"], rows["r2"]], np.r_[rows["r2"], rows["r1"]])
        for name, rows in table.groupby("corpus")
    }
    for protocol, expected in [
        ("leave_corpus_out", np.mean(list(each.values()))),
        ({"name": "cross_corpus", "test": "male"}, each["male"]),
    ]:
        run = emolab.evaluate(features, protocol=protocol, selector="none")
        ceiling = run.tables["ceiling"].loc["arousal"]
        assert ceiling[["raters", "raters_on_all"]].tolist() == pytest.approx([expected] * 2)
        assert ceiling["alpha"] == pytest.approx(expected, abs=0.02)
