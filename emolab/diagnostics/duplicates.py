"""Finding duplicate audio, from the recordings' fingerprints, a table of features or the text.

The result is an identity for each row: a number that the row shares with its duplicates.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from emolab._runtime import large
from emolab.dsp.fingerprint import BITS, FRAMES, unpack_levels

#: The least similarity of duplicates. Identical audio has 1, and unrelated audio has 0.
MIN_SIMILARITY = 0.4
#: Over n shared frames, the similarity must also reach CHANCE / √n, which a few frames cannot.
CHANCE = 3.0
#: The share of the shorter fingerprint's frames that the other one must contain too.
MIN_SHARED_FRAMES = 0.5
#: The share of those frames that must each be similar.
MIN_SIMILAR_FRAMES = 0.8
#: The most that the band levels of duplicates differ. Those of unrelated audio differ by √2.
MAX_LEVEL_DIFFERENCE = 0.6
#: Rows of counts, codes or a few rounded values are often equal by chance.
MIN_FRACTIONAL_VALUES = 8
#: A text of this length, about eight English words, is seldom said twice by chance.
MIN_TEXT_BYTES = 40
#: So many different files with one identity may be different speech after the same jingle.
LARGE_CLUSTER = 10

_SORTINGS = 9
_MAX_UNEQUAL_BITS = 3
_INDEX_BITS = 64 - BITS
_CODE_MASK = np.uint64(2**BITS - 1)
_MISSING = 2**16  # the time of a frame that a short clip lacks
_BLOCK = 1024


def audio_identities(prints: np.ndarray, overlaps: np.ndarray | None = None) -> np.ndarray:
    """The identity of each row of `inspection.fingerprints`.

    `overlaps` are pairs of rows that are known to share a part of one file. If they counted as
    duplicates, all the sliding windows of a recording would be chained into one cluster.
    """
    pairs = duplicate_pairs(prints[:, 1:])
    if overlaps is not None:
        place_values = [len(prints), 1]
        pairs = pairs[~np.isin(pairs @ place_values, np.sort(overlaps) @ place_values)]
    return merge_identities(prints[:, 0], pairs)


def duplicates_of(stored: np.ndarray, prints: np.ndarray) -> np.ndarray:
    """A mask of the rows of `prints` whose audio is among `stored`. Both are fingerprints."""
    # The fingerprints in older models end before the levels.
    lacking = prints.shape[1] - stored.shape[1]
    stored = np.pad(stored, ((0, 0), (0, lacking)), constant_values=np.nan)
    identities = audio_identities(np.concatenate([stored, prints]))
    return np.isin(identities[len(stored) :], identities[: len(stored)])


def in_large_cluster(prints: np.ndarray, identities: np.ndarray) -> np.ndarray:
    """A mask of the rows whose identity is shared by LARGE_CLUSTER or more different signals.

    A fingerprint describes only the loudest frames. So it cannot tell many versions of one
    recording from many recordings that contain the same loud jingle.
    """
    signals = pd.Series(prints[:, 0]).groupby(identities).transform("nunique")
    return (signals >= LARGE_CLUSTER).to_numpy()


def merge_identities(identities: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Give all rows that are linked, by equal identities or by `pairs`, their smallest identity."""
    values, codes = np.unique(identities, return_inverse=True, equal_nan=False)
    links = scipy.sparse.coo_array((np.ones(len(pairs)), codes[pairs].T), (len(values),) * 2)
    _, clusters = scipy.sparse.csgraph.connected_components(links, directed=False)
    _, smallest = np.unique(clusters, return_index=True)
    return values[smallest][clusters][codes]


class _Frames(NamedTuple):
    """Unpacked fingerprints. Each array has the shape (clips, FRAMES)."""

    times: np.ndarray
    codes: np.ndarray
    levels: np.ndarray  # still packed

    @classmethod
    def unpack(cls, fingerprints: np.ndarray) -> Self:
        codes, levels = np.hsplit(fingerprints, 2)
        packed = np.nan_to_num(codes, nan=_MISSING * 2.0**BITS).astype(np.uint64, order="C")
        return cls((packed >> BITS).astype(np.int32), packed & _CODE_MASK, levels)


def duplicate_pairs(fingerprints: np.ndarray) -> np.ndarray:
    """Pairs of rows that hold the same recording, shape (pairs, 2), in O(n log n) time.

    Three or more duplicates are linked by some of their pairs, not by all.
    """
    frames = _Frames.unpack(fingerprints)
    candidates = [np.empty((0, 3), dtype=np.int64)]
    for rotation in range(0, BITS, BITS // _SORTINGS):
        candidates += [_candidates(frames, *pair) for pair in _neighbours(frames, rotation)]
    first, second, shift = pd.DataFrame(np.concatenate(candidates)).drop_duplicates().to_numpy().T
    is_match = np.zeros(len(first), dtype=bool)
    for start in range(0, len(first), _BLOCK):
        block = slice(start, start + _BLOCK)
        similarity, count = _similarity(frames, first[block], second[block], shift[block])
        is_match[block] = (similarity >= MIN_SIMILARITY) & (similarity * np.sqrt(count) >= CHANCE)
    return np.unique(np.column_stack([first, second])[is_match], axis=0)


def _neighbours(frames: _Frames, rotation: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield blocks of pairs of frames with nearly equal codes, as flat indices (earlier, later).

    Sorting brings together the codes that have the same first bits. Each rotation of the bits
    tolerates errors in other positions (Charikar 2002).
    """
    keys = frames.codes << (_INDEX_BITS + rotation)
    keys |= frames.codes >> (BITS - rotation) << _INDEX_BITS
    keys |= np.arange(keys.size, dtype=np.uint64).reshape(keys.shape)
    keys = keys[frames.times < _MISSING]
    keys.sort()
    for start in range(0, len(keys), _BLOCK * FRAMES):
        block = keys[start : start + _BLOCK * FRAMES + 1]
        unequal_bits = np.bitwise_count((block[1:] ^ block[:-1]) >> _INDEX_BITS)
        near = np.flatnonzero(unequal_bits <= _MAX_UNEQUAL_BITS)
        one, other = ((block[at] % 2**_INDEX_BITS).astype(np.int64) for at in (near, near + 1))
        clips_differ = one // FRAMES != other // FRAMES
        yield np.minimum(one, other)[clips_differ], np.maximum(one, other)[clips_differ]


def _candidates(frames: _Frames, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Rows of (clip, later clip, shift in frames) for the neighbours that are worth comparing."""
    times, codes = frames.times.ravel(), frames.codes.ravel()
    # In a large corpus most neighbours are accidental. Testing a second frame rejects most of them.
    step = np.where(one % FRAMES < FRAMES // 4, 7, -7)
    code, candidates = codes[one + step], []
    for slip in (-1, 0, 1):  # the loudest frames of a duplicate are not exactly the same ones
        partner = (other + step + slip) % len(codes)
        near = np.flatnonzero(np.bitwise_count(code ^ codes[partner]) <= 2 * _MAX_UNEQUAL_BITS + 1)
        a, b = one[near], other[near]
        shift = times[b] - times[a]
        same_shift = times[partner[near]] - times[a + step[near]] == shift
        candidates.append(np.column_stack([a // FRAMES, b // FRAMES, shift])[same_shift])
    return np.concatenate(candidates)


def _similarity(
    frames: _Frames, first: np.ndarray, second: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of clips: the correlation of their bits at `shift`, and the frames compared.

    The number of frames is 0 for a pair that fails one of the other tests.
    """
    times_a, times_b = frames.times[first], frames.times[second]
    # An offset for each pair lets one search serve all pairs.
    offsets = 4 * _MISSING * np.arange(len(first))[:, None]
    wanted, available = times_a + shift[:, None] + offsets, (times_b + offsets).ravel()
    match = np.searchsorted(available, wanted).clip(max=len(available) - 1)
    shared = (available[match] == wanted) & (times_a < _MISSING)
    shared &= times_b.ravel()[match] < _MISSING
    count = shared.sum(axis=1)
    size_a, size_b = (times_a < _MISSING).sum(axis=1), (times_b < _MISSING).sum(axis=1)

    def correlations(positions: np.ndarray) -> np.ndarray:
        unequal = np.bitwise_count(frames.codes[first] ^ frames.codes[second[:, None], positions])
        return np.where(shared, 1 - 2 / BITS * unequal, 0)

    aligned = correlations(match % FRAMES)
    # Steady sounds of one pitch correlate at any shift, so that part is subtracted.
    misaligned = correlations((match % FRAMES + size_b[:, None] // 2) % size_b[:, None])
    similarity = (aligned.sum(axis=1) - misaligned.sum(axis=1).clip(min=0)) / np.maximum(count, 1)
    # Duplicates are similar throughout, unlike clips that start with the same beep.
    passes = np.count_nonzero(aligned > MIN_SIMILARITY / 2, axis=1) >= MIN_SIMILAR_FRAMES * count
    passes &= count >= MIN_SHARED_FRAMES * np.minimum(size_a, size_b)
    # A common background makes the phases similar, but the levels follow each clip's own speech.
    levels_a = frames.levels[first[passes]]
    levels_b = frames.levels[second[passes, None], match[passes] % FRAMES]
    passes[passes] = _level_difference(levels_a, levels_b, shared[passes]) <= MAX_LEVEL_DIFFERENCE
    return similarity, np.where(passes, count, 0)


def _level_difference(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """For pairs of aligned clips: the RMS difference of their levels, divided by their spread.

    Each band's mean is removed, so that a gain or a filter makes no difference. The result is 0
    for a fingerprint without levels, such as those in older models.
    """
    one, other = unpack_levels(first), unpack_levels(second)
    # Strong bands get more weight, because codecs and noise change them least.
    weights = 10 ** ((one + other) / 40) * (shared & ~np.isnan(first + second))[..., None]
    total = weights.sum(axis=1, keepdims=True) + 1e-20
    one, other = (x - (weights * x).sum(axis=1, keepdims=True) / total for x in (one, other))
    spread = (weights * (one**2 + other**2) / 2).sum(axis=(1, 2))
    return np.sqrt((weights * (one - other) ** 2).sum(axis=(1, 2)) / (spread + 1e-20))


def row_identities(values: pd.DataFrame, table: pd.DataFrame) -> np.ndarray:
    """The identity of each row of precomputed features.

    Rows share one if too many of their values are equal to come from different audio, or if they
    belong to one utterance, as its frames or its augmented copies do.
    """
    hashes, fractional = _row_hashes(values)
    rows = np.arange(len(values))
    identities = np.where(fractional >= MIN_FRACTIONAL_VALUES, hashes, rows.astype(np.uint64))
    keys = table.filter(["corpus", "fold", "speaker", "file", "channel", "start", "end"])
    utterances = table.groupby(list(keys), dropna=False).ngroup().to_numpy()
    # A name that occurs with several labels names something else, such as a sentence.
    has_one_label = table["label"].groupby(utterances).transform("nunique").to_numpy() == 1
    first_row = np.unique(utterances, return_index=True)[1][utterances]
    pairs = [np.c_[rows, first_row][has_one_label]]
    if "same_audio" in table:  # `extract` marks the duplicates that it found in the audio
        marks = table["same_audio"].fillna("").to_numpy(dtype=str)
        _, first_rows, codes = np.unique(marks, return_index=True, return_inverse=True)
        pairs.append(np.c_[rows, first_rows[codes]][marks != ""])
    return merge_identities(identities, np.concatenate(pairs))


def text_identities(table: pd.DataFrame) -> np.ndarray:
    """The identity of each row of a corpus of text alone.

    People repeat short phrases, and actors share a script. So rows are duplicates only if they
    have the same long text, speaker and label.
    """
    keys = table[["transcript", "speaker", "label", "file"]].assign(occurrence=0)
    is_long = keys["transcript"].str.encode("utf-8").str.len() >= MIN_TEXT_BYTES
    keys.loc[is_long, "file"] = ""
    keys.loc[~is_long, "occurrence"] = keys.groupby(list(keys)).cumcount()
    # 52 bits as a float, like the identities of audio.
    return (pd.util.hash_pandas_object(keys, index=False).to_numpy() >> 12).astype(float)


def _row_hashes(values: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each row, and the number of fractional values that went into it."""
    sample = large.sample_columns(values)
    hashed = pd.util.hash_pandas_object(sample, index=False)
    hashes, fractional = hashed.to_numpy(copy=True), _count_fractional(sample.to_numpy())
    if sample.shape != values.shape:
        # A sample of the columns can show that rows differ, but not that they are equal.
        colliding = np.flatnonzero(hashed.duplicated(keep=False))
        for block in large.by_rows((len(colliding), values.shape[1])):
            whole = values.iloc[rows := colliding[block]].to_numpy()
            hashes[rows] = pd.util.hash_array(np.array([row.tobytes() for row in whole], object))
            fractional[rows] = _count_fractional(whole)
    return hashes, fractional


def _count_fractional(values: np.ndarray) -> np.ndarray:
    return np.count_nonzero(values % 1 > 0, axis=1)
