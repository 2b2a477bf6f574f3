"""Feature extraction for a table of audio segments, in parallel and through the cache."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab._runtime import large
from emolab._runtime.digests import digest
from emolab._runtime.parallel import Workers, on_cores, on_threads
from emolab._runtime.progress import part, show_progress, tracked
from emolab.dsp.audio import (
    DECODING_VERSION,
    AudioError,
    Span,
    TooLongError,
    read_clips,
    read_header,
)
from emolab.errors import UserError
from emolab.features.cache import GroupCache, content_key
from emolab.features.group import FeatureGroup, Utterance, column_names, split_by_group

# A worker takes this much audio at a time. A killed process loses at most one such batch.
BATCH_SECONDS = 60.0
#: The clips that are decoded before a `batched` group analyses them together.
PREFETCHED_CLIPS = 64
#: For the size of a batch, a row whose audio is not needed counts as this long.
TEXT_SECONDS = 0.25


@dataclass(frozen=True)
class Extraction:
    """Each table has a row per segment; the rows named in `problems` hold no features."""

    tables: list[pd.DataFrame]
    problems: dict[int, str]
    notes: tuple[str, ...]


class Segment(NamedTuple):
    row: int
    file: str
    span: Span
    transcript: str
    #: The positions of the groups that the cache lacks for this row.
    missing: list[int]
    seconds: float = 0.0
    seekable: bool = True
    needs_audio: bool = True


def measure(group: FeatureGroup, utterance: Utterance) -> np.ndarray:
    """The group's values as float64, with NaN for all that is not finite."""
    values = np.asarray(group(utterance), dtype=np.float64)
    return np.where(np.isfinite(values), values, np.nan)


def measure_all(groups: Sequence[FeatureGroup], audio: np.ndarray | Utterance) -> np.ndarray:
    """One row of features, for samples that come from no file."""
    utterance = audio if isinstance(audio, Utterance) else Utterance(audio)
    return np.concatenate([[], *(measure(group, utterance) for group in groups)])


def workers_for(groups: Sequence[FeatureGroup], workers: Workers) -> Workers:
    return workers if all(group.forkable for group in groups) else Workers(1, workers.cluster)


def extract(
    segments: pd.DataFrame,
    *sets: Sequence[FeatureGroup],
    cache: Path,
    workers: Workers,
    stop_at_limit: bool = True,
) -> Extraction:
    """A table for each set of groups, from the columns `file`, `start`, `end` and any `channel`.

    Unusable files end up in `problems`. With `stop_at_limit`, one that is too long means that
    nothing is computed. No file is opened for a group that reads only the column `transcript`.
    """
    parts = [[part for group in groups for part in group.cached_parts()] for groups in sets]
    matrices = [_matrix(len(segments), groups) for groups in sets]
    blocks = [*itertools.chain(*map(split_by_group, matrices, parts, strict=True))]
    groups, by_products = _with_by_products([*itertools.chain(*sets)])
    caches = [GroupCache(cache, group) for group in groups]

    locations = list(zip(segments["file"], spans_of(segments), strict=True))
    transcripts = segments.reindex(columns=["transcript"], fill_value="")["transcript"].tolist()
    with show_progress("Hashing the audio files", counts=False), on_cores(workers.count):
        keys_by_inputs = _keys(locations, transcripts, {group.reads for group in groups})
    keys = [keys_by_inputs[group.reads] for group in groups]
    with show_progress("Reading the cache", counts=False):
        found = np.array(
            [caches[n].fill(keys[n], blocks[n]) for n in tracked(range(len(blocks)))]
        ).T.reshape(len(segments), len(blocks))
    pending = [
        Segment(row, *locations[row], transcripts[row], _missing_parts(found[row], by_products))
        for row in np.flatnonzero(~found.all(axis=1)).tolist()
    ]
    on_audio = {position for position, group in enumerate(groups) if "audio" in group.reads}
    texts = [
        segment._replace(seconds=TEXT_SECONDS, needs_audio=False)
        for segment in pending
        if on_audio.isdisjoint(segment.missing)
    ]
    with show_progress("Reading the audio files' headers", counts=False):
        clips, errors = _with_lengths([s for s in pending if not on_audio.isdisjoint(s.missing)])
    too_long = any(isinstance(error, TooLongError) for error in errors.values())
    pending = [] if too_long and stop_at_limit else clips + texts

    notes = set()
    with show_progress(f"Extracting features from {len(pending):,} utterances"):
        for batch, results in _compute(pending, groups, workers):
            computed: dict[int, dict[int, np.ndarray]] = {}
            for segment, result in zip(batch, results, strict=True):
                if isinstance(result, AudioError):
                    errors[segment.row] = result
                    continue
                for position, measured in zip(segment.missing, result, strict=True):
                    computed.setdefault(position, {})[segment.row] = measured
            for position, by_row in computed.items():
                rows, values = list(by_row), np.array(list(by_row.values()))
                if position < len(blocks):
                    blocks[position][rows], found[rows, position] = values, True
                try:
                    caches[position].store([keys[position][row] for row in rows], values)
                except OSError as error:
                    notes.add(f"Some features could not be cached in {cache}: {error.strerror}.")
            large.release()
    for block, filled in zip(blocks, found.T, strict=True):
        block[~filled] = np.nan

    tables = [
        pd.DataFrame(values, columns=column_names(members), copy=False)
        for values, members in zip(matrices, sets, strict=True)
    ]
    return Extraction(tables, {row: str(errors[row]) for row in sorted(errors)}, tuple(notes))


def _with_by_products(groups: list[FeatureGroup]) -> tuple[list[FeatureGroup], list[range]]:
    """The groups' cached parts and then their by-products, and the positions of each part's."""
    parts = [part for group in groups for part in group.cached_parts()]
    positions = []
    for group in groups:
        by_products = group.by_products()
        positions += [range(len(parts), len(parts) + len(by_products))] * len(group.cached_parts())
        parts += by_products
    return parts, positions


def _missing_parts(found: np.ndarray, by_products: list[range]) -> list[int]:
    parts = np.flatnonzero(~found).tolist()
    return [*parts, *sorted({position for part in parts for position in by_products[part]})]


def _matrix(rows: int, groups: Sequence[FeatureGroup]) -> np.ndarray:
    dtype = np.float64 if any(group.needs_float64 for group in groups) else None
    return large.empty((rows, sum(len(group.columns()) for group in groups)), dtype)


def spans_of(segments: pd.DataFrame) -> list[Span]:
    channels = segments["channel"].fillna("") if "channel" in segments else [""] * len(segments)
    return [
        Span(start, end, None if channel == "" else int(channel))
        for start, end, channel in zip(segments["start"], segments["end"], channels, strict=True)
    ]


def read_segments(segments: pd.DataFrame) -> Iterator[np.ndarray]:
    """Each row's samples. Rows that follow one another in a file are decoded in one pass."""
    runs: list[tuple[str, list[Span]]] = []
    for file, span in zip(segments["file"], spans_of(segments), strict=True):
        if not runs or runs[-1][0] != file or runs[-1][1][-1].begin > span.begin:
            runs.append((file, []))
        runs[-1][1].append(span)
    for file, spans in runs:
        for clip in read_clips(file, spans):
            if isinstance(clip, AudioError):
                raise UserError(f"{file} cannot be read: {clip}.")
            yield clip.samples


def _keys(
    locations: list[tuple[str, Span]], transcripts: list[str], inputs: set[tuple[str, ...]]
) -> dict[tuple[str, ...], list[str]]:
    """Each row's key in the cache, for each combination of inputs that a group `reads`."""
    kinds = {}
    if any("audio" in reads for reads in inputs):
        kinds["audio"] = _audio_keys(locations)
    if any("transcript" in reads for reads in inputs):
        kinds["transcript"] = list(map(digest, transcripts))
    return {
        reads: list(map(" ".join, zip(*(kinds[kind] for kind in reads), strict=True)))
        for reads in inputs
    }


def _audio_keys(locations: list[tuple[str, Span]]) -> list[str]:
    def content(file: str) -> str | None:
        with contextlib.suppress(OSError):  # reading the header will name the cause
            return content_key(file)
        return None

    files = list({file for file, _ in locations})
    contents = dict(zip(files, on_threads(content, files), strict=True))
    return [
        f"{contents[file]} {start} {end} {channel} {DECODING_VERSION}"
        for file, (start, end, channel) in locations
    ]


def _by_file(segments: list[Segment]) -> Iterator[tuple[str, list[Segment]]]:
    for file, group in itertools.groupby(segments, lambda segment: segment.file):
        yield file, list(group)


def _with_lengths(pending: list[Segment]) -> tuple[list[Segment], dict[int, AudioError]]:
    """The segments with a valid header, in reading order, and the error of each other row."""
    usable = []
    errors: dict[int, AudioError] = {}
    in_order = sorted(pending, key=lambda segment: (segment.file, segment.span.begin))
    for file, segments in tracked(list(_by_file(in_order))):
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
        with part(0, 0):
            yield from zip([first], Workers(1).map(compute, [first]), strict=True)
    batches = _batches(pending, workers.count)
    yield from zip(batches, workers.map(compute, batches), strict=True)


def _batches(pending: list[Segment], workers: int) -> list[list[Segment]]:
    share = sum(segment.seconds for segment in pending) / workers
    batches: list[list[Segment]] = []
    filled = 0.0
    for segment in pending:
        # Each batch decodes a compressed file from its start, so such a file is split rarely.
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
    size = PREFETCHED_CLIPS if any(group.batched for group in groups) else 1
    for chunk in itertools.batched(_utterances(batch), size, strict=False):
        try:
            _prefetch(groups, chunk)
            for segment, utterance in chunk:
                results.append(_measure_utterance([groups[n] for n in segment.missing], utterance))
        except Exception as error:
            error.add_note(f"while extracting features from {chunk[0][0].file}")
            raise
    return results


def _utterances(batch: list[Segment]) -> Iterator[tuple[Segment, Utterance | AudioError]]:
    for file, segments in tracked(list(_by_file([one for one in batch if one.needs_audio]))):
        clips = read_clips(file, [segment.span for segment in segments])
        for segment, clip in zip(segments, clips, strict=True):
            if isinstance(clip, AudioError):
                yield segment, clip
            else:
                yield segment, Utterance(*clip, segment.transcript)
    for segment in batch:  # in a batch, these come last
        if not segment.needs_audio:
            yield segment, Utterance(np.empty(0, np.float32), transcript=segment.transcript)


def _prefetch(
    groups: Sequence[FeatureGroup], chunk: Sequence[tuple[Segment, Utterance | AudioError]]
) -> None:
    readable = [(segment, one) for segment, one in chunk if isinstance(one, Utterance)]
    for position, group in enumerate(groups):
        if group.batched:
            with contextlib.suppress(AudioError):  # it is raised again for the utterance at fault
                group.prefetch([one for segment, one in readable if position in segment.missing])


def _measure_utterance(
    groups: list[FeatureGroup], utterance: Utterance | AudioError
) -> list[np.ndarray] | AudioError:
    if isinstance(utterance, AudioError):
        return utterance
    try:
        return [measure(group, utterance) for group in groups]
    except AudioError as error:
        return error
    finally:
        utterance.contours.clear()  # its chunk may live much longer
