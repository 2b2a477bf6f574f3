"""The contract of a learner, for each that is shipped and for a toy one on each kind of input."""

import dataclasses
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import soundfile

import emolab
from emolab import catalog
from emolab.errors import UserError
from emolab.evaluation.choices import make_learner
from tests.evaluation import toy_learners
from tests.tiny_encoders import save_whisper

TOY = "tests.evaluation.toy_learners"
TRUST = [f"{TOY}.Linear"]
TWO_FOLDS = {"name": "speaker_kfold", "folds": 2}
QUICK = {"epochs": 4, "batch_size": 6, "projection": 32, "pooling": "mean", "refit": False}
MEMBERS = [
    {"features": "std.energy", "selector": "none", "classifier": {"name": "ridge", "alpha": 1.0}},
    {"features": "none", "learner": {"_target_": f"{TOY}.Ridge", "kind": "audio"}},
]


def toy(kind):
    return {"learner": {"_target_": f"{TOY}.Ridge", "kind": kind}}


#: The features and the settings of each.
LEARNERS = {
    "pipeline": ("std.energy", {"learner": "pipeline", "selector": "none", "classifier": "ridge"}),
    "head": ("whisper", {"learner": {"name": "head", **QUICK}}),
    "finetune": ("whisper", {"learner": {"name": "finetune", **QUICK}}),
    "ensemble": ("none", {"learner": {"name": "ensemble", "members": MEMBERS, "folds": 2}}),
    "toy on features": ("std.energy", toy("features")),
    "toy on audio": ("none", toy("audio")),
    "toy on frames": ("whisper", toy("frames")),
    "toy on text": ("none", toy("text")),
}


@dataclasses.dataclass
class Case:
    groups: str
    group_settings: dict
    settings: dict

    def features(self, table, **options):
        corpus = emolab.load_corpus(table, **options)
        # The toy transcripts give the labels away.
        return emolab.extract(
            corpus, self.groups, settings=self.group_settings, allow_confounds=True
        )

    def evaluate(self, features, **more):
        return emolab.evaluate(features, protocol=TWO_FOLDS, **self.settings, **more)


@pytest.fixture(scope="module", params=LEARNERS)
def case(request, tmp_path_factory):
    groups, settings = LEARNERS[request.param]
    group_settings = {}
    if request.param in ("head", "finetune"):  # a random encoder gives them too little to learn
        model = request.getfixturevalue("whisper_tiny")
        group_settings = {"whisper": {"model": model, "last_layer": 1, "precision": "float32"}}
    elif groups == "whisper":
        save_whisper(folder := tmp_path_factory.mktemp("encoder"))
        group_settings = {"whisper": {"model": str(folder), "precision": "float32"}}
    return Case(groups, group_settings, settings)


@pytest.fixture(scope="module")
def table(demo):
    rows = demo.table.groupby(["speaker", "label"]).head(2)[["file", "speaker", "label"]]
    rows = rows[rows["label"] != "happiness"].reset_index(drop=True)
    arousal = rows["label"].map({"anger": 0.9, "neutral": 0.5, "sadness": 0.1})
    noise = np.random.default_rng(0).normal(0, 0.03, len(rows))
    return rows.assign(transcript="I feel " + rows["label"], arousal=arousal + noise)


def numbers(predictions):
    return predictions.filter(regex="^(p_|predicted_|arousal$)").to_numpy(dtype=float)


def test_every_shipped_learner_is_under_the_contract():
    assert set(catalog.choices("learner")) <= set(LEARNERS)


def test_it_learns_classes_and_no_result_depends_on_the_jobs(case, table):
    features = case.features(table)
    evaluation = case.evaluate(features, jobs=1)
    assert evaluation.score > 0.45  # chance is a third
    np.testing.assert_allclose(numbers(evaluation.results[0].outputs).sum(axis=1), 1, atol=1e-5)
    assert case.evaluate(features, jobs=2).predictions.equals(evaluation.predictions)
    explanation = emolab.explain(evaluation, clips=0)
    reads_features = evaluation.learner.reads == ("features",)
    assert ("group_importance" in explanation.tables) == reads_features
    assert ("only feature columns" in explanation.why_no_importance) != reads_features


def test_it_learns_ratings(case, table):
    assert case.evaluate(case.features(table, targets=["arousal"])).score > 0.3


def test_the_test_rows_change_neither_the_fit_nor_one_another(case, table, demo):
    tested = table["speaker"].isin(["f1", "m1"]).to_numpy()
    others = tested & (table.index % 2 == 1)
    changed = table.copy()
    changed.loc[tested, "label"] = np.roll(table["label"][tested], 2)
    spare = demo.table.query("label == 'happiness'")["file"][: others.sum()]
    changed.loc[others, "file"], changed.loc[others, "transcript"] = spare.to_numpy(), "ppp"
    outputs = []
    for rows in (table, changed):
        data = case.features(rows.assign(key=[f"row {n:02}" for n in rows.index]))
        in_order = np.argsort(data.table["key"].to_numpy())
        predictor = make_learner(data.corpus, **case.settings).fit(data.subset(in_order[~tested]))
        outputs.append(numbers(predictor.predict(data.subset(in_order[tested]))))
    before, after = outputs
    np.testing.assert_allclose(after[~others[tested]], before[~others[tested]], atol=1e-5)
    assert not np.allclose(after[others[tested]], before[others[tested]], atol=1e-5)


def test_conditions_and_augmentation_alter_what_it_reads(case, table):
    features, noise = case.features(table), {"name": "noise", "curve": []}
    plain, altered = case.evaluate(features), case.evaluate(features, augmentation="telephone")
    evaluation = case.evaluate(features, conditions=[noise])
    assert evaluation.predictions.equals(plain.predictions)
    [in_noise] = evaluation.results[0].probe_results[-1].values()
    same_in_noise = np.allclose(numbers(in_noise), numbers(plain.results[0].outputs))
    assert same_in_noise == (plain.learner.reads == ("text",))
    assert not altered.predictions.equals(plain.predictions)


@pytest.mark.parametrize("targets", [None, ["arousal"]])
def test_a_saved_model_predicts_as_the_fold_did(case, table, tmp_path, targets):
    tested = table["speaker"].isin(["f1", "m1"]).to_numpy()
    features = case.features(table.assign(fold=np.where(tested, "test", "train")), targets=targets)
    fold = emolab.evaluate(features, **case.settings).results[0].outputs
    emolab.train(features.take(~tested), **case.settings).save(tmp_path / "m")
    model, corpus = emolab.load_model(tmp_path / "m", trust=TRUST), features.corpus.take(tested)
    np.testing.assert_allclose(numbers(model.predict(corpus)), numbers(fold), atol=1e-5)
    test = emolab.test(model, corpus)
    np.testing.assert_allclose(numbers(test.results[0].outputs), numbers(fold), atol=1e-5)
    if model.reads != ("text",):
        row = model.predict_samples(*soundfile.read(corpus.table["file"][0], dtype="float32"))
        np.testing.assert_allclose(numbers(row.to_frame().T), numbers(fold)[:1], atol=1e-5)


def test_it_is_tuned(case, table):
    search = {"classifier": {"ridge": {"alpha": [0.1, 10.0]}}}
    settings = {"search": search, "trials": 2, "search_folds": 2, "holdout": 0.5, **case.settings}
    tuning = emolab.tune(case.features(table), protocol=TWO_FOLDS, **settings)
    assert len(tuning.evaluation.predictions) == len(table) / 2
    assert ("classifier" in tuning.winner) == (case.settings["learner"] == "pipeline")


def test_the_commands_take_a_learner_of_one_s_own(project, table):
    Path("mine/learner").mkdir(parents=True)
    Path("mine/search").mkdir()
    Path("mine/learner/toy.yaml").write_text(f"_target_: {TOY}.Ridge\nkind: audio\npenalty: 1.0")
    Path("mine/search/toy.yaml").write_text("learner: {toy: {penalty: [0.1, 1000.0]}}")
    table.to_csv("m.csv", index=False)
    line = "--config-dir mine dataset=m.csv dataset.columns.label=label features=std.zcr"
    project(f"{line} -m learner=pipeline,toy selector=none")
    pipeline, own = sorted(project.scored(), key=lambda run: run.data.tags["sweep_position"])
    assert "learner" not in pipeline.data.params and "classifier" not in own.data.params
    assert own.info.run_name.endswith("/toy/path=m.csv/columns=label:label")
    project(f"experiment={own.info.run_id}")
    assert project.scored()[-1].data.metrics == own.data.metrics
    assert "reads audio" in project(f"explain {own.info.run_id} out=page.html clips=0")
    with pytest.raises(UserError, match="selector has no effect on learner=toy"):
        project(f"{line} learner=toy selector=none")

    project(f"tune {line} learner=toy trials=3 holdout=0.3 out=tuned.yaml name=tuning")
    assert project.table(project.scored()[-1], "trials.csv")["toy.penalty"].nunique() == 2
    project("train experiment=tuned.yaml features=none")
    with pytest.raises(UserError, match=rf"trust=\[{TOY}.Linear\]"):
        project(f"predict model=model.emolab input={table['file'][0]}")
    project(f"predict model=model.emolab input={table['file'][0]} trust=[{TOY}.Linear] out=p.csv")
    [folder] = Path("mlruns/models").glob("*/artifacts")
    served = mlflow.pyfunc.load_model(str(folder)).predict([table["file"][0]])
    np.testing.assert_allclose(numbers(served), numbers(pd.read_csv("p.csv")))


def test_a_long_recording_is_labelled_from_its_pieces(table, tmp_path):
    features = emolab.extract(emolab.load_corpus(table), "none")
    model, pause = emolab.train(features, **toy("audio")), np.zeros(5 * 16_000)
    clips = [soundfile.read(file)[0] for file in table["file"][:6]]
    soundfile.write(
        tmp_path / "long.wav", np.hstack([np.r_[clip, pause] for clip in clips]), 16_000
    )
    pieces = model.predict(tmp_path / "long.wav")
    assert len(pieces) >= 6
    again = model.predict(pieces[["file", "start", "end"]])
    np.testing.assert_allclose(numbers(pieces), numbers(again), atol=1e-3)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (lambda task, n: np.zeros((n, 3)), "must return task.outputs"),
        (lambda task, n: task.outputs(np.ones((n + 1, 3)) / 3), "predictions for"),
        (lambda task, n: task.outputs(np.ones((n, 3))), "sum to 1"),
        (lambda task, n: task.outputs(np.zeros(n)), "a probability for each class"),
        (lambda task, n: task.outputs(np.full((n, 3), np.nan)), "not finite"),
    ],
)
def test_predictions_that_cannot_be_scored_are_refused(table, monkeypatch, outputs, message):
    monkeypatch.setattr(toy_learners.Linear, "predict", lambda p, rows: outputs(p.task, len(rows)))
    features = emolab.extract(emolab.load_corpus(table), "none", allow_confounds=True)
    with pytest.raises(UserError, match=message):
        emolab.evaluate(features, **toy("text"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (toy("frames"), "needs one speech encoder"),
        (toy("text"), "no column `transcript`"),
        (toy("features"), "features=none"),
        (toy("audio") | {"classifier": "ridge"}, "a step of learner=pipeline"),
        ({"learner": object()}, "a name or an emolab.Learner"),
    ],
)
def test_a_learner_that_cannot_work_is_refused(demo, settings, message):
    with pytest.raises(UserError, match=message):
        emolab.evaluate(emolab.extract(demo, "none"), **settings)
