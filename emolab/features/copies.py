"""Recognising the same audio after a change of gain, rate or format, and in a feature table."""

import functools

import numpy as np
import pandas as pd

SKETCH_SIZE = 48
# The least cosine between the sketches of copies. For unrelated audio, chance gives it less often
# than once in 10²⁸.
ALIKE = 0.97
LENGTH_TOLERANCE_SECONDS = 0.002
PERIOD = 1009 * SKETCH_SIZE
# Rows of counts, codes or a few rounded values are often equal by chance.
TELLING_VALUES = 8


def sketch(samples: np.ndarray) -> np.ndarray:
    """A count sketch of unit length: sketches have about the cosine that their signals have."""
    # The middle of the band, which resampling and codecs leave alone.
    band = samples[2:].astype(np.float64) - samples[:-2]
    folded = np.pad(band, (0, -len(band) % PERIOD)).reshape(-1, PERIOD).sum(axis=0)
    sums = (folded * _signs()).reshape(-1, SKETCH_SIZE).sum(axis=0)
    return sums / (np.linalg.norm(sums) or 1)


@functools.cache
def _signs() -> np.ndarray:
    # The legacy generator, whose stream NumPy never changes.
    return np.random.RandomState(0).choice([-1.0, 1.0], PERIOD)


def shared_identities(
    identities: np.ndarray, seconds: np.ndarray, sketches: np.ndarray
) -> np.ndarray:
    """`identities`, with one value for all rows that are equally long and sound alike."""
    order = np.lexsort((identities, seconds))[: np.count_nonzero(~np.isnan(seconds))]
    lengths, vectors = seconds[order], sketches[order].astype(np.float32)
    shared = identities.copy()
    for first in range(0, len(order), 256):
        block = slice(first, first + 256)
        start = np.searchsorted(lengths, lengths[first] - LENGTH_TOLERANCE_SECONDS)
        earlier = slice(start, block.stop)
        alike = np.abs(vectors[block] @ vectors[earlier].T) > ALIKE
        alike &= np.abs(lengths[block, None] - lengths[earlier]) <= LENGTH_TOLERANCE_SECONDS
        for row in np.flatnonzero(alike.sum(axis=1) > 1):
            shared[order[first + row]] = shared[order[start + alike[row].argmax()]]
    return shared


def row_identities(values: pd.DataFrame) -> np.ndarray:
    """A number per row of ready-made features, shared by rows too equal to be different audio."""
    hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
    fractional = np.count_nonzero(values.to_numpy() % 1 > 0, axis=1)
    return np.where(fractional >= TELLING_VALUES, hashes, np.arange(len(values), dtype=np.uint64))
