"""Inference on audio files of any length, a batch of utterances at a time."""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab._runtime.files import feature_cache
from emolab._runtime.parallel import Workers, on_cores
from emolab._runtime.progress import advance, part, tracked, untracked
from emolab.corpora.cells import examples
from emolab.corpora.files import audio_files, existing
from emolab.dsp.audio import FINDINGS, AudioError, read_blocks, read_header
from emolab.dsp.vad import Segment, cut_at_pauses
from emolab.errors import UserError
from emolab.features.extraction import extract, measure_all, workers_for
from emolab.features.group import FeatureGroup
from emolab.features.speech import Speech

PIECES_AT_ONCE = 32
FILES_AT_ONCE = 2000
#: The share of the cores that long files must keep busy, if each is to get just one.
BUSY_ENOUGH = 0.75
#: What `predict` says about a file, by the name of the finding.
NOTES = {
    "several_voices": (
        "have different voices on their channels. Only the louder channel is labelled, so a row "
        "may miss one speaker or join the turns of both. To label each, save each channel as a file"
    ),
    "gaps": "have gaps (lost packets, damage or a late start), which are read as silence",
    "several_tracks": "have several sound tracks, of which the default one is read",
}


class Batch(NamedTuple):
    #: `file`, `start`, `end`, `silent` (without speech), and whether each of FINDINGS applies.
    places: pd.DataFrame
    values: np.ndarray
    #: Of the rows that are not silent, under their numbers in `places`.
    outputs: pd.DataFrame


def audio_paths(audio: str | Path | Iterable[str | Path]) -> list[str]:
    """Files as they are, and the audio files below folders."""
    files = []
    for given in [audio] if isinstance(audio, str | Path) else audio:
        if not isinstance(given, str | os.PathLike):
            raise UserError("predict takes files and folders. For samples, use predict_samples.")
        path = existing(given, "input")
        found = audio_files(path) if path.is_dir() else [str(path)]
        if not found:
            raise UserError(f"There are no audio files in {path}.")
        files += found
    if not files:
        raise UserError("No audio was given.")
    return files


@dataclass
class Recordings:
    #: With the model's band limit, if it has one.
    groups: list[FeatureGroup]
    #: From rows of a table, their features and, unless the table names their audio, their samples.
    predict: Callable[[pd.DataFrame, np.ndarray, list[np.ndarray] | None], pd.DataFrame]
    workers: Workers
    cache: Path | None = None
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def unusable(self) -> pd.DataFrame:
        causes = {"file": list(self.problems), "cause": list(self.problems.values())}
        return pd.DataFrame(causes).assign(start=np.nan)

    def measure(self, files: list[str], whole_seconds: float, pause: float) -> Iterator[Batch]:
        """Files up to `whole_seconds` are one utterance each; longer ones are cut at pauses."""
        seconds = {}
        for file in files:
            try:
                seconds[file] = read_header(file).seconds
            except AudioError as error:
                self.problems[file] = str(error)
        short = [file for file in seconds if seconds[file] <= whole_seconds]
        long = [file for file in seconds if seconds[file] > whole_seconds]
        share = sum(map(seconds.__getitem__, short)) / (sum(seconds.values()) or 1)
        with part(0, share):
            whole = pd.DataFrame({"file": short, "start": np.nan, "end": np.nan})
            yield from self.utterances(whole)
        with part(share, 1):
            yield from self._long({file: seconds[file] for file in long}, pause)

    def _long(self, seconds: dict[str, float], pause: float) -> Iterator[Batch]:
        """A file's pauses are found on one core, so many files are worked on side by side."""
        workers, lengths = workers_for(self.groups, self.workers), list(seconds.values())
        busy = sum(lengths) / max(lengths, default=1) / workers.count
        side_by_side = len(lengths) > 1 and busy >= BUSY_ENOUGH and not workers.cluster

        def measured(file: str) -> list[Batch] | AudioError:
            findings: set[str] = set()
            pieces = cut_at_pauses(read_blocks(file, findings), pause=pause)
            try:  # a file that fails half way is left out whole
                share = Workers(1) if side_by_side else workers
                batches = list(self._in_pieces(file, seconds[file], pieces, share))
            except AudioError as error:
                return error
            applies = {name: name in findings for name in FINDINGS}
            return [batch._replace(places=batch.places.assign(**applies)) for batch in batches]

        files = list(seconds)
        found = (
            workers.map(measured, files) if side_by_side else map(measured, tracked(files, lengths))
        )
        for file, batches in zip(files, found, strict=True):
            if isinstance(batches, AudioError):
                self.problems[file] = str(batches)
            else:
                yield from batches

    def utterances(self, table: pd.DataFrame) -> Iterator[Batch]:
        """Each row of `file`, `start` and `end` is one, however long."""
        for first in tracked(range(0, len(table), FILES_AT_ONCE)):
            yield from self._whole(table[first : first + FILES_AT_ONCE].reset_index(drop=True))

    def _whole(self, rows: pd.DataFrame) -> Iterator[Batch]:
        extracted = extract(
            rows,
            [Speech(), *self.groups],
            cache=self.cache or feature_cache(),
            workers=self.workers,
        )
        self.problems |= {rows["file"][row]: cause for row, cause in extracted.problems.items()}
        usable = extracted.tables[0].drop(index=list(extracted.problems))
        if len(usable):
            start = rows["start"][usable.index].fillna(0.0)
            places = {
                "file": rows["file"][usable.index],
                "start": start,
                "end": start + usable["speech.seconds"],
                "silent": usable["speech.found"] == 0,
                **{name: usable[f"speech.{name}"] == 1 for name in FINDINGS},
            }
            values = usable.to_numpy()[:, len(Speech().columns()) :]
            known = pd.DataFrame(places).join(rows.filter(["speaker", "corpus"]))
            spoken = np.flatnonzero(~known["silent"])
            with on_cores(self.workers.count):
                outputs = self.predict(rows.loc[usable.index[spoken]], values[spoken], None)
            yield Batch(known.reset_index(drop=True), values, outputs.set_axis(spoken))

    def _in_pieces(
        self, file: str, seconds: float, pieces: Iterator[Segment], workers: Workers
    ) -> Iterator[Batch]:
        pieces = _reporting(pieces, seconds)
        measure = functools.partial(measure_all, self.groups)
        found = False
        while batch := list(itertools.islice(pieces, PIECES_AT_ONCE)):
            found = True
            samples = [piece.samples for piece in batch]
            places = pd.DataFrame(
                [(file, piece.start, piece.end, False) for piece in batch],
                columns=["file", "start", "end", "silent"],
            )
            with untracked():
                values = np.array(list(workers.map(measure, samples)))
            with on_cores(workers.count):
                outputs = self.predict(places, values, samples)
            yield Batch(places, values, outputs)
        if not found:
            width = sum(len(group.columns()) for group in self.groups)
            silence = pd.DataFrame({"file": [file], "start": 0.0, "end": seconds, "silent": True})
            values = np.full((1, width), np.nan)
            yield Batch(silence, values, self.predict(silence[:0], values[:0], []))


def file_notes(places: pd.DataFrame) -> list[str]:
    """A note for each of FINDINGS that applies to some of the rows, which names their files."""
    files = {text: places["file"][places[name]].unique() for name, text in NOTES.items()}
    return [
        f"{len(found)} file(s) {text}: {examples((Path(file).name for file in found), limit=10)}."
        for text, found in files.items()
        if len(found)
    ]


def _reporting(pieces: Iterator[Segment], seconds: float) -> Iterator[Segment]:
    for piece in pieces:
        advance(piece.end / seconds)
        yield piece
