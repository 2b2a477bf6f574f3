"""The hub is a stand-in that serves a folder: nothing here uses the network."""

import json
import pickle
import shutil

import numpy as np
import pytest

from emolab.errors import UserError
from emolab.features.group import Utterance
from emolab.features.groups.checkpoint import find_checkpoint
from emolab.features.groups.whisper import Whisper
from tests.features.test_whisper import COMMIT, hub, save_waveform_model, transformers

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
    return names


def save_processor(folder, **settings):
    (folder / "vocab.json").write_text(json.dumps({"<pad>": 0, "<unk>": 1}))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json")
    front_end = transformers.Wav2Vec2FeatureExtractor(**settings)
    transformers.Wav2Vec2Processor(front_end, tokenizer).save_pretrained(folder)


def test_a_processor_s_file_serves_in_a_folder_and_on_the_hub(folder, asked):
    expected = Whisper(str(folder))(SOUND)
    (folder / "preprocessor_config.json").unlink()
    save_processor(folder)
    assert not (folder / "preprocessor_config.json").exists()
    np.testing.assert_array_equal(Whisper(str(folder))(SOUND), expected)
    np.testing.assert_array_equal(Whisper("lab/tiny")(SOUND), expected)
    asked.clear()
    find_checkpoint("lab/tiny", COMMIT)
    assert not asked


def test_a_processor_s_file_changes_the_revision_only_if_it_changes_the_settings(folder):
    before = find_checkpoint(str(folder), None)
    save_processor(folder)
    assert find_checkpoint(str(folder), None) == before
    save_processor(folder, do_normalize=False)
    assert find_checkpoint(str(folder), None) != before


def test_a_model_published_as_a_pickle_is_named_as_one(folder, asked):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    for model in (str(folder), "lab/tiny"):
        with pytest.raises(UserError, match="only as a pickle") as refusal:
            find_checkpoint(model, None)
        assert "network" not in str(refusal.value)
    assert "pytorch_model.bin" not in asked


def test_a_worker_fetches_the_model_into_its_own_cache(folder, asked, tmp_path, monkeypatch):
    expected, sent = Whisper(str(folder))(SOUND), pickle.dumps(Whisper("lab/tiny"))
    shutil.rmtree(tmp_path / "client")
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "worker"))
    group = pickle.loads(sent)
    assert group.checkpoint.folder.is_relative_to(tmp_path / "worker")
    np.testing.assert_array_equal(group(SOUND), expected)
