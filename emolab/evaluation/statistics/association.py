"""Whether a property of the recordings goes with what is to be predicted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

#: Weaker associations gain a classifier next to nothing, however certain they are.
NOTABLE = 0.25
PERMUTATIONS = 999


class Association(NamedTuple):
    #: From 0 to 1, less what chance gives: Cramér's V of two categories, the correlation ratio of
    #: a category and ranks, or the size of Spearman's correlation.
    strength: float
    #: At least the share of shuffles that are as strong; 1 if the strength is not notable.
    p: float


def association(one: pd.Series, other: pd.Series) -> Association:
    """Floats count by their ranks, all else as categories. Rows with NaN or "" are left out."""
    known = (one.notna() & other.notna() & (one != "") & (other != "")).to_numpy()
    a, b = sorted((_coded(one[known]), _coded(other[known])), key=lambda x: x.dtype.kind == "f")
    freedoms = [_freedom(a), _freedom(b)]
    if not min(freedoms):
        return Association(0.0, 1.0)
    observed, chance = _shared(a, b), freedoms[0] * freedoms[1] / (len(a) - 1)
    if observed <= chance + 1e-9:
        return Association(0.0, 1.0)
    strength = float(np.sqrt((observed - chance) / (min(freedoms) - chance)))
    if strength < NOTABLE:
        return Association(strength, 1.0)
    # `chance` is the mean over all shuffles, so Markov's inequality settles a large corpus.
    if chance / observed <= 1 / (PERMUTATIONS + 1):
        return Association(strength, chance / observed)
    rng = np.random.default_rng(0)
    reached = sum(_shared(a, rng.permutation(b)) >= observed - 1e-9 for _ in range(PERMUTATIONS))
    return Association(strength, (reached + 1) / (PERMUTATIONS + 1))


def _coded(values: pd.Series) -> np.ndarray:
    """Categories as 0, 1, ...; floats as ranks with mean 0 and norm 1."""
    if values.dtype.kind != "f":
        return pd.factorize(values)[0]
    ranks = values.rank().to_numpy() - (len(values) + 1) / 2
    return ranks / (np.linalg.norm(ranks) or 1)


def _freedom(coded: np.ndarray) -> int:
    return int(coded.any() if coded.dtype.kind == "f" else coded.max(initial=0))


def _shared(a: np.ndarray, b: np.ndarray) -> float:
    """The sum of the squared canonical correlations. If only one holds ranks, it is `b`."""
    if a.dtype.kind == "f":
        return float(a @ b) ** 2
    sizes = np.bincount(a)
    if b.dtype.kind == "f":
        return float(np.sum(np.bincount(a, b) ** 2 / sizes))
    others = np.bincount(b)
    cells = np.bincount(a * len(others) + b, minlength=len(sizes) * len(others))
    return float((1 / sizes) @ cells.reshape(len(sizes), -1) ** 2 @ (1 / others)) - 1
