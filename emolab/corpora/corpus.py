"""The one table that every corpus becomes."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emolab._runtime import large
from emolab.blocks import Blocks
from emolab.corpora.annotations.columns import Claims, names_in, rated_for
from emolab.corpora.annotations.raters import judged
from emolab.corpora.annotations.ratings import (
    as_numbers,
    numbers_in,
    refuse_constant,
    without_ratings_as_labels,
)
from emolab.corpora.annotations.scales import Scale, checked_scales, parts_on_one_scale
from emolab.corpora.annotations.voting import Vote, refuse_several_labels, voted_rows, with_classes
from emolab.corpora.cells import as_text, examples, one_spelling, tidy
from emolab.corpora.cleaning import cleaned
from emolab.corpora.columns.contents import part_of_split
from emolab.corpora.leakage import without_leakage
from emolab.errors import UserError

COLUMNS = ("file", "start", "end", "speaker", "label", "fold")


@dataclass(frozen=True, eq=False)
class Corpus:
    """A row per utterance, with what the user should be told about it.

    `load_corpus` gives a checked one. A loader may return its own, which is then checked.

    Parameters
    ----------
    name : str
        The dataset's name.
    table : DataFrame
        Once checked, it has a RangeIndex and the columns

        - `file`: an absolute path, or any id when the corpus brings its own `features`;
        - `start`, `end`: seconds; both NaN for the whole file, `end` alone for the rest of it;
        - `speaker`: "" on every row when the corpus names none;
        - `label`: with `targets`, "" where a row has no class;
        - `fold`: "" on every row, or train/dev/test, or the names of test folds;

        and then any others, as text. Only these are float64, with NaN where blank: each of
        `targets`, and with soft labels `share_<class>`.
    features : DataFrame, optional
        Ready-made features, row for row: float64, or float32 if large.
    synthetic : bool
        Whether the audio is not real speech, which reports then say.
    notes : tuple of str
        What was left out, merged or assumed.
    targets : tuple of str
        The columns of ratings to predict; empty for classes.
    scales : mapping of str to pair of floats
        The lowest and highest possible rating, of the targets for which they were stated.
    judgements : DataFrame, optional
        A row for what one rater said of one utterance: `item`, `rater`, and `label` ("" for none)
        and/or targets. The table then has `item` too. Utterances and classes that were left out
        keep their judgements, as agreement without the disputed ones would flatter.
    vote : Vote
        How votes become a label.

    Examples
    --------
    >>> corpus = emolab.load_corpus("demo")
    >>> list(corpus.table.columns)
    ['file', 'start', 'end', 'speaker', 'label', 'fold', 'sex']
    >>> len(corpus.take(corpus.table["speaker"] == "f1").table)
    20
    """

    name: str
    table: pd.DataFrame
    features: pd.DataFrame | None = None
    synthetic: bool = False
    notes: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    scales: Mapping[str, Scale] = field(default_factory=dict)
    judgements: pd.DataFrame | None = None
    vote: Vote = field(default_factory=Vote)

    def take(self, rows: ArrayLike) -> Self:
        """Some of the rows, numbered from 0 again.

        Parameters
        ----------
        rows : array of bool
            True for each row to keep.

        Returns
        -------
        Corpus
        """
        mask = np.asarray(rows, dtype=bool)
        features = None if self.features is None else large.take(self.features, mask)
        return replace(self, table=self.table[mask].reset_index(drop=True), features=features)

    def with_notes(self, *notes: str) -> Self:
        """A copy with further notes.

        Parameters
        ----------
        *notes : str
            Sentences for the user.

        Returns
        -------
        Corpus
        """
        return replace(self, notes=(*self.notes, *notes))


def prepare(
    name: str,
    loaded: pd.DataFrame | Corpus,
    *,
    labels: Sequence | None = None,
    mapping: str | Mapping | None = None,
    targets: str | Sequence[str] | Mapping | None = None,
    scale: Sequence[float] | Mapping | None = None,
    raters: Sequence[str] | None = None,
    votes: Sequence[str] | None = None,
    missing: object = None,
    ties: object = None,
    min_agreement: float | None = None,
    soft_labels: bool | None = None,
    levels: Mapping | None = None,
    label_column: str | None = None,
    kept: Collection[str] | None = None,
) -> Corpus:
    """Validate and complete what a loader returned. conf/corpus.yaml explains the options.

    `label_column` is the user's own name for the labels, which may show that they are ratings.
    Unless `kept` is None, features that leak the targets are left out, except those that it names.
    """
    corpus = as_corpus(name, loaded)
    claims = Claims.of(corpus.targets if targets is None else targets, raters, votes)
    blanks = names_in(missing, "missing")
    table, cells = claims.split(_as_text(name, corpus.table, needs_label=not claims.columns))
    corpus = rated_for(replace(corpus, name=name, table=_with_all_columns(table)), claims)

    ratings = {
        name: numbers_in(as_numbers(cells, own, levels, blanks), own, blanks)
        for name, own in claims.targets.items()
    }
    stated = checked_scales(corpus, cells, ratings, scale)
    corpus, decides = judged(corpus, claims, cells, ratings, blanks)
    vote = Vote(decides, tuple(names_in(ties, "ties")), min_agreement or 0, soft_labels or False)
    corpus = _cleaned(_annotated(replace(corpus, vote=vote)))
    label_columns = claims.raters or [label_column or "COLUMN"]
    if mapping is None and not claims.votes and not corpus.targets:
        refuse_several_labels(corpus, label_columns)
    if labels is None and mapping is None and not claims.votes:
        corpus = without_ratings_as_labels(corpus, label_columns)
    if kept is not None and corpus.features is not None:
        corpus = without_leakage(corpus, corpus.features, kept)
    corpus = with_classes(parts_on_one_scale(corpus, stated), labels, mapping)
    refuse_constant(corpus.table, corpus.targets)
    if corpus.features is None:
        return replace(corpus, table=_in_file_order(corpus.table))
    return _with_finite_features(corpus, corpus.features)


def as_corpus(name: str, loaded: pd.DataFrame | Corpus) -> Corpus:
    """What a loader returned, yet to be checked."""
    corpus = loaded if isinstance(loaded, Corpus) else Corpus(name, loaded)
    if not isinstance(corpus.table, pd.DataFrame) or "file" not in corpus.table:
        raise UserError(f"The loader of {name} must return a DataFrame with file and label.")
    return corpus


def _as_text(name: str, table: pd.DataFrame, *, needs_label: bool) -> pd.DataFrame:
    if needs_label and "label" not in table:
        raise UserError(f"The loader of {name} must return a DataFrame with file and label.")
    return pd.DataFrame({str(column): as_text(table[column]) for column in table.columns})


def _with_all_columns(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(**{column: "" for column in COLUMNS if column not in table})
    table = table[[*COLUMNS, *(column for column in table.columns if column not in COLUMNS)]]
    return table.assign(**{column: tidy(table[column]) for column in ("speaker", "label", "fold")})


def _annotated(corpus: Corpus) -> Corpus:
    """The rows that have a rating or, without targets, a label or a vote. Lines stay known."""
    table, voted = corpus.table, voted_rows(corpus)
    if corpus.vote != Vote(corpus.vote.decides) and not voted.any():
        raise UserError(
            "dataset.ties, min_agreement and soft_labels need several raters' classes: "
            "dataset.raters, dataset.votes, or a row per rating with a column rater."
        )
    if corpus.vote.ties and not corpus.vote.decides:
        raise UserError(f"dataset.ties settles votes, but {corpus.name} has its own labels.")
    if corpus.targets:
        what, kept = "rating", table[list(corpus.targets)].notna().any(axis=1).to_numpy()
    else:
        what, kept = "label", voted if corpus.vote.decides else (table["label"] != "").to_numpy()
    if not kept.any():
        raise UserError(f"The dataset {corpus.name} has no row with a {what}.")
    if not kept.all():
        files = table["file"][~kept]
        corpus = corpus.with_notes(
            f"Left out {len(files)} row(s) without a {what}: {examples(files)}."
        )
        before, after = (
            set(map(part_of_split, folds.unique()))
            for folds in (table["fold"], table["fold"][kept])
        )
        if "test" in before - after:
            corpus = corpus.with_notes(
                f"No test row has a {what}, so the test set cannot be scored."
                + (" protocol=split scores the development set, dev." if "dev" in after else "")
            )
    return replace(corpus.take(kept), table=table[kept])


def _cleaned(corpus: Corpus) -> Corpus:
    labels, merged = one_spelling(corpus.table, "label")
    table, notes = cleaned(corpus.table.assign(label=labels))
    return replace(corpus, table=table).with_notes(*merged, *notes)


def _in_file_order(table: pd.DataFrame) -> pd.DataFrame:
    """Scores must not depend on the order in which a disk or a manifest lists the files."""
    # pathlib is many times slower, and keeps "..".
    files = [os.path.abspath(file) for file in table["file"].tolist()]  # noqa: PTH100
    ordered = table.assign(file=files).sort_values(list(COLUMNS), na_position="first")
    return ordered.reset_index(drop=True)


def _with_finite_features(corpus: Corpus, features: pd.DataFrame) -> Corpus:
    features = large.take(features)
    infinite = sum(np.isinf(block).sum(axis=0) for block in large.blocks_of(features))
    if np.any(infinite):
        finite = Blocks.of(features.to_numpy()).then(lambda X: np.where(np.isinf(X), np.nan, X))
        names, columns = features.columns, examples(features.columns[infinite > 0])
        features = pd.DataFrame(
            finite.write_to(large.empty(finite.shape)), columns=names, copy=False
        )
        corpus = corpus.with_notes(
            f"Took {np.sum(infinite)} infinite value(s) as missing: {columns}."
        )
    return replace(corpus, features=features)
