"""Finding the same audio twice: among fingerprints of recordings, and in a feature table."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from emolab._runtime import large
from emolab.dsp.fingerprint import BITS, FRAMES, band_levels

#: The least likeness of copies, where the same audio has 1 and unrelated audio 0.
ALIKE = 0.4
#: Over n shared frames, likeness must also reach CHANCE / √n, which a few frames cannot.
CHANCE = 3.0
#: The share of the shorter fingerprint's frames that the other one must hold too.
SHARED = 0.5
#: The share of those frames that must be alike each on its own.
THROUGHOUT = 0.8
#: The most that the band levels of copies differ, where those of unrelated audio differ by √2.
LEVELS_DIFFER = 0.6
# Rows of counts, codes or a few rounded values are often equal by chance.
TELLING_VALUES = 8

_SORTINGS = 9
_NEAR = 3  # unequal bits
_PLACE_BITS = 64 - BITS
_CODE = np.uint64(2**BITS - 1)
_NEVER = 2**16  # the time of a frame that a short clip lacks
_BLOCK = 1024


class _Frames(NamedTuple):
    """Unpacked fingerprints; shapes (clips, FRAMES)."""

    times: np.ndarray
    codes: np.ndarray
    levels: np.ndarray  # still packed

    @classmethod
    def of(cls, fingerprints: np.ndarray) -> Self:
        codes, levels = np.hsplit(fingerprints, 2)
        packed = np.nan_to_num(codes, nan=_NEVER * 2.0**BITS).astype(np.uint64, order="C")
        return cls((packed >> BITS).astype(np.int32), packed & _CODE, levels)


def copy_pairs(fingerprints: np.ndarray) -> np.ndarray:
    """Pairs of rows that hold the same recording; shape (pairs, 2).

    Three or more copies are linked by some of their pairs, not by all. Time grows as n log n.
    """
    frames = _Frames.of(fingerprints)
    leads = [np.empty((0, 3), dtype=np.int64)]
    for rotation in range(0, BITS, BITS // _SORTINGS):
        leads += [_leads(frames, *places) for places in _neighbours(frames, rotation)]
    first, second, shift = pd.DataFrame(np.concatenate(leads)).drop_duplicates().to_numpy().T
    alike = np.zeros(len(first), dtype=bool)
    for start in range(0, len(first), _BLOCK):
        block = slice(start, start + _BLOCK)
        likeness, shared = _likeness(frames, first[block], second[block], shift[block])
        alike[block] = (likeness >= ALIKE) & (likeness * np.sqrt(shared) >= CHANCE)
    return np.unique(np.column_stack([first, second])[alike], axis=0)


def _neighbours(frames: _Frames, rotation: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of the places of frames with nearly equal codes: earlier ones, and their partners.

    Sorting all codes makes neighbours of those that begin alike, and each rotation of the bits
    forgives errors in other places (Charikar 2002).
    """
    keys = frames.codes << (_PLACE_BITS + rotation)
    keys |= frames.codes >> (BITS - rotation) << _PLACE_BITS
    keys |= np.arange(keys.size, dtype=np.uint64).reshape(keys.shape)
    keys = keys[frames.times < _NEVER]
    keys.sort()
    for start in range(0, len(keys), _BLOCK * FRAMES):
        block = keys[start : start + _BLOCK * FRAMES + 1]
        near = np.flatnonzero(np.bitwise_count((block[1:] ^ block[:-1]) >> _PLACE_BITS) <= _NEAR)
        one, other = ((block[at] % 2**_PLACE_BITS).astype(np.int64) for at in (near, near + 1))
        apart = one // FRAMES != other // FRAMES
        yield np.minimum(one, other)[apart], np.maximum(one, other)[apart]


def _leads(frames: _Frames, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Rows of (clip, later clip, shift in frames) for the neighbours that are worth comparing."""
    times, codes = frames.times.ravel(), frames.codes.ravel()
    # In a large corpus most neighbours are so by chance. A second frame tells most of those.
    step = np.where(one % FRAMES < FRAMES // 4, 7, -7)
    code, leads = codes[one + step], []
    for slip in (-1, 0, 1):  # a copy does not keep quite the same frames
        witness = (other + step + slip) % len(codes)
        close = np.flatnonzero(np.bitwise_count(code ^ codes[witness]) <= 2 * _NEAR + 1)
        a, b = one[close], other[close]
        shift = times[b] - times[a]
        on_time = times[witness[close]] - times[a + step[close]] == shift
        leads.append(np.column_stack([a // FRAMES, b // FRAMES, shift])[on_time])
    return np.concatenate(leads)


def _likeness(
    frames: _Frames, first: np.ndarray, second: np.ndarray, shift: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For pairs of clips: the correlation of their bits at `shift`, and over how many frames."""
    own, theirs = frames.times[first], frames.times[second]
    apart = 4 * _NEVER * np.arange(len(first))[:, None]
    wanted, offered = own + shift[:, None] + apart, (theirs + apart).ravel()
    found = np.searchsorted(offered, wanted).clip(max=len(offered) - 1)
    shared = (offered[found] == wanted) & (own < _NEVER) & (theirs.ravel()[found] < _NEVER)
    count = shared.sum(axis=1)
    own_size, their_size = (own < _NEVER).sum(axis=1), (theirs < _NEVER).sum(axis=1)

    def correlations(positions: np.ndarray) -> np.ndarray:
        unequal = np.bitwise_count(frames.codes[first] ^ frames.codes[second[:, None], positions])
        return np.where(shared, 1 - 2 / BITS * unequal, 0)

    aligned = correlations(found % FRAMES)
    # Steady sounds of one pitch are alike at any shift, which says nothing of their origin.
    elsewhere = correlations((found % FRAMES + their_size[:, None] // 2) % their_size[:, None])
    likeness = (aligned.sum(axis=1) - elsewhere.sum(axis=1).clip(min=0)) / np.maximum(count, 1)
    # Copies are alike throughout, and clips that open with the same beep are not.
    throughout = np.count_nonzero(aligned > ALIKE / 2, axis=1) >= THROUGHOUT * count
    enough = count >= SHARED * np.minimum(own_size, their_size)
    likely = throughout & enough
    # A common background makes the phases alike, but the levels follow each clip's own speech.
    levels = frames.levels[first[likely]]
    their_levels = frames.levels[second[likely, None], found[likely] % FRAMES]
    likely[likely] = _level_difference(levels, their_levels, shared[likely]) <= LEVELS_DIFFER
    return likeness, np.where(likely, count, 0)


def _level_difference(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """For pairs of aligned clips: the RMS difference of their levels, over the levels' spread.

    Each band's mean is removed, so that a gain or a filter makes no difference. The result is 0
    for a fingerprint without levels, as older models hold.
    """
    one, other = band_levels(first), band_levels(second)
    # Strong bands weigh more, as codecs and noise change them least.
    weights = 10 ** ((one + other) / 40) * (shared & ~np.isnan(first + second))[..., None]
    total = weights.sum(axis=1, keepdims=True) + 1e-20
    one, other = (x - (weights * x).sum(axis=1, keepdims=True) / total for x in (one, other))
    spread = (weights * (one**2 + other**2) / 2).sum(axis=(1, 2))
    return np.sqrt((weights * (one - other) ** 2).sum(axis=(1, 2)) / (spread + 1e-20))


def shared_identities(identities: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """`identities`, with the least of them for all rows that equal values or `pairs` link."""
    values, kinds = np.unique(identities, return_inverse=True, equal_nan=False)
    links = scipy.sparse.coo_array((np.ones(len(pairs)), kinds[pairs].T), (len(values),) * 2)
    _, families = scipy.sparse.csgraph.connected_components(links, directed=False)
    _, least = np.unique(families, return_index=True)
    return values[least][families][kinds]


def row_identities(values: pd.DataFrame, table: pd.DataFrame) -> np.ndarray:
    """A number per row of ready-made features, shared by rows too equal to be different audio,
    and by those of one utterance, such as its frames or its altered versions."""
    hashes, fractional = _row_hashes(values)
    rows = np.arange(len(values))
    identities = np.where(fractional >= TELLING_VALUES, hashes, rows.astype(np.uint64))
    place = table.filter(["corpus", "fold", "speaker", "file", "channel", "start", "end"])
    utterances = table.groupby(list(place), dropna=False).ngroup().to_numpy()
    # A name that stands for several labels is something else, such as that of a sentence.
    is_one = table["label"].groupby(utterances).transform("nunique").to_numpy() == 1
    first = np.unique(utterances, return_index=True)[1][utterances]
    pairs = [np.c_[rows, first][is_one]]
    if "same_audio" in table:  # `extract` marks the duplicates that it found in the audio
        marks = table["same_audio"].fillna("").to_numpy(dtype=str)
        _, firsts, kinds = np.unique(marks, return_index=True, return_inverse=True)
        pairs.append(np.c_[rows, firsts[kinds]][marks != ""])
    return shared_identities(identities, np.concatenate(pairs))


def _row_hashes(values: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """And how many fractional values each is made from."""
    some = large.sample_columns(values)
    hashed = pd.util.hash_pandas_object(some, index=False)
    hashes, fractional = hashed.to_numpy(copy=True), _fractions(some.to_numpy())
    if some.shape != values.shape:
        # Some columns can show that rows differ, but only all of them that they are equal.
        alike = np.flatnonzero(hashed.duplicated(keep=False))
        for block in large.by_rows((len(alike), values.shape[1])):
            whole = values.iloc[rows := alike[block]].to_numpy()
            hashes[rows] = pd.util.hash_array(np.array([row.tobytes() for row in whole], object))
            fractional[rows] = _fractions(whole)
    return hashes, fractional


def _fractions(values: np.ndarray) -> np.ndarray:
    return np.count_nonzero(values % 1 > 0, axis=1)
