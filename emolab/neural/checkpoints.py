"""A pretrained model's files, found in a folder or fetched from the Hugging Face hub."""

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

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
#: Models that take the waveform through the convolutions of wav2vec 2.0.
WAVEFORM_TYPES = ("wav2vec2", "wav2vec2-conformer", "hubert", "wavlm", "data2vec-audio")
CONFORMERS = ("wav2vec2-bert", "wav2vec2-conformer")
#: The architecture that audEERING's model names in its config. transformers has no such class.
AUDEERING = "Wav2Vec2ForSpeechClassification"


class MissingFileError(UserError):
    """The model exists, and lacks a file."""


class Layout(NamedTuple):
    """The files that a kind of model has, beside its config and its weights."""

    #: It needs one of these.
    processors: tuple[str, ...]
    #: Used if they are present.
    optional: tuple[str, ...] = ()
    #: The values of `model_type` that are supported; any, if it is empty.
    types: tuple[str, ...] = ()


SPEECH_ENCODER = Layout(FRONT_ENDS, types=("whisper", "wav2vec2-bert", *WAVEFORM_TYPES))
AUDIO_CLASSIFIER = Layout(FRONT_ENDS)
VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spm.model")
TOKENIZER_FILES = ("tokenizer_config.json", "special_tokens_map.json", "merges.txt")
TEXT_ENCODER = Layout(VOCABULARIES, TOKENIZER_FILES)
TRANSCRIBER = Layout(
    VOCABULARIES, (*FRONT_ENDS, "generation_config.json", *TOKENIZER_FILES), ("whisper",)
)


@dataclass(frozen=True)
class Checkpoint:
    """`source` is a hub id or an absolute path; `revision` is a commit or the files' SHA-256."""

    source: str
    revision: str
    layout: Layout
    config: dict[str, Any] = field(compare=False, repr=False)

    @property
    def kind(self) -> str:
        return self.config["model_type"]

    @property
    def layers(self) -> int:
        return self._setting("encoder_layers", "num_hidden_layers", "n_layers", "num_layers")

    @property
    def width(self) -> int:
        return self._setting("d_model", "hidden_size", "dim")

    @property
    def folder(self) -> Path:
        """Its folder on this machine. A cluster's worker has a hub cache of its own."""
        find = _from_folder if Path(self.source).is_absolute() else _from_hub
        return find(self.source, self.revision, self.layout)[0]

    def _setting(self, *names: str) -> int:
        for name in names:
            if name in self.config:
                return self.config[name]
        raise UserError(f"The config of the model {self.source} lacks {' or '.join(names)}.")


def find_checkpoint(
    model: str, revision: str | None, layout: Layout = SPEECH_ENCODER
) -> Checkpoint:
    """The folder `model` if there is one, or else the model with that id on the hub.

    The hub is asked only for what the disk lacks, so a branch such as `main` stays at the commit
    that was first fetched.
    """
    for module in ("torch", "transformers"):
        if importlib.util.find_spec(module) is None:
            import_extra(module, extra="neural")
    path = Path(model).expanduser()
    is_folder = path.is_dir() or path.is_absolute()
    source = str(path.resolve()) if is_folder else model
    folder, revision = (_from_folder if is_folder else _from_hub)(source, revision, layout)
    return Checkpoint(source, revision, layout, _read_config(folder / CONFIG, source, layout))


def _from_folder(model: str, revision: str | None, layout: Layout) -> tuple[Path, str]:
    folder = Path(model)
    if not folder.is_dir():
        raise UserError(
            f"There is no model folder {folder}. Give a hub id or a "
            "folder, which a cluster's workers need under the same path."
        )
    files = [_first_in(folder, names) for names in ((CONFIG,), layout.processors, WEIGHTS)]
    files += [_first_in(folder, (name,)) for name in _shards(files[-1])]
    if layout.processors == FRONT_ENDS and _overrides(folder / FRONT_ENDS[1], files[1]):
        files.append(folder / FRONT_ENDS[1])
    files += [folder / name for name in layout.optional if (folder / name).is_file()]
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
    raise _missing(f"The model folder {folder}", names)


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


def _missing(model: str, names: tuple[str, ...]) -> MissingFileError:
    return MissingFileError(
        f"{model} lacks {' or '.join(names)}. Write the model and its processor to a "
        "folder with save_pretrained(), and give that folder."
    )


@functools.cache
def _digest(file: Path, _changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _from_hub(model: str, revision: str | None, layout: Layout) -> tuple[Path, str]:
    config = _fetch(model, (CONFIG,), revision)
    _read_config(config, model, layout)  # refuses another kind of model before its weights come
    folder = config.parent
    # The processor's file comes last, so that its presence shows that no optional file is due.
    if not any((folder / name).is_file() for name in layout.processors):
        for name in layout.optional:
            with contextlib.suppress(MissingFileError):
                _fetch(model, (name,), folder.name)
    _fetch(model, layout.processors, folder.name)
    for shard in _shards(_fetch(model, WEIGHTS, folder.name)):
        _fetch(model, (shard,), folder.name)
    return folder, folder.name


def _fetch(model: str, names: tuple[str, ...], revision: str | None) -> Path:
    """One of these files: from the disk if it has any, or else from the hub."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    hub = import_extra("huggingface_hub", extra="neural")
    disable_progress_thread()
    try:
        cached = {
            name: hub.try_to_load_from_cache(model, name, revision=revision) for name in names
        }
        if on_disk := [file for file in cached.values() if isinstance(file, str)]:
            return Path(on_disk[0])
        # A result other than None means that the hub is known to lack the file.
        for name in [name for name in names if cached[name] is None]:
            try:
                return Path(hub.hf_hub_download(model, name, revision=revision))
            except hub.errors.RemoteEntryNotFoundError:
                continue
            except hub.errors.LocalEntryNotFoundError as error:
                # A mirror's 404 lacks the header by which the client tells a missing file.
                if getattr(getattr(error.__cause__, "response", None), "status_code", 0) != 404:
                    raise
    except Exception as error:  # the errors of the hub and of its HTTP client share no other base
        raise UserError(
            f"The model {model} is not a folder, and its {names[0]} cannot be fetched from the "
            f"Hugging Face hub ({type(error).__name__}). Check the name and the network, or give "
            "a folder that save_pretrained() wrote."
        ) from error
    raise _missing(f"The model {model} on the Hugging Face hub", names)


def disable_progress_thread() -> None:
    """Any progress bar, even a hidden one, would start a thread that outlives it into our forks."""
    import_extra("tqdm", extra="neural").tqdm.monitor_interval = 0


def _read(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_bytes())
    except ValueError as error:
        raise UserError(f"{file} is not valid JSON: {error}") from error


def _read_config(file: Path, model: str, layout: Layout) -> dict[str, Any]:
    config = _read(file)
    if layout.types and (kind := config.get("model_type")) not in layout.types:
        raise UserError(
            f"The model {model} is of the type {kind}. Choose one of the types "
            f"{', '.join(layout.types)}."
        )
    return config
