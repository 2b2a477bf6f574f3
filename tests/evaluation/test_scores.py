import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from emolab.errors import UserError
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.comparison import compare, holm, paired_difference
from emolab.evaluation.tasks.classes import Classes

TASK = Classes(("0", "1", "2"))


def ua_interval(predictions):
    return Scored(TASK, predictions).interval


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_scores_are_scikit_learn_s(pairs):
    table = pd.DataFrame(pairs, columns=["label", "predicted"])
    ours = TASK.scores(table)
    for average, prefix in [("macro", "ua"), ("weighted", "wa")]:
        precision, recall, f1, _ = precision_recall_fscore_support(
            *zip(*pairs, strict=True),
            labels=sorted(set(table["label"])),
            average=average,
            zero_division=0,
        )
        assert ours[f"{prefix}_recall"] == pytest.approx(recall)
        assert ours[f"{prefix}_precision"] == pytest.approx(precision)
        assert ours[f"{average}_f1"] == pytest.approx(f1)


def simulated(rng, skill):
    """Predictions whose chance of being right is `skill[speaker]`."""
    speakers = np.repeat(np.arange(len(skill)), 30)
    labels = np.arange(len(speakers)) % 3
    right = rng.random(len(speakers)) < np.asarray(skill)[speakers]
    return pd.DataFrame(
        {
            "file": [f"/audio/{row}.wav" for row in range(len(speakers))],
            "speaker": speakers.astype(str),
            "label": labels.astype(str),
            "predicted": np.where(right, labels, (labels + 1) % 3).astype(str),
        }
    )


@pytest.mark.parametrize(("speakers", "at_most"), [(2, 1), (3, 1), (10, 0.985), (30, 0.975)])
def test_intervals_cover_the_truth_with_uneven_speakers(speakers, at_most):
    rng = np.random.default_rng(0)
    pairs = [[simulated(rng, rng.uniform(0.4, 0.9, speakers)) for _ in "ab"] for _ in range(300)]
    intervals = [ua_interval(a) for a, _ in pairs]
    assert 0.92 <= np.mean([low <= 0.65 <= high for low, high in intervals]) <= at_most
    intervals = [paired_difference(a, b, TASK, test=False)[1:3] for a, b in pairs]
    assert 0.89 <= np.mean([low <= 0 <= high for low, high in intervals]) <= at_most


def test_a_perfect_score_is_not_certain():
    low, high = ua_interval(simulated(np.random.default_rng(0), [1.0] * 10))
    assert 0.95 < low < 0.99 < high == 1


def test_without_speakers_the_interval_is_the_binomial_one():
    table = simulated(np.random.default_rng(0), [0.7] * 40).assign(speaker="")
    low, high = ua_interval(table)
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.21 / 1200), rel=0.1)


def test_the_paired_test_equals_trying_every_swap():
    rng = np.random.default_rng(1)
    a, b = simulated(rng, [0.6] * 6), simulated(rng, [0.7] * 6)

    def difference(swapped):
        rows = a["speaker"].isin(swapped)
        first, second = a.mask(rows, b, axis=0), b.mask(rows, a, axis=0)
        return TASK.scores(second)["ua_recall"] - TASK.scores(first)["ua_recall"]

    swaps = [s for k in range(7) for s in itertools.combinations("012345", k)]
    expected = np.mean([abs(difference(s)) >= abs(difference(())) - 1e-12 for s in swaps])
    [row] = compare({"a": a, "b": b.sample(frac=1, random_state=0)}).to_dict("records")
    assert row["difference"] == pytest.approx(difference(()))
    assert row["p"] == pytest.approx(expected)
    assert row["low"] < row["difference"] < row["high"]


def test_equal_runs_do_not_differ_even_after_the_corpus_has_moved():
    a = simulated(np.random.default_rng(0), [0.6] * 4)
    moved = a.assign(file=a["file"].str.replace("/audio/", "D:\\data\\"))
    table = compare({"a": a, "b": moved, "c": a}, all_pairs=True)
    assert table[["difference", "low", "high", "p_holm"]].to_numpy().tolist() == [[0, 0, 0, 1]] * 3


@pytest.mark.parametrize("change", [lambda t: t[1:], lambda t: t.assign(label=t["predicted"])])
def test_other_test_items_are_refused(change):
    a = simulated(np.random.default_rng(0), [0.6] * 4)
    with pytest.raises(UserError, match="different test items"):
        compare({"a": a, "b": change(a)})


def test_holm_s_correction():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])
