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

from emolab.dsp.audio import (
    DECODING_VERSION,
    AudioError,
    Clip,
    Span,
    TooLongError,
    read_clips,
    read_header,
)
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
    span: Span
    lacking: np.ndarray  # the positions of the groups that the cache lacks
    seconds: float = 0.0
    seekable: bool = True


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
    """Features for the columns `file`, `start`, `end` and, if there is one, `channel`.

    Unusable files end up in `problems`. With `stop_at_limit`, one that is too long means that
    nothing is computed.
    """
    names = [group.column_names() for group in groups]
    values = np.full((len(segments), sum(map(len, names))), np.nan)
    blocks = split_by_group(values, groups)
    caches = [GroupCache(cache, group) for group in groups]

    places = list(zip(segments["file"], spans_of(segments), strict=True))
    keys = _keys(places)
    found = np.array([c.fill(keys, block) for c, block in zip(caches, blocks, strict=True)]).T
    pending = [
        Segment(row, *places[row], np.flatnonzero(~found[row]))
        for row in np.flatnonzero(~found.all(axis=1)).tolist()
    ]
    pending, errors = _with_lengths(pending)
    too_long = any(isinstance(error, TooLongError) for error in errors.values())
    pending = [] if too_long and stop_at_limit else pending

    notes, done = set(), 0
    for batch, results in _compute(pending, groups, workers):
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


def spans_of(segments: pd.DataFrame) -> list[Span]:
    channels = segments["channel"].fillna("") if "channel" in segments else [""] * len(segments)
    return [
        Span(start, end, None if channel == "" else int(channel))
        for start, end, channel in zip(segments["start"], segments["end"], channels, strict=True)
    ]


def _keys(places: list[tuple[str, Span]]) -> list[str]:
    contents = {}
    for file in {file for file, _ in places}:
        with contextlib.suppress(OSError):  # reading the header will name the cause
            contents[file] = content_key(file)
    return [
        f"{contents.get(file)} {start} {end} {channel} {DECODING_VERSION}"
        for file, (start, end, channel) in places
    ]


def _by_file(segments: list[Segment]) -> Iterator[tuple[str, list[Segment]]]:
    for file, group in itertools.groupby(segments, lambda segment: segment.file):
        yield file, list(group)


def _with_lengths(pending: list[Segment]) -> tuple[list[Segment], dict[int, AudioError]]:
    """The segments that look usable, in reading order, and by row what is wrong with the others."""
    usable = []
    errors: dict[int, AudioError] = {}
    for file, segments in _by_file(sorted(pending, key=lambda s: (s.file, s.span.begin))):
        try:
            header = read_header(file, max(segment.span.reach for segment in segments))
        except AudioError as error:
            errors |= {segment.row: error for segment in segments}
            continue
        for segment in segments:
            try:
                seconds = segment.span.seconds_within(header.seconds, header.channels)
                usable.append(segment._replace(seconds=seconds, seekable=header.seekable))
            except AudioError as error:
                errors[segment.row] = error
    return usable, errors


def _compute(
    pending: list[Segment], groups: Sequence[FeatureGroup], workers: Workers
) -> Iterator[tuple[list[Segment], list[list[np.ndarray] | AudioError]]]:
    if not pending:
        return
    compute = functools.partial(_measure_batch, groups)
    workers = workers_for(groups, workers)
    if not workers.cluster:
        # The first segment compiles the kernels and loads the models that the workers inherit.
        first, pending = pending[:1], pending[1:]
        yield from zip([first], Workers(1).map(compute, [first]), strict=True)
    batches = _batches(pending, workers.count)
    yield from zip(batches, workers.map(compute, batches), strict=True)


def _batches(pending: list[Segment], workers: int) -> list[list[Segment]]:
    share = sum(segment.seconds for segment in pending) / workers
    batches: list[list[Segment]] = []
    filled = 0.0
    for segment in pending:
        # Each batch decodes a compressed file from its start, so few may share one.
        continues = batches and not segment.seekable and batches[-1][-1].file == segment.file
        if not batches or filled >= (share if continues else min(BATCH_SECONDS, share / 8)):
            batches.append([])
            filled = 0.0
        batches[-1].append(segment)
        filled += segment.seconds
    return batches


def _measure_batch(
    groups: Sequence[FeatureGroup], batch: list[Segment]
) -> list[list[np.ndarray] | AudioError]:
    results: list[list[np.ndarray] | AudioError] = []
    for file, segments in _by_file(batch):
        clips = read_clips(file, [segment.span for segment in segments])
        try:
            for segment, clip in zip(segments, clips, strict=True):
                results.append(_measure_clip([groups[at] for at in segment.lacking], clip))
        except Exception as error:
            error.add_note(f"while extracting features from {file}")
            raise
    return results


def _measure_clip(
    groups: list[FeatureGroup], clip: Clip | AudioError
) -> list[np.ndarray] | AudioError:
    if isinstance(clip, AudioError):
        return clip
    utterance = Utterance(*clip)
    try:
        return [measure(group, utterance) for group in groups]
    except AudioError as error:
        return error
