"""Inference on audio files of any length, in batches of utterances."""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab._runtime.files import feature_cache
from emolab._runtime.parallel import Workers, on_cores
from emolab._runtime.progress import advance, part, tracked, untracked
from emolab.corpora.cells import as_text, examples
from emolab.dsp.audio import FINDINGS, AudioError, is_conversation, read_blocks, read_header
from emolab.dsp.turns import cut_channels
from emolab.dsp.vad import Segment, cut_at_pauses
from emolab.features.extraction import extract, measure_all, workers_for
from emolab.features.group import FeatureGroup
from emolab.features.speech import Speech
from emolab.speakers import identified

#: Without a diarization, a speaker's name is this and the number of their channel.
ON_CHANNEL = "channel "
SEGMENTS_PER_BATCH = 32
FILES_PER_BATCH = 2000
#: Long files get one core each only if they keep at least this fraction of the cores busy.
MIN_CORE_USAGE = 0.75
#: The note that `predict` gives for each of FINDINGS, and for recordings that were cut by channel.
FILE_NOTES = {
    "by_channel": "have different voices on their channels, so each channel is labelled by itself",
    "several_voices": (
        "have rows with different voices on their channels, of which only the louder is labelled. "
        "Choose one with a column `channel`, or give the recordings in place of a list"
    ),
    "gaps": "have gaps (lost packets, damage or a late start), which are read as silence",
    "several_tracks": "have several sound tracks, of which the default one is read",
}


class Batch(NamedTuple):
    #: `file`, `start`, `end`, `silent` (without speech), any `speaker` and `channel`, a table's
    #: `row`, and whether each of FILE_NOTES applies.
    segments: pd.DataFrame
    values: np.ndarray
    #: The predictions for the rows with speech, indexed as in `segments`.
    outputs: pd.DataFrame

    def take(self, rows: np.ndarray) -> Batch:
        """The rows of a mask. They keep their index."""
        return Batch(self.segments[rows], self.values[rows], self.outputs[rows[self.outputs.index]])


@dataclass
class FilePredictor:
    """Extracts features from audio files and predicts. Unusable files are noted in `problems`."""

    #: The feature groups, with the model's bandwidth limit if it has one.
    groups: list[FeatureGroup]
    #: Takes a table, its features, and its samples or None if the table names the audio files.
    predict: Callable[[pd.DataFrame, np.ndarray, list[np.ndarray] | None], pd.DataFrame]
    workers: Workers
    cache: Path | None = None
    #: False for a model of the transcript alone, for which no file is opened.
    reads_audio: bool = True
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def unusable(self) -> pd.DataFrame:
        causes = {"file": list(self.problems), "cause": list(self.problems.values())}
        return pd.DataFrame(causes).assign(start=np.nan)

    def predict_files(self, files: list[str], max_seconds: float, pause: float) -> Iterator[Batch]:
        """A file of up to `max_seconds` is one utterance. Others, and conversations, are cut."""
        seconds = {}
        for file in files:
            try:
                seconds[file] = read_header(file).seconds
            except AudioError as error:
                self.problems[file] = str(error)
        short = [file for file in seconds if seconds[file] <= max_seconds]
        long = [file for file in seconds if seconds[file] > max_seconds]
        short_fraction = sum(map(seconds.__getitem__, short)) / (sum(seconds.values()) or 1)
        conversations: list[str] = []
        with part(0, short_fraction):
            whole = pd.DataFrame({"file": short, "start": np.nan, "end": np.nan})
            for batch in self.predict_utterances(whole):
                several = batch.segments["several_voices"].to_numpy()
                conversations += batch.segments["file"][several].tolist()
                yield from [batch.take(~several)] if not several.all() else []
        with part(short_fraction, 1):
            to_cut = {file: seconds[file] for file in [*long, *conversations]}
            yield from self._cut_and_predict(to_cut, set(conversations), pause)

    def _cut_and_predict(
        self, seconds: dict[str, float], conversations: set[str], pause: float
    ) -> Iterator[Batch]:
        """Finding a file's pauses uses one core, so several files are processed in parallel."""
        workers, lengths = workers_for(self.groups, self.workers), list(seconds.values())
        usage = sum(lengths) / max(lengths, default=1) / workers.count
        per_file = len(lengths) > 1 and usage >= MIN_CORE_USAGE and not workers.cluster

        def predict_file(file: str) -> list[Batch] | AudioError:
            findings: set[str] = set()
            try:  # a file that fails midway is left out entirely
                if file in conversations or is_conversation(file):
                    findings.add("by_channel")
                    cuts = cut_channels(read_blocks(file, findings, mono=False), pause=pause)
                else:
                    cuts = cut_at_pauses(read_blocks(file, findings), pause=pause)
                file_workers = Workers(1) if per_file else workers
                batches = list(self._predict_segments(file, seconds[file], cuts, file_workers))
            except AudioError as error:
                return error
            applies = {name: name in findings for name in FILE_NOTES}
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
        table = table.assign(row=range(len(table)))
        for first in tracked(range(0, len(table), FILES_PER_BATCH)):
            yield from self._predict_batch(
                table[first : first + FILES_PER_BATCH].reset_index(drop=True)
            )

    def _predict_batch(self, rows: pd.DataFrame) -> Iterator[Batch]:
        extracted = extract(
            rows,
            [Speech()] if self.reads_audio else [],
            self.groups,
            cache=self.cache or feature_cache(),
            workers=self.workers,
        )
        self.problems |= {rows["file"][row]: cause for row, cause in extracted.problems.items()}
        rows, speech, features = (
            table.drop(index=list(extracted.problems)).reset_index(drop=True)
            for table in (rows, *extracted.tables)
        )
        if len(rows):
            segments = rows.filter(["file", "start", "end", "speaker", "channel", "corpus", "row"])
            segments = segments.assign(**dict.fromkeys(FILE_NOTES, False))
            if self.reads_audio:
                start = rows["start"].fillna(0.0)
                segments = segments.assign(
                    start=start,
                    end=rows["end"].fillna(start + speech["speech.seconds"]),
                    silent=speech["speech.found"] == 0,
                    **{name: speech[f"speech.{name}"] == 1 for name in FINDINGS},
                )
            else:
                segments["silent"] = rows["transcript"].str.strip() == ""
            values = features.to_numpy(np.float64)
            spoken = np.flatnonzero(~segments["silent"])
            with on_cores(self.workers.count):
                outputs = self.predict(rows.loc[spoken], values[spoken], None)
            yield Batch(segments, values, outputs.set_axis(spoken))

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
                [(file, cut.start, cut.end, cut.channel, False) for cut in batch],
                columns=["file", "start", "end", "channel", "silent"],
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


def locate(segments: pd.DataFrame) -> pd.DataFrame:
    """`file`, and those of `start`, `end`, `speaker` and `channel` that any row has."""
    given = segments.reindex(columns=["speaker", "channel"])
    channels = pd.to_numeric(given["channel"], errors="coerce").astype("Int64")
    speakers = as_text(given["speaker"]).where(lambda names: identified(names), "")
    speakers = speakers.mask((speakers == "") & channels.notna(), ON_CHANNEL + as_text(channels))
    known = {"speaker": speakers} if (speakers != "").any() else {}
    known |= {"channel": channels} if channels.notna().any() else {}
    return segments[["file", "start", "end"]].dropna(axis=1, how="all").assign(**known)


def file_notes(segments: pd.DataFrame) -> list[str]:
    """One note for each of FILE_NOTES that applies, with the names of the affected files."""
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
