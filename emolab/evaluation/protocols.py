"""A corpus table becomes folds. A protocol is any object with `split(table)`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from emolab.errors import UserError, unknown
from emolab.learn.folds import inner_folds

ROLES = {"train", "dev", "test"}


class Fold(NamedTuple):
    """Row numbers to fit on and to predict."""

    name: str
    train: np.ndarray
    test: np.ndarray
    #: From 0. Within one repeat, no row is tested twice.
    repeat: int = 0


class Splitter(Protocol):
    def split(self, table: pd.DataFrame) -> list[Fold]: ...


@dataclass(frozen=True)
class GivenFolds:
    folds: Sequence[Fold]

    def split(self, table: pd.DataFrame) -> list[Fold]:
        return list(self.folds)


@dataclass(frozen=True)
class LeaveOneSpeakerOut:
    def split(self, table: pd.DataFrame) -> list[Fold]:
        return _each_held_out(_groups(table, "speaker"))


@dataclass(frozen=True)
class GroupedFolds:
    """Up to `folds` folds of about equal size that keep each value of the column `by` whole."""

    folds: int = 5
    by: str = "speaker"

    def split(self, table: pd.DataFrame) -> list[Fold]:
        numbers = inner_folds(table["label"], _groups(table, self.by), _checked(self.folds))
        return _each_held_out(numbers + 1)


@dataclass(frozen=True)
class RandomFolds:
    """Stratified folds that ignore who speaks, and so overstate the accuracy on new speakers."""

    folds: int = 10
    random_state: int = 0

    def split(self, table: pd.DataFrame) -> list[Fold]:
        order = np.random.default_rng(self.random_state).permutation(len(table))
        numbers = np.empty(len(table), dtype=int)
        numbers[order] = inner_folds(table["label"].iloc[order], None, _checked(self.folds))
        return _each_held_out(numbers + 1)


@dataclass(frozen=True)
class OwnFolds:
    """The column `fold`: names of test folds, or the roles train, dev and test.

    Dev rows join the training rows, unless there are no test rows and they take that place.
    """

    def split(self, table: pd.DataFrame) -> list[Fold]:
        names = table["fold"].to_numpy(dtype=str)
        if len(set(names)) < 2:
            raise UserError(
                "protocol=split needs a column `fold` with train and test, or with two fold names "
                "or more, and this corpus has none. Use protocol=loso or protocol=speaker_kfold."
            )
        if not set(names) <= ROLES:
            return _each_held_out(names)
        tested = "test" if "test" in names else "dev"
        return [Fold(tested, np.flatnonzero(names != tested), np.flatnonzero(names == tested))]


def speaker_independent(folds: list[Fold], table: pd.DataFrame) -> bool:
    speakers = pd.factorize(table["speaker"])[0]
    return not any(np.isin(speakers[fold.test], speakers[fold.train]).any() for fold in folds)


def _each_held_out(names: np.ndarray) -> list[Fold]:
    return [
        Fold(str(name), np.flatnonzero(names != name), np.flatnonzero(names == name))
        for name in np.unique(names)
    ]


def _groups(table: pd.DataFrame, column: str) -> np.ndarray:
    if column not in table:
        raise unknown("column to group by", column, table.columns)
    groups = table[column].to_numpy(dtype=str)
    if len(set(groups)) < 2:
        found = f"has only one {column}" if groups[0] else f"names no {column}"
        raise UserError(
            f"The corpus {found}, so none can be held out. Add a {column} column, or use "
            "protocol=kfold: it trains and tests on the same voices, so its scores overstate the "
            "accuracy on new speakers."
        )
    return groups


def _checked(folds: int) -> int:
    if not isinstance(folds, int) or folds < 2:
        raise UserError(f"protocol.folds must be a whole number from 2, not {folds}.")
    return folds
