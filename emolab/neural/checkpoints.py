"""A pretrained model's files, found in a folder or fetched from the Hugging Face hub."""

import contextlib
import functools
import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emolab.errors import UserError, import_extra

CONFIG = "config.json"
#: The feature extractor's settings. Since transformers 5, a processor nests them in the second.
FRONT_ENDS = ("preprocessor_config.json", "processor_config.json")
#: In transformers' order of preference. An index lists the files of a sharded model.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
#: A model needs one file of each.
NEEDED = ((CONFIG,), FRONT_ENDS, WEIGHTS)
#: Models that take the waveform through wav2vec 2.0's convolutions.
WAVEFORM_TYPES = ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio")
TYPES = ("whisper", "wav2vec2-bert", *WAVEFORM_TYPES)


@dataclass(frozen=True)
class Checkpoint:
    """`source` is a hub id or an absolute path; `revision` a commit or the files' SHA-256."""

    source: str
    revision: str
    layers: int
    width: int
    kind: str

    @property
    def folder(self) -> Path:
        """On this machine: a cluster's worker has a hub cache of its own."""
        find = _from_folder if Path(self.source).is_absolute() else _from_hub
        return find(self.source, self.revision)[0]


def find_checkpoint(model: str, revision: str | None) -> Checkpoint:
    """The folder `model` if there is one, else that hub id. The hub is asked only for what the
    disk lacks, so a branch such as `main` stays at the commit first fetched."""
    path = Path(model).expanduser()
    is_folder = path.is_dir() or path.is_absolute()
    source = str(path.resolve()) if is_folder else model
    folder, revision = (_from_folder if is_folder else _from_hub)(source, revision)
    return Checkpoint(source, revision, *_shape(folder / CONFIG, source))


def _from_folder(model: str, revision: str | None) -> tuple[Path, str]:
    folder = Path(model)
    if not folder.is_dir():
        raise UserError(
            f"There is no model folder {folder}. Give a hub id or a "
            "folder, which a cluster's workers need under the same path."
        )
    files = [_first_in(folder, names) for names in NEEDED]
    files += [_first_in(folder, (name,)) for name in _shards(files[-1])]
    if _overrides(folder / FRONT_ENDS[1], files[1]):
        files.append(folder / FRONT_ENDS[1])
    digests = "".join(_digest(file, file.stat().st_ctime_ns) for file in files)
    digest = hashlib.sha256(digests.encode()).hexdigest()
    if revision not in (None, digest):
        raise UserError(
            f"The model in {folder} has the revision {digest}, not {revision}: its files have "
            "changed. Restore them, or leave the revision unset and train again."
        )
    return folder, digest


def _first_in(folder: Path, names: tuple[str, ...]) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise _lacks(f"The model folder {folder}", names)


def _overrides(processor: Path, front_end: Path) -> bool:
    """Where a folder has both, transformers reads the nested settings."""
    if processor == front_end or not processor.is_file():
        return False
    return not _read(processor).get("feature_extractor", {}).items() <= _read(front_end).items()


def _shards(weights: Path) -> list[str]:
    """The names of the files that an index lists; none for any other file."""
    if not weights.name.endswith(".index.json"):
        return []
    listed = _read(weights).get("weight_map")
    names = sorted(set(map(str, listed.values()))) if isinstance(listed, dict) else []
    if not names or any(Path(name).name != name for name in names):
        raise UserError(f"{weights} must list files of its own folder, under weight_map.")
    return names


def _lacks(model: str, names: tuple[str, ...]) -> UserError:
    return UserError(
        f"{model} lacks {' or '.join(names)}. Write the model and its feature extractor to a "
        "folder with save_pretrained(), and give that folder."
    )


@functools.cache
def _digest(file: Path, _changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _from_hub(model: str, revision: str | None) -> tuple[Path, str]:
    config = _fetch(model, NEEDED[0], revision)
    _shape(config, model)  # another kind of model is refused before its weights are fetched
    folder = config.parent
    _fetch(model, FRONT_ENDS, folder.name)
    for shard in _shards(_fetch(model, WEIGHTS, folder.name)):
        _fetch(model, (shard,), folder.name)
    return folder, folder.name


def _fetch(model: str, names: tuple[str, ...], revision: str | None) -> Path:
    """One of these files, from the disk if it has any."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    hub = import_extra("huggingface_hub", extra="neural")
    disable_progress_thread()
    try:
        cached = {
            name: hub.try_to_load_from_cache(model, name, revision=revision) for name in names
        }
        if on_disk := [file for file in cached.values() if isinstance(file, str)]:
            return Path(on_disk[0])
        # Anything but None says that the hub is known to lack the file.
        for name in [name for name in names if cached[name] is None]:
            with contextlib.suppress(hub.errors.RemoteEntryNotFoundError):
                return Path(hub.hf_hub_download(model, name, revision=revision))
    except Exception as error:  # the errors of the hub and of its HTTP client share no other base
        raise UserError(
            f"The model {model} is not a folder, and its {names[0]} cannot be fetched from the "
            f"Hugging Face hub ({type(error).__name__}). Check the name and the network, or give "
            "a folder that save_pretrained() wrote."
        ) from error
    raise _lacks(f"The model {model} on the Hugging Face hub", names)


def disable_progress_thread() -> None:
    """Any progress bar, even a hidden one, would start a thread that outlives it into our forks."""
    import_extra("tqdm", extra="neural").tqdm.monitor_interval = 0


def _read(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise UserError(f"{file} is not valid JSON: {error}") from error


def _shape(file: Path, model: str) -> tuple[int, int, str]:
    """The encoder's number of layers, their width, and its type."""
    config = _read(file)
    kind = config.get("model_type")
    if kind == "whisper":
        return config["encoder_layers"], config["d_model"], kind
    if kind in TYPES:
        return config["num_hidden_layers"], config["hidden_size"], kind
    raise UserError(
        f"The model {model} is of the type {kind}. Choose one of the types {', '.join(TYPES)}."
    )
