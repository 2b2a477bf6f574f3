"""On tiny encoders with random weights and synthetic audio: mechanics, and nothing on accuracy."""

import dataclasses
import functools
import itertools
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import soundfile

import emolab
from emolab._runtime import capacity
from emolab._runtime.files import cache_folder
from emolab._runtime.parallel import Workers, on_cores
from emolab.dsp.bandwidth import band_pass
from emolab.errors import UserError
from emolab.evaluation.choices import make_learner
from emolab.evaluation.tasks.ratings import Ratings
from emolab.features.group import Utterance
from emolab.features.groups.encoders import Encoder
from emolab.learners import costs
from emolab.learners.architecture import Backbone, FineTuned
from emolab.learners.frames import TrainingInputs
from emolab.learners.targets import score
from emolab.neural.checkpoints import WAVEFORM_TYPES
from tests.tiny_encoders import save_waveform_model, save_whisper

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
training = pytest.importorskip("emolab.neural.training")
heads = pytest.importorskip("tests.learners.heads")

QUICK = {"epochs": 3, "batch_size": 8, "learning_rate": 0.02, "projection": 16}
TWO_FOLDS = {"name": "speaker_kfold", "folds": 2}
SPEAKERS = ("f1", "f2", "f3", "m1", "m2", "m3")
BOTH = pytest.mark.parametrize("name", ["head", "finetune"])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    save_whisper(folder := tmp_path_factory.mktemp("encoder"))
    return folder


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Noise whose band depends on the class, which even a random encoder tells apart."""
    folder, random, rows = tmp_path_factory.mktemp("clips"), np.random.default_rng(0), []
    labels = {"anger": 9, "happiness": 7, "neutral": 5, "sadness": 1}
    for speaker, label, take in itertools.product(SPEAKERS, labels, range(5)):
        low = 600 * labels[label] * random.uniform(0.9, 1.1)
        samples = band_pass(random.normal(0, 0.1, random.integers(6000, 12000)), low, low + 900)
        soundfile.write(
            file := folder / f"{len(rows)}.wav",
            samples + random.normal(0, 0.003, len(samples)),
            16000,
        )
        rows.append((str(file), speaker, label, labels[label] + random.normal(0, 0.3), take))
    return pd.DataFrame(rows, columns=["file", "speaker", "label", "arousal", "take"])


@pytest.fixture(scope="module")
def table(clips):
    return clips[clips["take"] < 2].drop(columns="take")


@pytest.fixture(scope="module")
def extract(encoder):
    def features_of(table, model=encoder, **options):
        settings = {"whisper": {"model": str(model), "precision": "float32", "statistics": []}}
        corpus = emolab.load_corpus(table, **options)
        return emolab.extract(corpus, "whisper", settings=settings, bandwidth=None)

    return features_of


@pytest.fixture(scope="module")
def features(extract, table):
    return extract(table)


def learner(name, **settings):
    return {"name": name, **QUICK, **settings}


def fit(features, name, rows=None, **settings):
    return make_learner(features.corpus, learner=learner(name, **settings)).fit(
        features.subset(rows)
    )


def assert_same_weights(first, second):
    assert first.weights.keys() == second.weights.keys()
    for name, weights in first.weights.items():
        np.testing.assert_array_equal(weights, second.weights[name], err_msg=name)


def save_encoder(folder, kind):
    if kind == "whisper":
        return save_whisper(folder)
    save_waveform_model(folder, kind)
    if kind == "wav2vec2-bert":
        transformers.SeamlessM4TFeatureExtractor().save_pretrained(folder)


@BOTH
def test_shuffled_labels_give_chance(extract, clips, name):
    rows = clips[["file", "speaker", "label"]]
    shuffled = rows.assign(label=np.random.default_rng(0).permutation(rows["label"]))
    real, chance = (
        emolab.evaluate(extract(one), learner=learner(name, epochs=4), protocol=TWO_FOLDS).score
        for one in (rows, shuffled)
    )
    assert real > 0.8
    assert abs(chance - 0.25) < 0.12  # three standard errors


@BOTH
def test_a_test_speakers_labels_and_audio_change_no_weight(
    extract, table, clips, name, monkeypatch
):
    tested = (table["speaker"] == "f1").to_numpy()
    changed = table.copy()
    changed.loc[tested, "label"] = np.roll(table["label"][tested], 3)
    changed.loc[tested, "file"] = clips["file"].drop(table.index)[: tested.sum()].to_numpy()
    fitted, from_table = [], emolab.learners.predictor.TrainingProbe.__call__

    def record(probe, predictor, train, test):
        fitted.append(predictor)
        return from_table(probe, predictor, train, test)

    monkeypatch.setattr("emolab.learners.predictor.TrainingProbe.__call__", record)
    for rows in (table, changed):
        data = extract(rows.assign(fold=np.where(tested, "test", "train")))
        emolab.evaluate(data, learner=learner(name), jobs=1)
    assert_same_weights(*fitted)
    np.testing.assert_array_equal(fitted[0].scales, fitted[1].scales)


def test_validation_holds_out_whole_training_speakers(features):
    neural, rows = make_learner(features.corpus, learner="head"), features.subset()
    trained, held_out = neural._hold_out(rows, neural._targets(rows)[0])
    assert len(held_out) and len(trained) + len(held_out) == len(rows)
    assert set(rows.speakers[trained]).isdisjoint(rows.speakers[held_out])


def test_a_class_of_one_speaker_is_never_held_out(extract, table):
    rare = extract(table[(table["label"] != "anger") | (table["speaker"] == "f1")])
    for seed in range(6):
        neural, rows = make_learner(rare.corpus, learner="head", seed=seed), rare.subset()
        assert "f1" in rows.speakers[neural._hold_out(rows, neural._targets(rows)[0])[0]]


def test_threads_change_no_weight_and_the_seed_does(features, monkeypatch):
    monkeypatch.setattr(training, "CPU_GROUP_FRAMES", 70)
    alone = fit(features, "finetune", epochs=1)
    with on_cores(2):
        assert_same_weights(alone, fit(features, "finetune", epochs=1))
    other = make_learner(features.corpus, learner=learner("finetune", epochs=1), seed=1)
    with pytest.raises(AssertionError):
        assert_same_weights(alone, other.fit(features.subset()))


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2-bert", *WAVEFORM_TYPES])
def test_the_trunk_continues_the_frozen_layers_and_ignores_padding(kind, tmp_path):
    save_encoder(tmp_path, kind)
    group = Encoder(str(tmp_path), first_layer=2, precision="float32")
    clips = [np.random.default_rng(n).normal(0, 0.1, n).astype(np.float32) for n in (6000, 9000)]
    for layers in (1, 2):
        backbone = FineTuned(group, layers, None)
        # This conformer's convolution reads the padding, so its clips are compared alone.
        batch = clips[:1] if kind == "wav2vec2-conformer" else clips
        with torch.no_grad():
            outputs = backbone.trunk()(*training.to_batch([*backbone.encode(batch)], "cpu"))
        expected = group.frames(Utterance(clips[0]))
        np.testing.assert_allclose(outputs[0, :, : expected.shape[1]], expected, atol=0.01)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2-bert", "wav2vec2", "wavlm"])
def test_batches_as_on_a_gpu_give_the_features_of_single_clips(kind, tmp_path, demo, monkeypatch):
    save_encoder(tmp_path, kind)
    corpus = demo.take(demo.table.index % 30 == 0)
    group = Encoder(str(tmp_path), precision="float32")
    alone = emolab.extract(corpus, [group]).values
    sizes, pad = [], torch.nn.utils.rnn.pad_sequence
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("emolab.features.groups.encoders.resolve_device", lambda _: "cpu:0")
    monkeypatch.setattr("emolab.features.extraction._batches", lambda pending, _: [pending])
    monkeypatch.setattr(
        "emolab.neural.encoder.pad_sequence", lambda x, **o: sizes.append(len(x)) or pad(x, **o)
    )
    np.testing.assert_allclose(emolab.extract(corpus, [group]).values, alone, atol=1e-4)
    assert max(sizes) > 1


@pytest.mark.parametrize("kind", ["whisper", "wavlm", "wav2vec2-bert"])
def test_lora_trains_every_adapter_and_nothing_else(kind, tmp_path, extract, table):
    pytest.importorskip("peft")
    save_encoder(tmp_path, kind)
    data = extract(table[:16], tmp_path)
    predictor = fit(data, "finetune", lora_rank=2, epochs=1, validation=0)
    trunk = {name: w for name, w in predictor.weights.items() if name.startswith("trunk.")}
    assert trunk and all("lora_" in name for name in trunk)
    assert all(w.any() for w in trunk.values())  # half of them start at zero


def test_only_the_top_layers_are_trained(features):
    predictor = fit(features, "finetune", layers=1, epochs=1, validation=0)
    assert {n.split(".")[3] for n in predictor.weights if n.startswith("trunk.")} == {"0"}
    stock = FineTuned(features.groups[0], 1, None).trunk().state_dict()["stack.layers.0.fc1.weight"]
    assert (
        0 < abs(predictor.weights["trunk.stack.layers.0.fc1.weight"] - stock.numpy()).max() < 0.01
    )


def test_grouped_gradients_equal_those_of_one_backward_pass(features, monkeypatch):
    monkeypatch.setattr(training, "CPU_GROUP_FRAMES", 70)
    grouped = fit(features, "finetune", epochs=1, validation=0)
    monkeypatch.setattr(training, "CPU_GROUP_FRAMES", np.inf)
    whole = fit(features, "finetune", epochs=1, validation=0)
    rows = features.subset()
    np.testing.assert_allclose(*(p.predict(rows).iloc[:, 1:] for p in (grouped, whole)), atol=1e-3)


def test_the_ccc_loss_is_one_minus_the_tasks_ccc():
    ratings, outputs = np.random.default_rng(0).normal(1, 2, (2, 20, 2))
    ratings[:5, 0] = np.nan
    tensors = map(torch.tensor, (outputs, np.nan_to_num(ratings), 1.0 * ~np.isnan(ratings)))
    task = Ratings(("a", "b"))
    expected = score(task, pd.DataFrame(ratings, columns=["a", "b"]), task.outputs(outputs))
    assert training.ccc_loss(*tensors).item() == pytest.approx(1 - expected, abs=1e-5)


def test_vote_shares_and_class_weights_enter_the_loss(features):
    shares = np.random.default_rng(0).dirichlet(np.ones(4), len(features.table))
    voted = features.table.assign(
        **{f"share_{name}": shares[:, n] for n, name in enumerate(features.task.names)}
    )
    rows = dataclasses.replace(
        features, corpus=dataclasses.replace(features.corpus, table=voted)
    ).subset()

    def weights(choice):
        neural = make_learner(features.corpus, learner=learner("head", class_weights=choice))
        return neural._targets(rows)[0].objective.weights

    np.testing.assert_allclose(weights("none"), shares)
    np.testing.assert_allclose(weights("balanced").sum(axis=0), len(shares) / 4)
    ratios = weights({"anger": 3}) / shares
    np.testing.assert_allclose(ratios[:, 0], 3 * ratios[:, 1])


@pytest.mark.parametrize(("targets", "auxiliary"), [(None, "arousal"), (["arousal"], "label")])
def test_one_network_learns_classes_and_ratings(extract, table, targets, auxiliary):
    settings = learner("head", auxiliary=[auxiliary], epochs=8, validation=0)
    evaluation = emolab.evaluate(
        extract(table, targets=targets), learner=settings, protocol=TWO_FOLDS
    )
    assert evaluation.score > 0.7
    assert evaluation.tables["auxiliary"].loc[auxiliary, "score"] > 0.7


def test_training_stops_early_and_keeps_the_best_epoch(extract, table):
    noise = extract(table.assign(label=np.random.default_rng(1).permutation(table["label"])))
    settings = {"patience": 2, "refit": False}
    stopped = fit(noise, "head", epochs=40, **settings)
    losses = stopped.training_curves["validation_loss"]
    best = len(losses) - 2
    assert len(losses) < 40 and losses[best] < losses.min() + training.MIN_IMPROVEMENT
    assert_same_weights(stopped, fit(noise, "head", epochs=int(best), **settings))


def test_frames_are_encoded_once_for_all_folds_and_runs(
    extract, table, encoder, tmp_path, monkeypatch, capsys
):
    encoded, encode = [], Backbone.encode
    monkeypatch.setattr(
        Backbone, "encode", lambda b, batch: encoded.extend(batch) or encode(b, batch)
    )
    data = extract(table, shutil.copytree(encoder, tmp_path / "copy"))
    for dropout in (0.1, 0.2):
        settings = learner("head", dropout=dropout, epochs=2)
        emolab.evaluate(data, learner=settings, protocol=TWO_FOLDS, jobs=1)
    assert len(encoded) == len(table)
    assert capsys.readouterr().err.count("Caching up to") == 1


def test_fine_tuning_draws_new_augmentation_in_each_epoch(features):
    plan = emolab.api.evaluating.EvaluationPlan.of(
        features.corpus, learner="finetune", augmentation={"name": "noise", "copies": 1}
    )
    data, _ = plan.prepare(features, Workers(1))
    inputs = TrainingInputs(data, np.arange(1), FineTuned(data.groups[0], 1, None), 10, 0)
    drawn = [inputs.draw(0, np.random.default_rng(epoch)).tobytes() for epoch in range(12)]
    altered = [frames for frames in drawn if frames != inputs.load(0).tobytes()]
    assert 2 < len(set(altered)) == len(altered) < len(drawn)


@BOTH
def test_an_interrupted_run_continues_from_its_last_epoch(features, name, monkeypatch):
    settings = {"learner": learner(name, patience=9), "protocol": TWO_FOLDS, "jobs": 1}
    epochs, train_epoch = [], training.Trainer._train_epoch

    def counted(trainer, epoch, stop_after=None):
        if len(epochs) == stop_after:
            raise KeyboardInterrupt
        epochs.append(epoch)
        return train_epoch(trainer, epoch)

    monkeypatch.setattr(training, "MAX_CHECKPOINT_SHARE", np.inf)
    monkeypatch.setattr(training.Trainer, "_train_epoch", counted)
    expected = emolab.evaluate(features, **settings)
    all_epochs, second_fold = epochs.copy(), [n for n, epoch in enumerate(epochs) if epoch == 1][2]
    epochs.clear()
    stop = functools.partialmethod(counted, stop_after=second_fold + 2)
    monkeypatch.setattr(training.Trainer, "_train_epoch", stop)
    with pytest.raises(KeyboardInterrupt):
        emolab.evaluate(features, **settings)
    monkeypatch.setattr(training.Trainer, "_train_epoch", counted)
    assert emolab.evaluate(features, **settings).predictions.equals(expected.predictions)
    assert epochs == all_epochs
    assert not any((cache_folder() / "checkpoints").iterdir())


def test_two_processes_train_the_same_network_as_one(features):
    pytest.importorskip("accelerate")
    # A head without dropout, whose random numbers are particular to each process.
    settings = {"head": heads.Mean, "epochs": 2, "refit": False}
    one, two = (fit(features, "finetune", processes=n, **settings) for n in (1, 2))
    pd.testing.assert_frame_equal(one.training_curves, two.training_curves, atol=1e-3)
    rows = features.subset()
    np.testing.assert_allclose(*(p.predict(rows).iloc[:, 1:] for p in (one, two)), atol=0.01)


def test_a_users_head_is_saved_as_safetensors_and_needs_trust(features, tmp_path):
    head = {"_target_": "tests.learners.heads.Mean", "_partial_": True, "bias": False}
    model = emolab.train(features, learner=learner("head", head=head))
    model.save(file := tmp_path / "m.emolab")
    assert "weights/0.safetensors" in zipfile.ZipFile(file).namelist()
    assert set(model.predictor.weights) == {"head.linear.weight", "offset", "scale"}
    with pytest.raises(UserError, match=r"trust=\[tests.learners.heads.Mean\]"):
        emolab.load_model(file)
    loaded = emolab.load_model(file, trust=[head["_target_"]])
    assert loaded.predict(features.corpus).equals(model.predict(features.corpus))


@BOTH
def test_silence_and_long_clips_get_a_prediction(features, name):
    predictor = fit(features, name, epochs=1, validation=0)
    clips = [np.zeros(800, np.float32), np.sin(np.arange(31 * 16000, dtype=np.float32))]
    rows = emolab.datasets.features.unlabelled_features(
        pd.DataFrame(index=range(2)), pd.DataFrame(index=range(2)), features.groups, samples=clips
    )
    silent, long = predictor.predict(rows.subset()).iloc[:, 1:].to_numpy()
    assert silent == pytest.approx(0.25) and long.sum() == pytest.approx(1) and long.std() > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epochs": 0}, "epochs must be a whole number from 1"),
        ({"learning_rate": "fast"}, "must be a number"),
        ({"pooling": "attention"}, "Did you mean 'attentive'"),
        ({"class_weights": {"angry": 2}}, "Did you mean 'anger'"),
        ({"auxiliary": ["arousl"]}, "Did you mean 'arousal'"),
        ({"auxiliary": ["speaker"]}, "columns of numbers"),
        ({"head": heads.NotFinite}, "not finite in epoch 1"),
        ({"head": heads.WrongShape}, "must return a tensor of shape"),
        ({"head": heads.Huge}, r"ran out of memory. One fit needs about .* Lower learner.batch"),
    ],
)
def test_a_mistake_gets_a_clear_message(features, settings, message):
    with pytest.raises(UserError, match=message):
        emolab.evaluate(features, learner=learner("head", **settings), jobs=1)


@pytest.mark.parametrize(
    ("target", "value", "message"),
    [
        ((costs, "_operations_per_second"), 1e3, r"about [\d,]+ days on 1 CPU.*max_hours"),
        ((capacity, "memory"), 1e8, "needs about .* of memory"),
        ((shutil, "disk_usage"), shutil._ntuple_diskusage(1, 1, 1000), "frames of 48 clips need"),
    ],
)
def test_work_that_cannot_be_done_here_is_refused_before_encoding(
    extract, table, encoder, tmp_path, monkeypatch, target, value, message
):
    data = extract(table, shutil.copytree(encoder, tmp_path / "copy"))
    monkeypatch.setattr(*target, lambda *_: value)
    monkeypatch.setattr(Backbone, "encode", lambda *_: pytest.fail("it started"))
    with pytest.raises(UserError, match=message):
        emolab.evaluate(data, learner="finetune", jobs=1)


def test_a_missing_device_is_refused(monkeypatch):
    monkeypatch.setattr("emolab.neural.devices.accelerator", lambda: ("cpu", 0))
    with pytest.raises(UserError, match="Cannot use the device cuda: torch finds no GPU"):
        emolab.use_device("cuda")


def test_the_layer_curve_equals_a_run_on_each_layer(table, encoder):
    def evaluate(layers, **options):
        settings = {"whisper": {"model": str(encoder), **layers}}
        features = emolab.extract(emolab.load_corpus(table), "whisper", settings=settings)
        steps = {"selector": "none", "classifier": "ridge", "augmentation": "telephone"}
        return emolab.evaluate(features, protocol=TWO_FOLDS, **steps, **options)

    curve = evaluate({}, layer_curve=True).tables["layer_curve"]
    runs = {n: evaluate({"first_layer": n, "last_layer": n}) for n in (1, 2)}
    assert curve.T.to_dict("list") == {n: [run.score, *run.interval] for n, run in runs.items()}
    with pytest.raises(UserError, match="needs one encoder"):
        emolab.evaluate(emolab.extract(emolab.load_corpus(table), "std.zcr"), layer_curve=True)
