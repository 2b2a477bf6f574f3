"""Finding a corpus, its audio files, and what their names say."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from emolab._runtime.files import data_folder
from emolab.corpora.cells import examples
from emolab.corpora.corpus import Corpus
from emolab.dsp.audio import AudioError, read_header
from emolab.errors import UserError

Location = str | os.PathLike[str]

# Best first. The last two cannot be decoded, but must be reported rather than overlooked.
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".aiff", ".aif", ".aifc", ".au", ".caf", ".w64", ".rf64"),
    *(".sph", ".nist", ".wv", ".ape", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".m4b", ".aac"),
    *(".mka", ".weba", ".wma", ".ac3", ".mp2", ".spx", ".amr", ".awb", ".gsm"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mpg", ".mpeg", ".ogv"),
    *(".mts", ".m2ts", ".3gp", ".3gpp", ".raw", ".pcm"),
)
# What often lies beside each recording of a corpus, and is not worth opening.
COMPANION_SUFFIXES = (
    *(".txt", ".csv", ".tsv", ".json", ".xml", ".textgrid", ".eaf", ".lab", ".srt", ".vtt"),
    *(".npy", ".npz", ".pt", ".pkl", ".mat", ".jpg", ".jpeg", ".png", ".zip", ".tar", ".gz"),
)
AUDIO_SUFFIX = rf"(?i:{'|'.join(map(re.escape, AUDIO_SUFFIXES))})"
_RANKS = {suffix[1:]: place for place, suffix in enumerate(AUDIO_SUFFIXES)}


def format_rank(file: str) -> int:
    """Lowest for the best format."""
    return _RANKS.get(file.rpartition(".")[2].lower(), len(_RANKS))


def existing(path: Location | None, option: str = "dataset.path", what: str = "PATH") -> Path:
    """The absolute path that an option gives. A link to a file keeps its own name."""
    if path is None:
        raise UserError(f"Say where the data is, with {option}={what}.")
    found = Path(str(path)).expanduser()
    if not found.exists():
        raise UserError(f"{option}: {found.absolute()} does not exist.")
    return found.resolve() if found.is_dir() else found.parent.resolve() / found.name


def existing_folder(path: Location | None, option: str = "dataset.path") -> Path:
    folder = existing(path, option, "FOLDER")
    if not folder.is_dir():
        raise UserError(f"{option}: {folder} is not a folder. If it is an archive, unpack it.")
    return folder


def locate(name: str, path: Location | None, source: str) -> Path:
    """A public corpus's folder: `path`, else the one under EMOLAB_DATA."""
    usual = data_folder() / name
    if path is None and not usual.is_dir():
        raise UserError(
            f"{usual} does not exist. {source} Unpack it there, or set dataset.path=FOLDER."
        )
    return existing_folder(usual if path is None else path)


def audio_files(root: Path) -> list[str]:
    """Every audio file below `root`, sorted, without hidden files and archive litter."""
    try:
        files = sorted(_walk(str(root), frozenset([root.resolve()])))
        "".join(files).encode()
    except OSError as error:
        raise UserError(f"Cannot list {error.filename}: {error.strerror}.") from error
    except UnicodeEncodeError as error:
        garbled = next(file for file in files if re.search("[\ud800-\udfff]", file))
        raise UserError(f"The name {garbled!a} is not valid UTF-8. Rename the file.") from error
    return files


def _walk(folder: str, above: frozenset[Path]) -> Iterator[str]:
    """Follows links to folders, except those that lead back up."""
    with os.scandir(folder) as entries:
        visible = [e for e in entries if not e.name.startswith(".") and e.name != "__MACOSX"]
    for entry in visible:
        if not entry.is_dir():
            if _is_audio(entry):
                yield entry.path
        elif (real := Path(entry.path).resolve()) not in above:
            yield from _walk(entry.path, above | {real})


def _is_audio(entry: os.DirEntry[str]) -> bool:
    """By its name or, where that does not tell, by what it holds."""
    name = entry.name.lower()
    if name.endswith(AUDIO_SUFFIXES):
        return True
    if name.endswith(COMPANION_SUFFIXES) or not entry.is_file():
        return False
    try:
        read_header(entry.path, enough=0)
    except AudioError:
        return False
    return True


def match_names(name: str, root: Path, pattern: str, example: str) -> Corpus:
    """A row for each audio file whose path ends in `pattern`; its named groups become columns.

    The regular expression starts at a folder or file name, and stops before the extension.
    """
    ending = re.compile(rf"(?:^|/)(?:{pattern})$")
    rows, others = [], []
    for file in audio_files(root):
        below = file.removeprefix(str(root)).replace(os.sep, "/").lstrip("/")
        if match := ending.search(re.sub(r"\.[^./]*$", "", below)):
            rows.append({**match.groupdict(""), "file": file})
        else:
            others.append(below)
    if not rows:
        seen = f"It holds {examples(others, 3)}." if others else "It holds no audio files at all."
        raise UserError(f"No audio file in {root} is named like {example}. {seen}")
    note = f"Left out {len(others)} file(s) not named like {example}: {examples(others, 3)}."
    return Corpus(name, pd.DataFrame(rows), notes=(note,) if others else ())


def without_copies(corpus: Corpus, identity: list[str]) -> Corpus:
    """One file per utterance, as archives often hold two: the best format, then the shallowest."""
    files = corpus.table["file"].tolist()
    merit = [(format_rank(file), file.count(os.sep)) for file in files]
    best_first = corpus.table.iloc[sorted(range(len(files)), key=merit.__getitem__)]
    copies = best_first.duplicated(identity).sort_index()
    if not copies.any():
        return corpus
    ignored = examples(corpus.table["file"][copies], 1)
    return corpus.take(~copies).with_notes(f"Ignored {copies.sum()} second copies: {ignored}.")


def published(corpus: Corpus, table: pd.DataFrame, size: int) -> Corpus:
    """An adapter's finished table. An incomplete copy cannot be compared with published scores."""
    corpus = Corpus(corpus.name, table, notes=corpus.notes)
    if len(table) == size:
        return corpus
    return corpus.with_notes(f"Found {len(table):,} utterances; the published corpus has {size:,}.")


def labelled_files(
    name: str, root: Path, labels: pd.DataFrame, pattern: str, example: str
) -> Corpus:
    """`labels` with its column `name` replaced by the audio file of that name.

    A labelled utterance without audio keeps its row, so that it is reported as a missing file.
    """
    found = without_copies(match_names(name, root, f"(?P<name>{pattern})", example), ["name"])
    folder = Path(found.table["file"].iloc[0]).parent
    files = labels["name"].map(found.table.set_index("name")["file"]).astype("str")
    files = files.fillna(f"{folder}{os.sep}" + labels["name"].astype("str") + ".wav")
    return Corpus(name, labels.drop(columns="name").assign(file=files), notes=found.notes)
