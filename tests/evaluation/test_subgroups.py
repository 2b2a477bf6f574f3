import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from emolab.evaluation.predictions import infer_task
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.calibration import calibration_bins, calibration_error
from emolab.evaluation.statistics.subgroups import subgroup_gaps, to_subgroups
from emolab.report.verdicts import gap_verdicts


def scored(labels, right, **columns):
    table = pd.DataFrame(
        {"label": labels, "predicted": np.where(right, labels, "other"), **columns}
    )
    return Scored(infer_task(table), table)


def speakers_who_differ(rng, handicap=0.0):
    """Twelve speakers, each with their own accuracy, in two halves; `take` varies within each."""
    speaker, labels = np.repeat(range(12), 60), np.tile(["a", "b", "c"], 240)
    chance = rng.uniform(0.6, 0.9, 12)[speaker] - handicap * (speaker < 6)
    columns = {"half": np.where(speaker < 6, "x", "y"), "take": rng.choice(["1", "2"], 720)}
    return scored(labels, rng.random(720) < chance, speaker=speaker.astype(str), **columns)


def test_speakers_who_differ_by_chance_make_no_gap_and_a_handicap_does():
    rng = np.random.default_rng(0)

    def share_marked(handicap, trials):
        tables = (
            subgroup_gaps(speakers_who_differ(rng, handicap), ["half", "take"])
            for _ in range(trials)
        )
        return np.mean([(table["p_holm"] < 0.05).any() for table in tables])

    assert share_marked(0, 60) <= 0.05
    assert share_marked(0.35, 10) >= 0.9


def test_two_groups_are_one_test_and_single_speakers_none():
    table = subgroup_gaps(
        speakers_who_differ(np.random.default_rng(1), 0.35), ["half", "take", "speaker"]
    )
    half = table.query("column == 'half'")
    assert half["p_holm"].tolist() == pytest.approx(2 * half["p"])
    assert table.query("column == 'speaker'")["p"].isna().all()


def test_groups_are_compared_on_the_classes_that_they_share():
    labels = np.array([*"aabbcc"] * 4 + [*"aabb"] * 4)
    right = (labels != "c") & (np.arange(40) % 5 > 0)
    run = scored(labels, right, speaker=np.arange(40) // 4, sex=["f"] * 24 + ["m"] * 16)
    table, shared = subgroup_gaps(run, ["sex"]), run.predictions.query("label != 'c'")
    with pytest.warns(UserWarning, match="not in y_true"):
        truth = [
            balanced_accuracy_score(o["label"], o["predicted"]) for _, o in shared.groupby("sex")
        ]
    assert table["score"].tolist() == pytest.approx(truth)
    assert table["compared_on"].tolist() == [("a", "b")] * 2


def test_a_measure_is_cut_into_quarters_and_a_blank_is_no_group():
    ages = to_subgroups(pd.Series([*map(str, range(20, 40)), ""], name="age"))
    assert list(ages.categories) == ["20 to 24", "25 to 29", "30 to 34", "35 to 39"]
    assert ages.codes.tolist() == [*np.repeat(range(4), 5), -1]
    assert list(to_subgroups(pd.Series(["10", "9", "10"], name="take")).categories) == ["9", "10"]


def test_the_calibration_error_of_known_probabilities():
    sure = np.repeat([0.95, 0.65], 20)
    right = np.r_[np.arange(20) < 15, np.arange(20) < 13]
    table = pd.DataFrame(
        {"label": np.where(right, "a", "b"), "predicted": "a", "p_a": sure, "p_b": 1 - sure}
    )
    assert calibration_error(calibration_bins(Scored(infer_task(table), table))) == pytest.approx(
        0.1
    )
    assert calibration_bins(Scored(infer_task(table), table.assign(p_a=1.0, p_b=0.0))).empty


def verdict(run, column):
    [text] = gap_verdicts(run, subgroup_gaps(run, [column]))
    return text


def test_groups_of_one_speaker_are_named_as_untested():
    speaker, rows = np.repeat(range(10), 20), np.arange(200)
    age = np.array([31, 31, 32, 32, 21, 25, 26, 30, 34, 35])[speaker]
    right = np.where(age == 25, rows % 20 < 10, rows % 20 < 18)
    text = verdict(scored(np.tile(["a", "b"], 100), right, speaker=speaker, age=age), "age")
    assert "the weakest group is 25, with UA recall 50.0, which is 40.0 below" in text
    assert "6 of 8 groups are untested (21, 25, 26, 30, 34, 35)" in text
    assert "Among those tested (31, 32), no gap is significant" in text


def test_too_few_speakers_for_any_significant_gap_are_said():
    rows = np.arange(80)
    run = scored(np.tile(["a", "b"], 40), rows < 40, speaker=rows // 20, sex=rows // 40)
    assert "No gap can be significant" in verdict(run, "sex")


def test_a_class_that_is_left_out_is_named_with_the_weakest_speaker_on_all_classes():
    labels, speaker = np.array([*"aabbcc", *"aabb"]), [*"xxxxxx", *"yyyy"]
    text = verdict(scored(labels, [1, 1, 1, 1, 0, 0, 1, 1, 1, 0], speaker=speaker), "speaker")
    assert "the weakest group is y, with UA recall 75.0" in text
    assert "leave out c" in text
    assert "(as in by_speaker.csv), the weakest is x, with 66.7" in text


def test_the_weakest_speaker_is_named_even_if_too_small_to_be_shown():
    speaker = np.r_[np.repeat(range(60), 4), 60, 60]
    text = verdict(scored(np.tile(["a", "b"], 121), speaker < 60, speaker=speaker), "speaker")
    assert "of the 60 largest" in text and "the weakest is 60, with 0.0" in text
