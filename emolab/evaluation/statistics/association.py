"""The strength and significance of the association between two columns, to detect confounds."""

from typing import NamedTuple

import numpy as np
import pandas as pd

#: A weaker association hardly helps a classifier, however significant it is.
MIN_STRENGTH = 0.25
PERMUTATIONS = 999


class Association(NamedTuple):
    #: From 0 to 1, corrected for chance. It is Cramér's V for two categorical columns, the
    #: correlation ratio of ranks for one, and the absolute Spearman correlation for none.
    strength: float
    #: The p-value of a permutation test, or an upper bound of it. It is 1 below `MIN_STRENGTH`.
    p: float


def association(first: pd.Series, second: pd.Series) -> Association:
    """Measure the association of two columns, without the rows that hold NaN or "".

    Floats are replaced by their ranks. All other types are treated as categories.
    """
    known = (first.notna() & second.notna() & (first != "") & (second != "")).to_numpy()
    codes = (_encode(first[known]), _encode(second[known]))
    a, b = sorted(codes, key=lambda column: column.dtype.kind == "f")
    dofs = [_degrees_of_freedom(a), _degrees_of_freedom(b)]
    if not min(dofs):
        return Association(0.0, 1.0)
    observed, chance = _shared_variance(a, b), dofs[0] * dofs[1] / (len(a) - 1)
    if observed <= chance + 1e-9:
        return Association(0.0, 1.0)
    strength = float(np.sqrt((observed - chance) / (min(dofs) - chance)))
    if strength < MIN_STRENGTH:
        return Association(strength, 1.0)
    # `chance` is the mean over all permutations, so Markov's inequality bounds p. On a large
    # corpus the bound is small enough, and no permutations are needed.
    if chance / observed <= 1 / (PERMUTATIONS + 1):
        return Association(strength, chance / observed)
    rng = np.random.default_rng(0)
    permuted = (_shared_variance(a, rng.permutation(b)) for _ in range(PERMUTATIONS))
    as_strong = sum(value >= observed - 1e-9 for value in permuted)
    return Association(strength, (as_strong + 1) / (PERMUTATIONS + 1))


def _encode(values: pd.Series) -> np.ndarray:
    """Encode categories as 0, 1, ..., and floats as ranks with mean 0 and norm 1."""
    if values.dtype.kind != "f":
        return pd.factorize(values)[0]
    ranks = values.rank().to_numpy() - (len(values) + 1) / 2
    return ranks / (np.linalg.norm(ranks) or 1)


def _degrees_of_freedom(codes: np.ndarray) -> int:
    return int(codes.any() if codes.dtype.kind == "f" else codes.max(initial=0))


def _shared_variance(a: np.ndarray, b: np.ndarray) -> float:
    """Sum the squared canonical correlations. If only one array holds ranks, it must be `b`."""
    if a.dtype.kind == "f":
        return float(a @ b) ** 2
    a_counts = np.bincount(a)
    if b.dtype.kind == "f":
        return float(np.sum(np.bincount(a, b) ** 2 / a_counts))
    b_counts = np.bincount(b)
    joint = np.bincount(a * len(b_counts) + b, minlength=len(a_counts) * len(b_counts))
    return float((1 / a_counts) @ joint.reshape(len(a_counts), -1) ** 2 @ (1 / b_counts)) - 1


def describe_target(target: str, corpus: str) -> str:
    """Name a target in a message, as in "the label" or "arousal in emodb"."""
    return ("the label" if target == "label" else target) + (f" in {corpus}" if corpus else "")
