"""The hub is a stand-in that serves a folder: nothing here uses the network."""

import itertools
import json
import os
import pickle
import shutil

import numpy as np
import pytest

from emolab import catalog
from emolab.app.arguments import parse
from emolab.app.config.composition import compose_single
from emolab.errors import UserError
from emolab.features.group import Utterance
from emolab.features.groups.encoders import Encoder
from emolab.neural.checkpoints import find_checkpoint
from tests.features.test_encoders import (
    COMMIT,
    hub,
    safetensors,
    save_waveform_model,
    save_whisper,
    torch,
    transformers,
)
from tests.forks import run_watching_forks

SOUND = Utterance(np.random.default_rng(0).normal(0, 0.1, 2000).astype(np.float32))


@pytest.fixture
def folder(tmp_path):
    save_waveform_model(tmp_path / "model", "wav2vec2")
    return tmp_path / "model"


@pytest.fixture
def asked(folder, tmp_path, monkeypatch):
    """The files asked of the hub, which publishes `folder` as lab/tiny."""
    names = []

    def download(model, name, revision):
        names.append(name)
        if not (folder / name).exists():
            raise hub.errors.RemoteEntryNotFoundError.__new__(hub.errors.RemoteEntryNotFoundError)
        snapshot = tmp_path / hub.constants.HF_HUB_CACHE / "models--lab--tiny/snapshots" / COMMIT
        snapshot.mkdir(parents=True, exist_ok=True)
        return shutil.copy(folder / name, snapshot)

    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "client"))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub, "hf_hub_download", download)
    # Each test publishes other files under the same commit.
    SOUND.contours.clear()
    pytest.importorskip("emolab.neural.encoder")._load_for_inference.cache_clear()
    return names


def save_processor(folder, **settings):
    (folder / "vocab.json").write_text(json.dumps({"<pad>": 0, "<unk>": 1}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json")
    front_end = transformers.Wav2Vec2FeatureExtractor(**settings)
    transformers.Wav2Vec2Processor(front_end, tokenizer).save_pretrained(folder)


def test_a_processor_s_file_serves_in_a_folder_and_on_the_hub(folder, asked):
    expected = Encoder(str(folder))(SOUND)
    (folder / "preprocessor_config.json").unlink()
    save_processor(folder)
    assert not (folder / "preprocessor_config.json").exists()
    np.testing.assert_array_equal(Encoder(str(folder))(SOUND), expected)
    np.testing.assert_array_equal(Encoder("lab/tiny")(SOUND), expected)
    asked.clear()
    find_checkpoint("lab/tiny", COMMIT)
    assert not asked


def test_a_processor_s_file_changes_the_revision_only_if_it_changes_the_settings(folder):
    before = find_checkpoint(str(folder), None)
    save_processor(folder)
    assert find_checkpoint(str(folder), None) == before
    save_processor(folder, do_normalize=False)
    assert find_checkpoint(str(folder), None) != before


def rewrite_weights(folder, suffix, shards):
    """In the layouts that transformers has written over the years."""
    weights = safetensors.load((folder / "model.safetensors").read_bytes())
    (folder / "model.safetensors").unlink()
    stem, save = (
        ("pytorch_model", torch.save) if suffix == "bin" else ("model", safetensors.save_file)
    )
    names = [f"{stem}-{n}.{suffix}" for n in range(shards)] if shards > 1 else [f"{stem}.{suffix}"]
    files = dict(zip(sorted(weights), itertools.cycle(names)))
    for name in names:
        save({key: weights[key] for key in weights if files[key] == name}, folder / name)
    if shards > 1:
        index = json.dumps({"metadata": {}, "weight_map": files})
        (folder / f"{stem}.{suffix}.index.json").write_text(index)
    return folder / names[-1]


@pytest.mark.parametrize("kind", ["wav2vec2", "whisper"])
@pytest.mark.parametrize(("suffix", "shards"), [("safetensors", 3), ("bin", 1), ("bin", 3)])
def test_every_layout_of_the_weights_gives_the_same_values(folder, asked, kind, suffix, shards):
    if kind == "whisper":
        save_whisper(folder)
    expected = Encoder(str(folder))(SOUND)
    last = rewrite_weights(folder, suffix, shards)
    for model in (str(folder), "lab/tiny"):
        np.testing.assert_array_equal(Encoder(model)(SOUND), expected)
    before = find_checkpoint(str(folder), None)
    last.write_bytes(last.read_bytes()[:100])
    assert find_checkpoint(str(folder), None) != before
    with pytest.raises(UserError, match="cannot be loaded"):
        Encoder(str(folder))(SOUND)
    last.unlink()
    with pytest.raises(UserError, match=f"lacks .*{last.name}"):
        Encoder(str(folder))


def test_a_pickle_is_not_fetched_beside_safetensors(folder, asked):
    (folder / "pytorch_model.bin").touch()
    find_checkpoint("lab/tiny", None)
    assert "pytorch_model.bin" not in asked


def test_no_code_in_a_pickle_runs(folder, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": MakesFolder()}, rewrite_weights(folder, "bin", 1))
    with pytest.raises(UserError, match="other than tensors"):
        Encoder(str(folder))(SOUND)
    assert not (tmp_path / "ran").exists()


def test_a_run_records_its_encoder_and_forks_and_ends_cleanly(project, folder, monkeypatch):
    line = f"features=whisper group.whisper.model={folder} selector=none classifier=ridge jobs=2"
    assert "nanobind" not in run_watching_forks(line)
    [run] = project.scored()
    used = Encoder(str(folder)).definition()
    monkeypatch.setattr(
        "emolab.features.groups.encoders.cpu_has_bfloat16", lambda: used["precision"] != "bfloat16"
    )
    again = [f"experiment={run.info.run_id}"]
    stored = compose_single(parse(again))["group"]["whisper"]
    assert (stored["revision"], stored["precision"]) == (used["revision"], used["precision"])
    assert catalog.build(stored).definition() == used
    other = compose_single(parse([*again, "group.whisper.model=lab/other"]))
    assert other["group"]["whisper"]["revision"] is None


def test_a_worker_fetches_the_model_into_its_own_cache(folder, asked, tmp_path, monkeypatch):
    expected, sent = Encoder(str(folder))(SOUND), pickle.dumps(Encoder("lab/tiny"))
    shutil.rmtree(tmp_path / "client")
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "worker"))
    group = pickle.loads(sent)
    assert group.checkpoint.folder.is_relative_to(tmp_path / "worker")
    np.testing.assert_array_equal(group(SOUND), expected)
