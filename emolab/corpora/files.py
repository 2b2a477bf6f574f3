"""Finding a corpus, its audio files, and what their names say."""

import functools
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd

from emolab.corpora.cells import examples, first_place, mostly, sample
from emolab.dsp.audio import read_header
from emolab.dsp.samples import AudioError, Header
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


# /home/, C:/, file:/, {data_root} or $DATA
_ROOTED = r"[/{$]|\w+:/"


def is_audio_name(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def header(file: str, *, with_length: bool = False) -> Header | None:
    """None for a file that cannot be read, which extraction reports.

    The length of a compressed file has to be counted, which takes a pass over all of it.
    """
    try:
        return read_header(file, math.inf if with_length else 0)
    except AudioError:
        return None


class Recordings:
    """Names are relative to `folder` and may lack their extension.

    Where none of them lies there, they are looked for in the folders below it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def paths(self, table: pd.DataFrame) -> tuple[list[str], list[str]]:
        """The path for each row of the column `file`, and notes."""
        files = table["file"].str.replace("\\", "/")
        names, tried = files.tolist(), sample(files)
        if any(map(self.in_place, tried)):
            return [name and self._completed(name) for name in names], []
        if prefix := self._elsewhere(files):
            moved = [name and self._completed(name.removeprefix(prefix)) for name in names]
            return moved, [f"The files are not in {prefix}, so those in {self.folder} are used."]
        if os.name != "nt" and (foreign := files.str.match("[A-Za-z]:/")).any():
            raise UserError(
                f"The path at {first_place(table, foreign)} names a Windows drive. Give the "
                "files' folder on this computer with dataset.audio=FOLDER."
            )
        found = {name: self.below(name) for name in dict.fromkeys(names) if name}
        if several := next((paths for paths in found.values() if len(paths) > 1), None):
            raise UserError(
                f"A listed name fits several files: {examples(several, 2)}. Give the folder that "
                "is meant with dataset.audio=FOLDER, or list the files with their folders."
            )
        paths = [name and (found[name] or [self._joined(name)])[0] for name in names]
        if first := next(filter(None, found.values()), None):
            note = f"Found the files in folders below the list, such as {Path(first[0]).parent}"
        elif any(map(os.path.exists, paths)):
            return paths, []
        else:
            note = f"None of the files exists. Paths are taken as relative to {self.folder}"
        return paths, [f"{note}; dataset.audio=FOLDER changes that."]

    def _elsewhere(self, files: pd.Series) -> str | None:
        """The folder that `folder` stands in for, in a list made on another computer."""
        named, tried = files[files != ""], sample(files)
        if not named.str.match(_ROOTED).all():
            return None
        shared = os.path.commonprefix(named.tolist())  # noqa: RUF071 (cut at a mark below)
        for prefix in (shared[: mark.end()] for mark in re.finditer("[/=]", shared)):
            if mostly(self.in_place(name.removeprefix(prefix)) for name in tried):
                return prefix
        return None

    def in_place(self, name: str) -> str | None:
        path = self._completed(name)
        return path if os.path.isfile(path) else None  # noqa: PTH113

    def namesake(self, file: Path) -> str | None:
        found = self.in_place(file.stem)
        return found if found and is_audio_name(found) else None

    def below(self, name: str) -> list[str]:
        """The files whose path ends in `name`: of those in one folder, the best format.

        As on Windows, a name with an extension may differ in case.
        """
        ending = "/" + os.path.normpath(name.replace("\\", "/")).replace(os.sep, "/")
        whole = is_audio_name(name)
        stem = (ending.rpartition(".")[0] if whole else ending).rpartition("/")[2]
        fitting: dict[str, str] = {}
        for spelled in (str, str.lower) if whole else (str,):
            for path in self._by_stem.get(stem.lower(), ()):
                bare = path.rpartition(".")[0]
                if spelled(path if whole else bare).replace(os.sep, "/").endswith(spelled(ending)):
                    fitting.setdefault(bare, path)
            if fitting:
                break
        return list(fitting.values())

    def _joined(self, name: str) -> str:
        # pathlib is many times slower.
        join, expand = os.path.join, os.path.expanduser
        return os.path.normpath(join(self.folder, expand(name.replace("\\", "/"))))

    def _completed(self, name: str) -> str:
        path = self._joined(name)
        if is_audio_name(name):
            return path
        endings = ("", *AUDIO_SUFFIXES, *map(str.upper, AUDIO_SUFFIXES))
        return next(filter(os.path.isfile, (path + ending for ending in endings)), path)

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        with suppress(UserError):  # a list may lie above folders that are not the user's to read
            for file in sorted(audio_files(self.folder), key=format_rank):
                found[file.rpartition(os.sep)[2].rpartition(".")[0].lower()].append(file)
        return found
