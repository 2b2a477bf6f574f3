"""Ensembles on the synthetic demo corpus, and their combination on simulated members."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

import emolab
from emolab.errors import UserError
from emolab.learners.combination import combine_classes, combine_ratings
from emolab.learners.members import resolve_members

TWO_FOLDS = {"name": "speaker_kfold", "folds": 2}
RIDGE = {"selector": "none", "classifier": "ridge"}
MEMBERS = [{"name": part, "features": f"std.{part}", **RIDGE} for part in ("energy", "zcr")]
BOTH = pytest.mark.parametrize("stacks", [False, True])


@BOTH
def test_a_confident_random_member_costs_under_a_point(stacks):
    random = np.random.default_rng(0)
    truth = np.eye(4)[random.integers(4, size=20_400)]
    logits = [1.5 * truth + random.normal(size=truth.shape), 5 * random.normal(size=truth.shape)]
    values = softmax(np.array(logits), axis=2)
    combination = combine_classes(values[:, :400], truth[:400], stacks=stacks, balanced=True)
    good, plain, combined = (
        np.mean(p.argmax(1) == truth[400:].argmax(1))
        for p in (values[0, 400:], values[:, 400:].mean(0), combination(values[:, 400:]))
    )
    assert plain < good - 0.1 and combined > good - 0.01


@BOTH
def test_independent_members_gain_and_a_random_rater_costs_no_ccc(stacks):
    def ccc(x, y):
        return 2 * np.cov(x, y)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)

    random = np.random.default_rng(0)
    truth = random.normal(5, 1, (20_400, 1))
    first, second, noise = random.normal(0, 0.7, (3, *truth.shape))
    for other, margin in ((truth + second, 0.05), (5 + 3 * noise, -0.01)):
        values = np.array([truth + first, other])
        combined = combine_ratings(values[:, :400], truth[:400], stacks=stacks)(values[:, 400:])
        alone = ccc(values[0, 400:, 0], truth[400:, 0])
        assert ccc(combined[:, 0], truth[400:, 0]) > alone + margin


@BOTH
def test_a_member_that_was_nearly_constant_in_the_inner_folds_is_not_amplified(stacks):
    random = np.random.default_rng(0)
    truth, noise = random.normal(0, 1, (2, 40, 1))
    values = np.array([truth + noise, 0.01 * (truth + random.normal(0, 2, truth.shape))])
    assert combine_ratings(values, truth, stacks=stacks).factors.max() <= 1.25


def test_shuffled_labels_give_chance_through_the_stacker(demo):
    rows = demo.table[["file", "speaker", "label"]]
    rows = rows.assign(label=np.random.default_rng(0).permutation(rows["label"]))
    learner = {"name": "ensemble", "members": MEMBERS, "combination": "stacker"}
    features = emolab.extract(emolab.load_corpus(rows), "none")
    assert abs(emolab.evaluate(features, learner=learner, protocol=TWO_FOLDS).score - 0.25) < 0.12


def test_each_member_scores_as_it_does_alone(demo):
    learner = {"name": "ensemble", "members": MEMBERS}
    ensemble = emolab.evaluate(emolab.extract(demo, "none"), learner=learner, protocol=TWO_FOLDS)
    alone = emolab.evaluate(emolab.extract(demo, "std.zcr"), protocol=TWO_FOLDS, **RIDGE)
    row = ensemble.tables["members"].loc["zcr"]
    assert [row["ua_recall"], row["low"], row["high"]] == [alone.score, *alone.interval]
    assert row["gain"] == pytest.approx(ensemble.score - alone.score)


def test_an_experiment_gives_its_features_steps_and_augmentation():
    best, _ = resolve_members(["best", "best_classic"])
    assert best["group"]["whisper"]["last_layer"] == 6
    assert (best["augmentation"], best["classifier"]) == ({"name": "mixed"}, {"name": "ridge"})
    assert resolve_members([best, _]) == [best, _]


def test_a_run_is_repeated_without_its_members_files(project):
    steps = "defaults: [{override /selector: none}, {override /classifier: ridge}]\n"
    for part in ("energy", "zcr"):
        Path(f"{part}.yaml").write_text(f"{steps}features: std.{part}\nclassifier: {{alpha: 2.0}}")
    line = "learner=ensemble learner.members=[energy.yaml,zcr.yaml] protocol=speaker_kfold"
    assert "ensemble minus member" in project(f"{line} protocol.folds=2")
    [run] = project.scored()
    assert run.info.run_name == "demo/none/ensemble/speaker_kfold/members=energy,zcr/folds=2"
    assert "ua_recall_by_member/zcr" in run.data.metrics
    Path("zcr.yaml").unlink()
    project(f"experiment={run.info.run_id}")
    assert project.scored()[-1].data.metrics == run.data.metrics


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (["best_classic"], "two members or more"),
        (["best_classic", "best_clasic"], "Did you mean 'best_classic'"),
        (["best_classic", "best_classic"], "name of its own"),
        (["best_classic", "yang_fig6"], "is a sweep"),
        ([MEMBERS[0], {"features": "std.zcr", "normalization": "speaker"}], "member2: A member"),
    ],
)
def test_unsuitable_members_are_refused(demo, members, message):
    with pytest.raises(UserError, match=message):
        emolab.evaluate(
            emolab.extract(demo, "none"), learner={"name": "ensemble", "members": members}
        )
