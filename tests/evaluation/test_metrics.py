"""Any score as the primary metric."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr
from sklearn import metrics as sk

import emolab
from emolab.errors import UserError
from emolab.evaluation.scoring import Scored
from emolab.evaluation.statistics.subgroups import subgroup_gaps
from emolab.evaluation.tasks.classes import Classes
from emolab.evaluation.tasks.ratings import Ratings
from emolab.report.sections import importance_verdict
from emolab.report.verdicts import gap_verdicts
from tests.tables import blobs, features_of


def averaged(function, average):
    return lambda y, p: function(y, p, labels=sorted(set(y)), average=average, zero_division=0)


REFERENCE = {
    "ua_recall": averaged(sk.recall_score, "macro"),
    "wa_recall": sk.accuracy_score,
    "ua_precision": averaged(sk.precision_score, "macro"),
    "wa_precision": averaged(sk.precision_score, "weighted"),
    "macro_f1": averaged(sk.f1_score, "macro"),
    "weighted_f1": averaged(sk.f1_score, "weighted"),
    "ccc": lambda y, p: (
        2 * np.cov(y, p, ddof=0)[0, 1] / (y.var(ddof=0) + p.var(ddof=0) + (y - p).mean() ** 2)
    ),
    "pearson": lambda y, p: pearsonr(y, p).statistic,
    "rmse": sk.root_mean_squared_error,
    "mae": sk.mean_absolute_error,
}


def task_of(metric):
    task = Classes(("0", "1", "2")) if metric in Classes.metrics else Ratings(("a",))
    return task.with_metric(metric)


def reference(metric, table):
    [(truth, predicted)] = task_of(metric).columns.items()
    return REFERENCE[metric](table[truth], table[predicted])


def simulated(metric, rng, speakers, rows=40, truth_rng=None):
    """Speakers of uneven difficulty, with imbalanced classes or with ratings from 0 to 100."""
    who, truth_rng = np.repeat(np.arange(speakers), rows), truth_rng or rng
    skill = rng.uniform(0.3, 0.8, speakers)[who]
    if metric in Classes.metrics:
        label = truth_rng.choice(3, len(who), p=[0.6, 0.3, 0.1])
        guess = np.where(rng.random(len(who)) < skill, label, rng.choice(3, len(who)))
        return pd.DataFrame({"speaker": who, "label": label, "predicted": guess})
    rating = truth_rng.normal(50, 15, len(who))
    error = rng.normal(0, 5, speakers)[who] + rng.normal(0, 25, len(who)) * (1 - skill)
    return pd.DataFrame({"speaker": who, "a": rating, "predicted_a": rating + error})


def coverage(metric, speakers, trials):
    task, rng, covered = task_of(metric), np.random.default_rng(0), []
    sums = task.sums(simulated(metric, rng, speakers * trials))
    sums = sums.reshape(trials, speakers, 40, *sums.shape[1:]).sum(axis=2)
    truth = task.score(sums.sum(axis=(0, 1)))
    for sample in sums:
        total = sample.sum(axis=0)
        counts = total[:, 0][total[:, 0] > 0]
        low, high = task.interval(task.score(total), task.score(total - sample), counts)
        covered.append(low <= truth <= high)
    return np.mean(covered)


@pytest.mark.parametrize("metric", REFERENCE)
def test_intervals_cover_the_truth(metric):
    assert coverage(metric, 3, 400) >= 0.91
    assert 0.92 <= coverage(metric, 10, 400) <= 0.99


@pytest.mark.parametrize("metric", REFERENCE)
def test_scores_and_breakdowns_are_scikit_learn_s(metric):
    table = simulated(metric, np.random.default_rng(0), 3, rows=9)  # a speaker lacks a class
    scored = Scored(task_of(metric), table)
    assert scored.score == pytest.approx(reference(metric, table))
    assert scored.interval.low < scored.score < scored.interval.high
    expected = [reference(metric, rows) for _, rows in table.groupby("speaker")]
    assert scored.breakdown(table["speaker"])[metric].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["weighted_f1", "rmse"])
def test_the_paired_test_equals_trying_every_swap(metric):
    a, b = (
        simulated(metric, np.random.default_rng(seed), 4, truth_rng=np.random.default_rng(9))
        .rename_axis("file")
        .reset_index()
        for seed in (1, 2)
    )

    def difference(swapped):
        rows = a["speaker"].isin(swapped)
        return reference(metric, b.mask(rows, a, axis=0)) - reference(
            metric, a.mask(rows, b, axis=0)
        )

    swaps = [s for k in range(5) for s in itertools.combinations(range(4), k)]
    sizes = np.abs([difference(swapped) for swapped in swaps])
    [row] = emolab.compare({"a": a, "b": b}, metric=metric).to_dict("records")
    assert row["difference"] == pytest.approx(difference(()))
    assert row["p"] == pytest.approx(np.mean(sizes >= sizes[0] - 1e-12))
    assert row["high"] - row["difference"] == pytest.approx(row["difference"] - row["low"])


def test_subgroups_are_scored_on_the_utterances_of_their_shared_classes():
    table = simulated("macro_f1", np.random.default_rng(0), 4).astype(str)
    table["side"] = np.where(table["speaker"] < "2", "a", "b")
    table = table[(table["side"] == "b") | (table["label"] != "2")]
    a, b = (reference("macro_f1", rows[rows["label"] != "2"]) for _, rows in table.groupby("side"))
    gaps = subgroup_gaps(Scored(task_of("macro_f1"), table), ["side"])
    assert gaps["gap"].tolist() == pytest.approx([a - b, b - a])


def test_runs_with_different_metrics_are_compared_only_on_a_named_one():
    features = features_of(*blobs(rows=120, separation=0.4))
    settings = {"classifier": "naive_bayes", "protocol": {"name": "speaker_kfold", "folds": 2}}
    plain = emolab.evaluate(features, selector="none", jobs=1, **settings)
    selector = {"name": "sffs", "n_features": 2}
    f1 = emolab.evaluate(features, selector=selector, metric="weighted_f1", jobs=1, **settings)
    assert f1.score == f1.curve[2] == pytest.approx(reference("weighted_f1", f1.predictions))
    for compare in (emolab.compare, emolab.main_table):
        with pytest.raises(UserError, match="different primary metrics: ua_recall, weighted_f1"):
            compare({"plain": plain, "f1": f1})
    table = emolab.main_table({"plain": plain, "f1": f1}, metric="macro_f1")
    assert table.results["score"].tolist() == [plain.scores["macro_f1"], f1.scores["macro_f1"]]
    with pytest.raises(UserError, match="Unknown metric for classes 'rmse'"):
        emolab.evaluate(features, metric="rmse")


def test_a_lower_error_is_better():
    X, y, speakers = blobs(rows=160, columns=3, speakers=8)
    rating = 20 * X[:, 0] + np.random.default_rng(0).normal(0, np.where(speakers == 5, 9, 1))
    features = features_of(X, y, speakers, targets=["a"], a=rating)
    settings = {"selector": "none", "protocol": {"name": "speaker_kfold", "folds": 2}, "jobs": 1}
    search = {"classifier": {"ridge": {"alpha": [1e-4, 1e4]}}}
    search["starts"] = [{"classifier": "ridge", "ridge.alpha": 1e4}]
    tuning = emolab.tune(features, search=search, trials=2, metric="rmse", **settings)
    good, bad = tuning.evaluation, tuning.baseline
    assert tuning.winner["classifier"]["alpha"] == 1e-4
    assert tuning.gain.difference == pytest.approx(bad.score - good.score)
    assert tuning.gain.low > 1
    table = emolab.main_table({"bad": bad, "good": good})
    assert "good is significantly better than bad" in table.verdicts()[1]

    run = emolab.evaluate(features, metric="mae", **settings)
    explanation = emolab.explain(run, groups=["made.f0", "made.f1"], clips=0, jobs=1)
    importance = explanation.tables["group_importance"]
    assert "relies most on made.f0 (a rise of" in importance_verdict(run.task, importance)
    assert importance["folds_hurt"].iloc[0] == 2
    assert "weakest group is s5, with MAE" in gap_verdicts(explanation.scored, explanation.gaps)[0]
