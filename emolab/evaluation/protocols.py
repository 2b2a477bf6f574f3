"""Evaluation protocols, which split a corpus table into folds with `split(table)`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, product
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import get_routing_for_object

from emolab.errors import UserError, unknown
from emolab.evaluation.sentences import SIMILARITY, sentence_ids
from emolab.learn.folds import inner_folds
from emolab.speakers import identified

ROLES = {"train", "dev", "test"}
#: How many assignments of sentences to folds are tried, to find one that trains on every class.
SENTENCE_DRAWS = 20


class Fold:
    """The row numbers to train and to test on.

    `repeat` counts from 0. Within one repeat, no row is tested twice.
    """

    def __init__(self, name: str, train: ArrayLike, test: ArrayLike, repeat: int = 0) -> None:
        self.name, self.test, self.repeat = name, _row_numbers(test), repeat
        rows = _row_numbers(train)
        # A bit mask saves memory when many folds each train on nearly all rows.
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
    """Up to `folds` folds of about equal size. Rows with one value of `by` stay together.

    Seed 0 assigns the largest groups first. Other seeds and later repeats use a random order.
    """

    folds: int = 5
    by: str = "speaker"
    repeats: int = 1
    random_state: int = 0

    def split(self, table: pd.DataFrame) -> list[Fold]:
        rows, groups = grouped_rows(table, self.by)
        count, folds = _check_integer("folds", self.folds, 2), []
        for repeat in range(_check_integer("repeats", self.repeats, 1)):
            seed = [self.random_state, repeat]
            rng = np.random.default_rng(seed) if any(seed) else None
            folds += each_held_out(inner_folds(groups, groups, count, rng) + 1, repeat)
        return within_rows(rows, folds)


@dataclass(frozen=True)
class SpeakerSentenceFolds:
    """Folds whose training rows share neither a speaker nor a sentence with their test rows.

    The speakers and the sentences are each divided into up to `folds` blocks. Each pair of a
    speaker block and a sentence block is a test fold. Without speakers, only the sentences are
    held out.
    """

    folds: int = 4
    sentences: str = "transcript"
    similarity: float = SIMILARITY
    random_state: int = 0

    def split(self, table: pd.DataFrame) -> list[Fold]:
        count, rng = (
            _check_integer("folds", self.folds, 2),
            np.random.default_rng(self.random_state),
        )
        rows, speakers = np.arange(len(table)), np.zeros(len(table), dtype=int)
        if table["speaker"].any():
            rows, names = grouped_rows(table, "speaker")
            speakers = inner_folds(names, names, count, rng if self.random_state else None)
        ids, strata = self.sentence_ids(table)[rows], _strata(table.iloc[rows])
        if np.ptp(ids) == 0:
            raise UserError(
                "All rows have one sentence, so none can be held out. If the sentences differ in "
                "just a word, set protocol.similarity=1."
            )
        for _ in range(SENTENCE_DRAWS):
            blocks = _deal_sentences(ids, strata, count, rng)
            folds, lost = _crossed_folds(speakers, blocks, ids, strata)
            if not lost:
                return within_rows(rows, folds)
        raise UserError(
            f"Holding out sentences and speakers leaves some fold without {lost} to train on, "
            "because there are too few sentences. Add sentences, leave the class out with "
            "dataset.labels, or use more protocol.folds."
        )

    def sentence_ids(self, table: pd.DataFrame) -> np.ndarray:
        if self.sentences not in table:
            raise UserError(
                f"protocol=speaker_sentence needs the column {self.sentences}. Give the corpus "
                "transcripts, or name a column of sentence codes with protocol.sentences=NAME."
            )
        if not isinstance(self.similarity, int | float) or not 0.5 <= self.similarity <= 1:
            raise UserError(f"protocol.similarity must be from 0.5 to 1, not {self.similarity}.")
        if self.sentences != "transcript":  # codes such as 1.11 and 11.1 must stay as they are
            return pd.factorize(table[self.sentences], sort=True, use_na_sentinel=False)[0]
        return sentence_ids(table["transcript"], self.similarity)


def _strata(table: pd.DataFrame) -> pd.Series:
    """Each row's first rating if the table has ratings, and otherwise its class."""
    ratings = table.select_dtypes(float).filter(regex="^(?!start$|end$|share_)")
    return (ratings.iloc[:, 0] if ratings.shape[1] else table["label"]).reset_index(drop=True)


def _deal_sentences(
    ids: np.ndarray, strata: pd.Series, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Each row's block. Sentences are dealt in turn, sorted by their usual class or mean rating."""
    if strata.dtype.kind == "f":
        keys = strata.groupby(ids).mean()
    else:
        usual = pd.DataFrame({"id": ids, "label": strata}).value_counts().reset_index()
        keys = usual.drop_duplicates("id").set_index("id")["label"].sort_index()
    order = keys.sample(frac=1, random_state=rng).sort_values(kind="stable").index
    return order.get_indexer(ids) % count


def _crossed_folds(
    speakers: np.ndarray, sentences: np.ndarray, ids: np.ndarray, strata: pd.Series
) -> tuple[list[Fold], str]:
    """A fold for each pair of blocks, and what one of them cannot train on, if anything."""
    folds = []
    for one, other in product(np.unique(speakers), np.unique(sentences)):
        if not (test := (speakers == one) & (sentences == other)).any():
            continue
        others = speakers != one if speakers.any() else np.ones(len(ids), dtype=bool)
        train = others & ~np.isin(ids, ids[test])
        if not train.any():
            return [], "any row"
        if strata.dtype.kind != "f" and (lost := set(strata[others]) - set(strata[train])):
            return [], f"the class {min(lost)}"
        folds.append(Fold(f"{one + 1}-{other + 1}", train, test))
    return folds, ""


@dataclass(frozen=True)
class RandomFolds:
    """Stratified folds that ignore the speakers, and so overstate the accuracy on new speakers."""

    folds: int = 10
    repeats: int = 1
    random_state: int = 0

    def split(self, table: pd.DataFrame) -> list[Fold]:
        rng, count = (
            np.random.default_rng(self.random_state),
            _check_integer("folds", self.folds, 2),
        )
        folds = []
        for repeat in range(_check_integer("repeats", self.repeats, 1)):
            order, numbers = rng.permutation(len(table)), np.empty(len(table), dtype=int)
            numbers[order] = inner_folds(table["label"].iloc[order], None, count)
            folds += each_held_out(numbers + 1, repeat)
        return folds


@dataclass(frozen=True)
class OwnFolds:
    """Predefined folds from the column `fold`: names of test folds, or train, dev and test.

    Dev rows are used for training. If there are no test rows, the dev rows are tested instead.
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
    #: Whether to also train on each single corpus, for the cross-corpus matrix.
    matrix: bool = False

    def split(self, table: pd.DataFrame) -> list[Fold]:
        return each_held_out(_corpora(table))


@dataclass(frozen=True)
class CrossCorpus:
    """One fold per corpus in `test`, trained on the corpora in `train` that are not tested.

    None stands for all the other corpora.
    """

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
    """One fold per distinct name, which tests the rows with that name."""
    values, numbers = np.unique(names, return_inverse=True)
    prefix = f"{repeat + 1}." if repeat else ""
    return [
        Fold(
            prefix + str(name),
            np.flatnonzero(numbers != number),
            np.flatnonzero(numbers == number),
            repeat,
        )
        for number, name in enumerate(values)
    ]


def within_rows(rows: np.ndarray, folds: list[Fold]) -> list[Fold]:
    """Convert the folds' positions within `rows` to row numbers of the whole table."""
    return [fold.replace(train=rows[fold.train], test=rows[fold.test]) for fold in folds]


def grouped_rows(table: pd.DataFrame, column: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows that can be grouped by `column`, and their groups.

    Rows with an unknown speaker are left out of speaker groups, because they could be anyone's.
    """
    if column not in table:
        raise unknown("column to group by", column, table.columns)
    rows = np.flatnonzero(identified(table["speaker"]) | (column != "speaker"))
    groups = table[column].to_numpy(dtype=str)[rows]
    if len(set(groups)) < 2:
        problem = f"has only one {column}" if any(groups) else f"names no {column}"
        raise UserError(
            f"The corpus {problem}, so none can be held out. Add a {column} column, or use "
            "protocol=kfold: it trains and tests on the same voices, so its scores overstate the "
            "accuracy on new speakers."
        )
    return rows, groups


def _row_numbers(given: ArrayLike) -> np.ndarray:
    """Row numbers from a mask or from numbers. A mask must not simply be cast to integers."""
    rows = np.asarray(given)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)


def _as_names(given: object) -> set[str]:
    """The names as strings, since YAML reads a corpus called 2019 as a number."""
    listed = given if isinstance(given, list | tuple) else [given]
    return {str(name) for name in listed if name is not None}


def _corpora(table: pd.DataFrame) -> np.ndarray:
    if "corpus" not in table or table["corpus"].nunique() < 2:
        raise UserError(
            "The one corpus would be both trained and tested on. Name several, as in "
            "dataset=[emodb,ravdess], or give the manifest a column `corpus`."
        )
    return table["corpus"].to_numpy(dtype=str)


def _check_integer(name: str, value: int, minimum: int) -> int:
    if not isinstance(value, int) or value < minimum:
        raise UserError(f"protocol.{name} must be a whole number, {minimum} or more, not {value}.")
    return value


@dataclass(frozen=True)
class ScikitLearnSplitter:
    """Wraps a scikit-learn splitter, and passes the speakers as `groups` if it takes them."""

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
        repeats = _repeat_numbers([test for _, test in pairs])
        folds = [
            Fold(str(number + 1), np.sort(train), np.sort(test), repeats[number])
            for number, (train, test) in enumerate(pairs)
        ]
        return within_rows(rows, folds)


def _repeat_numbers(tests: list[np.ndarray]) -> list[int]:
    """The repeat of each split. A repeat tests every tested row exactly once.

    If the splits cannot be grouped in that way, each split is a repeat of its own.
    """
    rows, starts = len(np.unique(np.concatenate(tests))), np.cumsum([0, *map(len, tests[:-1])])
    repeats = starts // rows
    rounds = (np.concatenate([*compress(tests, repeats == n)]) for n in np.unique(repeats))
    is_partition = all(len(tested) == len(np.unique(tested)) == rows for tested in rounds)
    return repeats.tolist() if is_partition else list(range(len(tests)))
