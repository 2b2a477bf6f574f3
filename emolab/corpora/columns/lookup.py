"""The recordings that a list's names stand for, and what their headers say."""

import functools
import math
import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pandas as pd

from emolab.corpora.cells import examples, first_place, mostly, sample
from emolab.corpora.files import AUDIO_SUFFIXES, audio_files, format_rank
from emolab.dsp.audio import read_header
from emolab.dsp.samples import AudioError, Header
from emolab.errors import UserError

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
