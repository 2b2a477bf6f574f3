"""The neural learners, `layer_curve` and ready-made models beside the usual ways to do the same.

On a CPU the runs are small, since the peers would take days. With a GPU, fine-tuning takes all of
EmoDB, and the row gives both accuracies.
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from unittest import mock

import numpy as np
import torch
import transformers

import emolab
from benchmarks.processes import EMOLAB, cost
from benchmarks.timing import Limit, Row, cpu_seconds, wall_seconds
from emolab.dsp.audio import RATE, read_audio
from emolab.neural.devices import resolve_device
from emolab.neural.networks import PoolingHead
from emolab.neural.training import to_batch

WAV2VEC2 = "facebook/wav2vec2-base-960h"
FRAMES_ONLY = {"wav2vec2": {"model": WAV2VEC2, "statistics": [], "precision": "float32"}}
FIVE_FOLDS = {"name": "speaker_kfold", "folds": 5}
TEST_SPEAKERS = ["03", "08"]


def measure() -> Iterator[Row | Limit]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for row in (finetune, head, layers, ready_made, memory):
        yield row()


def emodb(every: int) -> emolab.Corpus:
    corpus = emolab.load_corpus("emodb")
    return corpus.take(corpus.table.index % every == 0)


@contextlib.contextmanager
def empty_cache() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, EMOLAB_CACHE=folder):
        yield folder


def finetune() -> Row:
    on_gpu = resolve_device() != "cpu"
    corpus, epochs, layers = emodb(1 if on_gpu else 13), 10 if on_gpu else 2, 6
    tested = corpus.table["speaker"].isin(TEST_SPEAKERS).to_numpy()
    train, test, scores = corpus.take(~tested), corpus.take(tested), {}
    learner = {"name": "finetune", "layers": layers, "epochs": epochs, "validation": 0}

    def ours() -> None:
        model = emolab.train(
            emolab.extract(train, "wav2vec2", settings=FRAMES_ONLY), learner=learner
        )
        scores["emolab"] = emolab.test(model, test).score

    def peer() -> None:
        scores["Trainer"] = _with_trainer(train, test, epochs, layers, folder)

    with empty_cache() as folder:
        our_seconds, peer_seconds = wall_seconds(ours), wall_seconds(peer)
    accuracy = ", ".join(f"{name} {100 * score:.1f}" for name, score in scores.items())
    return Row(
        f"Fine-tuning the top {layers} layers of wav2vec2-base, {len(train.table)} clips, {epochs} "
        f"epochs, on {resolve_device()}" + (f" (UAR: {accuracy})" if on_gpu else ""),
        "transformers' `Trainer`",
        peer_seconds,
        our_seconds,
        target=2,
    )


def _with_trainer(
    train: emolab.Corpus, test: emolab.Corpus, epochs: int, layers: int, folder: str
) -> float:
    """transformers' audio classification recipe, with emolab's batch size and learning rate."""
    classes = sorted(train.table["label"].unique())
    extractor = transformers.AutoFeatureExtractor.from_pretrained(WAV2VEC2)
    model = transformers.AutoModelForAudioClassification.from_pretrained(
        WAV2VEC2, num_labels=len(classes)
    )
    model.freeze_feature_encoder()
    model.wav2vec2.requires_grad_(False)
    model.wav2vec2.encoder.layers[-layers:].requires_grad_(True)
    # This checkpoint lacks the mask embedding, which would be left uninitialised.
    torch.nn.init.uniform_(model.wav2vec2.masked_spec_embed)

    def examples(corpus: emolab.Corpus) -> list[dict]:
        return [
            {
                "input_values": extractor(read_audio(file), sampling_rate=RATE).input_values[0],
                "label": classes.index(label),
            }
            for file, label in corpus.table[["file", "label"]].to_numpy()
        ]

    arguments = transformers.TrainingArguments(
        folder,
        num_train_epochs=epochs,
        per_device_train_batch_size=16,
        learning_rate=1e-4,
        bf16=resolve_device() != "cpu",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(
        model, arguments, train_dataset=examples(train), processing_class=extractor
    )
    with contextlib.redirect_stdout(sys.stderr):
        trainer.train()
        logits, labels, _ = trainer.predict(examples(test))
    return float(np.mean([np.mean(logits[labels == n].argmax(1) == n) for n in set(labels)]))


def head() -> Row:
    """The peer's time is that of one epoch of one fold, times 50."""
    corpus = emodb(9)
    learner = {"name": "head", "epochs": 10, "patience": 10}

    def ours() -> None:
        features = emolab.extract(corpus, "wav2vec2", settings=FRAMES_ONLY, jobs=1)
        emolab.evaluate(features, learner=learner, protocol=FIVE_FOLDS, jobs=1)

    encoder = transformers.AutoModel.from_pretrained(WAV2VEC2).eval()
    network = PoolingHead(12, 768, 7, "attentive", 256, 0.3)
    optimizer = torch.optim.AdamW(network.parameters())
    clips = [read_audio(file) for file in corpus.table["file"][: len(corpus.table) * 4 // 5]]

    def one_epoch() -> None:
        for start in range(0, len(clips), 8):
            batch = [clip[None, :, None] for clip in clips[start : start + 8]]
            waveforms, mask = to_batch(batch, torch.device("cpu"))
            with torch.no_grad():
                states = encoder(waveforms[:, 0, :, 0], output_hidden_states=True).hidden_states
            frames = torch.stack(states[1:], dim=1)
            network(frames, mask[:, ::320][:, : frames.shape[2]]).square().mean().backward()
            optimizer.step()

    with empty_cache(), mock.patch.dict(os.environ, EMOLAB_DEVICE="cpu"):
        return Row(
            f"`learner=head` on wav2vec2-base, {len(corpus.table)} clips, five folds of ten "
            "epochs, cold",
            "the encoder in every epoch",
            50 * cpu_seconds(one_epoch),
            cpu_seconds(ours),
            target=20,
        )


def layers() -> Row:
    """Each of the twelve runs starts from an empty cache, as when layers were cached together."""
    corpus = emodb(13)

    def run(settings: dict, **options: object) -> None:
        with empty_cache():
            features = emolab.extract(corpus, "whisper", settings={"whisper": settings}, jobs=1)
            steps = {"selector": "none", "classifier": "ridge", "protocol": FIVE_FOLDS}
            emolab.evaluate(features, **steps, jobs=1, **options)

    run({"last_layer": 1})  # imports and compiles
    return Row(
        f"`layer_curve=true` on whisper-small's 12 layers, {len(corpus.table)} clips, cold",
        "twelve runs",
        cpu_seconds(lambda: [run({"first_layer": n, "last_layer": n}) for n in range(1, 13)]),
        cpu_seconds(lambda: run({}, layer_curve=True)),
        target=5,
    )


def ready_made() -> Row:
    """wav2vec2-base with a random classifier. Both sides use all cores, and are warmed up."""
    corpus = emodb(9)
    names = dict(enumerate(sorted(corpus.table["label"].unique())))
    with empty_cache() as folder:
        torch.manual_seed(0)
        model = transformers.AutoModelForAudioClassification.from_pretrained(
            WAV2VEC2, id2label=names, num_labels=len(names)
        )
        model.save_pretrained(saved := f"{folder}/model")
        transformers.AutoFeatureExtractor.from_pretrained(WAV2VEC2).save_pretrained(saved)
        pipeline, ours = (
            transformers.pipeline("audio-classification", saved),
            emolab.load_model(saved),
        )
        files, labels = corpus.table["file"], {}
        pipeline(read_audio(files[0]))
        emolab.test(ours, corpus.take(corpus.table.index < 2))

        def peer() -> None:
            labels["peer"] = [best["label"] for best, *_ in pipeline(list(map(read_audio, files)))]

        def test() -> None:
            labels["ours"] = emolab.test(ours, corpus).predictions["predicted"].tolist()

        peer_seconds, our_seconds = wall_seconds(peer), wall_seconds(test)
    same = np.mean(np.array(labels["peer"]) == labels["ours"])
    return Row(
        f"`test` with a ready-made wav2vec2-base on {len(files)} clips ({same:.0%} equal labels)",
        "transformers' `pipeline`",
        peer_seconds,
        our_seconds,
        target=2,
    )


def memory() -> Limit:
    gigabytes = []
    for every in (10, 1):
        with tempfile.TemporaryDirectory() as folder:
            emodb(every).table[["file", "speaker", "label"]].to_csv(f"{folder}/m.csv", index=False)
            settings = "dataset=m.csv features=whisper group.whisper.model=openai/whisper-tiny "
            settings += "group.whisper.last_layer=2 learner=finetune learner.epochs=1 "
            settings += "learner.validation=0 device=cpu"
            gigabytes.append(cost([*EMOLAB, "train", *settings.split()], folder).gigabytes)
    work = f"Fine-tuning on all of EmoDB: memory over that on a tenth ({gigabytes[0]:.2f} GB)"
    return Limit(work, gigabytes[1] / gigabytes[0], 1.2, "×")
