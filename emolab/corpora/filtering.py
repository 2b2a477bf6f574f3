"""Keeping or leaving out rows by the values of a column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from emolab.corpora.classes import find_class
from emolab.corpora.corpus import Corpus
from emolab.corpora.headers import key
from emolab.errors import UserError, unknown


def filtered(corpus: Corpus, where: object, without: object) -> Corpus:
    """Rows that have one of the values for every column of `where`, and none of `without`."""
    if not (where or without):
        return corpus
    kept = np.ones(len(corpus.table), dtype=bool)
    for option, wanted in [("where", where), ("without", without)]:
        if not isinstance(wanted or {}, Mapping):
            raise UserError(f"dataset.{option} pairs columns with values, as in {{sex:female}}.")
        for column, values in wanted.items() if isinstance(wanted, Mapping) else ():
            kept &= _has(corpus.table, str(column), values) == (option == "where")
    if not kept.any():
        raise UserError("dataset.where and dataset.without leave no row.")
    return corpus.take(kept).noting(f"Kept {kept.sum()} of {len(kept)} rows, as filtered.")


def _has(table: pd.DataFrame, column: str, values: object) -> np.ndarray:
    names = {key(name): name for name in table.columns}
    if key(column) not in names:
        raise unknown("column", column, table.columns)
    cells = table[names[key(column)]].astype(str).fillna("").str.strip()
    present, wanted = sorted(cells.unique()), []
    for value in values if isinstance(values, list | tuple) else [values]:
        try:
            wanted.append("" if value is None else find_class(value, present))
        except UserError:
            raise unknown(f"value of {column}", value, present) from None
    return cells.str.casefold().isin([value.casefold() for value in wanted]).to_numpy()
