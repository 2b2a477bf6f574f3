"""A pretrained model's files, found in a folder or fetched from the Hugging Face hub."""

import functools
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from emolab.errors import UserError, import_extra

CONFIG = "config.json"
#: Weights as safetensors only: unlike a pickle, they cannot hold code.
FILES = (CONFIG, "preprocessor_config.json", "model.safetensors")
#: Models that take the waveform through wav2vec 2.0's convolutions.
WAVEFORM_TYPES = ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio")


@dataclass(frozen=True)
class Checkpoint:
    """`source` is a hub id or an absolute path; `revision` a commit or the files' SHA-256."""

    source: str
    revision: str
    folder: Path
    layers: int
    width: int


def find_checkpoint(model: str, revision: str | None) -> Checkpoint:
    """The folder `model` if there is one, else that hub id. The hub is asked only for what the
    disk lacks, so a branch such as `main` stays at the commit first fetched."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return _from_folder(folder.resolve(), revision)
    config = _fetch(model, CONFIG, revision)
    shape, commit = _shape(config, model), config.parent.name
    for name in FILES[1:]:
        _fetch(model, name, commit)
    return Checkpoint(model, commit, config.parent, *shape)


def _from_folder(folder: Path, revision: str | None) -> Checkpoint:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise UserError(
            f"The model folder {folder} lacks {', '.join(missing)}. Write the model and its "
            "feature extractor there with save_pretrained()."
        )
    shape = _shape(folder / CONFIG, str(folder))
    digests = "".join(_digest(folder / name, (folder / name).stat().st_ctime_ns) for name in FILES)
    digest = hashlib.sha256(digests.encode()).hexdigest()
    if revision not in (None, digest):
        raise UserError(
            f"The model in {folder} has the revision {digest}, not {revision}: its files have "
            "changed. Restore them, or leave the revision unset and train again."
        )
    return Checkpoint(str(folder), digest, folder, *shape)


@functools.cache
def _digest(file: Path, _changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _fetch(model: str, name: str, revision: str | None) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    hub = import_extra("huggingface_hub", extra="neural")
    try:
        cached = hub.try_to_load_from_cache(model, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hub.hf_hub_download(model, name, revision=revision))
    except Exception as error:  # the errors of the hub and of its HTTP client share no other base
        raise UserError(
            f"The model {model} is not a folder, and its {name} cannot be fetched from the Hugging "
            f"Face hub ({type(error).__name__}). Check the name and the network, or set "
            f"group.whisper.model to a folder that holds {', '.join(FILES)}."
        ) from error


def _shape(file: Path, model: str) -> tuple[int, int]:
    """The encoder's number of layers, and their width."""
    try:
        config = json.loads(file.read_bytes())
    except ValueError as error:
        raise UserError(f"{file} is not valid JSON: {error}") from error
    kind = config.get("model_type")
    if kind == "whisper":
        return config["encoder_layers"], config["d_model"]
    if kind in WAVEFORM_TYPES:
        return config["num_hidden_layers"], config["hidden_size"]
    raise UserError(
        f"The model {model} is of the type {kind}. Choose one of the types whisper, "
        f"{', '.join(WAVEFORM_TYPES)}."
    )
