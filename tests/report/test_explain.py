"""`explain` on made-up tables, where it is known what carries the label."""

import dataclasses
import io

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import recall_score
from sklearn.svm import LinearSVC

import emolab
from emolab.corpora.corpus import Corpus
from emolab.datasets.importance import column_groups
from emolab.diagnostics.error_clips import with_audio
from emolab.evaluation.predictions import infer_task
from emolab.evaluation.scoring import Scored
from emolab.report.figures import scatter_figure
from emolab.report.sections import calibration_verdicts
from emolab.report.summary import format_tables
from tests.tables import prepare


def features_with(values, targets=None, **columns):
    table = pd.DataFrame({"file": [f"{row}.wav" for row in range(len(values))], **columns})
    return emolab.extract(prepare("made", Corpus("made", table, values), targets=targets))


def planted(speakers, noise=20, rated=False):
    """Five near copies of one cue, the last of them upside down, between two groups of noise."""
    rng, high = np.random.default_rng(0), np.arange(120) % 2
    cue = 3 * high[:, None] + rng.normal(size=(120, 1)) + 0.1 * rng.normal(size=(120, 5))
    blocks = {
        "before": rng.normal(size=(120, noise)),
        "cue": cue * [1, 1, 1, 1, -1],
        "after": rng.normal(size=(120, 5)),
    }
    values = pd.concat(
        [pd.DataFrame(X).add_prefix(f"{name}_") for name, X in blocks.items()], axis=1
    )
    truth = {"targets": ["arousal"], "arousal": cue[:, 0]} if rated else {}
    return features_with(
        values, label=np.where(high, "up", "down"), speaker=speakers.astype(str), **truth
    )


MIXED, OF_ONE_CLASS = np.arange(120) // 30, np.arange(120) % 6


@pytest.mark.parametrize(
    ("features", "settings"),
    [
        (
            (MIXED,),
            {
                "classifier": "naive_bayes",
                "protocol": {"name": "speaker_kfold", "folds": 2, "repeats": 2},
            },
        ),
        ((MIXED,), {"selector": {"name": "sffs", "n_features": 3}, "normalization": "speaker"}),
        (
            (MIXED,),
            {
                "classifier": ExtraTreesClassifier(10),
                "adaptation": {"name": "unlabelled", "shares": "even"},
            },
        ),
        ((MIXED,), {"classifier": LinearSVC()}),
        ((OF_ONE_CLASS,), {"classifier": "ridge"}),
        ((MIXED, 20, True), {}),
    ],
)
def test_the_group_that_carries_the_label_is_found_with_its_sign(features, settings):
    evaluation = emolab.evaluate(planted(*features), jobs=1, **{"selector": "none"} | settings)
    tables = emolab.explain(evaluation, jobs=1).tables
    groups, effects = tables["group_importance"], tables["effects"]
    assert groups.index[0] == "cue"
    assert groups["low"]["cue"] > 0.1 > groups["fall"].drop("cue").abs().max()
    assert groups["folds_hurt"]["cue"] == len(evaluation.results)
    for output, own in effects.query("effect != 0").groupby("output"):
        cues = own.query("group == 'cue'")
        signs = np.where(cues["feature"] == "cue_4", -1, 1) * (-1 if output == "down" else 1)
        assert own["group"].iloc[0] == "cue"
        assert np.sign(cues["effect"]).tolist() == signs.tolist()
        assert np.sign(cues["median"] - cues["median_elsewhere"]).tolist() == signs.tolist()


def test_noise_that_was_learnt_by_heart_does_not_matter():
    features = planted(MIXED, noise=1000)
    evaluation = emolab.evaluate(features, selector="none", classifier=LinearSVC(), jobs=1)
    noise = emolab.explain(evaluation, jobs=1).tables["group_importance"].loc["before"]
    assert noise["low"] < 0 < noise["high"]


def test_a_linear_model_s_effect_is_its_slope_per_standard_deviation():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(600, 2)) * [10, 1], columns=["a", "b"])
    truth = {
        "targets": ["y"],
        "y": 0.2 * values["a"] - 0.5 * values["b"],
        "speaker": np.arange(600) % 3,
    }
    evaluation = emolab.evaluate(features_with(values, **truth), selector="none", jobs=1)
    assert emolab.explain(evaluation, jobs=1).tables["effects"]["effect"].tolist() == pytest.approx(
        [2, -0.5], rel=0.1
    )


@pytest.mark.parametrize(
    ("names", "starts", "expected"),
    [
        (
            "std.pitch.a std.pitch.b std.zcr.a std.zcr.b vq.a vq.b",
            [],
            {"std.pitch": 2, "std.zcr": 2, "vq": 2},
        ),
        ("w.layer1.mean.0 w.layer1.sd.0 w.layer2.mean.0", [], {"w.layer1": 2, "w.layer2": 1}),
        ("mfcc1 mfcc2 F0_mean F0_sd F1_mean", [], {"mfcc": 2, "F0": 2, "F1": 1}),
        ("a1 a2 ab b", ["a", "ab"], {"a": 2, "ab": 1, "others": 1}),
        (
            " ".join(f"f{n}" for n in range(48)),
            [],
            {f"f{n} … f{n + 1}": 2 for n in range(0, 48, 2)},
        ),
    ],
)
def test_columns_are_grouped_by_their_names(names, starts, expected):
    values = pd.DataFrame(
        np.random.default_rng(0).random((4, len(names.split()))), columns=names.split()
    )
    groups = column_groups(features_with(values, label=[*"abab"], speaker=[*"1122"]), starts)
    assert {name: len(columns) for name, columns in groups.items()} == expected


def test_a_clip_is_its_own_segment_and_channel(tmp_path):
    time = np.arange(40 * 16000) / 16000
    hz = np.where(time < 1, 200, 400)[:, None] * [1, 2]
    soundfile.write(
        file := tmp_path / "call.wav", 0.3 * np.sin(2 * np.pi * hz * time[:, None]), 16000
    )
    rows = pd.DataFrame({"file": [str(file)] * 2 + [str(tmp_path / "gone.wav")], "speaker": "a"})
    rows = rows.assign(start=[0, 1, np.nan], end=[1, np.nan, np.nan], channel=["0", "1", ""])
    errors = with_audio(rows[[]], rows)
    for mp3, seconds, pitch in zip(errors["mp3"][:2], (1, 30), (200, 800), strict=True):
        samples, rate = soundfile.read(io.BytesIO(mp3))
        assert len(samples) / rate == pytest.approx(seconds, abs=0.15)
        assert np.abs(np.fft.rfft(samples[:rate])).argmax() == pitch
        assert len(mp3) < 6000 * seconds
    assert errors["mp3"][2] is None
    assert errors["place"][0] == "call.wav, from 0.00 s to 1.00 s, channel 0, speaker a"


def test_the_page_scores_each_class_and_says_what_groups_leave_out(tmp_path):
    rows = np.arange(120)
    labels, values = np.array(list("abc"))[rows % 3], np.random.default_rng(0).normal(size=(120, 3))
    features = features_with(
        pd.DataFrame(values + rows[:, None] % 3).add_prefix("x"),
        label=labels,
        speaker=(rows // 30).astype(str),
        age=(20 + rows // 30).astype(str),
        room=np.where((labels != "c") & (rows % 2 == 0), "hall", "booth"),
    )
    run = emolab.evaluate(features, selector="none", classifier="ridge", jobs=1)
    explanation = emolab.explain(run, by=["age", "room"], importance=False)
    truth = recall_score(labels, run.predictions["predicted"], average=None)
    np.testing.assert_allclose(explanation.tables["by_class"]["recall"], truth)
    assert explanation.figures()["groups"]["by_room"].axes[0].get_title() == "By room, on a, b"
    explanation.save(tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text()
    assert "By class, in percent" in text and "No gap can be tested" in text
    assert format_tables(run.task, run.tables).popitem()[1].columns[0] == "true \\ predicted"


def test_a_direction_that_contradicts_the_medians_is_marked(tmp_path):
    """The model subtracts `noise` from `mixed`, although `noise` is higher where the rating is."""
    signal, noise = np.random.default_rng(0).normal(size=(2, 300))
    values = pd.DataFrame({"mixed": 2 * signal + noise, "noise": noise + 0.5 * signal})
    features = features_with(values, targets=["y"], y=signal, speaker=np.arange(300) % 3)
    run = emolab.evaluate(features, selector="none", jobs=1)
    emolab.explain(run, jobs=1).save(tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text()
    assert "lower, contrary to the medians" in text and "higher, contrary" not in text
    assert "to correct for others" in text


def test_the_scatter_has_the_table_s_score_when_corpora_are_held_out():
    rng, corpus = np.random.default_rng(0), np.repeat(["a", "b"], 50)
    truth = rng.normal(size=100) + 3 * (corpus == "b")
    table = pd.DataFrame({"y": truth, "predicted_y": truth + rng.normal(size=100)})
    run = Scored(infer_task(table), table.assign(corpus=corpus, fold=corpus))
    assert run.score < run.task.scores(table)["ccc"] - 0.1
    assert scatter_figure(run).axes[0].get_title() == f"y: CCC {run.score:.3f}"


def test_confidence_is_judged_against_accuracy():
    run = emolab.evaluate(planted(MIXED), selector="none", classifier="ridge", jobs=1)
    explanation = emolab.explain(run, importance=False, clips=0)

    def verdict(confidence):
        labels = np.where(np.arange(200) < 150, "a", "b")
        table = pd.DataFrame(
            {"label": labels, "predicted": "a", "p_a": confidence, "p_b": 1 - confidence}
        )
        changed = dataclasses.replace(explanation, scored=Scored(infer_task(table), table))
        return calibration_verdicts(changed.scored, changed.calibration)[0]

    assert "is overconfident" in verdict(0.95)
    assert "is underconfident" in verdict(0.55)
    assert "neither" in verdict(0.77)
