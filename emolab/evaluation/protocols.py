"""A corpus table becomes folds. A protocol is any object with `split(table)`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import get_routing_for_object

from emolab.errors import UserError, unknown
from emolab.learn.folds import inner_folds
from emolab.speakers import identified

ROLES = {"train", "dev", "test"}


class Fold:
    """Row numbers to fit on and to predict. Within one `repeat`, from 0, no row is tested twice."""

    def __init__(self, name: str, train: ArrayLike, test: ArrayLike, repeat: int = 0) -> None:
        self.name, self.test, self.repeat = name, _row_numbers(test), repeat
        rows = _row_numbers(train)
        # A thousand folds each train on nearly all rows, so those are kept as a bit each.
        self._packed = bool((np.diff(rows, prepend=-1) > 0).all())
        self._train: np.ndarray = np.packbits(np.bincount(rows)) if self._packed else rows

    @property
    def train(self) -> np.ndarray:
        return (
            np.flatnonzero(np.unpackbits(self._train).view(bool)) if self._packed else self._train
        )

    def __iter__(self) -> Iterator[Any]:
        return iter((self.name, self.train, self.test, self.repeat))

    def replace(self, **changes: Any) -> Fold:
        return Fold(**dict(zip(("name", "train", "test", "repeat"), self, strict=True)) | changes)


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
        rows, speakers = grouped_rows(table, "speaker")
        return within_rows(rows, each_held_out(speakers))


@dataclass(frozen=True)
class GroupedFolds:
    """Up to `folds` folds of about equal size that keep each value of the column `by` whole.

    The seed 0 deals the largest groups first, and any other seed or repeat in a random order.
    """

    folds: int = 5
    by: str = "speaker"
    repeats: int = 1
    random_state: int = 0

    def split(self, table: pd.DataFrame) -> list[Fold]:
        (rows, groups), count, folds = (
            grouped_rows(table, self.by),
            _whole("folds", self.folds, 2),
            [],
        )
        for repeat in range(_whole("repeats", self.repeats, 1)):
            seed = [self.random_state, repeat]
            rng = np.random.default_rng(seed) if any(seed) else None
            folds += each_held_out(inner_folds(groups, groups, count, rng) + 1, repeat)
        return within_rows(rows, folds)


@dataclass(frozen=True)
class RandomFolds:
    """Stratified folds that ignore who speaks, and so overstate the accuracy on new speakers."""

    folds: int = 10
    repeats: int = 1
    random_state: int = 0

    def split(self, table: pd.DataFrame) -> list[Fold]:
        rng, count = np.random.default_rng(self.random_state), _whole("folds", self.folds, 2)
        folds = []
        for repeat in range(_whole("repeats", self.repeats, 1)):
            order, numbers = rng.permutation(len(table)), np.empty(len(table), dtype=int)
            numbers[order] = inner_folds(table["label"].iloc[order], None, count)
            folds += each_held_out(numbers + 1, repeat)
        return folds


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
            return each_held_out(names)
        tested = "test" if "test" in names else "dev"
        return [Fold(tested, np.flatnonzero(names != tested), np.flatnonzero(names == tested))]


@dataclass(frozen=True)
class LeaveCorpusOut:
    #: Whether to train on each corpus alone as well.
    matrix: bool = False

    def split(self, table: pd.DataFrame) -> list[Fold]:
        return each_held_out(_corpora(table))


@dataclass(frozen=True)
class CrossCorpus:
    """A fold for each corpus of `test`, trained on the others of `train`. None is all the rest."""

    train: str | Sequence[str] | None = None
    test: str | Sequence[str] | None = None

    def split(self, table: pd.DataFrame) -> list[Fold]:
        corpora = _corpora(table)
        known = set(corpora.tolist())
        train, test = _as_names(self.train), _as_names(self.test)
        for name in (train | test) - known:
            raise unknown("corpus", name, known)
        test = test or known - train
        train = (train or known) - test
        if not train or not test:
            raise UserError(
                "The same corpora would be both trained and tested on. Name the one to test, as "
                "in protocol.test=ravdess."
            )
        rows = np.flatnonzero(np.isin(corpora, list(train)))
        return [Fold(name, rows, np.flatnonzero(corpora == name)) for name in sorted(test)]


def speaker_independent(folds: list[Fold], speakers: pd.Series) -> bool:
    numbers = pd.factorize(speakers)[0]
    return not any(np.isin(numbers[fold.test], numbers[fold.train]).any() for fold in folds)


def each_held_out(names: np.ndarray, repeat: int = 0) -> list[Fold]:
    values, numbers = np.unique(names, return_inverse=True)
    prefix = f"{repeat + 1}." if repeat else ""
    return [
        Fold(
            prefix + str(name),
            np.flatnonzero(numbers != own),
            np.flatnonzero(numbers == own),
            repeat,
        )
        for own, name in enumerate(values)
    ]


def within_rows(rows: np.ndarray, folds: list[Fold]) -> list[Fold]:
    """Folds that count within `rows`, as row numbers of the whole table."""
    return [fold.replace(train=rows[fold.train], test=rows[fold.test]) for fold in folds]


def grouped_rows(table: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows that can be grouped, and their groups. An unknown speaker could be anyone."""
    if column not in table:
        raise unknown("column to group by", column, table.columns)
    rows = np.flatnonzero(identified(table["speaker"]) | (column != "speaker"))
    groups = table[column].to_numpy(dtype=str)[rows]
    if len(set(groups)) < 2:
        found = f"has only one {column}" if any(groups) else f"names no {column}"
        raise UserError(
            f"The corpus {found}, so none can be held out. Add a {column} column, or use "
            "protocol=kfold: it trains and tests on the same voices, so its scores overstate the "
            "accuracy on new speakers."
        )
    return rows, groups


def _row_numbers(given: ArrayLike) -> np.ndarray:
    """Cast to numbers, a mask would name only the rows 0 and 1."""
    rows = np.asarray(given)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)


def _as_names(given: object) -> set[str]:
    """YAML hands over a corpus called 2019 as a number."""
    listed = given if isinstance(given, list | tuple) else [given]
    return {str(name) for name in listed if name is not None}


def _corpora(table: pd.DataFrame) -> np.ndarray:
    if "corpus" not in table or table["corpus"].nunique() < 2:
        raise UserError(
            "The one corpus would be both trained and tested on. Name several, as in "
            "dataset=[emodb,ravdess], or give the manifest a column `corpus`."
        )
    return table["corpus"].to_numpy(dtype=str)


def _whole(name: str, value: int, least: int) -> int:
    if not isinstance(value, int) or value < least:
        raise UserError(f"protocol.{name} must be a whole number from {least}, not {value}.")
    return value


@dataclass(frozen=True)
class ScikitLearnSplitter:
    """The splitter gets the speakers as `groups` if it asks for them."""

    splitter: Any

    def split(self, table: pd.DataFrame) -> list[Fold]:
        grouped = get_routing_for_object(self.splitter).consumes("split", ["groups"])
        rows, speakers = (
            grouped_rows(table, "speaker") if grouped else (np.arange(len(table)), None)
        )
        labels, groups = table["label"].iloc[rows], {"groups": speakers} if grouped else {}
        try:
            pairs = list(self.splitter.split(rows[:, None], labels, **groups))
        except ValueError as error:
            raise UserError(f"{type(self.splitter).__name__}: {error}") from error
        repeats = _repeats([test for _, test in pairs])
        folds = [
            Fold(str(place + 1), np.sort(train), np.sort(test), repeats[place])
            for place, (train, test) in enumerate(pairs)
        ]
        return within_rows(rows, folds)


def _repeats(tests: list[np.ndarray]) -> list[int]:
    """A repeat tests each tested row once. Where the splits do not fall so, each is a repeat."""
    rows, starts = len(np.unique(np.concatenate(tests))), np.cumsum([0, *map(len, tests[:-1])])
    repeats = starts // rows
    rounds = (np.concatenate([*compress(tests, repeats == n)]) for n in np.unique(repeats))
    whole = all(len(own) == len(np.unique(own)) == rows for own in rounds)
    return repeats.tolist() if whole else list(range(len(tests)))
