"""The one table that every corpus becomes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from emolab.corpora.cells import as_text, examples, tidy
from emolab.corpora.classes import choose_classes
from emolab.corpora.cleaning import cleaned
from emolab.errors import UserError

COLUMNS = ("file", "start", "end", "speaker", "label", "fold")


@dataclass(frozen=True, eq=False)
class Corpus:
    """A row per utterance, with what the user should be told about it.

    After `prepare`, `table` has a RangeIndex and the columns
    - `file`: an absolute path, or any id when the corpus brings its own `features`;
    - `start`, `end`: seconds; both NaN for the whole file, `end` alone for the rest of it;
    - `speaker`: "" on every row when the corpus names none;
    - `label`;
    - `fold`: "" on every row, or train/dev/test, or the names of test folds;
    and then any others, as text. `features` is float64, row for row, with NaN where missing.
    """

    name: str
    table: pd.DataFrame
    features: pd.DataFrame | None = None
    synthetic: bool = False
    notes: tuple[str, ...] = ()

    def take(self, rows: ArrayLike) -> Self:
        """The rows where a boolean mask is true, numbered from 0 again."""
        mask = np.asarray(rows, dtype=bool)
        features = None if self.features is None else self.features[mask].reset_index(drop=True)
        return replace(self, table=self.table[mask].reset_index(drop=True), features=features)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))


def prepare(
    name: str,
    loaded: pd.DataFrame | Corpus,
    *,
    labels: Sequence | None = None,
    mapping: str | Mapping | None = None,
) -> Corpus:
    """Validate and complete what a loader returned.

    `labels` keeps classes first, by the corpus's own names; `mapping` then renames, merges or
    drops those that are left.
    """
    corpus = loaded if isinstance(loaded, Corpus) else Corpus(name, loaded)
    table = _with_all_columns(name, corpus.table)
    labelled = (table["label"] != "").to_numpy()
    if not labelled.any():
        raise UserError(f"The dataset {name} has no row with a label.")
    if not labelled.all():
        unlabelled = table["file"][~labelled]
        corpus = corpus.noting(
            f"Left out {len(unlabelled)} row(s) without a label: {examples(unlabelled)}."
        )
    table, notes = cleaned(table[labelled])
    corpus = replace(corpus.take(labelled), name=name, table=table).noting(*notes)

    classes = choose_classes(sorted(table["label"].unique()), labels, mapping)
    renamed = table.assign(label=table["label"].map(classes))
    corpus = replace(corpus, table=renamed).take(table["label"].isin(classes))
    if corpus.features is None:
        return replace(corpus, table=_in_file_order(corpus.table))
    return _with_finite_features(corpus, corpus.features)


def _with_all_columns(name: str, table: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame) or not {"file", "label"} <= set(table.columns):
        raise UserError(f"The loader of {name} must return a DataFrame with file and label.")
    names = [*COLUMNS, *(column for column in table.columns if column not in COLUMNS)]
    table = table.reindex(columns=names)
    text = pd.DataFrame({str(column): as_text(table[column]) for column in names})
    return text.assign(**{column: tidy(text[column]) for column in ("speaker", "label", "fold")})


def _in_file_order(table: pd.DataFrame) -> pd.DataFrame:
    """Scores must not depend on the order in which a disk or a manifest lists the files."""
    # pathlib is many times slower, and keeps "..".
    files = [os.path.abspath(file) for file in table["file"].tolist()]  # noqa: PTH100
    ordered = table.assign(file=files).sort_values(list(COLUMNS), na_position="first")
    return ordered.reset_index(drop=True)


def _with_finite_features(corpus: Corpus, features: pd.DataFrame) -> Corpus:
    values = features.to_numpy(dtype=np.float64)
    infinite = np.isinf(values)
    if infinite.any():
        values = np.where(infinite, np.nan, values)
        columns = examples(features.columns[infinite.any(axis=0)])
        corpus = corpus.noting(f"Took {infinite.sum()} infinite value(s) as missing: {columns}.")
    return replace(corpus, features=pd.DataFrame(values, columns=features.columns, copy=False))
