"""`dataset.where` and `dataset.without`: selecting rows by the values of a column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab.corpora.cells import as_text
from emolab.corpora.classes import find_class
from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import normalize_name
from emolab.errors import UserError, unknown


class Filter(NamedTuple):
    """Selects the rows with one of `values` in `column`, to keep them or to leave them out."""

    column: str
    values: object
    keeps: bool

    @property
    def on_labels(self) -> bool:
        return normalize_name(self.column) == "label"


def parse_filters(where: object, without: object) -> list[Filter]:
    filters = []
    for option, pairs in [("where", where or {}), ("without", without or {})]:
        if not isinstance(pairs, Mapping):
            raise UserError(f"dataset.{option} pairs columns with values, as in {{sex:female}}.")
        filters += [Filter(str(name), values, option == "where") for name, values in pairs.items()]
    return filters


def filter_rows(corpus: Corpus, filters: Sequence[Filter]) -> Corpus:
    """Keep the rows that pass all the filters."""
    if not filters:
        return corpus
    passes = _passing_rows(corpus.table, filters)
    note = f"Kept {passes.sum()} of {len(passes)} rows after filtering."
    if "corpus" in corpus.table:
        corpora = corpus.table["corpus"]
        emptied = sorted(set(corpora) - set(corpora[passes]))
        note += f" No row is left of {', '.join(emptied)}." if emptied else ""
    return corpus.take(passes).with_notes(note)


def filter_rater_rows(corpus: Corpus, filters: Sequence[Filter]) -> tuple[Corpus, list[Filter]]:
    """Apply the filters on columns that differ between the raters of one utterance.

    These must apply before the votes are counted. Also returns the filters that were applied.
    """
    table = corpus.table
    if "rater" not in table or not filters:
        return corpus, []
    text = pd.DataFrame({str(name): as_text(table[name]) for name in table})
    utterance_keys = text.filter(["corpus", "file", "channel", "start", "end"])
    differing = text.groupby([*utterance_keys]).nunique().max() > 1
    names = {"rater", *map(normalize_name, differing.index[differing])} - {
        "label",
        "speaker",
        "sex",
    }
    if not (applied := [each for each in filters if normalize_name(each.column) in names]):
        return corpus, []
    passes = _passing_rows(text, applied)
    note = f"Kept {passes.sum()} of {len(passes)} raters' rows after filtering."
    return replace(corpus.take(passes), table=table[passes]).with_notes(note), applied


def _passing_rows(table: pd.DataFrame, filters: Sequence[Filter]) -> np.ndarray:
    passes = np.all([_matching_rows(table, each) == each.keeps for each in filters], axis=0)
    if not passes.any():
        raise UserError("dataset.where and dataset.without leave no row.")
    return passes


def _matching_rows(table: pd.DataFrame, row_filter: Filter) -> np.ndarray:
    column, values, keeps = row_filter
    names = {normalize_name(name): name for name in table.columns}
    if normalize_name(column) not in names:
        raise unknown("column", column, table.columns)
    cells = table[names[normalize_name(column)]].astype(str).fillna("").str.strip()
    if keeps and "corpus" in table:
        filled = (cells != "").groupby(table["corpus"]).any()
        if lacking := ", ".join(filled.index[~filled]):
            raise UserError(
                f"There is no {column} in {lacking}. Filter the other corpora one by one, as in "
                f"dataset=[{{name:emodb,where:{{{column}:VALUE}}}},my.csv]."
            )
    spellings = [cells]
    if normalize_name(column) == "speaker" and "corpus" in table:  # also accept the form emodb:03
        spellings.append(table["corpus"] + ":" + cells)
    present, wanted = sorted({cell for spelling in spellings for cell in spelling.unique()}), []
    for value in values if isinstance(values, list | tuple) else [values]:
        try:
            wanted.append("" if value is None else find_class(value, present))
        except UserError:
            raise unknown(f"value of {column}", value, present) from None
    wanted = [value.casefold() for value in wanted]
    return np.any([spelling.str.casefold().isin(wanted) for spelling in spellings], axis=0)
