"""The recordings that a list's names stand for, and what their headers say."""

import functools
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pandas as pd

from emolab.corpora.cells import examples, first_place, sample
from emolab.corpora.files import AUDIO_SUFFIXES, audio_files
from emolab.dsp.audio import Header, read_header
from emolab.dsp.samples import AudioError
from emolab.errors import UserError


def is_audio_name(name: str) -> bool:
    return name.lower().endswith(AUDIO_SUFFIXES)


def header(file: str) -> Header | None:
    """None for a file that cannot be read, which extraction reports."""
    try:
        return read_header(file)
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
        if os.name != "nt" and (foreign := files.str.match("[A-Za-z]:/")).any():
            raise UserError(
                f"The path at {first_place(table, foreign)} names a Windows drive. Make the paths "
                "relative, and give their folder with dataset.audio=FOLDER."
            )
        names, tried = files.tolist(), sample(files)
        if any(map(self.in_place, tried)):
            return [name and self._completed(name) for name in names], []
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

    def in_place(self, name: str) -> str | None:
        path = self._completed(name)
        return path if os.path.isfile(path) else None  # noqa: PTH113

    def namesake(self, file: Path) -> str | None:
        found = self.in_place(file.stem)
        return found if found and is_audio_name(found) else None

    def below(self, name: str) -> list[str]:
        """The files whose path ends in `name`: of those in one folder, the best format."""
        ending = "/" + os.path.normpath(name.replace("\\", "/")).replace(os.sep, "/")
        whole = is_audio_name(name)
        stem = (ending.rpartition(".")[0] if whole else ending).rpartition("/")[2]
        fitting: dict[str, str] = {}
        for path in self._by_stem.get(stem, ()):
            bare = path.rpartition(".")[0]
            if (path if whole else bare).replace(os.sep, "/").endswith(ending):
                fitting.setdefault(bare, path)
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
        rank = {suffix[1:]: place for place, suffix in enumerate(AUDIO_SUFFIXES)}
        found = defaultdict(list)
        with suppress(UserError):  # a list may lie above folders that are not the user's to read
            files = audio_files(self.folder)
            for file in sorted(files, key=lambda file: rank[file.rpartition(".")[2].lower()]):
                found[file.rpartition(os.sep)[2].rpartition(".")[0]].append(file)
        return found
