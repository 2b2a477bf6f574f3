"""Keeping or leaving out rows by the values of a column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from emolab.corpora.cells import as_text
from emolab.corpora.classes import find_class
from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import key
from emolab.errors import UserError, unknown


class Filter(NamedTuple):
    """Rows with one of `values` in `column` are the ones to keep, or the ones to leave out."""

    column: str
    values: object
    keeps: bool

    @property
    def on_labels(self) -> bool:
        return key(self.column) == "label"


def filters_of(where: object, without: object) -> list[Filter]:
    filters = []
    for option, pairs in [("where", where or {}), ("without", without or {})]:
        if not isinstance(pairs, Mapping):
            raise UserError(f"dataset.{option} pairs columns with values, as in {{sex:female}}.")
        filters += [Filter(str(name), values, option == "where") for name, values in pairs.items()]
    return filters


def filtered(corpus: Corpus, filters: Sequence[Filter]) -> Corpus:
    """The rows that pass all the filters."""
    if not filters:
        return corpus
    kept = _passing(corpus.table, filters)
    note = f"Kept {kept.sum()} of {len(kept)} rows, as filtered."
    if "corpus" in corpus.table:
        corpora = corpus.table["corpus"]
        lost = sorted(set(corpora) - set(corpora[kept]))
        note += f" None is of {', '.join(lost)}." if lost else ""
    return corpus.take(kept).with_notes(note)


def with_ratings_filtered(corpus: Corpus, filters: Sequence[Filter]) -> tuple[Corpus, list[Filter]]:
    """Applies, before the vote, the filters on columns that differ between a clip's raters."""
    table = corpus.table
    if "rater" not in table or not filters:
        return corpus, []
    text = pd.DataFrame({str(name): as_text(table[name]) for name in table})
    of_utterance = text.filter(["corpus", "file", "channel", "start", "end"])
    differing = text.groupby([*of_utterance]).nunique().max() > 1
    names = {"rater", *map(key, differing.index[differing])} - {"label", "speaker", "sex"}
    if not (applied := [own for own in filters if key(own.column) in names]):
        return corpus, []
    kept = _passing(text, applied)
    note = f"Kept {kept.sum()} of {len(kept)} raters' rows, as filtered."
    return replace(corpus.take(kept), table=table[kept]).with_notes(note), applied


def _passing(table: pd.DataFrame, filters: Sequence[Filter]) -> np.ndarray:
    kept = np.all([_has(table, own) == own.keeps for own in filters], axis=0)
    if not kept.any():
        raise UserError("dataset.where and dataset.without leave no row.")
    return kept


def _has(table: pd.DataFrame, asked: Filter) -> np.ndarray:
    column, values, keeps = asked
    names = {key(name): name for name in table.columns}
    if key(column) not in names:
        raise unknown("column", column, table.columns)
    cells = table[names[key(column)]].astype(str).fillna("").str.strip()
    if keeps and "corpus" in table:
        filled = (cells != "").groupby(table["corpus"]).any()
        if lacking := ", ".join(filled.index[~filled]):
            raise UserError(
                f"There is no {column} in {lacking}. Filter the other corpora one by one, as in "
                f"dataset=[{{name:emodb,where:{{{column}:VALUE}}}},my.csv]."
            )
    spellings = [cells]
    if key(column) == "speaker" and "corpus" in table:  # also as results show them: emodb:03
        spellings.append(table["corpus"] + ":" + cells)
    present, wanted = sorted({cell for own in spellings for cell in own.unique()}), []
    for value in values if isinstance(values, list | tuple) else [values]:
        try:
            wanted.append("" if value is None else find_class(value, present))
        except UserError:
            raise unknown(f"value of {column}", value, present) from None
    wanted = [value.casefold() for value in wanted]
    return np.any([own.str.casefold().isin(wanted) for own in spellings], axis=0)
