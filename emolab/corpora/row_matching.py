"""Finding the utterances of a corpus that the rows of another table refer to."""

import bisect
import functools
import re
import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd

from emolab.corpora.files import AUDIO_SUFFIX

NOT_FOUND, AMBIGUOUS = -1, -2
#: In seconds. It covers times that were rounded or cut to two decimals.
TIME_TOLERANCE = 0.0101
_SUFFIX = re.compile(rf"{AUDIO_SUFFIX}$")

type Parts = tuple[str, ...]


def match_rows(table: pd.DataFrame, given: pd.DataFrame, preferred: np.ndarray) -> np.ndarray:
    """For each row of `given`, its position in the corpus `table`, or NOT_FOUND or AMBIGUOUS.

    `given` has `file`, `start` and `end`. Paths are matched from their ends, so they may be bare
    names, or from another machine. If several utterances fit, the columns `corpus` and `speaker`
    decide, and then the mask `preferred`.
    """
    files, segments = _Files(table["file"]), _Segments(table)
    hints = [
        (table[name].to_numpy(), given[name].to_numpy())
        for name in ("corpus", "speaker")
        if name in table and name in given
    ]
    positions, depths = np.full(len(given), NOT_FOUND), np.zeros(len(given))
    find_files = functools.cache(files.find)
    for row, (file, start, end, channel) in enumerate(_places(given)):
        candidates, depths[row] = find_files(file)
        found = [n for name in candidates for n in segments.find(name, start, end, channel)]
        for ours, theirs in hints:
            found = [position for position in found if ours[position] == theirs[row]] or found
        found = [position for position in found if preferred[position]] or found[:1]
        if found:
            positions[row] = found[0] if len(found) == 1 else AMBIGUOUS
    # Of a/x.wav and b/x.wav, only the first is the corpus's a/x.wav.
    deepest = pd.Series(depths).groupby(positions).transform("max").to_numpy()
    return np.where((positions >= 0) & (depths < deepest), NOT_FOUND, positions)


def _places(table: pd.DataFrame) -> zip[tuple[str, float, float, str]]:
    channels = table["channel"].tolist() if "channel" in table else [""] * len(table)
    files, starts, ends = (table[name].tolist() for name in ("file", "start", "end"))
    return zip(files, starts, ends, channels, strict=True)


def _parts(path: str) -> Parts:
    """The file's name, and then its folders from the inside out."""
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", path))
    return tuple(part for part in reversed(parts) if part not in ("", ".", "..")) or ("",)


def _without_suffix(parts: Parts) -> Parts:
    return _SUFFIX.sub("", parts[0]), *parts[1:]


class _Files:
    """The corpus's files, by every ending of their paths."""

    def __init__(self, files: pd.Series) -> None:
        self.by_ending: dict[Parts, list[str]] = defaultdict(list)
        self.folders: set[tuple[int, str]] = set()
        for file in files.unique():
            parts = _without_suffix(_parts(file))
            self.folders.update(enumerate(parts[1:], 1))
            for depth in range(1, len(parts) + 1):
                self.by_ending[parts[:depth]].append(file)

    def find(self, path: str) -> tuple[list[str], float]:
        """The files that share the longest ending with `path`, and how many of its parts agree.

        That number is infinite if no part disagrees.
        """
        named = _parts(path)
        parts, depth = _without_suffix(named), 0
        while depth < len(parts) and parts[: depth + 1] in self.by_ending:
            depth += 1
        is_whole = depth == len(parts)
        # A folder that the corpus has is no other machine's name for a different one.
        if not depth or (not is_whole and (depth, parts[depth]) in self.folders):
            return [], 0
        found = self.by_ending[parts[:depth]]
        if len(found) > 1:  # the same recording in several formats
            found = [file for file in found if _parts(file)[0] == named[0]] or found
        return found, np.inf if is_whole else depth


class _Segments:
    """The corpus's rows by file, in the order of their starts."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.by_file: dict[str, list[tuple[float, float, str, int]]] = defaultdict(list)
        self.segmented = set(table["file"][table["start"].notna()])
        places = _places(table.fillna({"start": 0}))
        for position, (file, start, end, channel) in enumerate(places):
            self.by_file[file].append((start, end, channel, position))
        for rows in self.by_file.values():
            rows.sort(key=lambda row: row[0])

    def find(self, file: str, start: float, end: float, channel: str) -> list[int]:
        """The rows that fit. A blank time or channel fits any, and any time fits a whole file."""
        rows = self.by_file[file]
        if file in self.segmented and not np.isnan(start):
            first, last = (
                bisect.bisect(rows, start + offset, key=lambda row: row[0])
                for offset in (-TIME_TOLERANCE, TIME_TOLERANCE)
            )
            rows = [row for row in rows[first:last] if not abs(row[1] - end) > TIME_TOLERANCE]
        return [position for *_, ours, position in rows if not ours or channel in ("", ours)]
