"""Finding audio files: below a folder, or from the names in a manifest."""

import functools
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from emolab.corpora.cells import examples, locate_row, mostly, sample_cells
from emolab.dsp.audio import read_header
from emolab.dsp.samples import AudioError, Header
from emolab.errors import UserError

Location = str | os.PathLike[str]

# Best format first. The last two cannot be decoded, but are listed so that they get reported.
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".aiff", ".aif", ".aifc", ".au", ".caf", ".w64", ".rf64"),
    *(".sph", ".nist", ".wv", ".ape", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".m4b", ".aac"),
    *(".mka", ".weba", ".wma", ".ac3", ".mp2", ".spx", ".amr", ".awb", ".gsm"),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mpg", ".mpeg", ".ogv"),
    *(".mts", ".m2ts", ".3gp", ".3gpp", ".raw", ".pcm"),
)
# Files that often accompany each recording, and are never audio.
COMPANION_SUFFIXES = (
    *(".txt", ".csv", ".tsv", ".json", ".xml", ".textgrid", ".eaf", ".lab", ".srt", ".vtt"),
    *(".npy", ".npz", ".pt", ".pkl", ".mat", ".jpg", ".jpeg", ".png", ".zip", ".tar", ".gz"),
)
AUDIO_SUFFIX = rf"(?i:{'|'.join(map(re.escape, AUDIO_SUFFIXES))})"
_RANKS = {suffix[1:]: place for place, suffix in enumerate(AUDIO_SUFFIXES)}

# /home/, C:/, file:/, {data_root} or $DATA
_ROOTED = r"[/{$]|\w+:/"


def format_rank(file: str) -> int:
    """Rank a file by its format, with 0 for the best."""
    return _RANKS.get(file.rpartition(".")[2].lower(), len(_RANKS))


def existing(
    path: Location | None, option: str = "dataset.path", placeholder: str = "PATH"
) -> Path:
    """Return the absolute path that an option names. A link to a file keeps its own name."""
    if path is None:
        raise UserError(f"Say where the data is, with {option}={placeholder}.")
    found = Path(str(path)).expanduser()
    if not found.exists():
        raise UserError(f"{option}: {found.absolute()} does not exist.")
    return found.resolve() if found.is_dir() else found.parent.resolve() / found.name


def existing_folder(path: Location | None, option: str = "dataset.path") -> Path:
    folder = existing(path, option, "FOLDER")
    if not folder.is_dir():
        raise UserError(f"{option}: {folder} is not a folder. If it is an archive, unpack it.")
    return folder


def audio_files(root: Path) -> list[str]:
    """List the audio files below `root`, sorted, without hidden files and `__MACOSX`."""
    try:
        files = sorted(_walk(str(root), frozenset([root.resolve()])))
        "".join(files).encode()
    except OSError as error:
        raise UserError(f"Cannot list {error.filename}: {error.strerror}.") from error
    except UnicodeEncodeError as error:
        garbled = next(file for file in files if re.search("[\ud800-\udfff]", file))
        raise UserError(f"The name {garbled!a} is not valid UTF-8. Rename the file.") from error
    return files


def _walk(folder: str, ancestors: frozenset[Path]) -> Iterator[str]:
    """Yield audio files. Links to folders are followed, unless they lead to an ancestor."""
    with os.scandir(folder) as entries:
        visible = [e for e in entries if not e.name.startswith(".") and e.name != "__MACOSX"]
    for entry in visible:
        if not entry.is_dir():
            if _is_audio(entry):
                yield entry.path
        elif (real := Path(entry.path).resolve()) not in ancestors:
            yield from _walk(entry.path, ancestors | {real})


def _is_audio(entry: os.DirEntry[str]) -> bool:
    """Decide by the extension or, if that is unknown, by the file's content."""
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


def is_audio_name(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def try_read_header(file: str, *, with_length: bool = False) -> Header | None:
    """Return None for an unreadable file, which feature extraction reports later.

    `with_length` is slow for compressed files, because it reads the whole file.
    """
    try:
        return read_header(file, math.inf if with_length else 0)
    except AudioError:
        return None


class Recordings:
    """Resolves a manifest's file names, which are relative to `folder` and may lack an extension.

    If none of the files is there, they are searched for in its subfolders. `is_given` says that
    the user named the folder, and so expects recordings.
    """

    def __init__(self, folder: Path, *, is_given: bool = False) -> None:
        self.folder, self.is_given = folder, is_given

    def paths(self, table: pd.DataFrame) -> tuple[list[str], list[str]]:
        """Return the path for each row of the column `file`, and notes for the user."""
        files = table["file"].str.replace("\\", "/")
        names, samples = files.tolist(), sample_cells(files)
        if any(map(self.find_direct, samples)):
            return [name and self._join_with_suffix(name) for name in names], []
        if prefix := self._foreign_prefix(files):
            moved = [name and self._join_with_suffix(name.removeprefix(prefix)) for name in names]
            return moved, [f"The files are not in {prefix}, so those in {self.folder} are used."]
        if os.name != "nt" and (foreign := files.str.match("[A-Za-z]:/")).any():
            raise UserError(
                f"The path at {locate_row(table, foreign)} names a Windows drive. Give the "
                "files' folder on this computer with dataset.audio=FOLDER."
            )
        found = {name: self.search(name) for name in dict.fromkeys(names) if name}
        if several := next((paths for paths in found.values() if len(paths) > 1), None):
            raise UserError(
                f"A listed name fits several files: {examples(several, 2)}. Give the folder that "
                "is meant with dataset.audio=FOLDER, or list the files with their folders."
            )
        paths = [name and (found[name] or [self._join(name)])[0] for name in names]
        if first := next(filter(None, found.values()), None):
            note = f"Found the files in folders below the list, such as {Path(first[0]).parent}"
        elif any(map(os.path.exists, paths)):
            return paths, []
        else:
            note = f"None of the files exists. Paths are taken as relative to {self.folder}"
        return paths, [f"{note}; dataset.audio=FOLDER changes that."]

    def _foreign_prefix(self, files: pd.Series) -> str | None:
        """Find the prefix that `folder` replaces, in a manifest made on another computer."""
        filled, samples = files[files != ""], sample_cells(files)
        if not filled.str.match(_ROOTED).all():
            return None
        shared = os.path.commonprefix(filled.tolist())  # noqa: RUF071 (cut at a separator below)
        for prefix in (shared[: mark.end()] for mark in re.finditer("[/=]", shared)):
            if mostly(self.find_direct(name.removeprefix(prefix)) for name in samples):
                return prefix
        return None

    def find_direct(self, name: str) -> str | None:
        """Return the path of `name` relative to `folder`, if that file exists."""
        path = self._join_with_suffix(name)
        return path if os.path.isfile(path) else None  # noqa: PTH113

    def find_same_stem(self, file: Path) -> str | None:
        """Return the recording that has the same stem as `file`, if any."""
        found = self.find_direct(file.stem)
        return found if found and is_audio_name(found) else None

    def search(self, name: str) -> list[str]:
        """Return the files whose path ends in `name`, with only the best format in each folder.

        As on Windows, a name with an extension may differ in case.
        """
        ending = "/" + os.path.normpath(name.replace("\\", "/")).replace(os.sep, "/")
        has_suffix = is_audio_name(name)
        stem = (ending.rpartition(".")[0] if has_suffix else ending).rpartition("/")[2]
        matches: dict[str, str] = {}
        for normalize in (str, str.lower) if has_suffix else (str,):
            for path in self._by_stem.get(stem.lower(), ()):
                bare = path.rpartition(".")[0]
                if (
                    normalize(path if has_suffix else bare)
                    .replace(os.sep, "/")
                    .endswith(normalize(ending))
                ):
                    matches.setdefault(bare, path)
            if matches:
                break
        return list(matches.values())

    def _join(self, name: str) -> str:
        # pathlib is many times slower.
        join, expand = os.path.join, os.path.expanduser
        return os.path.normpath(join(self.folder, expand(name.replace("\\", "/"))))

    def _join_with_suffix(self, name: str) -> str:
        path = self._join(name)
        if is_audio_name(name):
            return path
        endings = ("", *AUDIO_SUFFIXES, *map(str.upper, AUDIO_SUFFIXES))
        return next(filter(os.path.isfile, (path + ending for ending in endings)), path)

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        with suppress(UserError):  # the user may lack permission to read some subfolders
            for file in sorted(audio_files(self.folder), key=format_rank):
                found[file.rpartition(os.sep)[2].rpartition(".")[0].lower()].append(file)
        return found
