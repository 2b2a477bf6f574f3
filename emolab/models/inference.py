"""Inference on audio files of any length, in batches of utterances."""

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

SEGMENTS_PER_BATCH = 32
FILES_PER_BATCH = 2000
#: Long files get one core each only if they keep at least this fraction of the cores busy.
MIN_CORE_USAGE = 0.75
#: The note that `predict` gives for each of FINDINGS.
FILE_NOTES = {
    "several_voices": (
        "have different voices on their channels. Only the louder channel is labelled, so a row "
        "may miss one speaker or join the turns of both. To label each, save each channel as a file"
    ),
    "gaps": "have gaps (lost packets, damage or a late start), which are read as silence",
    "several_tracks": "have several sound tracks, of which the default one is read",
}


class Batch(NamedTuple):
    #: `file`, `start`, `end`, `silent` (without speech), and whether each of FINDINGS applies.
    segments: pd.DataFrame
    values: np.ndarray
    #: The predictions for the rows with speech, indexed as in `segments`.
    outputs: pd.DataFrame


def audio_paths(audio: str | Path | Iterable[str | Path]) -> list[str]:
    """The given files, and the audio files in the given folders and their subfolders."""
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
class FilePredictor:
    """Extracts features from audio files and predicts. Unusable files are noted in `problems`."""

    #: The feature groups, with the model's bandwidth limit if it has one.
    groups: list[FeatureGroup]
    #: Takes a table, its features, and its samples or None if the table names the audio files.
    #: files).
    predict: Callable[[pd.DataFrame, np.ndarray, list[np.ndarray] | None], pd.DataFrame]
    workers: Workers
    cache: Path | None = None
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def unusable(self) -> pd.DataFrame:
        causes = {"file": list(self.problems), "cause": list(self.problems.values())}
        return pd.DataFrame(causes).assign(start=np.nan)

    def predict_files(self, files: list[str], max_seconds: float, pause: float) -> Iterator[Batch]:
        """A file of up to `max_seconds` is one utterance. Longer files are cut at pauses."""
        seconds = {}
        for file in files:
            try:
                seconds[file] = read_header(file).seconds
            except AudioError as error:
                self.problems[file] = str(error)
        short = [file for file in seconds if seconds[file] <= max_seconds]
        long = [file for file in seconds if seconds[file] > max_seconds]
        short_fraction = sum(map(seconds.__getitem__, short)) / (sum(seconds.values()) or 1)
        with part(0, short_fraction):
            whole = pd.DataFrame({"file": short, "start": np.nan, "end": np.nan})
            yield from self.predict_utterances(whole)
        with part(short_fraction, 1):
            yield from self._predict_long_files({file: seconds[file] for file in long}, pause)

    def _predict_long_files(self, seconds: dict[str, float], pause: float) -> Iterator[Batch]:
        """Finding a file's pauses uses one core, so several files are processed in parallel."""
        workers, lengths = workers_for(self.groups, self.workers), list(seconds.values())
        usage = sum(lengths) / max(lengths, default=1) / workers.count
        per_file = len(lengths) > 1 and usage >= MIN_CORE_USAGE and not workers.cluster

        def predict_file(file: str) -> list[Batch] | AudioError:
            findings: set[str] = set()
            cuts = cut_at_pauses(read_blocks(file, findings), pause=pause)
            try:  # a file that fails midway is left out entirely
                file_workers = Workers(1) if per_file else workers
                batches = list(self._predict_segments(file, seconds[file], cuts, file_workers))
            except AudioError as error:
                return error
            applies = {name: name in findings for name in FINDINGS}
            return [batch._replace(segments=batch.segments.assign(**applies)) for batch in batches]

        files = list(seconds)
        results = (
            workers.map(predict_file, files)
            if per_file
            else map(predict_file, tracked(files, lengths))
        )
        for file, batches in zip(files, results, strict=True):
            if isinstance(batches, AudioError):
                self.problems[file] = str(batches)
            else:
                yield from batches

    def predict_utterances(self, table: pd.DataFrame) -> Iterator[Batch]:
        """Each row of `file`, `start` and `end` is one utterance, however long it is."""
        for first in tracked(range(0, len(table), FILES_PER_BATCH)):
            yield from self._predict_batch(
                table[first : first + FILES_PER_BATCH].reset_index(drop=True)
            )

    def _predict_batch(self, rows: pd.DataFrame) -> Iterator[Batch]:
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
            columns = {
                "file": rows["file"][usable.index],
                "start": start,
                "end": start + usable["speech.seconds"],
                "silent": usable["speech.found"] == 0,
                **{name: usable[f"speech.{name}"] == 1 for name in FINDINGS},
            }
            values = usable.to_numpy()[:, len(Speech().columns()) :]
            segments = pd.DataFrame(columns).join(rows.filter(["speaker", "corpus"]))
            spoken = np.flatnonzero(~segments["silent"])
            with on_cores(self.workers.count):
                outputs = self.predict(rows.loc[usable.index[spoken]], values[spoken], None)
            yield Batch(segments.reset_index(drop=True), values, outputs.set_axis(spoken))

    def _predict_segments(
        self, file: str, seconds: float, cuts: Iterator[Segment], workers: Workers
    ) -> Iterator[Batch]:
        cuts = _with_progress(cuts, seconds)
        measure = functools.partial(measure_all, self.groups)
        has_speech = False
        while batch := list(itertools.islice(cuts, SEGMENTS_PER_BATCH)):
            has_speech = True
            samples = [cut.samples for cut in batch]
            segments = pd.DataFrame(
                [(file, cut.start, cut.end, False) for cut in batch],
                columns=["file", "start", "end", "silent"],
            )
            with untracked():
                values = np.array(list(workers.map(measure, samples)))
            with on_cores(workers.count):
                outputs = self.predict(segments, values, samples)
            yield Batch(segments, values, outputs)
        if not has_speech:
            width = sum(len(group.columns()) for group in self.groups)
            silence = pd.DataFrame({"file": [file], "start": 0.0, "end": seconds, "silent": True})
            values = np.full((1, width), np.nan)
            yield Batch(silence, values, self.predict(silence[:0], values[:0], []))


def file_notes(segments: pd.DataFrame) -> list[str]:
    """One note for each of FINDINGS that applies, with the names of the affected files."""
    notes = []
    for finding, text in FILE_NOTES.items():
        names = [Path(file).name for file in segments["file"][segments[finding]].unique()]
        if names:
            notes.append(f"{len(names)} file(s) {text}: {examples(names, limit=10)}.")
    return notes


def _with_progress(cuts: Iterator[Segment], seconds: float) -> Iterator[Segment]:
    for cut in cuts:
        advance(cut.end / seconds)
        yield cut
