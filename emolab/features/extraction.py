"""A table of audio segments becomes a matrix of features: in parallel, and through the cache."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab.dsp.audio import AudioError, TooLongError, open_audio, read_audio, segment_bounds
from emolab.features.cache import GroupCache, content_key
from emolab.features.group import FeatureGroup, Utterance, split_by_group
from emolab.parallel import Workers

# A batch is what a worker takes at a time, and the most that a kill can lose of its work.
BATCH_SECONDS = 60.0

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Extraction:
    """`values` has a row per segment; the rows named in `problems` hold no features."""

    values: pd.DataFrame
    problems: dict[int, str]
    notes: tuple[str, ...]


class Segment(NamedTuple):
    row: int
    file: str
    start: float
    end: float
    lacking: np.ndarray  # the positions of the groups that the cache lacks


def measure(group: FeatureGroup, utterance: Utterance) -> np.ndarray:
    """The group's values as float64, with NaN for all that is not finite."""
    values = np.asarray(group(utterance), dtype=np.float64)
    return np.where(np.isfinite(values), values, np.nan)


def measure_all(groups: Sequence[FeatureGroup], samples: np.ndarray) -> np.ndarray:
    """One row of features, for samples that come from no file."""
    utterance = Utterance(samples)
    return np.concatenate([measure(group, utterance) for group in groups])


def workers_for(groups: Sequence[FeatureGroup], workers: Workers) -> Workers:
    return workers if all(group.forkable for group in groups) else Workers(1, workers.cluster)


def extract(
    segments: pd.DataFrame,
    groups: Sequence[FeatureGroup],
    *,
    cache: Path,
    workers: Workers,
    stop_at_limit: bool = True,
    progress: Progress | None = None,
) -> Extraction:
    """Features for the columns `file`, `start` and `end` of `segments`.

    Unusable files end up in `problems`. With `stop_at_limit`, one that is too long means that
    nothing is computed.
    """
    names = [group.column_names() for group in groups]
    values = np.full((len(segments), sum(map(len, names))), np.nan)
    blocks = split_by_group(values, groups)
    caches = [GroupCache(cache, group) for group in groups]

    places = list(segments[["file", "start", "end"]].itertuples(index=False, name=None))
    keys = _keys(places)
    found = np.array([c.fill(keys, block) for c, block in zip(caches, blocks, strict=True)]).T
    pending = [
        Segment._make([row, *places[row], np.flatnonzero(~found[row])])
        for row in np.flatnonzero(~found.all(axis=1)).tolist()
    ]
    seconds, errors = _read_headers(pending)
    too_long = any(isinstance(error, TooLongError) for error in errors.values())
    pending = [] if too_long and stop_at_limit else [s for s in pending if s.row in seconds]

    notes, done = set(), 0
    for batch, results in _compute(pending, seconds, groups, workers):
        fresh: dict[int, list[int]] = {}
        for segment, result in zip(batch, results, strict=True):
            if isinstance(result, AudioError):
                errors[segment.row] = result
                continue
            for position, measured in zip(segment.lacking, result, strict=True):
                blocks[position][segment.row] = measured
                fresh.setdefault(position, []).append(segment.row)
        for position, rows in fresh.items():
            try:
                caches[position].store([keys[row] for row in rows], blocks[position][rows])
            except OSError as error:
                notes.add(f"Some features could not be cached in {cache}: {error.strerror}.")
        done += len(batch)
        if progress:
            progress(done, len(pending))

    table = pd.DataFrame(values, columns=list(itertools.chain(*names)), copy=False)
    return Extraction(table, {row: str(errors[row]) for row in sorted(errors)}, tuple(notes))


def _keys(places: list[tuple[str, float, float]]) -> list[str]:
    contents = {}
    for file in {file for file, _, _ in places}:
        with contextlib.suppress(OSError):  # reading the header will name the cause
            contents[file] = content_key(file)
    return [f"{contents.get(file)} {start} {end}" for file, start, end in places]


def _read_headers(pending: list[Segment]) -> tuple[dict[int, float], dict[int, AudioError]]:
    """By row: the length of each segment that looks usable, and what is wrong with the others."""
    seconds, errors = {}, {}
    for segment in pending:
        try:
            with open_audio(segment.file) as sound:
                first, last = segment_bounds(sound, segment.start, segment.end)
                seconds[segment.row] = (last - first) / sound.samplerate
        except AudioError as error:
            errors[segment.row] = error
    return seconds, errors


def _compute(
    pending: list[Segment],
    seconds: dict[int, float],
    groups: Sequence[FeatureGroup],
    workers: Workers,
) -> Iterator[tuple[list[Segment], list[list[np.ndarray] | AudioError]]]:
    if not pending:
        return
    compute = functools.partial(_measure_batch, groups)
    workers = workers_for(groups, workers)
    if not workers.cluster:
        # The first segment compiles the kernels and loads the models that the workers inherit.
        first, pending = pending[:1], pending[1:]
        yield from zip([first], Workers(1).map(compute, [first]), strict=True)
    size = min(BATCH_SECONDS, sum(seconds.values()) / (8 * workers.count))
    batches: list[list[Segment]] = []
    filled = size
    for segment in pending:
        if filled >= size:
            batches.append([])
            filled = 0.0
        batches[-1].append(segment)
        filled += seconds[segment.row]
    yield from zip(batches, workers.map(compute, batches), strict=True)


def _measure_batch(
    groups: Sequence[FeatureGroup], batch: list[Segment]
) -> list[list[np.ndarray] | AudioError]:
    results: list[list[np.ndarray] | AudioError] = []
    for segment in batch:
        try:
            utterance = Utterance(read_audio(segment.file, segment.start, segment.end))
            results.append([measure(groups[position], utterance) for position in segment.lacking])
        except AudioError as error:
            results.append(error)
        except Exception as error:
            error.add_note(f"while extracting features from {segment.file}")
            raise
    return results
